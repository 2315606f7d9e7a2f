"""Predictions from a posterior of the ready model, in chunks of rows."""

import numpy as np

from ...samplers.additive.design import Design
from ...samplers.additive.jit import Floats
from .arguments import check_probability
from .regression import likelihood_of
from .trace import Posterior

_PREDICTIVE_DRAWS = 1000


def predict_mean(posterior: Posterior, design: Design) -> Floats:
    """The posterior mean of the mean, probability or quantile at each row."""
    family = likelihood_of(posterior.term)[0]
    if not family.is_discrete:
        return posterior.mean_predictor(design)
    return posterior.thinned(_PREDICTIVE_DRAWS).reduce(design, lambda values: family.inverse_link(values).mean(axis=0))


def predict_interval(posterior: Posterior, design: Design, prob: float, kind: str) -> Floats:
    """Equal-tailed intervals, as a (rows, 2) array."""
    family, tail = likelihood_of(posterior.term)[0], (1 - check_probability("prob", prob)) / 2
    if kind not in ("observation", "mean"):
        raise ValueError(f"`kind` must be 'observation' or 'mean', not {kind!r}.")
    if kind == "observation" and family.name == "quantile":
        raise ValueError(
            "The quantile loss does not model the noise, so it gives no interval for an observation. Use kind='mean' "
            "for the quantile's own uncertainty, or fit a lower and an upper quantile."
        )
    # Far tails need more draws.
    posterior = posterior.thinned(max(_PREDICTIVE_DRAWS, int(20 / tail)))
    rng, count = np.random.default_rng(0), len(posterior)
    # The same evenly spread noise at every row leaves little Monte Carlo error, and no dependence on the other rows.
    levels = (rng.permutation(count) + 0.5) / count
    low = min(int(tail * count), (count - 1) // 2)

    def ends(values: Floats) -> Floats:
        if kind == "observation" and family.is_discrete:
            values = family.law(values, posterior.scale[:, None]).rvs(size=values.shape, random_state=rng)
        elif kind == "observation":
            values += family.law(0, posterior.scale).ppf(levels)[:, None]
        ordered = np.ascontiguousarray(values.T, dtype=float)
        ordered.sort()
        bounds = ordered[:, [low, count - 1 - low]]
        return family.inverse_link(bounds) if kind == "mean" else bounds

    return posterior.reduce(design, ends)
