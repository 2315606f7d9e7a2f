"""The losses of several classes, ordered or not. The response is each row's class, counted from 0."""

import math

from .elementary import exp, log, softplus
from .jit import Floats, deferred, deferred_sum
from .loss import SHAPE, Fit, Loss
from .vectors import add_combination, add_multiple, copy_into, fill

# The cutpoint beyond the first class and the last.
_FAR = 1e4


@deferred_sum
def multinomial_fit(loss: Loss, values: Floats, fit: Fit) -> float:
    """``loss.table`` holds each class's weights on the outputs, which are orthonormal contrasts."""
    (classes, outputs), rows, y, weight = loss.table.shape, values.shape[1], loss.response, loss.weight
    peak, sums, total = fit.by_row[classes], fit.by_row[classes + 1], 0.0
    fill(peak, -math.inf)
    fill(sums, 0.0)
    for label in range(classes):
        predictor = fit.by_row[label]
        copy_into(predictor, loss.baseline[label * rows :])
        add_combination(predictor, loss.table[label], values)
        for row in range(rows):
            peak[row] = max(peak[row], predictor[row])
            total += weight[row] * predictor[row] * (y[row] == label)
    for label in range(classes):
        odds = fit.by_row[label]
        for row in range(rows):
            odds[row] = exp(odds[row] - peak[row])
            sums[row] += odds[row]
    for row in range(rows):
        total -= weight[row] * (peak[row] + log(sums[row]))
        sums[row] = 1 / sums[row]
    for output in range(outputs):
        fill(fit.slopes[output], 0.0)
    for label in range(classes):
        residual = fit.by_row[label]
        for row in range(rows):
            residual[row] = weight[row] * ((y[row] == label) - residual[row] * sums[row])
        for output in range(outputs):
            add_multiple(fit.slopes[output], loss.table[label, output], residual)
    return total


@deferred_sum
def ordinal_fit(loss: Loss, values: Floats, fit: Fit) -> float:
    """The shapes are the gaps between the cutpoints.

    ``loss.table`` holds the weights under which the cutpoints have mean 0, and then each class's total weight.
    """
    cuts, gaps, centre = fit.by_shape[0], fit.noise[SHAPE:], 0.0
    cuts[0], cuts[1], cuts[len(gaps) + 2] = -_FAR, 0.0, _FAR
    for gap in range(len(gaps)):
        cuts[gap + 2] = cuts[gap + 1] + gaps[gap]
        centre += loss.table[0, gap + 1] * cuts[gap + 2]
    lower, upper, slopes, total = fit.by_row[0], fit.by_row[1], fit.slopes[0], 0.0
    y, weight, baseline = loss.response, loss.weight, loss.baseline
    for row in range(len(values)):
        lower[row], upper[row] = cuts[int(y[row])], cuts[int(y[row]) + 1]
    for row in range(len(values)):
        predictor = baseline[row] + values[row] + centre
        (under, below), (over, above) = softplus(lower[row] - predictor), softplus(predictor - upper[row])
        slopes[row] = weight[row] * (below - above)
        total -= weight[row] * (under + over)
    return total


@deferred
def log_gap_terms(loss: Loss, noise: Floats) -> float:
    terms = 0.0
    for gap in range(len(noise) - SHAPE):
        terms += loss.table[1, gap + 1] * math.log(-math.expm1(-noise[SHAPE + gap]))
    return terms
