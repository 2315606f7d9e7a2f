"""Cached products between dictionary functions, which make a move's cost independent of the number of rows."""

from typing import NamedTuple

import numpy as np

from .design import Design, block_widths, fill_block
from .jit import Floats, Integers, dot, inlined, inner

# Columns of Products.pairs.
_KEY, START, _ROWS, COLUMNS = range(4)
# Entries of Products.used.
_VALUES, _PAIRS, _GRAM = range(3)

_MOST_PAIRS = 2**14
_MOST_FUNCTIONS, _MOST_VALUE_BYTES = 4096, 2**27
_ROW_PADDING = 16


class Products(NamedTuple):
    """The Gaussian working likelihood exp(-|target - root_weight * f|² / 2) and what has been computed from it.

    Each cache is emptied when it is full. An entry is always computed in the same way, so the draws do not depend on
    what happens to be cached. In the arrays by covariate, index -1 belongs to the intercept.

    Attributes
    ----------
    values : (places, n) array
        Functions times the root weights. A covariate's first ``values_held`` lie in the rows from ``first_value``.
    scores : flat array
        Their products with the target. A covariate's first ``scores_held`` lie from ``first_score``.
    gram : flat array
        Blocks of products between two covariates' first functions, row by row.
    pairs : (size, 4) integer array
        A hash table that gives each pair's place in `gram` and its block's shape.
    used : (3,) array
        How much of `values`, `pairs` and `gram` is taken.
    room : int
        The rows of `values` to use. The rest, which cost no memory until written, serve models that need more.
    """

    root_weight: Floats
    target: Floats
    values: Floats
    first_value: Integers
    values_held: Integers
    scores: Floats
    first_score: Integers
    scores_held: Integers
    gram: Floats
    pairs: Integers
    used: Integers
    room: int


def _aligned_zeros(places: int, rows: int) -> Floats:
    """Rows that start on a cache line are read about twice as fast."""
    room = np.zeros(places * rows + 8)
    skip = -room.ctypes.data % 64 // 8
    return room[skip : skip + places * rows].reshape(places, rows)


def allocate_products(design: Design, most_at_once: int) -> Products:
    """Empty caches, for models that, with one candidate, have at most `most_at_once` functions."""
    rows = -(-design.rows // _ROW_PADDING) * _ROW_PADDING
    widths = np.append(block_widths(design.layout), 1).astype(np.int64)
    places = min(2 * int(widths.sum()), _MOST_FUNCTIONS, _MOST_VALUE_BYTES // (8 * rows))
    pairs = min(2 ** (len(widths) ** 2).bit_length(), _MOST_PAIRS)
    first_value, values_held, scores_held = np.zeros((3, len(widths)), np.int64)
    return Products(
        root_weight=np.zeros(rows),
        target=np.zeros(rows),
        values=_aligned_zeros(max(places, 2 * most_at_once), rows),
        first_value=first_value,
        values_held=values_held,
        scores=np.zeros(widths.sum()),
        first_score=np.cumsum(widths) - widths,
        scores_held=scores_held,
        gram=np.zeros(max(8 * pairs * max(len(design.table), 12), 16 * int(widths.max()) ** 2)),
        pairs=np.zeros((2 * pairs, 4), np.int64),
        used=np.zeros(3, np.int64),
        room=places,
    )


def set_working_likelihood(products: Products, root_weight: Floats, target: Floats) -> None:
    """Install new rows, and forget only what they outdate."""
    rows = len(target)
    if not np.array_equal(products.root_weight[:rows], root_weight):
        products.root_weight[:rows] = root_weight
        products.values_held[:] = products.pairs[:] = products.used[:] = 0
    products.target[:rows] = target
    products.scores_held[:] = 0


@inner
def make_room(products: Products, needed: int) -> None:
    """Call before asking for the values of up to `needed` functions that must be held together."""
    if products.used[_VALUES] + needed > max(products.room, 2 * needed):
        products.used[_VALUES] = 0
        for covariate in range(len(products.values_held)):
            products.values_held[covariate] = 0


@inner
def place_values(products: Products, design: Design, covariate: int, count: int) -> int:
    """The row of ``products.values`` from which a covariate's first `count` functions lie."""
    if products.values_held[covariate] < count:
        first, root_weight = products.used[_VALUES], products.root_weight
        products.first_value[covariate], products.values_held[covariate] = first, count
        products.used[_VALUES] += count
        block = products.values[first : first + count]
        if covariate >= 0:
            fill_block(design, covariate, 0, design.columns.shape[1], block)
        for function in range(count):
            for row in range(block.shape[1]):
                block[function, row] = root_weight[row] * (block[function, row] if covariate >= 0 else 1.0)
    return products.first_value[covariate]


@inner
def place_scores(products: Products, design: Design, covariate: int, count: int) -> int:
    """The index of ``products.scores`` from which those of a covariate's first `count` functions lie."""
    first = products.first_score[covariate]
    if products.scores_held[covariate] < count:
        make_room(products, count)
        block = products.values[place_values(products, design, covariate, count) :]
        for function in range(products.scores_held[covariate], count):
            products.scores[first + function] = dot(block[function], products.target)
        products.scores_held[covariate] = count
    return first


@inlined
def _find(pairs: Integers, key: int) -> int:
    """The row that holds the key, or the empty one that would. The table is never more than half full."""
    last = len(pairs) - 1
    row = (key * 0x9E3779B97F4A7C1 >> 40) & last
    while pairs[row, _KEY] != key and pairs[row, _KEY] != 0:
        row = (row + 1) & last
    return row


@inner
def place_pair(products: Products, design: Design, covariate: int, count: int, other: int, other_count: int) -> int:
    """The row of ``products.pairs`` for a block of at least (count, other_count) products.

    Of a covariate's products with itself, only the lower triangle is filled.
    """
    key = (covariate + 1) * len(products.values_held) + other + 2
    row = _find(products.pairs, key)
    if products.pairs[row, _ROWS] >= count and products.pairs[row, COLUMNS] >= other_count:
        return row
    return _grow_pair(products, design, key, covariate, count, other, other_count)


@inner
def _grow_pair(
    products: Products, design: Design, key: int, covariate: int, count: int, other: int, other_count: int
) -> int:
    pairs, gram, used = products.pairs, products.gram, products.used
    place = _find(pairs, key)
    rows, columns = max(count, pairs[place, _ROWS]), max(other_count, pairs[place, COLUMNS])
    if 2 * used[_PAIRS] >= len(pairs) or used[_GRAM] + rows * columns > len(gram):
        for row in range(len(pairs)):
            pairs[row, _KEY] = pairs[row, _ROWS] = pairs[row, COLUMNS] = 0
        used[_PAIRS] = used[_GRAM] = 0
        place = _find(pairs, key)
    make_room(products, rows + columns)
    block = products.values[place_values(products, design, covariate, rows) :]
    other_block = products.values[place_values(products, design, other, columns) :]
    pair, start = pairs[place], used[_GRAM]
    for row in range(rows):
        known = pair[COLUMNS] if row < pair[_ROWS] else 0
        for column in range(known):
            gram[start + row * columns + column] = gram[pair[START] + row * known + column]
        for column in range(known, row + 1 if other == covariate else columns):
            gram[start + row * columns + column] = dot(block[row], other_block[column])
    used[_PAIRS] += pair[_KEY] == 0
    used[_GRAM] += rows * columns
    pair[_KEY], pair[START], pair[_ROWS], pair[COLUMNS] = key, start, rows, columns
    return place
