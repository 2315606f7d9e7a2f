"""The Subspace Carlin & Chib moves. Each is reversible for the posterior under the working likelihood.

docs/sampler.md derives their acceptance probabilities.
"""

import math

import numpy as np

from .factor import Active, block_of, copy_active, remove
from .jit import Integers, inner
from .neighbourhoods import enter, has_intercept, weigh_additions, weigh_covariate, weigh_deletions
from .search import search_lines
from .workspace import Proposals, Workspace

# What a move returns. A refreshed model is the same model with new coefficients.
NOT_OFFERED, REJECTED, REFRESHED, ACCEPTED = range(4)

_NEIGHBOUR_SHARE = 0.7


@inner
def _offer(proposals: Proposals, rng: np.random.Generator) -> int:
    level, low, high = rng.random(), 0, len(proposals.cumulative) - 1
    while low < high:
        middle = (low + high) // 2
        if proposals.cumulative[middle] <= level:
            low = middle + 1
        else:
            high = middle
    return low


@inner
def _pick_block(active: Active, rng: np.random.Generator) -> int:
    """A uniform block other than the intercept's, or -1."""
    first = int(has_intercept(active))
    return first + int(rng.random() * (active.length[0] - first)) if active.length[0] > first else -1


@inner
def _draw_subspace(subspace: Integers, size: int, pivot: int, rng: np.random.Generator) -> None:
    """Begin `subspace` with the pivot and ``size - 1`` other covariates, drawn uniformly."""
    subspace[0], filled, unseen = pivot, 1, len(subspace) - 1
    for covariate in range(len(subspace)):
        if filled == size:
            break
        if covariate != pivot:
            if rng.random() * unseen < size - filled:
                subspace[filled] = covariate
                filled += 1
            unseen -= 1


@inner
def _log_subspace_ratio(active: Active, proposals: Proposals, subspace: Integers, entering: int) -> float:
    """log q(subspace | delete from the larger model) - log q(subspace | add to the smaller one).

    The larger model is the current one with `entering`, which is -1 in a delete.
    """
    offered, doubted = 0.0, 0.0
    for index in range(len(subspace)):
        covariate = subspace[index]
        offered += proposals.chance[covariate]
        doubted += proposals.doubt[covariate] * (covariate == entering or block_of(active, covariate) >= 0)
    return math.log(doubted / (active.length[0] - has_intercept(active) + (entering >= 0)) / offered)


@inner
def add(work: Workspace, proposals: Proposals, reach: int, rng: np.random.Generator) -> int:
    _draw_subspace(work.subspace, proposals.subspace, _offer(proposals, rng), rng)
    subspace = work.subspace[: proposals.subspace]
    forward = weigh_additions(work, subspace, reach, rng)
    if forward.log_total == -np.inf:
        return NOT_OFFERED
    # The reverse neighbourhood holds the current model, so its weights sum to at least 1.
    log_ratio = _log_subspace_ratio(work.active, proposals, subspace, forward.covariate)
    margin = forward.log_total + log_ratio + rng.standard_exponential()
    if not margin > 0:
        return REJECTED
    enter(work, forward.covariate, forward.order, forward.slab, len(subspace) == 1, rng)
    if len(subspace) == 1 or margin > forward.log_weight + weigh_deletions(work, subspace, reach, rng).log_total:
        return ACCEPTED
    work.active.length[0] -= 1
    return REJECTED


@inner
def delete(work: Workspace, proposals: Proposals, reach: int, rng: np.random.Generator) -> int:
    active = work.active
    block = _pick_block(active, rng)
    if block < 0 or rng.random() >= proposals.doubt[active.covariate[block]]:
        return NOT_OFFERED
    _draw_subspace(work.subspace, proposals.subspace, active.covariate[block], rng)
    subspace = work.subspace[: proposals.subspace]
    forward = weigh_deletions(work, subspace, reach, rng)
    if forward.log_total == -np.inf:
        return NOT_OFFERED
    margin = forward.log_total - _log_subspace_ratio(active, proposals, subspace, -1) + rng.standard_exponential()
    if not margin > 0:
        return REJECTED
    copy_active(work.before_move, active)
    remove(active, block_of(active, forward.covariate))
    if margin > forward.log_weight + weigh_additions(work, subspace, reach, rng).log_total:
        return ACCEPTED
    copy_active(active, work.before_move)
    return REJECTED


@inner
def _offer_partner(proposals: Proposals, covariate: int, rng: np.random.Generator) -> int:
    first, last = proposals.first_neighbour[covariate], proposals.first_neighbour[covariate + 1]
    if first == last or rng.random() >= _NEIGHBOUR_SHARE:
        return _offer(proposals, rng)
    level = rng.random()
    for edge in range(first, last - 1):
        level -= proposals.neighbour_chance[edge]
        if level < 0:
            return proposals.neighbour[edge]
    return int(proposals.neighbour[last - 1])


@inner
def _partner_chance(proposals: Proposals, covariate: int, partner: int) -> float:
    first, last = proposals.first_neighbour[covariate], proposals.first_neighbour[covariate + 1]
    chance = proposals.chance[partner] * (1.0 if first == last else 1 - _NEIGHBOUR_SHARE)
    for edge in range(first, last):
        if proposals.neighbour[edge] == partner:
            chance += _NEIGHBOUR_SHARE * proposals.neighbour_chance[edge]
    return chance


@inner
def replace(work: Workspace, proposals: Proposals, reach: int, swap: bool, rng: np.random.Generator) -> int:
    """Adjust: redraw one covariate's order and class. Swap: first offer its place to another, or search for one."""
    active, prior = work.active, work.prior
    block = _pick_block(active, rng)
    if block < 0 or active.order[block] > reach:
        return NOT_OFFERED
    covariate, order, slab = active.covariate[block], active.order[block], active.slab[block]
    if swap and (prior.forced[covariate] or rng.random() >= proposals.doubt[covariate]):
        return NOT_OFFERED
    searches = swap and reach == 1 and rng.random() < proposals.search_share
    partner, hastings = covariate, 1.0
    if swap and not searches:
        partner = _offer_partner(proposals, covariate, rng)
        if prior.max_order[partner] == 0 or block_of(active, partner) >= 0:
            return NOT_OFFERED
        hastings = _partner_chance(proposals, partner, covariate) / _partner_chance(proposals, covariate, partner)
    remove(active, block)
    if searches:
        partner = search_lines(work, proposals, covariate, rng)
        hastings = work.line_odds[covariate] / work.line_odds[partner]
    arriving = weigh_covariate(work, partner, reach, rng)
    if partner == covariate:
        enter(work, covariate, arriving.order, arriving.slab, True, rng)
        return REFRESHED if (arriving.order, arriving.slab) == (order, slab) else ACCEPTED
    staying = weigh_covariate(work, covariate, reach, rng)
    log_hastings = math.log(hastings * proposals.doubt[partner] / proposals.doubt[covariate])
    accepted = arriving.log_total - staying.log_total + log_hastings + rng.standard_exponential() > 0
    chosen = arriving if accepted else staying
    enter(work, chosen.covariate, chosen.order, chosen.slab, not accepted, rng)
    return ACCEPTED if accepted else REFRESHED
