"""Aggregate estimates of a signal with unit noise, with exponential weights on their risk near each sample."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from ...samplers.caching import compiled

# The weights vary slowly, so they are computed once for this many samples, and interpolated.
_BLOCK = 8
# Smaller weights change nothing, and arithmetic on numbers near underflow is slow.
_LEAST_LOG_WEIGHT = -40.0


class Weighting(NamedTuple):
    """The risk is averaged over ``width`` samples, eight times that, and the whole signal; each has a temperature."""

    width: float
    near: float
    far: float
    whole: float


def local_weights(
    signal: np.ndarray, estimates: np.ndarray, freedom: np.ndarray, prices: np.ndarray, weighting: Weighting
) -> np.ndarray:
    """Return each estimate's weight in each block of samples, with one more block at each end.

    ``estimates`` and ``freedom`` have shape (members, n), and ``prices`` are of each member's degree of freedom.
    """
    risks = _block_risks(signal, estimates, freedom, prices)
    width = weighting.width / _BLOCK
    cost = _smooth(risks, width) / weighting.near + _smooth(risks, 8 * width) / weighting.far
    cost += risks.mean(axis=1, keepdims=True) / weighting.whole
    weights = np.exp(np.maximum(cost.min(axis=0) - cost, _LEAST_LOG_WEIGHT))
    weights /= weights.sum(axis=0)
    return np.hstack([weights[:, :1], weights, weights[:, -1:]])


def _smooth(values: np.ndarray, width: float) -> np.ndarray:
    return uniform_filter1d(uniform_filter1d(values, int(width) | 1), int(width) | 1)


@compiled(fastmath=True, error_model="numpy")
def _block_risks(signal, estimates, freedom, prices):
    """The last block is moved back to be full."""
    risks, width = np.empty((len(estimates), -(-signal.size // _BLOCK)), signal.dtype), min(_BLOCK, signal.size)
    for member in range(len(estimates)):
        risk = (signal - estimates[member]) ** 2 + prices[member] * freedom[member]
        for block in range(risks.shape[1]):
            first, total = np.uint64(min(block * _BLOCK, signal.size - width)), 0.0
            for offset in range(np.uint64(width)):
                total += risk[first + offset]
            risks[member, block] = total / width
    return risks


@compiled(fastmath=True, error_model="numpy")
def weighted_moments(block_weights, estimates, freedom):
    """Return the weighted mean of the estimates, their variance about it, and their mean degrees of freedom."""
    members, n = estimates.shape
    moments, lines = (
        np.zeros((3, n), estimates.dtype),
        np.empty((members, block_weights.shape[1] - 1, _BLOCK), estimates.dtype),
    )
    fractions = ((np.arange(_BLOCK) + 0.5) / _BLOCK).astype(estimates.dtype)
    for member in range(members):
        for block in range(lines.shape[1]):
            left, right = block_weights[member, block], block_weights[member, block + 1]
            for offset in range(_BLOCK):
                lines[member, block, offset] = left + fractions[offset] * (right - left)
        weights = lines[member].ravel()[_BLOCK // 2 :]
        for sample in range(n):
            moments[0, sample] += weights[sample] * estimates[member, sample]
            moments[2, sample] += weights[sample] * freedom[member, sample]
    for member in range(members):
        weights = lines[member].ravel()[_BLOCK // 2 :]
        for sample in range(n):
            moments[1, sample] += weights[sample] * (estimates[member, sample] - moments[0, sample]) ** 2
    return moments
