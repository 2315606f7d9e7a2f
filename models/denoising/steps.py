"""The aggregate of all piecewise constant fits to a signal with unit noise, by a forward and a backward pass."""

import numpy as np

from ...samplers.caching import compiled
from ...samplers.lanes import LANES, aligned, load, store, total, zeros_for

# The levels lie on a grid, of which only the part within 5σ of each sample matters.
_SPACING, _LEVELS = 0.125, 80
# Level l of the grid has place l mod 80 on a ring, so that no weight moves between samples. The tables go round twice.
_RANKS = np.tile(np.arange(_LEVELS, dtype=np.float32), 2)
_OFFSETS = _SPACING * (_RANKS - _LEVELS // 2)
# For each move from one sample's levels to the next one's, 1 for those that both have.
_WAS_IN_REACH = np.isin(_RANKS + np.arange(-_LEVELS, _LEVELS + 1)[:, None], _RANKS).astype(np.float32)
# The likelihood of each level, by where between two of them the sample falls.
_PHASES = 16
_FRACTIONS = (np.arange(_PHASES, dtype=np.float32)[:, None] + 0.5) / _PHASES
_LIKELIHOODS = np.exp(-((_OFFSETS - _SPACING * _FRACTIONS) ** 2) / 2)
# The prior odds, at each sample, of a jump into a given interval of width σ.
_JUMP_DENSITY = 2e-4
_JUMPED_MASS = np.float32(_JUMP_DENSITY * np.sqrt(2 * np.pi))


@compiled(error_model="numpy")
def aggregate_steps(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior mean and variance of the level at each sample.

    The variance is also the slope of the mean in that sample, and so its degrees of freedom.
    """
    n = signal.size
    means, variances = np.empty_like(signal), np.empty_like(signal)
    # The levels of sample i are those of sample i − 1, moved up by moves[i].
    phases, moves = np.empty(n, np.int32), np.empty(n + 1, np.int32)
    for sample in range(n):
        fine_cell = np.floor(signal[sample] * (_PHASES / _SPACING))
        cell = np.floor(fine_cell / _PHASES)
        means[sample], phases[sample] = _SPACING * cell, fine_cell - _PHASES * cell
    moves[0] = moves[n] = 0
    for sample in range(n - 1):
        moves[sample + 1] = min(max((means[sample + 1] - means[sample]) / _SPACING, -_LEVELS), _LEVELS)

    before, after, weights = aligned(n * _LEVELS, _RANKS), aligned(_LEVELS, _RANKS), aligned(_LEVELS, _RANKS)
    for place in range(_LEVELS):
        weights[place] = 0
    scale, turn = np.float32(0), 0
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
        means[sample] += mean
        variances[sample] = max(total(second) / total(mass) - mean * mean, np.float32(0))
    return means, variances


@compiled(forceinline=True)
def _turned(turn, move):
    """Return the rank, among a sample's levels, of the one at the ring's first place."""
    return np.int64(np.uint64(turn + _LEVELS - move) % np.uint64(_LEVELS))


@compiled(error_model="numpy", forceinline=True)
def _advance(weights, scale, turn, move, phase, priors, row):
    """Put the weights of a sample's levels before it is seen in a row of ``priors``, and those after in ``weights``.

    ``scale`` times the weights add up to 1. Returns the next such scale.
    """
    mass = zeros_for(weights)
    for place in range(0, _LEVELS, LANES):
        stayed = load(_WAS_IN_REACH, 2 * _LEVELS * (_LEVELS + move) + turn + place, LANES) * load(weights, place, LANES)
        prior = stayed * scale + _JUMP_DENSITY * _SPACING
        likelihood = load(_LIKELIHOODS, 2 * _LEVELS * phase + turn + place, LANES)
        store(priors, row * _LEVELS + place, LANES, prior)
        store(weights, place, LANES, prior * likelihood)
        mass += stayed * likelihood
    # Summed apart from the scale, so that one sample's sum need not wait for the last one's.
    return np.float32(1) / (scale * total(mass) + _JUMPED_MASS)
