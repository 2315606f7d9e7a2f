"""The log likelihood and its gradient: a built-in loss, or a call back into the user's PyMC model."""

from collections.abc import Callable

import numba
import numpy as np

from . import row_losses as rows
from .class_losses import log_gap_terms, multinomial_fit, ordinal_fit
from .hazards import hazards_fit
from .jit import Floats, deferred, deferred_allocating, entry
from .loss import (
    BINOMIAL,
    EXTERNAL,
    GAMMA,
    HAZARDS,
    MULTINOMIAL,
    NEGATIVE_BINOMIAL,
    ORDINAL,
    POISSON,
    QUANTILE,
    STUDENT_T,
    TWEEDIE,
    Fit,
    Loss,
    allocate_fit,
)
from .reference import by_reference

# Compiled code cannot hold a Python function, so it holds a key to this. Each function returns the log likelihood, or,
# given True, fills in the slopes.
CALLBACKS: dict[int, Callable[[bool], float]] = {}


def _call_back(key: int, for_slopes: bool) -> float:
    return CALLBACKS[key](for_slopes)


@deferred_allocating
def _external(key: int, for_slopes: bool) -> float:
    with numba.objmode(value="float64"):
        value = _call_back(key, for_slopes)
    return value


@deferred
def log_fit(loss: Loss, values: Floats, fit: Fit, for_slopes: bool) -> float:
    """The log likelihood of f = `values`, up to terms free of f. Its gradient goes to ``fit.slopes``.

    The user's model is asked only for the one that is wanted.
    """
    kind, single, slopes = loss.kind, values[0], fit.slopes[0]
    if kind == EXTERNAL:
        return _external(loss.callback, for_slopes)
    if kind == MULTINOMIAL:
        return multinomial_fit(loss, values, fit)
    if kind == ORDINAL:
        return ordinal_fit(loss, single, fit)
    if kind == HAZARDS:
        return hazards_fit(loss, single, fit)
    if kind == BINOMIAL:
        return rows.binomial_fit(loss, single, slopes)
    if kind == POISSON:
        return rows.poisson_fit(loss, single, slopes)
    if kind == NEGATIVE_BINOMIAL:
        return rows.negative_binomial_fit(loss, single, fit.noise, slopes)
    if kind == GAMMA:
        return rows.gamma_fit(loss, single, fit.noise, slopes)
    if kind == TWEEDIE:
        return rows.tweedie_fit(loss, single, fit.noise, slopes)
    if kind == STUDENT_T:
        return rows.student_fit(loss, single, fit.noise, slopes)
    if kind == QUANTILE:
        return rows.quantile_fit(loss, single, fit.noise, slopes)
    return rows.gaussian_fit(loss, single, fit.noise, slopes)


@deferred
def log_noise_terms(loss: Loss, fit: Fit) -> float:
    """The terms of the log likelihood that depend on the scale and the shapes alone."""
    if loss.kind == NEGATIVE_BINOMIAL:
        return rows.negative_binomial_terms(loss, fit.noise)
    if loss.kind == GAMMA:
        return rows.gamma_terms(loss, fit.noise)
    if loss.kind == TWEEDIE:
        return rows.tweedie_terms(loss, fit)
    if loss.kind == ORDINAL:
        return log_gap_terms(loss, fit.noise)
    return rows.location_terms(loss, fit.noise)


@entry
def _evaluate(loss: Loss, values: Floats, fit: Fit) -> None:
    log_fit(by_reference(loss), values, by_reference(fit), True)


def loss_gradient(loss: Loss, values: Floats, scale: float, shape: Floats | float) -> Floats:
    """The slopes of a built-in loss at `values` of shape (n,) or (outputs, n)."""
    stacked = np.array(values, dtype=float, order="C", ndmin=2)
    fit = allocate_fit(loss, *stacked.shape)
    fit.noise[:] = np.r_[scale, shape]
    _evaluate(loss, stacked, fit)
    return fit.slopes.reshape(values.shape)
