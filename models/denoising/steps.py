"""The aggregate of all piecewise constant fits to a signal with unit noise, by a forward and a backward pass."""

import numpy as np

from ...samplers.caching import compiled

# The levels lie on a grid, of which only the part within 5σ of each sample matters.
_SPACING, _LEVELS = 0.125, 80
_OFFSETS = _SPACING * (np.arange(_LEVELS) - _LEVELS // 2)
# The likelihood of each level, by where between two of them the sample falls.
_PHASES = 16
_LIKELIHOODS = np.exp(-((_OFFSETS - _SPACING * (np.arange(_PHASES)[:, None] + 0.5) / _PHASES) ** 2) / 2)
# The prior odds, at each sample, of a jump into a given interval of width σ.
_JUMP_DENSITY = 2e-4


def aggregate_steps(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior mean and variance of the level at each sample.

    The variance is also the slope of the mean in that sample, and so its degrees of freedom.
    """
    cells, fractions = np.divmod(signal.astype(float) / _SPACING, 1)
    phases = np.minimum(fractions * _PHASES, _PHASES - 1).astype(np.int64)
    moves = np.diff(cells, prepend=cells[0], append=cells[-1]).clip(-_LEVELS, _LEVELS).astype(np.int64)
    mean, variance = _moments(phases, moves, _JUMP_DENSITY * _SPACING)
    return _SPACING * cells + mean, variance


@compiled(fastmath=True, error_model="numpy")
def _moments(phases, moves, jump):
    """The levels of sample i are those of sample i − 1, moved up by ``moves[i]``."""
    n = phases.size
    before, after = np.empty((n, _LEVELS), np.float32), np.empty(_LEVELS, np.float32)
    mean, variance = np.empty(n), np.empty(n)
    # The weights of the levels stand between zeros, which a move may uncover.
    padded = np.zeros(3 * _LEVELS)
    for sample in range(n):
        _advance(padded, moves[sample], jump, _LIKELIHOODS[phases[sample]], before[sample])
    padded[:] = 0
    for sample in range(n - 1, -1, -1):
        _advance(padded, -moves[sample + 1], jump, _LIKELIHOODS[phases[sample]], after)
        mass = first = second = 0.0
        for level in range(_LEVELS):
            weight = before[sample, level] * padded[_LEVELS + level]
            mass += weight
            first += weight * _OFFSETS[level]
            second += weight * _OFFSETS[level] ** 2
        mean[sample] = first / mass
        variance[sample] = max(second / mass - mean[sample] ** 2, 0.0)
    return mean, variance


@compiled(fastmath=True, error_model="numpy", inline="always")
def _advance(padded, move, jump, likelihood, prior):
    """Fill ``prior`` with the weights of a sample's levels before it is seen, and ``padded`` with those after."""
    previous = padded[_LEVELS + move :]
    total = 0.0
    for level in range(_LEVELS):
        prior[level] = previous[level] + jump
        total += prior[level] * likelihood[level]
    for level in range(_LEVELS):
        padded[_LEVELS + level] = prior[level] * likelihood[level] / total
