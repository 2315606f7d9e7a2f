"""What the Gaussian working model leaves out of the target, and the updates that use the true density.

The log target is the working model's plus a remainder:
the walls of the ball and of amplitudes, and the true likelihood over the working one.
"""

import math

import numpy as np

from .factor import dimension, solve_coefficients
from .jit import deferred, inner
from .loss import Loss, may_separate
from .losses import log_fit
from .neighbourhoods import has_intercept
from .prior import is_monotone
from .projection import compute_values
from .vectors import copy_into, dot
from .workspace import CURVATURE, PRECISION, REMAINDER, Workspace

# After this many, a slice's bracket has shrunk to rounding error around the current point.
MOST_SHRINKS = 100
# The curvature is lognormal about the matching one, which is drawn toward 1 for a predictor that is near 0.
_LEAST_CURVATURE, _MOST_CURVATURE, _PRIOR_SQUARES = 0.02, 4.0, 4.0
_WIDEST_SPREAD, _SPREAD_IN_ERRORS = 0.25, 1.5


@deferred
def remainder(work: Workspace, loss: Loss, true_likelihood: bool) -> float:
    """Solve for the coefficients, and return the log target less the working model's log density."""
    active, prior, total = work.active, work.prior, 0.0
    solve_coefficients(active, active.whitened, work.coefficients)
    for place in range(active.length[0] if len(work.monotone) else 0):
        if is_monotone(prior, active.block[place]) and not work.coefficients[active.start[place + 1] - 1] > 0:
            return -np.inf
    if prior.radius[0] < np.inf:
        norm = 0.0
        for index in range(has_intercept(active), dimension(active)):
            norm += abs(work.coefficients[index])
            total += 0.5 * prior.precision[0, 0] * work.coefficients[index] ** 2
        if norm > prior.radius[0]:
            return -np.inf
    if true_likelihood:
        total -= compute_values(work)
        total += log_fit(loss, work.values, work.fit, False)
        if may_separate(loss):
            matching, spread = _curvature_law(work)
            total -= 0.5 * (math.log(work.scalars[CURVATURE] / matching) / spread) ** 2 + math.log(spread)
    return total


@inner
def _curvature_law(work: Workspace) -> tuple[float, float]:
    """The curvature that gives the working likelihood the true one's slope along the predictor, and a spread about it.

    The spread narrows as the data fix the predictor's length, which a wrong curvature would misplace.
    """
    gap, squares, precision = _PRIOR_SQUARES, _PRIOR_SQUARES, work.scalars[PRECISION]
    for output in range(len(work.values)):
        values = work.values[output]
        linear = precision * dot(values, work.products.slope[output])
        gap += linear - dot(values, work.fit.slopes[output])
        squares += (linear - precision * dot(values, work.pulls[output])) / work.scalars[CURVATURE]
    spread = min(_SPREAD_IN_ERRORS / math.sqrt(squares), _WIDEST_SPREAD)
    return min(max(gap / squares, _LEAST_CURVATURE), _MOST_CURVATURE), spread


@deferred
def draw_curvature(work: Workspace, loss: Loss, rng: np.random.Generator) -> float:
    """An auxiliary variable that lets the working likelihood follow the chain, and keeps the moves exact.

    The longer the predictor, the surer its rows and the flatter their likelihood. Under one fixed curvature, chains
    would seldom reach such states, and then stick there.
    """
    compute_values(work)
    log_fit(loss, work.values, work.fit, False)
    matching, spread = _curvature_law(work)
    return matching * math.exp(spread * rng.standard_normal())


@inner
def draw_ellipse(work: Workspace, rng: np.random.Generator) -> None:
    """Keep the whitened coefficients in ``before_move.whitened``, and a normal direction in ``before_move.mean``."""
    for index in range(dimension(work.active)):
        work.before_move.whitened[index] = work.active.whitened[index]
        work.before_move.mean[index] = rng.standard_normal()


@deferred
def slice_coefficients(work: Workspace, loss: Loss, true_likelihood: bool, size: int, rng: np.random.Generator) -> None:
    """Elliptical slice sampling (Murray, Adams & MacKay, 2010) of the first `size` coefficients."""
    mean, whitened = work.active.mean[:size], work.active.whitened[:size]
    current, direction = work.before_move.whitened[:size], work.before_move.mean[:size]
    draw_ellipse(work, rng)
    level = work.scalars[REMAINDER] - rng.standard_exponential()
    angle = 2 * math.pi * rng.random()
    low, high = angle - 2 * math.pi, angle
    for _ in range(MOST_SHRINKS):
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


@deferred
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
    for _ in range(MOST_SHRINKS if size else 0):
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
