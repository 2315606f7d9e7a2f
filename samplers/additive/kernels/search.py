"""A search of all covariates for those whose line fits what the model leaves. It only shapes proposals.

With few rows and many columns, sets that fit almost exactly are rarely found or left by blind offers.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .blocks import leading_blocks
from .design import Design
from .factor import solve_coefficients
from .jit import deferred_sum
from .projection import compute_values
from .vectors import total
from .workspace import CURVATURE, PRECISION, Proposals, Workspace

# Lines are held as bytes, in these units of their root mean square, so that they stay in the processor's cache.
_STEPS = 16
# The model explains part of each line, which makes the rest count for more.
_GAIN = 1.3
# (1 + x / 2^k)^(2^k) stands in for exp(x). It is much cheaper, and warier of large scores.
_SQUARINGS = 5
_MOST_VALUES, _CHEAP_VALUES = 2_000_000, 400_000
_MOST_SHARE = 0.8


def search_share(design: Design) -> float:
    """The share of first-order swaps that should search. It falls as a search gets dearer."""
    values = design.rows * len(design.layout)
    pays = design.rows < len(design.layout) and values <= _MOST_VALUES
    return min(_CHEAP_VALUES / values, _MOST_SHARE) if pays else 0.0


def coarse_lines(design: Design) -> NDArray[np.int8]:
    """Each covariate's first function, standardised and rounded, as an (n, p) array."""
    lines = np.zeros((design.rows, len(design.layout)), np.int8)
    for covariates, blocks in leading_blocks(design):
        first = blocks[:, 0].T
        lines[:, covariates] = np.rint(_STEPS * first / np.sqrt(np.mean(first**2, axis=0) + 1e-300)).clip(-127, 127)
    return lines


@deferred_sum
def search_lines(work: Workspace, proposals: Proposals, fallback: int, rng: np.random.Generator) -> int:
    """Draw a covariate from outside the model, roughly by its odds of entering, which stay in ``work.line_odds[0]``.

    The odds depend on the model and not on its coefficients.
    """
    active, odds, scores, line_weight = work.active, work.line_odds[0], work.line_odds[1], proposals.line_weight
    solve_coefficients(active, active.mean, work.coefficients)
    compute_values(work)
    for covariate in range(len(odds)):
        odds[covariate] = 0
    for output in range(len(work.pulls)):
        information = work.scalars[CURVATURE] * total(work.products.weight[output, output])
        unit = math.sqrt(_GAIN * work.scalars[PRECISION] / (2 * information * 2**_SQUARINGS)) / _STEPS
        for row in range(len(proposals.lines)):
            residual, line = np.float32(unit * work.pulls[output, row]), proposals.lines[row]
            for covariate in range(len(scores)):
                scores[covariate] += residual * np.float32(line[covariate])
        for covariate in range(len(odds)):
            odds[covariate] += scores[covariate] * scores[covariate]
            scores[covariate] = 0
    for covariate in range(len(odds)):
        factor = np.float32(1) + min(odds[covariate], np.float32(2))
        for _ in range(_SQUARINGS):
            factor *= factor
        odds[covariate] = factor * line_weight[covariate]
    for block in active.block[: active.length[0]]:
        if 0 <= block < len(odds):
            odds[block] = 0
    level = 0.0
    for covariate in range(len(odds)):
        level += odds[covariate]
    level *= rng.random()
    for covariate in range(len(odds)):
        level -= odds[covariate]
        if level < 0:
            return covariate
    return fallback
