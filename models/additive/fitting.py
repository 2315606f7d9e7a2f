"""Choose what is left to the estimator, and sample until the chains have converged."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ...samplers.additive.chain import DEFAULT_THIN, DEFAULT_TUNE, Start
from ...samplers.additive.kernels.design import MAX_ORDER
from ...samplers.additive.kernels.jit import Floats, logger
from ...samplers.additive.kernels.loss import is_quadratic
from ...samplers.additive.kernels.sweep import Draws, statistics
from ...samplers.additive.parallel import Chains
from ...samplers.additive.progress import Budget, Progress
from ..families import make_family
from ..tables.schema import list_names
from .noise.choice import Freedom, NoiseChoice
from .noise.residuals import Residuals
from .posterior import Posterior
from .regression import Regression
from .schedule import Schedule
from .verdict import Run, TermVerdict, Verdict

_DEFAULT_DRAWS = 1000
# Enough to see whether a limit binds, and often enough for a large problem.
_FIRST_DRAWS = 250
_LEARNING_DRAWS = 100
_PILOT_CHAINS, _PILOT_DRAWS, _PILOT_THIN = 2, 80, 2
_LARGE_PROBLEM, _LONG_SECONDS, _MANY_COEFFICIENTS = 1_000_000, 1.0, 150
# Reckoned CPU seconds for a longer run: in general, with several pairs, which is common and so must not keep users
# waiting, and under a likelihood that is wrong anyway. Then for the whole fit.
_RUN_SECONDS, _PAIRED_SECONDS, _MISFIT_SECONDS, _FIT_SECONDS = 180, 20, 15, 300
# Where the variance exceeds the family's by this share, a fit gets a few seconds, or what a sound one would need.
_LEAST_EXCESS, _OVERDISPERSED_SECONDS, _PILOTS_IN_A_FIT = 0.3, 6, 30
_FOREVER = 1e9
_MOST_REVISIONS = 2
_MOST_SIZE = 400
_MOST_FUNCTIONS = 192


class Latitude(NamedTuple):
    """What a fit may change about the regression that it is given."""

    noise: Freedom
    raises_cap: bool = False
    adds_functions: bool = False


class Fit(NamedTuple):
    regression: Regression
    posterior: Posterior
    verdict: Verdict
    variables: Callable[[], dict[str, Floats]]
    statistics: dict[str, np.ndarray]
    tune: int
    thin: int


class Fitter:
    """Runs one regression after another, within one budget."""

    def __init__(
        self, regression: Regression, latitude: Latitude, schedule: Schedule, rng: np.random.Generator
    ) -> None:
        self._given, self._latitude, self._schedule, self._rng = regression, latitude, schedule, rng
        is_default = schedule.draws is None and schedule.tune is None and schedule.max_thin is None
        self._budget = Budget(_FIT_SECONDS if is_default else None, schedule.max_time)
        self._progress, self._choice = (
            Progress(schedule.progressbar),
            NoiseChoice(regression, latitude.noise, self._pilot),
        )
        self._tune = DEFAULT_TUNE if schedule.tune is None else schedule.tune
        self._is_large = len(regression.term.schema.names) * regression.observed.weight.sum() > _LARGE_PROBLEM
        self._revisions = _MOST_REVISIONS if latitude.noise.allowed else 0
        # The first pilot's chains, which carry on if nothing needs changing.
        self._first: tuple[Regression, Chains] | None = None

    def choose(self) -> tuple[Regression, Residuals | None]:
        """The regression with its noise chosen, and the short run behind the choice."""
        if not self._latitude.noise:
            return self._given, None
        regression, residuals = self._choice.choose(self._given)
        return self._choice.calibrated(regression, residuals), residuals

    def fit(self) -> Fit:
        try:
            (regression, residuals), fit = self.choose(), None
            self._guard_against_dispersion(regression)
            if regression.family.level and residuals is None:
                # The pinball loss sees few rows, so chains that start from nothing may never find the curves.
                residuals = self._pilot(regression.with_noise(family=make_family("gaussian")))
            while True:
                fit, revised = self._sample(regression, residuals and residuals.posterior, fit)
                if revised is None:
                    return fit
                regression, residuals = revised, fit.verdict.terms[0].residuals
        finally:
            self._progress.close()

    def _guard_against_dispersion(self, regression: Regression) -> None:
        """Counts that vary too much fill the model with noise, which is slow to sample and not worth the wait."""
        if regression.family.looser is None or math.isinf(before := self._budget.left):
            return
        residuals = self._pilot(regression.with_noise(family=make_family(regression.family.looser)))
        excess = np.quantile(residuals.posterior.scale, 0.02) ** 2 * np.average(residuals.y, weights=residuals.weight)
        if excess > _LEAST_EXCESS:
            self._budget.restrict(
                max(_OVERDISPERSED_SECONDS, _PILOTS_IN_A_FIT * (before - self._budget.left)), "misfit"
            )

    def _chains(self, regression: Regression, earlier: Posterior | None) -> Chains:
        # Every change of the posterior makes a new term.
        if self._first and self._first[0].term is regression.term:
            return self._first[1]
        schedule, starts = self._schedule, [None] * self._schedule.chains
        # From nothing, heavy tails would take a large effect in a few rows for outliers.
        is_alike = earlier is not None and earlier.term.design.stamp == regression.term.design.stamp
        if earlier and is_alike and not is_quadratic(regression.target.loss):
            draws = earlier.take(np.linspace(0, len(earlier) - 1, schedule.chains).astype(int))
            starts = [
                _start(regression, *draw) for draw in zip(draws.states, _loss_values(regression, draws), strict=True)
            ]
        is_dear = (
            earlier is not None
            and earlier.all_blocks.width.sum() * earlier.term.outputs > _MANY_COEFFICIENTS * len(earlier)
        )
        thin = min(
            2 if (self._is_large or is_dear) and schedule.draws is None else DEFAULT_THIN,
            schedule.max_thin or DEFAULT_THIN,
        )
        return Chains(
            regression.target, starts, self._tune, thin, self._rng, schedule.n_jobs, self._budget, self._progress
        )

    def _pilot(self, regression: Regression, earlier: Posterior | None = None) -> Residuals:
        members = min(_PILOT_CHAINS, self._schedule.chains)
        while True:
            chains = self._chains(regression, earlier)
            self._first = self._first or (regression, chains)
            posterior = _posterior(regression, chains.pilot(members, _PILOT_DRAWS, _PILOT_THIN), members)
            verdict = TermVerdict(posterior, regression)
            if (larger := self._enlarge(verdict)) is None:
                return verdict.residuals
            regression = larger

    def _enlarge(self, verdict: TermVerdict) -> Regression | None:
        """Raise a limit that binds. A wrong likelihood makes any limit bind, so that is mended or reported instead."""
        regression, term = verdict.regression, verdict.posterior.term
        if regression is None or self._budget.limit_reached:
            return None
        if self._latitude.raises_cap and term.max_size < _MOST_SIZE and verdict.cap_binds and not verdict.misfits:
            cap = term.max_size
            logger.info(f"The cap of {cap} active covariates binds. Sampling again with max_size={2 * cap}.")
            return replace(regression, term=term.with_cap(2 * cap))
        wanted = verdict.functions_needed if self._latitude.adds_functions else {}
        tops = term.design.layout[:, MAX_ORDER]
        needed = {
            column: min(count, _MOST_FUNCTIONS) for column, count in wanted.items() if tops[column] < _MOST_FUNCTIONS
        }
        if not needed:
            return None
        names, count = list_names(map(verdict.posterior.name_of, needed)), max(needed.values())
        logger.info(f"{tops[list(needed)].max()} functions are too few for {names}. Sampling again with up to {count}.")
        return replace(regression, term=term.with_functions(needed, *self._given.distinct))

    def _sample(
        self, regression: Regression, earlier: Posterior | None, last: Fit | None
    ) -> tuple[Fit, Regression | None]:
        """A fit, and the regression to try instead, if any. A run that is cut very short gives the `last` fit back."""
        schedule, chains = self._schedule, self._chains(regression, earlier)
        most, first_thin = schedule.draws or _DEFAULT_DRAWS, chains.thin
        chains.extend(min(most, _FIRST_DRAWS))
        while True:
            fit = self._judge(regression, chains)
            if chains.is_cut_short:
                return self._stopped(last if last and len(last.posterior) > len(fit.posterior) else fit), None
            if revised := self._revise(fit.verdict.terms[0]):
                return fit, revised
            last, left = fit, most - chains.length
            is_long = self._is_large or chains.affordable_thin(_LONG_SECONDS / 4) < chains.thin
            if left > 0 and not (schedule.draws is None and is_long):
                chains.extend(left)
            elif fit.verdict.has_converged:
                return self._finished(fit), None
            elif left > 0 and chains.affordable_thin(self._patience(fit)) >= chains.thin:
                chains.extend(min(chains.length, left))
            elif left > 0 or not self._thin_further(fit, chains, first_thin):
                return self._finished(fit), None

    def _revise(self, verdict: TermVerdict) -> Regression | None:
        if larger := self._enlarge(verdict):
            return larger
        if not (self._revisions and verdict.misfits and (revised := self._choice.revise(verdict.residuals))):
            return None
        self._revisions -= 1
        return self._choice.calibrated(revised, verdict.residuals)

    def _patience(self, fit: Fit) -> float:
        """The reckoned seconds that one more run may take."""
        if self._schedule.max_thin:
            return _FOREVER
        is_wrong, has_pairs = (
            fit.verdict.terms[0].misfits and not self._latitude.noise.allowed,
            fit.posterior.pair_counts.mean() > 2,
        )
        return min(_MISFIT_SECONDS if is_wrong else _PAIRED_SECONDS if has_pairs else _RUN_SECONDS, self._budget.left)

    def _thin_further(self, fit: Fit, chains: Chains, first_thin: int) -> bool:
        """Run again with more sweeps between draws, if that is worth it."""
        affordable = chains.affordable_thin(self._patience(fit))
        ess = fit.verdict.mixing.least_ess
        plan = self._schedule.next_run(chains.thin, chains.thin == first_thin, len(fit.posterior), ess, affordable)
        if plan and plan.keeps_draws:
            chains.double_thinning()
        elif plan:
            values = _loss_values(fit.regression, fit.posterior.thinned(_LEARNING_DRAWS))
            chains.start_again(values, plan.thin, chains.length)
        return plan is not None

    def _judge(self, regression: Regression, chains: Chains) -> Fit:
        draws = chains.draws
        posterior, counts = _posterior(regression, draws, self._schedule.chains), statistics(draws.tally)
        variables = cache(partial(_variables, regression, posterior, draws))
        run = Run(
            lambda: _entries(variables(), posterior.chains),
            {name: int(value.sum()) for name, value in counts.items()},
            True,
        )
        return Fit(
            regression,
            posterior,
            Verdict([TermVerdict(posterior, regression)], run),
            variables,
            counts,
            self._tune,
            chains.thin,
        )

    def _finished(self, fit: Fit) -> Fit:
        if not self._latitude.noise:
            return fit
        finish = self._choice.calibrated if fit.regression.family.is_location else self._choice.sharpened
        regression = finish(fit.regression, fit.verdict.terms[0].residuals)
        return fit._replace(regression=regression, posterior=replace(fit.posterior, likelihood=regression.likelihood))

    def _stopped(self, fit: Fit) -> Fit:
        verdict = Verdict(fit.verdict.terms, fit.verdict.run._replace(stopped_by=self._budget.limit_reached))
        return self._finished(fit._replace(verdict=verdict))


def _posterior(regression: Regression, draws: Draws, chains: int) -> Posterior:
    term, likelihood = regression.term, regression.likelihood
    intercept = (draws.intercept if term.outputs > 1 else draws.intercept[:, 0]) + likelihood.scales.offset
    shape = draws.shape if np.ndim(likelihood.family.shape.value) else draws.shape[:, 0]
    return Posterior(term, likelihood, regression.rows, chains, draws.state, intercept, draws.scale, shape)


def _start(regression: Regression, state: Floats, values: Floats) -> Start:
    """For a quantile, a fit of the mean is shifted to that of its residuals."""
    loss, level = regression.target.loss, regression.family.level
    if not level:
        return Start(state, values)
    errors = loss.response - loss.baseline - values[0]
    errors -= (shift := np.quantile(errors, level, weights=loss.weight, method="inverted_cdf"))
    scale = np.average(errors * (level - (errors < 0)) * loss.root_precision, weights=loss.weight)
    return Start(state, values + shift, max(float(scale), 2 * loss.scale_floor))


def _loss_values(regression: Regression, posterior: Posterior) -> Floats:
    return regression.loss_values(posterior.predictor(regression.take(regression.distinct[0])))


def _variables(regression: Regression, posterior: Posterior, draws: Draws) -> dict[str, Floats]:
    """The variables of the ready model by draw, but for the state, its counts and the means."""
    family, (rows, weight), loss = regression.family, regression.distinct, regression.target.loss
    if is_quadratic(loss):
        risk = draws.squares / loss.weight.sum()
    else:
        y, shape = regression.observed.response[rows], posterior.shape[:, None]
        chunks = posterior.conditional_chunks(regression, rows)
        risk = (
            sum(family.risk(y[part], mean, scale, shape) @ weight[part] for part, mean, scale in chunks) / weight.sum()
        )
    variables = {
        "intercept": (posterior.intercept, loss.intercept_precision),
        "risk": (risk, True),
        "sigma": (posterior.scale, loss.scale_spread),
        family.shape.name: (posterior.shape, loss.shape_spread),
    }
    learned = {name: values for name, (values, varies) in variables.items() if varies}
    return learned | family.derived(posterior.intercept, posterior.shape)


def _entries(variables: dict[str, Floats], chains: int) -> dict[str, Floats]:
    """Each entry of each variable, as a (chain, draw) array."""
    return {
        f"{name}[{index}]" if values.ndim > 1 else name: entry.reshape(chains, -1)
        for name, values in variables.items()
        for index, entry in enumerate(values.reshape(len(values), -1).T)
    }
