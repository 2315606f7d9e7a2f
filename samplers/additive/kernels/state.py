"""The state vector that a trace stores, whose length does not depend on p.

It holds `slots` codes, then the coefficients of the filled slots, packed in slot order. A code is
``block + blocks * (slab + classes * order)``, and order 0 marks an empty slot. As in Carlin and Chib's product space,
what the model does not use has a pseudo-prior, which gives the vector a proper density: the slots are in random order,
an empty one names a uniform covariate, and spare coefficients are standard normal.

With several outputs, a function's coefficients lie side by side. `Blocks` count functions, so they index the state of
any one combination of the outputs.

Coefficients mean nothing under another dictionary. So an empty slot, of which there is always one, carries the
dictionary's stamp as its fractional part.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .blocks import design_shape, fill_block
from .design import BASE, Design
from .jit import Floats, Integers, allocating, inlined
from .novelty import add_novelty, find_novelty
from .pairs import PAIR_SCRATCH, parents
from .prior import (
    Prior,
    block_shape,
    class_chances,
    count_possible_pairs,
    free_shape,
    function_precision,
    is_monotone,
    log_pair_prior,
    may_pair,
)
from .reference import by_reference
from .shapes import RAMPS, log_blend_density
from .vectors import add_combination, dot
from .vectors import total as total_of

_LOG_2PI = math.log(2 * math.pi)
_CHUNK = 512


class Coding(NamedTuple):
    """What is needed to read a state's codes."""

    slots: int
    classes: int
    covariates: int
    blocks: int
    outputs: int = 1

    @staticmethod
    def of(prior: Prior) -> Coding:
        return Coding(prior.slots, len(prior.precision), len(prior.base), count_blocks(prior), int(prior.outputs[0]))


class Blocks(NamedTuple):
    """The filled slots of many states, one entry each. `start` is where its coefficients begin in its state."""

    draw: Integers
    block: Integers
    order: Integers
    slab: Integers
    start: Integers
    width: Integers

    def take(self, entries: Any) -> Blocks:
        return Blocks(*(field[entries] for field in self))


@inlined
def count_blocks(prior: Prior) -> int:
    return len(prior.base) * (len(prior.base) + 1 if len(prior.log_pairs) > 2 else 1)


@inlined
def write_code(block: Any, order: Any, slab: Any, blocks: int, classes: int) -> Any:
    return block + blocks * (slab + classes * order)


@inlined
def read_code(code: Any, blocks: int, classes: int) -> tuple[Any, Any, Any]:
    """The block, order and slab class of a code, or of an array of codes."""
    rest = np.int64(code) // blocks
    return np.int64(code) % blocks, rest // classes, rest % classes


def decode(states: Floats, layout: Integers, coding: Coding) -> Blocks:
    """List the filled slots of a (draws, length) array of states."""
    draw, slot = np.nonzero(states[:, : coding.slots] >= coding.blocks)
    block, order, slab = read_code(states[draw, slot], coding.blocks, coding.classes)
    is_pair = block >= len(layout)
    base = layout[np.where(is_pair, 0, block), BASE]
    pairs, member = np.unique(block[is_pair], return_inverse=True)
    base[is_pair] = np.array([design_shape(layout, pair)[0] for pair in pairs.tolist()], int)[member]
    width = base + order - 1
    before = np.cumsum(width) - width
    return Blocks(draw, block, order, slab, coding.slots + before - before[np.searchsorted(draw, draw)], width)


def encode(prior: Prior, blocks: Integers, orders: Integers, slabs: Integers, coefficients: Floats) -> Floats:
    """The state of one model, with its unused entries at zero."""
    state = np.zeros(prior.slots + prior.coefficients)
    state[: len(blocks)] = write_code(blocks, orders, slabs, count_blocks(prior), len(prior.precision))
    state[prior.slots : prior.slots + len(coefficients)] = coefficients
    return state


def starting_state(prior: Prior, extra: Sequence[int] | Integers = ()) -> Floats:
    """The forced covariates and any `extra` ones, each at its likeliest class and order, with no effect to speak of."""
    covariates = np.array([*np.flatnonzero(prior.forced), *extra], dtype=np.int64)
    weights = prior.log_order[:, : len(prior.concentration)] + np.log(prior.concentration)[:, None]
    slabs, orders = np.divmod(
        weights.reshape(len(weights), -1).argmax(axis=1)[prior.max_order[covariates]], len(weights)
    )
    # Ramps must have positive coefficients.
    least = 0.01 * prior.monotone[covariates] * prior.precision[:, 0].max() ** -0.5
    coefficients = np.repeat(least, (prior.base[covariates] + orders - 1) * prior.outputs[0])
    return encode(prior, covariates, orders, slabs, coefficients)


def pad_states(states: Floats, used: Integers, coding: Coding, stamp: Floats, rng: np.random.Generator) -> Floats:
    """Draw afresh, in place, all that some states leave unused. `used` counts their functions."""
    codes, coefficients = states[:, : coding.slots], states[:, coding.slots :]
    is_filled = codes >= coding.blocks
    filled = codes[is_filled]
    codes[:] = rng.integers(coding.covariates, size=codes.shape) + stamp
    codes[rng.permuted(np.sort(is_filled, axis=1), axis=1)] = filled
    for spare, first in zip(coefficients, (used * coding.outputs).tolist(), strict=True):
        rng.standard_normal(out=spare[first:])
    return states


@allocating
def _log_model_prior(blocks: Integers, prior: Prior, slots: int) -> float:
    """The log weight of a set of distinct blocks, before their classes and orders."""
    covariates, forced, pairs, total = len(prior.base), 0, 0, 0.0
    for block in blocks:
        if block < covariates:
            forced += prior.forced[block]
            total += prior.log_weight[block]
            continue
        first, second = parents(covariates, block)
        if not (first < second and first in blocks and second in blocks and may_pair(prior, first, second)):
            return -np.inf
        pairs += 1
    optional, pair_cap = len(blocks) - pairs - forced, len(prior.log_pairs) - 2
    if optional >= len(prior.log_size) or pairs > pair_cap or forced != slots + 1 - len(prior.log_size) - pair_cap:
        return -np.inf
    return total + prior.log_size[optional] + log_pair_prior(prior, count_possible_pairs(prior, blocks), pairs)


@allocating
def log_density(state: Floats, prior: Prior, slots: int) -> float:
    """The prior log density of a state, up to `ModelLaw.log_normalizer`."""
    covariates, classes, outputs = len(prior.base), len(prior.precision), prior.outputs[0]
    in_class, seen = np.zeros(classes), np.empty(slots, np.int64)
    size, used, free, norm, slab_density, total = 0, 0, 0, 0.0, 0.0, 0.0
    for code in state[:slots]:
        if 0 <= code < covariates:
            total -= math.log(covariates)
            continue
        block, order, slab = read_code(code, count_blocks(prior), classes)
        base, top = block_shape(prior, block)
        is_own_class = (block < covariates) == (slab < len(prior.concentration))
        fits = 1 <= order <= top and slots + used + (base + order - 1) * outputs <= len(state)
        if code != math.floor(code) or not fits or not is_own_class or block in seen[:size]:
            return -np.inf
        chances = in_class.copy()
        class_chances(prior, chances)
        total += prior.log_order[top, slab, order] + math.log(chances[slab]) - math.log(slots - size)
        base = free_shape(prior, block)[0]
        for index in range((base + order - 1) * outputs):
            precision, coefficient = function_precision(prior, base, slab, index // outputs), state[slots + used]
            if is_monotone(prior, block) and index == base - 1:
                ramps = state[slots + used : slots + used + RAMPS]
                coefficient, total, used = (
                    total_of(ramps),
                    total + math.log(2) + log_blend_density(ramps),
                    used + RAMPS - 1,
                )
            slab_density += 0.5 * (math.log(precision) - _LOG_2PI - precision * coefficient**2)
            norm += abs(coefficient)
            used, free = used + 1, free + 1
        seen[size] = block
        in_class[slab] += 1
        size += 1
    radius = prior.radius[0]
    if norm > radius:
        return -np.inf
    for spare in state[slots + used :]:
        total -= 0.5 * (_LOG_2PI + spare**2)
    total += slab_density if math.isinf(radius) else math.lgamma(free + 1) - free * math.log(2 * radius)
    return total + _log_model_prior(seen[:size], prior, slots)


@allocating
def term_values(state: Floats, design: Design, coding: Coding, mix: Floats, with_novelty: bool) -> Floats:
    """The additive function of one state at the design's rows. `mix` has a weight for each output."""
    for code in state[: coding.slots]:
        if code % 1 != 0 and code % 1 != design.stamp[0]:
            raise ValueError(
                "These draws come from a model that was built on other rows or with other options, so its dictionary "
                "differs. To predict, keep that model and give it the new rows with pacbayes.models.set_data."
            )
    values, start, scratch = np.zeros(design.columns.shape[1]), coding.slots, np.empty(PAIR_SCRATCH)
    for code in state[: coding.slots]:
        block, order, _ = read_code(code, coding.blocks, coding.classes)
        if order == 0:
            continue
        width = design_shape(design.layout, block)[0] + order - 1
        functions, coefficients = np.empty((width, min(_CHUNK, len(values)))), np.empty(width)
        for function in range(width):
            coefficients[function] = dot(mix, state[start + function * len(mix) :])
        for first in range(0, len(values), _CHUNK):
            chunk = values[first : first + _CHUNK]
            fill_block(by_reference(design), block, first, len(chunk), functions, scratch)
            add_combination(chunk, coefficients, functions)
        if with_novelty:
            add_novelty(
                design, block, coefficients, find_novelty(design, block, width, 0, len(values)), 0, True, values
            )
        start += width * len(mix)
    return values
