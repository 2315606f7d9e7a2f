"""The prior as tables of log weights, with its exact normalising constant and exact draws."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from .jit import Floats, Integers, inlined, inner


class Prior(NamedTuple):
    """A prior on models and their coefficients.

    Each active covariate has an order and a slab class. The classes' shares are integrated out of the prior that
    `class_chances` describes.

    Attributes
    ----------
    base, max_order, forced : (p,) integer arrays
        Functions at order 1, the highest order (0 if it can never be in), and whether it is always in.
    log_weight, log_size : (p,) and (cap + 2,) arrays
        A set of s covariates, not counting forced ones, has the sum of their log weights and ``log_size[s]``, whose
        last entry is -inf.
    log_order : (K + 1, classes, K + 1) array
        Log weight by highest order, class and order. Its mass over orders is the same in every class.
    concentration : (classes,) array
    boldness : (1,) array
    precision : (classes, K) array
        Of the coefficient that each order brings. Under a ball, it is the ridge that shapes proposals.
    log_dimension : (coefficients + 1,) array
        Under a ball, its log density at d coefficients less the ridge's at zero. Otherwise 0.
    radius : (1,) array
        Of the l1 ball; infinite for a Gaussian slab.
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

    @property
    def slots(self) -> int:
        """One more than can be filled, so that no entry of the state is ever constant."""
        return len(self.log_size) - 1 + int(self.forced.sum())

    @property
    def coefficients(self) -> int:
        return len(self.log_dimension) - 1

    @property
    def optional(self) -> Integers:
        """The covariates that may be in or out."""
        return np.flatnonzero((self.max_order > 0) & (self.forced == 0))


@inlined
def function_precision(prior: Prior, covariate: int, slab: int, function: int) -> float:
    return prior.precision[slab, max(function - prior.base[covariate] + 1, 0)]


@inner
def class_chances(prior: Prior, counts: Floats) -> None:
    """Replace the counts of covariates by class with the chances of one more covariate's class.

    With concentrations a, the first class's share is Beta(a[0], boldness * sum(a[1:])), and the other classes divide
    the rest as Dirichlet(a[1:]). At a boldness of 1, that is Dirichlet(a).
    """
    weight, count = 0.0, 0.0
    for slab in range(1, len(counts)):
        weight += prior.concentration[slab]
        count += counts[slab]
    first, rest = prior.concentration[0] + counts[0], prior.boldness[0] * weight + count
    counts[0] = first / (first + rest)
    for slab in range(1, len(counts)):
        counts[slab] = rest / (first + rest) * (prior.concentration[slab] + counts[slab]) / (weight + count)


class WeightedSets:
    """Sets of up to `cap` items, each weighted by the product of its items' weights.

    Items of equal weight are exchangeable, and are counted together.
    """

    def __init__(self, log_weights: Floats, cap: int) -> None:
        self._groups: list[Integers] = []
        self._within: list[Floats] = []
        # _up_to[g][s] is the log weight of all the ways to take s items from the first g groups.
        self._up_to = [np.where(np.arange(cap + 1) == 0, 0.0, -np.inf)]
        # Rounding joins the weights that differ only by the order of a sum.
        for log_weight in np.unique(rounded := log_weights.round(12)):
            group = np.flatnonzero(rounded == log_weight)
            counts = np.arange(min(len(group), cap) + 1)
            log_ways = gammaln(len(group) + 1) - gammaln(counts + 1) - gammaln(len(group) - counts + 1)
            within, combined = log_ways + counts * log_weight, np.full(cap + 1, -np.inf)
            for count, weight in enumerate(within):
                combined[count:] = np.logaddexp(combined[count:], weight + self._up_to[-1][: cap + 1 - count])
            self._groups.append(group)
            self._within.append(within)
            self._up_to.append(combined)

    @property
    def log_totals(self) -> Floats:
        """The log weight of all the sets of each size."""
        return self._up_to[-1]

    def draw(self, size: int, rng: np.random.Generator) -> Integers:
        chosen: list[int] = []
        for group, within, before in reversed(list(zip(self._groups, self._within, self._up_to, strict=False))):
            counts = np.arange(min(len(within) - 1, size - len(chosen)) + 1)
            count = _draw_index(within[counts] + before[size - len(chosen) - counts], rng)
            chosen.extend(rng.choice(group, count, replace=False))
        return np.array(chosen, np.int64)


class ModelLaw:
    """The prior law of the model."""

    def __init__(self, prior: Prior) -> None:
        self.prior = prior
        log_mass = np.asarray(logsumexp(prior.log_order[:, 0], axis=1))[prior.max_order] + prior.log_weight
        self._sets = WeightedSets(log_mass[prior.optional], len(prior.log_size) - 2)
        self.log_size = prior.log_size[:-1] + self._sets.log_totals
        self.log_normalizer = float(np.logaddexp.reduce(self.log_size) + log_mass[prior.forced > 0].sum())

    def draw(self, rng: np.random.Generator) -> tuple[Integers, Integers, Integers, Floats]:
        """Draw the active covariates, their orders, their slab classes and their packed coefficients."""
        prior = self.prior
        chosen = prior.optional[self._sets.draw(_draw_index(self.log_size, rng), rng)]
        covariates = rng.permutation(np.concatenate([np.flatnonzero(prior.forced), chosen]))
        slabs = np.zeros(len(covariates), np.int64)
        for drawn in range(len(slabs)):
            chances = np.bincount(slabs[:drawn], minlength=len(prior.concentration)).astype(float)
            class_chances(prior, chances)
            slabs[drawn] = rng.choice(len(chances), p=chances)
        log_orders = prior.log_order[prior.max_order[covariates], slabs]
        orders = (log_orders + rng.gumbel(size=log_orders.shape)).argmax(axis=1)
        precision = np.array(
            [
                prior.precision[slab, max(rank, 0)]
                for base, order, slab in zip(prior.base[covariates], orders, slabs, strict=True)
                for rank in range(1 - base, order)
            ]
        )
        if np.isinf(prior.radius[0]):
            return covariates, orders, slabs, rng.normal(size=len(precision)) / np.sqrt(precision)
        sizes = prior.radius[0] * rng.dirichlet(np.ones(len(precision) + 1))[:-1]
        return covariates, orders, slabs, sizes * rng.choice([-1.0, 1.0], len(sizes))


def _draw_index(log_weights: Floats, rng: np.random.Generator) -> int:
    return int(rng.choice(len(log_weights), p=softmax(log_weights)))
