"""Decode a term's draws from a trace. Nothing else is needed to summarise them or to predict."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from ...samplers.additive.convergence import Mixing, inclusion_errors, measure_mixing
from ...samplers.additive.design import Design
from ...samplers.additive.functions import function_draws, mean_blocks, sort_blocks
from ...samplers.additive.jit import Floats, Integers
from ...samplers.additive.state import Blocks, decode
from .regression import Regression, likelihood_of
from .tables import list_names
from .term import Term, term_names

_MONITORED_ROWS = 20
_CHUNK_VALUES = 2**19


def choose_term(names: list[str], term: str | None, where: str) -> str:
    if not names:
        raise ValueError(f"The {where} has no sparse additive term.")
    if term is None and len(names) == 1:
        return names[0]
    if term not in names:
        raise ValueError(f"Pass `term=` with one of the {where}'s terms: {list_names(names)}.")
    return str(term)


def as_trace(fit: Any) -> xr.DataTree:
    """A trace, or a fitted estimator's."""
    trace = getattr(fit, "idata_", fit)
    if not isinstance(trace, xr.DataTree) or "posterior" not in trace:
        raise TypeError(f"Expected the result of pm.sample() or a fitted estimator, not this {type(fit).__name__}.")
    return trace


def terms_in(trace: xr.DataTree) -> list[str]:
    return term_names(trace["constant_data"].dataset) if "constant_data" in trace else []  # pyright: ignore[reportAttributeAccessIssue]


def read_regression(fit: Any) -> Regression:
    """The data and the likelihood behind a trace of the ready model."""
    trace = as_trace(fit)
    term = Term.read(choose_term(terms_in(trace), None, "trace"), trace["constant_data"].dataset)  # pyright: ignore[reportAttributeAccessIssue]
    likelihood_of(term)
    if regression := find_regression(trace, term):
        return regression
    raise ValueError("The trace lacks a y as long as its X. Sample predictions for new rows with predictions=True.")


def find_regression(trace: xr.DataTree, term: Term) -> Regression | None:
    """None for a term in the user's own model, and for a trace that no longer holds the y of its rows."""
    if not term.regression or "observed_data" not in trace:
        return None
    response, weight = trace["observed_data"]["y"].to_numpy(), trace["constant_data"]["weight"].to_numpy()
    return Regression(term, response.astype(float), weight) if len(response) == term.design.rows else None


@dataclass(frozen=True, eq=False)
class Posterior:
    """A term's draws, chain after chain.

    Attributes
    ----------
    states : (draws, length) array
    intercept, scale : (draws,) arrays
        0 and NaN for a term in the user's own model.
    """

    term: Term
    chains: int
    states: Floats
    intercept: Floats
    scale: Floats

    @staticmethod
    def read(fit: Any, term: str | None = None) -> Posterior:
        trace = as_trace(fit)
        name, draws = choose_term(terms_in(trace), term, "trace"), trace["posterior"]
        if f"{name}_state" not in draws:
            raise ValueError(f"The trace lacks '{name}_state', which holds the term's draws. Keep it in `var_names`.")
        described = Term.read(name, trace["constant_data"].dataset)  # pyright: ignore[reportAttributeAccessIssue]
        states = draws[f"{name}_state"].transpose("chain", "draw", ...).to_numpy()
        count = states.shape[0] * states.shape[1]
        intercept, scale = np.zeros(count), np.full(count, np.nan)
        if described.regression:
            scales = likelihood_of(described)[1]
            intercept = draws["intercept"].to_numpy().ravel()
            scale = draws["sigma"].to_numpy().ravel() if scales.scale_spread else np.full(count, scales.scale_floor)
        return Posterior(
            described, len(states), np.require(states.reshape(count, -1), float, ["C", "W"]), intercept, scale
        )

    def __len__(self) -> int:
        return len(self.states)

    @cached_property
    def blocks(self) -> Blocks:
        prior = self.term.prior
        return sort_blocks(decode(self.states, prior.base, prior.slots, len(prior.concentration)))

    @property
    def sizes(self) -> Integers:
        return np.bincount(self.blocks.draw, minlength=len(self))

    @property
    def inclusion(self) -> Floats:
        return np.bincount(self.blocks.covariate, minlength=len(self.term.schema.names)) / len(self)

    @property
    def inclusion_errors(self) -> Floats:
        return inclusion_errors(self.blocks, len(self.term.schema.names), len(self))

    def take(self, draws: Any, chains: int = 1) -> Posterior:
        picked = {
            field: np.ascontiguousarray(getattr(self, field)[draws]) for field in ("states", "intercept", "scale")
        }
        return replace(self, chains=chains, **picked)

    def thinned(self, most: int) -> Posterior:
        """About `most` draws, evenly spaced within each chain."""
        step = -(-len(self) // most)
        return self.take(np.arange(len(self)).reshape(self.chains, -1)[:, ::step].ravel(), self.chains)

    def blocks_of(self, covariates: Any) -> Blocks:
        keep = np.isin(self.blocks.covariate, covariates)
        return Blocks(*(field[keep] for field in self.blocks))

    @cached_property
    def mean(self) -> tuple[Blocks, Floats]:
        return mean_blocks(self.blocks, self.states)

    def mean_predictor(self, design: Design) -> Floats:
        return self.intercept.mean() + function_draws(design, *self.mean)[0]

    def predictor(self, design: Design, rows: slice = slice(None)) -> Floats:
        """The intercept plus the term, as a (draws, rows) array."""
        values = function_draws(design, self.blocks, self.states, rows)
        values += self.intercept[:, None]
        return values

    def predictor_chunks(self, design: Design) -> Iterator[tuple[slice, Floats]]:
        step = max(_CHUNK_VALUES // len(self), 64)
        for first in range(0, design.rows, step):
            rows = slice(first, first + step)
            yield rows, self.predictor(design, rows)

    def reduce(self, design: Design, statistic: Callable[[Floats], Floats]) -> Floats:
        """Apply `statistic` to (draws, rows) chunks of the predictor, and join the results along their first axis."""
        return np.concatenate([statistic(values) for _, values in self.predictor_chunks(design)])

    def mixing(self, others: dict[str, Floats]) -> Mixing:
        """R-hat and ESS of the size, the function at the first rows, and `others`, which have one value per draw."""
        fitted = self.predictor(self.term.design, slice(_MONITORED_ROWS))
        quantities = {"size": self.sizes} | others | {f"fit at row {row}": draws for row, draws in enumerate(fitted.T)}
        by_chain = {name: np.reshape(draws, (self.chains, -1)) for name, draws in quantities.items()}
        return measure_mixing(by_chain, float(self.inclusion_errors.max()))
