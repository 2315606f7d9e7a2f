"""A covariate's curve as numbers, with pointwise and simultaneous bands."""

from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...models.additive.posterior import Posterior
from ...models.additive.trace import read_posterior
from ...models.arguments import check_memory, check_probability
from ...models.families.survival import Survival
from ...samplers.additive.kernels.jit import Floats
from .components import Component, join_classes, require_table, row_weights
from .draws import MOST_GIGABYTES
from .values import decode, encode, grid_of


class Band(NamedTuple):
    mean: Floats
    lower: Floats
    upper: Floats


def pointwise_band(draws: Floats, prob: float) -> Band:
    """Equal-tailed intervals for each column of a (draws, points) array."""
    return Band(draws.mean(axis=0), *np.quantile(draws, [(1 - prob) / 2, (1 + prob) / 2], axis=0))


def rank_band(draws: Floats, prob: float) -> Band:
    """The narrowest band from the k-th lowest to the k-th highest draw at each point that holds `prob` of them whole.

    This is Besag, Green, Higdon and Mengersen's (1995). It needs no normal shape, which a mixture of models lacks.
    """
    ordered = np.sort(draws, axis=0)

    def is_too_narrow(trimmed: int) -> bool:
        return ((draws >= ordered[trimmed]) & (draws <= ordered[-1 - trimmed])).all(axis=1).mean() < prob

    # It is never narrower than the pointwise band, even where many draws tie at zero.
    trimmed = bisect_left(range(1, int((1 - prob) / 2 * (len(draws) - 1)) + 1), True, key=is_too_narrow)
    return Band(draws.mean(axis=0), ordered[trimmed], ordered[-1 - trimmed])


def simultaneous_band(component: Component, draws: Floats, prob: float) -> Band:
    """The envelope of two rank bands: of all the draws, and of the quarter with the highest orders.

    Most draws smooth away what the data only hint at, so the first alone misses a true curve too often.
    """
    band, orders = rank_band(draws, prob), np.zeros(len(draws))
    orders[component.draws] = component.orders
    if (least := np.quantile(orders, 0.75, method="lower")) <= 1:
        return band
    rough = rank_band(draws[orders >= least], prob)
    return Band(band.mean, np.minimum(band.lower, rough.lower), np.maximum(band.upper, rough.upper))


def curve(
    fit: Any, name: Any, at: Any = None, *, prob: float = 0.9, scale: str = "link", term: str | None = None
) -> pd.DataFrame:
    """One covariate's function ψ_j, or its levels' effects, as `plot_components` draws them.

    Draws that leave the covariate out count as ψ_j = 0. If it is in a pair, ψ_j is its effect on the link scale
    averaged over its partner's training values; `plot_interaction` shows how the effect varies with them.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    name : name or position of a column
    at : value or list of values, optional
        Numbers, dates or labels, as in a table, with None for a gap. By default: a category's levels, in their order
        if they have one and otherwise by effect; the values of a column with up to 8; or up to 250 points over the
        range. A last row is for the gaps, if there are any. Beyond the range, the curve goes on as predictions do.
    prob : float
        Of both bands.
    scale : {"link", "response"}
        "link" gives ψ_j, which is centred on the training rows. "response" gives the mean, probability or quantile
        of y when the predictor is the intercept plus ψ_j: all other effects are at their average, and any offset is 0.
        For survival times, it is the hazard ratio to the average row.
    term : str, optional
        Which term, if the model has several.

    Returns
    -------
    DataFrame indexed by the values, and first by class if there are several
        ``mean``
        ``lower``, ``upper``
            The equal-tailed interval at each value.
        ``simultaneous_lower``, ``simultaneous_upper``
            A band that holds the curve at all these values at once, with a probability of at least `prob`. To allow for
            smoothing, it also holds that share of the roughest quarter of the draws.
    """
    if scale not in ("link", "response"):
        raise ValueError(f"`scale` must be 'link' or 'response', not {scale!r}.")
    prob, posterior = check_probability("prob", prob), require_table(read_posterior(fit, term))
    component = Component.read(posterior, *posterior.term.schema.positions([name], "name"))
    weight = row_weights(fit, posterior)
    values = grid_of(component, weight) if at is None else encode(component, at)
    what = f"{len(posterior):,} draws at {len(values):,} values"
    check_memory(what, 3 * len(posterior) * len(values) * len(posterior.parts), MOST_GIGABYTES, "Pass fewer in `at`.")
    draws = component.at(values)
    if scale == "response":
        draws = _responses(posterior, draws, weight)
    tables = []
    for own in np.moveaxis(np.atleast_3d(draws), -1, 0):
        _, lower, upper = simultaneous_band(component, own, prob)
        bands = pointwise_band(own, prob)._asdict() | {"simultaneous_lower": lower, "simultaneous_upper": upper}
        tables.append(pd.DataFrame(bands, decode(component, values)))
    return join_classes(posterior, tables)


def _responses(posterior: Posterior, draws: Floats, weight: Floats) -> Floats:
    likelihood, intercepts = posterior.known_likelihood, [part.intercept for part in posterior.parts]
    if isinstance(likelihood.family, Survival):
        return np.exp(draws)
    spread = np.average(likelihood.spread_at(posterior.term.design), weights=weight)
    predictor = draws + np.stack(intercepts, axis=-1).reshape(len(draws), 1, *draws.shape[2:])
    return likelihood.mean(predictor, posterior.scale[:, None], posterior.shape[:, None], spread)
