"""Trace and rank plots of the quantities whose meaning does not shift between draws."""

from collections.abc import Sequence
from typing import Any

import arviz as az
import numpy as np
from matplotlib.axes import Axes

from ..models.additive.trace import as_trace, read_posterior, terms_in
from ..models.tables.schema import list_names
from ..samplers.additive.convergence import measure_mixing
from ..samplers.additive.kernels.jit import Floats
from .additive.components import Component, pick_to_plot, row_weights
from .additive.predictive import spaced_draws
from .figures import arviz_layout, grid_shape, new_panels, open_frame, plain, quiet_arviz
from .variables import entries

_MOST_ENTRIES = 12
_LEAST_RANKED = 20
_MOST_RANKED = 500
_SIMULATIONS = 1000


def plot_trace(
    fit: Any, var_names: str | Sequence[str] | None = None, *, covariates: Any = None, term: str | None = None
) -> dict[str, Axes]:
    """Each chain's draws, in order. A constant, as a well-determined size often is, gives a flat line.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    var_names : str or list of str, optional
        By default, the scalars. A variable with more than 12 entries shows the 12 on which the chains differ most.
    covariates : names or positions of columns, optional
        Adds a panel for each one's effect: the standard deviation of ψ_j over the rows, which is 0 when it is out.
    term : str, optional
        Which term `covariates` belong to, if the model has several.

    Returns
    -------
    dict from each quantity's name to its Axes
    """
    quantities = _quantities(fit, var_names, covariates, term)
    # Panels are numbered for ArviZ, since a DataTree takes a "/" in a name for a path.
    numbered = {f"panel{place}": draws for place, draws in enumerate(quantities.values())}
    _, columns, size = grid_shape(len(quantities))
    options: Any = {"visuals": {"trace": {"width": 0.6, "alpha": 0.7}, "divergence": False, "xlabel": False}}
    with quiet_arviz():
        drawn = az.plot_trace(az.from_dict({"posterior": numbered}), col_wrap=columns, **arviz_layout(size) | options)
    panels: Any = {name: drawn.get_viz("plot", key) for name, key in zip(quantities, numbered, strict=True)}
    for name, ax in panels.items():
        open_frame(ax).set_title(plain(name), fontsize="medium")
        ax.set_xlabel("draw")
        if (quantities[name] % 1 == 0).all():
            ax.locator_params("y", integer=True, min_n_ticks=1)
    return panels


def plot_rank(
    fit: Any, var_names: str | Sequence[str] | None = None, *, covariates: Any = None, term: str | None = None
) -> dict[str, Axes]:
    """How each chain's ranks depart from uniform, beside an envelope that holds all the chains of 99% of healthy runs.

    The envelope assumes independent draws with no ties. So the draws are thinned to their effective size, and ties,
    which a size or an effect has many of, are broken at random. A constant's panel just gives its value.

    Parameters
    ----------
    fit, var_names, covariates, term
        As in `plot_trace`. The trace needs two chains or more.

    Returns
    -------
    dict from each quantity's name to its Axes
    """
    quantities = _quantities(fit, var_names, covariates, term)
    chains, length = next(iter(quantities.values())).shape
    if chains < 2 or length < _LEAST_RANKED:
        raise ValueError(f"A rank plot needs at least 2 chains of {_LEAST_RANKED} draws, not {chains} of {length}.")
    rng = np.random.default_rng(0)
    ranks = {name: _ranks(draws, rng) for name, draws in quantities.items()}
    # Only the correlation within chains sets the thinning, or a gap between them would thin away its own evidence.
    within = measure_mixing({name: draws - draws.mean(axis=1, keepdims=True) for name, draws in ranks.items()})
    kept = spaced_draws(1, length, int(np.clip(within.least_ess / chains / 2, _LEAST_RANKED, _MOST_RANKED)))
    # ArviZ's envelope and test miss even a wide gap between two chains, so the envelope is simulated here.
    owners = np.repeat(np.arange(chains), len(kept))
    fraction = np.arange(1, owners.size + 1) / owners.size
    shape = np.sqrt(fraction * (1 - fraction) + 1 / len(kept))
    widest = [np.abs(_departures(rng.permutation(owners), chains) / shape).max() for _ in range(_SIMULATIONS)]
    envelope = np.quantile(widest, 0.99) * shape
    panels = dict(zip(quantities, new_panels(len(quantities)), strict=True))
    for name, ax in panels.items():
        open_frame(ax).set_title(plain(name), fontsize="medium")
        if np.ptp(quantities[name]) == 0:
            ax.text(0.5, 0.5, f"{quantities[name][0, 0]:g} in every draw", ha="center", transform=ax.transAxes)
            ax.set(xticks=[], yticks=[])
            continue
        ax.fill_between(fraction, -envelope, envelope, color="0.9", linewidth=0)
        ax.plot(fraction, _departures(owners[ranks[name][:, kept].argsort(axis=None)], chains).T, linewidth=1)
        ax.set_xlabel("fractional rank")
    next(iter(panels.values())).set_ylabel("ECDF less uniform")
    return panels


def _departures(owners: np.ndarray, chains: int) -> Floats:
    """Each chain's distribution function of ranks less the uniform one, from the chain that owns each rank in turn."""
    return np.cumsum(chains * (owners == np.arange(chains)[:, None]) - 1, axis=1) / len(owners)


def _ranks(draws: Floats, rng: np.random.Generator) -> Floats:
    return np.lexsort([rng.random(draws.size), draws.ravel()]).argsort().reshape(draws.shape).astype(float)


def _quantities(fit: Any, var_names: Any, covariates: Any, term: str | None) -> dict[str, Floats]:
    trace = as_trace(fit)
    variables = (
        trace["posterior"].to_dataset().drop_vars([f"{name}_state" for name in terms_in(trace)], errors="ignore")
    )
    if var_names is None:
        var_names = [name for name, variable in variables.items() if variable.ndim == 2]
    names = [var_names] if isinstance(var_names, str) else list(var_names)
    if unknown := [name for name in names if name not in variables.data_vars]:
        raise ValueError(f"`var_names` has {list_names(unknown)}. Choose among {list_names(variables.data_vars, 20)}.")
    quantities = entries(trace, names, _MOST_ENTRIES)
    if covariates is not None:
        posterior = read_posterior(trace, term)
        for position in pick_to_plot(posterior.term, covariates).tolist():
            component = Component.read(posterior, position)
            effect = component.effect_draws(row_weights(trace, posterior))
            quantities[f"effect of {component.name}"] = effect.reshape(posterior.chains, -1)
    if not quantities:
        raise ValueError("There is nothing to plot. Name some `var_names` or `covariates`.")
    return quantities
