"""The design: a compact record that yields each covariate's block of dictionary values on demand."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .jit import Floats, Integers, dot, entry, inner

# Columns of Design.layout.
FORM, BASE, MAX_ORDER, INDICATORS, FIRST_SHARE, LAG = range(6)
# Values of the FORM column.
CURVE, CATEGORY, GIVEN = range(3)
# Columns of Design.mapping.
LOW, HIGH, MEAN, INVERSE_SD, WARP_CENTRE, WARP_RATE, ORIGIN, STRETCH, INDICATOR_SCALE = range(9)
# Rows of a covariate's Design.mixing.
OF_TABLE, OF_LINE, CONSTANT = range(3)

_CHUNK = 256
_CHUNK_VALUES = 2**17
_BINS = 64
_NARROW_BINS = 400


class Design(NamedTuple):
    """The dictionary evaluated at n rows of p covariates, without the (n, p, K) tensor.

    At order m, covariate j uses its first ``BASE + m - 1`` functions. Its block opens with ``INDICATORS`` centred
    indicators: the levels of a CATEGORY, or "is missing" for a CURVE. Function k of a CURVE follows as

        mixing[j, OF_TABLE, k] * table[k - LAG](position) + mixing[j, OF_LINE, k] * line + mixing[j, CONSTANT, k],

    where ``line`` is the clipped, standardised value and ``position`` is its place along the table.
    A GIVEN covariate's block is read from ``columns`` as it stands.

    Attributes
    ----------
    columns : (p, n) array, or (p * K, n) for GIVEN covariates
        Numbers, level codes, or NaN for a missing value or an unknown level.
    layout : (p, 6) integer array
    mapping : (p, 9) array
    mixing : (p, 3, K) array
    table : (K, grid) array
    shares : (indicators,) array
        The mean of each indicator over the training rows.
    """

    columns: Floats
    layout: Integers
    mapping: Floats
    mixing: Floats
    table: Floats
    shares: Floats

    @property
    def rows(self) -> int:
        return self.columns.shape[1]


def with_values(design: Design, values: Floats) -> Design:
    """The same dictionary at other rows, given as an (n, p) or (n, p, K) array."""
    return design._replace(columns=np.require(values.reshape(len(values), -1).T, float, ["C", "W"]))


def block_widths(layout: Integers) -> Integers:
    """The number of functions of each covariate at its highest order."""
    return np.where(layout[:, MAX_ORDER] > 0, layout[:, BASE] + layout[:, MAX_ORDER] - 1, 0)


@inner
def _line(mapping: Floats, value: float) -> float:
    return (min(max(value, mapping[LOW]), mapping[HIGH]) - mapping[MEAN]) * mapping[INVERSE_SD]


@inner
def _position(mapping: Floats, value: float) -> float:
    """The place of a value along the table, from 0 to 1."""
    shifted = min(max(value, mapping[LOW]), mapping[HIGH]) - mapping[WARP_CENTRE]
    if mapping[WARP_RATE] > 0:
        shifted = math.asinh(shifted * mapping[WARP_RATE])
    return min(max((shifted - mapping[ORIGIN]) * mapping[STRETCH], 0.0), 1.0)


@inner
def fill_block(design: Design, covariate: int, first_row: int, rows: int, block: Floats) -> None:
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
    is_line = len(curves) > 0 and mixing[OF_TABLE, 0] == 0
    if len(curves) > is_line:
        for row in range(rows):
            _fill_curves(design.table, layout[LAG], mapping, mixing, values[row], curves, row)
    # A line needs no table. It is always computed here, so that its last bits do not depend on the block's width.
    if is_line:
        for row in range(rows):
            line = mixing[OF_LINE, 0] * _line(mapping, values[row]) + mixing[CONSTANT, 0]
            curves[0, row] = 0.0 if math.isnan(values[row]) else line


@inner
def _fill_curves(table: Floats, lag: int, mapping: Floats, mixing: Floats, value: float, curves: Floats, row: int):
    if math.isnan(value):
        for function in range(len(curves)):
            curves[function, row] = 0.0
        return
    line, place = _line(mapping, value), _position(mapping, value) * (table.shape[1] - 1)
    cell = np.uint64(min(int(place), table.shape[1] - 2))
    fraction = place - cell
    for function in range(len(curves)):
        tabulated = table[np.uint64(max(function - lag, 0))]
        curve = tabulated[cell] + fraction * (tabulated[cell + np.uint64(1)] - tabulated[cell])
        curves[function, row] = (
            mixing[OF_TABLE, function] * curve + mixing[OF_LINE, function] * line + mixing[CONSTANT, function]
        )


@entry
def fill_blocks(design: Design, covariates: Integers, first_row: int, blocks: Floats) -> None:
    """Fill the (covariates, functions, rows) array `blocks`. Entries past a covariate's width are left alone."""
    for index in range(len(covariates)):
        layout = design.layout[covariates[index]]
        width = min(layout[BASE] + layout[MAX_ORDER] - 1, blocks.shape[1])
        fill_block(design, covariates[index], first_row, blocks.shape[2], blocks[index, :width])


def evaluate_blocks(design: Design, covariates: Integers, functions: int, rows: slice = slice(None)) -> Floats:
    """The first `functions` functions of some covariates, as a (covariates, functions, rows) array."""
    first, last, _ = rows.indices(design.rows)
    blocks = np.zeros((len(covariates), functions, last - first))
    fill_blocks(design, np.ascontiguousarray(covariates, dtype=np.int64), first, blocks)
    return blocks


def first_order_blocks(design: Design) -> Iterator[tuple[Integers, Floats]]:
    """The covariates that have functions, a few at a time, each with its block at order 1."""
    base = np.where(design.layout[:, MAX_ORDER] > 0, design.layout[:, BASE], 0)
    for width in np.unique(base[base > 0]).tolist():
        members, step = np.flatnonzero(base == width), max(_CHUNK_VALUES // (width * design.rows), 1)
        for first in range(0, len(members), step):
            yield members[first : first + step], evaluate_blocks(design, members[first : first + step], width)


@inner
def _sum_by_bin(mapping: Floats, values: Floats, amounts: Floats, sums: Floats) -> None:
    """Total `amounts` in even bins along the table. It is `_position` with its constants taken out of the loop."""
    centre, rate, last = mapping[WARP_CENTRE], mapping[WARP_RATE], len(sums) - 1.0
    slope = mapping[STRETCH] * last
    start = 0.5 - mapping[ORIGIN] * slope
    for cell in range(len(sums)):
        sums[cell] = 0.0
    for row in range(len(values)):
        shifted = values[row] - centre
        if not math.isnan(shifted):
            place = start + slope * (math.asinh(shifted * rate) if rate > 0 else shifted)
            sums[np.uint32(min(max(place, 0.0), last))] += amounts[row]


@inner
def rough_scores(design: Design, covariate: int, residual: Floats, scratch: Floats, scores: Floats) -> None:
    """Approximate the products of a covariate's functions with `residual`, at a cost that hardly depends on K.

    It only steers proposals, so its error never reaches the draws. `scratch` is from `score_scratch`.
    """
    layout, mapping, mixing = design.layout[covariate], design.mapping[covariate], design.mixing[covariate]
    for function in range(len(scores)):
        scores[function] = 0.0
    if layout[FORM] != CURVE or layout[INDICATORS] > 0:
        for first in range(0, len(residual), _CHUNK):
            rows = min(_CHUNK, len(residual) - first)
            fill_block(design, covariate, first, rows, scratch[: len(scores)])
            for function in range(len(scores)):
                scores[function] += dot(residual[first : first + rows], scratch[function])
        return
    binned, values, total = scratch[0, :_BINS], design.columns[covariate], 0.0
    _sum_by_bin(mapping, values, residual, binned)
    for cell in range(_BINS):
        total += binned[cell]
    along_line = (dot(values, residual) - mapping[MEAN] * total) * mapping[INVERSE_SD]
    # New data may have gaps where the training data had none.
    along_line = 0.0 if math.isnan(along_line) else along_line
    coarse_table = scratch[len(scratch) - len(design.table) :]
    for function in range(len(scores)):
        scores[function] = (
            mixing[OF_TABLE, function] * dot(binned, coarse_table[max(function - layout[LAG], 0)])
            + mixing[OF_LINE, function] * along_line
            + mixing[CONSTANT, function] * total
        )


@entry
def residual_patterns(design: Design, residual: Floats) -> tuple[Floats, Floats]:
    """How alike the residuals are in successive non-empty bins of each curve: a z score, and their covariance.

    The score is scaled by its own terms, so outliers, ties and uneven noise do not inflate it.
    """
    scores, covariances = np.zeros(len(design.layout)), np.zeros(len(design.layout))
    sums, counts, ones = np.empty(_NARROW_BINS), np.empty(_NARROW_BINS), np.ones(len(residual))
    for covariate in range(len(scores)):
        if design.layout[covariate, FORM] != CURVE:
            continue
        _sum_by_bin(design.mapping[covariate], design.columns[covariate], residual, sums)
        _sum_by_bin(design.mapping[covariate], design.columns[covariate], ones, counts)
        total, squares, pairs, last_sum, last_count = 0.0, 1e-300, 1e-300, 0.0, 0.0
        for cell in range(_NARROW_BINS):
            total += last_sum * sums[cell]
            squares += (last_sum * sums[cell]) ** 2
            pairs += last_count * counts[cell]
            if counts[cell] > 0:
                last_sum, last_count = sums[cell], counts[cell]
        scores[covariate], covariances[covariate] = total / math.sqrt(squares), total / pairs
    return scores, covariances


def score_scratch(design: Design) -> Floats:
    """Room for one chunk of any block, followed by the table at the centres of the bins."""
    functions, grid = design.table.shape
    scratch = np.zeros((max(block_widths(design.layout).max(), 1) + functions, _CHUNK))
    scratch[len(scratch) - functions :, :_BINS] = design.table[:, np.linspace(0, grid - 1, _BINS).round().astype(int)]
    return scratch
