"""The active model's Gaussian posterior, held as a Cholesky factor that is updated block by block."""

import math
from typing import NamedTuple

import numpy as np

from .design import Design
from .jit import Floats, Integers, add_multiple, copy_into, dot, inlined, inner
from .products import COLUMNS, START, Products, place_gram, place_scores

INTERCEPT = -1


class Active(NamedTuple):
    """The model, and its coefficients' posterior N(R⁻¹ mean, (RᵀR)⁻¹) under the working likelihood.

    Attributes
    ----------
    length : (1,) array
        The number of blocks. An intercept, if there is one, has place 0.
    block, order, slab, start : arrays by place in the model
        ``start[length]`` is the number of coefficients.
    factor : upper triangular R
    mean, whitened : R times the posterior mean, and R times the current coefficients
    """

    length: Integers
    block: Integers
    order: Integers
    slab: Integers
    start: Integers
    factor: Floats
    mean: Floats
    whitened: Floats


class Candidate(NamedTuple):
    """A block outside the model, with the model projected out of it.

    Attributes
    ----------
    cross : (width, coefficients) array
        R⁻ᵀ times its products with the active functions.
    schur, score : its Gram matrix and its product with the response, after projection
    ridge : its prior precisions
    factor, mean : the lower Cholesky factor of ``schur + diag(ridge)``, and `score` solved with it
    inverse : the reciprocals of the factor's diagonal
    evidence : (width,) array
        Log Bayes factor for adding its first k + 1 functions.
    """

    cross: Floats
    schur: Floats
    score: Floats
    ridge: Floats
    factor: Floats
    inverse: Floats
    mean: Floats
    evidence: Floats


def allocate_active(blocks: int, coefficients: int) -> Active:
    block, order, slab, start = np.zeros((4, blocks + 1), np.int64)
    mean, whitened = np.zeros((2, coefficients))
    return Active(
        np.zeros(1, np.int64), block, order, slab, start, np.zeros((coefficients, coefficients)), mean, whitened
    )


def allocate_candidate(width: int, coefficients: int) -> Candidate:
    score, ridge, inverse, mean, evidence = np.zeros((5, width))
    schur, factor = np.zeros((2, width, width))
    return Candidate(np.zeros((width, coefficients)), schur, score, ridge, factor, inverse, mean, evidence)


@inlined
def dimension(active: Active) -> int:
    return int(active.start[active.length[0]])


@inlined
def place_of(active: Active, block: int) -> int:
    """The block's place in the model, or -1 if it is out."""
    for place in range(active.length[0]):
        if active.block[place] == block:
            return place
    return -1


@inner
def copy_active(target: Active, source: Active) -> None:
    length, size = source.length[0], dimension(source)
    target.length[0] = length
    for place in range(length + 1):
        target.block[place], target.order[place] = source.block[place], source.order[place]
        target.slab[place], target.start[place] = source.slab[place], source.start[place]
    for row in range(size):
        target.mean[row], target.whitened[row] = source.mean[row], source.whitened[row]
        copy_into(target.factor[row, row:size], source.factor[row, row:size])


@inner
def solve_transposed(active: Active, first: int, vectors: Floats) -> None:
    """Replace each row v of `vectors`, which is zero before `first`, by R⁻ᵀv."""
    size, factor = dimension(active), active.factor
    # Four rows at a time, so that the long loop reads and writes each entry a quarter as often.
    for top in range(first, size, 4):
        end = min(top + 4, size)
        for row in range(np.uint64(top), np.uint64(end)):
            inverse = 1 / factor[row, row]
            for index in range(len(vectors)):
                entry = vectors[index, row]
                for above in range(np.uint64(top), row):
                    entry -= vectors[index, above] * factor[above, row]
                vectors[index, row] = entry * inverse
        if end < size:
            rows = factor[top, end:], factor[top + 1, end:], factor[top + 2, end:], factor[top + 3, end:]
            for index in range(len(vectors)):
                a, b, c, d = (
                    vectors[index, top],
                    vectors[index, top + 1],
                    vectors[index, top + 2],
                    vectors[index, top + 3],
                )
                rest = vectors[index, end:size]
                for i in range(len(rest)):
                    rest[i] -= a * rows[0][i] + b * rows[1][i] + c * rows[2][i] + d * rows[3][i]


@inner
def project(
    candidate: Candidate,
    active: Active,
    products: Products,
    design: Design,
    precision: float,
    block: int,
    width: int,
) -> None:
    """Make a block's first `width` functions the candidate. `precision` multiplies the working likelihood."""
    size, length = dimension(active), active.length[0]
    gram, cross, schur = products.gram, candidate.cross, candidate.schur
    for place in range(length + 1):
        own = place == length
        other = block if own else active.block[place]
        count = width if own else active.start[place + 1] - active.start[place]
        entry = products.entries[place_gram(products, design, block, width, other, count)]
        target, first = (schur, np.uint64(0)) if own else (cross, np.uint64(active.start[place]))
        start, step = np.uint64(entry[START]), np.uint64(entry[COLUMNS])
        for partner in range(np.uint64(count)):
            for function in range(np.uint64(width)):
                target[function, first + partner] = precision * gram[start + function * step + partner]
    solve_transposed(active, 0, cross[:width])
    scores = products.scores[place_scores(products, design, block, width) :]
    for function in range(width):
        projected = cross[function, :size]
        candidate.score[function] = precision * scores[function] - dot(projected, active.mean)
        for earlier in range(function + 1):
            schur[function, earlier] -= dot(projected, cross[earlier])


@inner
def factorize(candidate: Candidate, width: int) -> None:
    """One Cholesky factorisation gives the evidence for every order of the candidate."""
    factor, inverse, evidence = candidate.factor, candidate.inverse, 0.0
    # Unsigned indices spare numba's tests for negative ones.
    for row in range(np.uint64(width)):
        ridge, score = candidate.ridge[row], candidate.score[row]
        pivot = candidate.schur[row, row]
        for column in range(row):
            entry = candidate.schur[row, column]
            for inside in range(column):
                entry -= factor[row, inside] * factor[column, inside]
            entry *= inverse[column]
            factor[row, column] = entry
            pivot -= entry * entry
            score -= entry * candidate.mean[column]
        # The data's share of a pivot is negative only through rounding.
        pivot = max(pivot, 0.0) + ridge
        factor[row, row] = math.sqrt(pivot)
        inverse[row] = 1 / factor[row, row]
        candidate.mean[row] = score * inverse[row]
        evidence += 0.5 * (candidate.mean[row] ** 2 + math.log(ridge / pivot))
        candidate.evidence[row] = evidence


@inner
def append(
    active: Active, candidate: Candidate, block: int, order: int, slab: int, width: int, rng: np.random.Generator
) -> None:
    """Add the factorised candidate. Its coefficients come from their marginal, and the others shift to make way."""
    place, size = active.length[0], dimension(active)
    for function in range(width):
        for row in range(size):
            active.factor[row, size + function] = candidate.cross[function, row]
        for row in range(function + 1):
            active.factor[size + row, size + function] = candidate.factor[function, row]
        active.mean[size + function] = candidate.mean[function]
        active.whitened[size + function] = candidate.mean[function] + rng.standard_normal()
    active.block[place], active.order[place], active.slab[place] = block, order, slab
    active.start[place + 1] = size + width
    active.length[0] += 1


@inner
def remove(active: Active, place: int) -> None:
    """Drop a block, and restore the triangle by Givens rotations. It undoes `append`, coefficients included."""
    first, width = active.start[place], active.start[place + 1] - active.start[place]
    size, factor = dimension(active) - width, active.factor
    for row in range(size + width):
        begin = max(first, row - width)
        copy_into(factor[row, begin:size], factor[row, begin + width : size + width])
    for column in range(first, size):
        for row in range(column + 1, column + width + 1):
            upper, lower = factor[column, column:size], factor[row, column:size]
            if lower[0] == 0:
                continue
            inverse = 1 / math.sqrt(upper[0] ** 2 + lower[0] ** 2)
            cosine, sine = upper[0] * inverse, lower[0] * inverse
            _rotate(upper, lower, cosine, sine)
            _rotate(active.mean[column : column + 1], active.mean[row:], cosine, sine)
            _rotate(active.whitened[column : column + 1], active.whitened[row:], cosine, sine)
    active.length[0] -= 1
    for later in range(place, active.length[0]):
        active.block[later], active.order[later] = active.block[later + 1], active.order[later + 1]
        active.slab[later], active.start[later + 1] = active.slab[later + 1], active.start[later + 2] - width


@inlined
def _rotate(upper: Floats, lower: Floats, cosine: float, sine: float) -> None:
    for i in range(len(upper)):
        upper[i], lower[i] = cosine * upper[i] + sine * lower[i], cosine * lower[i] - sine * upper[i]


@inner
def block_evidence(active: Active, place: int, candidate: Candidate) -> float:
    """Log Bayes factor for an active block: its prior density at zero over its posterior's (Savage-Dickey).

    ``candidate.ridge`` holds the block's prior precisions, and the rest of `candidate` is overwritten.
    """
    first, size = active.start[place], dimension(active)
    width = active.start[place + 1] - first
    for function in range(width):
        for row in range(first, size):
            candidate.cross[function, row] = row == first + function
    solve_transposed(active, first, candidate.cross[:width])
    # The rows now have the block's posterior covariance as their Gram matrix; Gram-Schmidt factorises it stably.
    evidence = 0.0
    for function in range(width):
        direction = candidate.cross[function, first:size]
        variance = dot(direction, direction)
        evidence += 0.5 * (
            math.log(candidate.ridge[function] * variance) + dot(direction, active.mean[first:]) ** 2 / variance
        )
        for later in range(function + 1, width):
            other = candidate.cross[later, first:size]
            add_multiple(other, -dot(direction, other) / variance, direction)
    return evidence


@inner
def solve_coefficients(active: Active, whitened: Floats, coefficients: Floats) -> None:
    size = dimension(active)
    for row in range(size - 1, -1, -1):
        later = dot(active.factor[row, row + 1 : size], coefficients[row + 1 :])
        coefficients[row] = (whitened[row] - later) / active.factor[row, row]
