"""The tests that `check` makes of a model with sparse additive terms."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ...models.additive.limits import ball_binds, cap_binds, short_of_functions
from ...models.additive.regression import Regression
from ...models.additive.tables import list_names
from ...models.additive.trace import Posterior, find_regression, terms_in
from ...samplers.additive.convergence import (
    LEAST_ESS,
    MOST_INCLUSION_ERROR,
    MOST_RHAT,
    Mixing,
    inclusion_by_batch,
    measure_mixing,
)
from ...samplers.additive.workspace import MOVES
from ..report import Finding, Report
from ..variables import entries
from .predictions import FIXED_DELTA, has_fixed_delta

_MOST_ENTRIES = 20
_MOST_NAMED = 5
# Among many chains, one that is stuck hardly moves the Monte Carlo error.
_MOST_GAP = 0.5
_LEAST_CORRECTION_RATE = 0.05


def additive_report(trace: xr.DataTree) -> Report:
    posteriors = [Posterior.read(trace, name) for name in terms_in(trace) or [None]]
    longer = _how_to_sample_longer(trace)
    mixing = _mixing(trace, posteriors)
    findings = [_rhat(mixing, longer), _ess(mixing, longer), *_sampler_findings(trace)]
    for posterior in posteriors:
        prefix = f"{posterior.term.name}: " if len(posteriors) > 1 else ""
        own = _agreement(posterior, longer), *_limits(posterior, find_regression(trace, posterior.term))
        findings += [finding._replace(name=prefix + finding.name) for finding in own]
    notes = {
        FIXED_DELTA: has_fixed_delta(posteriors[0].term),
        "One chain cannot reveal a mode that it never visits. Run four.": posteriors[0].chains == 1,
    }
    table = pd.DataFrame({"r_hat": mixing.rhat, "ess_bulk": mixing.ess}).rename_axis("quantity")
    return Report(findings, [note for note, applies in notes.items() if applies], table)


def _how_to_sample_longer(trace: xr.DataTree) -> str:
    if trace["posterior"].attrs.get("inference_library") == "pacbayes":
        return "Raise the estimator's `draws`, `tune` or `max_thin`."
    return "Raise `draws` and `tune`, or pass step=SubspaceCarlinChib(thin=16) to pm.sample."


def _mixing(trace: xr.DataTree, posteriors: list[Posterior]) -> Mixing:
    """A term's state is left out, since its slots switch labels. Its size and values are measured by the term."""
    measured = set()
    for posterior in posteriors:
        name = posterior.term.name
        measured |= {f"{name}_state", *(("size", "mu") if posterior.term.regression else (f"{name}_size", name))}
    others = [str(name) for name in trace["posterior"].data_vars if name not in measured]
    rhat, ess, _ = measure_mixing(entries(trace, others, _MOST_ENTRIES))
    for posterior in posteriors:
        own, prefix = posterior.mixing({}), "" if posterior.term.regression else f"{posterior.term.name}: "
        rhat |= {prefix + name: value for name, value in own.rhat.items()}
        ess |= {prefix + name: value for name, value in own.ess.items()}
    return Mixing(rhat, ess, 0.0)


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


def _agreement(posterior: Posterior, longer: str) -> Finding:
    names, errors = posterior.term.schema.names, posterior.inclusion_errors
    parts = min(max(posterior.chains, 2), len(posterior))
    by_part = inclusion_by_batch(posterior.blocks, len(names), len(posterior), parts)
    low, high = by_part.min(axis=0), by_part.max(axis=0)
    gap, who = high - low, "chains" if posterior.chains > 1 else "chain's halves"
    disputed = np.flatnonzero((errors > MOST_INCLUSION_ERROR) | (gap > _MOST_GAP))
    if len(disputed) == 0:
        message = (
            f"The {who} agree on every probability to {gap.max():.2f}; Monte Carlo errors reach {errors.max():.3f}."
        )
        return Finding("inclusion", True, message)
    named = disputed[np.argsort(-gap[disputed], kind="stable")][:_MOST_NAMED]
    listed = ", ".join(f"{names[position]!r} ({low[position]:.2f} to {high[position]:.2f})" for position in named)
    more = f" and {len(disputed) - len(named)} more" if len(disputed) > len(named) else ""
    message = (
        f"The {who} have not settled how often these are in: {listed}{more}. {longer} If plot_draws shows covariates "
        "that stand in for one another, keep one of them, or name it in `forced`."
    )
    return Finding("inclusion", False, message)


def _sampler_findings(trace: xr.DataTree) -> Iterator[Finding]:
    stats = trace["sample_stats"].to_dataset() if "sample_stats" in trace else xr.Dataset()
    if "correction_offered" in stats:
        yield _moves(stats)
    if "diverging" in stats:
        count = int(stats["diverging"].sum())
        remedy = f"NUTS diverged in {count:,} draws. Raise `target_accept`, or reparametrise the other variables."
        yield Finding("divergences", count == 0, remedy if count else "NUTS did not diverge.")


def _moves(stats: xr.Dataset) -> Finding:
    """A sure posterior rightly refuses nearly every add and delete, so only the correction's rate can fail."""
    rates = {
        move: int(stats[f"{move}_accepted"].sum()) / offered
        for move in (*MOVES, "correction")
        if (offered := int(stats[f"{move}_offered"].sum()))
    }
    message = f"Accepted: {', '.join(f'{move} {rate:.1%}' for move, rate in rates.items()) or 'none was offered'}."
    if rates.get("correction", 1.0) >= _LEAST_CORRECTION_RATE:
        return Finding("moves", True, message)
    remedy = (
        "The correction undoes nearly every change of model, so the chains may only look settled. Under a ball, raise "
        "its `radius` or use GaussianSlab; otherwise raise `tune`, or lower the slab's `scale`."
    )
    return Finding("moves", False, f"{message} {remedy}")


def _limits(posterior: Posterior, regression: Regression | None) -> Iterator[Finding]:
    term = posterior.term
    if cap_binds(posterior):
        remedy = f"Fit again with max_size={2 * term.max_size}, or with a larger `alpha` for a sparser prior."
        yield Finding(
            "max_size", False, f"The cap of {term.max_size} active covariates cuts off the posterior. {remedy}"
        )
    else:
        largest = posterior.sizes.max() - len(term.forced)
        room = min(term.max_size, len(term.prior.optional))
        what = "unforced covariates" if term.forced else "covariates"
        yield Finding("max_size", True, f"The largest model drawn has {largest} of a possible {room} {what}.")

    functions = len(term.design.table)
    if names := short_of_functions(posterior, regression):
        is_own = term.dictionary_name == "Dictionary"
        larger = "more functions in `dictionary`" if is_own else f"dictionary={term.dictionary_name}({2 * functions})"
        message = f"{functions} functions are too few for {list_names(names)}. Fit again with {larger}."
        yield Finding("dictionary", False, message)
    elif not term.given_functions:
        yield Finding("dictionary", True, f"No covariate presses against the limit of {functions} functions.")

    radius = term.prior.radius[0]
    if ball_binds(posterior):
        remedy = f"Fit again with UniformBall({2 * radius:g}), or with GaussianSlab."
        yield Finding("radius", False, f"The coefficients press against the ball of radius {radius:g}. {remedy}")
    elif np.isfinite(radius):
        yield Finding("radius", True, f"The ball of radius {radius:g} leaves the coefficients room.")
