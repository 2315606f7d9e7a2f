"""What a block adds at values that training never saw, where its dictionary is flat or zero.

The data say little there, so the draws must disagree. Each takes its chance from the low bits of its own first
coefficient, which are uniform and independent of the rest. The term then stays a function of the state alone, and PyMC
and the estimators predict alike.
"""

import math
from typing import Any

import numpy as np

from .design import (
    CATEGORY,
    FORM,
    HIGH,
    INDICATOR_SCALE,
    INDICATORS,
    KNOTS,
    LOW,
    MARGINS,
    NOTHING,
    NOVELTY,
    SPREAD_AND_TREND,
    Design,
    fill_covariate,
)
from .jit import Floats, Integers, allocating, inlined, inner
from .pairs import parents
from .reference import by_reference
from .vectors import add_combination, dot, total

# Beyond the range, these shares of the draws stay flat and follow the last slope. Both lie inside a 90% interval.
_FLAT_SHARE, _BOLD_SHARE = 0.1, 0.08
# A trend goes on straight for about this many ranges, and then as a logarithm: in general, from the thin tail of a
# bell, and from the long tail of a skewed column, where a few odd rows set the slope.
_STRAIGHT_RANGES, _BELL_RANGES, _SKEWED_RANGES = 10.0, 0.5, 0.025
# A tail is thin if its last interval between knots takes this share of the range, and long if its half takes this.
_THIN, _LONG = 0.125, 0.64


@inlined
def _is_unknown(design: Design, covariate: int, row: int) -> bool:
    layout = design.layout[covariate]
    is_expected = layout[NOVELTY] == NOTHING or (layout[FORM] != CATEGORY and layout[INDICATORS] > 0)
    return not is_expected and math.isnan(design.columns[covariate, row])


@allocating
def find_novelty(design: Design, block: int, width: int, first_row: int, rows: int) -> tuple[Integers, Floats]:
    """The rows that are new to a block, counted from `first_row`, and a curve's functions at its knots."""
    found, count, at_knots = np.empty(rows, np.int64), 0, np.zeros((width, KNOTS))
    is_pair = block >= len(design.layout)
    first, second = parents(len(design.layout), block) if is_pair else (block, block)
    has_trend = not is_pair and design.layout[block, NOVELTY] == SPREAD_AND_TREND
    for row in range(first_row, first_row + rows):
        is_new = _is_unknown(design, first, row) or _is_unknown(design, second, row)
        if has_trend:
            value = design.columns[block, row]
            is_new = is_new or value < design.mapping[block, LOW] or value > design.mapping[block, HIGH]
        found[count] = row - first_row
        count += is_new
    if count and not is_pair:
        fill_covariate(by_reference(Design(design.knots, *design[1:])), block, 0, KNOTS, at_knots)
    return found[:count], at_knots


@inner
def _secant(knots: Floats, curve: Floats, edge: int, steps: int) -> float:
    """The slope from an end of the range to a knot at least `steps` in."""
    inward = 1 if edge == 0 else -1
    other = edge + inward * steps
    while knots[other] == knots[edge] and 0 < other < KNOTS - 1:
        other += inward
    return (curve[edge] - curve[other]) / (knots[edge] - knots[other]) if knots[other] != knots[edge] else 0.0


@inner
def _continuation(knots: Floats, curve: Floats, excess: float, chance: float) -> float:
    """Most draws carry on the slope that both the last eighth and the last half of the rows bear out."""
    edge = 0 if excess < 0 else KNOTS - 1
    last, broad = _secant(knots, curve, edge, KNOTS // 8), _secant(knots, curve, edge, KNOTS // 2)
    span = knots[KNOTS - 1] - knots[0]
    boldness, ranges = (chance - 1) / _BOLD_SHARE + 1, _STRAIGHT_RANGES
    if boldness > 0:
        # A secant is less steep than the tangent at the end of a convex curve.
        slope = last * (1 + boldness / 2)
    elif chance < _FLAT_SHARE or last * broad <= 0:
        return 0.0
    elif abs(knots[edge] - knots[abs(edge - 1)]) < _THIN * span:
        slope = last if abs(last) < abs(broad) else broad
    elif abs(knots[edge] - knots[KNOTS // 2]) < _LONG * span:
        slope, ranges = last, _BELL_RANGES
    else:
        slope, ranges = last if abs(last) < abs(broad) else broad, _SKEWED_RANGES
    reach = ranges * span
    return slope * reach * math.asinh(min(max(excess / reach, -1e300), 1e300))


@inner
def _spread(design: Design, block: int, coefficients: Floats, curve: Floats) -> float:
    """The standard deviation of a block's effect at a value that is not known."""
    squares, count = dot(coefficients, coefficients), len(coefficients)
    if block >= len(design.layout):
        for parent in parents(len(design.layout), block):
            squares /= design.layout[parent, MARGINS] if design.layout[parent, FORM] == CATEGORY else 1
        return math.sqrt(squares)
    if design.layout[block, FORM] == CATEGORY:
        # A few levels say little about the next one.
        variance = max(squares - total(coefficients) ** 2 / count, 0.0) * (count + 1) / (count - 1) ** 2
        return design.mapping[block, INDICATOR_SCALE] * math.sqrt(variance)
    return math.sqrt((dot(curve, curve) - (curve[0] ** 2 + curve[KNOTS - 1] ** 2) / 2) / (KNOTS - 1))


@allocating
def add_novelty(
    design: Design, block: int, coefficients: Floats, novelty: tuple, first_row: int, with_noise: bool, values: Floats
) -> None:
    """Add one draw's share to `values`. `novelty` is from `find_novelty`, and the noise is what has mean zero."""
    (rows, at_knots), curve = novelty, np.zeros(KNOTS)
    add_combination(curve, coefficients, at_knots[: len(coefficients)])
    chance = 0.001 + 0.998 * (abs(math.frexp(coefficients[0])[0]) * 2**26 % 1)
    # A logistic variable, scaled to match a standard normal's 90% range.
    noise = 0.56 * math.log(chance / (1 - chance)) * _spread(design, block, coefficients, curve) if with_noise else 0.0
    for row in rows:
        value = design.columns[block, first_row + row] if block < len(design.layout) else np.nan
        if math.isnan(value):
            values[row] += noise
        else:
            excess = value - min(max(value, design.mapping[block, LOW]), design.mapping[block, HIGH])
            values[row] += _continuation(design.knots[block], curve, excess, chance)


def _new_columns(design: Design, covariates: Any, rows: slice) -> tuple[Floats, Floats, np.ndarray, np.ndarray]:
    """The range of some covariates with these rows in it, whether that is wider, and whether they have new gaps."""
    columns, layout, mapping = design.columns[covariates, rows], design.layout[covariates], design.mapping[covariates]
    low = np.fmin(np.fmin.reduce(columns, axis=1), mapping[:, LOW])
    high = np.fmax(np.fmax.reduce(columns, axis=1), mapping[:, HIGH])
    is_wider = (layout[:, NOVELTY] == SPREAD_AND_TREND) & ((low < mapping[:, LOW]) | (high > mapping[:, HIGH]))
    return (
        low,
        high,
        is_wider,
        np.isnan(columns).any(axis=1) & ((layout[:, FORM] == CATEGORY) | (layout[:, INDICATORS] == 0)),
    )


def may_be_new(design: Design, blocks: Integers, rows: slice = slice(None)) -> bool:
    """Whether any of the rows is new to any of the sorted blocks. If not, nothing here needs compiling."""
    distinct = blocks[np.diff(blocks, prepend=-1) > 0]
    covariates = distinct[distinct < len(design.layout)]
    return bool(np.any(_new_columns(design, covariates[design.layout[covariates, NOVELTY] > 0], rows)[2:]))


def familiar(design: Design) -> Design:
    """The same dictionary, with nothing in its present rows left as new, so that they can be sampled on."""
    layout, mapping = design.layout.copy(), design.mapping.copy()
    if layout[:, NOVELTY].any():
        low, high, is_wider, has_gaps = _new_columns(design, slice(None), slice(None))
        mapping[is_wider, LOW], mapping[is_wider, HIGH] = low[is_wider], high[is_wider]
        layout[is_wider | has_gaps, NOVELTY] = NOTHING
    return design._replace(layout=layout, mapping=mapping)
