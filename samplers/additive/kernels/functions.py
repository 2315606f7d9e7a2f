"""The additive function of many draws at many rows."""

import numpy as np

from .blocks import fill_block
from .design import Design
from .jit import Floats, entry
from .novelty import add_novelty, find_novelty, may_be_new
from .pairs import PAIR_SCRATCH
from .reference import by_reference
from .state import Blocks
from .vectors import add_combination

_CHUNK = 256


@entry
def _accumulate(
    design: Design, blocks: Blocks, states: Floats, first_row: int, values: Floats, functions: Floats, scratch: Floats
) -> None:
    for first in range(0, values.shape[1], _CHUNK):
        rows = min(_CHUNK, values.shape[1] - first)
        for index in range(len(blocks.draw)):
            block, draw, width = blocks.block[index], blocks.draw[index], blocks.width[index]
            if index == 0 or block != blocks.block[index - 1]:
                fill_block(by_reference(design), block, first_row + first, rows, functions[:width], scratch)
            add_combination(values[draw, first : first + rows], states[draw, blocks.start[index] :], functions[:width])


@entry
def _accumulate_novelty(
    design: Design, blocks: Blocks, states: Floats, first_row: int, pooled: bool, values: Floats
) -> None:
    novelty = np.empty(0, np.int64), np.empty((0, 0))
    for index in range(len(blocks.draw)):
        block, draw, start, width = blocks.block[index], blocks.draw[index], blocks.start[index], blocks.width[index]
        if index == 0 or block != blocks.block[index - 1]:
            novelty = find_novelty(design, block, width, first_row, values.shape[1])
        if len(novelty[0]):
            target = values[0 if pooled else draw]
            add_novelty(design, block, states[draw, start : start + width], novelty, first_row, not pooled, target)


def sort_blocks(blocks: Blocks) -> Blocks:
    """By block and widest first, so that each block's functions are evaluated once for all draws."""
    return blocks.take(np.argsort(blocks.block * (blocks.width.max(initial=0) + 1) - blocks.width, kind="stable"))


def function_draws(
    design: Design, blocks: Blocks, states: Floats, rows: slice = slice(None), *, novelty: bool = False
) -> Floats:
    """The sum of the sorted `blocks` at some of the design's rows, as a (draws, rows) array."""
    first, last, _ = rows.indices(design.rows)
    values = np.zeros((len(states), last - first))
    if len(blocks.draw):
        functions = np.empty((blocks.width.max(), _CHUNK))
        _accumulate(design, blocks, states, first, values, functions, np.empty(PAIR_SCRATCH))
    if novelty and may_be_new(design, blocks.block, rows):
        _accumulate_novelty(design, blocks, states, first, False, values)
    return values


def mean_novelty(design: Design, blocks: Blocks, states: Floats) -> Floats:
    """What the sorted `blocks` add on average beyond the training range."""
    values = np.zeros((1, design.rows))
    if may_be_new(design, blocks.block):
        _accumulate_novelty(design, blocks, states, 0, True, values)
    return values[0] / len(states)


def mean_blocks(blocks: Blocks, states: Floats) -> tuple[Blocks, Floats]:
    """The mean of the draws, as the blocks and the state of a single draw. `blocks` must be sorted."""
    distinct, first, member = np.unique(blocks.block, return_index=True, return_inverse=True)
    width = blocks.width[first]
    start = np.cumsum(width) - width
    entry, function = functions_of(blocks)
    total = np.bincount(start[member[entry]] + function, states[blocks.draw[entry], blocks.start[entry] + function])
    zeros = np.zeros_like(distinct)
    return Blocks(zeros, distinct, blocks.order[first], zeros, start, width), total[None] / len(states)


def functions_of(blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """For each coefficient of the blocks, its block and its place in it."""
    block = np.repeat(np.arange(len(blocks.width)), blocks.width)
    return block, np.arange(len(block)) - (np.cumsum(blocks.width) - blocks.width)[block]
