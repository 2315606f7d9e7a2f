"""The state vector that a trace stores, whose length does not depend on p.

It holds `slots` codes, then the coefficients of the filled slots, packed in slot order. A code is
``covariate + p * (slab + classes * order)``, and order 0 marks an empty slot. As in Carlin and Chib's product space,
what the model does not use has a pseudo-prior, which gives the vector a proper density: the slots are in random order,
an empty one names a uniform covariate, and spare coefficients are standard normal.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from .design import BASE, Design, fill_block
from .jit import Floats, Integers, add_multiple
from .prior import ModelLaw, Prior, class_chances, function_precision

_LOG_2PI = math.log(2 * math.pi)
_CHUNK = 512


class Blocks(NamedTuple):
    """The filled slots of many states, one entry each. `start` is where its coefficients begin in its state."""

    draw: Integers
    covariate: Integers
    order: Integers
    slab: Integers
    start: Integers
    width: Integers


def decode(states: Floats, base: Integers, slots: int, classes: int) -> Blocks:
    """List the filled slots of a (draws, length) array of states."""
    draw, slot = np.nonzero(states[:, :slots] >= len(base))
    covariate, order, slab = read_code(states[draw, slot], len(base), classes)
    width = base[covariate] + order - 1
    before = np.cumsum(width) - width
    return Blocks(draw, covariate, order, slab, slots + before - before[np.searchsorted(draw, draw)], width)


def encode(prior: Prior, covariates: Integers, orders: Integers, slabs: Integers, coefficients: Floats) -> Floats:
    """The state of one model, with its unused entries at zero."""
    state = np.zeros(prior.slots + prior.coefficients)
    state[: len(covariates)] = write_code(covariates, orders, slabs, len(prior.base), len(prior.concentration))
    state[prior.slots : prior.slots + len(coefficients)] = coefficients
    return state


def starting_state(prior: Prior, extra: Sequence[int] | Integers = ()) -> Floats:
    """The forced covariates and any `extra` ones, each at its likeliest class and order, with zero coefficients."""
    covariates = np.array([*np.flatnonzero(prior.forced), *extra], dtype=np.int64)
    weights = prior.log_order + np.log(prior.concentration)[:, None]
    slabs, orders = np.divmod(
        weights.reshape(len(weights), -1).argmax(axis=1)[prior.max_order[covariates]], len(weights)
    )
    return encode(prior, covariates, orders, slabs, np.zeros(0))


def draw_state(law: ModelLaw, rng: np.random.Generator) -> Floats:
    """A draw from the prior and the pseudo-priors."""
    prior, (covariates, orders, slabs, coefficients) = law.prior, law.draw(rng)
    spare = rng.standard_normal(prior.coefficients - len(coefficients))
    state = encode(prior, covariates, orders, slabs, np.concatenate([coefficients, spare]))
    codes = rng.integers(len(prior.base), size=prior.slots).astype(float)
    codes[np.sort(rng.choice(prior.slots, len(covariates), replace=False))] = state[: len(covariates)]
    state[: prior.slots] = codes
    return state


@register_jitable
def write_code(covariate: Any, order: Any, slab: Any, covariates: int, classes: int) -> Any:
    return covariate + covariates * (slab + classes * order)


@register_jitable
def read_code(code: Any, covariates: int, classes: int) -> tuple[Any, Any, Any]:
    """The covariate, order and slab class of a code, or of an array of codes."""
    rest = np.int64(code) // covariates
    return np.int64(code) % covariates, rest // classes, rest % classes


@register_jitable
def log_density(state: Floats, prior: Prior, slots: int) -> float:
    """The prior log density of a state, up to `ModelLaw.log_normalizer`."""
    covariates, classes = len(prior.base), len(prior.concentration)
    in_class, seen = np.zeros(classes), np.empty(slots, np.int64)
    size, forced, used, norm, slab_density, total = 0, 0, 0, 0.0, 0.0, 0.0
    for code in state[:slots]:
        if code < 0 or code != math.floor(code):
            return -np.inf
        covariate, order, slab = read_code(code, covariates, classes)
        if code < covariates:
            total -= math.log(covariates)
            continue
        over_cap = not prior.forced[covariate] and size - forced == len(prior.log_size) - 2
        if over_cap or not 1 <= order <= prior.max_order[covariate]:
            return -np.inf
        for earlier in range(size):
            if seen[earlier] == covariate:
                return -np.inf
        total += prior.log_order[prior.max_order[covariate], slab, order] - math.log(slots - size)
        chances = in_class.copy()
        class_chances(prior, chances)
        total += math.log(chances[slab]) + prior.log_weight[covariate]
        for function in range(prior.base[covariate] + order - 1):
            precision, coefficient = function_precision(prior, covariate, slab, function), state[slots + used]
            slab_density += 0.5 * (math.log(precision) - _LOG_2PI - precision * coefficient**2)
            norm += abs(coefficient)
            used += 1
        seen[size] = covariate
        in_class[slab] += 1
        forced += prior.forced[covariate]
        size += 1
    radius = prior.radius[0]
    if norm > radius or forced != slots + 1 - len(prior.log_size):
        return -np.inf
    for spare in state[slots + used :]:
        total -= 0.5 * (_LOG_2PI + spare**2)
    total += slab_density if math.isinf(radius) else math.lgamma(used + 1) - used * math.log(2 * radius)
    return total + prior.log_size[size - forced]


@register_jitable
def term_values(state: Floats, design: Design, slots: int, classes: int) -> Floats:
    """The additive function of one state at the design's rows."""
    values, start = np.zeros(design.columns.shape[1]), slots
    for code in state[:slots]:
        covariate, order, _ = read_code(code, len(design.layout), classes)
        if order == 0:
            continue
        block = np.empty((design.layout[covariate, BASE] + order - 1, min(_CHUNK, len(values))))
        for first in range(0, len(values), _CHUNK):
            chunk = values[first : first + _CHUNK]
            fill_block(design, covariate, first, len(chunk), block)
            for function in range(len(block)):
                add_multiple(chunk, state[start + function], block[function])
        start += len(block)
    return values
