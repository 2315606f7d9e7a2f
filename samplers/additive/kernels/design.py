"""The design: a compact record that yields each covariate's block of dictionary values on demand."""

import math
from typing import Any, NamedTuple

import numpy as np

from .jit import Floats, Integers, deferred, deferred_loop, inlined, inner
from .shapes import fill_ramps, fill_waves

# Columns of Design.layout.
FORM, BASE, MAX_ORDER, INDICATORS, FIRST_SHARE, LAG, MARGINS, NOVELTY, SHAPE = range(9)
# Values of the FORM column.
CURVE, CATEGORY, GIVEN = range(3)
# Values of the NOVELTY column: what new rows get beyond the dictionary's own values. See novelty.py.
NOTHING, SPREAD, SPREAD_AND_TREND = range(3)
# Values of the SHAPE column, which only a CURVE has.
FREE, LINEAR, PERIODIC, MONOTONE = range(4)
# Columns of Design.mapping.
LOW, HIGH, MEAN, INVERSE_SD, WARP_CENTRE, WARP_RATE, ORIGIN, STRETCH, INDICATOR_SCALE = range(9)
# A PERIODIC curve is not warped, and keeps its period here.
PERIOD = WARP_CENTRE
# Rows of a covariate's Design.mixing.
OF_TABLE, OF_LINE, CONSTANT = range(3)

KNOTS = 17


class Design(NamedTuple):
    """The dictionary evaluated at n rows of p covariates, without the (n, p, K) tensor.

    At order m, covariate j uses its first ``BASE + m - 1`` functions. Its block opens with ``INDICATORS`` centred
    indicators: the levels of a CATEGORY, or "is missing" for a CURVE. Function k of a CURVE follows as

        mixing[j, OF_TABLE, k] * table[k - LAG](position) + mixing[j, OF_LINE, k] * line + mixing[j, CONSTANT, k],

    where ``line`` is the clipped, standardised value and ``position`` is its place along the table.
    A PERIODIC or MONOTONE curve has the functions of shapes.py in place of the table's.
    A GIVEN covariate's block is read from ``columns`` as it stands.

    Attributes
    ----------
    columns : (p, n) array, or (p * K, n) for GIVEN covariates
        Numbers, level codes, or NaN for a missing value or an unknown level.
    layout : (p, 9) integer array
    mapping : (p, 9) array
    mixing : (p, 3, K) array
    table : (K, grid) array
    shares : (indicators,) array
        The mean of each indicator over the training rows.
    knots : (p, KNOTS) array
        A CURVE's quantiles at even levels from 0 to 1, or a CATEGORY's codes from the commonest on.
    margins : (p, M, M + 2) array
        The functions of which pairs are products. See pairs.py.
    stamp : (1,) array
        A fraction that tells this dictionary from others. See state.py.
    """

    columns: Floats
    layout: Integers
    mapping: Floats
    mixing: Floats
    table: Floats
    shares: Floats
    knots: Floats
    margins: Floats
    stamp: Floats

    @property
    def rows(self) -> int:
        return self.columns.shape[1]


def with_values(design: Design, values: Floats) -> Design:
    """The same dictionary at other rows, given as an (n, p) or (n, p, K) array."""
    return design._replace(columns=np.require(values.reshape(len(values), -1).T, float, ["C", "W"]))


def take_rows(design: Design, rows: Integers) -> Design:
    return design._replace(columns=design.columns.take(rows, axis=1))


def block_widths(layout: Integers) -> Integers:
    """The number of functions of each covariate at its highest order."""
    return np.where(layout[:, MAX_ORDER] > 0, layout[:, BASE] + layout[:, MAX_ORDER] - 1, 0)


@inner
def _line(mapping: Floats, value: float) -> float:
    return (min(max(value, mapping[LOW]), mapping[HIGH]) - mapping[MEAN]) * mapping[INVERSE_SD]


@inlined
def position(mapping: Floats, value: float) -> float:
    """The place of a value along the table, from 0 to 1."""
    shifted = min(max(value, mapping[LOW]), mapping[HIGH]) - mapping[WARP_CENTRE]
    if mapping[WARP_RATE] > 0:
        shifted = math.asinh(shifted * mapping[WARP_RATE])
    return min(max((shifted - mapping[ORIGIN]) * mapping[STRETCH], 0.0), 1.0)


@deferred_loop
def fill_covariate(design: Design, covariate: int, first_row: int, rows: int, block: Floats) -> None:
    """Write a covariate's first ``len(block)`` functions at `rows` rows into ``block[:, :rows]``."""
    layout, mapping, mixing = design.layout[covariate], design.mapping[covariate], design.mixing[covariate]
    if layout[FORM] == GIVEN:
        for function in range(len(block)):
            for row in range(rows):
                block[function, row] = design.columns[covariate * layout[MAX_ORDER] + function, first_row + row]
        return
    values = design.columns[covariate, first_row : first_row + rows]
    indicators = min(layout[INDICATORS], len(block))
    for level in range(indicators):
        share = design.shares[layout[FIRST_SHARE] + level]
        for row in range(rows):
            missing = math.isnan(values[row])
            centred = missing - share if layout[FORM] == CURVE else 0.0 if missing else (values[row] == level) - share
            block[level, row] = centred * mapping[INDICATOR_SCALE]
    curves = block[indicators:]
    if layout[SHAPE] >= PERIODIC:
        _fill_shaped(layout[SHAPE], mapping, mixing, values, curves)
        return
    is_line = len(curves) > 0 and mixing[OF_TABLE, 0] == 0
    if len(curves) > is_line:
        for row in range(rows):
            _fill_curves(design.table, layout[LAG], mapping, mixing, values[row], curves, row)
    # A line needs no table. It is always computed here, so that its last bits do not depend on the block's width.
    if is_line:
        for row in range(rows):
            line = mixing[OF_LINE, 0] * _line(mapping, values[row]) + mixing[CONSTANT, 0]
            curves[0, row] = 0.0 if math.isnan(values[row]) else line


@inlined
def phase(mapping: Floats, value: Any) -> Any:
    """A PERIODIC covariate's place in its cycle, from 0 to 1."""
    return value % mapping[PERIOD] / mapping[PERIOD]


@deferred
def _fill_shaped(shape: int, mapping: Floats, mixing: Floats, values: Floats, curves: Floats) -> None:
    for row in range(len(values)):
        if shape == PERIODIC:
            fill_waves(phase(mapping, values[row]), curves, row)
        else:
            fill_ramps(position(mapping, values[row]), curves, row)
        for function in range(len(curves)):
            curve = mixing[OF_TABLE, function] * curves[function, row] + mixing[CONSTANT, function]
            curves[function, row] = 0.0 if math.isnan(values[row]) else curve


@inner
def _fill_curves(table: Floats, lag: int, mapping: Floats, mixing: Floats, value: float, curves: Floats, row: int):
    if math.isnan(value):
        for function in range(len(curves)):
            curves[function, row] = 0.0
        return
    line, place = _line(mapping, value), position(mapping, value) * (table.shape[1] - 1)
    cell = np.uint64(min(int(place), table.shape[1] - 2))
    fraction = place - cell
    for function in range(len(curves)):
        tabulated = table[np.uint64(max(function - lag, 0))]
        curve = tabulated[cell] + fraction * (tabulated[cell + np.uint64(1)] - tabulated[cell])
        curves[function, row] = (
            mixing[OF_TABLE, function] * curve + mixing[OF_LINE, function] * line + mixing[CONSTANT, function]
        )
