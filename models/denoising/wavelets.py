"""An orthogonal wavelet basis at many shifts, as a redundant transform of a signal that is reflected at both ends."""

from functools import cached_property, lru_cache

import numpy as np
from pywt import Wavelet  # pyright: ignore[reportAttributeAccessIssue]

from ...samplers.caching import compiled
from .lanes import LANES, load, store, zeros_for
from .noise import frequencies, power_responses


class ShiftedWavelets:
    """Coefficients have shape (1, all bands end to end), and unit white noise gives each of them mean square 1.

    Band b lies between ``edges[b]`` and ``edges[b + 1]``, and band 0 is the lowest frequency. Every band holds every
    shift, unless ``is_thinned``. Then the coarse ones hold `LANES` evenly spread shifts, as far as the length halves.
    """

    def __init__(self, name: str, levels: int, n: int, dtype: np.dtype, *, is_thinned: bool = True):
        wavelet = Wavelet(name)
        self._filters = np.pad(np.array([wavelet.rec_lo, wavelet.rec_hi], dtype), [(0, 0), (0, -wavelet.rec_len % 4)])
        sizes, dilations, dilation = [2 * n], [], 1
        for _ in range(levels):
            is_halved = is_thinned and dilation == LANES and sizes[-1] % (2 * LANES) == 0
            sizes.append(sizes[-1] // 2 if is_halved else sizes[-1])
            dilations.append(dilation)
            dilation *= 1 if is_halved else 2
        self.edges = np.cumsum([0, sizes[-1], *sizes[:0:-1]])
        self._n, self._plan = n, (self.edges, np.array(dilations), _spread_shifts(levels).astype(dtype))

    def analyze(self, signal: np.ndarray) -> np.ndarray:
        return _unfold(signal, self._filters, *self._plan)[None]

    def synthesize(self, coefficients: np.ndarray) -> np.ndarray:
        return _fold(coefficients[0], self._filters, *self._plan)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Share a value per coefficient among the samples, roughly as the squares of its atom."""
        return _fold(values, self._filters**2, *self._plan)

    def gather(self, power: np.ndarray) -> np.ndarray:
        """Return roughly the variance of each coefficient of independent noise with this variance at each sample."""
        return _unfold(power, self._filters**2, *self._plan)

    def band_variances(self, spectrum: np.ndarray) -> np.ndarray:
        """Return the variance of stationary noise in each coefficient."""
        return (self._responses @ spectrum).astype(self._filters.dtype).repeat(np.diff(self.edges))

    def local_energy(self, energy: np.ndarray) -> np.ndarray:
        """A singularity shows in few wavelets, so each is judged alone."""
        return energy

    def centred_details(self, signal: np.ndarray) -> np.ndarray:
        """Return the wavelets that are centred on each sample, by level from the finest. None may be thinned."""
        smooth_centre, centre = np.rint(self._filters**2 @ np.arange(self._filters.shape[1])).astype(int)
        bands = self.analyze(signal).reshape(-1, 2 * self._n)[:0:-1]
        delays = ((smooth_centre + centre) * 2**level - smooth_centre for level in range(len(bands)))
        pairs = zip(bands, (delay % bands.shape[1] for delay in delays), strict=True)
        return np.array([np.concatenate([band[band.size - delay :], band])[: self._n] for band, delay in pairs])

    @cached_property
    def _responses(self) -> np.ndarray:
        return _band_responses(tuple(map(tuple, self._filters)), self.edges.size - 2)


shifted_wavelets = lru_cache(maxsize=32)(ShiftedWavelets)


@lru_cache(maxsize=32)
def _band_responses(filters: tuple, levels: int) -> np.ndarray:
    smooth, bands = 1.0, []
    for level in range(levels):
        smooth, detail = smooth * power_responses(np.array(filters), 2**level * frequencies(1))
        bands.append(detail)
    responses = np.array([smooth, *reversed(bands)])
    return responses / responses.sum(axis=1, keepdims=True)


@lru_cache
def _spread_shifts(levels: int) -> np.ndarray:
    """Return 1 for the lanes that start at their second sample in each level. Neighbours take turns."""
    shifts, is_late = np.arange(LANES), np.zeros((levels, LANES))
    for level in range(LANES.bit_length() - 1, levels):
        late = np.argsort(shifts)[1::2]
        shifts[late] += 2**level
        is_late[level, late] = 1
    return is_late


@compiled()
def _unfold(signal, filters, edges, dilations, is_late):
    bands, size = np.empty(edges[-1], signal.dtype), 2 * signal.size
    work = np.empty((2, size), signal.dtype)
    smooth, spare = work[0], work[1]
    for sample in range(signal.size):
        smooth[sample] = signal[sample]
        smooth[np.uint64(size - 1 - sample)] = signal[sample]
    for level in range(dilations.size):
        band, dilation = dilations.size - level, dilations[level]
        detail = bands[edges[band] : edges[band + 1]]
        if detail.size == size:
            _filter_pair(smooth, smooth, dilation, filters, 2 * dilation, spare, detail)
            smooth, spare = spare, smooth
        else:
            size = detail.size
            late = load(is_late, level * LANES, LANES)
            for start in range(0, size, LANES):
                first, second = load(smooth, 2 * start, LANES), load(smooth, 2 * start + LANES, LANES)
                third = load(smooth, 2 * start + 2 * LANES if start + LANES < size else 0, LANES)
                store(spare, start, LANES, (1 - late) * first + late * second)
                store(spare, size + start, LANES, (1 - late) * second + late * third)
            _filter_pair(spare, spare[size:], 0, filters, LANES, smooth, detail)
    for start in range(0, size, LANES):
        store(bands, start, size - start, load(smooth, start, size - start))
    return bands


@compiled()
def _fold(bands, filters, edges, dilations, is_late):
    """The transpose of `_unfold`, averaged over the shifts."""
    n = (edges[-1] - edges[-2]) // 2
    work, transposed = np.empty((3, 2 * n), bands.dtype), np.empty_like(filters)
    for tap in range(filters.shape[1]):
        for side in range(2):
            transposed[tap % 2, tap - tap % 2 + side] = filters[side, tap]
    smooth, even, odd = bands[: edges[1]], work[1], work[2]
    for level in range(dilations.size - 1, -1, -1):
        band, dilation = dilations.size - level, dilations[level]
        detail = bands[edges[band] : edges[band + 1]]
        size = detail.size
        is_halved = level > 0 and edges[band + 2] - edges[band + 1] > size
        _filter_pair(smooth, detail, 0, transposed, -LANES if is_halved else -2 * dilation, even, odd[:size])
        smooth = work[0]
        if is_halved:
            late, before = load(is_late, level * LANES, LANES), load(odd, size - LANES, LANES)
            for start in range(0, size, LANES):
                first, second = load(even, start, LANES), load(odd, start, LANES)
                store(smooth, 2 * start, LANES, (1 - late) * first + late * before)
                store(smooth, 2 * start + LANES, LANES, (1 - late) * second + late * first)
                before = second
        else:
            for first_place, stop, lag in ((0, dilation, dilation - size), (dilation, size, dilation)):
                for start in range(first_place, stop, LANES):
                    count = stop - start
                    store(smooth, start, count, 0.5 * (load(even, start, count) + load(odd, start - lag, count)))
    signal = np.empty(n, bands.dtype)
    for sample in range(n):
        signal[sample] = (smooth[sample] + smooth[np.uint64(2 * n - 1 - sample)]) * np.float32(0.5)
    return signal


@compiled()
def _filter_pair(left, right, lead, filters, step, upper, lower):
    """Fill ``upper`` and ``lower`` with Σ_t f[2t] left[i + t·step] + f[2t + 1] right[i + lead + t·step], f each filter.

    Indices wrap around at the size of ``lower``. It takes four taps at a time, over stretches in which none wraps.
    """
    size = lower.size
    for tap in range(0, filters.shape[1], 4):
        a, b, c, d = filters[0, tap], filters[0, tap + 1], filters[0, tap + 2], filters[0, tap + 3]
        e, f, g, h = filters[1, tap], filters[1, tap + 1], filters[1, tap + 2], filters[1, tap + 3]
        done = 0
        while done < size:
            at = done + tap // 2 * step
            at_a, at_b, at_c, at_d = at % size, (at + lead) % size, (at + step) % size, (at + step + lead) % size
            length = size - max(done, at_a, at_b, at_c, at_d)
            for offset in range(0, length, LANES):
                count = length - offset
                w, x = load(left, at_a + offset, count), load(right, at_b + offset, count)
                y, z = load(left, at_c + offset, count), load(right, at_d + offset, count)
                high = low = zeros_for(lower)
                if tap:
                    high, low = load(upper, done + offset, count), load(lower, done + offset, count)
                store(upper, done + offset, count, high + a * w + b * x + c * y + d * z)
                store(lower, done + offset, count, low + e * w + f * x + g * y + h * z)
            done += length
