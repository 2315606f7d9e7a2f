"""The noise level of a signal or image, read where the signal is quietest.

The usual median of the finest wavelet coefficients takes any fine-scale signal for noise. White noise has the same
level in every orthonormal basis, so here several bases are cut into cells, and each cell into two interleaved halves.
One half tells whether the cell is quiet and the other measures it, which keeps the choice from biasing the measure.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pywt
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.special import chdtr, chdtri, comb

from .floors import descend
from .levels import typical_square
from .local_fourier import windows
from .power_laws import floor_under_slope

_FEWEST_VALUES = 32
# A longer signal is read in this many stretches of this length, which fix σ to about 0.3%.
_STRETCHES, _STRETCH = 8, 2**14
_MEDIAN_SQUARE = chdtri(1, 0.5)
# Relative to the range of the data, anything smaller is rounding.
_ROUNDING = 1e-10
# Of cells that hold only noise, this share is called quiet, and this share is not discarded as an outlier.
_QUIET_SHARE, _INLIER_SHARE = 0.8, 0.995
# The limits beyond which the estimate is doubtful. A short signal passes for noise more easily, so its limit is lower.
_LEAST_QUIET_SHARE, _LARGEST_NOISE_SHARE, _SHORT = 0.11, 0.85, 400


class NoiseLevel(NamedTuple):
    """An estimate of σ, and the reason to doubt it, which is empty when there is none."""

    sigma: float
    doubt: str = ""


class _Floor(NamedTuple):
    variance: float
    coefficients: int  # how many lie at this level


def noise_level(values: np.ndarray) -> NoiseLevel:
    """Return the lowest floor of noise among several bases."""
    values = np.atleast_1d(values.squeeze())
    scale = float(np.ptp(values))
    if scale == 0:
        return NoiseLevel(0.0)
    values = (values - values.mean()) / scale
    if values.size < _FEWEST_VALUES:
        return NoiseLevel(
            scale * _from_differences(values), f"{values.size} values are too few to tell noise from signal"
        )
    if min(values.shape) < 16:
        values = (values if values.shape[-1] == max(values.shape) else values.T).ravel()

    sample, joined = _stretches(values) if values.ndim == 1 else (values, values)
    cosines = np.asarray(fft.dctn(joined, norm="ortho"))
    bases = [_Cells(coefficients) for coefficients in (cosines, *_local_transforms(sample))]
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


def _stretches(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return evenly spaced stretches end to end, and the same moved to meet, since jumps raise every cosine."""
    if signal.size <= _STRETCHES * _STRETCH:
        return signal, signal
    stretches = windows(signal, _STRETCH, (signal.size - _STRETCH) // (_STRETCHES - 1))
    jumps = np.append(0, stretches[1:, 0] - stretches[:-1, -1])
    return stretches.ravel(), (stretches - jumps.cumsum()[:, None]).ravel()


def _from_differences(values: np.ndarray) -> float:
    """Take the lowest order of differences that leaves no trend: the higher ones have fewer values."""
    axis = int(np.argmax(values.shape))
    orders = range(1, min(max(values.shape[axis] // 2, 2), values.shape[axis] - 1, 5) + 1)
    variances = [typical_square(np.diff(values, order, axis) ** 2) / comb(2 * order, order) for order in orders]
    return float(np.sqrt(next((variance for variance in variances if variance <= 2 * min(variances)), 0.0)))


class _Cells:
    """The mean squares of the two halves of each cell of one basis."""

    def __init__(self, coefficients: np.ndarray):
        squares = _cut(coefficients**2)
        self._half = squares.shape[-1] // 2
        averages, self._quiet_limit, self._inlier_limit, self._truncated_mean = _constants(self._half)
        self._energy = squares @ averages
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
        limits = self._quiet_limit, 0.0, self._inlier_limit, self._truncated_mean
        variance, count = descend(measures, judges, self._start, *limits)
        return _Floor(variance if self._start else 0.0, int(count) * self._half)

    def quiet_share_at_low_frequencies(self, variance: float) -> float:
        """Noise reaches into the lower half of the spectrum; the flat top of a rough signal's spectrum does not."""
        lower_half = self._energy[:, : max(self._energy.shape[1] // 2, 1)]
        return float(np.mean(lower_half < self._quiet_limit * variance))


@cache
def _constants(half: int) -> tuple[np.ndarray, float, float, float]:
    """Return the matrix that averages each half of a cell, the two limits, and the mean below the second."""
    quiet, inlier = chdtri(half, [1 - _QUIET_SHARE, 1 - _INLIER_SHARE]) / half
    return np.tile(np.eye(2) / half, (half, 1)), quiet, inlier, chdtr(half + 2, inlier * half) / _INLIER_SHARE


def _local_transforms(values: np.ndarray) -> Iterator[np.ndarray]:
    """Yield orthonormal coefficients, laid out so that neighbours have a like share of signal."""
    for wavelet in ("haar", "sym4") if values.ndim == 1 else ("db2",):
        levels = min(3, pywt.dwt_max_level(min(values.shape), wavelet))
        # Transposed, an image is filtered along its rows first, which is faster.
        bands = (pywt.wavedec if values.ndim == 1 else pywt.wavedecn)(values.T, wavelet, "periodization", levels)
        yield np.concatenate(bands) if values.ndim == 1 else pywt.coeffs_to_array(bands)[0].T
    if values.ndim == 1:
        yield values - np.median(values)
        # Windows of about √n samples suit a chirp that sweeps the whole spectrum.
        width = max(16, 2 ** (values.size.bit_length() // 2 - 1))
        yield from (_lapped_cosines(values, size) for size in {min(width, 64), 2 * width} if values.size >= 5 * size)


def _lapped_cosines(signal: np.ndarray, width: int) -> np.ndarray:
    """Return the modified discrete cosine transform, of shape (frames, width), without the frames at the ends."""
    window = np.sin(np.pi / 2 * np.sin(np.pi * (np.arange(2 * width) + 0.5) / (2 * width)) ** 2)
    first, second, third, fourth = np.split(windows(signal, 2 * width, width) * window, 4, axis=1)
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
    return float(np.partition(squares, middle, axis=None)[middle] / _MEDIAN_SQUARE)
