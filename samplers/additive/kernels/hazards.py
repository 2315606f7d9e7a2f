"""Proportional hazards. The baseline is constant on each piece of a clock, with a gamma prior that integrates out.

The response says whether a row ends in an event. The rows of ``loss.places`` and ``loss.within`` are the piece in which
it ends and starts, and how far into that piece.
"""

import math

import numpy as np

from .elementary import exp
from .jit import Floats, deferred, deferred_sum
from .loss import SHAPE, Fit, Loss
from .vectors import fill

# Rows of Loss.table, by piece: its length, and the gamma posterior's shape and rate before any exposure.
LENGTH, EVENTS, RATE = range(3)
END, START = range(2)


@deferred_sum
def hazards_fit(loss: Loss, values: Floats, fit: Fit) -> float:
    """It leaves the baseline's posterior means in the shapes."""
    risk, slopes, means, total = fit.by_row[0], fit.slopes[0], fit.noise[SHAPE:], 0.0
    event, weight, baseline, table = loss.response, loss.weight, loss.baseline, loss.table
    for row in range(len(values)):
        risk[row], slopes[row] = weight[row] * exp(baseline[row] + values[row]), weight[row] * event[row]
        total += slopes[row] * values[row]
    whole, partial = fit.by_shape[0], fit.by_shape[1]
    fill(whole, 0.0)
    fill(partial, 0.0)
    for side in range(len(loss.places)):
        places, within, sign = loss.places[side], loss.within[side], 1 - 2 * side
        for row in range(len(values)):
            whole[places[row]] += sign * risk[row]
            partial[places[row]] += sign * risk[row] * within[row]
    at_risk = 0.0
    for piece in range(len(means) - 1, -1, -1):
        rate = table[RATE, piece] + max(partial[piece] + at_risk * table[LENGTH, piece], 0.0)
        means[piece], at_risk = table[EVENTS, piece] / rate, at_risk + whole[piece]
        total -= table[EVENTS, piece] * math.log(rate)
    before = fit.by_shape[0]
    before[0] = 0.0
    for piece in range(len(means)):
        before[piece + 1] = before[piece] + means[piece] * table[LENGTH, piece]
    for side in range(len(loss.places)):
        places, within, sign = loss.places[side], loss.within[side], 1 - 2 * side
        for row in range(len(values)):
            slopes[row] -= sign * risk[row] * (before[places[row]] + means[places[row]] * within[row])
    return total


@deferred
def draw_hazards(loss: Loss, values: Floats, fit: Fit, rng: np.random.Generator) -> None:
    hazards_fit(loss, values[0], fit)
    for piece in range(len(fit.noise) - SHAPE):
        fit.noise[SHAPE + piece] *= rng.standard_gamma(loss.table[EVENTS, piece]) / loss.table[EVENTS, piece]
