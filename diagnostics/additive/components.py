"""One covariate's share of the additive function, ψ_j(x) = Σ_k θ_jk φ_k(x), draw by draw."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...models.additive.term import Term
from ...models.additive.trace import Posterior, as_trace
from ...samplers.additive.design import evaluate_blocks
from ...samplers.additive.jit import Floats, Integers

_MOST_PLOTTED = 100


@dataclass(frozen=True, eq=False)
class Component:
    """A covariate's draws.

    Attributes
    ----------
    draws, orders : (included,) arrays
        The draws in which the covariate is in, and its order in each.
    coefficients : (included, functions) array
        Padded with zeros to the widest block drawn.
    """

    posterior: Posterior
    position: int
    draws: Integers
    orders: Integers
    coefficients: Floats

    @staticmethod
    def read(posterior: Posterior, position: int) -> Component:
        blocks = posterior.blocks
        own = slice(*np.searchsorted(blocks.covariate, [position, position + 1]))
        draws, width = blocks.draw[own], blocks.width[own, None]
        function = np.arange(width.max(initial=1))
        padded = posterior.states[draws[:, None], blocks.start[own, None] + np.minimum(function, width - 1)]
        return Component(posterior, position, draws, blocks.order[own], np.where(function < width, padded, 0.0))

    @property
    def name(self) -> str:
        return self.posterior.term.schema.names[self.position]

    @property
    def probability(self) -> float:
        return len(self.draws) / len(self.posterior)

    @property
    def column(self) -> Floats:
        """The encoded values at the term's rows: (rows,), or (rows, K) for given dictionary values."""
        return self.posterior.term.values[:, self.position]

    def functions(self, values: Floats) -> Floats:
        """The dictionary at values encoded like `column`, as a (functions, values) array."""
        design, own = self.posterior.term.design, slice(self.position, self.position + 1)
        alone = design._replace(
            columns=np.array(np.atleast_2d(values.T), dtype=float, order="C"),
            layout=design.layout[own],
            mapping=design.mapping[own],
            mixing=design.mixing[own],
        )
        return evaluate_blocks(alone, np.zeros(1, np.int64), self.coefficients.shape[1])[0]

    def at(self, values: Floats) -> Floats:
        """ψ_j as a (draws, values) array, which is zero in the draws that leave the covariate out."""
        curves = np.zeros((len(self.posterior), len(values)))
        curves[self.draws] = self.coefficients @ self.functions(values)
        return curves

    def mean_at(self, values: Floats) -> Floats:
        return self.coefficients.sum(axis=0) / len(self.posterior) @ self.functions(values)

    def spreads(self, weight: Floats) -> Floats:
        """The standard deviation of ψ_j over the weighted rows, in each draw that includes it."""
        functions, share = self.functions(self.column), weight / weight.sum()
        functions -= (functions @ share)[:, None]
        variances = (self.coefficients @ ((functions * share) @ functions.T) * self.coefficients).sum(axis=1)
        return np.sqrt(np.maximum(variances, 0))


def row_weights(fit: Any, term: Term) -> Floats:
    """The ready model's row weights, and ones for a term in the user's own."""
    return as_trace(fit)["constant_data"]["weight"].to_numpy() if term.regression else np.ones(term.design.rows)


def pick_covariates(term: Term, covariates: Any) -> list[int]:
    """The positions that a `covariates` argument names; all of them for None."""
    if covariates is None:
        return list(range(len(term.schema.names)))
    return term.schema.positions(covariates, "covariates")


def pick_to_plot(term: Term, covariates: Any) -> Integers:
    positions = list(dict.fromkeys(pick_covariates(term, covariates)))
    if not 1 <= len(positions) <= _MOST_PLOTTED:
        raise ValueError(f"A plot takes 1 to {_MOST_PLOTTED} `covariates`, not {len(positions):,}.")
    return np.array(positions)
