"""The losses that are a sum over rows of a function of one predictor.

Each ``_fit`` returns the terms that depend on f, and fills in their slopes. Each ``_terms`` returns those that depend
only on the scale and the shape.
"""

import math

from .elementary import exp, log, softplus
from .jit import Floats, deferred, deferred_sum, inlined
from .loss import SCALE, SHAPE, STUDENT_T, Fit, Loss
from .vectors import total

_NEGLIGIBLE = 1e-12


@inlined
def _columns(loss: Loss) -> tuple[Floats, Floats, Floats, Floats]:
    """Held outside a loop, they let it vectorise."""
    return loss.response, loss.weight, loss.baseline, loss.root_precision


@deferred_sum
def gaussian_fit(loss: Loss, values: Floats, noise: Floats, slopes: Floats) -> float:
    (y, weight, baseline, root_precision), inverse, fit = _columns(loss), 1 / noise[SCALE], 0.0
    for row in range(len(values)):
        error = y[row] - baseline[row] - values[row]
        slopes[row] = weight[row] * (root_precision[row] * inverse) ** 2 * error
        fit -= 0.5 * slopes[row] * error
    return fit


@deferred_sum
def student_fit(loss: Loss, values: Floats, noise: Floats, slopes: Floats) -> float:
    (y, weight, baseline, root_precision), degrees, fit = _columns(loss), noise[SHAPE], 0.0
    inverse = 1 / (noise[SCALE] * math.sqrt(degrees))
    for row in range(len(values)):
        sharpness = root_precision[row] * inverse
        error = (y[row] - baseline[row] - values[row]) * sharpness
        slopes[row] = weight[row] * sharpness * (degrees + 1) * error / (1 + error**2)
        fit -= weight[row] * log(1 + error**2)
    return 0.5 * (degrees + 1) * fit


@deferred_sum
def quantile_fit(loss: Loss, values: Floats, noise: Floats, slopes: Floats) -> float:
    (y, weight, baseline, root_precision), inverse, level, fit = _columns(loss), 1 / noise[SCALE], noise[SHAPE], 0.0
    for row in range(len(values)):
        error = y[row] - baseline[row] - values[row]
        slopes[row] = weight[row] * root_precision[row] * inverse * (level - 1 if error < 0 else level)
        fit -= slopes[row] * error
    return fit


@deferred
def location_terms(loss: Loss, noise: Floats) -> float:
    by_row, degrees = -math.log(noise[SCALE]), noise[SHAPE]
    if loss.kind == STUDENT_T:
        by_row += math.lgamma((degrees + 1) / 2) - math.lgamma(degrees / 2) - 0.5 * math.log(degrees)
    return total(loss.weight) * by_row


@deferred_sum
def binomial_fit(loss: Loss, values: Floats, slopes: Floats) -> float:
    (y, weight, baseline, root_trials), fit = _columns(loss), 0.0
    for row in range(len(values)):
        predictor, trials = baseline[row] + values[row], root_trials[row] ** 2
        log_odds_sum, chance = softplus(predictor)
        slopes[row] = weight[row] * (y[row] - trials * chance)
        fit += weight[row] * (y[row] * predictor - trials * log_odds_sum)
    return fit


@deferred_sum
def poisson_fit(loss: Loss, values: Floats, slopes: Floats) -> float:
    (y, weight, baseline, _), fit = _columns(loss), 0.0
    for row in range(len(values)):
        predictor = baseline[row] + values[row]
        mean = exp(predictor)
        slopes[row] = weight[row] * (y[row] - mean)
        fit += weight[row] * (y[row] * predictor - mean)
    return fit


@deferred_sum
def negative_binomial_fit(loss: Loss, values: Floats, noise: Floats, slopes: Floats) -> float:
    (y, weight, baseline, _), size, fit = _columns(loss), noise[SCALE] ** -2, 0.0
    log_size = math.log(size)
    for row in range(len(values)):
        predictor = baseline[row] + values[row]
        log_excess, share = softplus(predictor - log_size)
        slopes[row] = weight[row] * (y[row] - (y[row] + size) * share)
        fit += weight[row] * (y[row] * predictor - (y[row] + size) * log_excess)
    return fit


@deferred
def negative_binomial_terms(loss: Loss, noise: Floats) -> float:
    """``loss.table`` holds the distinct counts, and their weights."""
    size, terms = noise[SCALE] ** -2, 0.0
    for index in range(loss.table.shape[1]):
        count, weight = loss.table[0, index], loss.table[1, index]
        terms += weight * (math.lgamma(count + size) - math.lgamma(size) - count * math.log(size))
    return terms


@deferred_sum
def gamma_fit(loss: Loss, values: Floats, noise: Floats, slopes: Floats) -> float:
    (y, weight, baseline, root_precision), inverse, fit = _columns(loss), 1 / noise[SCALE], 0.0
    for row in range(len(values)):
        predictor, size = baseline[row] + values[row], weight[row] * (root_precision[row] * inverse) ** 2
        ratio = y[row] * exp(-predictor)
        slopes[row] = size * (ratio - 1)
        fit -= size * (predictor + ratio)
    return fit


@deferred
def gamma_terms(loss: Loss, noise: Floats) -> float:
    terms, size, constant = 0.0, 0.0, 0.0
    for row in range(len(loss.response)):
        if row == 0 or loss.root_precision[row] != loss.root_precision[row - 1]:
            size = (loss.root_precision[row] / noise[SCALE]) ** 2
            constant = size * math.log(size) - math.lgamma(size)
        terms += loss.weight[row] * (constant + size * log(loss.response[row]))
    return terms


@deferred_sum
def tweedie_fit(loss: Loss, values: Floats, noise: Floats, slopes: Floats) -> float:
    """y and the mean are in units of a typical amount."""
    (y, weight, baseline, root_precision), inverse, power, fit = _columns(loss), 1 / noise[SCALE], noise[SHAPE], 0.0
    of_ratio, of_rate = 1 / (1 - power), 1 / (2 - power)
    for row in range(len(values)):
        predictor, size = baseline[row] + values[row], weight[row] * (root_precision[row] * inverse) ** 2
        ratio, rate = y[row] * exp((1 - power) * predictor), exp((2 - power) * predictor)
        slopes[row] = size * (ratio - rate)
        fit += size * (of_ratio * ratio - of_rate * rate)
    return fit


@deferred
def tweedie_terms(loss: Loss, fit: Fit) -> float:
    """Dunn and Smyth's series over the number of gamma amounts, or where it is long, its saddlepoint expansion.

    ``loss.table`` holds the positive rows' log y, log precision and weight.
    """
    power, log_scale, heights, ratios = fit.noise[SHAPE], math.log(fit.noise[SCALE]), fit.by_shape[0], fit.by_shape[1]
    size, known, terms = (2 - power) / (power - 1), 0, 0.0
    shift, log_size = 2 * log_scale + math.log(2 - power), size * math.log(size)
    for index in range(loss.table.shape[1]):
        log_peak = (2 - power) * loss.table[0, index] + loss.table[1, index] - shift
        peak, log_ratio = exp(log_peak), (1 + size) * log_peak + log_size
        if peak > len(heights) / 2:
            spread = 1 / (peak * (2 - power))
            log_sum = peak / (power - 1) - 0.5 * log(2 * math.pi * spread) + power * (power - 3) * spread / 24
            terms += loss.table[2, index] * log_sum
            continue
        while known < min(peak + 8 * math.sqrt(peak) + 16, len(heights) - 1):
            known += 1
            heights[known] = -math.lgamma(known + 1) - math.lgamma(known * size)
            ratios[known] = math.exp(heights[known] - heights[known - 1])
        top, ratio, series, term = max(int(peak), 1), exp(log_ratio), 1.0, 1.0
        for count in range(top + 1, known + 1):
            term *= ratio * ratios[count]
            series += term
            if term < _NEGLIGIBLE:
                break
        term = 1.0
        for count in range(top, 1, -1):
            term /= ratio * ratios[count]
            series += term
        terms += loss.table[2, index] * (top * log_ratio + heights[top] + log(series))
    return terms
