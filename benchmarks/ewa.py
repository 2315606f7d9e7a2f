"""The denoiser beside scikit-image, its bands, and the cost of each prior and each call."""

import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
import pywt
from scipy.ndimage import binary_dilation
from scipy.stats import gmean
from skimage.restoration import cycle_spin, denoise_nl_means, denoise_wavelet

from pacbayes import diagnostics, models
from pacbayes.models import ProjectionEWA, denoise

from . import ewa_cases as cases
from .measure import render, seconds, show

SETS = {
    "reference signals": cases.reference_signals,
    "demo signals": cases.demo_signals,
    "rough signals": cases.rough_signals,
    "held-out signals": cases.held_out_signals,
    "reference image": cases.reference_images,
    "wider images": cases.wider_images,
    "held-out images": cases.held_out_images,
}
PRIORS = {
    "Independent": lambda n: models.Independent(0.1),
    "Independent, blocks of 8": lambda n: models.Independent(0.1, blocks=np.arange(n) // 8),
    "BetaBinomial": lambda n: models.BetaBinomial(),
    "Complexity": lambda n: models.Complexity(),
    "SizePrior": lambda n: models.SizePrior(1 / np.arange(1, n + 2)),
    "Nested": lambda n: models.Nested(np.ones(n + 1)),
    "MarkovTree, wavelet tree": lambda n: models.MarkovTree(models.wavelet_tree(n)),
    "MarkovTree, chain": lambda n: models.MarkovTree(np.arange(n) - 1),
}


def main(quick: bool) -> None:
    with warnings.catch_warnings():
        # The tables count the doubtful estimates of σ.
        warnings.simplefilter("ignore", models.NoiseLevelWarning)
        scores = pd.DataFrame(_scores(quick))
        show("Squared error over that of denoise (geometric means; above 1, denoise wins)", _error_ratios(scores))
        show("Cases in which a peer has the lower error: its error over that of denoise", _losses(scores))
        show("σ estimated", _noise_levels(scores))
        show("95% bands: coverage, and mean width in σ", _bands(scores))
        show("95% bands within two samples of a jump, and elsewhere", _jumps(10 if quick else 100))
        show("Time of denoise in ms, beside denoise_wavelet with 16 spins", _denoise_times(quick))
    show("Each prior: every exact quantity and one draw", _prior_costs(10_000 if quick else 100_000))
    show("Other calls, in seconds", _other_calls([1_000] if quick else [1_000, 1_000_000]))


def _spun(y: np.ndarray) -> np.ndarray:
    return cycle_spin(y, denoise_wavelet, max_shifts=15 if y.ndim == 1 else 3, workers=1)


def _non_local_means(y: np.ndarray, sigma: float) -> np.ndarray:
    return denoise_nl_means(y, patch_size=5, patch_distance=6, h=0.6 * sigma, sigma=sigma)


def _scores(quick: bool) -> list[dict]:
    """One row per noisy copy of each case, with errors in units of σ². No method is told σ."""
    rng, rows = np.random.default_rng(0), []
    for group, make in SETS.items():
        for name, truth, sigma in make() if not quick or group.startswith(("reference", "held-out")) else []:
            for _ in range(1 if truth.ndim == 2 else 2 if quick else 20):
                y = rng.normal(truth, sigma)
                fits = {mode: denoise(y, mode=mode) for mode in ("tuned", "theorem")}
                estimates = {mode: fit.estimate for mode, fit in fits.items()}
                estimates |= {"denoise_wavelet": denoise_wavelet(y), "16 spins": _spun(y)}
                if y.ndim == 2:
                    estimates["non-local means"] = _non_local_means(y, fits["tuned"].sigma)
                row = {"set": group, "case": name}
                row |= {method: np.mean((estimate - truth) ** 2) / sigma**2 for method, estimate in estimates.items()}
                row |= {"sigma": fits["tuned"].sigma / sigma, "doubt": bool(fits["tuned"].sigma_doubt)}
                for mode, fit in fits.items():
                    lower, upper = fit.band()
                    row[f"{mode} coverage"] = np.mean((lower <= truth) & (truth <= upper))
                    row[f"{mode} width"] = np.mean(upper - lower) / sigma
                rows.append(row)
    return rows


def _by_case(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.groupby(["set", "case"], sort=False).mean()


def _peer_ratios(scores: pd.DataFrame) -> pd.DataFrame:
    means = _by_case(scores)
    return means[["denoise_wavelet", "16 spins", "non-local means", "theorem"]].div(means["tuned"], axis=0)


def _error_ratios(scores: pd.DataFrame) -> pd.DataFrame:
    groups = _peer_ratios(scores).rename(columns={"theorem": "theorem mode"}).groupby("set", sort=False)
    return groups.agg(gmean).assign(cases=groups.size())


def _losses(scores: pd.DataFrame) -> pd.DataFrame:
    ratios = _peer_ratios(scores).drop(columns="theorem")
    return ratios[ratios.min(axis=1) < 1]


def _noise_levels(scores: pd.DataFrame) -> pd.DataFrame:
    means = _by_case(scores).groupby("set", sort=False)
    silent = scores.assign(bad=(scores["tuned"] > 1) & ~scores["doubt"]).groupby("set", sort=False)
    return pd.DataFrame(
        {
            "least mean σ̂/σ": means["sigma"].min(),
            "greatest mean σ̂/σ": means["sigma"].max(),
            "worst error of a run, in σ²": silent["tuned"].max(),
            "runs": silent.size(),
            "warned": silent["doubt"].sum(),
            "error above σ², unwarned": silent["bad"].sum(),
        }
    )


def _bands(scores: pd.DataFrame) -> pd.DataFrame:
    means = _by_case(scores).groupby("set", sort=False)
    coverage = means["tuned coverage"]
    return pd.DataFrame(
        {
            "coverage": coverage.mean(),
            "lowest": coverage.min(),
            "in": coverage.idxmin().str[1],
            "highest": coverage.max(),
            "width": means["tuned width"].mean(),
            "theorem mode coverage": means["theorem coverage"].mean(),
            "theorem mode width": means["theorem width"].mean(),
        }
    )


def _jumps(repeats: int) -> pd.DataFrame:
    rng, rows = np.random.default_rng(1), {}
    for name, truth, sigma in cases.demo_signals():
        if not name.startswith(("Blocks", "HeaviSine", "Piece-Polynomial")):
            continue
        before_jump = np.abs(np.diff(truth, append=truth[-1])) > 0.3 * truth.std()
        near = binary_dilation(before_jump, np.ones(4, bool), origin=-1)
        bands = np.array([denoise(rng.normal(truth, sigma)).band() for _ in range(repeats)])
        covered, width = (bands[:, 0] <= truth) & (truth <= bands[:, 1]), (bands[:, 1] - bands[:, 0]) / sigma
        rows[name] = {
            f"{quantity} {place}": values[:, mask].mean()
            for place, mask in (("at jumps", near), ("elsewhere", ~near))
            for quantity, values in (("coverage", covered), ("width", width))
        }
    return pd.DataFrame(rows).T


def _denoise_times(quick: bool) -> pd.DataFrame:
    rng, camera = np.random.default_rng(2), pywt.data.camera() / 20
    truths = [_bumps(n) for n in ([2048] if quick else [256, 2048, 4096, 16_384, 1_000_000])]
    truths += [camera] if quick else [camera[:128, :128], camera, np.tile(camera, (2, 2))]
    methods = {"denoise": denoise, "16 spins": _spun, "theorem mode": partial(denoise, mode="theorem")}
    rows = {}
    for y in map(rng.normal, truths):
        times = {name: 1e3 * seconds(partial(method, y)) for name, method in methods.items()}
        rows[" × ".join(f"{side:,}" for side in y.shape)] = times | {"ratio": times["denoise"] / times["16 spins"]}
    return pd.DataFrame(rows).T


def _prior_costs(small: int) -> pd.DataFrame:
    def everything(y: np.ndarray, prior: Callable) -> tuple:
        post = ProjectionEWA(y, 1.0, prior=prior(y.size), basis="sym4")
        return post.aggregate, post.log_normalizer, post.size_probabilities, post.most_probable_subset, post.draw()

    signals = [np.random.default_rng(3).normal(_bumps(n)) for n in (small, 10 * small)]
    rows = {}
    for name, prior in PRIORS.items():
        calls = {y.size: partial(everything, y, prior) for y in signals}
        times = {f"s at {n:,}": seconds(call, least_repeats=2) for n, call in calls.items()}
        growth = np.divide(*reversed(times.values()))
        rows[name] = times | {"growth": growth} | {f"MB at {n:,}": _megabytes(call) for n, call in calls.items()}
    return pd.DataFrame(rows).T


def _other_calls(sizes: list[int]) -> pd.DataFrame:
    return pd.DataFrame({f"n = {n:,}": {name: seconds(call) for name, call in _calls(n).items()} for n in sizes})


def _calls(n: int) -> dict[str, Callable]:
    truth = _bumps(n)
    y = np.random.default_rng(4).normal(truth)
    build = partial(ProjectionEWA, y, 1.0, prior=models.MarkovTree(models.wavelet_tree(n)), basis="sym4")
    post, result = build(), denoise(y)
    powers = np.polynomial.legendre.legvander(np.linspace(-1, 1, n), 9)

    def sample() -> object:
        with post.to_pymc():
            return pm.sample(chains=4, cores=1, quiet=True, random_seed=0)

    calls = {
        "ProjectionEWA(...).aggregate, tree prior": lambda: build().aggregate,
        "100 draws": partial(post.draw, 100),
        "oracle_bound": partial(post.oracle_bound, truth),
        "temperature_path": post.temperature_path,
        "to_xarray": post.to_xarray,
        "ListEWA, 10 polynomial fits": lambda: models.ListEWA(y, [powers[:, : k + 1] for k in range(10)], 1.0),
        "estimate_sigma": partial(models.estimate_sigma, y),
        "band": result.band,
        "plot_estimate": partial(render, diagnostics.plot_estimate, result),
        "plot_weights": partial(render, diagnostics.plot_weights, post),
    }
    if n <= 10_000:
        calls |= {"to_pymc and pm.sample, 4,000 draws": sample, "check": partial(diagnostics.check, sample())}
    return calls


def _bumps(n: int) -> np.ndarray:
    bumps = pywt.data.demo_signal("Bumps", n)
    return 3 * bumps / bumps.std()


def _megabytes(call: Callable) -> float:
    """The peak of what the call allocates, NumPy's and numba's arrays included."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
