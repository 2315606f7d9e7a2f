"""Noise whose level follows the fitted value and a few columns.

The level is fitted to a first run's residuals and then frozen. Tied to the current draw instead, it would pull on the
mean, and columns would be selected for the wrong reason.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from ....samplers.additive.kernels.blocks import evaluate_blocks, leading_blocks
from ....samplers.additive.kernels.design import BASE, Design, block_widths
from ....samplers.additive.kernels.functions import function_draws
from ....samplers.additive.kernels.jit import Floats, Integers
from ....samplers.additive.kernels.state import Blocks, Coding, decode, write_code

_KNOTS = np.linspace(0, 1, 21)
# The prior standard deviations of the log level's coefficients: three degrees of the guide's rank, then its value.
_GUIDE_SDS = np.array([0.5, 0.2, 0.1, 0.15])
_COLUMN_SD, _COLUMN_ORDER, _MOST_COLUMNS = 0.4, 2, 4
_WIDEST_LOG = 2.0
_ITERATIONS = 25
_LEAST_SIGNAL = 3.0


class Frozen(NamedTuple):
    """An additive function of a term's dictionary, as a state of one class with every slot filled."""

    slots: int
    state: list[float]

    @staticmethod
    def of(design: Design, blocks: Integers, orders: Integers, coefficients: Floats) -> Frozen:
        codes = write_code(blocks, orders, 0, Frozen(0, []).coding(design).blocks, 1)
        return Frozen(len(codes), [*codes.tolist(), *coefficients.tolist()])

    def coding(self, design: Design) -> Coding:
        return Coding(self.slots, 1, len(design.layout), len(design.layout) * (len(design.layout) + 1))

    def at(self, design: Design) -> Floats:
        state = np.array([self.state], dtype=float)
        return function_draws(design, decode(state, design.layout, self.coding(design)), state)[0]


class Spread(NamedTuple):
    """The log of a row's relative noise level: piecewise linear in the `guide`, plus the `columns`, within `limits`."""

    guide: Frozen
    knots: list[float]
    levels: list[float]
    columns: Frozen
    limits: list[float]

    def at(self, design: Design) -> Floats:
        log_level = np.interp(self.guide.at(design), self.knots, self.levels) + self.columns.at(design)
        return np.exp(np.clip(log_level, self.limits[0], self.limits[1]))


class Evidence(NamedTuple):
    """How clearly the size of some errors follows the fitted value, and the column that it follows best."""

    guide_chance: float
    column: int
    column_chance: float


def _rank_scores(values: Floats) -> Floats:
    """Ranks at mean 0 and variance 1, so that no single row can decide a test."""
    centred = stats.rankdata(values) - (len(values) + 1) / 2
    return centred / (centred.std() or 1)


def _held_out_guide(fitted: Floats, unseen: Floats) -> Floats:
    """Where the fit is mostly each row's own error, the errors would seem to follow it, so it counts as flat."""
    return fitted + unseen if fitted.std() > _LEAST_SIGNAL * unseen.std() else np.zeros(len(fitted))


def weigh_spread(design: Design, fitted: Floats, unseen: Floats, errors: Floats) -> Evidence:
    """The chances are p-values. The column's is corrected for the number tried."""
    sizes, place = _rank_scores(np.abs(errors)), _rank_scores(_held_out_guide(fitted, unseen))
    linear, curved = sizes @ place / len(sizes) ** 0.5, sizes @ _rank_scores(np.abs(place)) / len(sizes) ** 0.5
    guide_chance = min(2 * stats.norm.sf(abs(linear)) / 0.8, 2 * stats.norm.sf(abs(curved)) / 0.2, 1)
    chances = column_chances(design, sizes)
    return Evidence(float(guide_chance), int(chances.argmin()), float(chances.min()))


def column_chances(design: Design, scores: Floats) -> Floats:
    """For standardised scores, the p-value of their fit to each column's first functions, times the columns."""
    chances = np.ones(len(design.layout))
    for covariates, blocks in leading_blocks(design, _COLUMN_ORDER):
        squares = np.square(blocks @ scores) / (np.einsum("ijk,ijk->ij", blocks, blocks) + 1e-300)
        chances[covariates] = stats.chi2.sf(squares.sum(axis=1), blocks.shape[1])
    return np.minimum(chances * len(chances), 1)


def _fit_log_level(features: Floats, sds: Floats, errors: Floats, degrees: float) -> Floats:
    """Coefficients for the (features, n) array, by Fisher scoring under Student's law with a normal prior."""
    design, ridge = np.vstack([np.ones(len(errors)), features]), np.r_[1e-6, sds**-2]
    inverse = np.linalg.inv(2 * degrees / (degrees + 3) * design @ design.T + np.diag(ridge))
    coefficients, squares = np.zeros(len(design)), errors**2 / (np.quantile(errors**2, 0.7) + 1e-300)
    for _ in range(_ITERATIONS):
        scaled = squares * np.exp(-2 * np.clip(coefficients @ design, -10, 10))
        step = inverse @ (design @ ((degrees + 1) * scaled / (degrees + scaled) - 1) - ridge * coefficients)
        coefficients += step / max(np.abs(step @ design).max(), 1)
    return coefficients[1:]


def fit_spread(
    design: Design, guide: tuple[Blocks, Floats], unseen: Floats, errors: Floats, degrees: float, chance: float
) -> Spread:
    """Fit the level to errors at the design's rows. A column joins while its p-value is under `chance`.

    `unseen` is what each row's fitted value would change by without that row, whose own error would otherwise
    seem to follow it.
    """
    frozen = Frozen.of(design, guide[0].block, guide[0].order, guide[1][0])
    fitted = _held_out_guide(frozen.at(design), unseen)
    quantiles = np.quantile(fitted, _KNOTS)
    knots, member = np.unique(quantiles, return_inverse=True)
    rank = 2 * np.bincount(member, _KNOTS) / np.bincount(member) - 1
    shapes = np.vstack([np.polynomial.legendre.legvander(rank, 3).T[1:] * np.sqrt([[3], [5], [7]]), knots])
    shapes[-1] = (knots - fitted.mean()) / (fitted.std() or 1)
    features, sds = np.array([np.interp(fitted, knots, shape) for shape in shapes]), _GUIDE_SDS
    columns, widths = [], np.minimum(design.layout[:, BASE] + _COLUMN_ORDER - 1, block_widths(design.layout))
    while True:
        coefficients = _fit_log_level(features, sds, errors, degrees)
        log_level = coefficients @ features
        evidence = weigh_spread(design, fitted, 0 * unseen, errors * np.exp(-log_level))
        if evidence.column_chance > chance or evidence.column in columns or len(columns) == _MOST_COLUMNS:
            break
        columns.append(evidence.column)
        block = evaluate_blocks(design, np.array(columns[-1:]), widths[evidence.column])[0]
        features, sds = np.vstack([features, block]), np.r_[sds, np.full(len(block), _COLUMN_SD)]
    chosen, centre = np.array(columns, np.int64), float(np.median(log_level))
    by_column = Frozen.of(design, chosen, widths[chosen] - design.layout[chosen, BASE] + 1, coefficients[len(shapes) :])
    limits = np.clip([log_level.min() - centre, log_level.max() - centre], -_WIDEST_LOG, _WIDEST_LOG)
    return Spread(
        frozen, knots.tolist(), (coefficients[: len(shapes)] @ shapes - centre).tolist(), by_column, limits.tolist()
    )
