"""The one list of findings on a run. The estimator acts on it and warns from it, and `diagnostics.check` prints it."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...samplers.additive.convergence import (
    LEAST_ESS,
    MOST_INCLUSION_ERROR,
    MOST_PAIR_ERROR,
    MOST_RHAT,
    Mixing,
    inclusion_by_batch,
    measure_mixing,
)
from ...samplers.additive.kernels.design import MAX_ORDER
from ...samplers.additive.kernels.jit import Floats
from ...samplers.additive.kernels.workspace import MOVES
from ..tables.schema import list_names
from .limits import ball_binds, cap_binds, functions_needed
from .noise.misfits import find_misfits
from .noise.residuals import Residuals
from .posterior import Posterior
from .regression import Regression

_MONITORED_ROWS = 20
_MOST_NAMED = 5
# Among many chains, one that is stuck hardly moves the Monte Carlo error.
_MOST_GAP = 0.5
_LEAST_CORRECTION_RATE = 0.05
_OWN_MODEL = (
    "The family already has a part for that, so write the noise in your own model, beside a SparseAdditive term."
)
_STOPS = {
    "misfit": "The fit stopped early, since the counts vary more than its family allows. Pass "
    "family='negative_binomial', or set `draws` to make it persist.",
    "max_time": "The fit reached `max_time` before it had finished. Raise it.",
    "budget": "The fit stopped after about five minutes of work. Set `draws` or `max_thin` to make it persist.",
}


class Finding(NamedTuple):
    """One test of a run. If it did not pass, `message` gives the figures and says what to do."""

    name: str
    passed: bool
    message: str


class Run(NamedTuple):
    """What a verdict needs to know of a run, beside its terms' draws.

    Attributes
    ----------
    quantities : callable
        Gives the model's other variables, as (chain, draw) arrays by name.
    totals : dict
        The sums of the sampler's statistics.
    stopped_by : str
        The limit that cut an estimator's run short, if any.
    """

    quantities: Callable[[], dict[str, Floats]]
    totals: Mapping[str, int]
    is_estimator: bool
    stopped_by: str = ""


class TermVerdict:
    """The findings on one term. Without the `regression`, those that need y are left out."""

    def __init__(self, posterior: Posterior, regression: Regression | None) -> None:
        self.posterior, self.regression = posterior, regression

    @cached_property
    def cap_binds(self) -> bool:
        return cap_binds(self.posterior)

    @cached_property
    def functions_needed(self) -> dict[int, int]:
        return functions_needed(self.posterior, self.regression)

    @cached_property
    def residuals(self) -> Residuals:
        assert self.regression
        return Residuals(self.regression, self.posterior)

    @cached_property
    def misfits(self) -> dict[str, str]:
        return find_misfits(self.residuals) if self.regression else {}

    def monitored(self) -> dict[str, np.ndarray]:
        """Quantities that mean the same in every draw, as (chain, draw) arrays."""
        posterior = self.posterior
        fitted, quantities = posterior.predictor(posterior.training, slice(_MONITORED_ROWS)), {"size": posterior.sizes}
        for row, draws in enumerate(fitted.swapaxes(0, 1)):
            # Each row answers for one of its classes: the likeliest, which no order of the labels changes.
            quantities[f"fit at row {row}"] = draws[:, draws.mean(axis=0).argmax()] if posterior.by_class else draws
        prefix = "" if posterior.likelihood else f"{posterior.term.name}: "
        return {prefix + name: np.reshape(draws, (posterior.chains, -1)) for name, draws in quantities.items()}

    def agreement(self, longer: str) -> Finding:
        posterior, (pairs, pair_blocks) = self.posterior, self.posterior.pairs
        covariates, parts = len(posterior.term.schema.names), min(max(posterior.chains, 2), len(posterior))
        by_part = np.hstack(
            [
                inclusion_by_batch(blocks, count, len(posterior), parts)
                for blocks, count in ((posterior.blocks, covariates), (pair_blocks, len(pairs)))
            ]
        )
        blocks, errors = np.r_[:covariates, pairs], np.r_[posterior.inclusion_errors, posterior.pair_errors]
        low, high = by_part.min(axis=0), by_part.max(axis=0)
        gap, who = high - low, "chains" if posterior.chains > 1 else "chain's halves"
        limits = np.where(blocks < covariates, MOST_INCLUSION_ERROR, MOST_PAIR_ERROR)
        disputed = np.flatnonzero((errors > limits) | (gap > _MOST_GAP))
        if len(disputed) == 0:
            figures = f"to {gap.max():.2f}; Monte Carlo errors reach {errors.max():.3f}"
            return Finding("inclusion", True, f"The {who} agree on every probability {figures}.")
        named = disputed[np.argsort(-gap[disputed], kind="stable")][:_MOST_NAMED]
        listed = ", ".join(f"{posterior.name_of(blocks[k])!r} ({low[k]:.2f} to {high[k]:.2f})" for k in named)
        more = f" and {len(disputed) - len(named)} more" if len(disputed) > len(named) else ""
        message = (
            f"The {who} have not settled how often these are in: {listed}{more}. {longer} If plot_draws shows "
            "covariates that stand in for one another, keep one of them, or name it in `forced`."
        )
        return Finding("inclusion", False, message)

    def limits(self) -> Iterator[Finding]:
        posterior, term = self.posterior, self.posterior.term
        if self.cap_binds:
            remedy = f"Fit again with max_size={2 * term.max_size}, or with a larger `alpha` for a sparser prior."
            cap = f"The cap of {term.max_size} active covariates cuts off the posterior."
            yield Finding("max_size", False, f"{cap} {remedy}")
        else:
            largest, room = posterior.sizes.max() - len(term.forced), min(term.max_size, len(term.prior.optional))
            what = "unforced covariates" if term.forced else "covariates"
            yield Finding("max_size", True, f"The largest model drawn has {largest} of a possible {room} {what}.")

        if needed := self.functions_needed:
            functions, names = term.design.layout[list(needed), MAX_ORDER].max(), map(posterior.name_of, needed)
            larger = f"dictionary={term.dictionary_name}({max(needed.values())})"
            larger = "more functions in `dictionary`" if term.dictionary_name == "Dictionary" else larger
            message = f"{functions} functions are too few for {list_names(names)}. Fit again with {larger}."
            yield Finding("dictionary", False, message)
        elif not term.given_functions:
            yield Finding("dictionary", True, f"No covariate needs more than {len(term.design.table)} functions.")

        radius = term.prior.radius[0]
        if ball_binds(posterior):
            remedy = f"Fit again with UniformBall({2 * radius:g}), or with GaussianSlab."
            yield Finding("radius", False, f"The coefficients press against the ball of radius {radius:g}. {remedy}")
        elif np.isfinite(radius):
            yield Finding("radius", True, f"The ball of radius {radius:g} leaves the coefficients room.")

    def likelihood(self) -> Iterator[Finding]:
        if self.regression is None or self.regression.family.caveat:
            return
        name, remedies = self.regression.likelihood.name, self.regression.family.remedies
        advice = dict.fromkeys(
            _OWN_MODEL if any(f"}}+{part}" in remedy for part in name.split("+")) else remedy.format(family=name)
            for remedy in map(remedies.__getitem__, self.misfits)
        )
        message = " ".join([*self.misfits.values(), *advice]) or f"The residuals do not contradict family={name!r}."
        yield Finding("likelihood", not self.misfits, message)


class Verdict:
    """The findings on a run of one or more terms. Each is worked out when it is first needed."""

    def __init__(self, terms: list[TermVerdict], run: Run) -> None:
        self.terms, self.run = terms, run

    @cached_property
    def mixing(self) -> Mixing:
        """A term's state is left out, since its slots switch labels."""
        return measure_mixing(
            self.run.quantities() | {k: v for term in self.terms for k, v in term.monitored().items()}
        )

    @cached_property
    def convergence(self) -> list[Finding]:
        longer = "Raise `draws` and `tune`, or pass step=SubspaceCarlinChib(thin=16) to pm.sample."
        longer = "Raise the estimator's `draws`, `tune` or `max_thin`." if self.run.is_estimator else longer
        agreements = [self._named(term, term.agreement(longer)) for term in self.terms]
        return [_rhat(self.mixing, longer), _ess(self.mixing, longer), *agreements]

    @property
    def has_converged(self) -> bool:
        return all(finding.passed for finding in self.convergence)

    @cached_property
    def findings(self) -> list[Finding]:
        own = [self._named(term, found) for term in self.terms for found in (*term.limits(), *term.likelihood())]
        stop = [Finding("time", False, _STOPS[self.run.stopped_by])] if self.run.stopped_by else []
        return [*stop, *self.convergence, *_sampler_findings(self.run.totals), *own]

    def _named(self, term: TermVerdict, finding: Finding) -> Finding:
        return finding._replace(name=f"{term.posterior.term.name}: {finding.name}") if len(self.terms) > 1 else finding

    @property
    def notes(self) -> list[str]:
        """What to keep in mind when reading the results."""
        posterior = self.terms[0].posterior
        likelihood, cap = posterior.likelihood, posterior.term.pair_prior and posterior.term.pair_prior.cap
        notes = [
            likelihood and likelihood.family.caveat,
            likelihood and likelihood.left_out and describe_left_out(likelihood.left_out),
            posterior.chains == 1 and "One chain cannot reveal a mode that it never visits. Run four.",
            cap and np.mean(posterior.pair_counts == cap) > 0.5 and f"Most draws have {cap} pairs, which is the limit.",
        ]
        return [note for note in notes if isinstance(note, str)]


def describe_left_out(rows: tuple[int, ...]) -> str:
    return (
        f"A wide gap parts y in row{'s' * (len(rows) > 1)} {list_names(rows, 20)} (counted from 0) from the rest, so "
        "the fit leaves them out. Correct them, or pass family='gaussian' to keep them."
    )


def _rhat(mixing: Mixing, longer: str) -> Finding:
    worst = sorted(mixing.rhat, key=mixing.rhat.__getitem__, reverse=True)
    if mixing.worst_rhat < MOST_RHAT:
        return Finding("R-hat", True, f"At most {mixing.worst_rhat:.3f} over {len(worst)} quantities.")
    names = list_names([name for name in worst if mixing.rhat[name] >= MOST_RHAT], 3)
    return Finding(
        "R-hat", False, f"Up to {mixing.worst_rhat:.3f} for {names}; it should be under {MOST_RHAT}. {longer}"
    )


def _ess(mixing: Mixing, longer: str) -> Finding:
    worst = sorted(mixing.ess, key=mixing.ess.__getitem__)
    if mixing.least_ess > LEAST_ESS:
        return Finding("ESS", True, f"At least {mixing.least_ess:,.0f}." if worst else "Nothing varies between draws.")
    names = list_names([name for name in worst if mixing.ess[name] <= LEAST_ESS], 3)
    return Finding("ESS", False, f"Down to {mixing.least_ess:.0f} for {names}; it should be over {LEAST_ESS}. {longer}")


def _sampler_findings(totals: Mapping[str, int]) -> Iterator[Finding]:
    if "correction_offered" in totals:
        yield _moves(totals)
    if "diverging" in totals:
        count = totals["diverging"]
        remedy = f"NUTS diverged in {count:,} draws. Raise `target_accept`, or reparametrise the other variables."
        yield Finding("divergences", count == 0, remedy if count else "NUTS did not diverge.")


def _moves(totals: Mapping[str, int]) -> Finding:
    """A sure posterior rightly refuses nearly every add and delete, so only the correction's rate can fail."""
    rates = {
        move: totals[f"{move}_accepted"] / offered
        for move in (*MOVES, "correction")
        if (offered := totals.get(f"{move}_offered"))
    }
    message = f"Accepted: {', '.join(f'{move} {rate:.1%}' for move, rate in rates.items()) or 'none was offered'}."
    if rates.get("correction", 1.0) >= _LEAST_CORRECTION_RATE:
        return Finding("moves", True, message)
    remedy = (
        "The correction undoes nearly every change of model, so the chains may only look settled. Under a ball, raise "
        "its `radius` or use GaussianSlab; otherwise raise `tune`, or lower the slab's `scale`."
    )
    return Finding("moves", False, f"{message} {remedy}")
