"""Score tests of effects that should be the same at all times, or at all cutpoints, and are not."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from ....samplers.additive.kernels.blocks import evaluate_blocks
from ....samplers.additive.kernels.functions import function_draws
from ....samplers.additive.kernels.jit import Floats, Integers
from ...families.survival import find_steps, sum_at_risk
from ...tables.events import EVENT
from .residuals import Residuals

# From the residuals and (rows, k) features, the score for each one's effect to drift, and its variance.
type Measure = Callable[[Residuals, Floats], tuple[Floats, Floats]]

_CHUNK_VALUES = 2**21


def find_drift(residuals: Residuals, measure: Measure) -> tuple[Integers, Floats, Floats]:
    """Covariates, with a normal score for the drift of each and its size, per standard deviation of both.

    A likely covariate is tested by its fitted curve. Each is also tested by its first function, since an effect that
    changes sign may not be in the model at all.
    """
    posterior, design = residuals.posterior, residuals.design
    (blocks, coefficients), likely = posterior.mean, np.flatnonzero(posterior.inclusion > 0.5)
    curves = [function_draws(design, blocks.take(blocks.block == position), coefficients)[0] for position in likely]
    usable = np.flatnonzero(posterior.term.prior.max_order)
    parts = np.array_split(usable, len(usable) * design.rows // _CHUNK_VALUES + 1)
    lines = (evaluate_blocks(design, part, 1)[:, 0] for part in parts)
    measured = [_measure_standardized(residuals, measure, np.reshape(curves, (-1, design.rows)))]
    measured += [_measure_standardized(residuals, measure, features) for features in lines]
    score, variance = np.hstack(measured)
    return np.r_[likely, usable], score / np.sqrt(variance + 1), score / (variance + 1)


def _measure_standardized(residuals: Residuals, measure: Measure, features: Floats) -> tuple[Floats, Floats]:
    """A few far values would make a score far from normal, so they are drawn in."""
    centred = features.T - features.mean(axis=1)
    return measure(residuals, np.clip(centred / (centred.std(axis=0) + 1e-300), -3, 3))


def _beyond_constant(trend: Floats, scores: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """From (steps, k) scores that are independent, that of a trend over the steps, given a constant effect."""
    shared, whole = trend @ variances, variances.sum(axis=0) + 1e-300
    return trend @ scores - shared / whole * scores.sum(axis=0), np.maximum(trend**2 @ variances - shared**2 / whole, 0)


def hazard_drift(residuals: Residuals, features: Floats) -> tuple[Floats, Floats]:
    """Grambsch and Therneau's test, against the rank of the time."""
    family: Any = residuals.family
    times, y, counted = np.array(family.times), residuals.y, residuals.weight * residuals.y[:, EVENT]
    risk = (residuals.weight * np.exp(residuals.fitted - residuals.fitted.max()))[:, None]
    at_risk, last = np.maximum(sum_at_risk(times, y, risk), 1e-12 * risk.sum()), find_steps(times, y)[0]
    mean = sum_at_risk(times, y, risk * features) / at_risk
    variance = np.clip(sum_at_risk(times, y, risk * features**2) / at_risk - mean**2, 0, 9)
    events, seen = np.bincount(last, counted)[: len(times)], np.zeros((len(times) + 1, features.shape[1]))
    np.add.at(seen, last[counted > 0], (counted[:, None] * features)[counted > 0])
    rank = 12**0.5 * ((events.cumsum() - events / 2) / events.sum() - 0.5)
    return _beyond_constant(rank, seen[:-1] - events[:, None] * mean, events[:, None] * variance)


def odds_drift(residuals: Residuals, features: Floats) -> tuple[Floats, Floats]:
    """The score for an effect to grow with the cutpoint, given a shift of each cutpoint and a constant effect."""
    family: Any = residuals.family
    gaps, rows = residuals.draws.shape.mean(axis=0), np.arange(len(residuals.y))
    cuts, chances = family.cutpoints(gaps), np.maximum(family.chances(residuals.fitted, gaps), 1e-12)
    below, steps = special.expit(cuts - residuals.fitted[:, None]), np.eye(len(cuts), len(cuts) + 1)
    # The slope of each class's log probability in each cutpoint, as a (rows, cuts, classes) array.
    slopes = (below * (1 - below))[..., None] * (steps - np.roll(steps, 1, axis=1)) / chances[:, None]
    scores = residuals.weight[:, None] * slopes[rows, :, residuals.y.astype(int)]
    information = np.einsum("i,ijc,ikc,ic->ijk", residuals.weight, slopes, slopes, chances, optimize=True)
    ways = np.column_stack([np.ones(len(cuts)), (cuts - cuts.mean()) / (cuts.std() or 1)])
    shared = np.einsum("ijw,if->fjw", information @ ways, features, optimize=True)
    explained = np.linalg.solve(information.sum(axis=0) + 1e-9 * np.eye(len(cuts)), shared)
    score = features.T @ scores @ ways - scores.sum(axis=0) @ explained
    variance = np.einsum("if,ivw->fvw", features**2, ways.T @ information @ ways, optimize=True) - shared.mT @ explained
    slope = variance[:, 0, 1] / (variance[:, 0, 0] + 1e-9)
    return score[:, 1] - slope * score[:, 0], np.maximum(variance[:, 1, 1] - slope * variance[:, 0, 1], 0)
