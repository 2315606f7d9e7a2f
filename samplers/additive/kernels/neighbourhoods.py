"""The weights A_k of the models next to the current one, relative to its own.

Each pseudo-prior is its model's own Gaussian conditional, so A_k is the model's prior times its evidence.
"""

import math
from typing import NamedTuple

import numpy as np

from .factor import INTERCEPT, Active, Candidate, append, block_evidence, dimension, factorize, place_of
from .jit import Floats, Integers, deferred, inlined, inner
from .pairs import parents
from .prior import (
    Prior,
    class_chances,
    count_partners,
    count_possible_pairs,
    free_shape,
    function_precision,
    is_monotone,
    log_pair_prior,
)
from .projection import project
from .vectors import fill
from .workspace import Workspace

# exp(-40) vanishes beside 1 in double precision.
_NEGLIGIBLE = 40.0


class Neighbour(NamedTuple):
    """One model drawn from a neighbourhood in proportion to its weight, and the log of the weights' sum."""

    log_total: float
    log_weight: float
    block: int
    order: int
    slab: int


@inlined
def has_intercept(active: Active) -> bool:
    return active.length[0] > 0 and active.block[0] == INTERCEPT


@inner
def count_pairs_of(active: Active, covariates: int, covariate: int) -> int:
    """The active pairs that hold a covariate."""
    count = 0
    for block in active.block[: active.length[0]]:
        if block >= covariates:
            first, second = parents(covariates, block)
            count += first == covariate or second == covariate
    return count


@inner
def set_ridge(candidate: Candidate, prior: Prior, base: int, slab: int, order: int) -> int:
    """Give the candidate the prior precisions of a class up to an order, and count its coefficients."""
    outputs = prior.outputs[0]
    for function in range(base + order - 1):
        for output in range(outputs):
            candidate.ridge[function * outputs + output] = function_precision(prior, base, slab, function)
    return (base + order - 1) * outputs


@deferred
def _log_entry_odds(active: Active, prior: Prior, class_chance: Floats, block: int) -> float:
    """The prior log odds for a block, given the others, before its class and order. Also fills `class_chance`."""
    optional, pairs, is_in, blocks = 0, 0, False, active.block[: active.length[0]]
    fill(class_chance, 0.0)
    for place in range(has_intercept(active), len(blocks)):
        if blocks[place] == block:
            is_in = True
            continue
        class_chance[active.slab[place]] += 1
        if blocks[place] < len(prior.base):
            optional += 1 - prior.forced[blocks[place]]
        else:
            pairs += 1
    class_chances(prior, class_chance)
    possible = count_possible_pairs(prior, blocks) if len(prior.log_pairs) > 2 else 0
    if block >= len(prior.base):
        return log_pair_prior(prior, possible, pairs + 1) - log_pair_prior(prior, possible, pairs)
    odds = 0.0 if prior.forced[block] else prior.log_size[optional + 1] - prior.log_size[optional]
    if prior.margins[block] != 0:
        partners = count_partners(prior, blocks, block)
        without = possible - partners * is_in
        # Only an adjust takes a covariate from under its pairs, and there the odds cancel.
        if without >= pairs:
            odds += log_pair_prior(prior, without + partners, pairs) - log_pair_prior(prior, without, pairs)
    # A half-normal amplitude has twice the density of the normal one that the moves draw.
    return odds + prior.log_weight[block] + math.log(2) * is_monotone(prior, block)


@inlined
def _log_shape_odds(prior: Prior, base: int, top: int, order: int, slab: int, others: int) -> float:
    """The prior log weight of an order, beside `others` coefficients."""
    ball = prior.log_dimension[others + base + order - 1] - prior.log_dimension[others]
    return prior.log_order[top, slab, order] + ball


@deferred
def _weigh_orders(work: Workspace, block: int, reach: int, rng: np.random.Generator) -> float:
    active, prior, candidate, log_mass = work.active, work.prior, work.candidate, work.log_mass
    entry_odds = _log_entry_odds(active, prior, work.class_chance, block)
    if entry_odds == -np.inf:
        return -np.inf
    base, top = free_shape(prior, block)
    reach, outputs, split = min(reach, top), prior.outputs[0], len(prior.concentration)
    first_class, last_class = (0, split) if block < len(prior.base) else (split, len(log_mass))
    project(work, block, (base + reach - 1) * outputs)
    others, peak = dimension(active) - has_intercept(active), -np.inf
    for slab in range(first_class, last_class):
        orders = reach
        while orders > 1 and prior.log_order[top, slab, orders] == -np.inf:
            log_mass[slab, orders] = -np.inf
            orders -= 1
        factorize(candidate, set_ridge(candidate, prior, base, slab, orders))
        class_odds = entry_odds + math.log(work.class_chance[slab])
        for order in range(1, orders + 1):
            shape_odds = _log_shape_odds(prior, base, top, order, slab, others)
            log_mass[slab, order] = class_odds + shape_odds + candidate.evidence[(base + order - 1) * outputs - 1]
            peak = max(peak, log_mass[slab, order])
    # The choice stands until the running total passes `limit`, which takes fewer random numbers than a test at each.
    total, limit, work.chosen[0], work.chosen[1] = 0.0, 0.0, 1, first_class
    for slab in range(first_class, last_class):
        for order in range(1, reach + 1):
            if log_mass[slab, order] < peak - _NEGLIGIBLE:
                continue
            total += math.exp(log_mass[slab, order] - peak)
            if total > limit:
                work.chosen[0], work.chosen[1], limit = order, slab, total / rng.random()
    return peak + math.log(total)


@inlined
def weigh_block(work: Workspace, block: int, reach: int, rng: np.random.Generator) -> Neighbour:
    """Weigh every way to add a block at an order of at most `reach`. It becomes the candidate."""
    log_total, order, slab = _weigh_orders(work, block, reach, rng), work.chosen[0], work.chosen[1]
    return Neighbour(log_total, float(work.log_mass[slab, order]), block, order, slab)


@deferred
def enter(work: Workspace, block: int, order: int, slab: int, is_candidate: bool, rng: np.random.Generator) -> None:
    """Add a block to the model."""
    width = set_ridge(work.candidate, work.prior, free_shape(work.prior, block)[0], slab, order)
    if not is_candidate:
        project(work, block, width)
    factorize(work.candidate, width)
    append(work.active, work.candidate, block, order, slab, width, rng)


@deferred
def log_odds_of(work: Workspace, place: int) -> float:
    """The log weight of the model over that of the model without the block at `place`."""
    active, prior = work.active, work.prior
    block, order, slab = active.block[place], active.order[place], active.slab[place]
    base, top = free_shape(prior, block)
    width = set_ridge(work.candidate, prior, base, slab, order)
    odds = _log_entry_odds(active, prior, work.class_chance, block)
    odds += math.log(work.class_chance[slab])
    odds += _log_shape_odds(prior, base, top, order, slab, dimension(active) - has_intercept(active) - width)
    return odds + block_evidence(active, place, work.candidate)


@inner
def _pool(kept: Neighbour, new: Neighbour, rng: np.random.Generator) -> Neighbour:
    """The draw from the union of two neighbourhoods."""
    if kept.log_total == -np.inf:
        return new
    log_total = max(kept.log_total, new.log_total) + math.log1p(math.exp(-abs(kept.log_total - new.log_total)))
    chosen = new if rng.random() < math.exp(new.log_total - log_total) else kept
    return Neighbour(log_total, chosen.log_weight, chosen.block, chosen.order, chosen.slab)


@inner
def weigh_additions(work: Workspace, subspace: Integers, reach: int, rng: np.random.Generator) -> Neighbour:
    """The models with one more of the subspace's covariates."""
    pooled = Neighbour(-np.inf, -np.inf, 0, 0, 0)
    for index in range(len(subspace)):
        covariate = subspace[index]
        if work.prior.max_order[covariate] > 0 and place_of(work.active, covariate) < 0:
            pooled = _pool(pooled, weigh_block(work, covariate, reach, rng), rng)
    return pooled


@inner
def weigh_deletions(work: Workspace, subspace: Integers, reach: int, rng: np.random.Generator) -> Neighbour:
    """The models with one fewer of the subspace's covariates."""
    active, prior, pooled = work.active, work.prior, Neighbour(-np.inf, -np.inf, 0, 0, 0)
    for index in range(len(subspace)):
        covariate = subspace[index]
        place = place_of(active, covariate)
        if place < 0 or prior.forced[covariate] or active.order[place] > reach:
            continue
        if count_pairs_of(active, len(prior.base), covariate) == 0:
            odds = log_odds_of(work, place)
            pooled = _pool(pooled, Neighbour(-odds, -odds, covariate, active.order[place], active.slab[place]), rng)
    return pooled
