"""A regression: one term, an intercept and a likelihood. The ready model and the estimators are both built on it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...samplers.additive.kernels.design import take_rows, with_values
from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.kernels.loss import whiten
from ...samplers.additive.target import Target
from ..families.base import Family, Scales
from .likelihood import Likelihood, Rows
from .observations import Beside, Observations, group_rows, merge_rows, read_observations, weigh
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

    @property
    def stores_means(self) -> bool:
        return self.observed.offset.size <= MOST_STORED_ROWS

    @cached_property
    def groups(self) -> Integers:
        if self.known_groups is not None:
            return self.known_groups
        response, _, precision, offset = self.observed
        return group_rows(self.term.values, self.family.canonical(response), offset, precision)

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

    def loss_values(self, predictor: Floats) -> Floats:
        """The predictor at the sampler's rows as the kernels hold it: the function, with the axes (..., outputs, n)."""
        loss, contrasts = self.target.loss, self.family.contrasts
        values = predictor - self.observed.offset[self.distinct[0]] - loss.offset
        return whiten(values[..., None, :] if contrasts is None else (values @ contrasts).swapaxes(-1, -2), loss.carry)

    def with_noise(self, observed: Observations | None = None, **changes: Any) -> Regression:
        """Another likelihood for the same term, with the defaults that follow y worked out again."""
        observed, likelihood = self.observed if observed is None else observed, replace(self.likelihood, **changes)
        scales = _scales(likelihood.family, observed, self.groups)
        term = replace(self.term, unit=prior_unit(self.term.coefficient_prior, scales.unit))
        return Regression(term, replace(likelihood, scales=scales, calibration=None), observed, self.groups)


def _by_trial(family: Family, observed: Observations, weight: Floats) -> tuple[Floats, Floats]:
    if not family.has_trials:
        return observed.response, weight
    return observed.response / observed.precision, weight * observed.precision


def _fitted(family: Family, observed: Observations, values: Floats, groups: Integers) -> Family:
    rows, weight = merge_rows(groups, observed.weight)
    return family.fitted_to(observed.response[rows], weight, lambda: group_rows(values[rows]))


def _scales(family: Family, observed: Observations, groups: Integers) -> Scales:
    rows, weight = merge_rows(groups, observed.weight)
    scales = family.scales(*_by_trial(family, observed.take(rows), weight), observed.offset[rows])
    # σ is the scale at a precision of 1, whatever the precisions' units.
    factor = float(np.median(observed.precision[rows])) ** 0.5 if scales.scale_spread else 1.0
    return scales._replace(scale_floor=factor * scales.scale_floor, scale_spread=factor * scales.scale_spread)


def build_regression(
    X: Any,
    y: Any,
    family: Family,
    options: TermOptions,
    beside: Beside = Beside(),  # noqa: B008
    weight_kind: str | None = None,
) -> Regression:
    X = X if hasattr(X, "shape") or isinstance(X, list | tuple) else np.asarray(X)
    count = len(X) if isinstance(X, list | tuple) else (*X.shape, 0)[0]
    if count == 0:
        raise ValueError("X has no rows: found 0 sample(s), while a minimum of 1 is required.")
    family = family.for_labels(y)
    given = read_observations(X, y, beside, count, family)
    schema, values = read_covariates(X, slice(None) if given.weight.all() else given.weight > 0)
    observed, groups = weigh(given, values, weight_kind, family)
    family = _fitted(family, observed, values, groups)
    if family.contrasts is not None:
        groups = group_rows(values, family.canonical(observed.response), observed.offset, observed.precision)
    (rows, weight), scales = merge_rows(groups, observed.weight), _scales(family, observed, groups)
    expected = Expectations(
        family.effective_rows(*_by_trial(family, observed.take(rows), weight)),
        scales.unit,
        family.slab_classes,
        family.multiplies,
        1 if family.contrasts is None else family.contrasts.shape[1],
    )
    term = build_term(("f", "X", "row"), schema, values.T.take(rows, axis=-1).T, weight, options, expected)
    likelihood = Likelihood(family, scales, weight_kind, beside.offset is not None)
    return Regression(replace(term, design=with_values(term.design, values)), likelihood, observed, groups)
