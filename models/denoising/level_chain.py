"""The aggregate of all paths that the level of a signal's noise may take, by a forward and a backward pass.

The log variance lies on a grid. It drifts to the neighbouring values, and now and then jumps to any other.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from ...samplers.caching import compiled

_STATES, _FINEST_SPACING = 48, 0.12
# The variance of the drift, from one square to the next; and the chance of a jump.
_DRIFTS, _JUMP = (0, 1e-5, 1e-4, 1e-3, 5e-3), 2e-4
# This share of the squares hold signal, and are spread over larger values.
_OUTLIERS = 0.01


def smooth_variances(squares: np.ndarray) -> np.ndarray:
    """Return the posterior mean of the variance of each of these squared independent Gaussians."""
    squares = np.maximum(squares, 1e-12 * squares.max() + 1e-300)
    local = uniform_filter1d(np.log(squares), 32) + 1.27
    spacing = max((np.ptp(local) + 1) / (_STATES - 1), _FINEST_SPACING)
    logs = (local.min() + local.max()) / 2 + spacing * (np.arange(_STATES) - (_STATES - 1) / 2)
    # A square's likelihood depends only on how many steps of the grid it lies above the state.
    ratios = np.exp(spacing * np.arange(2 * _STATES, -2 * _STATES - 1, -1))
    likelihoods = np.sqrt(ratios) * (np.exp(-ratios / 2) + _OUTLIERS / (1 + ratios / 10) ** 0.6)
    offsets = 2 * _STATES - np.rint((np.log(squares) - logs[0]) / spacing).clip(-_STATES, 2 * _STATES).astype(np.int64)
    paths = [_posterior(offsets, likelihoods, np.exp(logs), min(drift / spacing**2 / 2, 0.3)) for drift in _DRIFTS]
    evidences, means = zip(*paths, strict=True)
    return softmax(evidences) @ np.array(means)


@compiled(fastmath=True, error_model="numpy")
def _posterior(offsets, likelihoods, variances, drift):
    """Return the log evidence, and the posterior mean of the variance at each square."""
    n = offsets.size
    before, after = np.empty((n, _STATES), np.float32), np.empty(_STATES, np.float32)
    weights, evidence, means = np.full(_STATES + 2, 1 / _STATES), 0.0, np.empty(n)
    for index in range(n):
        evidence += _advance(weights, drift, likelihoods[offsets[index] :], before[index])
    weights[:] = 1 / _STATES
    for index in range(n - 1, -1, -1):
        _advance(weights, drift, likelihoods[offsets[index] :], after)
        mass = total = 0.0
        for state in range(_STATES):
            mass += before[index, state] * weights[state + 1]
            total += before[index, state] * weights[state + 1] * variances[state]
        means[index] = total / mass
    return evidence, means


@compiled(fastmath=True, error_model="numpy", inline="always")
def _advance(weights, drift, likelihood, prior):
    """Fill ``prior`` with the states' weights before a square is seen, and ``weights`` with those after."""
    weights[0], weights[-1], total = weights[1], weights[-2], 0.0
    for state in range(_STATES):
        moved = (1 - 2 * drift) * weights[state + 1] + drift * (weights[state] + weights[state + 2])
        prior[state] = moved + _JUMP / _STATES
        total += prior[state] * likelihood[state]
    for state in range(_STATES):
        weights[state + 1] = prior[state] * likelihood[state] / total
    return np.log(total)
