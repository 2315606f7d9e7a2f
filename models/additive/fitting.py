"""Sample a regression until its chains have converged, and assemble the trace that ``pm.sample`` would give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import xarray as xr

from ...samplers.additive.chain import DEFAULT_THIN, DEFAULT_TUNE
from ...samplers.additive.convergence import LEAST_ESS, Mixing
from ...samplers.additive.jit import Floats, logger
from ...samplers.additive.parallel import Chains, Progress
from ...samplers.additive.sweep import Draws, statistics
from .arguments import check_count
from .dictionaries import Splines
from .limits import cap_binds, short_of_functions
from .regression import MOST_STORED_ROWS, Regression
from .tables import list_names
from .trace import Posterior

_DEFAULT_DRAWS = 1000
# Enough to see whether a limit binds, and often enough for a large problem.
_FIRST_DRAWS = 250
_LEARNING_DRAWS = 100
_LARGE_PROBLEM = 1_000_000
_MOST_SECONDS = 120
_MOST_SIZE = 400
_MOST_FUNCTIONS = 48


@dataclass(frozen=True)
class Schedule:
    """How long to sample, and where."""

    draws: int | None
    tune: int | None
    chains: int
    max_thin: int | None
    n_jobs: int | None
    progressbar: bool

    def __post_init__(self) -> None:
        check_count("draws", 1 if self.draws is None else self.draws)
        check_count("tune", self.tune or 0, least=0)
        check_count("chains", self.chains)
        check_count("max_thin", 1 if self.max_thin is None else self.max_thin)


class Fit(NamedTuple):
    regression: Regression
    posterior: Posterior
    mixing: Mixing
    trace: xr.DataTree


def fit_regression(
    regression: Regression,
    rebuild: Callable[[Splines], Regression] | None,
    may_raise_cap: bool,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Fit:
    """Sample, starting again whenever a limit binds that may be raised. `rebuild` gives a larger dictionary."""
    progress, relax = Progress(schedule.progressbar), partial(_relax, rebuild=rebuild, may_raise_cap=may_raise_cap)
    try:
        while True:
            outcome = _sample(regression, schedule, rng, progress, relax)
            if isinstance(outcome, Fit):
                return outcome
            regression = outcome
    finally:
        progress.close()


def _relax(
    regression: Regression, posterior: Posterior, rebuild: Callable[[Splines], Regression] | None, may_raise_cap: bool
) -> Regression | None:
    max_size, functions = regression.term.max_size, len(regression.term.design.table)
    if may_raise_cap and max_size < _MOST_SIZE and cap_binds(posterior):
        logger.info(f"The cap of {max_size} active covariates binds. Sampling again with max_size={2 * max_size}.")
        max_size *= 2
    elif rebuild and functions < _MOST_FUNCTIONS and (names := short_of_functions(posterior, regression)):
        logger.info(f"{functions} functions are too few for {list_names(names)}. Sampling again with {2 * functions}.")
        regression = rebuild(Splines(2 * functions))
    else:
        return None
    return replace(regression, term=replace(regression.term, max_size=max_size))


def _sample(
    regression: Regression,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress,
    relax: Callable[[Regression, Posterior], Regression | None],
) -> Fit | Regression:
    """A fit, or the regression to try instead."""
    term, most = regression.term, schedule.draws or _DEFAULT_DRAWS
    may_stop_early = schedule.draws is None and len(term.schema.names) * regression.weight.sum() > _LARGE_PROBLEM
    tune = DEFAULT_TUNE if schedule.tune is None else schedule.tune
    thin = min(2 if may_stop_early else DEFAULT_THIN, schedule.max_thin or DEFAULT_THIN)
    target = regression.target
    chains = Chains(target, schedule.chains, tune, thin, rng, schedule.n_jobs, progress)
    chains.extend(min(most, _FIRST_DRAWS))
    while True:
        draws = chains.draws
        posterior = Posterior(
            term, schedule.chains, draws.state, draws.intercept + regression.scales.offset, draws.scale
        )
        if relaxed := relax(regression, posterior):
            return relaxed
        if chains.length < most and not may_stop_early:
            chains.extend(most - chains.length)
            continue
        scalars, coefficients = _scalars(regression, posterior, draws), posterior.blocks.width.sum() / len(posterior)
        mixing = posterior.mixing(scalars)
        max_thin = schedule.max_thin or chains.affordable_thin(_MOST_SECONDS, coefficients)
        # A small ESS predicts the thinning that is needed only roughly, hence the wide margin.
        is_far_off = chains.thin * LEAST_ESS > 4 * max_thin * mixing.least_ess
        is_hopeless = is_far_off and chains.thin > thin and not schedule.max_thin
        is_last = chains.length == most and (2 * chains.thin > max_thin or len(posterior) <= LEAST_ESS or is_hopeless)
        if mixing.converged or is_last:
            return Fit(regression, posterior, mixing, _trace(regression, posterior, draws, scalars, tune, chains.thin))
        if chains.length < most:
            chains.extend(min(chains.length, most - chains.length))
        elif mixing.least_ess > LEAST_ESS / 2:
            chains.double_thinning()
        else:
            values = posterior.thinned(_LEARNING_DRAWS).predictor(target.design) - target.loss.offset
            chains.start_again(values, min(4 * chains.thin, max_thin))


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
