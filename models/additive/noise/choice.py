"""Choose a model of the noise from the residuals of short runs.

Each step acts on a test of misfits.py. What it estimates is then frozen, so that the final draws come from a posterior
that can be written down.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....samplers.additive.kernels.functions import mean_blocks
from ...families import make_family
from ..posterior import Posterior
from ..regression import Regression
from .calibration import calibrate, is_normal
from .far_rows import cap, trim, without_wild_values
from .misfits import FEWEST_ROWS, FIRM_CHANCE, HEAVIEST, find_misfits, has_heavy_tails
from .residuals import Residuals
from .sharpness import choose_sharpness
from .spread import fit_spread
from .tails import Tails, fit_tails

_MOST_PILOTS = 5
# A spread costs little when it is not needed, so it is fitted on less evidence than `check` asks for.
_SPREAD_CHANCE = 0.01
# Past this many coefficients, Student's noise is several times dearer to sample, and seldom predicts better.
_LARGE_MODEL = 40
_LEAST_GUIDE_SHARE = 0.05
_SETTLED_CORRELATION = 0.04
# In log likelihood of rows left out one at a time.
_LEAST_LOG_GAIN = 3.0


class Freedom(NamedTuple):
    """The parts of a likelihood that may be added if the residuals ask for them, and those that must be.

    Beside `likelihood.PARTS`, "tails" and "log" allow another family, and "sharpness" bolder probabilities.
    """

    allowed: frozenset[str] = frozenset()
    demanded: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.allowed or self.demanded)


class NoiseChoice:
    """`pilot` makes a short run of a regression, whose term it may enlarge, starting from an earlier run's draws."""

    def __init__(
        self, given: Regression, freedom: Freedom, pilot: Callable[[Regression, Posterior | None], Residuals]
    ) -> None:
        self._given, self._freedom, self._pilot = given.observed, freedom, pilot

    def choose(self, regression: Regression) -> tuple[Regression, Residuals]:
        """The regression to sample, and the last short run that led to it."""
        plain = self._settle(regression)
        chosen = self._refine(plain)
        if not self._may_multiply(plain, chosen):
            return chosen, plain
        family = make_family(regression.family.multiplied)
        term = replace(plain.regression.term, compresses=True).with_functions({}, *regression.distinct)
        logged = self._settle(replace(regression, term=term).with_noise(family=family))
        other = self._refine(logged)
        common = np.intersect1d(plain.rows, logged.rows)
        is_better = _held_out_fit(logged, other, common) > _held_out_fit(plain, chosen, common) + _LEAST_LOG_GAIN
        return (other, logged) if is_better else (chosen, plain)

    def revise(self, residuals: Residuals) -> Regression | None:
        """What a long run's residuals ask for that the short runs' did not."""
        revised = self._mend(residuals) or self._refine(residuals)
        return None if revised is residuals.regression else revised

    def calibrated(self, regression: Regression, residuals: Residuals) -> Regression:
        """The regression, set to predict by these residuals if its family was free and they are not plainly normal."""
        is_free = "tails" in self._freedom.allowed and len(residuals.y) >= FEWEST_ROWS and not residuals.is_noiseless
        is_plain = regression.family.multiplied and not regression.likelihood.spread
        if not regression.likelihood.capped and (not is_free or (is_plain and is_normal(residuals))):
            return regression
        calibration = calibrate(residuals, self._given.precision[residuals.rows])
        return replace(regression, likelihood=replace(regression.likelihood, calibration=calibration))

    def sharpened(self, regression: Regression, residuals: Residuals) -> Regression:
        """The regression, with the sharpness that a classifier's rows ask for, unless they persist."""
        if "sharpness" not in self._freedom.allowed or regression.likelihood.temper < 1:
            return regression
        return replace(regression, likelihood=replace(regression.likelihood, sharpness=choose_sharpness(residuals)))

    def _wants(self, part: str, is_asked_for: bool) -> bool:
        return part in self._freedom.demanded or (part in self._freedom.allowed and is_asked_for)

    def _fails(self, part: str, test: str, residuals: Residuals) -> bool:
        """Whether a part is wanted on account of a test of fit."""
        return self._wants(part, part in self._freedom.allowed and bool(find_misfits(residuals, [test])))

    def _settle(self, regression: Regression) -> Residuals:
        """Make the changes that may alter which columns are in, with a short run after each."""
        if self._wants("trimmed", True):
            regression = without_wild_values(self._given, regression) or regression
        residuals = self._mend_all(self._pilot(regression, None))
        if (wary := self._wary(residuals)) is None:
            return residuals
        probe = self._pilot(wary, None)
        found = probe.persistence(marginal=True)
        persists = found and found.chance < FIRM_CHANCE and found.inflation > 1.3
        return self._mend_all(probe) if persists and _selected(probe) <= _selected(residuals) - 2 else residuals

    def _mend_all(self, residuals: Residuals) -> Residuals:
        for _ in range(_MOST_PILOTS):
            if (mended := self._mend(residuals)) is None:
                break
            residuals = self._pilot(mended, residuals.posterior)
        return residuals

    def _wary(self, residuals: Residuals) -> Regression | None:
        """A fit that expects persistence. Persistent columns can fit such noise until a plain fit has none."""
        regression, likelihood = residuals.regression, residuals.regression.likelihood
        part = "ar1" if residuals.family.is_location else "tempered"
        if likelihood.autocorrelation or likelihood.temper < 1 or not self._wants(part, True) or residuals.is_noiseless:
            return None
        found = residuals.persistence(of_y=True) if _selected(residuals) > 2 else None
        if found is None or found.chance > FIRM_CHANCE or found.inflation < 1.5:
            return None
        if residuals.family.is_location:
            return regression.with_noise(autocorrelation=min(round(found.correlation, 3), 0.7))
        return regression.with_noise(temper=max(round(1 / found.inflation, 3), 0.25))

    def _mend(self, residuals: Residuals) -> Regression | None:
        if residuals.is_noiseless and not residuals.regression.likelihood.left_out:
            return None
        steps = (self._trim, self._cap, self._whiten, self._tame) if residuals.family.is_location else ()
        return next(filter(None, (step(residuals) for step in (*steps, self._temper))), None)

    def _trim(self, residuals: Residuals) -> Regression | None:
        return trim(self._given, residuals) if self._wants("trimmed", True) else None

    def _cap(self, residuals: Residuals) -> Regression | None:
        is_wanted = residuals.regression.likelihood.capped or self._fails("capped", "heap", residuals)
        return cap(self._given, residuals) if is_wanted else None

    def _whiten(self, residuals: Residuals) -> Regression | None:
        old = residuals.regression.likelihood.autocorrelation
        if not (old or self._fails("ar1", "serial", residuals)):
            return None
        found = residuals.persistence(marginal=True)
        if found is None or abs(found.correlation - old) < _SETTLED_CORRELATION * (1 - old**2) * bool(old):
            return None
        return residuals.regression.with_noise(autocorrelation=round(found.correlation, 3))

    def _temper(self, residuals: Residuals) -> Regression | None:
        old = residuals.regression.likelihood.temper
        if not (old < 1 or self._fails("tempered", "serial", residuals)):
            return None
        found = residuals.persistence()
        if found is None or found.inflation * old < 1.15:
            return None
        return residuals.regression.with_noise(temper=round(1 / found.inflation, 3))

    def _tame(self, residuals: Residuals) -> Regression | None:
        """Tails so heavy that the squared loss leaves nothing else to be read from its residuals."""
        if residuals.tails.degrees > HEAVIEST or (refined := self._refine(residuals)).family == residuals.family:
            return None
        is_extreme = _tails_under(residuals, refined).degrees == HEAVIEST
        return residuals.regression.with_noise(family=refined.family) if is_extreme else None

    def _spread(self, residuals: Residuals) -> Regression:
        regression, posterior = residuals.regression, residuals.posterior
        _, member, visits = np.unique(posterior.all_blocks.block, return_inverse=True, return_counts=True)
        guide = mean_blocks(
            posterior.all_blocks.take(visits[member] > _LEAST_GUIDE_SHARE * len(posterior)), posterior.states
        )
        # A heap's errors are small, and the few others are no outliers. Their sizes would seem to follow any column.
        degrees, chance = (6.0, _SPREAD_CHANCE) if residuals.heap is None else (100.0, -1.0)
        errors = residuals.errors * residuals.spread
        spread = fit_spread(residuals.design, guide, residuals.unseen, errors, degrees, chance)
        return regression.with_noise(spread=spread)

    def _refine(self, residuals: Residuals) -> Regression:
        """Fit the spread, and then the tails of what it leaves."""
        regression = residuals.regression
        if not residuals.family.is_location or len(residuals.y) < FEWEST_ROWS or residuals.is_noiseless:
            return regression
        evidence = residuals.spread_evidence
        if self._wants("spread", min(evidence.guide_chance, evidence.column_chance) < _SPREAD_CHANCE):
            regression = self._spread(residuals)
        tails = _tails_under(residuals, regression)
        coefficients = residuals.posterior.all_blocks.width.sum() / len(residuals.posterior)
        if coefficients > _LARGE_MODEL and tails.degrees > HEAVIEST:
            return regression
        if regression.family.heavier and self._wants("tails", residuals.heap is None and has_heavy_tails(tails)):
            regression = regression.with_noise(family=make_family(regression.family.heavier))
        return regression

    def _may_multiply(self, plain: Residuals, chosen: Regression) -> bool:
        """Whether a logarithm is worth a try: y is positive, and its noise or its effects are not simply additive."""
        if "log" not in self._freedom.allowed or len(plain.y) < FEWEST_ROWS or self._given.response.min() <= 0:
            return False
        is_simple = (
            chosen.family == plain.family
            and plain.family.multiplied
            and not chosen.likelihood.spread
            and is_normal(plain)
        )
        return not (plain.is_noiseless or (is_simple and plain.posterior.pair_inclusion.max(initial=0) < 0.5))


def _selected(residuals: Residuals) -> int:
    return int(np.count_nonzero(residuals.posterior.inclusion > 0.5))


def _tails_under(residuals: Residuals, refined: Regression) -> Tails:
    if refined is residuals.regression:
        return residuals.tails
    return fit_tails(residuals.errors * residuals.spread / refined.likelihood.spread_at(residuals.design))


def _held_out_fit(residuals: Residuals, refined: Regression, rows: np.ndarray) -> float:
    """The log density of y at some rows, each predicted without itself, under the noise that fits those errors best."""
    kept = np.isin(residuals.rows, rows)
    relative = refined.likelihood.spread_at(residuals.design) * residuals.scale.mean(axis=0) / residuals.spread
    errors = residuals.errors * residuals.scale.mean(axis=0) / np.sqrt(1 - residuals.leverage) / relative
    jacobian = np.sum(residuals.family.log_jacobian(residuals.y[kept])) - np.log(relative[kept]).sum()
    return fit_tails(errors[kept]).log_likelihood + float(jacobian)
