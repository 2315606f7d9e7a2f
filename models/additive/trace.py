"""Between a trace and the objects behind it: read any trace, and assemble the one that ``pm.sample`` would give."""

from typing import Any

import numpy as np
import xarray as xr

from ...samplers.additive.kernels.jit import Floats
from ...samplers.additive.kernels.state import pad_states
from ..families.base import Family
from ..families.classes import Multinomial
from ..format.description import read_term, term_names, write_term
from ..tables.schema import list_names
from .fitting import Fit
from .likelihood import Likelihood, Rows
from .observations import Observations
from .posterior import Posterior
from .regression import Regression


def choose_term(names: list[str], term: str | None, where: str) -> str:
    if not names:
        raise ValueError(f"The {where} has no sparse additive term.")
    if term is None and len(names) == 1:
        return names[0]
    if term not in names:
        raise ValueError(f"Pass `term=` with one of the {where}'s terms: {list_names(names)}.")
    return str(term)


def as_trace(fit: Any) -> xr.DataTree:
    """A trace, or a fitted estimator's."""
    trace = getattr(fit, "idata_", fit)
    if not isinstance(trace, xr.DataTree) or "posterior" not in trace:
        raise TypeError(f"Expected the result of pm.sample() or a fitted estimator, not this {type(fit).__name__}.")
    return trace


def terms_in(trace: xr.DataTree) -> list[str]:
    return term_names(trace["constant_data"].to_dataset()) if "constant_data" in trace else []  # pyright: ignore[reportAttributeAccessIssue]


def read_posterior(fit: Any, term: str | None = None) -> Posterior:
    trace = as_trace(fit)
    name, draws = choose_term(terms_in(trace), term, "trace"), trace["posterior"]
    if f"{name}_state" not in draws:
        raise ValueError(f"The trace lacks '{name}_state', which holds the term's draws. Keep it in `var_names`.")
    constants: Any = trace["constant_data"].to_dataset()
    described, likelihood = read_term(name, constants)
    states = draws[f"{name}_state"].transpose("chain", "draw", ...).to_numpy()
    count, rows = states.shape[0] * states.shape[1], described.design.rows
    scalars, known = [np.zeros(count), np.full(count, np.nan), np.full(count, np.nan)], [np.zeros(rows), np.ones(rows)]
    if likelihood:
        scales, shape = likelihood.scales, likelihood.family.shape
        sources = (
            ("intercept", scales.intercept_sd, scales.offset),
            ("sigma", scales.scale_spread, scales.scale_floor),
            (shape.name, shape.spread, shape.value),
        )
        scalars = [
            _by_draw(draws[key]) if spread else np.full((count, *np.shape(fixed)), fixed)
            for key, spread, fixed in sources
        ]
        known[0] = likelihood.family.read_offset(None, rows)
        known = [
            constants[key].to_numpy() if key in constants else usual
            for key, usual in zip(("offset", "precision"), known, strict=True)
        ]
    flat = np.require(states.reshape(count, -1), float, ["C", "W"])
    return Posterior(described, likelihood, Rows(described.design, *known), len(states), flat, *scalars)


def _by_draw(variable: Any) -> Floats:
    values = variable.transpose("chain", "draw", ...).to_numpy()
    return values.reshape(-1, *values.shape[2:])


def read_regression(fit: Any, posterior: Posterior | None = None) -> Regression:
    """The data and the likelihood behind a trace of the ready model."""
    posterior = posterior or read_posterior(fit)
    if posterior.known_likelihood and (regression := find_regression(as_trace(fit), posterior)):
        return regression
    raise ValueError("The trace lacks a y as long as its X. Sample predictions for new rows with predictions=True.")


def find_regression(trace: xr.DataTree, posterior: Posterior) -> Regression | None:
    """None for a term in the user's own model, and for a trace that no longer holds the y of its rows."""
    if not posterior.likelihood or "observed_data" not in trace:
        return None
    response, weight = trace["observed_data"]["y"].to_numpy(), trace["constant_data"]["weight"].to_numpy()
    beside = [trace["constant_data"][name].to_numpy() for name in posterior.likelihood.family.beside_y]
    if any(len(column) != posterior.term.design.rows for column in (response, *beside)):
        return None
    observed = Observations(
        join_response(response, *beside), weight, posterior.training.precision, posterior.training.offset
    )
    return Regression(posterior.term, posterior.likelihood, observed)


def join_response(y: Any, *beside: Any) -> Floats:
    return np.column_stack([y, *beside]).astype(float) if beside else np.array(y, dtype=float)


def row_data(likelihood: Likelihood, observed: Observations) -> tuple[np.ndarray, dict[str, Floats]]:
    """The ready model's y, and its other data by row, beside X."""
    family, (y, *beside) = likelihood.family, observed.response.reshape(len(observed.weight), -1).T
    wanted = {
        "weight": True,
        "precision": likelihood.capped or likelihood.takes_precision,
        "offset": likelihood.has_offset,
    }
    data = {name: getattr(observed, name) for name, is_wanted in wanted.items() if is_wanted}
    return y.astype(int if family.is_discrete else float), data | dict(zip(family.beside_y, beside, strict=True))


def class_coords(family: Family) -> dict[str, list[str]]:
    """The further dimension of ``mu``, if it has one."""
    return {"class": list(family.labels)} if isinstance(family, Multinomial) else {}


def assemble_trace(fit: Fit) -> xr.DataTree:
    regression, posterior, run = fit.regression, fit.posterior, fit.verdict.run
    term, blocks, shape = regression.term, posterior.all_blocks, (posterior.chains, len(posterior) // posterior.chains)
    attrs = {"inference_library": "pacbayes", "tuning_steps": fit.tune, "thin": fit.thin, "stopped_by": run.stopped_by}

    classes = class_coords(regression.family)

    def by_draw(variables: dict[str, np.ndarray]) -> xr.Dataset:
        data = {}
        for name, values in variables.items():
            dims = ("row", *classes) if name == "mu" else (f"{name}_dim_0",)[: values.ndim - 1]
            data[name] = ("chain", "draw", *dims), values.reshape(*shape, *values.shape[1:])
        return indexed(xr.Dataset(data, classes if "mu" in data else {}, attrs))

    def indexed(dataset: xr.Dataset) -> xr.Dataset:
        return dataset.assign_coords(
            {dim: np.arange(size) for dim, size in dataset.sizes.items() if dim not in dataset.coords}
        )

    # Padded as loading would pad them, the states come back from a file just as they were.
    used = np.bincount(blocks.draw, blocks.width, len(posterior)).astype(int)
    states = pad_states(posterior.states, used, term.coding, term.design.stamp, np.random.default_rng(0))
    variables = {"f_state": states, "size": posterior.sizes} | fit.variables()
    if term.pair_prior:
        variables["pairs"] = posterior.pair_counts
    if regression.stores_means:
        variables["mu"] = posterior.mean_draws(regression.rows)
    constants, coords = write_term(term, regression.likelihood)
    constant_data = {name: tuple(constant) for name, constant in constants.items()}
    response, data = row_data(regression.likelihood, regression.observed)
    constant_data |= {
        name: ([f"{name}_dim_{axis}" for axis in range(values.ndim)], values) for name, values in data.items()
    }
    return xr.DataTree.from_dict(
        {
            "posterior": by_draw(variables),
            "sample_stats": by_draw(fit.statistics),
            "observed_data": indexed(xr.Dataset({"y": ("row", response)})),
            "constant_data": indexed(xr.Dataset(constant_data, coords)),
        }
    )
