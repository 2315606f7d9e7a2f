"""Whether a posterior presses against a limit of its model: the cap on |S|, the dictionary's size or the ball."""

import numpy as np
from scipy import fft

from ...samplers.additive.kernels.design import CURVE, FORM, MAX_ORDER, PERIODIC, SHAPE, Design
from ...samplers.additive.kernels.functions import functions_of
from ...samplers.additive.kernels.jit import Floats
from ...samplers.additive.kernels.losses import loss_gradient
from ...samplers.additive.kernels.scores import binned_sums
from ...samplers.additive.kernels.shapes import RAMPS
from .dictionaries import Splines
from .posterior import Posterior
from .regression import Regression
from .shapes import count_distinct

_MOST_AT_CAP = 0.01
_TAIL_FUNCTIONS = 2
_FALSE_ALARMS = 1e-4
_BINS, _CHUNK, _NEIGHBOURS = 768, 1024, 15
# As a share of the residual variance.
_LEAST_PATTERN = 0.04
# As shares of y's spread. What a fit with less noise leaves is too small to matter.
_LEAST_NOISE, _LEAST_RADIUS = 0.03, 0.25


def cap_binds(posterior: Posterior) -> bool:
    term = posterior.term
    at_cap = np.mean(posterior.sizes - len(term.forced) >= term.max_size)
    return term.max_size < len(term.prior.optional) and bool(at_cap > _MOST_AT_CAP)


def functions_needed(posterior: Posterior, regression: Regression | None) -> dict[int, int]:
    """How many functions each covariate that is short of them needs. With the `regression`, its residuals are read."""
    term = posterior.term
    if term.given_functions or len(term.design.table) <= _TAIL_FUNCTIONS + 1:
        return {}
    tops = term.design.layout[:, MAX_ORDER]
    leaning = np.any([_leans_on_the_tail(part) for part in posterior.parts], axis=0)
    needed = {position: 2 * int(tops[position]) for position in np.flatnonzero(leaning).tolist()}
    for position, count in (_left_in_residuals(posterior, regression) if regression else {}).items():
        needed[position] = max(count, needed.get(position, 0))
    most = {position: count_distinct(term.design, position) - 2 for position in needed}
    return {
        position: min(count, most[position]) for position, count in needed.items() if most[position] > tops[position]
    }


def _left_in_residuals(posterior: Posterior, regression: Regression) -> dict[int, int]:
    """An effect that is faster than every function, such as ten years of seasons, leaves no mark on the draws."""
    design, _, loss, unit = regression.target
    scale, rows = float(np.median(posterior.scale)), regression.distinct[0]
    if scale < _LEAST_NOISE * unit:
        return {}
    values = regression.loss_values(posterior.mean_predictor(regression.rows)[rows])
    residuals, found = loss_gradient(loss, values, scale, np.median(posterior.shape, axis=0)), {}
    span = 1 / (1 + 2 * Splines.margin) if posterior.term.dictionary_name == Splines.__name__ else 1.0
    for residual in residuals:
        found |= _find_oscillations(design, (residual - residual.mean()) / (residual.std() or 1), span)
    return found


def _find_oscillations(design: Design, residual: Floats, span: float) -> dict[int, int]:
    """Peaks of the residual's periodogram along each curve, whose range fills a share `span` of the table.

    A peak must stand above its own neighbourhood, so noise that persists is not taken for one.
    """
    curves, found = np.flatnonzero((design.layout[:, FORM] == CURVE) & (design.layout[:, MAX_ORDER] > 3)), {}
    least = max(np.log(len(design.layout) * _BINS / _FALSE_ALARMS), _LEAST_PATTERN * len(residual) / 2)
    for part in np.array_split(curves, len(curves) // _CHUNK + 1):
        sums = binned_sums(design, part, residual, _BINS).astype(np.float32)
        spectra = np.abs(np.asarray(fft.rfft(sums))[:, : _BINS // 5]) ** 2 / len(residual)
        for index in np.flatnonzero(spectra.max(axis=1, initial=0) > least):
            # Evenly spaced values repeat a peak at higher frequencies, so the first of the tallest counts.
            power = spectra[index]
            peak = int(np.argmax(power > 0.7 * power.max()))
            floor = np.median(power[max(peak - _NEIGHBOURS, 0) : peak + _NEIGHBOURS]) / np.log(2)
            # Two functions follow one cycle, and a few more let it sit anywhere at the ends.
            functions = int(2 * peak * (1 if design.layout[part[index], SHAPE] == PERIODIC else span))
            if power.max() > least * max(floor, 1) / 2 and functions >= design.layout[part[index], MAX_ORDER] - 2:
                found[int(part[index])] = int(1.2 * functions) + 8
    return found


def _leans_on_the_tail(posterior: Posterior) -> np.ndarray:
    """Whether each covariate uses its last functions, with coefficients large enough to matter."""
    term, blocks = posterior.term, posterior.blocks
    tops, covariates = term.design.layout[:, MAX_ORDER], len(term.schema.names)
    at_top = blocks.take(blocks.order > np.maximum(tops[blocks.block] - _TAIL_FUNCTIONS, 1))
    last = posterior.states[at_top.draw, at_top.start + at_top.width - 1]
    share = np.bincount(at_top.block, minlength=covariates) / len(posterior)
    squares = np.bincount(at_top.block, last**2, covariates) / len(posterior)
    # What the next functions could explain is worth having if it is 1% of the noise variance.
    noise = np.nan_to_num(np.median(posterior.scale), nan=0.3 * term.unit)
    return (share > 0.8) & (squares > 0.01 * max(noise, _LEAST_NOISE * term.unit) ** 2)


def ball_binds(posterior: Posterior) -> bool:
    """Under the prior, (‖θ‖₁ / C)^d is uniform. It crowds toward 1 when the data push outward."""
    term, blocks, likelihood = posterior.term, posterior.all_blocks, posterior.likelihood
    radius = term.prior.radius[0]
    # In a ball far smaller than y, the posterior is nearly the prior, and does not crowd.
    if likelihood and not term.given_functions and radius < _LEAST_RADIUS * likelihood.scales.unit:
        return True
    if np.isinf(radius) or len(blocks.draw) == 0:
        return False
    block, function = functions_of(blocks)
    draw = blocks.draw[block]
    norms, dimensions = (
        np.bincount(draw, np.abs(posterior.states[draw, blocks.start[block] + function])),
        np.bincount(
            blocks.draw, blocks.width - (RAMPS - 1) * np.isin(blocks.block, np.flatnonzero(term.prior.monotone))
        ),
    )
    return bool(np.sum((norms / radius)[dimensions > 0] ** dimensions[dimensions > 0]) / len(posterior) > 0.6)
