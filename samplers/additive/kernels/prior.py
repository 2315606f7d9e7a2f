"""The prior as tables of log weights."""

import math
from typing import NamedTuple

import numpy as np

from .jit import Floats, Integers, inlined, inner
from .pairs import pair_block, pair_shape, parents
from .shapes import RAMPS
from .vectors import find_sorted


class Prior(NamedTuple):
    """A prior on models and their coefficients.

    Each active block has an order and a slab class. The covariates' classes come first, then the pairs'. Their shares
    are integrated out of the prior that `class_chances` describes.

    Attributes
    ----------
    base, max_order, forced : (p,) integer arrays
        Functions at order 1, the highest order (0 if it can never be in), and whether it is always in.
    log_weight, log_size : (p,) and (cap + 2,) arrays
        A set of s covariates, not counting forced ones, has the sum of their log weights and ``log_size[s]``, whose
        last entry is -inf.
    log_order : (K + 1, classes, K + 1) array
        Log weight by highest order, class and order. Its mass over orders is the same in every class.
    concentration, pair_concentration : arrays by class of covariate, and of pair
    boldness : (1,) array
    precision : (classes, K) array
        Of the coefficient that each order brings. Under a ball, it is the ridge that shapes proposals.
    log_dimension : (coefficients + 1,) array
        Under a ball, its log density at d coefficients less the ridge's at zero. Otherwise 0.
    radius : (1,) array
        Of the l1 ball; infinite for a Gaussian slab.
    margins : (p,) integer array
        `signed_margins` of each covariate; 0 if it joins no pair.
    allowed : sorted integer array
        The only pairs that may be in, or none if all may.
    log_pairs, log_pair_totals : (pair cap + 2,) and (pair cap + 1,) arrays
        The log weight of t pairs, whose last entry is -inf, and the log of its running sum.
    stamp : (1,) array
        As in the design.
    monotone : (p,) integer array
        Whether the block ends in ramps. Their sum is a half-normal coefficient, and their shares are Dirichlet.
    outputs : (1,) integer array
        The predictors that the term has. Each function has a coefficient for each of them, side by side.
    """

    base: Integers
    max_order: Integers
    forced: Integers
    log_weight: Floats
    log_size: Floats
    log_order: Floats
    concentration: Floats
    boldness: Floats
    precision: Floats
    log_dimension: Floats
    radius: Floats
    margins: Integers
    allowed: Integers
    pair_concentration: Floats
    log_pairs: Floats
    log_pair_totals: Floats
    stamp: Floats
    monotone: Integers
    outputs: Integers

    @property
    def slots(self) -> int:
        """One more than can be filled, so that no entry of the state is ever constant."""
        return len(self.log_size) - 1 + int(self.forced.sum()) + self.pair_cap

    @property
    def pair_cap(self) -> int:
        return len(self.log_pairs) - 2

    @property
    def coefficients(self) -> int:
        return len(self.log_dimension) - 1

    @property
    def optional(self) -> Integers:
        """The covariates that may be in or out."""
        return np.flatnonzero((self.max_order > 0) & (self.forced == 0))


@inlined
def block_shape(prior: Prior, block: int) -> tuple[int, int]:
    """A block's functions at order 1, and its highest order."""
    if block < len(prior.base):
        return prior.base[block], prior.max_order[block]
    first, second = parents(len(prior.base), block)
    return pair_shape(prior.margins[first], prior.margins[second])  # pyright: ignore[reportArgumentType]


@inlined
def is_monotone(prior: Prior, block: int) -> bool:
    return 0 <= block < len(prior.monotone) and prior.monotone[block] > 0


@inner
def free_shape(prior: Prior, block: int) -> tuple[int, int]:
    """`block_shape` as the moves see it. To them, a blend of ramps is one function."""
    base, top = block_shape(prior, block)
    return base - (RAMPS - 1) * is_monotone(prior, block), top


@inlined
def function_precision(prior: Prior, base: int, slab: int, function: int) -> float:
    return prior.precision[slab, max(function - base + 1, 0)]


@inner
def class_chances(prior: Prior, counts: Floats) -> None:
    """Replace the counts of blocks by class with the chances of one more covariate's class, and one more pair's.

    With concentrations a, the first class's share is Beta(a[0], boldness * sum(a[1:])), and the other classes divide
    the rest as Dirichlet(a[1:]). At a boldness of 1, that is Dirichlet(a), which is also the pairs' law.
    """
    weight, count, classes = 0.0, 0.0, len(prior.concentration)
    for slab in range(1, classes):
        weight += prior.concentration[slab]
        count += counts[slab]
    first, rest = prior.concentration[0] + counts[0], prior.boldness[0] * weight + count
    counts[0] = first / (first + rest)
    for slab in range(1, classes):
        counts[slab] = rest / (first + rest) * (prior.concentration[slab] + counts[slab]) / (weight + count)
    weight = 0.0
    for slab in range(classes, len(counts)):
        counts[slab] += prior.pair_concentration[slab - classes]
        weight += counts[slab]
    for slab in range(classes, len(counts)):
        counts[slab] /= weight


@inner
def may_pair(prior: Prior, first: int, second: int) -> bool:
    if first == second or prior.margins[first] == 0 or prior.margins[second] == 0:
        return False
    pair = pair_block(len(prior.base), min(first, second), max(first, second))
    return len(prior.allowed) == 0 or find_sorted(prior.allowed, pair) >= 0


@inner
def count_partners(prior: Prior, blocks: Integers, covariate: int) -> int:
    """The covariates among `blocks` with which one may pair."""
    count = 0
    for other in blocks:
        count += 0 <= other < len(prior.base) and may_pair(prior, covariate, other)
    return count


@inner
def count_possible_pairs(prior: Prior, blocks: Integers) -> int:
    """The pairs that the covariates among `blocks` may form."""
    count, pairing = 0, 0
    for index, block in enumerate(blocks):
        if 0 <= block < len(prior.base) and prior.margins[block] != 0:
            count += count_partners(prior, blocks[:index], block) if len(prior.allowed) else pairing
            pairing += 1
    return count


@inner
def log_pair_prior(prior: Prior, possible: int, pairs: int) -> float:
    """The log probability of one set of `pairs` among those `possible`. It leaves the covariates' prior unchanged."""
    log_sets = math.lgamma(possible + 1) - math.lgamma(pairs + 1) - math.lgamma(possible - pairs + 1) if pairs else 0.0
    return prior.log_pairs[pairs] - log_sets - prior.log_pair_totals[min(possible, len(prior.log_pair_totals) - 1)]
