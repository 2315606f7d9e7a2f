"""Every block's posterior mean function at once, and each covariate's share of them."""

import numpy as np

from ...samplers.additive.kernels.design import Design
from ...samplers.additive.kernels.functions import function_draws, functions_of
from ...samplers.additive.kernels.jit import Floats, Integers
from .posterior import Posterior

_CHUNK_VALUES = 2**22


def mean_curves(posterior: Posterior, design: Design, wanted: Integers) -> Floats:
    """The mean functions of some blocks, which are sorted and are each in some draw, as a (blocks, rows) array.

    Several classes' rows lie side by side.
    """
    if posterior.by_class:
        return np.hstack([mean_curves(part, design, wanted) for part in posterior.parts])
    blocks, state = posterior.mean
    blocks = blocks.take(np.searchsorted(blocks.block, wanted))
    # Each block becomes a draw of its own.
    entry, function = functions_of(blocks)
    states = np.zeros((len(wanted), blocks.width.max(initial=1)))
    states[entry, function] = state[0, blocks.start[entry] + function]
    return function_draws(design, blocks._replace(draw=np.arange(len(wanted)), start=0 * blocks.start), states)


def importances(posterior: Posterior, weight: Floats) -> Floats:
    """The standard deviation over the rows of each covariate's mean function, as a share of the sum of them all.

    A pair gives half of its variance to each of its covariates.
    """
    design, drawn, share = posterior.term.design, np.unique(posterior.all_blocks.block), weight / weight.sum()
    variances, step = (
        np.zeros(len(posterior.term.schema.names)),
        max(_CHUNK_VALUES // (design.rows * len(posterior.parts)), 1),
    )
    for first in range(0, len(drawn), step):
        blocks = drawn[first : first + step]
        curves = mean_curves(posterior, design, blocks).reshape(len(blocks), -1, design.rows)
        curves -= (curves @ share)[..., None]
        for block, variance in zip(blocks, (curves**2 @ share).sum(axis=1), strict=True):
            covariates = posterior.covariates_of(block)
            for position in covariates:
                variances[position] += variance / len(covariates)
    return np.sqrt(variances) / (np.sqrt(variances).sum() or 1)
