"""A local Fourier basis at four shifts, as a redundant transform of a signal that is reflected at both ends."""

import numpy as np
from scipy import fft

from ...samplers.caching import compiled
from ...samplers.lanes import LANES, aligned, load, store, zeros_for
from .lane_fft import ROW, fft_plan, mix_mirrored, transform

_NEARBY_TIMES = 7
_OVERLAP = 4


class LocalFourier:
    """Sines and cosines under overlapping Hann windows of ``width`` samples, which is a power of 2.

    Coefficients have shape (2, bands, positions), for the real and imaginary parts, and unit white noise gives each
    pair a mean energy of 1. Band 0 is the lowest frequency, and ``edges`` are the bands' flat indices.
    """

    def __init__(self, width: int, n: int, dtype: np.dtype):
        self._n, self._hop = n, width // _OVERLAP
        window = np.sin(np.pi * (np.arange(width) + 0.5) / width) ** 2
        self._window = (window / np.linalg.norm(window)).astype(dtype)
        self._positions, margin = -(-n // self._hop) + _OVERLAP - 1, width - self._hop
        self._reflected = np.pad(np.arange(n, dtype=np.uint32), (margin, margin + -n % self._hop), mode="symmetric")
        self._plan = fft_plan(width, dtype)
        self.edges = self._positions * np.arange(width // 2 + 2)
        # Every frequency but the first and last stands for a sine and a cosine.
        self._band_shares = (np.r_[1, np.full(width // 2 - 1, 2), 1] / width).astype(dtype)
        self._squares_by_hop = self._hop * self._window.reshape(_OVERLAP, -1)[::-1] ** 2

    def analyze(self, signal: np.ndarray) -> np.ndarray:
        return _analyze(signal, self._reflected, self._window, *self._plan)

    def synthesize(self, coefficients: np.ndarray) -> np.ndarray:
        return _synthesize(coefficients, self._window, *self._plan)[: self._n]

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Share a value per coefficient among the samples, as the squares of its atom."""
        means = windows(self._band_shares @ values, _OVERLAP, 1).copy()
        return (means @ self._squares_by_hop).ravel()[: self._n]

    def gather(self, power: np.ndarray) -> np.ndarray:
        """Return the variance of each coefficient of independent noise with this variance at each sample."""
        return windows(power[self._reflected], self._window.size, self._hop) @ self._window**2

    def band_variances(self, spectrum: np.ndarray) -> np.ndarray:
        """Return the variance of stationary noise in each band, of shape (bands, 1)."""
        width, window = self._window.size, self._window.astype(float)
        covariances = np.asarray(fft.dct(spectrum))[:width] / (2 * spectrum.size)
        tapered = covariances * np.correlate(window, window, "full")[width - 1 :]
        variances = 2 * np.real(np.asarray(fft.rfft(tapered))) - tapered[0]
        return np.maximum(variances, spectrum.min())[:, None].astype(self._window.dtype)

    def local_energy(self, energy: np.ndarray) -> np.ndarray:
        """An oscillation lasts, so a coefficient is judged with those at nearby times and the next frequencies."""
        return _nearby_means(energy)


def windows(signal: np.ndarray, width: int, hop: int) -> np.ndarray:
    """Return overlapping pieces as rows. NumPy's own sliding view is slow on short signals."""
    signal = np.ascontiguousarray(signal)
    shape, strides = ((signal.size - width) // hop + 1, width), (hop * signal.itemsize, signal.itemsize)
    return np.ndarray(shape, signal.dtype, signal.data, strides=strides)


@compiled()
def _analyze(signal, reflected, window, turns, places):
    """Each lane holds one window. With the hops as columns, a sample of neighbouring windows is contiguous."""
    hop, half = window.size // _OVERLAP, window.size // 2
    columns = reflected.size // hop
    positions, hops = columns - _OVERLAP + 1, np.empty((hop, columns), signal.dtype)
    for column in range(columns):
        for row in range(hop):
            hops[row, column] = signal[reflected[np.uint64(column * hop + row)]]
    coefficients, work = np.empty((2, half + 1, positions), signal.dtype), aligned(half * ROW, signal)
    for first in range(0, positions, LANES):
        count = positions - first
        for part in range(_OVERLAP):
            for row in range(hop):
                sample = part * hop + row
                store(work, sample * LANES, LANES, load(hops, row * columns + first + part, count) * window[sample])
        transform(work, turns, False)
        for band in range(half + 1):
            here, mirror = places[band], places[half - band]
            value = load(work, here, LANES), load(work, here + LANES, LANES)
            mirrored = load(work, mirror, LANES), load(work, mirror + LANES, LANES)
            real, imaginary = mix_mirrored(value, mirrored, turns[band, 1], -turns[band, 0])
            store(coefficients, band * positions + first, count, real)
            store(coefficients, (half + 1 + band) * positions + first, count, imaginary)
    return coefficients


@compiled()
def _synthesize(coefficients, window, turns, places):
    hop, half, positions = window.size // _OVERLAP, window.size // 2, coefficients.shape[2]
    columns, imaginaries = positions + _OVERLAP - 1, (half + 1) * positions
    hops, work = np.zeros((hop, columns), window.dtype), aligned(half * ROW, window)
    for first in range(0, positions, LANES):
        count = positions - first
        for band in range(half):
            here, mirror = band * positions + first, (half - band) * positions + first
            value = load(coefficients, here, count), load(coefficients, imaginaries + here, count)
            mirrored = load(coefficients, mirror, count), load(coefficients, imaginaries + mirror, count)
            real, imaginary = mix_mirrored(value, mirrored, turns[band, 1], turns[band, 0])
            store(work, band * ROW, LANES, real)
            store(work, band * ROW + LANES, LANES, imaginary)
        transform(work, turns, True)
        for part in range(_OVERLAP):
            for row in range(hop):
                sample, place = part * hop + row, row * columns + first + part
                piece = load(work, places[sample >> 1] + (sample & 1) * LANES, LANES) * window[sample]
                # The windows' squares add up to 1/hop, and the transform has multiplied by two hops.
                store(hops, place, count, load(hops, place, count) + 0.5 * piece)
    signal = np.empty((positions - _OVERLAP + 1) * hop, window.dtype)
    for column in range(positions - _OVERLAP + 1):
        for row in range(hop):
            signal[np.uint64(column * hop + row)] = hops[row, column + _OVERLAP - 1]
    return signal


@compiled()
def _nearby_means(energy):
    """The edges are reflected."""
    (bands, positions), reach = energy.shape, _NEARBY_TIMES // 2
    columns = positions + 2 * reach
    sums, means = np.empty((bands, columns), energy.dtype), np.empty_like(energy)
    for band in range(bands):
        below, here, above = max(band - 1, 0) * positions, band * positions, min(band + 1, bands - 1) * positions
        for first in range(0, positions, LANES):
            count = positions - first
            neighbours = load(energy, below + first, count) + load(energy, above + first, count)
            store(sums, band * columns + reach + first, count, neighbours + load(energy, here + first, count))
    for band in range(bands):
        for step in range(reach):
            sums[band, reach - 1 - step] = sums[band, reach + step]
            sums[band, columns - reach + step] = sums[band, columns - reach - 1 - step]
    for band in range(bands):
        for first in range(0, positions, LANES):
            count, nearby = positions - first, zeros_for(energy)
            for step in range(_NEARBY_TIMES):
                nearby += load(sums, band * columns + first + step, count)
            store(means, band * positions + first, count, nearby * (1 / (3 * _NEARBY_TIMES)))
    return means
