"""A scan of all pairs for those whose first product fits the residual. It only shapes proposals.

Everything is rounded to small whole numbers, whose products single precision holds exactly. So the result does not
depend on the order in which BLAS sums them.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .kernels.blocks import evaluate_margins
from .kernels.design import Design
from .kernels.jit import Floats, Integers
from .kernels.pairs import pair_block

# The multiplications that a scan may make. At 300 rows, that covers all pairs of 5,000 columns.
_BUDGET = 4e9
# Past the budget, only the most promising covariates are tried against all the others, for this share of it.
_PARTIAL_SHARE = 0.25
_LEAST_ROWS = 2048
_STEPS = 16
_TILE = 512
_ACTIVE_MARGINS = 3
_MOST_FOUND = 100


def _rounded(values: Floats) -> NDArray[np.float32]:
    """Rows in units of their root mean square over `_STEPS`."""
    spread = np.sqrt(np.mean(np.square(values), axis=-1, keepdims=True)) + 1e-30
    return np.rint(_STEPS / spread * values).clip(-127, 127).astype(np.float32)


def coarse_margins(design: Design) -> NDArray[np.int8]:
    """Each covariate's first margin, as a (p, rows) array. A long table gives as many rows as the budget allows."""
    covariates = len(design.layout)
    rows = min(design.rows, max(_LEAST_ROWS, int(_PARTIAL_SHARE * _BUDGET / covariates**2)))
    tiles = np.array_split(np.arange(covariates), -(-covariates * rows // 2**18))
    return np.vstack([_rounded(evaluate_margins(design, tile, 1, rows)[:, 0]).astype(np.int8) for tile in tiles])


def _best_partners(
    anchors: Integers, weighted: NDArray[np.float32], lines: NDArray[np.int8]
) -> tuple[Integers, Floats]:
    """For each anchor's row of `weighted`, the other covariate whose line is most like it, and their product."""
    partners, best, rows = np.zeros(len(anchors), np.int64), np.zeros(len(anchors)), np.arange(len(anchors))
    for first in range(0, len(lines), 8 * _TILE):
        products = np.abs(weighted @ lines[first : first + 8 * _TILE].astype(np.float32).T)
        own = (anchors >= first) & (anchors < first + products.shape[1])
        products[rows[own], anchors[own] - first] = 0
        nearest = products.argmax(axis=1)
        better = products[rows, nearest] > best
        partners[better], best[better] = first + nearest[better], products[rows, nearest][better]
    return partners, best


def scan_pairs(design: Design, lines: NDArray[np.int8], residual: Floats, active: Integers) -> dict[int, float]:
    """The most promising pairs, each with a rough probability of being in. `active` are the likely covariates."""
    (covariates, rows), found = lines.shape, {}
    residual = _rounded(residual[:rows]) / _STEPS
    entry_cost = np.full(covariates, 2 + np.log(covariates / (len(active) + 1)))
    entry_cost[active] = 0

    def keep(anchors: Integers, weighted: Floats, first: int = 0) -> None:
        partners, products = _best_partners(anchors - first, _rounded(weighted), lines[first:])
        partners += first
        log_odds = (products / _STEPS**2) ** 2 / (2 * rows) - 2 - entry_cost[anchors] - entry_cost[partners]
        pairs = pair_block(covariates, np.minimum(anchors, partners), np.maximum(anchors, partners))
        for index in np.argsort(-log_odds, kind="stable")[:_MOST_FOUND]:
            if products[index] > 0:
                found[int(pairs[index])] = max(found.get(pairs[index], 0.0), float(expit(log_odds[index])))

    margins = evaluate_margins(design, active, _ACTIVE_MARGINS, rows).reshape(-1, rows)
    keep(np.repeat(active, _ACTIVE_MARGINS), margins * residual)
    if covariates**2 * rows <= 2 * _BUDGET:
        for first in range(0, covariates, _TILE):
            anchors = np.arange(first, min(first + _TILE, covariates))
            keep(anchors, lines[anchors] * residual, first)
    else:
        # A pair that is left out makes the residual large where either of its covariates is.
        excess = _rounded(residual**2 - np.mean(residual**2))
        promise = np.concatenate(
            [np.square(lines[first : first + _TILE], dtype=float) @ excess for first in range(0, covariates, _TILE)]
        )
        anchors = np.argsort(-promise, kind="stable")[: max(int(_PARTIAL_SHARE * _BUDGET / lines.size), 1)]
        keep(anchors, lines[anchors] * residual)
    return dict(sorted(found.items(), key=lambda item: -item[1])[:_MOST_FOUND])
