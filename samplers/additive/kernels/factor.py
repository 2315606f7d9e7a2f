"""The active model's Gaussian posterior, held as a Cholesky factor that is updated block by block."""

import math
from typing import NamedTuple

import numpy as np

from ...lanes import LANES, load, store
from .jit import Floats, Integers, deferred, inlined, inner
from .vectors import add_multiple, copy_into, dot

INTERCEPT = -1


class Active(NamedTuple):
    """The model, and its coefficients' posterior N(R⁻¹ mean, (RᵀR)⁻¹) under the working likelihood.

    Attributes
    ----------
    length : (1,) array
        The number of blocks. An intercept, if there is one, has place 0 and a coefficient for each output.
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
    factor, mean : the upper Cholesky factor of ``schur + diag(ridge)``, and `score` solved with it
    evidence : (width,) array
        Log Bayes factor for adding its first k + 1 functions.
    """

    cross: Floats
    schur: Floats
    score: Floats
    ridge: Floats
    factor: Floats
    mean: Floats
    evidence: Floats


def _stride(length: int) -> int:
    """An odd number of cache lines, so that successive rows do not compete for the same places in the cache."""
    return 8 * (-(-length // 8) | 1)


def allocate_active(blocks: int, coefficients: int) -> Active:
    block, order, slab, start = np.zeros((4, blocks + 1), np.int64)
    mean, whitened = np.zeros((2, coefficients))
    factor = np.zeros((coefficients, _stride(coefficients)))
    return Active(np.zeros(1, np.int64), block, order, slab, start, factor, mean, whitened)


def allocate_candidate(width: int, coefficients: int) -> Candidate:
    score, ridge, mean, evidence = np.zeros((4, width))
    schur, factor = np.zeros((2, width, -(-width // LANES) * LANES))
    return Candidate(np.zeros((width, _stride(coefficients))), schur, score, ridge, factor, mean, evidence)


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


@deferred
def copy_active(target: Active, source: Active) -> None:
    length, size = source.length[0], dimension(source)
    target.length[0] = length
    for place in range(length + 1):
        target.block[place], target.order[place] = source.block[place], source.order[place]
        target.slab[place], target.start[place] = source.slab[place], source.start[place]
    copy_into(target.mean[:size], source.mean)
    copy_into(target.whitened[:size], source.whitened)
    for row in range(size):
        copy_into(target.factor[row, row:size], source.factor[row, row:])


@deferred
def solve_transposed(active: Active, first: int, vectors: Floats) -> None:
    """Replace each row v of `vectors`, which is zero before `first`, by R⁻ᵀv."""
    size, factor = dimension(active), active.factor
    stride, step = factor.shape[1], vectors.shape[1]
    # Four rows at a time, so that the long loop reads and writes each entry a quarter as often.
    for top in range(first, size, 4):
        end = min(top + 4, size)
        for row in range(np.uint64(top), np.uint64(end)):
            inverse = 1 / factor[row, row]
            for index in range(np.uint64(len(vectors))):
                entry = vectors[index, row]
                for above in range(np.uint64(top), row):
                    entry -= vectors[index, above] * factor[above, row]
                vectors[index, row] = entry * inverse
        for start in range(end, size, LANES):
            at, count = top * stride + start, size - start
            a, b = load(factor, at, count), load(factor, at + stride, count)
            c, d = load(factor, at + 2 * stride, count), load(factor, at + 3 * stride, count)
            for index in range(len(vectors)):
                solved, at = vectors[index, top:], index * step + start
                known = solved[0] * a + solved[1] * b + solved[2] * c + solved[3] * d
                store(vectors, at, count, load(vectors, at, count) - known)


@deferred
def factorize(candidate: Candidate, width: int) -> None:
    """One Cholesky factorisation gives the evidence for every order of the candidate."""
    schur, factor, mean, evidence = candidate.schur, candidate.factor, candidate.mean, 0.0
    stride = factor.shape[1]
    # Unsigned indices spare numba's tests for negative ones.
    for row in range(np.uint64(width)):
        first, ridge = np.int64(row), candidate.ridge[row]
        pivot, score = schur[row, row], candidate.score[row]
        for above in range(row):
            pivot -= factor[above, row] ** 2
            score -= factor[above, row] * mean[above]
        # The data's share of a pivot is negative only through rounding.
        pivot = max(pivot, 0.0) + ridge
        inverse = 1 / math.sqrt(pivot)
        # Whole lanes are quicker than parts, and what they leave below the diagonal is never read.
        for start in range(first // LANES * LANES, width, LANES):
            entries = load(schur, first * stride + start, LANES)
            for above in range(row):
                entries = entries - factor[above, row] * load(factor, np.int64(above) * stride + start, LANES)
            store(factor, first * stride + start, LANES, inverse * entries)
        factor[row, row], mean[row] = pivot * inverse, score * inverse
        evidence += 0.5 * (mean[row] ** 2 + math.log(ridge / pivot))
        candidate.evidence[row] = evidence


@deferred
def append(
    active: Active, candidate: Candidate, block: int, order: int, slab: int, width: int, rng: np.random.Generator
) -> None:
    """Add the factorised candidate. Its coefficients come from their marginal, and the others shift to make way."""
    place, size = active.length[0], dimension(active)
    for function in range(width):
        for row in range(size):
            active.factor[row, size + function] = candidate.cross[function, row]
        for row in range(function + 1):
            active.factor[size + row, size + function] = candidate.factor[row, function]
        active.mean[size + function] = candidate.mean[function]
        active.whitened[size + function] = candidate.mean[function] + rng.standard_normal()
    active.block[place], active.order[place], active.slab[place] = block, order, slab
    active.start[place + 1] = size + width
    active.length[0] += 1


@deferred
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
            for vector in (active.mean, active.whitened):
                above, below = vector[column], vector[row]
                vector[column], vector[row] = cosine * above + sine * below, cosine * below - sine * above
    active.length[0] -= 1
    for later in range(place, active.length[0]):
        active.block[later], active.order[later] = active.block[later + 1], active.order[later + 1]
        active.slab[later], active.start[later + 1] = active.slab[later + 1], active.start[later + 2] - width


@inlined
def _rotate(upper: Floats, lower: Floats, cosine: float, sine: float) -> None:
    for start in range(0, len(upper), LANES):
        count = len(upper) - start
        above, below = load(upper, start, count), load(lower, start, count)
        store(upper, start, count, cosine * above + sine * below)
        store(lower, start, count, cosine * below - sine * above)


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


@deferred
def solve_coefficients(active: Active, whitened: Floats, coefficients: Floats) -> None:
    size = dimension(active)
    for row in range(size - 1, -1, -1):
        later = dot(active.factor[row, row + 1 : size], coefficients[row + 1 :])
        coefficients[row] = (whitened[row] - later) / active.factor[row, row]
