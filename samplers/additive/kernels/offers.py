"""How a move picks the blocks that it acts on."""

import numpy as np

from .factor import Active
from .jit import Floats, inlined, inner
from .vectors import count_up_to
from .workspace import Proposals, Workspace

# What a move returns. A refreshed model is the same model with new coefficients.
NOT_OFFERED, REJECTED, REFRESHED, ACCEPTED = range(4)
# Kinds of block, as bits.
COVARIATE, PAIR, EITHER = 1, 2, 3

_NEIGHBOUR_SHARE = 0.7


@inner
def offer(cumulative: Floats, rng: np.random.Generator) -> int:
    return min(count_up_to(cumulative, rng.random()), len(cumulative) - 1)


@inlined
def _is_of_kind(active: Active, covariates: int, place: int, kind: int) -> bool:
    block = active.block[place]
    return block >= 0 and kind & (COVARIATE if block < covariates else PAIR) > 0


@inner
def count_active(work: Workspace, kind: int) -> int:
    count = 0
    for place in range(work.active.length[0]):
        count += _is_of_kind(work.active, len(work.prior.base), place, kind)
    return count


@inner
def pick_active(work: Workspace, kind: int, rng: np.random.Generator) -> int:
    """The place of a uniform active block of a kind, or -1."""
    left = int(rng.random() * count_active(work, kind))
    for place in range(work.active.length[0]):
        left -= _is_of_kind(work.active, len(work.prior.base), place, kind)
        if left < 0:
            return place
    return -1


@inner
def offer_partner(proposals: Proposals, covariate: int, rng: np.random.Generator) -> int:
    first, last = proposals.first_neighbour[covariate], proposals.first_neighbour[covariate + 1]
    if first == last or rng.random() >= _NEIGHBOUR_SHARE:
        return offer(proposals.cumulative, rng)
    level = rng.random()
    for edge in range(first, last - 1):
        level -= proposals.neighbour_chance[edge]
        if level < 0:
            return proposals.neighbour[edge]
    return int(proposals.neighbour[last - 1])


@inner
def partner_chance(proposals: Proposals, covariate: int, partner: int) -> float:
    first, last = proposals.first_neighbour[covariate], proposals.first_neighbour[covariate + 1]
    chance = proposals.chance[partner] * (1.0 if first == last else 1 - _NEIGHBOUR_SHARE)
    for edge in range(first, last):
        if proposals.neighbour[edge] == partner:
            chance += _NEIGHBOUR_SHARE * proposals.neighbour_chance[edge]
    return chance
