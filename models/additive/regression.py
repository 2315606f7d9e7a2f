"""A regression: one term, an intercept and a likelihood. The ready model and the estimators are both built on it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...samplers.additive.kernels.design import take_rows, with_values
from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.target import Target
from ..families.base import Family, Scales
from .likelihood import Likelihood, Rows
from .observations import Observations, group_rows, merge_rows, read_observations, weigh
from .priors import prior_unit
from .term import Expectations, Term, TermOptions, build_term, read_covariates

# With more rows, a value per row and draw is not stored in the trace, but computed on request.
MOST_STORED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Regression:
    """`known_groups` spares hashing the rows again."""

    term: Term
    likelihood: Likelihood
    observed: Observations
    known_groups: Integers | None = None

    @property
    def family(self) -> Family:
        return self.likelihood.family

    @property
    def rows(self) -> Rows:
        return Rows(self.term.design, self.observed.offset, self.observed.precision)

    @cached_property
    def groups(self) -> Integers:
        if self.known_groups is not None:
            return self.known_groups
        return group_rows(self.term.values, self.observed.response, self.observed.offset, self.observed.precision)

    @cached_property
    def distinct(self) -> tuple[Integers, Floats]:
        """The rows that the sampler sees, and their weights. Only noise that persists needs the table's order."""
        weight = self.observed.weight
        if self.likelihood.autocorrelation:
            return np.flatnonzero(weight), weight[weight > 0]
        return merge_rows(self.groups, weight)

    @cached_property
    def target(self) -> Target:
        rows, weight = self.distinct
        design = take_rows(self.term.design, rows)
        loss = self.likelihood.loss(design, self.observed.take(rows)._replace(weight=weight))
        return Target(design, self.term.prior, loss, self.term.unit)

    def take(self, rows: Integers) -> Rows:
        """Some of the training rows. The sampler's own share its copy of X."""
        if "target" in vars(self) and np.array_equal(rows, self.distinct[0]):
            return Rows(self.target.design, self.observed.offset[rows], self.observed.precision[rows])
        return self.rows.take(rows)

    def with_noise(self, observed: Observations | None = None, **changes: Any) -> Regression:
        """Another likelihood for the same term, with the defaults that follow y worked out again."""
        observed, likelihood = self.observed if observed is None else observed, replace(self.likelihood, **changes)
        scales = _scales(likelihood.family, observed, self.groups)
        term = replace(self.term, unit=prior_unit(self.term.coefficient_prior, scales.unit))
        return Regression(term, replace(likelihood, scales=scales, calibration=None), observed, self.groups)


def _scales(family: Family, observed: Observations, groups: Integers) -> Scales:
    rows, weight = merge_rows(groups, observed.weight)
    scales = family.scales(observed.response[rows], weight, observed.offset[rows])
    # σ is the scale at a precision of 1, whatever the precisions' units.
    factor = float(np.median(observed.precision[rows])) ** 0.5 if scales.scale_spread else 1.0
    return scales._replace(scale_floor=factor * scales.scale_floor, scale_spread=factor * scales.scale_spread)


def build_regression(
    X: Any,
    y: Any,
    family: Family,
    options: TermOptions,
    sample_weight: Any = None,
    weight_kind: str | None = None,
    offset: Any = None,
) -> Regression:
    X = X if hasattr(X, "shape") or isinstance(X, list | tuple) else np.asarray(X)
    count = len(X) if isinstance(X, list | tuple) else (*X.shape, 0)[0]
    if count == 0:
        raise ValueError("X has no rows: found 0 sample(s), while a minimum of 1 is required.")
    given = read_observations(X, y, sample_weight, offset, count, family)
    schema, values = read_covariates(X, slice(None) if given.weight.all() else given.weight > 0)
    observed, groups = weigh(given, values, weight_kind, family)
    (rows, weight), scales = merge_rows(groups, observed.weight), _scales(family, observed, groups)
    expected = Expectations(
        family.effective_rows(observed.response[rows], weight),
        scales.unit,
        family.slab_classes,
        math.isfinite(scales.ceiling),
    )
    term = build_term(("f", "X", "row"), schema, values.T.take(rows, axis=-1).T, weight, options, expected)
    likelihood = Likelihood(family, scales, weight_kind, offset is not None)
    return Regression(replace(term, design=with_values(term.design, values)), likelihood, observed, groups)
