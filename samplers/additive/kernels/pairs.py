"""A pair's block: products of a few bounded, centred functions of each of its two covariates, their *margins*.

A curve's margins are Legendre polynomials of its position, which is mostly its rank, and "is missing", mixed by
``Design.margins`` so that they are orthonormal on the training rows. A category's are the centred indicators of its
commonest levels. A straight or periodic curve has its line or its harmonics in place of the polynomials, so its shape
holds at every value of its partner. The products come in order of total degree.

Blocks are numbered: covariate j is block j, and the pair (a, b) with a < b is block ``p + a * p + b``.
"""

import math
from typing import Any

from .design import (
    CATEGORY,
    FIRST_SHARE,
    FORM,
    FREE,
    INDICATOR_SCALE,
    INDICATORS,
    INVERSE_SD,
    KNOTS,
    MARGINS,
    MEAN,
    PERIODIC,
    SHAPE,
    Design,
    phase,
)
from .jit import Floats, deferred, deferred_loop, inlined, inner
from .shapes import fill_waves
from .vectors import add_multiple, add_product, fill

MOST_DEGREE = 6
MOST_LEVELS = 16
MOST_PAIR_WIDTH = 36
# The last two columns of Design.margins, after one for each degree.
OF_MISSING, OF_ONE = MOST_DEGREE, MOST_DEGREE + 1
# The shape of the scratch space that `fill_pair` needs: both covariates' margins, and the polynomials.
PAIR_SCRATCH = 2 * MOST_LEVELS + MOST_DEGREE + 1, 256

_RANK_SHARE = 0.6


@inlined
def pair_block(covariates: int, first: Any, second: Any) -> Any:
    """The number of the pair of covariates `first` < `second`."""
    return covariates * (first + 1) + second


@inlined
def parents(covariates: int, block: Any) -> tuple[Any, Any]:
    return block // covariates - 1, block % covariates


@inlined
def signed_margins(layout: Any) -> int:
    """A covariate's number of margins, negative for a category, all of whose margins have the lowest degree."""
    return -layout[MARGINS] if layout[FORM] == CATEGORY else layout[MARGINS]


@inlined
def _margins_used(own: int, other: int) -> int:
    """Many levels leave room for few functions of the other covariate."""
    if other >= 0:
        return abs(own)
    return min(abs(own), MOST_PAIR_WIDTH // (-other if own > 0 else min(-other, MOST_DEGREE)))


@inner
def pair_shape(first: int, second: int) -> tuple[int, int]:
    """A pair's functions at order 1 and its highest order, from its covariates' `signed_margins`."""
    rows, columns = _margins_used(first, second), _margins_used(second, first)
    base, width = (rows if first < 0 else 1) * (columns if second < 0 else 1), rows * columns
    if first > 0 and second > 0:
        # The corner of the highest degrees is left out.
        excess = max(rows + columns - 1 - MOST_DEGREE, 0)
        width -= excess * (excess + 1) // 2
    return base, width - base + 1 if width else 0


@deferred_loop
def fill_margins(design: Design, covariate: int, first_row: int, rows: int, margins: Floats, raw: Floats) -> None:
    """Write a covariate's first ``len(margins)`` margins into ``margins[:, :rows]``. `raw` is scratch space."""
    layout, knots = design.layout[covariate], design.knots[covariate]
    values = design.columns[covariate, first_row : first_row + rows]
    if layout[FORM] == CATEGORY:
        # One indicator stands for both of two levels.
        scale = design.mapping[covariate, INDICATOR_SCALE] * (math.sqrt(2) if layout[INDICATORS] == 2 else 1.0)
        for margin in range(len(margins)):
            share = design.shares[layout[FIRST_SHARE] + int(knots[margin])]
            for row in range(rows):
                centred = scale * ((values[row] == knots[margin]) - share)
                margins[margin, row] = 0.0 if math.isnan(values[row]) else centred
        return
    if layout[SHAPE] == FREE:
        _fill_polynomials(knots, values, raw[: len(margins) + 1])
    else:
        _fill_known(layout[SHAPE], design.mapping[covariate], values, raw[1 : len(margins) + 1])
    for margin in range(len(margins)):
        mixing, target = design.margins[covariate, margin], margins[margin, :rows]
        fill(target, mixing[OF_ONE])
        for degree in range(margin + 1):
            add_multiple(target, mixing[degree], raw[degree + 1])
        # A gap that training never had gets the average.
        at_gap = mixing[OF_MISSING] + mixing[OF_ONE] if layout[INDICATORS] else 0.0
        for row in range(rows):
            target[row] = at_gap if math.isnan(values[row]) else target[row]


@deferred
def _fill_known(shape: int, mapping: Floats, values: Floats, raw: Floats) -> None:
    for row in range(len(values)):
        if shape == PERIODIC:
            fill_waves(phase(mapping, values[row]), raw, row)
        else:
            for degree in range(len(raw)):
                raw[degree, row] = (degree == 0) * 4 * (values[row] - mapping[MEAN]) * mapping[INVERSE_SD]


@inner
def _fill_polynomials(knots: Floats, values: Floats, raw: Floats) -> None:
    """Legendre polynomials of the position, from degree 0. Tied values take their middle rank."""
    place, inverse_span = raw[1], 1 / max(knots[KNOTS - 1] - knots[0], 1e-300)
    for row in range(len(values)):
        raw[0, row] = 1.0
        place[row] = 2 * (1 - _RANK_SHARE) * min(max((values[row] - knots[0]) * inverse_span, 0.0), 1.0) - 1
    step = 2 * _RANK_SHARE / (KNOTS - 1)
    for knot in range(KNOTS - 1):
        low, length = knots[knot], knots[knot + 1] - knots[knot]
        rate, at_low = (1 / length, 0.0) if length > 0 else (1e300, 0.5)
        for row in range(len(values)):
            inside = min(max(values[row], knots[0]), knots[KNOTS - 1])
            place[row] += step * min(max((inside - low) * rate + at_low, 0.0), 1.0)
    for degree in range(2, len(raw)):
        of_last, of_earlier = (2 * degree - 1) / degree, (degree - 1) / degree
        for row in range(len(values)):
            raw[degree, row] = of_last * place[row] * raw[degree - 1, row] - of_earlier * raw[degree - 2, row]


@deferred
def fill_pair(design: Design, pair: int, first_row: int, rows: int, block: Floats, scratch: Floats) -> None:
    """Write a pair's first ``len(block)`` functions at `rows` rows into ``block[:, :rows]``."""
    first, second = parents(len(design.layout), pair)
    one, other = signed_margins(design.layout[first]), signed_margins(design.layout[second])
    left = scratch[: min(_margins_used(one, other), len(block))]
    right = scratch[MOST_LEVELS : MOST_LEVELS + min(_margins_used(other, one), len(block))]
    for start in range(0, rows, scratch.shape[1]):
        count, function = min(scratch.shape[1], rows - start), 0
        fill_margins(design, first, first_row + start, count, left, scratch[2 * MOST_LEVELS :])
        fill_margins(design, second, first_row + start, count, right, scratch[2 * MOST_LEVELS :])
        for degree in range(MOST_DEGREE):
            for i in range(len(left)):
                for j in range(len(right)):
                    if i * (one > 0) + j * (other > 0) == degree and function < len(block):
                        target = block[function, start : start + count]
                        fill(target, 0.0)
                        add_product(target, 1.0, left[i], right[j])
                        function += 1
