"""Any block's functions, a covariate's or a pair's, at the design's rows."""

from collections.abc import Iterator

import numpy as np

from .design import BASE, MARGINS, MAX_ORDER, Design, block_widths, fill_covariate
from .jit import Floats, Integers, entry, inner
from .pairs import MOST_DEGREE, PAIR_SCRATCH, fill_margins, fill_pair, pair_shape, parents, signed_margins
from .reference import by_reference

_CHUNK_VALUES = 2**17


@inner
def design_shape(layout: Integers, block: int) -> tuple[int, int]:
    """A block's functions at order 1, and its highest order."""
    if block < len(layout):
        return np.int64(layout[block, BASE]), np.int64(layout[block, MAX_ORDER])  # pyright: ignore[reportReturnType]
    first, second = parents(len(layout), block)
    return pair_shape(signed_margins(layout[first]), signed_margins(layout[second]))


@inner
def fill_block(design: Design, block: int, first_row: int, rows: int, values: Floats, scratch: Floats) -> None:
    """Write a block's first ``len(values)`` functions into ``values[:, :rows]``. `scratch` has shape PAIR_SCRATCH."""
    if block < len(design.layout):
        fill_covariate(design, block, first_row, rows, values)
    else:
        fill_pair(design, block, first_row, rows, values, scratch)


@entry
def _fill_blocks(design: Design, blocks: Integers, first_row: int, values: Floats, scratch: Floats) -> None:
    for index in range(len(blocks)):
        base, top = design_shape(design.layout, blocks[index])
        wanted = values[index, : base + top - 1]
        fill_block(by_reference(design), blocks[index], first_row, values.shape[2], wanted, scratch)


def evaluate_blocks(design: Design, blocks: Integers, functions: int, rows: slice = slice(None)) -> Floats:
    """Some blocks' first functions, as a (blocks, functions, rows) array, with zeros past a block's width."""
    first, last, _ = rows.indices(design.rows)
    values = np.zeros((len(blocks), functions, last - first))
    _fill_blocks(design, np.ascontiguousarray(blocks, dtype=np.int64), first, values, np.empty(PAIR_SCRATCH))
    return values


def leading_blocks(design: Design, order: int = 1) -> Iterator[tuple[Integers, Floats]]:
    """The covariates that have functions, a few at a time, each with its block up to an order."""
    widths = np.minimum(design.layout[:, BASE] + order - 1, block_widths(design.layout))
    for width in np.unique(widths[widths > 0]).tolist():
        members, step = np.flatnonzero(widths == width), max(_CHUNK_VALUES // (width * design.rows), 1)
        for first in range(0, len(members), step):
            yield members[first : first + step], evaluate_blocks(design, members[first : first + step], width)


@entry
def _fill_all_margins(design: Design, covariates: Integers, values: Floats, raw: Floats) -> None:
    for index in range(len(covariates)):
        wanted = values[index, : design.layout[covariates[index], MARGINS]]
        if len(wanted):
            fill_margins(by_reference(design), covariates[index], 0, values.shape[2], wanted, raw)


def evaluate_margins(design: Design, covariates: Integers, count: int, rows: int) -> Floats:
    """Some covariates' first margins at the first rows, as a (covariates, count, rows) array padded with zeros."""
    values = np.zeros((len(covariates), count, rows))
    _fill_all_margins(design, np.ascontiguousarray(covariates, np.int64), values, np.empty((MOST_DEGREE + 1, rows)))
    return values
