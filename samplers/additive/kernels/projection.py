"""Between the cached products and the factor: make a block the candidate, and a model's coefficients a function."""

import numpy as np

from .factor import dimension, solve_transposed
from .jit import Floats, deferred, inlined
from .prior import is_monotone
from .products import COLUMNS, START, make_room, place_gram, place_scores, place_values
from .shapes import RAMPS
from .vectors import add_combination, add_multiple, add_product, copy_into, dot, fill
from .workspace import CURVATURE, PRECISION, Workspace


@inlined
def count_functions(work: Workspace, block: int, width: int) -> int:
    """How many of the dictionary's functions lie behind `width` coefficients of a block."""
    outputs = len(work.products.slope)
    return (width if outputs == 1 else width // outputs) + (RAMPS - 1) * is_monotone(work.prior, block)


@deferred
def project_functions(work: Workspace, block: int, functions: int) -> None:
    """Make a block's first functions the candidate, each ramp apart."""
    active, candidate, products = work.active, work.candidate, work.products
    precision = work.scalars[PRECISION] * work.scalars[CURVATURE]
    size, length, outputs = dimension(active), active.length[0], len(products.slope)
    gram, cross, schur, width = products.gram, candidate.cross, candidate.schur, functions * outputs
    for place in range(length + 1):
        own = place == length
        other = block if own else active.block[place]
        count = width if own else active.start[place + 1] - active.start[place]
        others = functions if own else count_functions(work, other, count)
        entry = products.entries[place_gram(products, work.design, block, functions, other, others)]
        target, first = (schur, np.uint64(0)) if own else (cross, np.uint64(active.start[place]))
        start, step = np.uint64(entry[START]), np.uint64(entry[COLUMNS] * outputs)
        for partner in range(np.uint64(count)):
            for index in range(np.uint64(width)):
                target[index, first + partner] = precision * gram[start + index * step + partner]
        for index in range(width if others > count else 0):
            ramps = gram[entry[START] + index * entry[COLUMNS] + count - 1 :]
            cross[index, active.start[place + 1] - 1] = precision * dot(work.blends[other], ramps)
    solve_transposed(active, 0, cross[:width])
    scores = products.scores[place_scores(products, work.design, block, functions) :]
    for index in range(width):
        projected = cross[index, :size]
        candidate.score[index] = work.scalars[PRECISION] * scores[index] - dot(projected, active.mean)
        for earlier in range(index + 1):
            schur[index, earlier] = schur[earlier, index] = schur[index, earlier] - dot(projected, cross[earlier])


@deferred
def blend_candidate(work: Workspace, block: int, first: int) -> None:
    """Replace the candidate's ramps, from function `first` on, by their blend."""
    candidate, blend, size = work.candidate, work.blends[block], dimension(work.active)
    schur, blended, squares = candidate.schur, candidate.cross[first, :size], 0.0
    add_multiple(blended, blend[0] - 1, blended)
    add_combination(blended, blend[1:], candidate.cross[first + 1 : first + RAMPS])
    for ramp in range(RAMPS):
        squares += blend[ramp] * dot(blend, schur[first + ramp, first:])
    for earlier in range(first):
        schur[earlier, first] = dot(blend, schur[earlier, first:])
    schur[first, first], candidate.score[first] = squares, dot(blend, candidate.score[first:])


@inlined
def project(work: Workspace, block: int, width: int) -> None:
    """Make a block's first `width` coefficients the candidate."""
    project_functions(work, block, count_functions(work, block, width))
    if is_monotone(work.prior, block):
        blend_candidate(work, block, width - 1)


@inlined
def unblend(work: Workspace, place: int, coefficients: Floats) -> int:
    """Write the coefficients of the dictionary's functions for the block at a place, and count them."""
    active = work.active
    block, start, width = active.block[place], active.start[place], active.start[place + 1] - active.start[place]
    copy_into(coefficients[:width], work.coefficients[start:])
    if not is_monotone(work.prior, block):
        return width
    for ramp in range(RAMPS):
        coefficients[width - 1 + ramp] = work.coefficients[start + width - 1] * work.blends[block, ramp]
    return width - 1 + RAMPS


@deferred
def compute_values(work: Workspace) -> float:
    """Fill ``work.values`` and ``work.pulls`` from the coefficients, and return their working log likelihood."""
    active, products, values, pulls = work.active, work.products, work.values, work.pulls
    outputs, own, factors, twice = len(values), work.candidate.score, work.candidate.mean, 0.0
    make_room(products, dimension(active) + (RAMPS - 1) * work.monotone.size)
    for output in range(outputs):
        fill(values[output], 0.0)
    for place in range(active.length[0]):
        count = unblend(work, place, own) // outputs
        functions = products.values[place_values(products, work.design, active.block[place], count)]
        for output in range(outputs):
            for function in range(len(functions)):
                factors[function] = own[function * outputs + output]
            add_combination(values[output], factors, functions)
    for output in range(outputs):
        copy_into(pulls[output], products.slope[output])
        for other in range(outputs):
            add_product(pulls[output], -work.scalars[CURVATURE], products.weight[output, other], values[other])
        twice += dot(values[output], pulls[output]) + dot(values[output], products.slope[output])
    return 0.5 * work.scalars[PRECISION] * twice


@deferred
def pull_back(work: Workspace, by_row: Floats, gradient: Floats) -> None:
    """Turn a gradient in the values into one in the coefficients."""
    active, outputs = work.active, len(by_row)
    fill(gradient[: dimension(active)], 0.0)
    for place in range(active.length[0]):
        block, start, end = active.block[place], active.start[place], active.start[place + 1]
        count = count_functions(work, block, end - start)
        functions = work.products.values[place_values(work.products, work.design, block, count)]
        first_ramp = len(functions) - RAMPS * is_monotone(work.prior, block)
        for function in range(first_ramp):
            for output in range(outputs):
                gradient[start + function * outputs + output] = dot(by_row[output], functions[function])
        for function in range(first_ramp, len(functions)):
            gradient[end - 1] += work.blends[block, function - first_ramp] * dot(by_row[0], functions[function])
