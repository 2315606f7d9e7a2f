"""The log likelihood as the kernels see it: a built-in loss, or a call back into the user's PyMC model."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np

from .jit import Floats, entry, inlined, inner

GAUSSIAN, BERNOULLI, POISSON, NEGATIVE_BINOMIAL, STUDENT_T, QUANTILE, EXTERNAL = range(7)

# Compiled code cannot hold a Python function, so it holds a key to this. Each function returns the log likelihood, or,
# given True, fills in the slopes.
CALLBACKS: dict[int, Callable[[bool], float]] = {}


class Loss(NamedTuple):
    """A likelihood of the linear predictor ``offset + f`` and of a noise scale.

    Attributes
    ----------
    kind : int
    response, weight : (n,) arrays
        Row i counts ``weight[i]`` times.
    offset : float
        The prior mean of the intercept.
    intercept_precision : float
        Of its prior; 0 if the chain draws no intercept.
    shape : float
        Student's degrees of freedom, or the quantile's level.
    scale_floor, scale_spread : float
        The scale's prior is a half-normal of sd `scale_spread`, cut off below `scale_floor`. A spread of 0 fixes the
        scale at the floor.
    callback : int
        For EXTERNAL, the key in `CALLBACKS`.
    """

    kind: int
    response: Floats
    weight: Floats
    offset: float = 0.0
    intercept_precision: float = 0.0
    shape: float = 0.0
    scale_floor: float = 1.0
    scale_spread: float = 0.0
    callback: int = 0


def _call_back(key: int, for_slopes: bool) -> float:
    return CALLBACKS[key](for_slopes)


@numba.njit
def _external(key: int, for_slopes: bool) -> float:
    with numba.objmode(value="float64"):
        value = _call_back(key, for_slopes)
    return value


@inlined
def _row_fit(kind: int, response: float, predictor: float, scale: float, shape: float) -> tuple[float, float, float]:
    """The part of a row's log likelihood that depends on the predictor, as a, b and c in a + c log b."""
    if kind == BERNOULLI:
        return response * predictor - max(predictor, 0.0), 1 + math.exp(-abs(predictor)), -1.0
    if kind == POISSON:
        return response * predictor - math.exp(predictor), 1.0, 0.0
    if kind == NEGATIVE_BINOMIAL:
        return response * predictor, 1 + math.exp(predictor) * scale**2, -(response + scale**-2)
    error = (response - predictor) / scale
    if kind == STUDENT_T:
        return 0.0, 1 + error**2 / shape, -0.5 * (shape + 1)
    if kind == QUANTILE:
        return -error * (shape - (error < 0)), 1.0, 0.0
    return -0.5 * error**2, 1.0, 0.0


@inner
def log_fit(loss: Loss, values: Floats, scale: float) -> float:
    """The log likelihood of f = `values`, up to terms free of f."""
    if loss.kind == EXTERNAL:
        return _external(loss.callback, False)
    total, product, power = 0.0, 1.0, 0.0
    for row in range(len(loss.response)):
        plain, logged, power = _row_fit(loss.kind, loss.response[row], loss.offset + values[row], scale, loss.shape)
        total += loss.weight[row] * plain
        # Logarithms are most of the cost, so rows share one where they can.
        if loss.weight[row] == 1 and loss.kind != NEGATIVE_BINOMIAL and product < 1e100:
            product *= logged
        else:
            total += power * (loss.weight[row] * math.log(logged) + math.log(product))
            product = 1.0
    return total + power * math.log(product)


@inner
def log_scale_terms(loss: Loss, total_weight: float, scale: float) -> float:
    """The terms of the log likelihood that depend on the scale alone."""
    if loss.kind != NEGATIVE_BINOMIAL:
        return -total_weight * math.log(scale)
    size = scale**-2
    total = -total_weight * math.lgamma(size)
    for row in range(len(loss.response)):
        total += loss.weight[row] * (math.lgamma(loss.response[row] + size) - loss.response[row] * math.log(size))
    return total


@inlined
def _row_slope(loss: Loss, row: int, value: float, scale: float) -> float:
    response, predictor, weight = loss.response[row], loss.offset + value, loss.weight[row]
    if loss.kind == BERNOULLI:
        return weight * (response - 1 / (1 + math.exp(-predictor)))
    if loss.kind == POISSON:
        return weight * (response - math.exp(predictor))
    if loss.kind == NEGATIVE_BINOMIAL:
        return weight * (response - (response * scale**2 + 1) / (scale**2 + math.exp(-predictor)))
    error = (response - predictor) / scale
    if loss.kind == STUDENT_T:
        return weight * (loss.shape + 1) * error / (scale * (loss.shape + error**2))
    return weight * (loss.shape - (error < 0) if loss.kind == QUANTILE else error) / scale


@inner
def fill_slopes(loss: Loss, values: Floats, scale: float, slopes: Floats) -> None:
    """The slope of each row's log likelihood at f = `values`."""
    if loss.kind == EXTERNAL:
        _external(loss.callback, True)
        return
    for row in range(len(values)):
        slopes[row] = _row_slope(loss, row, values[row], scale)


@entry
def loss_gradient(loss: Loss, values: Floats, scale: float) -> Floats:
    """The slopes of a built-in loss."""
    slopes = np.empty(len(values))
    fill_slopes(loss, values, scale, slopes)
    return slopes
