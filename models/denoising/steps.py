"""The aggregate of all piecewise constant fits to a signal with unit noise, by a forward and a backward pass."""

import numpy as np

from ...samplers.caching import compiled
from .lanes import LANES, load, store, total, zeros_for

# The levels lie on a grid, of which only the part within 5σ of each sample matters.
_SPACING, _LEVELS = 0.125, 80
# Level l of the grid has place l mod 80 on a ring, so that no weight moves between samples. The tables go round twice.
_RANKS = np.tile(np.arange(_LEVELS, dtype=np.float32), 2)
_OFFSETS = _SPACING * (_RANKS - _LEVELS // 2)
# The likelihood of each level, by where between two of them the sample falls.
_PHASES = 16
_FRACTIONS = (np.arange(_PHASES, dtype=np.float32)[:, None] + 0.5) / _PHASES
_LIKELIHOODS = np.exp(-((_OFFSETS - _SPACING * _FRACTIONS) ** 2) / 2)
# The prior odds, at each sample, of a jump into a given interval of width σ.
_JUMP_DENSITY = 2e-4


def aggregate_steps(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior mean and variance of the level at each sample.

    The variance is also the slope of the mean in that sample, and so its degrees of freedom.
    """
    fine_cells = np.floor(signal * (_PHASES / _SPACING), dtype=float)
    cells = np.floor(fine_cells / _PHASES)
    moves = np.diff(cells, prepend=cells[0], append=cells[-1]).clip(-_LEVELS, _LEVELS).astype(np.int32)
    mean, variance = _moments((fine_cells - _PHASES * cells).astype(np.int32), moves)
    return _SPACING * cells + mean, variance


@compiled(error_model="numpy")
def _moments(phases, moves):
    """The levels of sample i are those of sample i − 1, moved up by ``moves[i]``."""
    n = phases.size
    before, after = np.empty((n, _LEVELS), np.float32), np.empty((1, _LEVELS), np.float32)
    means, variances = np.empty(n, np.float32), np.empty(n, np.float32)
    weights, scale, turn = np.zeros(_LEVELS, np.float32), np.float32(0), 0
    for sample in range(n):
        turn = _turned(turn, moves[sample])
        scale = _advance(weights, scale, turn, moves[sample], phases[sample], before, sample)
    scale = np.float32(0)
    for sample in range(n - 1, -1, -1):
        turn = _turned(turn, -moves[sample + 1])
        scale = _advance(weights, scale, turn, -moves[sample + 1], phases[sample], after, 0)
        mass = first = second = zeros_for(weights)
        for place in range(0, _LEVELS, LANES):
            weight = load(before, sample * _LEVELS + place, LANES) * load(weights, place, LANES)
            offset = load(_OFFSETS, turn + place, LANES)
            mass, first, second = mass + weight, first + weight * offset, second + weight * offset * offset
        mean = total(first) / total(mass)
        means[sample], variances[sample] = mean, max(total(second) / total(mass) - mean * mean, np.float32(0))
    return means, variances


@compiled(inline="always")
def _turned(turn, move):
    """Return the rank, among a sample's levels, of the one at the ring's first place."""
    return np.int64(np.uint64(turn + _LEVELS - move) % np.uint64(_LEVELS))


@compiled(error_model="numpy", inline="always")
def _advance(weights, scale, turn, move, phase, priors, row):
    """Put the weights of a sample's levels before it is seen in a row of ``priors``, and those after in ``weights``.

    ``scale`` times the weights add up to 1. Returns the next such scale.
    """
    mass = zeros_for(weights)
    for place in range(0, _LEVELS, LANES):
        last_rank = load(_RANKS, turn + place, LANES) + move
        was_in_reach = max(min(min(last_rank + 1, _LEVELS - last_rank), 1), 0)
        prior = was_in_reach * load(weights, place, LANES) * scale + _JUMP_DENSITY * _SPACING
        posterior = prior * load(_LIKELIHOODS, 2 * _LEVELS * phase + turn + place, LANES)
        store(priors, row * _LEVELS + place, LANES, prior)
        store(weights, place, LANES, posterior)
        mass += posterior
    return np.float32(1) / total(mass)
