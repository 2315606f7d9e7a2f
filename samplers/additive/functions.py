"""The additive function of many draws at many rows."""

import numpy as np

from .design import Design, fill_block
from .jit import Floats, add_multiple, entry
from .state import Blocks

_CHUNK = 256


@entry
def _accumulate(design: Design, blocks: Blocks, states: Floats, first_row: int, values: Floats) -> None:
    block = np.empty((blocks.width.max(), _CHUNK))
    for first in range(0, values.shape[1], _CHUNK):
        rows = min(_CHUNK, values.shape[1] - first)
        for index in range(len(blocks.draw)):
            covariate, draw = blocks.covariate[index], blocks.draw[index]
            if index == 0 or covariate != blocks.covariate[index - 1]:
                fill_block(design, covariate, first_row + first, rows, block[: blocks.width[index]])
            for function in range(blocks.width[index]):
                coefficient = states[draw, blocks.start[index] + function]
                add_multiple(values[draw, first : first + rows], coefficient, block[function])


def sort_blocks(blocks: Blocks) -> Blocks:
    """By covariate and widest first, so that each covariate's functions are evaluated once for all draws."""
    order = np.argsort(blocks.covariate * (blocks.width.max(initial=0) + 1) - blocks.width, kind="stable")
    return Blocks(*(field[order] for field in blocks))


def function_draws(design: Design, blocks: Blocks, states: Floats, rows: slice = slice(None)) -> Floats:
    """The sum of the sorted `blocks` at some of the design's rows, as a (draws, rows) array."""
    first, last, _ = rows.indices(design.rows)
    values = np.zeros((len(states), last - first))
    if len(blocks.draw):
        _accumulate(design, blocks, states, first, values)
    return values


def mean_blocks(blocks: Blocks, states: Floats) -> tuple[Blocks, Floats]:
    """The mean of the draws, as the blocks and the state of a single draw. `blocks` must be sorted."""
    covariates, first, member = np.unique(blocks.covariate, return_index=True, return_inverse=True)
    width = blocks.width[first]
    start = np.cumsum(width) - width
    block, function = functions_of(blocks)
    total = np.bincount(start[member[block]] + function, states[blocks.draw[block], blocks.start[block] + function])
    zeros = np.zeros_like(covariates)
    return Blocks(zeros, covariates, zeros, zeros, start, width), total[None] / len(states)


def functions_of(blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """For each coefficient of the blocks, its block and its place in it."""
    block = np.repeat(np.arange(len(blocks.width)), blocks.width)
    return block, np.arange(len(block)) - (np.cumsum(blocks.width) - blocks.width)[block]
