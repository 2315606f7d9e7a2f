"""One call that denoises a signal or an image."""

from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import fft
from scipy.special import ndtri

from ..ewa.display import Displayed
from ..ewa.inputs import as_number, as_signal, as_truth, check_level, check_signal_to_noise, labelled, like
from ..ewa.shifted import bound_by_shifts, denoise_by_shifts
from .image_denoiser import denoise_image
from .signal_denoiser import denoise_signal
from .white_level import NoiseLevel, noise_level

# By dimension: the denoiser, and the side and overlap of the tiles that keep its memory bounded.
_TUNED = {1: (denoise_signal, 2**14, 2**10), 2: (denoise_image, 640, 40)}
# Blocks on a narrower image would hold mostly its reflections, whose noise looks like signal.
_NARROWEST_IMAGE = 8


@dataclass(frozen=True, repr=False, eq=False)
class Denoised(Displayed):
    """The result of `denoise`.

    Attributes
    ----------
    y, estimate, standard_error
        The data, the denoised signal and the size of its error at each sample, with the shape, units and labels of y.
    sigma : float
        The noise's standard deviation.
    sigma_is_estimated : bool
    sigma_doubt : str
        Why the estimate of σ cannot be trusted. Empty when it can, or when σ was given.
    mode : {"tuned", "theorem"}
    """

    y: Any
    estimate: Any
    standard_error: Any
    sigma: float
    sigma_is_estimated: bool
    sigma_doubt: str
    mode: str

    @property
    def covered_by_theorem(self) -> bool:
        """Whether the oracle inequality applies: only in the theorem mode, with a given σ > 0."""
        return self.mode == "theorem" and not self.sigma_is_estimated and self.sigma > 0

    def band(self, prob: float = 0.95) -> tuple[Any, Any]:
        """Return the lower and upper ends of a band, each shaped like y.

        It aims to hold the noiseless signal at a share ``prob`` of the samples, not at all of them at once.
        """
        check_level(prob, "prob")
        half_width = ndtri((1 + prob) / 2) * np.asarray(self.standard_error)
        return self.estimate - half_width, self.estimate + half_width

    def oracle_bound(self, truth: ArrayLike, *, eta: float = 0.05) -> float:
        """Return a bound on mean((truth − estimate)²) that holds with probability at least 1 − η."""
        if not self.covered_by_theorem:
            raise ValueError('The theorem covers only denoise(y, sigma=..., mode="theorem"), with a known sigma > 0.')
        check_level(eta, "eta")
        values = as_signal(self.y)
        return bound_by_shifts(values, self.sigma, as_truth(truth, values.shape), eta)

    def to_xarray(self, prob: float = 0.95) -> xr.Dataset:
        """Return the data, the estimate and its band as a labelled Dataset, which ``to_netcdf`` can store."""
        lower, upper = self.band(prob)
        arrays = {"observed": self.y, "estimate": self.estimate, "standard_error": self.standard_error}
        attrs = {"mode": self.mode, "sigma": self.sigma, "sigma_doubt": self.sigma_doubt, "prob": prob}
        flags = {"sigma_is_estimated": int(self.sigma_is_estimated), "covered_by_theorem": int(self.covered_by_theorem)}
        variables = {name: labelled(array) for name, array in (arrays | {"lower": lower, "upper": upper}).items()}
        return xr.Dataset(variables, attrs=attrs | flags)

    def _facts(self) -> dict[str, str]:
        source = "estimated" if self.sigma_is_estimated else "given"
        lower, upper = self.band()
        return {
            "data": f"{' × '.join(map(str, np.shape(self.y)))} values",
            "mode": self.mode,
            "σ": f"{self.sigma:.4g} ({source})" + (f", doubtful: {self.sigma_doubt}" if self.sigma_doubt else ""),
            "95% band": f"{np.mean(np.asarray(upper - lower)):.4g} wide on average",
            "oracle inequality": "applies" if self.covered_by_theorem else "does not apply",
        }


def denoise(y: ArrayLike, sigma: float | None = None, *, mode: Literal["tuned", "theorem"] = "tuned") -> Denoised:
    """Remove white Gaussian noise from a signal or an image, and say how far to trust the result.

    Parameters
    ----------
    y : array, Series, DataFrame or DataArray, 1-D or 2-D
        Evenly spaced samples, of any number.
    sigma : float, optional
        The noise's standard deviation, in the units of y. By default `estimate_sigma` finds it. At 0, y comes back.
    mode : {"tuned", "theorem"}, default "tuned"
        "tuned" aggregates wavelet, local Fourier, step and linear estimates (for images, local cosines and similar
        pixels) with weights that vary from place to place. It is the more accurate, and no theorem covers it.
        "theorem" averages `ProjectionEWA` over shifts of a wavelet basis, which does not suit fast oscillations; when
        ``sigma`` is given, the oracle inequality applies.

    Returns
    -------
    Denoised
        ``.estimate`` has the shape, units and labels of y, and ``.band()`` gives its uncertainty.

    Warns
    -----
    NoiseLevelWarning
        If σ is estimated and cannot be told from the signal.
    """
    if mode not in ("tuned", "theorem"):
        raise ValueError(f"mode must be 'tuned' or 'theorem', not {mode!r}.")
    values = as_signal(y)
    level = noise_level(values) if sigma is None else NoiseLevel(as_number(sigma, "sigma", allow_zero=True))
    level.warn_if_doubtful()
    if level.sigma == 0:
        estimate, error = values.copy(), np.zeros(values.shape)
    else:
        check_signal_to_noise(values, level.sigma)
        estimate, error = (_denoise_tuned if mode == "tuned" else denoise_by_shifts)(values, level.sigma)
    return Denoised(like(y, values), like(y, estimate), like(y, error), level.sigma, sigma is None, level.doubt, mode)


def _denoise_tuned(values: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the estimate and its standard error."""
    if values.ndim == 1 or min(values.shape) >= _NARROWEST_IMAGE:
        return _denoise_by_tiles(values, sigma)
    # Cosines across a strip turn it into a few signals with independent noise.
    across = int(np.argmin(values.shape))
    cosines = np.asarray(fft.dct(np.eye(values.shape[across]), axis=0, norm="ortho"))
    signals = cosines @ np.moveaxis(values, across, 0)
    estimates, errors = np.stack([_denoise_by_tiles(signal, sigma) for signal in signals], axis=1)
    return np.moveaxis(cosines.T @ estimates, 0, across), np.moveaxis(np.sqrt(cosines.T**2 @ errors**2), 0, across)


def _denoise_by_tiles(values: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    denoiser, side, overlap = _TUNED[values.ndim]
    estimate, variance = np.empty(values.shape), np.empty(values.shape)
    for pieces in product(*(_pieces(length, side, overlap) for length in values.shape)):
        core, tile, core_in_tile = zip(*pieces, strict=True)
        centre = values[tile].mean()
        scaled = (values[tile] - centre) / sigma
        # Single precision is twice as fast, and enough until its rounding nears the noise.
        tile_estimate, tile_variance = denoiser(scaled.astype(np.float32 if np.abs(scaled).max() < 1e4 else float))
        estimate[core] = centre + sigma * tile_estimate[core_in_tile].astype(float)
        variance[core] = tile_variance[core_in_tile]
    return estimate, sigma * np.sqrt(variance)


def _pieces(length: int, side: int, overlap: int) -> list[tuple[slice, slice, slice]]:
    """Cut an axis evenly. Return each piece, the piece with its overlaps, and the first as a part of the second."""
    edges = np.linspace(0, length, -(-length // side) + 1).astype(int)
    pieces = []
    for start, stop in pairwise(edges):
        before = min(start, overlap)
        pieces.append((slice(start, stop), slice(start - before, stop + overlap), slice(before, before + stop - start)))
    return pieces
