"""The floor of a spectrum: in each band of frequencies, the variance where the data are quietest.

Signal can only add to a floor, so a band takes the lowest among several bases. Whether a coefficient is quiet is told
by its neighbours, which keeps the choice from biasing the measure. Bands run from high to low frequency.
"""

from typing import NamedTuple

import numpy as np
import pywt
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import uniform_filter

from ...samplers.caching import compiled
from .local_fourier import windows
from .wavelets import rows_first, shifted_wavelets

_WAVELETS = ("haar", "db3")
_FEWEST_COEFFICIENTS = 8
# The largest mean square of a quiet coefficient's neighbours, in variances; the least share of the coefficients that
# a floor must hold, or else it is likely luck. Pixels have more neighbours, which tell more.
_QUIET_LIMIT, _LEAST_QUIET_SHARE = 3.0, 0.3
_IMAGE_QUIET_LIMIT, _IMAGE_LEAST_QUIET_SHARE = 1.35, 0.12
# For the squares of real and of complex Gaussians: the limit for outliers, the mean below it, and the median.
_REAL, _COMPLEX = (9.0, 0.973, 0.455), (6.0, 0.985, 0.693)


class Floors(NamedTuple):
    """``counts`` says how many independent squares each variance is worth."""

    variances: np.ndarray
    counts: np.ndarray


def octave_floors(values: np.ndarray) -> Floors:
    """Return the floor of each octave, by wavelets alone."""
    depth = (min(values.shape) // _FEWEST_COEFFICIENTS).bit_length() - 1
    if values.ndim == 2:
        return Floors(*np.transpose([_image_floor(details) for details in _image_details(values, depth)]))
    return _lowest([_wavelet_floors(values, name, depth) for name in _WAVELETS])


def under_oscillations(signal: np.ndarray, octaves: Floors) -> Floors:
    """Lower the floors of the octaves to what lies between a signal's tones and chirps."""
    edges = np.pi * 0.5 ** np.arange(octaves.counts.size + 1)
    return _lowest([np.transpose(octaves), _fourier_floors(signal, 2 ** (signal.size.bit_length() // 2 + 1), edges)])


def band_floors(signal: np.ndarray) -> tuple[np.ndarray, Floors]:
    """Return the edges of bands, of equal width at high frequencies and octaves at low ones, and their floors."""
    n, octaves = signal.size, np.transpose(octave_floors(signal))
    halvings = int(np.clip(n.bit_length() - 8, 2, 5))
    edges = np.pi * np.r_[np.arange(2**halvings, 0, -1) / 2**halvings, 0.5 ** np.arange(halvings + 1, len(octaves) + 1)]
    cosines = np.asarray(fft.dct(signal, norm="ortho"))[:, None] ** 2
    found = [_floors_of_rows(cosines, np.rint(edges * n / np.pi).astype(np.int64), 1, 0, _REAL)]
    found += [_fourier_floors(signal, 2**power, edges) for power in range(4, min(n.bit_length() - 1, 13))]
    found.append(np.r_[np.tile([np.inf, 1], (2**halvings - 2, 1)), octaves[halvings - 1 :]])
    return edges, _lowest(found)


def quiet_spectrum(image: np.ndarray) -> np.ndarray:
    """Return the mean periodogram of an image's quietest blocks, at frequencies from 0 to π along each axis."""
    side = 32 if min(image.shape) >= 192 else 16
    blocks = sliding_window_view(image, (side, side))[:: side // 2, :: side // 2].reshape(-1, side, side)
    window = np.outer(_hann(side), _hann(side)).astype(image.dtype)
    energy = np.abs(np.asarray(fft.rfft2((blocks - blocks.mean(axis=(1, 2), keepdims=True)) * window))) ** 2
    bins = np.arange(side // 2 + 1)
    energy = (energy[:, bins] + energy[:, -bins]) / 2
    # Each octave has an equal say, since signal shows first in the few low frequencies.
    radius = np.maximum.outer(bins, bins)
    loudness = np.tensordot(energy, (radius > 1) / np.maximum(radius, 1))
    spectrum = energy[loudness <= np.quantile(loudness, 0.3)].mean(axis=0)
    # The lowest frequencies hold the blocks' own shading.
    spectrum[:2, :2] = np.minimum(spectrum[:2, :2], spectrum[radius == 2].max())
    return spectrum


def _lowest(found: list[np.ndarray]) -> Floors:
    """Pool the floors that may be the lowest, within their errors: the very lowest is often so by luck."""
    variances, counts = np.moveaxis(np.array(found), -1, 0)
    ceiling = np.min(variances * (1 + 1.5 * np.sqrt(2 / counts)), axis=0)
    weights = np.where(variances <= ceiling, counts, 0)
    return Floors(np.sum(np.minimum(variances, ceiling) * weights, axis=0) / weights.sum(axis=0), weights.max(axis=0))


def _hann(width: int) -> np.ndarray:
    return np.sin(np.pi * np.arange(width) / width) ** 2 / np.sqrt(3 * width / 8)


def _wavelet_floors(signal: np.ndarray, name: str, depth: int) -> np.ndarray:
    frame = shifted_wavelets(name, depth, signal.size, signal.dtype, is_thinned=False)
    return _floors_of_levels(frame.centred_details(signal) ** 2)


def _fourier_floors(signal: np.ndarray, width: int, edges: np.ndarray) -> np.ndarray:
    pieces = windows(signal, width, width // 2) * _hann(width).astype(signal.dtype)
    energy = np.ascontiguousarray(np.abs(np.asarray(fft.rfft(pieces))).T ** 2)
    bins = np.rint(edges * width / (2 * np.pi)).astype(np.int64)
    floors = _floors_of_rows(energy, bins, 2, 1, _COMPLEX)
    # A band is measured only by windows that resolve it.
    floors[(bins[1:] < 2) | (bins[:-1] - bins[1:] < 2)] = np.inf, 1
    return floors


def _image_details(image: np.ndarray, depth: int) -> list[np.ndarray]:
    bands = pywt.wavedec2(image, "db2", "periodization", depth, axes=rows_first(image))
    return [np.array(details) for details in bands[:0:-1]]


def _image_floor(details: np.ndarray) -> tuple[float, float]:
    # Wavelets at the edges wrap around the image.
    energy = np.mean(details[:, 1:-1, 1:-1] ** 2, axis=0)
    judges = (9 * uniform_filter(energy, 3, mode="mirror") - energy) / 8
    start = np.quantile(judges[::3, ::3], 0.25)
    limits = _IMAGE_QUIET_LIMIT, _IMAGE_LEAST_QUIET_SHARE, 5.0, 1.0
    variance, count = descend(energy.ravel(), judges.ravel(), start, *limits)
    return variance, 3 * count


@compiled()
def _floors_of_levels(energy):
    """Undecimated wavelets are independent 2^level samples apart. Up to four shifts of each basis are used."""
    floors = np.empty((len(energy), 2))
    for level in range(len(energy)):
        shifts = 2 if level < 2 else 4
        row = energy[level, :: 2 ** (level + 1) // shifts].copy().reshape(1, -1)
        floors[level] = _floors_of_rows(row, np.array([1, 0]), 0, shifts, _REAL)[0]
        floors[level, 1] = max(floors[level, 1] * 1.2 / shifts, 1.0)
    return floors


@compiled()
def _floors_of_rows(energy, edges, row_step, column_step, law):
    """Return the variance and the count in each band of rows. Neighbours are a step away, and so nearly independent."""
    columns, (limit, truncated_mean, median) = energy.shape[1], law
    floors = np.empty((edges.size - 1, 2))
    for band in range(edges.size - 1):
        first, stop = edges[band + 1], max(edges[band], edges[band + 1] + 1)
        measures = energy[first:stop].ravel()
        judges = np.empty_like(measures)
        for row in range(first, stop):
            for column in range(columns):
                total, count = 0.0, 0
                for side in (-1, 1):
                    if row_step and first <= row + side * row_step < stop:
                        total, count = total + energy[row + side * row_step, column], count + 1
                    if column_step and 0 <= column + side * column_step < columns:
                        total, count = total + energy[row, column + side * column_step], count + 1
                judges[(row - first) * columns + column] = total / max(count, 1)
        start = np.median(measures[:: measures.size // 128 | 1]) / median
        floors[band] = descend(measures, judges, start, _QUIET_LIMIT, _LEAST_QUIET_SHARE, limit, truncated_mean)
    return floors


@compiled(fastmath=True)
def descend(measures, judges, variance, quiet_limit, least_share, inlier_limit, truncated_mean):
    """Move to the mean square of the coefficients that are quiet at that level, and count them."""
    used = max(least_share * measures.size, 1.0)
    for _ in range(10):
        total, count = 0.0, 0.0
        for index in range(measures.size):
            is_quiet = (judges[index] <= quiet_limit * variance) & (measures[index] <= inlier_limit * variance)
            total, count = total + is_quiet * measures[index], count + is_quiet
        if count == used or count < max(least_share * measures.size, 2):
            break
        variance, used = total / count / truncated_mean, count
    return max(variance, 1e-200), used
