"""Whether a posterior presses against a limit of its model: the cap on |S|, the dictionary's size or the ball."""

import numpy as np
from scipy import stats

from ...samplers.additive.design import MAX_ORDER, Design, evaluate_blocks, residual_patterns
from ...samplers.additive.functions import functions_of
from ...samplers.additive.jit import Floats
from ...samplers.additive.losses import loss_gradient
from .regression import Regression, likelihood_of
from .trace import Posterior

_MOST_AT_CAP = 0.01
_TAIL_FUNCTIONS = 2
_FALSE_ALARMS = 1e-3
# As a share of the residual variance.
_LEAST_PATTERN = 0.1
# As shares of y's spread. What a fit with less noise leaves is too small to matter.
_LEAST_NOISE, _LEAST_RADIUS = 0.03, 0.25


def cap_binds(posterior: Posterior) -> bool:
    term = posterior.term
    at_cap = np.mean(posterior.sizes - len(term.forced) >= term.max_size)
    return term.max_size < len(term.prior.optional) and bool(at_cap > _MOST_AT_CAP)


def short_of_functions(posterior: Posterior, regression: Regression | None) -> list[str]:
    """The covariates whose effects need a larger dictionary. With the `regression`, its residuals are read too."""
    term = posterior.term
    if term.given_functions or len(term.design.table) <= _TAIL_FUNCTIONS + 1:
        return []
    binds = _leans_on_the_tail(posterior) | (regression is not None and _left_in_residuals(posterior, regression))
    return [term.schema.names[position] for position in np.flatnonzero(binds)]


def _left_in_residuals(posterior: Posterior, regression: Regression) -> np.ndarray:
    """An effect that is faster than every function, such as ten years of seasons, leaves no mark on the draws."""
    design, _, loss, unit = regression.target
    scale, functions = float(np.median(posterior.scale)), len(design.table)
    residual = loss_gradient(loss, posterior.mean_predictor(design) - loss.offset, scale)
    least_score = stats.norm.isf(_FALSE_ALARMS / len(design.layout))

    def has_pattern(design: Design, residual: Floats) -> np.ndarray:
        scores, covariances = residual_patterns(design, residual)
        return (scores > least_score) & (covariances > _LEAST_PATTERN * residual.var())

    found = has_pattern(design, residual) & (design.layout[:, MAX_ORDER] == functions) & (scale > _LEAST_NOISE * unit)
    for position in np.flatnonzero(found)[:, None]:
        # A pattern that the functions could follow is held back by the prior or the temperature instead.
        block = evaluate_blocks(design, position, functions + 1)[0].T
        alone = design._replace(
            **{field: getattr(design, field)[position] for field in ("columns", "layout", "mapping")}
        )
        found[position] = has_pattern(alone, residual - block @ np.linalg.lstsq(block, residual)[0])
    return found


def _leans_on_the_tail(posterior: Posterior) -> np.ndarray:
    """Whether each covariate uses the last functions, with coefficients large enough to matter."""
    term, blocks = posterior.term, posterior.blocks
    functions = len(term.design.table)
    at_top = np.flatnonzero(blocks.order > functions - _TAIL_FUNCTIONS)
    covariates = len(term.schema.names)
    last = posterior.states[blocks.draw[at_top], blocks.start[at_top] + blocks.width[at_top] - 1]
    share = np.bincount(blocks.covariate[at_top], minlength=covariates) / len(posterior)
    squares = np.bincount(blocks.covariate[at_top], last**2, covariates) / len(posterior)
    # What the next functions could explain is worth having if it is 1% of the noise variance.
    noise = np.nan_to_num(np.median(posterior.scale), nan=0.3 * term.unit)
    return (share > 0.8) & (squares > 0.01 * max(noise, _LEAST_NOISE * term.unit) ** 2)


def ball_binds(posterior: Posterior) -> bool:
    """Under the prior, (‖θ‖₁ / C)^d is uniform. It crowds toward 1 when the data push outward."""
    term, blocks = posterior.term, posterior.blocks
    radius = term.prior.radius[0]
    # In a ball far smaller than y, the posterior is nearly the prior, and does not crowd.
    if term.regression and not term.given_functions and radius < _LEAST_RADIUS * likelihood_of(term)[1].unit:
        return True
    if np.isinf(radius) or len(blocks.draw) == 0:
        return False
    block, function = functions_of(blocks)
    draw = blocks.draw[block]
    norms, dimensions = (
        np.bincount(draw, np.abs(posterior.states[draw, blocks.start[block] + function])),
        np.bincount(draw),
    )
    return bool(np.sum((norms / radius)[dimensions > 0] ** dimensions[dimensions > 0]) / len(posterior) > 0.6)
