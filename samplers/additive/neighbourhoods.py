"""The weights A_k of the models next to the current one, relative to its own.

Each pseudo-prior is its model's own Gaussian conditional, so A_k is the model's prior times its evidence.
"""

import math
from typing import NamedTuple

import numpy as np

from .factor import INTERCEPT, Active, Candidate, append, block_evidence, block_of, dimension, factorize, project
from .jit import Floats, Integers, inlined, inner
from .prior import Prior, class_chances, function_precision
from .workspace import PRECISION, Workspace

# exp(-40) vanishes beside 1 in double precision.
_NEGLIGIBLE = 40.0


class Neighbour(NamedTuple):
    """One model drawn from a neighbourhood in proportion to its weight, and the log of the weights' sum."""

    log_total: float
    log_weight: float
    covariate: int
    order: int
    slab: int


@inlined
def has_intercept(active: Active) -> bool:
    return active.length[0] > 0 and active.covariate[0] == INTERCEPT


@inlined
def set_ridge(candidate: Candidate, prior: Prior, covariate: int, slab: int, width: int) -> None:
    for function in range(width):
        candidate.ridge[function] = function_precision(prior, covariate, slab, function)


@inner
def _log_entry_odds(active: Active, prior: Prior, class_chance: Floats, covariate: int) -> float:
    """The prior log odds for the covariate, given the others, before its class and order. Also fills `class_chance`."""
    optional = 0
    for slab in range(len(class_chance)):
        class_chance[slab] = 0.0
    for block in range(has_intercept(active), active.length[0]):
        if active.covariate[block] != covariate:
            class_chance[active.slab[block]] += 1
            optional += 1 - prior.forced[active.covariate[block]]
    class_chances(prior, class_chance)
    size_odds = 0.0 if prior.forced[covariate] else prior.log_size[optional + 1] - prior.log_size[optional]
    return size_odds + prior.log_weight[covariate]


@inlined
def _log_shape_odds(prior: Prior, covariate: int, order: int, slab: int, others: int) -> float:
    """The prior log weight of an order, beside `others` coefficients."""
    width = prior.base[covariate] + order - 1
    ball = prior.log_dimension[others + width] - prior.log_dimension[others]
    return prior.log_order[prior.max_order[covariate], slab, order] + ball


@inner
def weigh_covariate(work: Workspace, covariate: int, reach: int, rng: np.random.Generator) -> Neighbour:
    """Weigh every way to add a covariate at an order of at most `reach`. It becomes the candidate."""
    active, prior, candidate, log_mass = work.active, work.prior, work.candidate, work.log_mass
    entry_odds = _log_entry_odds(active, prior, work.class_chance, covariate)
    if entry_odds == -np.inf:
        return Neighbour(-np.inf, -np.inf, covariate, 0, 0)
    top, extra = min(reach, prior.max_order[covariate]), prior.base[covariate] - 1
    project(candidate, active, work.products, work.design, work.scalars[PRECISION], covariate, extra + top)
    others, peak = dimension(active) - has_intercept(active), -np.inf
    for slab in range(len(log_mass)):
        orders = top
        while orders > 1 and prior.log_order[prior.max_order[covariate], slab, orders] == -np.inf:
            log_mass[slab, orders] = -np.inf
            orders -= 1
        set_ridge(candidate, prior, covariate, slab, extra + orders)
        factorize(candidate, extra + orders)
        class_odds = entry_odds + math.log(work.class_chance[slab])
        for order in range(1, orders + 1):
            shape_odds = _log_shape_odds(prior, covariate, order, slab, others)
            log_mass[slab, order] = class_odds + shape_odds + candidate.evidence[extra + order - 1]
            peak = max(peak, log_mass[slab, order])
    # The choice stands until the running total passes `limit`, which takes fewer random numbers than a test at each.
    total, limit, chosen_order, chosen_slab = 0.0, 0.0, 1, 0
    for slab in range(len(log_mass)):
        for order in range(1, top + 1):
            if log_mass[slab, order] < peak - _NEGLIGIBLE:
                continue
            total += math.exp(log_mass[slab, order] - peak)
            if total > limit:
                chosen_order, chosen_slab, limit = order, slab, total / rng.random()
    log_total = peak + math.log(total)
    return Neighbour(log_total, log_mass[chosen_slab, chosen_order], covariate, chosen_order, chosen_slab)


@inner
def enter(work: Workspace, covariate: int, order: int, slab: int, is_candidate: bool, rng: np.random.Generator) -> None:
    """Add a covariate to the model."""
    width = work.prior.base[covariate] + order - 1
    if not is_candidate:
        project(work.candidate, work.active, work.products, work.design, work.scalars[PRECISION], covariate, width)
    set_ridge(work.candidate, work.prior, covariate, slab, width)
    factorize(work.candidate, width)
    append(work.active, work.candidate, covariate, order, slab, width, rng)


@inner
def _pool(kept: Neighbour, new: Neighbour, rng: np.random.Generator) -> Neighbour:
    """The draw from the union of two neighbourhoods."""
    if kept.log_total == -np.inf:
        return new
    log_total = np.logaddexp(kept.log_total, new.log_total)
    chosen = new if rng.random() < math.exp(new.log_total - log_total) else kept
    return Neighbour(log_total, chosen.log_weight, chosen.covariate, chosen.order, chosen.slab)


@inner
def weigh_additions(work: Workspace, subspace: Integers, reach: int, rng: np.random.Generator) -> Neighbour:
    """The models with one more of the subspace's covariates."""
    pooled = Neighbour(-np.inf, -np.inf, 0, 0, 0)
    for index in range(len(subspace)):
        covariate = subspace[index]
        if work.prior.max_order[covariate] > 0 and block_of(work.active, covariate) < 0:
            pooled = _pool(pooled, weigh_covariate(work, covariate, reach, rng), rng)
    return pooled


@inner
def weigh_deletions(work: Workspace, subspace: Integers, reach: int, rng: np.random.Generator) -> Neighbour:
    """The models with one fewer of the subspace's covariates."""
    active, prior, pooled = work.active, work.prior, Neighbour(-np.inf, -np.inf, 0, 0, 0)
    for index in range(len(subspace)):
        covariate = subspace[index]
        block = block_of(active, covariate)
        if block < 0 or prior.forced[covariate] or active.order[block] > reach:
            continue
        order, slab, width = active.order[block], active.slab[block], active.start[block + 1] - active.start[block]
        odds = _log_entry_odds(active, prior, work.class_chance, covariate)
        odds += math.log(work.class_chance[slab])
        odds += _log_shape_odds(prior, covariate, order, slab, dimension(active) - has_intercept(active) - width)
        set_ridge(work.candidate, prior, covariate, slab, width)
        odds += block_evidence(active, block, work.candidate)
        pooled = _pool(pooled, Neighbour(-odds, -odds, covariate, order, slab), rng)
    return pooled
