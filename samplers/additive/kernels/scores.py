"""Quick, rough products of every covariate's functions with a residual. They steer proposals and find patterns."""

import math

import numpy as np

from .design import (
    CONSTANT,
    CURVE,
    FORM,
    FREE,
    INDICATORS,
    INVERSE_SD,
    LAG,
    MEAN,
    OF_LINE,
    OF_TABLE,
    PERIODIC,
    SHAPE,
    Design,
    block_widths,
    fill_covariate,
    phase,
    position,
)
from .jit import Floats, Integers, entry, inlined, inner
from .vectors import dot, fill, total

_CHUNK = 256
_BINS = 64


@inlined
def _bin_of(shape: int, mapping: Floats, value: float, bins: int) -> np.uint32:
    """Bins lie evenly along a curve's table, or around its cycle."""
    place = phase(mapping, value) if shape == PERIODIC else position(mapping, value)
    return np.uint32(place * (bins - 1) + 0.5)


@entry
def _bin_each(design: Design, covariates: Integers, amounts: Floats, sums: Floats) -> None:
    for index, own in enumerate(covariates):
        shape, mapping, values = design.layout[own, SHAPE], design.mapping[own], design.columns[own]
        for row in range(len(values)):
            if not math.isnan(values[row]):
                sums[index, _bin_of(shape, mapping, values[row], sums.shape[1])] += amounts[row]


def binned_sums(design: Design, covariates: Integers, amounts: Floats, bins: int) -> Floats:
    """The totals of `amounts` in even bins along each curve, or around its cycle, as a (covariates, bins) array."""
    sums = np.zeros((len(covariates), bins))
    _bin_each(design, covariates, amounts, sums)
    return sums


@inlined
def _is_binned(layout: Integers) -> bool:
    return layout[FORM] == CURVE and layout[INDICATORS] == 0 and layout[SHAPE] < PERIODIC


@entry
def _find_bins(design: Design, bins: Integers) -> None:
    for own in range(len(bins)):
        mapping, values = design.mapping[own], design.columns[own]
        for row in range(len(values) if _is_binned(design.layout[own]) else 0):
            if not math.isnan(values[row]):
                bins[own, row] = _bin_of(FREE, mapping, values[row], _BINS)


def coarse_bins(design: Design) -> Integers:
    """The bins that `rough_scores` reads, as a (p, n) array of bytes."""
    bins = np.zeros((len(design.layout), design.rows), np.uint8)
    _find_bins(design, bins)
    return bins


@inner
def rough_scores(
    design: Design, covariate: int, bins: Integers, residual: Floats, scratch: Floats, scores: Floats
) -> None:
    """Approximate the products of a covariate's functions with `residual`, at a cost that hardly depends on K.

    It only steers proposals, so its error never reaches the draws. `scratch` is from `score_scratch`.
    """
    layout, mapping, mixing = design.layout[covariate], design.mapping[covariate], design.mixing[covariate]
    fill(scores, 0.0)
    if not _is_binned(layout):
        for first in range(0, len(residual), _CHUNK):
            rows = min(_CHUNK, len(residual) - first)
            fill_covariate(design, covariate, first, rows, scratch[: len(scores)])
            for function in range(len(scores)):
                scores[function] += dot(residual[first : first + rows], scratch[function])
        return
    binned, values = scratch[0, :_BINS], design.columns[covariate]
    fill(binned, 0.0)
    for row in range(len(bins)):
        binned[bins[row]] += residual[row]
    overall = total(binned)
    along_line = (dot(values, residual) - mapping[MEAN] * overall) * mapping[INVERSE_SD]
    # New data may have gaps where the training data had none.
    along_line = 0.0 if math.isnan(along_line) else along_line
    coarse_table = scratch[len(scratch) - len(design.table) :]
    for function in range(len(scores)):
        scores[function] = (
            mixing[OF_TABLE, function] * dot(binned, coarse_table[max(function - layout[LAG], 0)])
            + mixing[OF_LINE, function] * along_line
            + mixing[CONSTANT, function] * overall
        )


def score_scratch(design: Design) -> Floats:
    """Room for one chunk of any block, followed by the table at the centres of the bins."""
    functions, grid = design.table.shape
    scratch = np.zeros((max(block_widths(design.layout).max(), 1) + functions, _CHUNK))
    scratch[len(scratch) - functions :, :_BINS] = design.table[:, np.linspace(0, grid - 1, _BINS).round().astype(int)]
    return scratch
