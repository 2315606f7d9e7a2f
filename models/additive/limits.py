"""Whether a posterior presses against a limit of its model: the cap on |S|, the dictionary's size or the ball."""

import numpy as np

from ...samplers.additive.functions import functions_of
from .regression import likelihood_of
from .trace import Posterior

_MOST_AT_CAP = 0.01
_TAIL_FUNCTIONS = 2
_LEAST_RADIUS = 0.25


def cap_binds(posterior: Posterior) -> bool:
    term = posterior.term
    at_cap = np.mean(posterior.sizes - len(term.forced) >= term.max_size)
    return term.max_size < len(term.prior.optional) and bool(at_cap > _MOST_AT_CAP)


def short_of_functions(posterior: Posterior) -> list[str]:
    """The covariates that use the last functions of the dictionary, with coefficients large enough to matter."""
    term, blocks = posterior.term, posterior.blocks
    functions = len(term.design.table)
    if term.given_functions or functions <= _TAIL_FUNCTIONS + 1:
        return []
    at_top = np.flatnonzero(blocks.order > functions - _TAIL_FUNCTIONS)
    covariates = len(term.schema.names)
    last = posterior.states[blocks.draw[at_top], blocks.start[at_top] + blocks.width[at_top] - 1]
    share = np.bincount(blocks.covariate[at_top], minlength=covariates) / len(posterior)
    squares = np.bincount(blocks.covariate[at_top], last**2, covariates) / len(posterior)
    # What the next functions could explain is worth having if it is 1% of the noise variance.
    noise = np.nan_to_num(np.median(posterior.scale), nan=0.3 * term.unit)
    binds = (share > 0.8) & (squares > 0.01 * max(noise, 0.03 * term.unit) ** 2)
    return [term.schema.names[position] for position in np.flatnonzero(binds)]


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
