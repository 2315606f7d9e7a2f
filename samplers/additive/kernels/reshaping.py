"""The update of monotone curves, whose blends the other moves hold fixed.

A curve is taken out of the model, and its ramps are projected as a candidate. Their coefficients then have a Gaussian
working likelihood with all the other blocks integrated out, under which a step costs next to nothing.
"""

import math

import numpy as np

from .correction import remainder, slice_coefficients
from .factor import copy_active, dimension, factorize, place_of, remove, solve_coefficients
from .jit import Floats, deferred, inner
from .loss import Loss
from .neighbourhoods import enter, set_ridge, weigh_block
from .prior import free_shape, function_precision, is_monotone
from .projection import blend_candidate, project_functions, unblend
from .shapes import BLEND, LEAST_SHARE, RAMPS, draw_blend
from .vectors import add_multiple, copy_into, dot, total
from .workspace import REMAINDER, Workspace

_STEPS = 300
# The curves that a sweep offers to take in or out, on average.
_TOGGLES = 0.7
# The shares of steps that scale the whole curve, and that draw two ramps' split from its prior.
_SCALINGS, _FROM_PRIOR = 0.05, 0.45


@deferred
def draw_blends(work: Workspace, rng: np.random.Generator) -> None:
    """A curve that is out has its prior as its pseudo-prior."""
    for covariate in work.monotone:
        draw_blend(work.blends[covariate], rng)


@inner
def _exchange(gram: Floats, gradient: Floats, own: Floats, from_prior: bool, rng: np.random.Generator) -> None:
    """Move weight between two ramps, which leaves the amplitude as it is. `gradient` is kept up to date."""
    first, one = len(own) - RAMPS, int(rng.random() * RAMPS)
    # A ramp's neighbours are the most like it.
    other = (one + 1 + int(rng.random() * (RAMPS - 1)) * (rng.random() < 0.6)) % RAMPS
    i, j = first + one, first + other
    both, bend, log_ratio = own[i] + own[j], gram[i, i] + gram[j, j] - 2 * gram[i, j], 0.0
    if from_prior:
        left, right = rng.standard_gamma(BLEND[one]), rng.standard_gamma(BLEND[other])
        left, right = both * (left / (left + right)), both * (right / (left + right))
    else:
        step = 2.4 * rng.standard_normal() / math.sqrt(bend)
        left, right = own[i] + step, own[j] - step
    if not min(left, right) > LEAST_SHARE * total(own[first:]):
        return
    if not from_prior:
        log_ratio = (BLEND[one] - 1) * math.log(left / own[i]) + (BLEND[other] - 1) * math.log(right / own[j])
    step = left - own[i]
    if log_ratio + step * (gradient[i] - gradient[j] - 0.5 * step * bend) + rng.standard_exponential() > 0:
        own[i], own[j] = left, right
        add_multiple(gradient, -step, gram[i])
        add_multiple(gradient, step, gram[j])


@inner
def _rescale(gram: Floats, gradient: Floats, own: Floats, precision: float, rng: np.random.Generator) -> None:
    """Multiply the amplitude, or shift the coefficient of "is missing", by a random walk of random reach."""
    first, reach = len(own) - RAMPS, rng.standard_normal() * 0.01 ** rng.random()
    if first and rng.random() < 0.5:
        bend = gram[0, 0] + precision
        step = (gradient[0] - precision * own[0]) / bend + rng.standard_normal() / math.sqrt(bend)
        own[0] += step
        add_multiple(gradient, -step, gram[0])
        return
    ramps, gain, bend = own[first:], math.expm1(2 * reach), 0.0
    for ramp in range(RAMPS):
        bend += ramps[ramp] * dot(ramps, gram[first + ramp, first:])
    change = gain * (dot(ramps, gradient[first:]) - 0.5 * gain * bend - precision * total(ramps) ** 2 * (1 + gain / 2))
    if change + 2 * reach + rng.standard_exponential() > 0:
        for ramp in range(RAMPS):
            add_multiple(gradient, -gain * ramps[ramp], gram[first + ramp])
            ramps[ramp] *= 1 + gain


@inner
def _reshape(work: Workspace, place: int, rng: np.random.Generator) -> None:
    """Random steps on one curve's coefficients, reversible for the working posterior. It ends in the last place."""
    active, candidate = work.active, work.candidate
    block, slab = active.block[place], active.slab[place]
    width = free_shape(work.prior, block)[0]
    own = candidate.evidence[: unblend(work, place, candidate.evidence)]
    gram, gradient = candidate.schur, candidate.mean[: len(own)]
    remove(active, place)
    project_functions(work, block, len(own))
    for row in range(len(own)):
        gradient[row] = candidate.score[row] - dot(own, gram[row])
    for _ in range(_STEPS):
        level = rng.random()
        if level < _SCALINGS:
            _rescale(gram, gradient, own, function_precision(work.prior, width, slab, 0), rng)
        else:
            _exchange(gram, gradient, own, level < _SCALINGS + _FROM_PRIOR, rng)
    size, at_gap, amplitude = dimension(active), own[0], total(own[width - 1 :])
    for ramp in range(RAMPS):
        work.blends[block, ramp] = own[width - 1 + ramp] / amplitude
    blend_candidate(work, block, width - 1)
    enter(work, block, 1, slab, True, rng)
    last = size + width - 1
    active.whitened[size] = active.factor[size, size] * at_gap + active.factor[size, last] * amplitude
    active.whitened[last] = active.factor[last, last] * amplitude


@inner
def _log_chance_above_zero(mean: float) -> float:
    """Of a normal variable of variance 1."""
    if mean > -30:
        return math.log(0.5 * math.erfc(-mean / math.sqrt(2)))
    return math.log((1 - 1 / mean**2) / (-mean * math.sqrt(2 * math.pi))) - 0.5 * mean**2


@inner
def _draw_above_zero(mean: float, rng: np.random.Generator) -> float:
    while True:
        value = mean + rng.standard_normal() if mean > -1 else rng.standard_exponential() / -mean
        if value > 0 and (mean > -1 or rng.standard_exponential() > 0.5 * value**2):
            return value


@inner
def _toggle(work: Workspace, block: int, rng: np.random.Generator) -> bool:
    """Offer to take a curve in or out by the evidence on its own side of the wall, and say whether that stands.

    The other moves see both sides, so they would never drop a curve that the data oppose.
    """
    active, candidate, place = work.active, work.candidate, place_of(work.active, block)
    slab, width = active.slab[max(place, 0)], free_shape(work.prior, block)[0]
    if place >= 0:
        remove(active, place)
    chosen = weigh_block(work, block, 1, rng)
    if chosen.log_total == -np.inf:
        return False
    slab = slab if place >= 0 else chosen.slab
    factorize(candidate, set_ridge(candidate, work.prior, width, slab, 1))
    log_odds = chosen.log_total + _log_chance_above_zero(candidate.mean[width - 1])
    if place >= 0:
        return rng.standard_exponential() > log_odds
    enter(work, block, 1, slab, True, rng)
    active.whitened[dimension(active) - 1] = _draw_above_zero(candidate.mean[width - 1], rng)
    return rng.standard_exponential() > -log_odds


@inner
def _update(
    work: Workspace, loss: Loss, true_likelihood: bool, block: int, toggles: bool, rng: np.random.Generator
) -> None:
    before, stands = work.before_move.mean[:RAMPS], True
    copy_into(before, work.blends[block])
    copy_active(work.before_batch, work.active)
    if toggles:
        stands = _toggle(work, block, rng)
    else:
        _reshape(work, place_of(work.active, block), rng)
    value = remainder(work, loss, true_likelihood) if stands else -np.inf
    if value - work.scalars[REMAINDER] + rng.standard_exponential() > 0:
        work.scalars[REMAINDER] = value
    else:
        copy_into(work.blends[block], before)
        copy_active(work.active, work.before_batch)
        solve_coefficients(work.active, work.active.whitened, work.coefficients)


@deferred
def reshape_curves(work: Workspace, loss: Loss, true_likelihood: bool, rng: np.random.Generator) -> None:
    """Update the monotone curves, and then the other coefficients, which the walls could hold back."""
    # The state is loaded with these curves last, and they stay there, where a change of the others leaves them alone.
    active, free = work.active, 0
    for place in range(active.length[0]):
        free = free if is_monotone(work.prior, active.block[place]) else active.start[place + 1]
    work.scalars[REMAINDER] = remainder(work, loss, true_likelihood)
    for covariate in work.monotone:
        if not work.prior.forced[covariate] and rng.random() * len(work.monotone) < _TOGGLES:
            _update(work, loss, true_likelihood, covariate, True, rng)
        if place_of(active, covariate) >= 0:
            _update(work, loss, true_likelihood, covariate, False, rng)
    slice_coefficients(work, loss, true_likelihood, free, rng)
