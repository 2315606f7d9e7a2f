"""Predictions from a posterior of the ready model, in chunks of rows."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from ...samplers.additive.kernels.functions import mean_novelty
from ...samplers.additive.kernels.jit import Floats
from ..arguments import check_memory, check_probability
from ..families.classes import ClassFamily
from ..tables.schema import warn_user
from .likelihood import Likelihood, Rows
from .posterior import Posterior

_PREDICTIVE_DRAWS = 1000
# So far above its ceiling, a logarithm is cut off, which keeps every interval finite.
_HIGHEST_EXCESS = 20.0


def _tame(logarithms: Floats, ceiling: Floats) -> Floats:
    """Above the ceiling, their exponential goes on along its tangent."""
    return np.minimum(logarithms, ceiling) + np.log1p(np.maximum(logarithms - ceiling, 0))


def predict_mean(posterior: Posterior, rows: Rows) -> Floats:
    """The posterior mean of the mean, probability or quantile at each row."""
    likelihood = posterior.known_likelihood
    spread = likelihood.spread_at(rows.design)
    if likelihood.family.is_linear:
        return likelihood.mean(posterior.mean_predictor(rows), posterior.scale.mean(), None, spread)
    posterior, ceiling = posterior.thinned(_PREDICTIVE_DRAWS), rows.offset + likelihood.scales.ceiling
    is_logarithm, means = likelihood.family.multiplies, []
    # The few draws that follow a trend boldly would make up the whole mean of an exponential, so their mean goes in.
    trend = mean_novelty(rows.design, posterior.all_blocks, posterior.states) if is_logarithm else 0 * spread
    for part, values in posterior.predictor_chunks(rows, novelty=not is_logarithm):
        values = _tame(values + trend[part], ceiling[part]) if is_logarithm else values
        means.append(
            likelihood.mean(values, posterior.scale[:, None], posterior.shape[:, None], spread[part]).mean(axis=0)
        )
    return np.concatenate(means)


def predict_chances(posterior: Posterior, rows: Rows) -> Floats:
    """The posterior mean of each class's probability, as a (rows, classes) array."""
    family: Any = posterior.known_likelihood.family
    posterior = posterior.thinned(_PREDICTIVE_DRAWS)
    return posterior.reduce(rows, lambda _, values: family.chances(values, posterior.shape[:, None]).mean(axis=0))


def _standard_noise(likelihood: Likelihood, levels: Floats, shape: Floats) -> Floats:
    """Quantiles of a location family's noise, in units of its scale."""
    if likelihood.calibration is None:
        return likelihood.family.law(0, 1, shape).ppf(levels)
    scores, known = ndtri(levels), likelihood.calibration
    inside = np.clip(scores, known.scores[0], known.scores[-1])
    return np.interp(inside, known.scores, known.quantiles) * np.maximum(np.abs(scores) / known.scores[-1], 1)


def predict_interval(posterior: Posterior, rows: Rows, prob: float, kind: str) -> Floats:
    """Equal-tailed intervals, as a (rows, 2) array, or (rows, classes, 2) for the chances of classes."""
    likelihood, tail = posterior.known_likelihood, (1 - check_probability("prob", prob)) / 2
    family, spread = likelihood.family, likelihood.spread_at(rows.design)
    if kind not in ("observation", "mean", *["chances"] * isinstance(family, ClassFamily)):
        raise ValueError(f"`kind` must be 'observation' or 'mean', not {kind!r}.")
    if kind == "observation" and family.level:
        raise ValueError(
            "The quantile loss does not model the noise, so it gives no interval for an observation. Use kind='mean' "
            "for the quantile's own uncertainty, or fit a lower and an upper quantile."
        )
    if kind == "observation" and (family.beside_y or family.contrasts is not None):
        raise ValueError(f"family={family.name!r} gives no interval for an observation. Use kind='mean'.")
    if kind == "observation" and family.caveat:
        warn_user(family.caveat)
    # Far tails need more draws.
    posterior = posterior.thinned(max(_PREDICTIVE_DRAWS, int(20 / tail)))
    rng, count, scale, shape = (
        np.random.default_rng(0),
        len(posterior),
        posterior.scale[:, None],
        posterior.shape[:, None],
    )
    # The same evenly spread noise at every row leaves little Monte Carlo error, and no dependence on the other rows.
    levels = (rng.permutation(count) + 0.5) / count
    noise = _standard_noise(likelihood, levels, posterior.shape)[:, None] if family.is_location else 0.0
    doubt = likelihood.calibration.shift_error * ndtri(levels)[:, None] if likelihood.calibration else 0.0
    low, relative = min(int(tail * count), (count - 1) // 2), spread / np.sqrt(rows.precision)

    def ends(part: slice, values: Floats) -> Floats:
        np.minimum(values, rows.offset[part] + likelihood.scales.ceiling + _HIGHEST_EXCESS, out=values)
        if kind == "mean":
            values = likelihood.mean(
                values + doubt * spread[part] if likelihood.calibration else values, scale, shape, spread[part]
            )
        elif isinstance(family, ClassFamily) and kind == "chances":
            values = family.chances(values, shape)
        elif family.is_location:
            values = family.untransform(values + scale * noise * relative[part])
        else:
            law = family.law(values, scale * relative[part], shape)
            values = family.in_users_units(law.rvs(size=values.shape, random_state=rng))
        ordered = np.ascontiguousarray(np.moveaxis(values, 0, -1), dtype=float)
        ordered.sort()
        return ordered[..., [low, count - 1 - low]]

    return posterior.reduce(rows, ends)


def predict_survival(posterior: Posterior, rows: Rows, times: Floats, prob: float | None) -> Floats:
    """The posterior mean of the survival function, and with `prob` the ends of its bands, each by row and time."""
    family: Any = posterior.known_likelihood.family
    tail = None if prob is None else (1 - check_probability("prob", prob)) / 2
    posterior = posterior.thinned(_PREDICTIVE_DRAWS)
    baseline, count = (
        np.ascontiguousarray(family.cumulative_hazard(posterior.shape, times).T, np.float32),
        len(posterior),
    )
    check_memory(
        f"{rows.design.rows:,} survival functions at {len(times):,} times",
        3 * rows.design.rows * len(times),
        4,
        "Pass fewer rows or `times`.",
    )
    found = np.empty((3 if tail else 1, rows.design.rows, len(times)))
    for part, predictor in posterior.predictor_chunks(rows):
        risks = np.exp(np.ascontiguousarray(predictor.T, np.float32).clip(-60, 60))
        for index, hazard in enumerate(baseline):
            survival = np.exp(-hazard * risks)
            found[0, part, index] = survival.mean(axis=1)
            if tail:
                survival.sort()
                low = min(int(tail * count), (count - 1) // 2)
                found[1:, part, index] = survival[:, [low, count - 1 - low]].T
    return found
