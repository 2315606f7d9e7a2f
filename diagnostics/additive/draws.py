"""The orders and coefficients of every draw, as dense labelled arrays built on request."""

from typing import Any

import numpy as np
import xarray as xr

from ...models.additive.posterior import Posterior
from ...models.additive.trace import as_trace, class_coords, read_posterior
from ...models.arguments import check_memory
from ...samplers.additive.kernels.design import block_widths
from .components import Component, pick_covariates

MOST_GIGABYTES = 4
_REMEDY = "Pick some with `covariates=`, or thin the trace with idata.sel(draw=slice(None, None, 10))."


def orders(fit: Any, covariates: Any = None, *, term: str | None = None) -> xr.DataArray:
    """Each covariate's order m_j in each draw, which is 0 when it is out.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    covariates : names or positions of columns, optional
        By default, all.
    term : str, optional
        Which term, if the model has several.

    Returns
    -------
    DataArray with dimensions (chain, draw, covariate)
    """
    posterior = read_posterior(fit, term)
    positions = pick_covariates(posterior.term, covariates)
    shape = len(posterior), len(positions)
    check_memory(f"The orders of {shape[1]:,} covariates", shape[0] * shape[1] / 2, MOST_GIGABYTES, _REMEDY)
    values = np.zeros(shape, np.int32)
    for column, component in _visited(posterior, positions):
        values[component.draws, column] = component.orders
    return by_draw(fit, values, "order", covariate=_names(posterior, positions))


def coefficients(fit: Any, covariates: Any = None, *, term: str | None = None) -> xr.DataArray:
    """The coefficients θ_jk of each draw, which are 0 beyond a covariate's order.

    A categorical column has one function per level. A column with gaps has "is missing" as its first function.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    covariates : names or positions of columns, optional
        By default, all.
    term : str, optional
        Which term, if the model has several.

    Returns
    -------
    DataArray with dimensions (chain, draw, covariate, function)
        The functions are numbered from 1, as in φ_1, ..., φ_K. Several classes add a last dimension, ``class``.
    """
    posterior = read_posterior(fit, term)
    positions = pick_covariates(posterior.term, covariates)
    functions = int(block_widths(posterior.term.design.layout[positions]).max(initial=1))
    shape = len(posterior), len(positions), functions, len(posterior.parts)
    check_memory(f"The coefficients of {shape[1]:,} covariates", float(np.prod(shape)), MOST_GIGABYTES, _REMEDY)
    values = np.zeros(shape)
    for column, component in _visited(posterior, positions):
        for place, part in enumerate(component.parts):
            values[part.draws, column, : part.coefficients.shape[1], place] = part.coefficients
    labels = {"covariate": _names(posterior, positions), "function": range(1, functions + 1), **by_class(posterior)}
    return by_draw(fit, values if posterior.by_class else values[..., 0], "coefficient", **labels)


def by_class(posterior: Posterior) -> dict[str, list[str]]:
    return class_coords(posterior.likelihood.family) if posterior.likelihood else {}


def by_draw(fit: Any, values: np.ndarray, name: str, **coords: Any) -> xr.DataArray:
    """Label an array whose first axis runs over the trace's draws, chain after chain."""
    draws = {dim: as_trace(fit)["posterior"][dim].to_numpy() for dim in ("chain", "draw")}
    values = values.reshape(*map(len, draws.values()), *values.shape[1:])
    return xr.DataArray(values, draws | coords, [*draws, *coords], name)


def _names(posterior: Posterior, positions: list[int]) -> list[str]:
    return [posterior.term.schema.names[position] for position in positions]


def _visited(posterior: Posterior, positions: list[int]) -> list[tuple[int, Component]]:
    columns = np.flatnonzero(posterior.inclusion[positions]).tolist()
    return [(column, Component.read(posterior, positions[column])) for column in columns]
