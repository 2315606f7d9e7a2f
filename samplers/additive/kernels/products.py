"""Cached products between dictionary functions, which make a move's cost independent of the number of rows."""

from typing import NamedTuple

import numpy as np

from ...lanes import LANES
from .blocks import fill_block
from .design import Design, block_widths
from .jit import Floats, Integers, deferred, inlined, inner
from .pairs import MOST_PAIR_WIDTH, PAIR_SCRATCH
from .vectors import copy_into, dot, fill, weighted_dot

# Columns of Products.entries.
_KEY, START, _ROWS, COLUMNS = range(4)
# Entries of Products.used.
_VALUES, _ENTRIES, _GRAM, _SEATS = range(4)

_MOST_ENTRIES = 2**14
_PAIR_SEATS = 2**12
_MOST_FUNCTIONS, _MOST_VALUE_BYTES = 4096, 2**27


class Products(NamedTuple):
    """The Gaussian working log likelihood, Σ_i slope_iᵀf_i - f_iᵀ weight_i f_i / 2, and what has been computed from it.

    Each cache is emptied when it is full. An entry is always computed in the same way, so the draws do not depend on
    what happens to be cached. The arrays by block are indexed by *seat*: a covariate's is its position, the
    intercept's is -1, and a pair takes one of those in between when it is first used.

    Attributes
    ----------
    weight, slope : (outputs, outputs, n) and (outputs, n) arrays
    values : (places, n) array
        Functions, less `carry` times the row before.
        A block's first ``values_held`` lie in the rows from ``first_value``.
    scores : flat array
        Their products with each output's slope. A block's first ``scores_held`` lie from ``first_score``.
    gram : flat array
        Matrices of products between two blocks' first functions at each output, row by row.
    entries, seats : (size, 4) and (size, 1) integer arrays
        Hash tables: of each matrix's place in `gram` and its shape, and of the pairs that have a seat.
    used : (4,) array
        How much of `values`, `entries`, `gram` and `seats` is taken.
    room : int
        The rows of `values` to use. The rest, which cost no memory until written, serve models that need more.
    """

    weight: Floats
    slope: Floats
    values: Floats
    first_value: Integers
    values_held: Integers
    scores: Floats
    first_score: Integers
    scores_held: Integers
    gram: Floats
    entries: Integers
    seats: Integers
    used: Integers
    room: int
    carry: float
    scratch: Floats


def _aligned_zeros(places: int, rows: int) -> Floats:
    """Rows that start on a cache line are read about twice as fast."""
    room = np.zeros(places * rows + 8)
    skip = -room.ctypes.data % 64 // 8
    return room[skip : skip + places * rows].reshape(places, rows)


def allocate_products(design: Design, outputs: int, most_at_once: int, has_pairs: bool, carry: float) -> Products:
    """Empty caches, for models that, with one candidate, have at most `most_at_once` functions."""
    rows, seats = -(-design.rows // LANES) * LANES, _PAIR_SEATS * has_pairs
    widths = np.concatenate([block_widths(design.layout), np.full(seats, MOST_PAIR_WIDTH), [1]]).astype(np.int64)
    places = min(2 * int(widths.sum()), _MOST_FUNCTIONS, _MOST_VALUE_BYTES // (8 * rows))
    entries = min(2 ** (len(widths) ** 2).bit_length(), _MOST_ENTRIES * (2 if has_pairs else 1))
    first_value, values_held, scores_held = np.zeros((3, len(widths)), np.int64)
    return Products(
        weight=_aligned_zeros(outputs**2, rows).reshape(outputs, outputs, rows),
        slope=_aligned_zeros(outputs, rows),
        values=_aligned_zeros(max(places, 2 * most_at_once), rows),
        first_value=first_value,
        values_held=values_held,
        scores=np.zeros(widths.sum() * outputs),
        first_score=(np.cumsum(widths) - widths) * outputs,
        scores_held=scores_held,
        gram=np.zeros(max(96 * entries * outputs, 16 * int(outputs * widths.max()) ** 2)),
        entries=np.zeros((2 * entries, 4), np.int64),
        seats=np.zeros((seats, 1), np.int64),
        used=np.zeros(4, np.int64),
        room=places,
        carry=float(carry),
        scratch=np.zeros(PAIR_SCRATCH),
    )


def set_working_likelihood(products: Products, weight: Floats, slope: Floats) -> None:
    """Install new rows, and forget only what they outdate."""
    rows = slope.shape[1]
    if not np.array_equal(products.weight[..., :rows], weight):
        products.weight[..., :rows] = weight
        products.entries[:] = products.used[[_ENTRIES, _GRAM]] = 0
    products.slope[:, :rows] = slope
    products.scores_held[:] = 0


@inlined
def _find(table: Integers, key: int) -> int:
    """The row that holds the key, or the empty one that would. A table is never much more than half full."""
    last = len(table) - 1
    row = (key * 0x9E3779B97F4A7C1 >> 40) & last
    while table[row, _KEY] != key and table[row, _KEY] != 0:
        row = (row + 1) & last
    return row


@inner
def _forget_entries(products: Products) -> None:
    for row in range(len(products.entries)):
        products.entries[row, _KEY] = products.entries[row, _ROWS] = products.entries[row, COLUMNS] = 0
    products.used[_ENTRIES] = products.used[_GRAM] = 0


@inner
def free_seats(products: Products) -> None:
    """Call before each move. It unseats all pairs once half of the seats are taken, which leaves room for any model."""
    if 2 * products.used[_SEATS] > len(products.seats):
        for row in range(len(products.seats)):
            products.seats[row, _KEY] = 0
        products.used[_SEATS] = 0
        _forget_entries(products)


@inlined
def _seat(products: Products, design: Design, block: int) -> int:
    if block < len(design.layout):
        return block
    row = _find(products.seats, block)
    seat = len(design.layout) + row
    if products.seats[row, _KEY] == 0:
        products.seats[row, _KEY], products.values_held[seat], products.scores_held[seat] = block, 0, 0
        products.used[_SEATS] += 1
    return seat


@inner
def make_room(products: Products, needed: int) -> None:
    """Call before asking for the values of up to `needed` functions that must be held together."""
    if products.used[_VALUES] + needed > max(products.room, 2 * needed):
        products.used[_VALUES] = 0
        for seat in range(len(products.values_held)):
            products.values_held[seat] = 0


@inlined
def place_values(products: Products, design: Design, block: int, count: int) -> slice:
    """The rows of ``products.values`` that hold a block's first `count` functions."""
    seat = _seat(products, design, block)
    if products.values_held[seat] < count:
        _add_values(products, design, block, seat, count)
    return slice(products.first_value[seat], products.first_value[seat] + count)


@deferred
def _add_values(products: Products, design: Design, block: int, seat: int, count: int) -> None:
    first, rows = products.used[_VALUES], design.columns.shape[1]
    products.first_value[seat], products.values_held[seat] = first, count
    products.used[_VALUES] += count
    values = products.values[first : first + count]
    if block >= 0:
        fill_block(design, block, 0, rows, values, products.scratch)
    else:
        fill(values[0, :rows], 1.0)
    for function in range(count if products.carry else 0):
        for row in range(rows - 1, 0, -1):
            values[function, row] -= products.carry * values[function, row - 1]


@inner
def place_scores(products: Products, design: Design, block: int, count: int) -> int:
    """The index of ``products.scores`` from which those of a block's first `count` functions lie."""
    seat, outputs = _seat(products, design, block), len(products.slope)
    first = products.first_score[seat]
    if products.scores_held[seat] < count:
        make_room(products, count)
        values = products.values[place_values(products, design, block, count)]
        for function in range(products.scores_held[seat], count):
            for output in range(outputs):
                products.scores[first + function * outputs + output] = dot(values[function], products.slope[output])
        products.scores_held[seat] = count
    return first


@inlined
def place_gram(products: Products, design: Design, block: int, count: int, other: int, other_count: int) -> int:
    """The row of ``products.entries`` for the products of at least `count` and `other_count` functions.

    Of a block's products with itself, only the lower triangle is filled.
    """
    key = (_seat(products, design, block) + 1) * len(products.values_held) + _seat(products, design, other) + 2
    row = _find(products.entries, key)
    if products.entries[row, _ROWS] >= count and products.entries[row, COLUMNS] >= other_count:
        return row
    return _grow_gram(products, design, key, block, count, other, other_count)


@deferred
def _grow_gram(
    products: Products, design: Design, key: int, block: int, count: int, other: int, other_count: int
) -> int:
    entries, gram, used, weight = products.entries, products.gram, products.used, products.weight
    place, outputs = _find(entries, key), len(weight)
    rows, columns = max(count, entries[place, _ROWS]), max(other_count, entries[place, COLUMNS])
    if 2 * used[_ENTRIES] >= len(entries) or used[_GRAM] + rows * columns * outputs**2 > len(gram):
        _forget_entries(products)
        place = _find(entries, key)
    make_room(products, rows + columns)
    values = products.values[place_values(products, design, block, rows)]
    other_values = products.values[place_values(products, design, other, columns)]
    entry, start, step = entries[place], used[_GRAM], columns * outputs
    for row in range(rows):
        known = entry[COLUMNS] if row < entry[_ROWS] else 0
        for line in range(row * outputs, (row + 1) * outputs):
            first = start + line * step
            copy_into(gram[first : first + known * outputs], gram[entry[START] + line * known * outputs :])
        for column in range(known, row + 1 if other == block else columns):
            corner = start + (row * step + column) * outputs
            for one in range(outputs):
                for two in range(one + 1):
                    product = weighted_dot(weight[one, two], values[row], other_values[column])
                    gram[corner + one * step + two] = gram[corner + two * step + one] = product
    used[_ENTRIES] += entry[_KEY] == 0
    used[_GRAM] += rows * step * outputs
    entry[_KEY], entry[START], entry[_ROWS], entry[COLUMNS] = key, start, rows, columns
    return place
