"""Sample a regression until its chains have converged, and assemble the trace that ``pm.sample`` would give."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from ...samplers.additive.chain import DEFAULT_THIN, DEFAULT_TUNE
from ...samplers.additive.convergence import Mixing
from ...samplers.additive.jit import Floats, logger
from ...samplers.additive.parallel import Chains, Progress
from ...samplers.additive.sweep import Draws, statistics
from .dictionaries import Splines
from .limits import cap_binds, short_of_functions
from .regression import MOST_STORED_ROWS, Regression
from .schedule import Schedule
from .tables import list_names
from .trace import Posterior

_DEFAULT_DRAWS = 1000
# Enough to see whether a limit binds, and often enough for a large problem.
_FIRST_DRAWS = 250
_LEARNING_DRAWS = 100
_LARGE_PROBLEM = 1_000_000
_MOST_SECONDS = 180
_MOST_SIZE = 400
_MOST_FUNCTIONS = 48


class Fit(NamedTuple):
    posterior: Posterior
    mixing: Mixing
    is_short_of_functions: bool
    trace: xr.DataTree


def fit_regression(
    regression: Regression,
    rebuild: Callable[[Splines], Regression] | None,
    may_raise_cap: bool,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Fit:
    """Sample, starting again whenever a limit binds that may be raised. `rebuild` gives a larger dictionary."""
    progress = Progress(schedule.progressbar)
    try:
        while True:
            outcome = _sample(regression, rebuild, may_raise_cap, schedule, rng, progress)
            if isinstance(outcome, Fit):
                return outcome
            regression = outcome
    finally:
        progress.close()


def _sample(
    regression: Regression,
    rebuild: Callable[[Splines], Regression] | None,
    may_raise_cap: bool,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress,
) -> Fit | Regression:
    """A fit, or the regression to try instead."""
    term, most, target = regression.term, schedule.draws or _DEFAULT_DRAWS, regression.target
    cap, functions = term.max_size, len(term.design.table)
    may_stop_early = schedule.draws is None and len(term.schema.names) * regression.weight.sum() > _LARGE_PROBLEM
    tune = DEFAULT_TUNE if schedule.tune is None else schedule.tune
    first_thin = min(2 if may_stop_early else DEFAULT_THIN, schedule.max_thin or DEFAULT_THIN)
    chains = Chains(target, schedule.chains, tune, first_thin, rng, schedule.n_jobs, progress)
    chains.extend(min(most, _FIRST_DRAWS))
    while True:
        draws = chains.draws
        posterior = Posterior(term, schedule.chains, draws.state, draws.intercept + target.loss.offset, draws.scale)
        if may_raise_cap and cap < _MOST_SIZE and cap_binds(posterior):
            logger.info(f"The cap of {cap} active covariates binds. Sampling again with max_size={2 * cap}.")
            return _with_cap(regression, 2 * cap)
        too_few = short_of_functions(posterior, regression) if rebuild else []
        if rebuild and too_few and functions < _MOST_FUNCTIONS:
            logger.info(
                f"{functions} functions are too few for {list_names(too_few)}. Sampling again with {2 * functions}."
            )
            return _with_cap(rebuild(Splines(2 * functions)), cap)
        if chains.length < most and not may_stop_early:
            chains.extend(most - chains.length)
            continue
        scalars = _scalars(regression, posterior, draws)
        mixing = posterior.mixing(scalars)
        if chains.length < most and not mixing.converged:
            chains.extend(min(chains.length, most - chains.length))
            continue
        affordable = chains.affordable_thin(_MOST_SECONDS, posterior.blocks.width.sum() / len(posterior))
        thin = schedule.next_thin(chains.thin, chains.thin == first_thin, len(posterior), mixing.least_ess, affordable)
        if mixing.converged or thin is None:
            trace = _trace(regression, posterior, draws, scalars, tune, chains.thin)
            return Fit(posterior, mixing, bool(too_few), trace)
        if thin == 2 * chains.thin:
            chains.double_thinning()
        else:
            values = posterior.thinned(_LEARNING_DRAWS).predictor(target.design) - target.loss.offset
            chains.start_again(values, thin)


def _with_cap(regression: Regression, max_size: int) -> Regression:
    return replace(regression, term=replace(regression.term, max_size=max_size))


def _scalars(regression: Regression, posterior: Posterior, draws: Draws) -> dict[str, Floats]:
    family, response, weight = regression.family, regression.response, regression.weight
    if family.name == "gaussian":
        total = draws.squares
    else:
        total = -sum(
            family.log_likelihood(response[rows], predictor, posterior.scale[:, None]) @ weight[rows]
            for rows, predictor in posterior.predictor_chunks(regression.term.design)
        )
    scalars = {"intercept": posterior.intercept, "risk": total / weight.sum()}
    return scalars | ({"sigma": posterior.scale} if regression.scales.scale_spread else {})


def _trace(
    regression: Regression, posterior: Posterior, draws: Draws, scalars: dict[str, Floats], tune: int, thin: int
) -> xr.DataTree:
    term, family = regression.term, regression.family
    shape = posterior.chains, len(posterior) // posterior.chains

    def by_draw(variables: dict[str, np.ndarray], **dims: str) -> xr.Dataset:
        data = {
            name: (("chain", "draw", dims.get(name))[: values.ndim + 1], values.reshape(*shape, *values.shape[1:]))
            for name, values in variables.items()
        }
        return indexed(xr.Dataset(data, attrs={"inference_library": "pacbayes", "tuning_steps": tune, "thin": thin}))

    def indexed(dataset: xr.Dataset) -> xr.Dataset:
        return dataset.assign_coords(
            {dim: np.arange(size) for dim, size in dataset.sizes.items() if dim not in dataset.coords}
        )

    variables = {"f_state": posterior.states, "size": posterior.sizes} | scalars
    if term.design.rows <= MOST_STORED_ROWS:
        variables["mu"] = family.inverse_link(posterior.predictor(term.design))
    constants, coords = term.constants()
    constant_data = {name: tuple(constant) for name, constant in constants.items()}
    response = regression.response.astype(int if family.is_discrete else float)
    return xr.DataTree.from_dict(
        {
            "posterior": by_draw(variables, f_state="f_state_dim_0", mu="row"),
            "sample_stats": by_draw(statistics(draws.tally)),
            "observed_data": indexed(xr.Dataset({"y": ("row", response)})),
            "constant_data": indexed(
                xr.Dataset(constant_data | {"weight": ("weight_dim_0", regression.weight)}, coords)
            ),
        }
    )
