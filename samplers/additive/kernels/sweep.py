"""One draw of the chain: load the state, move between models, update what is continuous, store the state."""

from typing import Any, NamedTuple

import numpy as np

from .correction import draw_curvature, remainder, slice_coefficients, slice_stretch
from .factor import INTERCEPT, append, copy_active, dimension, factorize, solve_coefficients
from .jit import Floats, Integers, deferred, entry, inlined, inner
from .loss import SCALE, SHAPE, Loss, is_quadratic, may_separate
from .moves import add, delete, replace
from .neighbourhoods import enter, has_intercept
from .noise import move_noise
from .offers import ACCEPTED, NOT_OFFERED, REFRESHED
from .pair_moves import add_pair, delete_pair, swap_pair
from .prior import free_shape, is_monotone
from .products import free_seats
from .projection import project, unblend
from .reference import by_reference
from .reshaping import draw_blends, reshape_curves
from .shapes import RAMPS
from .state import count_blocks, read_code, write_code
from .trajectory import follow_trajectory
from .vectors import add_multiple, copy_into, dot, fill, total
from .workspace import (
    ADD,
    CURVATURE,
    DELETE,
    MOVES,
    PAIR_ADD,
    PAIR_DELETE,
    PAIR_SWAP,
    PRECISION,
    REMAINDER,
    SWAP,
    Proposals,
    Workspace,
)

# Rows of a draw's tally. Its columns are the MOVES, the batches that faced a correction, and trajectories.
OFFERED, TAKEN, _PENDING = range(3)
CORRECTION, TRAJECTORY = len(MOVES), len(MOVES) + 1
_TALLIED = (*MOVES, "correction", "trajectory")
STATISTICS = [f"{move}_{count}" for count in ("offered", "accepted") for move in _TALLIED]
# Of the pairs' moves. As many are deletes, and the rest are swaps.
_PAIR_ADD_SHARE = 0.43


class Draws(NamedTuple):
    """A run of draws.

    `intercept` has a column for each output, less its prior mean, and `shape` one for each of the loss's shapes.
    `squares` is a Gaussian loss's weighted residual sum, and `curvature` that of the next sweep's working likelihood.
    """

    state: Floats
    intercept: Floats
    scale: Floats
    shape: Floats
    squares: Floats
    curvature: Floats
    tally: Integers


def allocate_draws(count: int, length: int, outputs: int, shapes: int) -> Draws:
    state, intercept, shape = (np.zeros((count, columns)) for columns in (length, outputs, shapes))
    return Draws(
        state,
        intercept,
        np.zeros(count),
        shape,
        np.zeros(count),
        np.ones(count),
        np.zeros((count, 3, len(_TALLIED)), np.int32),
    )


def statistics(tally: Integers) -> dict[str, Any]:
    """Name the counts of one tally, or of an array of them."""
    return dict(zip(STATISTICS, tally.reshape(*tally.shape[:-2], -1).T, strict=False))


def join_draws(runs: list[Draws]) -> Draws:
    return runs[0] if len(runs) == 1 else Draws(*map(np.concatenate, zip(*runs, strict=True)))


@inner
def _load_blocks(work: Workspace, state: Floats, monotone: bool, rng: np.random.Generator) -> None:
    """Enter either the monotone blocks or the others, with their coefficients."""
    prior, read = work.prior, work.slots
    for slot in range(work.slots):
        block, order, slab = read_code(state[slot], count_blocks(prior), len(prior.precision))
        if order == 0:
            continue
        size, width = dimension(work.active), (free_shape(prior, block)[0] + order - 1) * prior.outputs[0]
        stored = state[read : read + width + (RAMPS - 1) * is_monotone(prior, block)]
        read += len(stored)
        if is_monotone(prior, block) != monotone:
            continue
        copy_into(work.coefficients[size : size + width], stored)
        if monotone:
            work.coefficients[size + width - 1] = amplitude = total(stored[width - 1 :])
            fill(work.blends[block], 0.0)
            add_multiple(work.blends[block], 1 / amplitude, stored[width - 1 :])
        enter(work, block, order, slab, False, rng)


@inner
def _load(work: Workspace, loss: Loss, current: Draws, rng: np.random.Generator) -> None:
    """Factorise the current model afresh, so that rounding errors never outlive a sweep."""
    active, coefficients, outputs = work.active, work.coefficients, len(work.values)
    work.fit.noise[SCALE], active.length[0] = current.scale[0], 0
    copy_into(work.fit.noise[SHAPE:], current.shape[0])
    work.scalars[CURVATURE] = current.curvature[0]
    if is_quadratic(loss):
        work.scalars[PRECISION] = 1 / current.scale[0] ** 2
    if loss.intercept_precision > 0:
        project(work, INTERCEPT, outputs)
        fill(work.candidate.ridge[:outputs], loss.intercept_precision)
        factorize(work.candidate, outputs)
        append(active, work.candidate, INTERCEPT, 1, 0, outputs, rng)
        copy_into(coefficients[:outputs], current.intercept[0])
    for monotone in range(1 + (len(work.monotone) > 0)):
        if monotone:
            draw_blends(work, rng)
        _load_blocks(work, current.state[0], monotone > 0, rng)
    size = dimension(active)
    for row in range(size):
        active.whitened[row] = dot(active.factor[row, row:size], coefficients[row:])


@inner
def _store(work: Workspace, current: Draws, pad: bool, rng: np.random.Generator) -> None:
    """Write the state with its slots in random order. Without `pad`, spare coefficients are left as they are."""
    active, prior, state, first = work.active, work.prior, current.state[0], 1 if has_intercept(work.active) else 0
    places, written = work.before_move.start[: work.slots], work.slots
    for slot in range(work.slots):
        other = int(rng.random() * (slot + 1))
        places[slot] = places[other]
        places[other] = first + slot
    for slot in range(work.slots):
        place = places[slot]
        if place >= active.length[0]:
            state[slot] = int(rng.random() * len(prior.base)) + prior.stamp[0]
            continue
        state[slot] = write_code(
            active.block[place], active.order[place], active.slab[place], count_blocks(prior), len(prior.precision)
        )
        written += unblend(work, place, state[written:])
    for spare in range(written, len(state) if pad else 0):
        state[spare] = rng.standard_normal()
    if first:
        copy_into(current.intercept[0], work.coefficients)
    current.scale[0] = work.fit.noise[SCALE]
    copy_into(current.shape[0], work.fit.noise[SHAPE:])


@inner
def _choose_move(proposals: Proposals, most_reach: int, rng: np.random.Generator) -> tuple[int, int]:
    """A random move, and the highest order that it may reach."""
    level, move = rng.random(), 0
    if proposals.pair_share > 0 and rng.random() < proposals.pair_share:
        move = PAIR_ADD + int(level / _PAIR_ADD_SHARE)
    else:
        while level >= proposals.move_cumulative[move]:
            move += 1
    return move, 1 if rng.random() < proposals.first_order_share[move] else most_reach


@inner
def _move_in_batches(
    work: Workspace, loss: Loss, proposals: Proposals, true_likelihood: bool, tally: Integers, rng: np.random.Generator
) -> None:
    """Where the working model is not the target, each batch of moves is kept or undone as a whole."""
    corrected = _is_corrected(work, true_likelihood)
    if corrected:
        work.scalars[REMAINDER] = remainder(work, loss, true_likelihood)
    for _ in range(proposals.batches):
        if corrected:
            copy_active(work.before_batch, work.active)
        changed, kept = False, True
        for _ in range(proposals.batch):
            move, reach = _choose_move(proposals, work.log_mass.shape[1], rng)
            free_seats(work.products)
            if move == ADD:
                outcome = add(work, proposals, reach, rng)
            elif move == DELETE:
                outcome = delete(work, proposals, reach, rng)
            elif move == PAIR_ADD:
                outcome = add_pair(work, proposals, reach, rng)
            elif move == PAIR_DELETE:
                outcome = delete_pair(work, proposals, reach, rng)
            elif move == PAIR_SWAP:
                outcome = swap_pair(work, reach, rng)
            else:
                outcome = replace(work, proposals, reach, move == SWAP, rng)
            tally[OFFERED, move] += outcome != NOT_OFFERED
            tally[_PENDING, move] += outcome == ACCEPTED
            changed |= outcome >= REFRESHED
        if corrected and changed:
            value = remainder(work, loss, true_likelihood)
            kept = value - work.scalars[REMAINDER] + rng.standard_exponential() > 0
            tally[OFFERED, CORRECTION] += 1
            tally[TAKEN, CORRECTION] += kept
            if kept:
                work.scalars[REMAINDER] = value
            else:
                copy_active(work.active, work.before_batch)
        for move in range(CORRECTION):
            tally[TAKEN, move] += kept * tally[_PENDING, move]
            tally[_PENDING, move] = 0


@inlined
def _is_corrected(work: Workspace, true_likelihood: bool) -> bool:
    return true_likelihood or work.prior.radius[0] < np.inf or len(work.monotone) > 0


@inner
def _move_coefficients(
    work: Workspace, loss: Loss, proposals: Proposals, true_likelihood: bool, tally: Integers, rng: np.random.Generator
) -> None:
    active = work.active
    if _is_corrected(work, true_likelihood):
        for _ in range(proposals.slices):
            slice_coefficients(work, loss, true_likelihood, dimension(active), rng)
    else:
        for index in range(dimension(active)):
            active.whitened[index] = active.mean[index] + rng.standard_normal()
    if true_likelihood and proposals.stride > 0:
        tally[OFFERED, TRAJECTORY] += 1
        tally[TAKEN, TRAJECTORY] += follow_trajectory(work, loss, proposals.stride, rng)
    if true_likelihood and may_separate(loss):
        slice_stretch(work, loss, rng)
    solve_coefficients(active, active.whitened, work.coefficients)


@inner
def _sweep(
    work: Workspace, loss: Loss, proposals: Proposals, true_likelihood: bool, tally: Integers, rng: np.random.Generator
) -> None:
    if len(work.monotone):
        reshape_curves(work, loss, true_likelihood, rng)
    _move_in_batches(work, loss, proposals, true_likelihood, tally, rng)
    _move_coefficients(work, loss, proposals, true_likelihood, tally, rng)


@deferred
def _run(
    work: Workspace,
    loss: Loss,
    proposals: Proposals,
    true_likelihood: bool,
    current: Draws,
    thin: int,
    pad: bool,
    draws: Draws,
    values: Floats,
    rng: np.random.Generator,
) -> None:
    for draw in range(len(draws.scale)):
        with_values = draw >= len(draws.scale) - len(values)
        for left in range(thin, 0, -1):
            is_kept = left == 1
            _load(work, loss, current, rng)
            _sweep(work, loss, proposals, true_likelihood, draws.tally[draw], rng)
            current.squares[0] = move_noise(work, loss, is_kept & with_values, rng)
            _store(work, current, is_kept & pad, rng)
            if true_likelihood and may_separate(loss):
                current.curvature[0] = draw_curvature(work, loss, rng)
        copy_into(draws.state[draw], current.state[0])
        copy_into(draws.intercept[draw], current.intercept[0])
        copy_into(draws.shape[draw], current.shape[0])
        draws.scale[draw], draws.squares[draw] = current.scale[0], current.squares[0]
        for output in range(len(work.values) if with_values else 0):
            copy_into(values[draw - len(draws.scale), output], work.values[output])


@entry
def run_sweeps(
    work: Workspace,
    loss: Loss,
    proposals: Proposals,
    true_likelihood: bool,
    current: Draws,
    thin: int,
    pad: bool,
    draws: Draws,
    values: Floats,
    rng: np.random.Generator,
) -> None:
    """Advance `current`, a run of one draw, and fill `draws` with every `thin`-th sweep.

    With `true_likelihood`, moves are corrected for the gap between the loss and the working likelihood.
    `values` receives the function, by output and row, for as many of the last draws as it has room for.
    Without `pad`, the spare coefficients of the draws hold whatever was there before.
    """
    at_work, at_loss, at_proposals = by_reference(work), by_reference(loss), by_reference(proposals)
    _run(
        at_work,
        at_loss,
        at_proposals,
        true_likelihood,
        by_reference(current),
        thin,
        pad,
        by_reference(draws),
        values,
        rng,
    )
