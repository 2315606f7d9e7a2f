"""Fill the gaps in a signal or an image, and say how wrong the filling may be."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import solveh_banded
from scipy.ndimage import binary_opening, distance_transform_edt, gaussian_filter, median_filter, uniform_filter

from .flats import bounding_box

# An autoregression of at most this order bridges a signal's gaps, up to twice as long. It carries oscillations across.
_ORDER, _MOST_ROWS, _ROUNDS = 64, 8192, 3
# The widths of the means of its neighbours that may stand in for a pixel.
_BLURS = (0.5, 1.0, 2.0)
# The largest error that a pixel borrows, in median errors.
_LARGEST_LOAN = 3.0


def bridge(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Fill gaps by straight lines, or in an image by means over ever wider surroundings."""
    if values.ndim == 1:
        return np.interp(np.arange(values.size), np.flatnonzero(~missing), values[~missing])
    filled, todo, width = np.where(missing, values[~missing].mean(), values), missing.copy(), 3
    while todo.any() and width < 4 * max(values.shape):
        total, mass = (uniform_filter(uniform_filter(part * ~missing, width), width) for part in (filled, 1.0))
        reached = todo & (mass > 0.05)
        filled[reached], todo, width = total[reached] / mass[reached], todo & ~reached, 2 * width - 1
    return filled


def wide_gaps(missing: np.ndarray) -> np.ndarray:
    """Return the gaps that their neighbours say little about."""
    if missing.ndim == 2:
        return np.asarray(binary_opening(missing, np.ones((3, 3), bool)), bool)
    wide = np.asarray(binary_opening(missing, np.ones(2 * _order(missing) + 1, bool)), bool)
    return wide | _outside(missing)


def fill(values: np.ndarray, missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the data with the best guess in each gap, and again with noise like its surroundings' in the narrow ones.

    The second is for measuring the noise. Its seed is fixed, so the result depends on the data alone.
    """
    guess, narrow, rng = bridge(values, missing), missing & ~wide_gaps(missing), np.random.default_rng(0)
    if not narrow.any() or np.ptp(guess) == 0:
        return guess, guess
    centre, scale = guess.mean(), np.ptp(guess)
    filler = _by_autoregression if values.ndim == 1 else _by_neighbours
    filled, noisy = centre + scale * np.array(filler((guess - centre) / scale, missing, narrow, rng))
    return np.where(narrow, filled, guess), np.where(narrow, noisy, guess)


def errors_with_gaps(estimate: np.ndarray, errors: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Widen the standard errors by how badly the estimate nearby could be guessed from as far away."""
    distances, nearest = _nearest(missing)
    scale = errors.max() or np.ptp(estimate) or 1.0
    seen = np.maximum(uniform_filter((~missing).astype(float), 9), 0.25)
    variance = np.maximum(errors, errors[nearest]) ** 2 / scale**2 / seen * np.where(missing, 1.5, 1)
    missed, outside, lag = np.zeros(estimate.shape), _outside(missing), 1
    while lag < 3 * distances.max():
        # Between two sides only the bend is missed. Beyond the last sample, so is the slope.
        bend, slope = (_roughness(estimate / scale, missing, lag, order) for order in (2, 1))
        reach = np.minimum(1.5 * distances / lag, 1) ** 2 * (1.5 * distances > lag / 2)
        missed, lag = np.maximum(missed, reach * np.where(outside, slope, bend)), 2 * lag
    return scale * np.sqrt(variance + missed)


def _roughness(estimate: np.ndarray, missing: np.ndarray, lag: int, order: int) -> np.ndarray:
    """Return the local mean square of the differences at this lag that are centred on an observed sample."""
    total = np.zeros(estimate.shape)
    for axis, length in enumerate(estimate.shape):
        before, after = (estimate.take(np.arange(length) + step, axis, mode="clip") - estimate for step in (-lag, lag))
        total += ((before + after) / 2) ** 2 if order == 2 else np.maximum(before**2, after**2)
    sums, mass = (uniform_filter(part * ~missing, 8 * lag + 9) for part in (total, 1.0))
    return np.maximum(sums, 0) / np.maximum(mass, 1e-9)


def _outside(missing: np.ndarray) -> np.ndarray:
    outside = np.ones(missing.shape, bool)
    outside[bounding_box(~missing)] = False
    return outside


def _nearest(missing: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    found: Any = distance_transform_edt(missing, return_indices=True)
    return found[0], tuple(found[1])


def _order(missing: np.ndarray) -> int:
    return min(_ORDER, int(np.count_nonzero(~missing)) // 12)


def _by_autoregression(
    guess: np.ndarray, missing: np.ndarray, narrow: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Alternate between fitting an autoregression and drawing the gaps from it."""
    order, places, filled, noisy = _order(missing), np.flatnonzero(narrow), guess.copy(), guess.copy()
    rows = np.flatnonzero(~missing[order:])
    rows = rows[:: rows.size // _MOST_ROWS + 1]
    for _ in range(_ROUNDS):
        lagged = sliding_window_view(noisy, order + 1)[rows, ::-1]
        products = lagged.T @ lagged
        taps = np.r_[1, -np.linalg.solve(products[1:, 1:] + 1e-12 * products[0, 0] * np.eye(order), products[1:, 0])]
        # The innovations' median size nearby follows a level that varies, and ignores the signal's jumps.
        sizes = np.interp(
            np.arange(guess.size + order), rows + order, median_filter(np.abs(lagged @ taps), 65) / 0.6745
        )
        # The gaps' precision matrix is banded, since samples further apart than the order do not interact.
        precisions = np.correlate(taps, taps, "full")
        distances = sliding_window_view(np.r_[places, np.full(order, guess.size + order)], places.size) - places
        banded = np.append(precisions[order:], 0)[np.minimum(distances, order + 1)]
        banded[0] *= 1 + 1e-9
        pull = -np.convolve(np.pad(guess, order, "reflect", reflect_type="odd"), precisions, "valid")[places]
        push = np.correlate(sizes * rng.standard_normal(sizes.size), taps, "valid")[places]
        shifts = solveh_banded(banded[: places.size], np.column_stack([pull, pull + push]), lower=True)
        filled[places], noisy[places] = guess[places] + shifts.T
    return filled, noisy


def _by_neighbours(
    guess: np.ndarray, missing: np.ndarray, narrow: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Take the mean of neighbours that best predicts the observed pixels, and borrow its errors from pixels nearby."""
    candidates = []
    for blur in _BLURS:
        own = gaussian_filter(np.pad([[1.0]], 8), blur).max()
        total, mass = (gaussian_filter(part, blur) - own * part for part in (guess * ~missing, 1.0 * ~missing))
        candidates.append(np.divide(total, mass, out=guess.copy(), where=mass > 1e-3))
    best = min(candidates, key=lambda candidate: np.median(np.abs(candidate - guess)[~missing]))
    lenders = np.clip(np.argwhere(narrow) + rng.integers(-4, 5, (narrow.sum(), 2)), 0, np.subtract(guess.shape, 1))
    noisy = best.copy()
    # Errors at edges are not noise.
    limit = _LARGEST_LOAN * np.median(np.abs(guess - best)[~missing])
    noisy[narrow] += (guess - best).clip(-limit, limit)[_nearest(missing)[1]][tuple(lenders.T)] * rng.choice(
        [-1, 1], len(lenders)
    )
    return guess, noisy
