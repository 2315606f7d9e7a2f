"""Cached products between dictionary functions, which make a move's cost independent of the number of rows."""

from typing import NamedTuple

import numpy as np

from .design import Design, block_widths, fill_block
from .jit import Floats, Integers, dot, inlined, inner

_VALUE_BYTES = 2**27
_ROW_PADDING = 16


class Shelf(NamedTuple):
    """Hands out runs of places to covariates, and is emptied when it is full.

    Index -1 of `start` and `held` belongs to the intercept.
    """

    start: Integers
    held: Integers
    owners: Integers
    used: Integers
    room: int


class Products(NamedTuple):
    """The Gaussian working likelihood exp(-|target - root_weight * f|² / 2) and what has been computed from it.

    A zero in `gram` or `score` means "not known yet". Each entry is always computed in the same way, so the draws do
    not depend on what happens to be cached.
    """

    root_weight: Floats
    target: Floats
    value_shelf: Shelf
    values: Floats
    gram_shelf: Shelf
    gram: Floats
    score: Floats


def _aligned_zeros(places: int, rows: int) -> Floats:
    """Rows that start on a cache line are read about twice as fast."""
    room = np.zeros(places * rows + 8)
    skip = -room.ctypes.data % 64 // 8
    return room[skip : skip + places * rows].reshape(places, rows)


def allocate_products(design: Design, most_at_once: int) -> Products:
    """Empty caches, for models that, with one candidate, have at most `most_at_once` functions."""
    rows = -(-design.rows // _ROW_PADDING) * _ROW_PADDING
    widths = block_widths(design.layout)
    # With few rows, a product is cheaper to compute again than to fetch from a large matrix.
    gram_room = min(2 * int(widths.sum()) + most_at_once, 1024 if rows <= 2000 else 6000)
    value_room = min(gram_room, _VALUE_BYTES // (8 * rows))
    gram_places, value_places = (max(room, 2 * most_at_once) for room in (gram_room, value_room))

    def shelf(places: int, room: int) -> Shelf:
        start, held = np.zeros((2, len(widths) + 1), np.int64)
        return Shelf(start, held, np.zeros(places, np.int64), np.zeros(1, np.int64), room)

    return Products(
        root_weight=np.zeros(rows),
        target=np.zeros(rows),
        value_shelf=shelf(value_places, value_room),
        values=_aligned_zeros(value_places, rows),
        gram_shelf=shelf(gram_places, gram_room),
        gram=np.zeros((gram_places, gram_places)),
        score=np.zeros(gram_places),
    )


def set_working_likelihood(products: Products, root_weight: Floats, target: Floats) -> None:
    """Install new rows, and forget only what they outdate."""
    rows, used = len(target), products.gram_shelf.used[0]
    if not np.array_equal(products.root_weight[:rows], root_weight):
        products.root_weight[:rows] = root_weight
        products.gram[:used, :used] = 0
        for shelf in (products.value_shelf, products.gram_shelf):
            shelf.held[shelf.owners[: shelf.used[0]]] = 0
            shelf.used[0] = 0
    products.target[:rows] = target
    products.score[:used] = 0


@inner
def _empty_if_full(shelf: Shelf, needed: int) -> int:
    """Make sure that `needed` more places can be handed out. Return how many were freed."""
    used = shelf.used[0]
    if used + needed <= max(shelf.room, 2 * needed):
        return 0
    for place in range(used):
        shelf.held[shelf.owners[place]] = 0
    shelf.used[0] = 0
    return used


@inner
def make_room(products: Products, needed: int) -> None:
    """Call before asking for up to `needed` functions that must be held together."""
    _empty_if_full(products.value_shelf, needed)
    freed = _empty_if_full(products.gram_shelf, needed)
    for place in range(freed):
        products.score[place] = 0.0
        for other in range(freed):
            products.gram[place, other] = 0.0


@inlined
def place_on(shelf: Shelf, covariate: int, count: int) -> int:
    """The first of the places of a covariate's first `count` functions."""
    if shelf.held[covariate] < count:
        shelf.start[covariate], shelf.held[covariate] = shelf.used[0], count
        for place in range(shelf.used[0], shelf.used[0] + count):
            shelf.owners[place] = covariate
        shelf.used[0] += count
    return shelf.start[covariate]


@inner
def place_values(products: Products, design: Design, covariate: int, count: int) -> int:
    """The row of ``products.values`` from which a covariate's first `count` functions lie, times the root weights."""
    known = products.value_shelf.held[covariate] >= count
    first = place_on(products.value_shelf, covariate, count)
    block = products.values[first : first + count]
    if not known:
        if covariate >= 0:
            fill_block(design, covariate, 0, design.columns.shape[1], block)
        for function in range(count):
            for row in range(block.shape[1]):
                block[function, row] = products.root_weight[row] * (block[function, row] if covariate >= 0 else 1.0)
    return first


@inner
def compute_products(products: Products, design: Design, covariate: int, count: int, other: int, other_count: int):
    """Fill in what is unknown of the products of two blocks, and of the first with the target."""
    first, other_first = products.gram_shelf.start[covariate], products.gram_shelf.start[other]
    block = products.values[place_values(products, design, covariate, count) :]
    other_block = products.values[place_values(products, design, other, other_count) :]
    for function in range(count):
        known = products.gram[first + function, other_first:]
        if products.score[first + function] == 0:
            products.score[first + function] = dot(block[function], products.target)
        for partner in range(other_count):
            if known[partner] == 0:
                # An exact zero would be taken for unknown, and computed again at every move.
                known[partner] = dot(block[function], other_block[partner]) + 1e-300
