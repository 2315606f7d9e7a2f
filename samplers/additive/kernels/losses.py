"""The log likelihood as the kernels see it: a built-in loss, or a call back into the user's PyMC model."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np

from .jit import Floats, entry, inlined, inner

GAUSSIAN, BERNOULLI, POISSON, NEGATIVE_BINOMIAL, STUDENT_T, QUANTILE, GAMMA, EXTERNAL = range(8)

# Compiled code cannot hold a Python function, so it holds a key to this. Each function returns the log likelihood, or,
# given True, fills in the slopes.
CALLBACKS: dict[int, Callable[[bool], float]] = {}


class Loss(NamedTuple):
    """A likelihood of the linear predictor ``baseline + f``, and of the noise's scale and shape.

    Attributes
    ----------
    kind : int
    response, weight : (n,) arrays
        Row i counts ``weight[i]`` times.
    baseline, root_precision : (n,) arrays
        The known part of the predictor, `offset` included, and what divides the scale in each row.
    offset : float
        The prior mean of the intercept.
    intercept_precision : float
        Of its prior; 0 if the chain draws no intercept.
    shape : float
        Student's degrees of freedom, or the quantile's level.
    shape_floor, shape_spread : float
        With a spread, the shape is learned: its logarithm is normal about that of `shape`, cut off below the floor.
    carry : float
        For noise that persists along the rows. The response, the baseline and f all stand for each row's value less
        `carry` times the one before.
    scale_floor, scale_spread : float
        The scale's prior is a half-normal of sd `scale_spread`, cut off below `scale_floor`. A spread of 0 fixes the
        scale at the floor.
    callback : int
        For EXTERNAL, the key in `CALLBACKS`.
    """

    kind: int
    response: Floats
    weight: Floats
    baseline: Floats
    root_precision: Floats
    offset: float = 0.0
    intercept_precision: float = 0.0
    shape: float = 0.0
    scale_floor: float = 1.0
    scale_spread: float = 0.0
    shape_floor: float = 0.0
    shape_spread: float = 0.0
    carry: float = 0.0
    callback: int = 0


@inlined
def is_quadratic(loss: Loss) -> bool:
    """Whether the loss is its own working likelihood, so that no move needs correcting."""
    return loss.kind == GAUSSIAN


@inlined
def may_separate(loss: Loss) -> bool:
    """Whether the data can fix the predictor's direction and leave its length free."""
    return loss.kind == BERNOULLI


def whiten(values: Floats, carry: float) -> Floats:
    """Each row's value, along the last axis, less `carry` times the one before."""
    whitened = np.array(values, dtype=float)
    if carry:
        whitened[..., 1:] -= carry * values[..., :-1]
    return whitened


def _call_back(key: int, for_slopes: bool) -> float:
    return CALLBACKS[key](for_slopes)


@numba.njit
def _external(key: int, for_slopes: bool) -> float:
    with numba.objmode(value="float64"):
        value = _call_back(key, for_slopes)
    return value


@inlined
def _row_fit(loss: Loss, row: int, value: float, scale: float, shape: float) -> tuple[float, float, float]:
    """The part of a row's log likelihood that depends on the predictor, as a, b and c in a + c log b."""
    kind, response, predictor = loss.kind, loss.response[row], loss.baseline[row] + value
    if kind == BERNOULLI:
        return response * predictor - max(predictor, 0.0), 1 + math.exp(-abs(predictor)), -1.0
    if kind == POISSON:
        return response * predictor - math.exp(predictor), 1.0, 0.0
    if kind == NEGATIVE_BINOMIAL:
        return response * predictor, 1 + math.exp(predictor) * scale**2, -(response + scale**-2)
    sharpness = loss.root_precision[row] / scale
    if kind == GAMMA:
        return -(sharpness**2) * (predictor + response * math.exp(-predictor)), 1.0, 0.0
    error = (response - predictor) * sharpness
    if kind == STUDENT_T:
        return 0.0, 1 + error**2 / shape, -0.5 * (shape + 1)
    if kind == QUANTILE:
        return -error * (shape - (error < 0)), 1.0, 0.0
    return -0.5 * error**2, 1.0, 0.0


@inner
def log_fit(loss: Loss, values: Floats, scale: float, shape: float) -> float:
    """The log likelihood of f = `values`, up to terms free of f."""
    if loss.kind == EXTERNAL:
        return _external(loss.callback, False)
    total, product, power = 0.0, 1.0, 0.0
    for row in range(len(loss.response)):
        plain, logged, power = _row_fit(loss, row, values[row], scale, shape)
        total += loss.weight[row] * plain
        # Logarithms are most of the cost, so rows share one where they can.
        if loss.weight[row] == 1 and loss.kind != NEGATIVE_BINOMIAL and product < 1e100:
            product *= logged
        else:
            total += power * (loss.weight[row] * math.log(logged) + math.log(product))
            product = 1.0
    return total + power * math.log(product)


@inner
def log_scale_terms(loss: Loss, total_weight: float, scale: float, shape: float) -> float:
    """The terms of the log likelihood that depend on the scale and the shape alone."""
    if loss.kind == NEGATIVE_BINOMIAL:
        size = scale**-2
        total = -total_weight * math.lgamma(size)
        for row in range(len(loss.response)):
            total += loss.weight[row] * (math.lgamma(loss.response[row] + size) - loss.response[row] * math.log(size))
        return total
    if loss.kind == GAMMA:
        total, size, constant = 0.0, 0.0, 0.0
        for row in range(len(loss.response)):
            if row == 0 or loss.root_precision[row] != loss.root_precision[row - 1]:
                size = (loss.root_precision[row] / scale) ** 2
                constant = size * math.log(size) - math.lgamma(size)
            total += loss.weight[row] * (constant + size * math.log(loss.response[row]))
        return total
    by_row = -math.log(scale)
    if loss.kind == STUDENT_T:
        by_row += math.lgamma((shape + 1) / 2) - math.lgamma(shape / 2) - 0.5 * math.log(shape)
    return total_weight * by_row


@inlined
def _row_slope(loss: Loss, row: int, value: float, scale: float, shape: float) -> float:
    response, predictor = loss.response[row], loss.baseline[row] + value
    if loss.kind == BERNOULLI:
        return response - 1 / (1 + math.exp(-predictor))
    if loss.kind == POISSON:
        return response - math.exp(predictor)
    if loss.kind == NEGATIVE_BINOMIAL:
        return response - (response * scale**2 + 1) / (scale**2 + math.exp(-predictor))
    sharpness = loss.root_precision[row] / scale
    if loss.kind == GAMMA:
        return sharpness**2 * (response * math.exp(-predictor) - 1)
    error = (response - predictor) * sharpness
    if loss.kind == STUDENT_T:
        return sharpness * (shape + 1) * error / (shape + error**2)
    return sharpness * (shape - (error < 0) if loss.kind == QUANTILE else error)


@inner
def fill_slopes(loss: Loss, values: Floats, scale: float, shape: float, slopes: Floats) -> None:
    """The slope of each row's log likelihood at f = `values`."""
    if loss.kind == EXTERNAL:
        _external(loss.callback, True)
        return
    for row in range(len(values)):
        slopes[row] = loss.weight[row] * _row_slope(loss, row, values[row], scale, shape)


@entry
def loss_gradient(loss: Loss, values: Floats, scale: float, shape: float) -> Floats:
    """The slopes of a built-in loss."""
    slopes = np.empty(len(values))
    fill_slopes(loss, values, scale, shape, slopes)
    return slopes
