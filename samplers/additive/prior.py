"""The prior as tables of log weights, with its exact normalising constant and exact draws."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from .jit import Floats, Integers, inlined


class Prior(NamedTuple):
    """A prior on models and their coefficients.

    Each active covariate has an order and a slab class. The classes' shares have a Dirichlet prior, integrated out.

    Attributes
    ----------
    base, max_order, forced : (p,) integer arrays
        Functions at order 1, the highest order (0 if it can never be in), and whether it is always in.
    log_size : (cap + 2,) array
        Log weight of one set of s covariates, not counting forced ones. The last entry is -inf.
    log_order : (K + 1, classes, K + 1) array
        Log weight by highest order, class and order. Its mass over orders is the same in every class.
    concentration : (classes,) array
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
    log_size: Floats
    log_order: Floats
    concentration: Floats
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


def log_binomial(total: int, chosen: Integers) -> Floats:
    return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)


class ModelLaw:
    """The prior law of the model. Covariates with the same highest order are exchangeable, and are counted together."""

    def __init__(self, prior: Prior) -> None:
        self.prior = prior
        log_mass = np.asarray(logsumexp(prior.log_order[:, 0], axis=1))
        optional, cap = prior.optional, len(prior.log_size) - 2
        self.groups = [optional[prior.max_order[optional] == top] for top in np.unique(prior.max_order[optional])]
        self.within: list[Floats] = []
        # up_to[g][s] is the log weight of all the ways to take s covariates from the first g groups.
        self.up_to = [np.where(np.arange(cap + 1) == 0, 0.0, -np.inf)]
        for group in self.groups:
            counts = np.arange(min(len(group), cap) + 1)
            self.within.append(log_binomial(len(group), counts) + counts * log_mass[prior.max_order[group[0]]])
            combined = np.full(cap + 1, -np.inf)
            for count, weight in enumerate(self.within[-1]):
                combined[count:] = np.logaddexp(combined[count:], weight + self.up_to[-1][: cap + 1 - count])
            self.up_to.append(combined)
        self.log_size = prior.log_size[:-1] + self.up_to[-1]
        self.log_normalizer = float(
            np.logaddexp.reduce(self.log_size) + log_mass[prior.max_order[prior.forced > 0]].sum()
        )

    def draw(self, rng: np.random.Generator) -> tuple[Integers, Integers, Integers, Floats]:
        """Draw the active covariates, their orders, their slab classes and their packed coefficients."""
        prior = self.prior
        chosen: list[Integers] = [np.flatnonzero(prior.forced)]
        left = _draw_index(self.log_size, rng)
        for group, within, before in reversed(list(zip(self.groups, self.within, self.up_to, strict=False))):
            counts = np.arange(min(len(within) - 1, left) + 1)
            count = _draw_index(within[counts] + before[left - counts], rng)
            chosen.append(rng.choice(group, count, replace=False))
            left -= count
        covariates = rng.permutation(np.concatenate(chosen))
        slabs = rng.choice(len(prior.concentration), len(covariates), p=rng.dirichlet(prior.concentration))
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
