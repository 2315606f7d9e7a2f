"""Quick, rough products of every covariate's functions with a residual. They steer proposals and find patterns."""

import math

import numpy as np

from .design import (
    CONSTANT,
    CURVE,
    FORM,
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
from .jit import Floats, Integers, deferred, entry, inner
from .vectors import dot, fill, total

_CHUNK = 256
_BINS = 64


@deferred
def _sum_by_bin(shape: int, mapping: Floats, values: Floats, amounts: Floats, sums: Floats) -> None:
    """Total `amounts` in even bins along the table."""
    last = len(sums) - 1.0
    fill(sums, 0.0)
    for row in range(len(values)):
        if not math.isnan(values[row]):
            place = phase(mapping, values[row]) if shape == PERIODIC else position(mapping, values[row])
            sums[np.uint32(place * last + 0.5)] += amounts[row]


@entry
def _bin_each(design: Design, covariates: Integers, amounts: Floats, sums: Floats) -> None:
    for index in range(len(covariates)):
        own = covariates[index]
        _sum_by_bin(design.layout[own, SHAPE], design.mapping[own], design.columns[own], amounts, sums[index])


def binned_sums(design: Design, covariates: Integers, amounts: Floats, bins: int) -> Floats:
    """The totals of `amounts` in even bins along each curve, or around its cycle, as a (covariates, bins) array."""
    sums = np.empty((len(covariates), bins))
    _bin_each(design, covariates, amounts, sums)
    return sums


@inner
def rough_scores(design: Design, covariate: int, residual: Floats, scratch: Floats, scores: Floats) -> None:
    """Approximate the products of a covariate's functions with `residual`, at a cost that hardly depends on K.

    It only steers proposals, so its error never reaches the draws. `scratch` is from `score_scratch`.
    """
    layout, mapping, mixing = design.layout[covariate], design.mapping[covariate], design.mixing[covariate]
    fill(scores, 0.0)
    if layout[FORM] != CURVE or layout[INDICATORS] > 0 or layout[SHAPE] >= PERIODIC:
        for first in range(0, len(residual), _CHUNK):
            rows = min(_CHUNK, len(residual) - first)
            fill_covariate(design, covariate, first, rows, scratch[: len(scores)])
            for function in range(len(scores)):
                scores[function] += dot(residual[first : first + rows], scratch[function])
        return
    binned, values = scratch[0, :_BINS], design.columns[covariate]
    _sum_by_bin(layout[SHAPE], mapping, values, residual, binned)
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
