"""An orthogonal wavelet basis at many shifts, as a redundant transform of a signal that is reflected at both ends."""

from functools import cached_property, lru_cache

import numpy as np
from pywt import Wavelet  # pyright: ignore[reportAttributeAccessIssue]

from ...samplers.caching import compiled
from ...samplers.lanes import LANES, aligned, load, store, zeros_for
from .noise import frequencies, power_responses

# The transform is periodic, so it follows the signal with its mirror image. That doubles the work, and so a longer
# signal takes a short way back to its start, on which one end's reflection fades into the other's.
_LONGEST_MIRRORED, _WAY_BACK = 2**13, 2**11
# This wavelet differs so much from its own mirror image that the second half is worth its cost at any length.
_LOPSIDED = "db2"


class ShiftedWavelets:
    """Coefficients have shape (1, all bands end to end), and unit white noise gives each of them mean square 1.

    Band b lies between ``edges[b]`` and ``edges[b + 1]``, and band 0 is the lowest frequency. Every band holds every
    shift, unless ``is_thinned``. Then the coarse ones hold `LANES` evenly spread shifts, as far as the length halves.
    """

    def __init__(self, name: str, levels: int, n: int, dtype: np.dtype, *, is_thinned: bool = True):
        wavelet = Wavelet(name)
        self._filters = np.array([wavelet.rec_lo, wavelet.rec_hi], dtype)
        way_back = n if n <= _LONGEST_MIRRORED or name == _LOPSIDED else _WAY_BACK + -n % _WAY_BACK
        progress = np.clip(2 * (np.arange(way_back) + 0.5) / way_back - 0.5, 0, 1)
        self._fade = (np.sin(np.pi / 2 * progress) ** 2).astype(dtype)
        sizes, dilations, dilation = [n + way_back], [], 1
        for _ in range(levels):
            is_halved = is_thinned and dilation == LANES and sizes[-1] % (2 * LANES) == 0
            sizes.append(sizes[-1] // 2 if is_halved else sizes[-1])
            dilations.append(dilation)
            dilation *= 1 if is_halved else 2
        self.edges = np.cumsum([0, sizes[-1], *sizes[:0:-1]])
        self._n, self._plan = n, (self.edges, np.array(dilations), _spread_shifts(levels).astype(dtype))

    def analyze(self, signal: np.ndarray) -> np.ndarray:
        return self._unfold(signal, self._filters)[None]

    def synthesize(self, coefficients: np.ndarray) -> np.ndarray:
        return self._fold(coefficients[0], self._filters)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Share a value per coefficient among the samples, roughly as the squares of its atom."""
        return self._fold(values, self._filters**2)

    def gather(self, power: np.ndarray) -> np.ndarray:
        """Return roughly the variance of each coefficient of independent noise with this variance at each sample."""
        return self._unfold(power, self._filters**2)

    def band_variances(self, spectrum: np.ndarray) -> np.ndarray:
        """Return the variance of stationary noise in each coefficient."""
        return (self._responses @ spectrum).astype(self._filters.dtype).repeat(np.diff(self.edges))

    def local_energy(self, energy: np.ndarray) -> np.ndarray:
        """A singularity shows in few wavelets, so each is judged alone."""
        return energy

    def centred_details(self, signal: np.ndarray) -> np.ndarray:
        """Return the wavelets that are centred on each sample, by level from the finest. None may be thinned."""
        smooth_centre, centre = np.rint(self._filters**2 @ np.arange(self._filters.shape[1])).astype(int)
        bands = self.analyze(signal).reshape(-1, self.edges[1])[:0:-1]
        delays = ((smooth_centre + centre) * 2**level - smooth_centre for level in range(len(bands)))
        pairs = zip(bands, (delay % bands.shape[1] for delay in delays), strict=True)
        return np.array([np.concatenate([band[band.size - delay :], band])[: self._n] for band, delay in pairs])

    def _unfold(self, signal: np.ndarray, filters: np.ndarray) -> np.ndarray:
        end, start = signal[::-1][: self._fade.size], signal[: self._fade.size][::-1]
        return _analyze(np.concatenate([signal, end + self._fade * (start - end)]), filters, *self._plan)

    def _fold(self, bands: np.ndarray, filters: np.ndarray) -> np.ndarray:
        period, n = _synthesize(bands, filters, *self._plan), self._n
        return (period[:n] + period[n:][::-1]) / 2 if period.size == 2 * n else period[:n]

    @cached_property
    def _responses(self) -> np.ndarray:
        return _band_responses(tuple(map(tuple, self._filters)), self.edges.size - 2)


shifted_wavelets = lru_cache(maxsize=32)(ShiftedWavelets)


def rows_first(values: np.ndarray) -> tuple[int, ...]:
    """Return the order of axes in which PyWavelets is fastest. It is slow down columns, most of all long ones."""
    return tuple(reversed(range(values.ndim)))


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
def _analyze(period, filters, edges, dilations, is_late):
    """A thinned level splits each lane into its even and odd samples, and keeps one coefficient for each pair."""
    size = period.size
    bands, smooth, spare = aligned(edges[-1], period), aligned(size, period), aligned(size, period)
    _copy(period, smooth, size)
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
    _copy(smooth, bands, size)
    return bands


@compiled()
def _synthesize(bands, filters, edges, dilations, is_late):
    """The transpose of `_analyze`, averaged over the shifts."""
    period, transposed = edges[-1] - edges[-2], np.empty_like(filters)
    finer, even, odd = aligned(period, bands), aligned(period, bands), aligned(period, bands)
    for tap in range(filters.shape[1]):
        for side in range(2):
            transposed[tap % 2, tap - tap % 2 + side] = filters[side, tap]
    smooth = bands[: edges[1]]
    for level in range(dilations.size - 1, -1, -1):
        band, dilation = dilations.size - level, dilations[level]
        detail = bands[edges[band] : edges[band + 1]]
        size = detail.size
        is_halved = level > 0 and edges[band + 2] - edges[band + 1] > size
        _filter_pair(smooth, detail, 0, transposed, -LANES if is_halved else -2 * dilation, even, odd[:size])
        smooth = finer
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
    return smooth


@compiled()
def _copy(source, target, size):
    for start in range(0, size, LANES):
        store(target, start, size - start, load(source, start, size - start))


@compiled()
def _filter_pair(left, right, lead, filters, step, upper, lower):
    """Fill ``upper`` and ``lower`` with Σ_t f[2t] left[i + t·step] + f[2t + 1] right[i + lead + t·step], f each filter.

    Indices wrap around at the size of ``lower``, so it works through stretches in which none does.
    """
    size, taps, done = lower.size, filters.shape[1], 0
    places = np.empty(taps, np.int64)
    for tap in range(taps):
        places[tap] = (tap // 2 * step + tap % 2 * lead) % size
    while done < size:
        length = size - done
        for place in places:
            length = min(length, size - place)
        # Two runs at a time share each tap.
        paired = length - length % (2 * LANES)
        for offset in range(0, paired, 2 * LANES):
            high = low = next_high = next_low = zeros_for(lower)
            for pair in range(taps // 2):
                a, b = places[2 * pair] + offset, places[2 * pair + 1] + offset
                high, low = _mixed(high, low, load(left, a, LANES), load(right, b, LANES), filters, pair)
                next_high, next_low = _mixed(
                    next_high, next_low, load(left, a + LANES, LANES), load(right, b + LANES, LANES), filters, pair
                )
            store(upper, done + offset, LANES, high)
            store(upper, done + offset + LANES, LANES, next_high)
            store(lower, done + offset, LANES, low)
            store(lower, done + offset + LANES, LANES, next_low)
        for offset in range(paired, length, LANES):
            high = low = zeros_for(lower)
            count = length - offset
            for pair in range(taps // 2):
                a, b = places[2 * pair] + offset, places[2 * pair + 1] + offset
                high, low = _mixed(high, low, load(left, a, count), load(right, b, count), filters, pair)
            store(upper, done + offset, count, high)
            store(lower, done + offset, count, low)
        for tap in range(taps):
            places[tap] += length if places[tap] + length < size else length - size
        done += length


@compiled(forceinline=True)
def _mixed(high, low, left, right, filters, pair):
    first, second = np.uint64(2 * pair), np.uint64(2 * pair + 1)
    return high + filters[0, first] * left + filters[0, second] * right, low + filters[1, first] * left + filters[
        1, second
    ] * right
