"""The Subspace Carlin & Chib moves. Each is reversible for the posterior under the working likelihood.

docs/sampler.md derives their acceptance probabilities.
"""

import math

import numpy as np

from .factor import copy_active, place_of, remove
from .jit import Integers, inner
from .neighbourhoods import count_pairs_of, enter, weigh_additions, weigh_block, weigh_deletions
from .offers import (
    ACCEPTED,
    COVARIATE,
    EITHER,
    NOT_OFFERED,
    REFRESHED,
    REJECTED,
    count_active,
    offer,
    offer_partner,
    partner_chance,
    pick_active,
)
from .pair_moves import swap_with_pairs
from .search import search_lines
from .workspace import Proposals, Workspace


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
def _log_subspace_ratio(work: Workspace, proposals: Proposals, subspace: Integers, entering: int) -> float:
    """log q(subspace | delete from the larger model) - log q(subspace | add to the smaller one).

    The larger model is the current one with `entering`, which is -1 in a delete.
    """
    offered, doubted = 0.0, 0.0
    for index in range(len(subspace)):
        covariate = subspace[index]
        offered += proposals.chance[covariate]
        doubted += proposals.doubt[covariate] * (covariate == entering or place_of(work.active, covariate) >= 0)
    return math.log(doubted / (count_active(work, COVARIATE) + (entering >= 0)) / offered)


@inner
def add(work: Workspace, proposals: Proposals, reach: int, rng: np.random.Generator) -> int:
    _draw_subspace(work.subspace, proposals.subspace, offer(proposals.cumulative, rng), rng)
    subspace = work.subspace[: proposals.subspace]
    forward = weigh_additions(work, subspace, reach, rng)
    if forward.log_total == -np.inf:
        return NOT_OFFERED
    # The reverse neighbourhood holds the current model, so its weights sum to at least 1.
    log_ratio = _log_subspace_ratio(work, proposals, subspace, forward.block)
    margin = forward.log_total + log_ratio + rng.standard_exponential()
    if not margin > 0:
        return REJECTED
    enter(work, forward.block, forward.order, forward.slab, len(subspace) == 1, rng)
    if len(subspace) == 1 or margin > forward.log_weight + weigh_deletions(work, subspace, reach, rng).log_total:
        return ACCEPTED
    work.active.length[0] -= 1
    return REJECTED


@inner
def delete(work: Workspace, proposals: Proposals, reach: int, rng: np.random.Generator) -> int:
    active = work.active
    place = pick_active(work, COVARIATE, rng)
    if place < 0 or rng.random() >= proposals.doubt[active.block[place]]:
        return NOT_OFFERED
    _draw_subspace(work.subspace, proposals.subspace, active.block[place], rng)
    subspace = work.subspace[: proposals.subspace]
    forward = weigh_deletions(work, subspace, reach, rng)
    if forward.log_total == -np.inf:
        return NOT_OFFERED
    margin = forward.log_total - _log_subspace_ratio(work, proposals, subspace, -1) + rng.standard_exponential()
    if not margin > 0:
        return REJECTED
    copy_active(work.before_move, active)
    remove(active, place_of(active, forward.block))
    if margin > forward.log_weight + weigh_additions(work, subspace, reach, rng).log_total:
        return ACCEPTED
    copy_active(active, work.before_move)
    return REJECTED


@inner
def replace(work: Workspace, proposals: Proposals, reach: int, swap: bool, rng: np.random.Generator) -> int:
    """Adjust: redraw one block's order and class. Swap: first offer a covariate's place to another, or search."""
    active, prior = work.active, work.prior
    place = pick_active(work, COVARIATE if swap else EITHER, rng)
    if place < 0 or active.order[place] > reach:
        return NOT_OFFERED
    block, order, slab = active.block[place], active.order[place], active.slab[place]
    if swap and (prior.forced[block] or rng.random() >= proposals.doubt[block]):
        return NOT_OFFERED
    has_pairs = swap and count_pairs_of(active, len(prior.base), block) > 0
    searches = swap and reach == 1 and not has_pairs and rng.random() < proposals.search_share
    partner, hastings = block, 1.0
    if swap and not searches:
        partner = offer_partner(proposals, block, rng)
        if prior.max_order[partner] == 0 or place_of(active, partner) >= 0:
            return NOT_OFFERED
        hastings = partner_chance(proposals, partner, block) / partner_chance(proposals, block, partner)
    if has_pairs:
        log_hastings = math.log(hastings * proposals.doubt[partner] / proposals.doubt[block])
        return swap_with_pairs(work, block, partner, reach, log_hastings, rng)
    remove(active, place)
    if searches:
        partner = search_lines(work, proposals, block, rng)
        hastings = work.line_odds[0, block] / work.line_odds[0, partner]
    arriving = weigh_block(work, partner, reach, rng)
    if partner == block:
        enter(work, block, arriving.order, arriving.slab, True, rng)
        return REFRESHED if (arriving.order, arriving.slab) == (order, slab) else ACCEPTED
    staying = weigh_block(work, block, reach, rng)
    log_hastings = math.log(hastings * proposals.doubt[partner] / proposals.doubt[block])
    accepted = arriving.log_total - staying.log_total + log_hastings + rng.standard_exponential() > 0
    chosen = arriving if accepted else staying
    enter(work, chosen.block, chosen.order, chosen.slab, not accepted, rng)
    return ACCEPTED if accepted else REFRESHED
