"""One draw of the chain: load the state, move between models, update what is continuous, store the state."""

import math
from typing import Any, NamedTuple

import numpy as np

from .correction import compute_values, remainder, residual_squares, slice_coefficients, slice_noise, slice_stretch
from .factor import INTERCEPT, append, copy_active, dimension, factorize, project, solve_coefficients
from .jit import Floats, Integers, copy_into, dot, entry, inlined, inner
from .losses import Loss, is_quadratic, may_separate
from .moves import add, delete, replace
from .neighbourhoods import enter, has_intercept
from .offers import ACCEPTED, NOT_OFFERED, REFRESHED
from .pair_moves import add_pair, delete_pair, swap_pair
from .products import free_seats
from .reference import by_reference
from .state import count_blocks, read_code, write_code
from .trajectory import follow_trajectory
from .workspace import (
    ADD,
    DELETE,
    MOVES,
    PAIR_ADD,
    PAIR_DELETE,
    PAIR_SWAP,
    PRECISION,
    REMAINDER,
    SCALE,
    SHAPE,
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
    """A run of draws. `intercept` is less its prior mean, and `squares` is a Gaussian loss's weighted residual sum."""

    state: Floats
    intercept: Floats
    scale: Floats
    shape: Floats
    squares: Floats
    tally: Integers


def allocate_draws(count: int, length: int) -> Draws:
    intercept, scale, shape, squares = np.zeros((4, count))
    return Draws(
        np.zeros((count, length)), intercept, scale, shape, squares, np.zeros((count, 3, len(_TALLIED)), np.int32)
    )


def statistics(tally: Integers) -> dict[str, Any]:
    """Name the counts of one tally, or of an array of them."""
    return dict(zip(STATISTICS, tally.reshape(*tally.shape[:-2], -1).T, strict=False))


def join_draws(runs: list[Draws]) -> Draws:
    return runs[0] if len(runs) == 1 else Draws(*map(np.concatenate, zip(*runs, strict=True)))


@inner
def _load(work: Workspace, loss: Loss, current: Draws, rng: np.random.Generator) -> None:
    """Factorise the current model afresh, so that rounding errors never outlive a sweep."""
    active, prior, state, coefficients = work.active, work.prior, current.state[0], work.coefficients
    work.scalars[SCALE], work.scalars[SHAPE] = current.scale[0], current.shape[0]
    if is_quadratic(loss):
        work.scalars[PRECISION] = current.scale[0] ** -2
    active.length[0] = 0
    if loss.intercept_precision > 0:
        project(work.candidate, active, work.products, work.design, work.scalars[PRECISION], INTERCEPT, 1)
        work.candidate.ridge[0] = loss.intercept_precision
        factorize(work.candidate, 1)
        append(active, work.candidate, INTERCEPT, 1, 0, 1, rng)
        coefficients[0] = current.intercept[0]
    first, slots = dimension(active), len(state) + 1 - len(coefficients)
    for slot in range(slots):
        block, order, slab = read_code(state[slot], count_blocks(prior), len(prior.precision))
        if order > 0:
            enter(work, block, order, slab, False, rng)
    size = dimension(active)
    copy_into(coefficients[first:size], state[slots:])
    for row in range(size):
        active.whitened[row] = dot(active.factor[row, row:size], coefficients[row:])


@inner
def _store(work: Workspace, current: Draws, pad: bool, rng: np.random.Generator) -> None:
    """Write the state with its slots in random order. Without `pad`, spare coefficients are left as they are."""
    active, prior, state = work.active, work.prior, current.state[0]
    slots, first = len(state) + 1 - len(work.coefficients), int(has_intercept(active))
    places, written = work.before_move.start[:slots], slots
    for slot in range(slots):
        other = int(rng.random() * (slot + 1))
        places[slot] = places[other]
        places[other] = first + slot
    for slot in range(slots):
        place = places[slot]
        if place >= active.length[0]:
            state[slot] = int(rng.random() * len(prior.base)) + prior.stamp[0]
            continue
        state[slot] = write_code(
            active.block[place], active.order[place], active.slab[place], count_blocks(prior), len(prior.precision)
        )
        for index in range(active.start[place], active.start[place + 1]):
            state[written] = work.coefficients[index]
            written += 1
    if pad:
        for spare in range(written, len(state)):
            state[spare] = rng.standard_normal()
    current.intercept[0] = work.coefficients[0] if first else 0.0
    current.scale[0], current.shape[0] = work.scalars[SCALE], work.scalars[SHAPE]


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
    return true_likelihood or work.prior.radius[0] < np.inf


@inner
def _move_coefficients(
    work: Workspace, loss: Loss, proposals: Proposals, true_likelihood: bool, tally: Integers, rng: np.random.Generator
) -> None:
    active = work.active
    if _is_corrected(work, true_likelihood):
        for _ in range(proposals.slices):
            slice_coefficients(work, loss, true_likelihood, rng)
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
def _move_noise(work: Workspace, loss: Loss, current: Draws, with_values: bool, rng: np.random.Generator) -> None:
    """`with_values` also leaves the function at the rows in ``work.values``."""
    current.squares[0] = residual_squares(work, loss) if is_quadratic(loss) else math.nan
    if with_values or (loss.scale_spread > 0 and not is_quadratic(loss)):
        compute_values(work)
    if loss.scale_spread > 0:
        for scalar in range(SCALE, SHAPE + (loss.shape_spread > 0)):
            slice_noise(work, loss, current.squares[0], scalar, rng)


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
    `values` receives the function at the design's rows, for as many of the last draws as it has room for.
    Without `pad`, the spare coefficients of the draws hold whatever was there before.
    """
    at_work, at_loss, at_proposals = by_reference(work), by_reference(loss), by_reference(proposals)
    for draw in range(len(draws.scale)):
        with_values = draw >= len(draws.scale) - len(values)
        for left in range(thin, 0, -1):
            is_kept = left == 1
            _load(at_work, at_loss, current, rng)
            _move_in_batches(at_work, at_loss, at_proposals, true_likelihood, draws.tally[draw], rng)
            _move_coefficients(at_work, at_loss, at_proposals, true_likelihood, draws.tally[draw], rng)
            _move_noise(at_work, at_loss, current, is_kept & with_values, rng)
            _store(at_work, current, is_kept & pad, rng)
        copy_into(draws.state[draw], current.state[0])
        draws.intercept[draw], draws.scale[draw] = current.intercept[0], current.scale[0]
        draws.shape[draw], draws.squares[draw] = current.shape[0], current.squares[0]
        if with_values:
            copy_into(values[draw - len(draws.scale)], work.values)
