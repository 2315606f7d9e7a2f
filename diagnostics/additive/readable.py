"""A trace for people, and for ArviZ's own functions."""

from typing import Any

import numpy as np
import xarray as xr

from ...models.additive.trace import as_trace, find_regression, read_posterior, terms_in
from .components import Component, pick_covariates, row_weights
from .draws import by_draw
from .predictive import predictive_trace
from .selection import rank_covariates


def to_arviz(fit: Any, covariates: Any = None, *, term: str | None = None) -> xr.DataTree:
    """A trace with no packed state, on which ``az.summary``, ``az.plot_trace``, ``az.loo`` and the rest work directly.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    covariates : names or positions of columns, optional
        By default, the median-probability model, most probable first, or if that is empty, the most probable one.
    term : str, optional
        Which term, if the model has several.

    Returns
    -------
    DataTree
        ``posterior`` holds the model's variables, but for the terms' states and values, and by ``covariate``:
        ``inclusion`` (0 or 1) and ``effect`` (the standard deviation of ψ_j over the rows, 0 when it is out). For the
        ready model and the estimators, the other groups are those of `predictive_trace`, whose thinning it shares. For
        your own model, they are the trace's.
    """
    trace, posterior = as_trace(fit), read_posterior(fit, term)
    likely = rank_covariates(posterior)[: max(np.count_nonzero(posterior.inclusion >= 0.5), 1)].tolist()
    positions = likely if covariates is None else list(dict.fromkeys(pick_covariates(posterior.term, covariates)))
    components, weight = [Component.read(posterior, position) for position in positions], row_weights(fit, posterior)
    inclusion, effect = np.zeros((len(posterior), len(positions)), np.int8), np.zeros((len(posterior), len(positions)))
    for column, component in enumerate(components):
        inclusion[component.draws, column], effect[:, column] = 1, component.effect_draws(weight)
    names = [component.name for component in components]
    readable = predictive_trace(trace) if find_regression(trace, posterior) else trace.drop_nodes("constant_data")
    packed = [key for name in terms_in(trace) for key in (f"{name}_state", f"{name}_state_dim_0", name)]
    draws = readable["posterior"].to_dataset().drop_vars(packed + ["mu"] * bool(posterior.likelihood), errors="ignore")
    by_name = {"inclusion": inclusion, "effect": effect}
    readable["posterior"] = draws.assign(
        {
            name: by_draw(trace, values, name, covariate=names).sel(draw=draws["draw"])
            for name, values in by_name.items()
        }
    )
    return readable
