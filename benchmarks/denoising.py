"""The denoiser on noise that is not white, on colour and on gaps, beside scikit-image. No method is told the noise."""

import warnings
from collections.abc import Iterator
from itertools import islice, product

import numpy as np
import pandas as pd
from scipy.stats import gmean
from skimage.restoration import denoise_nl_means, denoise_wavelet, estimate_sigma

from pacbayes.models import Denoised, NoiseLevelWarning, denoise
from pacbayes.models.denoising.tiles import denoise_tuned

from . import denoising_cases as cases
from . import ewa_cases
from .measure import show

# Non-local means is given the strength that suits each image best, which needs the truth.
_STRENGTHS = (0.4, 0.6, 0.9)


def main(quick: bool) -> None:
    with warnings.catch_warnings():
        # The tables count the doubts.
        warnings.simplefilter("ignore", NoiseLevelWarning)
        scores = pd.DataFrame(_recorded(quick))
        show("Noise that is not white: errors over that of denoise (geometric means), and 95% bands", _summary(scores))
        is_poor = (scores["told the noise"] < 0.5) | (scores["coverage"] < 0.7)
        columns = ["assumed", "warned", "told the noise", "coverage"]
        show(
            "Cases with twice the error of knowing the noise, or poor bands",
            scores.set_index("case")[is_poor.to_numpy()][columns],
        )
        show("Colour photographs: errors over that of denoise, and 95% bands", _summary(pd.DataFrame(_colour(quick))))
        show("Gaps: errors over that on the whole signal, and 95% bands in the gaps", _gaps(quick))


def _error(estimate: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean((estimate - truth) ** 2))


def _covered(result: Denoised, truth: np.ndarray) -> np.ndarray:
    lower, upper = result.band()
    return (lower <= truth) & (truth <= upper)


def _row(result: Denoised, truth: np.ndarray, others: dict[str, np.ndarray]) -> dict:
    ratios = {name: _error(other, truth) / _error(result.estimate, truth) for name, other in others.items()}
    return ratios | {"coverage": _covered(result, truth).mean(), "warned": bool(result.sigma_doubt)}


def _non_local_means(y: np.ndarray, truth: np.ndarray, sigma: float, **options: int) -> np.ndarray:
    tries = [denoise_nl_means(y, 5, 6, strength * sigma, sigma=sigma, **options) for strength in _STRENGTHS]
    return min(tries, key=lambda estimate: _error(estimate, truth))


def _recorded(quick: bool) -> Iterator[dict]:
    for held_out, kind, ndim in product((False, True), (cases.correlated, cases.varying, cases.poisson), (1, 2)):
        if quick and not held_out:
            continue
        group = f"{'held-out ' * held_out}{kind.__name__} {('signals', 'images')[ndim - 1]}"
        recordings = kind(ndim, held_out, np.random.default_rng(0))
        for name, truth, y, noise in islice(recordings, 2 if quick else None):
            others = {"denoise_wavelet": denoise_wavelet(y), "told the noise": denoise_tuned(y[None], [noise])[0][0]}
            if ndim == 2:
                others["non-local means"] = _non_local_means(y, truth, estimate_sigma(y))
                others["non-local means, told σ"] = _non_local_means(y, truth, noise.sigma)
            result = denoise(y)
            yield {"set": group, "case": name, "assumed": result.noise} | _row(result, truth, others)


def _colour(quick: bool) -> Iterator[dict]:
    rng = np.random.default_rng(1)
    for held_out in (True,) if quick else (False, True):
        for image, sigma in product(cases.colour_photographs(held_out).values(), (20,) if quick else (10, 20, 40)):
            truth = image[100:228, 200:328] if quick else image
            y = rng.normal(truth, sigma)
            others = {
                # It converts colours on the scale of 0 to 1, and clips to it.
                "denoise_wavelet, YCbCr": 255 * denoise_wavelet(y / 255, convert2ycbcr=True, channel_axis=-1),
                "non-local means, told σ": _non_local_means(y, truth, sigma, channel_axis=-1),
                "each channel alone": denoise(y, axis=(0, 1)).estimate,
            }
            yield {"set": f"{'held-out ' * held_out}photographs"} | _row(denoise(y, channel_axis=-1), truth, others)


def _summary(scores: pd.DataFrame) -> pd.DataFrame:
    groups = scores.groupby("set", sort=False)
    ratios = scores.columns.drop(["set", "case", "assumed", "coverage", "warned"], errors="ignore")
    bands = {"coverage": groups["coverage"].mean(), "lowest": groups["coverage"].min()}
    return groups[list(ratios)].agg(gmean).assign(**bands, cases=groups.size(), warned=groups["warned"].sum())


def _gaps(quick: bool) -> pd.DataFrame:
    rng, rows = np.random.default_rng(2), []
    sets = {"signals": ewa_cases.held_out_signals(), "images": ewa_cases.held_out_images()}
    for (group, truths), (pattern, side) in product(sets.items(), {"scattered": 1, "short": 8, "long": 50}.items()):
        for _, truth, sigma in truths[:2] if quick else truths:
            y = rng.normal(truth, sigma)
            blocks = rng.random([-(-length // side) for length in truth.shape])
            missing = (blocks <= np.quantile(blocks, 0.1))[np.ix_(*(np.arange(n) // side for n in truth.shape))]
            result, whole = denoise(np.where(missing, np.nan, y)), denoise(y).estimate
            row = {"set": f"{group}, a tenth missing, {pattern}", "coverage": _covered(result, truth)[missing].mean()}
            for place, mask in (("in the gaps", missing), ("elsewhere", ~missing)):
                row[place] = _error(result.estimate[mask], truth[mask]) / _error(whole[mask], truth[mask])
            rows.append(row)
    return (
        pd.DataFrame(rows)
        .groupby("set", sort=False)
        .agg({"in the gaps": gmean, "elsewhere": gmean, "coverage": "mean"})
    )
