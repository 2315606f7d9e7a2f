"""A likelihood as the kernels hold it."""

from typing import NamedTuple

import numpy as np

from .jit import Floats, Integers, inlined

GAUSSIAN, BINOMIAL, POISSON, NEGATIVE_BINOMIAL, STUDENT_T, QUANTILE, GAMMA, EXTERNAL = range(8)
TWEEDIE, ORDINAL, MULTINOMIAL, HAZARDS = range(8, 12)
# Entries of Fit.noise: the scale, then the shapes.
SCALE, SHAPE = range(2)

_TWEEDIE_TERMS = 400


class Loss(NamedTuple):
    """A likelihood of the linear predictor ``baseline + f``, and of the noise's scale and shapes.

    Attributes
    ----------
    kind : int
    response, weight : (n,) arrays
        Row i counts ``weight[i]`` times.
    baseline : (n,) array, or for MULTINOMIAL one such after another, by class
        The known part of the predictor, `offset` included.
    root_precision : (n,) array
        What divides the scale in each row. For BINOMIAL, its square is the number of trials.
    offset : float
        The prior mean of the intercept.
    intercept_precision : float
        Of its prior; 0 if the chain draws no intercept.
    shape : array
        Student's degrees of freedom, the quantile's level, Tweedie's power, ORDINAL's gaps or HAZARDS' multipliers.
    shape_floor, shape_ceiling, shape_spread : float
        With a spread, the shapes are learned: their logarithms are normal about those of `shape`, within the limits.
    carry : float
        For noise that persists along the rows. The response, the baseline and f all stand for each row's value less
        `carry` times the one before.
    scale_floor, scale_spread : float
        The scale's prior is a half-normal of sd `scale_spread`, cut off below `scale_floor`. A spread of 0 fixes the
        scale at the floor.
    callback : int
        For EXTERNAL, the key in `CALLBACKS`.
    table, places, within : two-dimensional arrays
        What else a kind needs. Its own function says.
    """

    kind: int
    response: Floats
    weight: Floats
    baseline: Floats
    root_precision: Floats
    offset: float = 0.0
    intercept_precision: float = 0.0
    shape: Floats = np.zeros(1)
    scale_floor: float = 1.0
    scale_spread: float = 0.0
    shape_floor: float = 0.0
    shape_ceiling: float = np.inf
    shape_spread: float = 0.0
    carry: float = 0.0
    callback: int = 0
    table: Floats = np.zeros((0, 0))
    places: Integers = np.zeros((0, 0), np.int64)
    within: Floats = np.zeros((0, 0))


class Fit(NamedTuple):
    """What one chain needs to evaluate a loss.

    Attributes
    ----------
    noise : array indexed by SCALE and from SHAPE on
    slopes : (outputs, n) array
        The gradient in f at the last evaluation.
    by_row, by_shape : (outputs + 3, n) and (2, at least shapes + 3) arrays
        Scratch space.
    """

    noise: Floats
    slopes: Floats
    by_row: Floats
    by_shape: Floats


def allocate_fit(loss: Loss, outputs: int, rows: int) -> Fit:
    scratch = (
        np.zeros((outputs + 3, rows)),
        np.zeros((2, _TWEEDIE_TERMS if loss.kind == TWEEDIE else len(loss.shape) + 3)),
    )
    return Fit(np.r_[loss.scale_floor, loss.shape], np.zeros((outputs, rows)), *scratch)


@inlined
def is_quadratic(loss: Loss) -> bool:
    """Whether the loss is its own working likelihood, so that no move needs correcting."""
    return loss.kind == GAUSSIAN


@inlined
def may_separate(loss: Loss) -> bool:
    """Whether the data can fix the predictor's direction and leave its length free."""
    return loss.kind == BINOMIAL or loss.kind >= ORDINAL


def whiten(values: Floats, carry: float) -> Floats:
    """Each row's value, along the last axis, less `carry` times the one before."""
    whitened = np.array(values, dtype=float, order="C")
    if carry:
        whitened[..., 1:] -= carry * values[..., :-1]
    return whitened
