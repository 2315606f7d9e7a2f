"""Samples that hold no noise of their own: padding, black frames, saturated stretches, and repeats."""

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter, uniform_filter

from .counts import are_plain_counts

# Data in which this share of neighbours are equal have no noise, unless in some window this share of them differ.
_NOISELESS_SHARE, _LIVELY_SHARE = 0.8, 0.6
_LIVELY_WINDOW = {1: 32, 2: 8}
# A flat patch has at least this many samples, and so many that rounded noise would make it with at most this chance.
_SMALLEST_PATCH, _CHANCE = 8, 1e-7
# Data that were enlarged by repeating have runs no longer than this, and at least this many.
_LONGEST_REPEAT, _FEWEST_REPEATS = 8, 32


def flat_samples(values: np.ndarray) -> np.ndarray:
    """Return where the data are constant, beyond what rounding explains. That is everywhere if they have no noise."""
    axes = [axis for axis, length in enumerate(values.shape) if length > 1]
    ties = [np.diff(values, axis=axis, append=np.nan) == 0 for axis in axes]
    if sum(map(np.count_nonzero, ties)) < min(_SMALLEST_PATCH, values.size) - 1:
        return np.zeros(values.shape, bool)
    known = values[~np.isnan(values)]
    # Faint counts are mostly zeros, which are no padding.
    if known.max() > 1 and are_plain_counts(np.nan_to_num(values)):
        return np.zeros(values.shape, bool)
    if np.ptp(known) == 0 or _is_noiseless(values, ties):
        return np.ones(values.shape, bool)

    rest = ~_patches(values, 4 * _SMALLEST_PATCH)
    tie_rate = np.clip(np.mean([tie[rest].mean() for tie in ties]) if rest.any() else 0, 1e-9, 0.99)
    size = max(np.log(_CHANCE) / np.log(tie_rate), _SMALLEST_PATCH)
    flat = _patches(values, size)
    if values.ndim == 2:
        # A frame may be thinner than any square.
        for axis in (axis for axis in axes if values.shape[axis] >= size):
            flat |= np.ptp(values, axis=axis, keepdims=True) == 0
    return flat


def near_saturation(signal: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """Return the samples around those at a limit that the signal rests on. Part of their noise is cut off."""
    limits = [limit for limit in (np.nanmin(signal), np.nanmax(signal)) if np.any(signal[flat] == limit)]
    near = maximum_filter(np.isin(signal, limits), _SMALLEST_PATCH + 1).astype(bool)
    return near if np.count_nonzero(~near & ~flat) > np.count_nonzero(near & ~flat) else flat


def bounding_box(mask: np.ndarray) -> tuple[slice, ...]:
    """Return the smallest region that holds every true sample."""
    lines = [mask] if mask.ndim == 1 else [mask.any(axis=1), mask.any(axis=0)]
    return tuple(slice(int(line.argmax()), line.size - int(line[::-1].argmax())) for line in lines)


def repeats(channels: np.ndarray, axis: int) -> np.ndarray:
    """Return the length of each run of equal samples, rows or columns, if the data were enlarged so. Otherwise ones."""
    # A few values of each line are enough to rule it out.
    lines = np.moveaxis(channels, axis, 0)
    lines = lines[..., :: lines.shape[-1] // 16 + 1].reshape(len(lines), -1)
    is_new = np.r_[True, np.any(lines[1:] != lines[:-1], axis=1)]
    if _FEWEST_REPEATS <= is_new.sum() <= 0.85 * len(lines):
        lengths = np.diff(np.flatnonzero(is_new), append=len(lines))
        shortest, longest = np.quantile(lengths, [0.05, 0.95], method="nearest")
        is_regular = longest <= min(shortest + 1, _LONGEST_REPEAT) and lengths.max() <= 4 * longest
        is_exact = np.array_equal(channels.compress(is_new, axis).repeat(lengths, axis), channels, equal_nan=True)
        # Rounding makes short runs too, but at random: an enlargement spaces them evenly.
        drift = np.cumsum(lengths[:64] - lengths[:64].mean())
        if (
            is_regular
            and is_exact
            and (shortest > 1 or np.ptp(drift) < 1.5)
            and np.unique(lines).size > _FEWEST_REPEATS
        ):
            return lengths
    return np.ones(len(lines), int)


def _is_noiseless(values: np.ndarray, ties: list[np.ndarray]) -> bool:
    changes = [
        np.abs(np.diff(values, axis=axis, append=np.nan)) > 0 for axis in range(values.ndim) if values.shape[axis] > 1
    ]
    if any(
        tie.sum() < _NOISELESS_SHARE * (tie.sum() + change.sum()) for tie, change in zip(ties, changes, strict=True)
    ):
        return False
    window = _LIVELY_WINDOW[len(ties)]
    return bool(uniform_filter(np.mean(changes, axis=0), window).max() < _LIVELY_SHARE)


def _patches(values: np.ndarray, size: float) -> np.ndarray:
    """Return the union of the constant runs, or squares, of this many samples."""
    side = int(np.ceil(size ** (1 / values.squeeze().ndim))) | 1
    highest = maximum_filter(np.nan_to_num(values, nan=np.inf), side)
    return maximum_filter(highest == minimum_filter(np.nan_to_num(values, nan=-np.inf), side), side)
