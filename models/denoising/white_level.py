"""The noise level of a signal or image, read where the signal is quietest.

The usual median of the finest wavelet coefficients takes any fine-scale signal for noise. White noise has the same
level in every orthonormal basis, so here several bases are cut into cells, and each cell into two interleaved halves.
One half tells whether the cell is quiet and the other measures it, which keeps the choice from biasing the measure.
"""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pywt
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft
from scipy.ndimage import binary_opening
from scipy.special import chdtr, chdtri

from ..ewa.inputs import as_signal
from .power_laws import floor_under_slope

_FEWEST_VALUES = 32
# Data in which this share of neighbours are exactly equal have no noise to speak of.
_NOISELESS_SHARE = 0.8
# Relative to the range of the data, anything smaller is rounding.
_ROUNDING = 1e-10
# Of cells that hold only noise, this share is called quiet, and this share is not discarded as an outlier.
_QUIET_SHARE, _INLIER_SHARE = 0.8, 0.995
# The limits beyond which the estimate is doubtful. A short signal passes for noise more easily, so its limit is lower.
_LEAST_QUIET_SHARE, _LARGEST_NOISE_SHARE, _SHORT = 0.11, 0.85, 400


class NoiseLevelWarning(UserWarning):
    """The noise cannot be told from the signal, so the estimate of σ is doubtful."""


class NoiseLevel(NamedTuple):
    """An estimate of σ, and the reason to doubt it, which is empty when there is none."""

    sigma: float
    doubt: str = ""

    def warn_if_doubtful(self) -> None:
        if self.doubt:
            message = f"The estimate sigma = {self.sigma:.4g} is doubtful: {self.doubt}. Pass sigma= if you know it."
            warnings.warn(message, NoiseLevelWarning, stacklevel=3)


class _Floor(NamedTuple):
    variance: float
    coefficients: int  # how many lie at this level


def estimate_sigma(y: ArrayLike) -> float:
    """Estimate the standard deviation of the white noise in a signal or image.

    Parameters
    ----------
    y : array, 1-D or 2-D

    Returns
    -------
    float
        0 for data without noise.

    Warns
    -----
    NoiseLevelWarning
        If there are too few values, or no basis shows a flat floor of noise.
    """
    level = noise_level(as_signal(y))
    level.warn_if_doubtful()
    return level.sigma


def noise_level(values: np.ndarray) -> NoiseLevel:
    """Return the lowest floor of noise among several bases."""
    values = np.atleast_1d(values.squeeze())
    scale = float(np.ptp(values))
    if scale == 0 or all(np.mean(np.diff(values, axis=axis) == 0) >= _NOISELESS_SHARE for axis in range(values.ndim)):
        return NoiseLevel(0.0)
    values = (values - values.mean()) / scale
    if min(values.shape) < 16:
        values = (values if values.shape[-1] == max(values.shape) else values.T).ravel()
    if values.ndim == 1:
        # Clipped or padded stretches have no noise, and say nothing of the rest.
        values = values[np.logical_not(binary_opening(np.diff(values, prepend=np.nan) == 0, np.ones(8, bool)))]
    if values.size < _FEWEST_VALUES:
        sigma = scale * np.sqrt(_median_variance(np.diff(values) ** 2) / 2)
        return NoiseLevel(float(sigma), f"{values.size} values are too few to tell noise from signal")

    cosines = np.asarray(fft.dctn(values, norm="ortho"))
    bases = [_Cells(coefficients) for coefficients in (cosines, *_local_transforms(values))]
    floors = [cells.floor() for cells in bases]
    # Pool the floors that may be the lowest, within their errors: the very lowest is often so by luck.
    ceiling = min(floor.variance * (1 + 2 * np.sqrt(2 / floor.coefficients)) for floor in floors)
    variances, counts = np.array([floor for floor in floors if floor.variance <= ceiling]).T
    lowest = float(np.average(variances, weights=counts))
    variance = floor_under_slope(cosines, lowest) if values.ndim == 1 else lowest

    doubt = ""
    if variance > _LARGEST_NOISE_SHARE * values.var() * values.size / (values.size + _SHORT):
        doubt = "much of the data looks like white noise, and any signal that does too is taken for it"
    elif variance < lowest / 2:
        doubt = "the signal is so rough that it outweighs the noise at every frequency"
    elif lowest and max(cells.quiet_share_at_low_frequencies(lowest) for cells in bases) < _LEAST_QUIET_SHARE:
        doubt = "no basis shows a flat floor of noise, so a rough signal, or noise that is not white, may have set it"
    return NoiseLevel(scale * float(np.sqrt(variance)), doubt)


class _Cells:
    """The mean squares of the two halves of each cell of one basis."""

    def __init__(self, coefficients: np.ndarray):
        squares = _cut(coefficients**2)
        self._half = squares.shape[-1] // 2
        self._energy = squares @ np.tile(np.eye(2) / self._half, (self._half, 1))
        self._quiet_limit, self._inlier_limit = chdtri(self._half, [1 - _QUIET_SHARE, 1 - _INLIER_SHARE]) / self._half
        # Flat regions of an image have no noise, and say nothing of the rest.
        self._is_used = self._energy.min(axis=-1) > _ROUNDING**2
        rows, columns = self._is_used.shape
        if min(rows, columns) >= 16:
            # A large image can spare all but its finest diagonal detail, which holds the least signal.
            self._is_used[: rows // 2] = self._is_used[:, : columns // 2] = False
        self._start = _median_variance(squares[self._is_used]) if self._is_used.any() else 0.0

    def floor(self) -> _Floor:
        """Descend from the median level to the one at which the quiet cells lie."""
        judges, measures = self._energy[self._is_used].ravel(), self._energy[self._is_used][:, ::-1].ravel()
        truncated_mean = chdtr(self._half + 2, self._inlier_limit * self._half) / _INLIER_SHARE
        variance, count = self._start, 0
        for _ in range(10):
            chosen = measures[(judges < self._quiet_limit * variance) & (measures < self._inlier_limit * variance)]
            if chosen.size in (0, count):
                break
            variance, count = chosen.sum() / chosen.size / truncated_mean, chosen.size
        return _Floor(float(variance), max(count, 1) * self._half)

    def quiet_share_at_low_frequencies(self, variance: float) -> float:
        """Noise reaches into the lower half of the spectrum; the flat top of a rough signal's spectrum does not."""
        lower_half = self._energy[:, : max(self._energy.shape[1] // 2, 1)]
        return float(np.mean(lower_half < self._quiet_limit * variance))


def _local_transforms(values: np.ndarray) -> Iterator[np.ndarray]:
    """Yield orthonormal coefficients, laid out so that neighbours have a like share of signal."""
    for wavelet in ("haar", "sym4") if values.ndim == 1 else ("db2",):
        levels = min(3, pywt.dwt_max_level(min(values.shape), wavelet))
        yield pywt.coeffs_to_array(pywt.wavedecn(values, wavelet, "periodization", levels))[0]
    if values.ndim == 1:
        yield values - np.median(values)
        # Windows of about √n samples suit a chirp that sweeps the whole spectrum.
        width = max(16, 2 ** (values.size.bit_length() // 2 - 1))
        yield from (_lapped_cosines(values, size) for size in {min(width, 64), 2 * width} if values.size >= 5 * size)


def _lapped_cosines(signal: np.ndarray, width: int) -> np.ndarray:
    """Return the modified discrete cosine transform, of shape (frames, width), without the frames at the ends."""
    window = np.sin(np.pi / 2 * np.sin(np.pi * (np.arange(2 * width) + 0.5) / (2 * width)) ** 2)
    first, second, third, fourth = np.split(sliding_window_view(signal, 2 * width)[::width] * window, 4, axis=1)
    return np.asarray(fft.dct(np.hstack([-third[:, ::-1] - fourth, first - second[:, ::-1]]), type=4, norm="ortho"))


def _cut(values: np.ndarray) -> np.ndarray:
    """Cut into runs or squares, and return shape (rows of cells, columns of cells, values in a cell)."""
    if values.ndim == 1:
        length = 32 if values.size >= 1024 else 16
        return values[values.size % length :].reshape(1, -1, length)
    side = 16 if min(values.shape) >= 256 else 8 if min(values.shape) >= 64 else 4
    squares = sliding_window_view(values, (side, side))[::side, ::side].copy()
    # Reversing every other row makes the alternate entries a checkerboard.
    squares[:, :, ::2] = squares[:, :, ::2, ::-1]
    return squares.reshape(*squares.shape[:2], -1)


def _median_variance(squares: np.ndarray) -> float:
    middle = (squares.size - 1) // 2
    return float(np.partition(squares, middle, axis=None)[middle] / chdtri(1, 0.5))
