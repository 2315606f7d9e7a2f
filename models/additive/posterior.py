"""A term's draws. Nothing else is needed to summarise them or to predict."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from ...samplers.additive.convergence import inclusion_errors
from ...samplers.additive.kernels.functions import function_draws, mean_blocks, mean_novelty, sort_blocks
from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.kernels.pairs import parents
from ...samplers.additive.kernels.state import Blocks, decode
from ..families.gaussian import Gaussian
from ..tables.vectors import check_aligned, read_vector, require
from .likelihood import Likelihood, Rows
from .observations import Beside, read_trials
from .regression import Regression
from .term import Term

_CHUNK_VALUES = 2**19


def read_rows(term: Term, likelihood: Likelihood | None, X: Any, beside: Beside, owner: str) -> Rows:
    """New rows, with just those of an offset, precision weights and trials that the fit can use."""
    check_aligned(X=X, **beside._asdict())
    design, family = term.design_at(X, owner), likelihood.family if likelihood else Gaussian()
    if (beside.offset is None) == bool(likelihood and likelihood.has_offset):
        raise ValueError(
            "This fit was made with an offset, so new rows need one too. Pass `offset=`."
            if beside.offset is None
            else "`offset` needs a fit that was made with one."
        )
    precision = np.ones(design.rows) if beside.trials is None else read_trials(beside.trials, design.rows, family)
    if beside.sample_weight is not None:
        if not (likelihood and likelihood.takes_precision and family.has_dispersion):
            raise ValueError("New rows take `sample_weight` only under weight_kind='precision', with a noise scale.")
        precision = read_vector(beside.sample_weight, "sample_weight", design.rows)
        require(precision > 0, precision, "sample_weight must be positive")
    return Rows(design, family.read_offset(beside.offset, design.rows), precision)


@dataclass(frozen=True, eq=False)
class Posterior:
    """A term's draws, chain after chain.

    Attributes
    ----------
    likelihood : Likelihood or None
        None for a term in the user's own model.
    training : Rows
    states : (draws, length) array
    intercept, scale, shape : (draws,) arrays
        0, NaN and NaN for a term in the user's own model. The intercept has a second axis if the term has several
        outputs, and so has a shape that is a vector.
    """

    term: Term
    likelihood: Likelihood | None
    training: Rows
    chains: int
    states: Floats
    intercept: Floats
    scale: Floats
    shape: Floats

    def __len__(self) -> int:
        return len(self.states)

    @property
    def known_likelihood(self) -> Likelihood:
        if self.likelihood is None:
            raise ValueError(
                f"This needs the likelihood, which only sparse_additive_model and the estimators record. "
                f"{self.term.name!r} is a term in your own model, so use PyMC's sample_posterior_predictive and "
                "compute_log_likelihood."
            )
        return self.likelihood

    def rows_at(
        self, X: Any, offset: Any = None, sample_weight: Any = None, trials: Any = None, owner: str = "the model"
    ) -> Rows:
        """The rows of a new table, or without one, those of training."""
        if X is not None:
            return read_rows(self.term, self.likelihood, X, Beside(sample_weight, offset, trials), owner)
        if offset is not None or sample_weight is not None or trials is not None:
            raise ValueError("`offset`, `sample_weight` and `trials` belong to new rows, so pass X too.")
        is_given = self.likelihood and self.likelihood.takes_precision
        return self.training if is_given else self.training._replace(precision=np.ones(self.term.design.rows))

    @cached_property
    def all_blocks(self) -> Blocks:
        """Sorted, so that the covariates come before the pairs."""
        return sort_blocks(decode(self.states, self.term.design.layout, self.term.coding))

    @cached_property
    def blocks(self) -> Blocks:
        """The covariates' own."""
        return self.all_blocks.take(slice(np.searchsorted(self.all_blocks.block, len(self.term.schema.names))))

    @cached_property
    def pairs(self) -> tuple[Integers, Blocks]:
        """The pairs that some draw has, and their entries, numbered by their place among those."""
        entries = self.all_blocks.take(slice(len(self.blocks.draw), None))
        pairs, member = np.unique(entries.block, return_inverse=True)
        return pairs, entries._replace(block=member)

    def covariates_of(self, block: int) -> tuple[int, ...]:
        covariates = len(self.term.schema.names)
        return (int(block),) if block < covariates else parents(covariates, int(block))

    def name_of(self, block: int) -> str:
        return " × ".join(self.term.schema.names[position] for position in self.covariates_of(block))

    @property
    def sizes(self) -> Integers:
        return np.bincount(self.blocks.draw, minlength=len(self))

    @property
    def pair_counts(self) -> Integers:
        return np.bincount(self.pairs[1].draw, minlength=len(self))

    @property
    def inclusion(self) -> Floats:
        return np.bincount(self.blocks.block, minlength=len(self.term.schema.names)) / len(self)

    @property
    def inclusion_errors(self) -> Floats:
        return inclusion_errors(self.blocks, len(self.term.schema.names), len(self))

    @property
    def pair_inclusion(self) -> Floats:
        return np.bincount(self.pairs[1].block) / len(self)

    @property
    def pair_errors(self) -> Floats:
        return inclusion_errors(self.pairs[1], len(self.pairs[0]), len(self))

    def take(self, draws: Any, chains: int = 1) -> Posterior:
        fields = "states", "intercept", "scale", "shape"
        return replace(
            self, chains=chains, **{name: np.ascontiguousarray(getattr(self, name)[draws]) for name in fields}
        )

    def thinned(self, most: int) -> Posterior:
        """About `most` draws, evenly spaced within each chain."""
        step = -(-len(self) // most)
        kept = np.arange(len(self)).reshape(self.chains, -1)[:, ::step].ravel()
        return self.take(kept, self.chains) if step > 1 else self

    def combine(self, weights: Floats) -> Posterior:
        """A weighted sum of the classes' predictors, as a term with one output."""
        contrasts, slots, blocks = self.known_likelihood.family.contrasts, self.term.coding.slots, self.all_blocks
        used, mix = int((blocks.start + blocks.width).max(initial=slots)) - slots, weights @ cast(Floats, contrasts)
        coefficients = self.states[:, slots : slots + used * len(mix)].reshape(len(self), used, len(mix))
        combined = replace(
            self,
            term=self.term.with_one_output,
            training=self.training._replace(offset=self.training.offset @ weights),
            states=np.hstack([self.states[:, :slots], coefficients @ mix]),
            intercept=self.intercept @ mix,
        )
        vars(combined)["all_blocks"] = blocks
        return combined

    @cached_property
    def by_class(self) -> dict[str, Posterior]:
        """For a term with several outputs, each class's predictor. They sum to 0."""
        labels = cast(Any, self.likelihood).family.labels if self.term.outputs > 1 else ()
        return dict(zip(labels, map(self.combine, np.eye(len(labels))), strict=True))

    @property
    def parts(self) -> list[Posterior]:
        """Posteriors with one output each, whose coefficients can be read: itself, or those of its classes."""
        return list(self.by_class.values()) or [self]

    def _stack(self, rows: Rows, evaluate: Callable[[Posterior, Rows], Floats]) -> Floats:
        by_class = zip(self.parts, rows.offset.T, strict=True)
        # Sums over the classes are far quicker if each one's values lie together.
        return np.moveaxis(np.stack([evaluate(part, rows._replace(offset=own)) for part, own in by_class]), 0, -1)

    @cached_property
    def mean(self) -> tuple[Blocks, Floats]:
        return mean_blocks(self.all_blocks, self.states)

    def mean_predictor(self, rows: Rows) -> Floats:
        if self.by_class:
            return self._stack(rows, Posterior.mean_predictor)
        term = function_draws(rows.design, *self.mean)[0] + mean_novelty(rows.design, self.all_blocks, self.states)
        return self.intercept.mean() + rows.offset + term

    def predictor(self, rows: Rows, part: slice = slice(None), novelty: bool = True) -> Floats:
        """The intercept, the offset and the term, as a (draws, rows) array, with a last axis for any classes."""
        if self.by_class:
            return self._stack(rows, lambda own, at: own.predictor(at, part, novelty))
        values = function_draws(rows.design, self.all_blocks, self.states, part, novelty=novelty)
        values += self.intercept[:, None]
        if rows.offset.any():
            values += rows.offset[part]
        return values

    def predictor_chunks(self, rows: Rows, novelty: bool = True) -> Iterator[tuple[slice, Floats]]:
        step = max(_CHUNK_VALUES // (len(self) * self.term.outputs), 64)
        for first in range(0, rows.design.rows, step):
            part = slice(first, first + step)
            yield part, self.predictor(rows, part, novelty)

    def reduce(self, rows: Rows, statistic: Callable[[slice, Floats], Floats]) -> Floats:
        """Apply `statistic` to (draws, rows) chunks of the predictor, and join the results along their first axis."""
        return np.concatenate([statistic(part, values) for part, values in self.predictor_chunks(rows)])

    def mean_draws(self, rows: Rows) -> Floats:
        """What a trace stores by row: ``mu`` for the ready model, and the term's values for the user's own."""
        values = self.predictor(rows)
        if self.likelihood is None:
            return values
        return self.likelihood.mean(
            values, self.scale[:, None], self.shape[:, None], self.likelihood.spread_at(rows.design)
        )

    def typical_noise(self, rows: Rows) -> tuple[Floats, Any]:
        """Each row's scale and the shape, at their posterior means."""
        relative = self.known_likelihood.spread_at(rows.design) / np.sqrt(rows.precision)
        return self.scale.mean() * relative, self.shape.mean(axis=0)

    def conditional_chunks(self, regression: Regression, picked: Integers) -> Iterator[tuple[slice, Floats, Floats]]:
        """The predictor and the noise scale at some training rows that count, each given the row before it."""
        likelihood, observed, rows = regression.likelihood, regression.observed, regression.take(picked)
        relative = likelihood.spread_at(rows.design) / np.sqrt(rows.precision)
        if not likelihood.autocorrelation:
            for part, predictor in self.predictor_chunks(rows):
                yield part, predictor, self.scale[:, None] * relative[part]
            return
        counted = np.flatnonzero(observed.weight)
        previous, carry = (
            counted[np.searchsorted(counted, picked) - 1],
            likelihood.autocorrelation * (picked > counted[0]),
        )
        before, response = regression.rows.take(previous), likelihood.family.transform(observed.response[previous])
        for part, predictor in self.predictor_chunks(rows):
            predictor += carry[part] * (response[part] - self.predictor(before, part))
            yield part, predictor, self.scale[:, None] * (relative * np.sqrt(1 - carry**2))[part]
