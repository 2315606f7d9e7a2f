"""Bound what single rows can decide: leave them out, or give them less precision.

Each function takes the observations as the user gave them, and returns None if it has nothing to change.
"""

import numpy as np

from ..observations import Observations, is_continuous
from ..regression import Regression
from .residuals import Residuals
from .spread import column_chances
from .tails import cap_precisions, cut_off

_SETTLED_CAP = 0.5


def _leave_out(given: Observations, regression: Regression, rows: np.ndarray) -> Regression | None:
    """The regression without just these rows and their repeats, or None if it is so already."""
    is_out = np.isin(regression.groups, regression.groups[rows]) & (given.weight > 0)
    if (left_out := tuple(np.flatnonzero(is_out).tolist())) == regression.likelihood.left_out:
        return None
    observed = regression.observed._replace(weight=given.weight * ~is_out)
    return regression.with_noise(observed, left_out=left_out, spread=None)


def without_wild_values(given: Observations, regression: Regression) -> Regression | None:
    """A few columns can fit one wild y between them, and hide it. So it starts out, unless a column explains it."""
    rows, family = regression.distinct[0], regression.family
    y = family.transform(given.response[rows]) - given.offset[rows]
    if not is_continuous(y):
        return None
    wild = cut_off(y)
    if len(wild) > 1:
        # One column must explain both halves of them, since some column fits any one row by chance.
        marks = np.isin(np.arange(len(y)), wild) * np.sign(y - np.median(y))
        halves = (np.where(np.isin(np.arange(len(y)), half), 0, marks) for half in (wild[::2], wild[1::2]))
        chances = [column_chances(regression.target.design, (part - part.mean()) / part.std()) for part in halves]
        if np.maximum(*chances).min() < 0.05:
            return None
    return _leave_out(given, regression, rows[wild])


def trim(given: Observations, residuals: Residuals) -> Regression | None:
    """Leave out the rows beyond the outermost gap, and bring back any that a better fit explains."""
    regression, posterior = residuals.regression, residuals.posterior
    out = np.array(regression.likelihood.left_out, np.int64)
    if len(out):
        rows = regression.rows.take(out)
        draws, relative = posterior.predictor(rows), regression.likelihood.spread_at(rows.design)
        sd = np.sqrt((posterior.scale.mean() * relative) ** 2 / rows.precision + draws.var(axis=0))
        errors = np.abs(regression.family.transform(given.response[out]) - draws.mean(axis=0)) / sd
        out = out[errors > 1.3 * np.abs(np.delete(residuals.errors, residuals.outliers)).max()]
    return _leave_out(given, regression, np.r_[out, residuals.rows[residuals.outliers]])


def cap(given: Observations, residuals: Residuals) -> Regression | None:
    """The first caps ignore the fit, which has followed the largest values. Later ones follow the capped fit."""
    regression, precision = residuals.regression, given.precision
    if regression.likelihood.capped:
        errors = residuals.raw - residuals.unseen
    else:
        errors = residuals.family.transform(residuals.y) - given.offset[residuals.rows]
        errors -= np.median(errors)
    is_heaped = np.zeros(len(errors), bool) if residuals.heap is None else residuals.heap
    by_group = np.ones(regression.groups.max() + 1)
    by_group[regression.groups[residuals.rows]] = cap_precisions(errors * np.sqrt(precision[residuals.rows]), is_heaped)
    factors = by_group[regression.groups]
    if np.abs(factors - regression.observed.precision / precision).max() < _SETTLED_CAP:
        return None
    observed = regression.observed._replace(precision=precision * factors)
    return regression.with_noise(observed, capped=tuple(np.flatnonzero(factors < 1).tolist()))
