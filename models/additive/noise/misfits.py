"""Tests of whether the data contradict the likelihood. A family lists those that apply to it.

A test fails only on evidence that clean data give in about 1 fit of 500, and only if the misfit is large enough to
mislead selection or intervals. It returns its figures then, and otherwise None.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy import stats

from ...tables.schema import list_names
from .drift import Measure, find_drift, hazard_drift, odds_drift
from .residuals import Residuals
from .tails import Tails

FIRM_CHANCE = 0.002
FEWEST_ROWS = 30
# The degrees of freedom of the heaviest tails that are fitted.
HEAVIEST = 2.0
_FIRM_SCORE = 3.3
_LEAST_TAIL_GAIN, _MOST_DEGREES = 6.0, 6.0
_LEAST_SPREAD_RATIO = 1.4
_GROUPS = 8
_MOST_LEVERAGE = 0.6
_LEAST_DRIFT = 0.1


def _outliers(residuals: Residuals) -> str | None:
    rows = np.sort(residuals.rows[residuals.outliers]).tolist()
    return f"y is far from all the other residuals in rows {list_names(rows)}." if rows else None


def has_heavy_tails(tails: Tails) -> bool:
    return tails.gain > _LEAST_TAIL_GAIN and tails.degrees <= _MOST_DEGREES


def _tails(residuals: Residuals) -> str | None:
    if residuals.heap is not None or len(residuals.outliers) or not has_heavy_tails(residuals.tails):
        return None
    # Intervals that follow the residuals allow for all but the heaviest.
    if residuals.regression.likelihood.calibration and residuals.tails.degrees > HEAVIEST:
        return None
    return f"The residuals have heavy tails, like Student's with {residuals.tails.degrees:g} degrees of freedom."


def _heap(residuals: Residuals) -> str | None:
    if residuals.heap is None or residuals.regression.likelihood.capped:
        return None
    sizes = np.abs(residuals.errors)
    if sizes.max() < 1.5 * max(np.median(sizes[~residuals.heap]), 3):
        return None
    share = np.average(residuals.heap, weights=residuals.weight)
    return f"{share:.0%} of y is one value, and single rows lie up to {sizes.max():.0f} standard deviations out."


def _spread(residuals: Residuals) -> str | None:
    # The test of a heap cannot see a spread that has been fitted.
    if (has_spread := bool(residuals.regression.likelihood.spread)) and residuals.heap is not None:
        return None
    evidence, is_location = residuals.spread_evidence, residuals.family.is_location
    rows = slice(None) if is_location else residuals.copies
    errors = residuals.errors if is_location else residuals.scores.mean(axis=0)
    guides = {
        "the fitted value": (evidence.guide_chance, residuals.fitted),
        repr(residuals.posterior.name_of(evidence.column)): (evidence.column_chance, None),
    }
    for name, (chance, guide) in guides.items():
        guide = residuals.design.columns[evidence.column] if guide is None else guide
        if chance < FIRM_CHANCE:
            sizes = [np.abs(errors[part]).mean() for part in np.array_split(np.argsort(guide[rows], kind="stable"), 5)]
            if (ratio := max(sizes) / (min(sizes) + 1e-300)) > _LEAST_SPREAD_RATIO ** (2 if has_spread else 1):
                return f"The size of the residuals changes {ratio:.1f}-fold with {name}."
    return None


def _serial(residuals: Residuals) -> str | None:
    found, likelihood = residuals.persistence(), residuals.regression.likelihood
    if found is None or found.chance > FIRM_CHANCE:
        return None
    is_large = residuals.family.is_location and likelihood.temper == 1 and found.correlation > 0.3
    if not (is_large or found.inflation * likelihood.temper > 1.3):
        return None
    return f"The residuals of successive rows have a correlation of {found.correlation:.2f}."


def _dispersion(residuals: Residuals) -> str | None:
    # Noise columns can soak up the excess, but then the fit follows each row's own y.
    slopes = residuals.family.working_residual(residuals.y, residuals.fitted, residuals.scale.mean(axis=0), None)[1]
    if np.median(residuals.predictor.var(axis=0) * slopes) > _MOST_LEVERAGE and len(residuals.y) >= FEWEST_ROWS:
        return "The fit follows nearly every row's own y, as it does when y varies more than the family allows."
    variance = float(np.median(np.mean(residuals.scores**2, axis=1)))
    if variance < max(1 + _FIRM_SCORE * np.sqrt(2 / len(residuals.copies)), 1.15):
        return None
    return f"The residuals have {variance:.1f} times the variance that the family allows."


def _extremes(residuals: Residuals) -> str | None:
    sizes = np.median(np.abs(residuals.scores), axis=0)
    rows = np.unique(residuals.rows[residuals.copies[sizes > stats.norm.isf(1e-4 / len(sizes))]]).tolist()
    return f"The family all but rules out y in rows {list_names(rows)}." if rows else None


def _zeros(residuals: Residuals) -> str | None:
    rows, draws = residuals.copies, slice(None, None, 20)
    law = residuals.family.law(
        residuals.predictor[draws, rows], residuals.scale[draws, rows], residuals.draws.shape[draws, None]
    )
    chances, seen = law.pmf(0).mean(axis=0), np.count_nonzero(residuals.y[rows] == 0)
    excess = seen - chances.sum()
    if excess < max(_FIRM_SCORE * np.sqrt(chances @ (1 - chances)) + 1, 0.03 * len(rows)):
        return None
    return f"{seen / len(rows):.0%} of y is 0, where the fit expects {chances.mean():.0%}."


def _coverage(residuals: Residuals) -> str | None:
    if residuals.regression.likelihood.calibration:
        return None
    beyond = np.stack([residuals.scores < stats.norm.ppf(0.05), residuals.scores > stats.norm.isf(0.05)])
    below, above = np.median(beyond.mean(axis=2), axis=1)
    if max(below, above) < 0.05 + max(_FIRM_SCORE * np.sqrt(0.0475 / len(residuals.copies)), 0.03):
        return None
    return f"{below:.0%} of y lies below the 90% intervals and {above:.0%} above."


def _calibration(residuals: Residuals) -> str | None:
    """Rows are grouped by each draw's own predictor. The posterior mean has seen their y, and would sort them by it."""
    order = np.argsort(residuals.predictor[np.ix_(residuals.scored_draws, residuals.copies)], axis=1, kind="stable")
    groups = np.array_split(np.take_along_axis(residuals.scores, order, axis=1), _GROUPS, axis=1)
    means, sizes = np.array([group.mean(axis=1) for group in groups]), [group.shape[1] for group in groups]
    gap = np.abs(means.mean(axis=1)).max()
    if gap < 0.15 or np.median(sizes @ means**2) < stats.chi2.isf(FIRM_CHANCE, _GROUPS):
        return None
    return f"Among rows with like predictions, y is off by up to {gap:.2f} standard deviations on average."


def _classes(residuals: Residuals) -> str | None:
    """The same for each class against the others. Most rows say little of a class, so they count by their variance."""
    family: Any = residuals.family
    chances = family.chances(residuals.predictor[np.ix_(residuals.scored_draws, residuals.copies)], None)
    order, is_own = (
        np.argsort(chances, axis=1, kind="stable"),
        residuals.y[residuals.copies, None] == np.arange(chances.shape[2]),
    )
    starts = np.linspace(0, chances.shape[1], _GROUPS, endpoint=False).astype(int)
    excess, variance = (
        np.add.reduceat(np.take_along_axis(values, order, axis=1), starts, axis=1)
        for values in (is_own - chances, chances * (1 - chances))
    )
    scores, gaps = (
        np.median((excess**2 / (variance + 1)).sum(axis=1), axis=0),
        np.abs(excess.mean(axis=0)).max(axis=0) * _GROUPS / chances.shape[1],
    )
    worst = int(scores.argmax())
    if gaps[worst] < 0.04 or scores[worst] < stats.chi2.isf(FIRM_CHANCE / len(scores), _GROUPS):
        return None
    label = family.labels[worst]
    return f"Among rows with like predictions, the share of class {label!r} is off by up to {gaps[worst]:.2f}."


def _proportional_odds(residuals: Residuals) -> str | None:
    names = _drifting(residuals, odds_drift)
    return f"The effect of {names} differs between the lower classes and the higher." if names else None


def _proportional_hazards(residuals: Residuals) -> str | None:
    names = _drifting(residuals, hazard_drift)
    return f"The hazards are not proportional: the effect of {names} changes with time." if names else None


def _drifting(residuals: Residuals, measure: Measure) -> str:
    positions, scores, sizes = find_drift(residuals, measure)
    # The likely covariates share half of the chance of a false alarm, and all the others the rest.
    is_likely = residuals.posterior.inclusion[positions] > 0.5
    least = stats.norm.isf(FIRM_CHANCE / 4 / np.where(is_likely, is_likely.sum(), np.sum(~is_likely)))
    found = positions[(np.abs(scores) > least) & (np.abs(sizes) > _LEAST_DRIFT)]
    return list_names(map(residuals.posterior.name_of, np.unique(found)))


_TESTS: dict[str, Callable[[Residuals], str | None]] = {
    "outliers": _outliers,
    "tails": _tails,
    "heap": _heap,
    "spread": _spread,
    "serial": _serial,
    "dispersion": _dispersion,
    "extremes": _extremes,
    "zeros": _zeros,
    "coverage": _coverage,
    "calibration": _calibration,
    "classes": _classes,
    "proportional_odds": _proportional_odds,
    "proportional_hazards": _proportional_hazards,
}


def find_misfits(residuals: Residuals, names: Iterable[str] | None = None) -> dict[str, str]:
    """The figures of each test that fails, by its name. By default, the tests are all of the family's."""
    if residuals.is_noiseless or residuals.family.caveat:
        return {}
    names = [
        name
        for name in names or residuals.family.remedies
        if len(residuals.copies) >= FEWEST_ROWS or name == "outliers"
    ]
    return {name: figures for name in names if (figures := _TESTS[name](residuals))}
