"""Redundant transforms of a 1-D signal, each of which stands for a basis at many shifts.

Coefficients have shape (bands, positions), and unit white noise gives each of them mean square 1. Band 0 is the
lowest frequency. The signal is reflected at both ends.
"""

from functools import cached_property, lru_cache

import numpy as np
from pywt import Wavelet  # pyright: ignore[reportAttributeAccessIssue]
from scipy import fft
from scipy.ndimage import uniform_filter1d

from ...samplers.caching import compiled
from .noise import frequencies, power_responses

_NEARBY_FREQUENCIES, _NEARBY_TIMES = 3, 7
_OVERLAP = 4


class UndecimatedWavelets:
    """An orthogonal wavelet basis at every shift."""

    def __init__(self, name: str, levels: int, dtype: np.dtype):
        wavelet = Wavelet(name)
        self._filters = np.pad(np.array([wavelet.rec_lo, wavelet.rec_hi], dtype), [(0, 0), (0, -wavelet.rec_len % 4)])
        # Each filter is centred on its energy, so that a feature has the same position in every band.
        self._centres = np.rint(self._filters**2 @ np.arange(self._filters.shape[1])).astype(np.int64)
        self._levels = levels

    def analyze(self, signal: np.ndarray) -> np.ndarray:
        return self._unfold(signal, self._filters)

    def synthesize(self, coefficients: np.ndarray) -> np.ndarray:
        return self._fold(coefficients, self._filters / 2)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Share a value per coefficient among the samples, roughly as the squares of its atom."""
        return self._fold(values, self._filters**2 / 2)

    def gather(self, power: np.ndarray) -> np.ndarray:
        """Return roughly the variance of each coefficient of independent noise with this variance at each sample."""
        return self._unfold(power, self._filters**2)

    def band_variances(self, spectrum: np.ndarray) -> np.ndarray:
        """Return the variance of stationary noise in each band, of shape (bands, 1)."""
        return (self._responses @ spectrum)[:, None].astype(self._filters.dtype)

    def local_energy(self, energy: np.ndarray) -> np.ndarray:
        """A singularity shows in few wavelets, so each is judged alone."""
        return energy

    @cached_property
    def _responses(self) -> np.ndarray:
        smooth, bands = 1.0, []
        for level in range(self._levels):
            smooth, detail = smooth * power_responses(self._filters, 2**level * frequencies(1))
            bands.append(detail)
        responses = np.array([smooth, *reversed(bands)])
        return responses / responses.sum(axis=1, keepdims=True)

    def _unfold(self, signal: np.ndarray, filters: np.ndarray) -> np.ndarray:
        return _wavelet_analysis(np.concatenate([signal, signal[::-1]]), filters, self._centres, self._levels)

    def _fold(self, coefficients: np.ndarray, filters: np.ndarray) -> np.ndarray:
        forward, mirrored = _wavelet_synthesis(coefficients, filters, self._centres).reshape(2, -1)
        return (forward + mirrored[::-1]) / 2


undecimated_wavelets = lru_cache(maxsize=32)(UndecimatedWavelets)


class LocalFourier:
    """Sines and cosines under overlapping Hann windows of ``width`` samples."""

    def __init__(self, width: int, n: int, dtype: np.dtype):
        self._n, self._hop = n, width // _OVERLAP
        window = np.sin(np.pi * (np.arange(width) + 0.5) / width) ** 2
        self._window = (window / np.linalg.norm(window)).astype(dtype)
        margin = width - self._hop
        self._reflected = np.pad(np.arange(n), (margin, margin + -n % self._hop), mode="symmetric")

    def analyze(self, signal: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.asarray(fft.rfft(self._pieces(signal) * self._window)).T)

    def synthesize(self, coefficients: np.ndarray) -> np.ndarray:
        return self._overlap_add(np.asarray(fft.irfft(coefficients.T)) * self._window)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Share a value per coefficient among the samples, as the squares of its atom."""
        # Every frequency but the first and last stands for a sine and a cosine.
        means = (2 * values.sum(axis=0) - values[0] - values[-1]) / self._window.size
        return self._overlap_add(np.outer(means, self._window**2))

    def gather(self, power: np.ndarray) -> np.ndarray:
        """Return the variance of each coefficient of independent noise with this variance at each sample."""
        return self._pieces(power) @ self._window**2

    def band_variances(self, spectrum: np.ndarray) -> np.ndarray:
        """Return the variance of stationary noise in each band, of shape (bands, 1)."""
        width, window = self._window.size, self._window.astype(float)
        covariances = np.asarray(fft.dct(spectrum))[:width] / (2 * spectrum.size)
        tapered = covariances * np.correlate(window, window, "full")[width - 1 :]
        variances = 2 * np.real(np.asarray(fft.rfft(tapered))) - tapered[0]
        return np.maximum(variances, spectrum.min())[:, None].astype(self._window.dtype)

    def local_energy(self, energy: np.ndarray) -> np.ndarray:
        """An oscillation lasts, so a coefficient is judged with those at nearby times and frequencies."""
        return uniform_filter1d(uniform_filter1d(energy, _NEARBY_TIMES), _NEARBY_FREQUENCIES, axis=0)

    def _pieces(self, signal: np.ndarray) -> np.ndarray:
        return windows(signal[self._reflected], self._window.size, self._hop)

    def _overlap_add(self, pieces: np.ndarray) -> np.ndarray:
        hops = pieces.reshape(len(pieces), _OVERLAP, self._hop)
        total = np.add.reduce([hops[_OVERLAP - 1 - part : len(hops) - part, part] for part in range(_OVERLAP)])
        return self._hop * total.ravel()[: self._n]


def windows(signal: np.ndarray, width: int, hop: int) -> np.ndarray:
    """Return overlapping pieces as rows. NumPy's own sliding view is slow on short signals."""
    signal = np.ascontiguousarray(signal)
    shape, strides = ((signal.size - width) // hop + 1, width), (hop * signal.itemsize, signal.itemsize)
    return np.ndarray(shape, signal.dtype, signal.data, strides=strides)


@compiled(fastmath=True)
def _add_filtered(total, signal, taps, centre, dilation):
    """total[i] += Σ_k taps[k] signal[i + (k − centre)·dilation], with indices that wrap around.

    The loop is bound by memory, so it takes four taps at a time, over stretches in which no index wraps.
    """
    n = signal.size
    for first in range(0, len(taps), 4):
        a, b, c, d = taps[first], taps[first + 1], taps[first + 2], taps[first + 3]
        done = 0
        while done < n:
            start = done + (first - centre) * dilation
            at_a, at_b = signal[start % n :], signal[(start + dilation) % n :]
            at_c, at_d = signal[(start + 2 * dilation) % n :], signal[(start + 3 * dilation) % n :]
            stretch = total[done : done + min(at_a.size, at_b.size, at_c.size, at_d.size)]
            for i in range(stretch.size):
                stretch[i] += a * at_a[i] + b * at_b[i] + c * at_c[i] + d * at_d[i]
            done += stretch.size


@compiled()
def _wavelet_analysis(signal, filters, centres, levels):
    bands = np.zeros((levels + 1, signal.size), signal.dtype)
    for level in range(levels):
        smooth = bands[0] if level == levels - 1 else np.zeros_like(signal)
        _add_filtered(smooth, signal, filters[0], centres[0], 2**level)
        _add_filtered(bands[levels - level], signal, filters[1], centres[1], 2**level)
        signal = smooth
    return bands


@compiled()
def _wavelet_synthesis(bands, filters, centres):
    signal = bands[0]
    for band in range(1, len(bands)):
        finer, dilation = np.zeros_like(signal), 2 ** (len(bands) - 1 - band)
        _add_filtered(finer, signal, filters[0], centres[0], -dilation)
        _add_filtered(finer, bands[band], filters[1], centres[1], -dilation)
        signal = finer
    return signal
