"""Updates of the noise's scale and shapes, given the function."""

import math

import numpy as np

from .correction import MOST_SHRINKS
from .factor import dimension
from .hazards import draw_hazards
from .jit import deferred, inner
from .loss import HAZARDS, SCALE, SHAPE, TWEEDIE, Loss, is_quadratic
from .losses import log_fit, log_noise_terms
from .prior import free_shape, function_precision
from .projection import compute_values
from .vectors import dot
from .workspace import PRECISION, TARGET_SQUARES, Workspace

_BRACKET = 3.0
# How many shapes a sweep updates.
_MOST_SHAPES = 4
# Tweedie's density is dear, and its noise hardly depends on the function, so only some sweeps update it.
_TWEEDIE_SHARE = 0.3


@inner
def residual_squares(work: Workspace, loss: Loss) -> float:
    """The weighted residual sum of squares, from the factor alone."""
    active, size = work.active, dimension(work.active)
    explained = 2 * dot(active.mean[:size], active.whitened) - dot(active.whitened[:size], active.whitened)
    for place in range(active.length[0]):
        block, start = active.block[place], active.start[place]
        base = free_shape(work.prior, max(block, 0))[0]
        for function in range(active.start[place + 1] - start):
            ridge = loss.intercept_precision
            if block >= 0:
                ridge = function_precision(work.prior, base, active.slab[place], function)
            explained += ridge * work.coefficients[start + function] ** 2
    return max(work.scalars[TARGET_SQUARES] - explained / work.scalars[PRECISION], 0.0)


@inner
def _log_noise_density(work: Workspace, loss: Loss, squares: float, entry: int) -> float:
    """The density of the logarithm of one entry of the noise."""
    value = work.fit.noise[entry]
    if entry == SCALE:
        is_inside, log_prior = value > loss.scale_floor, math.log(value) - 0.5 * (value / loss.scale_spread) ** 2
    else:
        is_inside = loss.shape_floor < value < loss.shape_ceiling
        log_prior = -0.5 * (math.log(value / loss.shape[entry - SHAPE]) / loss.shape_spread) ** 2
    if not is_inside:
        return -np.inf
    fit = -0.5 * squares / value**2 if is_quadratic(loss) else log_fit(loss, work.values, work.fit, False)
    return fit + log_noise_terms(loss, work.fit) + log_prior


@deferred
def _slice_noise(
    work: Workspace, loss: Loss, squares: float, entry: int, width: float, rng: np.random.Generator
) -> None:
    """Slice sampling (Neal, 2003) of the logarithm of one entry, from a bracket of fixed width."""
    noise, current = work.fit.noise, work.fit.noise[entry]
    level, low = _log_noise_density(work, loss, squares, entry) - rng.standard_exponential(), -width * rng.random()
    high = low + width
    for _ in range(MOST_SHRINKS):
        trial = low + (high - low) * rng.random()
        noise[entry] = current * math.exp(trial)
        if _log_noise_density(work, loss, squares, entry) > level:
            return
        low, high = (trial, high) if trial < 0 else (low, trial)
    noise[entry] = current


@inner
def move_noise(work: Workspace, loss: Loss, with_values: bool, rng: np.random.Generator) -> float:
    """Return a quadratic loss's residual sum of squares. `with_values` also leaves the function in ``work.values``."""
    squares, shapes = residual_squares(work, loss) if is_quadratic(loss) else math.nan, len(loss.shape)
    if with_values or (loss.scale_spread + loss.shape_spread > 0 and not is_quadratic(loss)):
        compute_values(work)
    if loss.kind == TWEEDIE and rng.random() > _TWEEDIE_SHARE:
        return squares
    if loss.scale_spread > 0:
        _slice_noise(work, loss, squares, SCALE, _BRACKET, rng)
    if loss.kind == HAZARDS:
        draw_hazards(loss, work.values, work.fit, rng)
    elif loss.shape_spread > 0:
        first = int(rng.random() * shapes)
        for index in range(first, first + min(shapes, _MOST_SHAPES)):
            _slice_noise(work, loss, squares, SHAPE + index % shapes, _BRACKET * loss.shape_spread, rng)
    return squares
