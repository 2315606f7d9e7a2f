"""One block's share of the additive function, draw by draw: a covariate's ψ_j(x) = Σ_k θ_jk φ_k(x), or a pair's."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...models.additive.posterior import Posterior
from ...models.additive.term import Term
from ...models.additive.trace import as_trace
from ...models.tables.labels import name_labels
from ...models.tables.schema import list_names
from ...samplers.additive.kernels.blocks import evaluate_blocks
from ...samplers.additive.kernels.design import Design
from ...samplers.additive.kernels.functions import function_draws, mean_blocks, mean_novelty
from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.kernels.pairs import pair_block
from ...samplers.additive.kernels.state import Blocks

_MOST_PLOTTED = 100


@dataclass(frozen=True, eq=False)
class Component:
    """A block's draws.

    Attributes
    ----------
    position : int
        The covariate's, or the pair's block number.
    entries : Blocks
        One for each draw in which it is in.
    """

    posterior: Posterior
    position: int
    entries: Blocks

    @staticmethod
    def read(posterior: Posterior, position: int) -> Component:
        blocks = posterior.all_blocks
        own = blocks.take(slice(*np.searchsorted(blocks.block, [position, position + 1])))
        return Component(posterior, position, own)

    @property
    def parts(self) -> list[Component]:
        """Itself, or its function for each class. Only those have coefficients and values."""
        return [Component(part, self.position, self.entries) for part in self.posterior.parts]

    @cached_property
    def coefficients(self) -> Floats:
        """An (included, functions) array, padded with zeros to the widest block drawn."""
        own, width = self.entries, self.entries.width[:, None]
        function = np.arange(width.max(initial=1))
        padded = self.posterior.states[own.draw[:, None], own.start[:, None] + np.minimum(function, width - 1)]
        return np.where(function < width, padded, 0.0)

    @property
    def draws(self) -> Integers:
        return self.entries.draw

    @property
    def orders(self) -> Integers:
        return self.entries.order

    @property
    def name(self) -> str:
        return self.posterior.name_of(self.position)

    @property
    def probability(self) -> float:
        return len(self.draws) / len(self.posterior)

    @property
    def column(self) -> Floats:
        return self.column_of(self.posterior.term.design)

    def column_of(self, design: Design) -> Floats:
        """Its encoded values at a design's rows: (rows,), or (rows, 2) for a pair, or (rows, K) for given values."""
        covariates, given = self.posterior.covariates_of(self.position), self.posterior.term.given_functions
        if given:
            return design.columns[self.position * given : (self.position + 1) * given].T
        return design.columns[list(covariates)].T if len(covariates) > 1 else design.columns[self.position]

    def _alone(self, values: Floats) -> tuple[Design, Blocks]:
        """A design of just its own covariates, at values encoded like `column`, and its entries there."""
        design, own = self.posterior.term.design, list(self.posterior.covariates_of(self.position))
        fields = {field: getattr(design, field)[own] for field in ("layout", "mapping", "mixing", "knots", "margins")}
        alone = design._replace(columns=np.array(np.atleast_2d(values.T), dtype=float, order="C"), **fields)
        return alone, self.entries._replace(block=np.full(len(self.draws), pair_block(2, 0, 1) if own[1:] else 0))

    def functions(self, values: Floats) -> Floats:
        """The dictionary at values encoded like `column`, as a (functions, values) array."""
        design, entries = self._alone(values)
        return evaluate_blocks(design, np.append(entries.block, 0)[:1], int(self.entries.width.max(initial=1)))[0]

    def at(self, values: Floats) -> Floats:
        """Its function as a (draws, values) array, which is zero in the draws that leave it out.

        Several classes lie along a last axis.
        """
        if self.posterior.by_class:
            return np.stack([part.at(values) for part in self.parts], axis=-1)
        return function_draws(*self._alone(values), self.posterior.states, novelty=len(values) > 0)

    def mean_at(self, values: Floats) -> Floats:
        if self.posterior.by_class:
            return np.stack([part.mean_at(values) for part in self.parts], axis=-1)
        (design, entries), states = self._alone(values), self.posterior.states
        return function_draws(design, *mean_blocks(entries, states))[0] + mean_novelty(design, entries, states)

    def covariance(self, weight: Floats) -> Floats:
        """Of its dictionary's functions over the weighted rows."""
        functions, share = self.functions(self.column), weight / weight.sum()
        functions -= (functions @ share)[:, None]
        return (functions * share) @ functions.T

    def spreads(self, weight: Floats) -> Floats:
        """The standard deviation of its function over the weighted rows and any classes, in each draw that has it."""
        covariance = self.covariance(weight)
        variances = [(part.coefficients @ covariance * part.coefficients).sum(axis=1) for part in self.parts]
        return np.sqrt(np.maximum(np.mean(variances, axis=0), 0))

    def effect_draws(self, weight: Floats) -> Floats:
        """The same in every draw, with 0 where it is out."""
        effect = np.zeros(len(self.posterior))
        effect[self.draws] = self.spreads(weight)
        return effect


def row_weights(fit: Any, posterior: Posterior) -> Floats:
    """The ready model's row weights, and ones for a term in the user's own."""
    return (
        as_trace(fit)["constant_data"]["weight"].to_numpy()
        if posterior.likelihood
        else np.ones(posterior.term.design.rows)
    )


def require_table(posterior: Posterior) -> Posterior:
    if posterior.term.given_functions:
        raise ValueError(
            "X was given as dictionary values, so the trace has no x to show a curve against. Set `contributions` "
            "against your own."
        )
    return posterior


def effect_scale(posterior: Posterior) -> str:
    """What the components are effects on."""
    return posterior.likelihood.family.effect if posterior.likelihood else posterior.term.name


def join_classes(posterior: Posterior, tables: list[pd.DataFrame]) -> pd.DataFrame:
    """One table for each of the posterior's parts, under a level ``class`` if there are several."""
    return pd.concat(tables, keys=list(posterior.by_class), names=["class"]) if posterior.by_class else tables[0]


def find_class(posterior: Posterior, label: Any, argument: str) -> int:
    """The place of a class that an argument names."""
    labels = list(posterior.by_class)
    if not labels:
        raise ValueError(f"`{argument}` is for a fit of three or more unordered classes.")
    if (name := name_labels(np.array([label]))[0]) not in labels:
        raise ValueError(f"Pass `{argument}=` with one of the classes: {list_names(labels, 20)}.")
    return labels.index(name)


def pick_covariates(term: Term, covariates: Any) -> list[int]:
    """The positions that a `covariates` argument names; all of them for None."""
    if covariates is None:
        return list(range(len(term.schema.names)))
    return term.schema.positions(covariates, "covariates")


def first_and_forced(term: Term, ranked: Integers, count: int) -> Integers:
    """The first `count` of some positions, and any forced ones after those."""
    return ranked[(np.arange(len(ranked)) < count) | np.isin(ranked, term.forced)]


def pick_to_plot(term: Term, covariates: Any) -> Integers:
    positions = list(dict.fromkeys(pick_covariates(term, covariates)))
    if not 1 <= len(positions) <= _MOST_PLOTTED:
        raise ValueError(f"A plot takes 1 to {_MOST_PLOTTED} `covariates`, not {len(positions):,}.")
    return np.array(positions)
