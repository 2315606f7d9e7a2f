"""The prior's exact normalising constant and inclusion probabilities, and exact draws from it."""

from itertools import combinations

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from .kernels.jit import Floats, Integers
from .kernels.pairs import pair_block
from .kernels.prior import Prior, class_chances, free_shape, is_monotone, may_pair
from .kernels.shapes import RAMPS, draw_blend
from .kernels.state import Coding, encode, pad_states


class WeightedSets:
    """Sets of up to `cap` items, each weighted by the product of its items' weights.

    Items of equal weight are exchangeable, and are counted together.
    """

    def __init__(self, log_weights: Floats, cap: int) -> None:
        self.groups: list[Integers] = []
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
            self.groups.append(group)
            self._within.append(within)
            self._up_to.append(combined)

    @property
    def log_totals(self) -> Floats:
        """The log weight of all the sets of each size."""
        return self._up_to[-1]

    def draw(self, size: int, rng: np.random.Generator) -> Integers:
        chosen: list[int] = []
        for group, within, before in reversed(list(zip(self.groups, self._within, self._up_to, strict=False))):
            counts = np.arange(min(len(within) - 1, size - len(chosen)) + 1)
            count = _draw_index(within[counts] + before[size - len(chosen) - counts], rng)
            chosen.extend(rng.choice(group, count, replace=False))
        return np.array(chosen, np.int64)


class ModelLaw:
    """The prior law of the model."""

    def __init__(self, prior: Prior) -> None:
        self.prior = prior
        log_mass = np.asarray(logsumexp(prior.log_order[:, 0], axis=1))[prior.max_order] + prior.log_weight
        self._log_mass = log_mass[prior.optional]
        self._sets = WeightedSets(self._log_mass, len(prior.log_size) - 2)
        self.log_size = prior.log_size[:-1] + self._sets.log_totals
        self.log_normalizer = float(np.logaddexp.reduce(self.log_size) + log_mass[prior.forced > 0].sum())

    def chance_of_any(self, covariates: Integers) -> float:
        """The probability that at least one of some optional covariates is in."""
        prior, log_mass = self.prior, np.delete(self._log_mass, np.searchsorted(self.prior.optional, covariates))
        log_without = prior.log_size[:-1] + WeightedSets(log_mass, len(prior.log_size) - 2).log_totals
        return float(-np.expm1(np.logaddexp.reduce(log_without) - np.logaddexp.reduce(self.log_size)))

    @property
    def inclusion(self) -> Floats:
        """Each covariate's probability of being in."""
        chances, optional = self.prior.forced.astype(float), self.prior.optional
        for group in self._sets.groups:
            chances[optional[group]] = self.chance_of_any(optional[group[:1]])
        return chances

    def draw_state(self, rng: np.random.Generator) -> Floats:
        """A draw from the prior and the pseudo-priors."""
        blocks, orders, slabs, coefficients = self._draw(rng)
        state = encode(self.prior, blocks, orders, slabs, coefficients)
        return pad_states(
            state[None],
            np.array([len(coefficients) // self.prior.outputs[0]]),
            Coding.of(self.prior),
            self.prior.stamp,
            rng,
        )[0]

    def _draw_pairs(self, covariates: Integers, rng: np.random.Generator) -> Integers:
        prior = self.prior
        candidates = combinations(sorted(covariates[prior.margins[covariates] != 0].tolist()), 2)
        possible = [pair_block(len(prior.base), *pair) for pair in candidates if may_pair(prior, *pair)]
        count = _draw_index(prior.log_pairs[: len(possible) + 1], rng)
        return rng.choice(np.array(possible, np.int64), count, replace=False)

    def _draw(self, rng: np.random.Generator) -> tuple[Integers, Integers, Integers, Floats]:
        """Draw the active blocks, their orders, their slab classes and their packed coefficients."""
        prior = self.prior
        chosen = prior.optional[self._sets.draw(_draw_index(self.log_size, rng), rng)]
        covariates = np.concatenate([np.flatnonzero(prior.forced), chosen])
        blocks = rng.permutation(np.concatenate([covariates, self._draw_pairs(covariates, rng)]))
        slabs, is_pair_class = (
            np.zeros(len(blocks), np.int64),
            np.arange(len(prior.precision)) >= len(prior.concentration),
        )
        for drawn, is_pair in enumerate(blocks >= len(prior.base)):
            chances = np.bincount(slabs[:drawn], minlength=len(prior.precision)).astype(float)
            class_chances(prior, chances)
            slabs[drawn] = rng.choice(len(chances), p=chances * (is_pair_class == is_pair))
        bases, tops = np.array([free_shape(prior, block) for block in blocks], np.int64).reshape(-1, 2).T
        log_orders = prior.log_order[tops, slabs]
        orders = (log_orders + rng.gumbel(size=log_orders.shape)).argmax(axis=1)
        precision = np.array(
            [
                prior.precision[slab, max(rank, 0)]
                for base, order, slab in zip(bases, orders, slabs, strict=True)
                for rank in range(1 - base, order)
            ]
        )
        if np.isinf(prior.radius[0]):
            free = (rng.normal(size=(len(precision), prior.outputs[0])) / np.sqrt(precision.reshape(-1, 1))).ravel()
        else:
            sizes = prior.radius[0] * rng.dirichlet(np.ones(len(precision) + 1))[:-1]
            free = sizes * rng.choice([-1.0, 1.0], len(sizes))
        by_block = np.split(free, np.cumsum(bases + orders - 1) * prior.outputs[0])
        for index, block in enumerate(blocks.tolist()):
            if is_monotone(prior, block):
                draw_blend(blend := np.empty(RAMPS), rng)
                by_block[index] = np.r_[by_block[index][:-1], abs(by_block[index][-1]) * blend]
        return blocks, orders, slabs, np.concatenate(by_block)


def _draw_index(log_weights: Floats, rng: np.random.Generator) -> int:
    return int(rng.choice(len(log_weights), p=softmax(log_weights)))
