"""Aggregate estimates of a signal with unit noise, with exponential weights on their risk near each sample."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...samplers.caching import compiled
from ...samplers.lanes import LANES, aligned, load, store, total, zeros_for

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
    There are at most `LANES` members.
    """
    risks = _block_risks(signal, estimates, freedom, prices)
    width = weighting.width / _BLOCK
    near, far = (_smooth(risks, side) for side in (width, 8 * width))
    weights = np.empty((len(estimates), len(risks) + 3), estimates.dtype)
    _fill_log_weights(weights, near, far, risks, weighting)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=0)
    return weights


def weighted_moments(block_weights: np.ndarray, estimates: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the estimates, their variance about it, and their mean degrees of freedom."""
    return _moments(block_weights, _SHARES.astype(estimates.dtype), estimates, freedom)


def _smooth(values: np.ndarray, width: float) -> np.ndarray:
    side = int(width) | 1
    reflected = _reflected(len(values), side // 2)
    return _moving_means(_moving_means(values, reflected), reflected)


@lru_cache(maxsize=32)
def _reflected(size: int, margin: int) -> np.ndarray:
    return np.pad(np.arange(size, dtype=np.uint32), margin, mode="symmetric")


@compiled(error_model="numpy")
def _block_risks(signal, estimates, freedom, prices):
    """Return a row for each block, with a member in each lane. The last block is moved back to be full.

    Risks have double precision, since a running sum must forget a wild one.
    """
    (members, n), width = estimates.shape, min(_BLOCK, signal.size)
    risks = np.zeros((-(-n // _BLOCK), LANES))
    for block in range(len(risks)):
        start = min(block * _BLOCK, n - width)
        values = load(signal, start, width)
        for member in range(members):
            residual = values - load(estimates, member * n + start, width)
            risk = residual * residual + prices[member] * load(freedom, member * n + start, width)
            risks[block, member] = total(risk) * (1 / width)
    return risks


@compiled(error_model="numpy")
def _moving_means(rows, reflected):
    means, side = aligned(rows.size, rows).reshape(rows.shape), reflected.size - len(rows) + 1
    running = zeros_for(rows)
    for row in range(side - 1):
        running += load(rows, reflected[row] * LANES, LANES)
    for row in range(len(rows)):
        entering = load(rows, reflected[row + side - 1] * LANES, LANES)
        store(means, row * LANES, LANES, (running + entering) * (1 / side))
        running += entering - load(rows, reflected[row] * LANES, LANES)
    return means


@compiled(fastmath=True, error_model="numpy")
def _fill_log_weights(logs, near, far, risks, weighting):
    """The best member of each block gets 0. ``near`` is overwritten by the costs."""
    blocks, whole = len(risks), zeros_for(risks)
    for start in range(0, risks.size, LANES):
        whole += load(risks, start, LANES) * (1 / (blocks * weighting.whole))
    for start in range(0, risks.size, LANES):
        local = load(near, start, LANES) * (1 / weighting.near) + load(far, start, LANES) * (1 / weighting.far)
        store(near, start, LANES, local + whole)
    for column in range(logs.shape[1]):
        block = np.uint64(min(max(column - 1, 0), blocks - 1))
        least = near[block, 0]
        for member in range(len(logs)):
            least = min(least, near[block, member])
        for member in range(len(logs)):
            logs[member, column] = max(least - near[block, member], _LEAST_LOG_WEIGHT)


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
