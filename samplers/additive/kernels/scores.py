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
    Design,
    block_widths,
    fill_covariate,
    position,
)
from .jit import Floats, Integers, dot, entry, inner

_CHUNK = 256
_BINS = 64


@inner
def _sum_by_bin(mapping: Floats, values: Floats, amounts: Floats, sums: Floats) -> None:
    """Total `amounts` in even bins along the table."""
    last = len(sums) - 1.0
    for cell in range(len(sums)):
        sums[cell] = 0.0
    for row in range(len(values)):
        if not math.isnan(values[row]):
            sums[np.uint32(position(mapping, values[row]) * last + 0.5)] += amounts[row]


@entry
def binned_sums(design: Design, covariates: Integers, amounts: Floats, bins: int) -> Floats:
    """The totals of `amounts` in even bins along each curve, as a (covariates, bins) array."""
    sums = np.empty((len(covariates), bins))
    for index, covariate in enumerate(covariates):
        _sum_by_bin(design.mapping[covariate], design.columns[covariate], amounts, sums[index])
    return sums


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
            fill_covariate(design, covariate, first, rows, scratch[: len(scores)])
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


def score_scratch(design: Design) -> Floats:
    """Room for one chunk of any block, followed by the table at the centres of the bins."""
    functions, grid = design.table.shape
    scratch = np.zeros((max(block_widths(design.layout).max(), 1) + functions, _CHUNK))
    scratch[len(scratch) - functions :, :_BINS] = design.table[:, np.linspace(0, grid - 1, _BINS).round().astype(int)]
    return scratch
