"""A fit's residuals at its distinct rows, in the forms that the tests of fit and the choice of noise read."""

from functools import cached_property

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from ....samplers.additive.kernels.blocks import evaluate_blocks
from ....samplers.additive.kernels.design import take_rows
from ....samplers.additive.kernels.functions import function_draws
from ....samplers.additive.kernels.jit import Floats, Integers
from ..observations import is_continuous, merge_rows
from ..posterior import Posterior
from ..regression import Regression
from .serial import Persistence, is_sorted, measure_persistence
from .spread import Evidence, weigh_spread
from .tails import Tails, cut_off, fit_tails, robust_sd

_MOST_VALUES, _MOST_DRAWS, _FEWEST_DRAWS = 2_000_000, 200, 16
_SCORED_DRAWS, _MOST_SCORED = 9, 20_000
# A fit's variance also comes from its changes of model, so larger figures are not to be believed.
_HIGHEST_LEVERAGE = 0.5
_MOST_SERIES = 200
# Under noise this far below y's spread, the residuals are mostly the dictionary's own error.
_LEAST_NOISE = 0.01
_HEAP = 0.3


class Residuals:
    """Each array has an entry for each distinct row that counts, in an order that the rows' contents fix.

    Attributes
    ----------
    rows, weight, y : arrays
    fitted : array
        The posterior mean of the predictor.
    predictor, scale : (draws, rows) arrays
        Given the row before, where noise persists.
    """

    def __init__(self, regression: Regression, posterior: Posterior) -> None:
        self.regression, self.posterior, self.family = regression, posterior, regression.family
        self.rows, self.weight = merge_rows(regression.groups, regression.observed.weight)
        self.design, self.y = regression.take(self.rows).design, regression.observed.response[self.rows]
        self.fitted = posterior.mean_predictor(regression.rows)[self.rows]
        self.draws = posterior.thinned(int(np.clip(_MOST_VALUES // len(self.rows), _FEWEST_DRAWS, _MOST_DRAWS)))
        _, *chunks = zip(*self.draws.conditional_chunks(regression, self.rows), strict=True)
        self.predictor, self.scale = map(np.hstack, chunks)

    @property
    def is_noiseless(self) -> bool:
        if not self.family.is_location:
            return False
        values = self.family.transform(self.y) - self.regression.observed.offset[self.rows]
        return bool(np.ptp(values) == 0 or self.raw.std() < _LEAST_NOISE * (robust_sd(values) or values.std()))

    @cached_property
    def spread(self) -> Floats:
        return self.regression.likelihood.spread_at(self.design)

    @cached_property
    def leverage(self) -> Floats:
        """The share of each row's own error that the fit follows."""
        values, scale = self.predictor.T, self.scale.mean(axis=0)
        slope = np.abs(self.family.transform(self.y) - self.predictor.mean(axis=0)) / scale
        # A row far out under heavy tails has little pull.
        information = (
            1 / np.maximum(slope / 3, 1) ** 2 / np.mean(np.minimum(slope, 3) ** 2 + values.var(axis=1) / scale**2)
        )
        return np.minimum(values.var(axis=1) / scale**2 * information, _HIGHEST_LEVERAGE)

    @cached_property
    def _lone_effects(self) -> Floats:
        """What blocks add at a row that is all their evidence. An outlier can select a column for itself."""
        posterior, lone = self.posterior, np.zeros(len(self.rows))
        blocks, coefficients = posterior.mean
        shares = np.unique(posterior.all_blocks.block, return_counts=True)[1] / len(posterior)
        scale = self.scale.mean(axis=0)
        left = (self.family.transform(self.y) - self.fitted) / scale
        for index in np.flatnonzero((shares > 0.05) & ~np.isin(blocks.block, posterior.term.forced)):
            effect = function_draws(self.design, blocks.take([index]), coefficients)[0] / scale
            row = int(np.abs(effect).argmax())
            if effect[row] ** 2 < 0.4 * effect @ effect or abs(effect[row]) < 4.5 * shares[index]:
                continue
            rest, partial = np.delete(effect, row), np.delete(left + effect, row)
            rest -= rest.mean()
            if rest @ partial < 3 * partial.std() * np.linalg.norm(rest) + 1e-9:
                lone[row] += effect[row] * scale[row]
        return lone

    @cached_property
    def raw(self) -> Floats:
        """A location family's residuals, on the predictor's scale."""
        return self.family.transform(self.y) - self.fitted

    @cached_property
    def errors(self) -> Floats:
        """Its estimate of each row's noise, given the row before, in units of that row's scale."""
        residual = self.family.transform(self.y) - self.predictor.mean(axis=0)
        return (residual / np.sqrt(1 - self.leverage) + self._lone_effects) / self.scale.mean(axis=0)

    @cached_property
    def unseen(self) -> Floats:
        """How each fitted value would change without its own row."""
        return -self.raw * self.leverage / (1 - self.leverage) - self._lone_effects

    @cached_property
    def tails(self) -> Tails:
        return fit_tails(self.errors)

    @cached_property
    def heap(self) -> np.ndarray | None:
        """The rows that have y's commonest value, if it is so common that Student's scale could collapse onto it."""
        values, member = np.unique(self.y, return_inverse=True)
        shares = np.bincount(member, self.weight) / self.weight.sum()
        return member == shares.argmax() if shares.max() > _HEAP and len(values) > 1 else None

    @cached_property
    def outliers(self) -> Integers:
        """The places of the errors that a wide gap cuts off from the rest."""
        others = np.arange(len(self.y)) if self.heap is None else np.flatnonzero(~self.heap)
        if len(others) < 8:
            return others[:0]
        # Where y has few values, none of them is a slip unless it is also far from all the others.
        found = others[cut_off(self.errors[others])]
        if self.heap is None and is_continuous(self.y):
            return found
        return np.intersect1d(found, others[cut_off(self.y[others] + self.errors[others].clip(-0.5, 0.5))])

    def _scores(self, draws: Integers, rows: Integers, within: Floats | float) -> Floats:
        arguments = self.predictor[np.ix_(draws, rows)], self.scale[np.ix_(draws, rows)], self.draws.shape[draws, None]
        lower, upper = self.family.probability_range(self.y[rows], *arguments)
        return lower + within * (upper - lower)

    @cached_property
    def scored_draws(self) -> Integers:
        return np.linspace(0, len(self.draws) - 1, _SCORED_DRAWS).astype(int)

    @cached_property
    def copies(self) -> Integers:
        """The places of the rows that `scores` has. Rows of a y with few values stand for all their copies."""
        if is_continuous(self.y):
            return np.arange(min(len(self.y), _MOST_SCORED))
        count = int(np.clip(round(self.weight.sum()), 1, _MOST_SCORED))
        return np.searchsorted(np.cumsum(self.weight) / self.weight.sum(), (np.arange(count) + 0.5) / count)

    @cached_property
    def scores(self) -> Floats:
        """Quantile residuals, as a (draws, copies) array. Under the model, each draw's are standard normal."""
        within = np.random.default_rng(0).random((_SCORED_DRAWS, len(self.copies)))
        return ndtri(self._scores(self.scored_draws, self.copies, within).clip(1e-15, 1 - 1e-15))

    @cached_property
    def spread_evidence(self) -> Evidence:
        if self.family.is_location:
            # Within a heap, the size of an error is just the fitted value's distance from it.
            errors = self.errors if self.heap is None else self.errors * ~self.heap
            return weigh_spread(self.design, self.fitted, self.unseen, errors)
        fitted, errors = self.fitted[self.copies], self.scores.mean(axis=0)
        unseen = -errors * (self.predictor.var(axis=0) / self.scale.mean(axis=0))[self.copies]
        return weigh_spread(take_rows(self.design, self.copies), fitted, unseen, errors)

    def persistence(self, *, marginal: bool = False, of_y: bool = False) -> Persistence | None:
        """Of what the likelihood leaves, or of the noise itself, or of y. None if the order can mean nothing."""
        order = np.argsort(self.rows)[:_MOST_SCORED]
        if len(order) < 30 or len(self.rows) < np.count_nonzero(self.regression.observed.weight) / 2:
            return None
        scale, shape = self.scale.mean(axis=0)[order], self.draws.shape.mean(axis=0)
        y, fitted, raw = self.family.as_number(self.y[order], self.fitted[order], scale, shape)
        if of_y:
            errors = rankdata(y)
        elif self.family.is_location:
            errors = self.raw / self.scale.mean(axis=0) if marginal else self.errors
            reach = 3 * (robust_sd(errors) or errors.std())
            errors = np.clip(errors[order] - np.median(errors), -reach, reach)
        else:
            errors = self._scores(self.scored_draws, order, 0.5).mean(axis=0)
        if is_sorted(y, fitted, raw):
            return None
        covariates = np.argsort(-self.posterior.inclusion, kind="stable")[:_MOST_SERIES]
        return measure_persistence(errors, evaluate_blocks(self.design, covariates, 1)[:, 0][:, order])
