"""Aggregate estimates of a signal with unit noise, with exponential weights on their risk near each sample."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...samplers.caching import compiled
from .lanes import LANES, load, store, zeros_for

# The weights vary slowly, so they are computed once for this many samples, and interpolated.
_BLOCK = LANES // 2
# The share of each of the four nearest blocks in the weights of a run of samples, one in each lane.
_SHARES = np.maximum(1 - np.abs((np.arange(LANES) + 0.5) / _BLOCK + 0.5 - np.arange(4)[:, None]), 0)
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
    """Return each estimate's weight in each block of samples, with one more block before them and two after.

    ``estimates`` and ``freedom`` have shape (members, n), and ``prices`` are of each member's degree of freedom.
    """
    risks = _block_risks(signal, estimates, freedom, prices)
    width = weighting.width / _BLOCK
    cost = _smooth(risks, width) / weighting.near + _smooth(risks, 8 * width) / weighting.far
    cost += risks.mean(axis=1, keepdims=True) / weighting.whole
    weights = np.exp(np.maximum(cost.min(axis=0) - cost, _LEAST_LOG_WEIGHT))
    weights /= weights.sum(axis=0)
    return np.hstack([weights[:, :1], weights, weights[:, -1:], weights[:, -1:]])


def weighted_moments(block_weights: np.ndarray, estimates: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the estimates, their variance about it, and their mean degrees of freedom."""
    return _moments(block_weights, _SHARES.astype(estimates.dtype), estimates, freedom)


def _smooth(values: np.ndarray, width: float) -> np.ndarray:
    side = int(width) | 1
    reflected = _reflected(values.shape[1], side // 2)
    return _moving_means(_moving_means(values, reflected), reflected)


@lru_cache(maxsize=32)
def _reflected(size: int, margin: int) -> np.ndarray:
    return np.pad(np.arange(size, dtype=np.uint32), margin, mode="symmetric")


@compiled(error_model="numpy")
def _moving_means(values, reflected):
    means, side = np.empty_like(values), reflected.size - values.shape[1] + 1
    for row in range(len(values)):
        running, entering = 0.0, reflected[side - 1 :]
        for place in range(side - 1):
            running += values[row, reflected[place]]
        leaving = 0.0
        for place in range(values.shape[1]):
            running += values[row, entering[place]] - leaving
            means[row, place], leaving = running * (1 / side), np.float64(values[row, reflected[place]])
    return means


def _block_risks(signal: np.ndarray, estimates: np.ndarray, freedom: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """The last block is moved back to be full."""
    width = min(_BLOCK, signal.size)
    risks = _sample_risks(signal, estimates, freedom, prices, -(-signal.size // width) * width)
    if signal.size % width:
        risks[:, -width:] = risks[:, signal.size - width : signal.size]
    return (risks.reshape(-1, width) @ np.full(width, 1 / width, risks.dtype)).reshape(len(risks), -1)


@compiled()
def _sample_risks(signal, estimates, freedom, prices, columns):
    risks, n = np.empty((len(estimates), columns), signal.dtype), signal.size
    for member in range(len(estimates)):
        for start in range(0, n, LANES):
            count, place = n - start, member * n + start
            residual = load(signal, start, count) - load(estimates, place, count)
            risk = residual * residual + prices[member] * load(freedom, place, count)
            store(risks, member * columns + start, count, risk)
    return risks


@compiled()
def _moments(block_weights, shares, estimates, freedom):
    members, n = estimates.shape
    moments, weights = np.empty((3, n), estimates.dtype), np.empty((members, LANES), estimates.dtype)
    for start in range(0, n, LANES):
        count = n - start
        mean = variance = mean_freedom = zeros_for(estimates)
        for member in range(members):
            weight = zeros_for(estimates)
            for block in range(4):
                weight += load(shares, block * LANES, LANES) * block_weights[member, np.uint64(start // _BLOCK + block)]
            store(weights, member * LANES, LANES, weight)
            mean += weight * load(estimates, member * n + start, count)
            mean_freedom += weight * load(freedom, member * n + start, count)
        for member in range(members):
            deviation = load(estimates, member * n + start, count) - mean
            variance += load(weights, member * LANES, LANES) * deviation * deviation
        store(moments, start, count, mean)
        store(moments, n + start, count, variance)
        store(moments, 2 * n + start, count, mean_freedom)
    return moments
