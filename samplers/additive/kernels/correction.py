"""What the Gaussian working model leaves out of the target, and the updates that use the true density.

The log target is the working model's plus a remainder: the ball's wall, and the true likelihood over the working one.
"""

import math

import numpy as np

from .factor import dimension, solve_coefficients
from .jit import add_multiple, copy_into, dot, inner
from .losses import Loss, is_quadratic, log_fit, log_scale_terms
from .neighbourhoods import has_intercept
from .prior import block_shape, function_precision
from .products import make_room, place_values
from .workspace import PRECISION, REMAINDER, SCALE, SHAPE, TARGET_SQUARES, TOTAL_WEIGHT, Workspace

# After this many, a slice's bracket has shrunk to rounding error around the current point.
_MOST_SHRINKS = 100


@inner
def compute_values(work: Workspace) -> float:
    """Fill ``work.values`` from the coefficients, and return their working log likelihood."""
    active, products, values = work.active, work.products, work.values
    make_room(products, dimension(active))
    for row in range(len(values)):
        values[row] = 0.0
    for place in range(active.length[0]):
        start, width = active.start[place], active.start[place + 1] - active.start[place]
        first = place_values(products, work.design, active.block[place], width)
        for function in range(width):
            add_multiple(values, work.coefficients[start + function], products.values[first + function])
    working = work.scalars[PRECISION] * (dot(values, products.target) - 0.5 * dot(values, values))
    for row in range(len(values)):
        values[row] = values[row] / products.root_weight[row] if products.root_weight[row] > 0 else 0.0
    return working


@inner
def remainder(work: Workspace, loss: Loss, true_likelihood: bool) -> float:
    """Solve for the coefficients, and return the log target less the working model's log density."""
    active, prior, total = work.active, work.prior, 0.0
    solve_coefficients(active, active.whitened, work.coefficients)
    if prior.radius[0] < np.inf:
        norm = 0.0
        for index in range(has_intercept(active), dimension(active)):
            norm += abs(work.coefficients[index])
            total += 0.5 * prior.precision[0, 0] * work.coefficients[index] ** 2
        if norm > prior.radius[0]:
            return -np.inf
    if true_likelihood:
        total -= compute_values(work)
        total += log_fit(loss, work.values, work.scalars[SCALE], work.scalars[SHAPE])
    return total


@inner
def draw_ellipse(work: Workspace, rng: np.random.Generator) -> None:
    """Keep the whitened coefficients in ``before_move.whitened``, and a normal direction in ``before_move.mean``."""
    for index in range(dimension(work.active)):
        work.before_move.whitened[index] = work.active.whitened[index]
        work.before_move.mean[index] = rng.standard_normal()


@inner
def slice_coefficients(work: Workspace, loss: Loss, true_likelihood: bool, rng: np.random.Generator) -> None:
    """Elliptical slice sampling (Murray, Adams & MacKay, 2010) around the working posterior."""
    size = dimension(work.active)
    mean, whitened = work.active.mean[:size], work.active.whitened[:size]
    current, direction = work.before_move.whitened[:size], work.before_move.mean[:size]
    draw_ellipse(work, rng)
    level = work.scalars[REMAINDER] - rng.standard_exponential()
    angle = 2 * math.pi * rng.random()
    low, high = angle - 2 * math.pi, angle
    for _ in range(_MOST_SHRINKS):
        cosine, sine = math.cos(angle), math.sin(angle)
        for index in range(size):
            whitened[index] = mean[index] + cosine * (current[index] - mean[index]) + sine * direction[index]
        value = remainder(work, loss, true_likelihood)
        if value > level:
            work.scalars[REMAINDER] = value
            return
        low, high = (angle, high) if angle < 0 else (low, angle)
        angle = low + (high - low) * rng.random()
    copy_into(whitened, current)


@inner
def slice_stretch(work: Workspace, loss: Loss, rng: np.random.Generator) -> None:
    """Slice sampling of a factor that multiplies the whole predictor (Liu & Sabatti's generalised Gibbs step).

    When classes are nearly separable, the data fix the predictor's direction but hardly its length.
    """
    active, size = work.active, dimension(work.active)
    mean, whitened, current = active.mean[:size], active.whitened[:size], work.before_move.whitened[:size]
    copy_into(current, whitened)
    origin = -loss.offset * active.factor[0, 0] * has_intercept(active)
    level = work.scalars[REMAINDER] + dot(whitened, mean) - 0.5 * dot(whitened, whitened) - rng.standard_exponential()
    width = 10 / math.sqrt(100 + dot(mean, mean))
    low = -width * rng.random()
    high = low + width
    for _ in range(_MOST_SHRINKS if size else 0):
        trial = low + (high - low) * rng.random()
        stretch = math.exp(trial)
        for index in range(size):
            whitened[index] = stretch * current[index]
        whitened[0] += (1 - stretch) * origin
        value = remainder(work, loss, True)
        if value + dot(whitened, mean) - 0.5 * dot(whitened, whitened) + size * trial > level:
            work.scalars[REMAINDER] = value
            return
        low, high = (trial, high) if trial < 0 else (low, trial)
    copy_into(whitened, current)


@inner
def residual_squares(work: Workspace, loss: Loss) -> float:
    """The weighted residual sum of squares, from the factor alone."""
    active, size = work.active, dimension(work.active)
    explained = 2 * dot(active.mean[:size], active.whitened) - dot(active.whitened[:size], active.whitened)
    for place in range(active.length[0]):
        block, start = active.block[place], active.start[place]
        base = block_shape(work.prior, max(block, 0))[0]
        for function in range(active.start[place + 1] - start):
            ridge = loss.intercept_precision
            if block >= 0:
                ridge = function_precision(work.prior, base, active.slab[place], function)
            explained += ridge * work.coefficients[start + function] ** 2
    return max(work.scalars[TARGET_SQUARES] - explained / work.scalars[PRECISION], 0.0)


@inner
def _log_noise_density(work: Workspace, loss: Loss, squares: float) -> float:
    """The density of the logarithms of the noise's scale and shape."""
    scale, shape = work.scalars[SCALE], work.scalars[SHAPE]
    if scale <= loss.scale_floor or (loss.shape_spread > 0 and shape <= loss.shape_floor):
        return -np.inf
    fit = -0.5 * squares / scale**2 if is_quadratic(loss) else log_fit(loss, work.values, scale, shape)
    log_prior = math.log(scale) - 0.5 * (scale / loss.scale_spread) ** 2
    if loss.shape_spread > 0:
        log_prior -= 0.5 * (math.log(shape / loss.shape) / loss.shape_spread) ** 2
    return fit + log_scale_terms(loss, work.scalars[TOTAL_WEIGHT], scale, shape) + log_prior


@inner
def slice_noise(work: Workspace, loss: Loss, squares: float, scalar: int, rng: np.random.Generator) -> None:
    """Slice sampling (Neal, 2003) of the logarithm of the SCALE or the SHAPE, from a bracket of fixed width."""
    current, level = work.scalars[scalar], _log_noise_density(work, loss, squares) - rng.standard_exponential()
    low = -3 * rng.random()
    high = low + 3
    for _ in range(_MOST_SHRINKS):
        trial = low + (high - low) * rng.random()
        work.scalars[scalar] = current * math.exp(trial)
        if _log_noise_density(work, loss, squares) > level:
            return
        low, high = (trial, high) if trial < 0 else (low, trial)
    work.scalars[scalar] = current
