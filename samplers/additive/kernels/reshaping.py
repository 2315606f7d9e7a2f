"""The update of monotone curves, whose blends the other moves hold fixed.

A curve is taken out of the model, and its ramps are projected as a candidate. Their coefficients then have a Gaussian
working likelihood with all the other blocks integrated out, under which a step costs next to nothing.
"""

import math

import numpy as np

from .correction import remainder, slice_coefficients
from .factor import copy_active, dimension, place_of, remove, solve_coefficients
from .jit import Floats, deferred, inner
from .loss import Loss
from .neighbourhoods import enter
from .prior import free_shape, function_precision
from .projection import blend_candidate, project_functions, unblend
from .shapes import BLEND, LEAST_SHARE, RAMPS, draw_blend
from .vectors import add_multiple, copy_into, dot, total
from .workspace import REMAINDER, Workspace

_STEPS = 300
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
    gram, gradient = candidate.schur, candidate.inverse[: len(own)]
    remove(active, place)
    project_functions(work, block, len(own))
    for row in range(len(own)):
        for column in range(row):
            gram[column, row] = gram[row, column]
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


@deferred
def reshape_curves(work: Workspace, loss: Loss, true_likelihood: bool, rng: np.random.Generator) -> None:
    """Update each active monotone curve, and then the other coefficients, which the walls could hold back."""
    active, free = work.active, dimension(work.active)
    work.scalars[REMAINDER] = remainder(work, loss, true_likelihood)
    for covariate in work.monotone:
        place = place_of(active, covariate)
        if place < 0:
            continue
        free -= active.start[place + 1] - active.start[place]
        before = work.before_move.mean[:RAMPS]
        copy_into(before, work.blends[covariate])
        copy_active(work.before_batch, active)
        _reshape(work, place, rng)
        value = remainder(work, loss, true_likelihood)
        if value - work.scalars[REMAINDER] + rng.standard_exponential() > 0:
            work.scalars[REMAINDER] = value
        else:
            copy_into(work.blends[covariate], before)
            copy_active(active, work.before_batch)
            solve_coefficients(active, active.whitened, work.coefficients)
    # The state is loaded with these curves last, where a change of the others leaves them alone.
    slice_coefficients(work, loss, true_likelihood, free, rng)
