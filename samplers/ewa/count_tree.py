"""The law of a sum of independent Bernoulli variables, in log space, with conditioning on that sum.

A binary tree holds the log law of the count below each node, and a parent's is the convolution of its children's.
Tails thousands of nats down stay accurate, which a prior on the count needs and an FFT cannot give. Each summand is
log-concave, so it is summed outward from its peak; where it is wide, every h-th term times h gives the same sum to
rounding (Poisson's summation formula). The whole tree costs O(n log n).

Level d is one flat array. Its node j covers coordinates j·2^d onward, and its law starts at entry j·(2^d + 1).
"""

import math

import numpy as np
from scipy.special import log_expit

from ..caching import compiled

# exp(−39) is below the rounding of a double.
_NEGLIGIBLE_NATS = 39.0


class CountTree:
    """Partial counts of independent indicators with the given finite log odds, of shape (n,)."""

    def __init__(self, log_odds: np.ndarray):
        self._n = log_odds.size
        self.log_leaves = np.column_stack([log_expit(-log_odds), log_expit(log_odds)])
        self._levels = [self.log_leaves.ravel()]
        for depth in range((self._n - 1).bit_length()):
            self._levels.append(_merge_level(self._levels[depth], 2**depth, self._n))

    @property
    def log_total(self) -> np.ndarray:
        """The log law of the whole count, of shape (n + 1,)."""
        return self._levels[-1]

    def marginals(self, total_probabilities: np.ndarray) -> np.ndarray:
        """Return P(out) and P(in), of shape (n, 2), when the whole count is given this law in place of its own."""
        probabilities = total_probabilities
        for depth in reversed(range(len(self._levels) - 1)):
            probabilities = _share_level(self._levels[depth], 2**depth, self._n, probabilities)
        pairs = probabilities.reshape(-1, 2)
        return pairs / pairs.sum(axis=1, keepdims=True)

    def draw(self, total: int, rng: np.random.Generator) -> np.ndarray:
        """Draw the indicators given their sum."""
        counts = np.array([total])
        for depth in reversed(range(len(self._levels) - 1)):
            counts = _split_level(self._levels[depth], 2**depth, self._n, counts, rng.random(counts.size))
        return counts.astype(np.int8)


@compiled()
def _node(level, width, n, index):
    """Return a view of one node's entries. A node past the end covers nothing and has none."""
    start = index * (width + 1)
    return level[start : start + max(min(width, n - index * width) + 1, 0)]


@compiled(error_model="numpy")
def _split_weights(left, right, total, peak, strided, weights):
    """Weigh the ways to split ``total`` between two children, climbing to the best from the guess ``peak``.

    Returns (peak, first, stride, terms): ``weights[t]``, for t < terms, is the weight of a left count of
    first + t·stride, relative to the peak's.
    """
    lowest, highest = max(0, total - right.size + 1), min(total, left.size - 1)

    def term(count):
        return left[count] + right[total - count]

    peak = min(max(peak, lowest), highest)
    while peak < highest and term(peak + 1) > term(peak):
        peak += 1
    while peak > lowest and term(peak - 1) > term(peak):
        peak -= 1
    top = term(peak)

    stride = 1
    variance = float(min(peak - lowest, highest - peak))
    if strided and variance > 16:
        variance = min(variance, 1 / abs(2 * top - term(peak - 1) - term(peak + 1)))
        stride = max(1, int(math.sqrt(max(variance - 16, 0.0)) / 1.4))

    first = last = peak
    while first - stride >= lowest and term(first - stride) - top > -_NEGLIGIBLE_NATS:
        first -= stride
    while last + stride <= highest and term(last + stride) - top > -_NEGLIGIBLE_NATS:
        last += stride
    terms = 0
    for count in range(first, last + 1, stride):
        # Far out in the tails, rounding can lift a term above the peak.
        weights[terms] = math.exp(min(term(count) - top, 0.0))
        terms += 1
    return peak, first, stride, terms


@compiled()
def _merge_level(children, width, n):
    """Convolve neighbouring nodes of ``width`` coordinates each."""
    nodes = -(-n // (2 * width))
    parents, weights = np.empty(n + nodes), np.empty(width + 1)
    for index in range(nodes):
        left, right = _node(children, width, n, 2 * index), _node(children, width, n, 2 * index + 1)
        parent = _node(parents, 2 * width, n, index)
        peak = 0
        for total in range(parent.size):
            if right.size == 0:
                parent[total] = left[total]
                continue
            peak, _, stride, terms = _split_weights(left, right, total, peak, width > 16, weights)
            parent[total] = left[peak] + right[total - peak] + math.log(stride * weights[:terms].sum())
    return parents


@compiled()
def _share_level(children, width, n, parent_probabilities):
    """Pass the probability of each count down to the children: the derivative of `_merge_level`."""
    shares, weights = np.zeros(children.size), np.empty(width + 1)
    for index in range(-(-n // (2 * width))):
        left, right = _node(children, width, n, 2 * index), _node(children, width, n, 2 * index + 1)
        left_share, right_share = _node(shares, width, n, 2 * index), _node(shares, width, n, 2 * index + 1)
        peak = 0
        for total, probability in enumerate(_node(parent_probabilities, 2 * width, n, index)):
            if right.size == 0:
                left_share[total] = probability
            elif probability > 0:
                peak, first, stride, terms = _split_weights(left, right, total, peak, width > 16, weights)
                scale = probability / weights[:terms].sum()
                for step in range(terms):
                    left_share[first + step * stride] += scale * weights[step]
                    right_share[total - first - step * stride] += scale * weights[step]
    return shares


@compiled()
def _split_level(children, width, n, totals, uniforms):
    """Draw each node's split between its children. Every split must be reachable, so there is no stride."""
    counts, weights = np.zeros(-(-n // width), np.int64), np.empty(width + 1)
    for index, total in enumerate(totals):
        left, right = _node(children, width, n, 2 * index), _node(children, width, n, 2 * index + 1)
        if right.size == 0 or total == 0:
            counts[2 * index] = total
            continue
        _, first, _, terms = _split_weights(left, right, total, total // 2, np.bool_(False), weights)
        remaining, step = uniforms[index] * weights[:terms].sum() - weights[0], 0
        while remaining >= 0 and step < terms - 1:
            step += 1
            remaining -= weights[step]
        counts[2 * index], counts[2 * index + 1] = first + step, total - first - step
    return counts
