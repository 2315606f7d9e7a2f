"""The moves of pairs. Each exchanges one list of blocks for another, either of which may be empty.

The blocks of a list enter one by one, each at an order and class drawn given those before it. The list's weight is the
product of their neighbourhoods' sums (Rosenbluth's weight), and an exchange is accepted by the ratio of the two lists'.
"""

import math

import numpy as np

from .factor import copy_active, place_of, remove
from .jit import deferred, inlined, inner
from .neighbourhoods import count_pairs_of, enter, log_odds_of, weigh_block
from .offers import ACCEPTED, COVARIATE, NOT_OFFERED, PAIR, REJECTED, count_active, offer, pick_active
from .pairs import pair_block, parents
from .prior import may_pair
from .vectors import find_sorted
from .workspace import Proposals, Workspace

# An add offers two active covariates, a pair from the list of promising ones, or an active covariate with any other.
_BOTH_ACTIVE, _LISTED, _ONE_ACTIVE = 0.5, 0.4, 0.1


@deferred
def _exchange(work: Workspace, leaving: int, arriving: int, reach: int, margin: float, rng: np.random.Generator) -> int:
    """Exchange the first blocks of ``work.leaving`` for those of ``work.arriving``. Covariates precede their pairs.

    `margin` is the log Hastings ratio of the choice of blocks, plus a standard exponential.
    """
    active, length = work.active, work.active.length[0]
    for block in work.leaving[:leaving]:
        if active.order[place_of(active, block)] > reach:
            return NOT_OFFERED
    if leaving:
        copy_active(work.before_move, active)
    for index in range(leaving - 1, -1, -1):
        remove(active, place_of(active, work.leaving[index]))
        margin -= weigh_block(work, work.leaving[index], reach, rng).log_total
    for index in range(arriving):
        chosen = weigh_block(work, work.arriving[index], reach, rng)
        margin += chosen.log_total
        if not margin > (0 if index == arriving - 1 else -np.inf):
            break
        enter(work, chosen.block, chosen.order, chosen.slab, True, rng)
    if margin > 0:
        return ACCEPTED
    if leaving:
        copy_active(active, work.before_move)
    active.length[0] = length
    return REJECTED


@inlined
def _pair_of(work: Workspace, one: int, other: int) -> int:
    """The block of two covariates, or -1 if they may not pair."""
    is_allowed = may_pair(work.prior, one, other)
    return pair_block(len(work.prior.base), min(one, other), max(one, other)) if is_allowed else -1


@inlined
def _leaving_chance(work: Workspace, proposals: Proposals, covariate: int, own_pairs: int) -> float:
    """The chance that a covariate leaves with its pair. It cannot if it has more than `own_pairs`."""
    is_held = work.prior.forced[covariate] or count_pairs_of(work.active, len(work.prior.base), covariate) > own_pairs
    return 0.0 if is_held else 0.5 * proposals.doubt[covariate]


@inner
def _log_pair_ratio(work: Workspace, proposals: Proposals, pair: int, is_in: int, moving: tuple[bool, bool]) -> float:
    """log q(delete the pair and the `moving` covariates) - log q(add them), from the model on either side."""
    both = parents(len(work.prior.base), pair)
    staying = count_active(work, COVARIATE) - is_in * (moving[0] + moving[1])
    listed = find_sorted(proposals.pairs, pair)
    add = _LISTED * proposals.pair_chance[listed] if listed >= 0 else 0.0
    if not (moving[0] or moving[1]):
        add += _BOTH_ACTIVE * 2 / staying**2
    delete = 1 / (count_active(work, PAIR) + 1 - is_in)
    for side in range(2):
        if not moving[side]:
            add += _ONE_ACTIVE * proposals.chance[both[1 - side]] / staying
        chance = _leaving_chance(work, proposals, both[side], is_in)
        delete *= chance if moving[side] else 1 - chance
    return math.log(delete / add)


@inner
def _offer_pair(work: Workspace, proposals: Proposals, rng: np.random.Generator) -> int:
    """A pair's block, or -1."""
    source, place = rng.random(), pick_active(work, COVARIATE, rng)
    if source < _LISTED:
        return proposals.pairs[offer(proposals.pair_cumulative, rng)] if len(proposals.pairs) else -1
    if place < 0:
        return -1
    if source < _LISTED + _ONE_ACTIVE:
        return _pair_of(work, work.active.block[place], offer(proposals.cumulative, rng))
    return _pair_of(work, work.active.block[place], work.active.block[pick_active(work, COVARIATE, rng)])


@inner
def add_pair(work: Workspace, proposals: Proposals, reach: int, rng: np.random.Generator) -> int:
    """Bring in a pair, with those of its covariates that are out."""
    active, pair = work.active, _offer_pair(work, proposals, rng)
    if pair < 0 or place_of(active, pair) >= 0:
        return NOT_OFFERED
    first, second = parents(len(work.prior.base), pair)
    moving = place_of(active, first) < 0, place_of(active, second) < 0
    work.arriving[0], work.arriving[int(moving[0])] = first, second
    work.arriving[moving[0] + moving[1]] = pair
    margin = _log_pair_ratio(work, proposals, pair, 0, moving) + rng.standard_exponential()
    return _exchange(work, 0, moving[0] + moving[1] + 1, reach, margin, rng)


@inner
def delete_pair(work: Workspace, proposals: Proposals, reach: int, rng: np.random.Generator) -> int:
    """Take out a pair, and perhaps its covariates."""
    place = pick_active(work, PAIR, rng)
    if place < 0 or work.active.order[place] > reach:
        return NOT_OFFERED
    pair = work.active.block[place]
    first, second = parents(len(work.prior.base), pair)
    moving = (
        rng.random() < _leaving_chance(work, proposals, first, 1),
        rng.random() < _leaving_chance(work, proposals, second, 1),
    )
    count = moving[0] + moving[1]
    margin = rng.standard_exponential() - _log_pair_ratio(work, proposals, pair, 1, moving)
    # The pair's weight is at least that of its present order and class, which is much cheaper.
    if count == 0 and not margin > log_odds_of(work, place):
        return REJECTED
    work.leaving[0], work.leaving[int(moving[0])] = first, second
    work.leaving[count] = pair
    return _exchange(work, count + 1, 0, reach, margin, rng)


@inner
def swap_pair(work: Workspace, reach: int, rng: np.random.Generator) -> int:
    """Pass one end of a pair to another active covariate."""
    active, place = work.active, pick_active(work, PAIR, rng)
    if place < 0:
        return NOT_OFFERED
    kept = parents(len(work.prior.base), active.block[place])[int(rng.random() < 0.5)]
    pair = _pair_of(work, kept, active.block[pick_active(work, COVARIATE, rng)])
    if pair < 0 or place_of(active, pair) >= 0:
        return NOT_OFFERED
    work.leaving[0], work.arriving[0] = active.block[place], pair
    return _exchange(work, 1, 1, reach, rng.standard_exponential(), rng)


@deferred
def swap_with_pairs(
    work: Workspace, covariate: int, partner: int, reach: int, log_hastings: float, rng: np.random.Generator
) -> int:
    """Swap a covariate for one that is out, which inherits its pairs."""
    work.leaving[0], work.arriving[0], count = covariate, partner, 1
    for pair in work.active.block[: work.active.length[0]]:
        first, second = parents(len(work.prior.base), pair)
        if pair < len(work.prior.base) or (first != covariate and second != covariate):
            continue
        inherited = _pair_of(work, partner, first + second - covariate)
        if inherited < 0:
            return NOT_OFFERED
        # Both lists must be in one order in either direction. Sorted, they follow the other covariate.
        index = count
        while index > 1 and work.leaving[index - 1] > pair:
            work.leaving[index], work.arriving[index] = work.leaving[index - 1], work.arriving[index - 1]
            index -= 1
        work.leaving[index], work.arriving[index] = pair, inherited
        count += 1
    return _exchange(work, count, count, reach, log_hastings + rng.standard_exponential(), rng)
