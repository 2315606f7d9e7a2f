"""What a chain learns in warm-up, as a record: `begin` it, `update` it after each window, and read its `proposals`."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .kernels.jit import Floats
from .kernels.loss import is_quadratic
from .kernels.pairs import parents
from .kernels.prior import may_pair
from .kernels.state import Coding, decode
from .kernels.sweep import CORRECTION, OFFERED, TAKEN, TRAJECTORY, Draws
from .kernels.trajectory import FULL_ANGLE
from .kernels.workspace import ADJUST, MOVES, Proposals
from .pair_scan import scan_pairs
from .proposals import entry_probabilities, find_neighbours, offer_chances
from .target import Target
from .working import Working

_WINDOWS = 24
_SETTLED_WINDOWS = 7
# Counted back from the last window: those that link neighbours, and those that scan the pairs.
_LINKING_WINDOWS, _PAIRING_WINDOWS = (9, 0), (11, 6, 2)
# A sweep's adds, deletes, swaps and adjusts: a fixed number, and a number for each active covariate.
_FIXED_MOVES, _MOVES_PER_COVARIATE = np.array([2.5, 2.5, 0.6, 0.1]), np.array([0.6, 0.6, 0.2, 0.2])
# The moves of pairs likewise, and the adjusts that each active pair adds.
_FIXED_PAIR_MOVES, _MOVES_PER_PAIR, _ADJUSTS_PER_PAIR = 1.0, 2.0, 0.3
# Past this many values in X, a scan of all covariates costs more than a window of sweeps, so some windows skip it.
_COSTLY_SCAN = 1_000_000
# A scan takes each covariate at its best order and class, which overstates its chance.
_SCAN_WEIGHT = 0.4
# The share of trajectories that should be accepted.
_TRAJECTORY_RATE = 0.75
_LEAST_PAIR_INTEREST = 0.003


class Adaptation(NamedTuple):
    """The state of warm-up.

    Attributes
    ----------
    window_ends : tuple of int
        The draws at which the windows still to come end.
    draws : int
        How many it has learned from.
    scanned, frequency : (p,) arrays
        Two guesses at each covariate's inclusion: from scans of the residual, and from the draws so far.
    scanned_pairs, pair_frequency : dicts by block
        The same for some pairs.
    links : sparse (p, p) array
        The covariates that may stand in for each other.
    centre, spread : (outputs, n) and (n,) arrays
        The range of f, over which the working likelihood is fitted.
    size, pairs, coefficients, first_order_share : float
        The mean numbers of covariates, pairs and coefficients in the last window, and the share of blocks at order 1.
    batch, stride
        As in `Proposals`.
    """

    window_ends: tuple[int, ...]
    scanned: Floats
    frequency: Floats
    scanned_pairs: dict[int, float]
    pair_frequency: dict[int, float]
    links: sparse.csr_array
    centre: Floats
    spread: Floats
    draws: int = 0
    size: float = 2.0
    pairs: float = 0.0
    coefficients: float = 10.0
    first_order_share: float = 0.0
    batch: int = 1
    stride: float = 0.5

    @property
    def is_settling(self) -> bool:
        """Early in warm-up, the working likelihood is still far off, and correcting for it would stall the chain."""
        return len(self.window_ends) > _SETTLED_WINDOWS

    @property
    def interest(self) -> Floats:
        return np.maximum(_SCAN_WEIGHT * self.scanned, self.frequency)


def begin(target: Target, tune: int) -> Adaptation:
    covariates, rows = len(target.prior.base), target.design.rows
    ends = sorted(set(np.geomspace(1, tune, _WINDOWS).round().astype(int).tolist())) if tune else []
    zeros, links = np.zeros(covariates), sparse.csr_array((covariates, covariates))
    return Adaptation(
        tuple(ends), zeros, zeros, {}, {}, links, np.zeros((target.outputs, rows)), np.full(rows, target.unit / 2)
    )


def update(old: Adaptation, target: Target, working: Working, window: Draws, values: Floats) -> Adaptation:
    """Learn from a window of draws, and from the function in its last ones."""
    new = _count_visits(old._replace(window_ends=old.window_ends[1:]), target, window)
    new = _scan(new, target, working, window.scale[-1], values[-1])
    if len(new.window_ends) in _LINKING_WINDOWS:
        chance = offer_chances(target.prior, new.interest)
        new = new._replace(links=find_neighbours(target.design, target.prior, chance))
    if not is_quadratic(target.loss):
        count, mean = len(window.scale), values.mean(axis=0)
        variance = np.square(values - (mean if count > 1 else old.centre)).mean(axis=(0, 1))
        spread = np.sqrt(0.5 * old.spread**2 + 0.25 * (variance + variance.mean())) + 1e-6 * target.unit
        new = new._replace(centre=old.centre + max(count / (count + 5), 0.7) * (mean - old.centre), spread=spread)
    return _tune_steps(new, window)


def _count_visits(old: Adaptation, target: Target, window: Draws) -> Adaptation:
    blocks = decode(window.state, target.design.layout, Coding.of(target.prior))
    count, covariates = len(window.scale), len(old.frequency)
    is_pair, weight = blocks.block >= covariates, count / (count + 20 + 0.1 * old.draws)
    frequency = np.bincount(blocks.block[~is_pair], minlength=covariates) / count
    pair_frequency = {pair: (1 - weight) * share for pair, share in old.pair_frequency.items()}
    for pair in blocks.block[is_pair].tolist():
        pair_frequency[pair] = pair_frequency.get(pair, 0.0) + weight / count
    return old._replace(
        draws=old.draws + count,
        frequency=old.frequency + weight * (frequency - old.frequency),
        pair_frequency=pair_frequency,
        size=float(frequency.sum()),
        pairs=float(is_pair.sum() / count),
        coefficients=float(blocks.width.sum() / count),
        first_order_share=float(np.clip((np.sum(blocks.order == 1) + 1) / (len(blocks.order) + 2), 0.45, 0.95)),
    )


def _scan(old: Adaptation, target: Target, working: Working, scale: float, values: Floats) -> Adaptation:
    """Try all covariates, and at times all pairs, against the residual."""
    (design, prior, loss, _), left, new = target, len(old.window_ends), old
    precision = scale**-2 if is_quadratic(loss) else 1.0
    residual = precision * working.gradient(values)
    residual[:, :-1] -= loss.carry * residual[:, 1:]
    if len(prior.optional) and (design.columns.size * len(residual) < _COSTLY_SCAN or left % 2 == 0):
        information = precision * working.precision.sum(axis=2) * (1 + loss.carry**2)
        scanned = entry_probabilities(target, residual, information, int(old.size))
        new = new._replace(scanned=old.scanned + 0.3 * (scanned - old.scanned))
    if prior.pair_cap and not len(prior.allowed) and left in _PAIRING_WINDOWS:
        active = np.argsort(-old.frequency, kind="stable")[: round(old.size)]
        found = scan_pairs(design, target.margin_lines, residual[_PAIRING_WINDOWS.index(left) % len(residual)], active)
        kept = {pair: interest / 2 for pair, interest in old.scanned_pairs.items()}
        for pair, interest in found.items():
            if may_pair(prior, *parents(len(prior.base), pair)):
                kept[pair] = max(kept.get(pair, 0.0), interest)
        new = new._replace(scanned_pairs=kept)
    return new


def _tune_steps(old: Adaptation, window: Draws) -> Adaptation:
    offered, taken = window.tally[:, [OFFERED, TAKEN], CORRECTION].sum(axis=0)
    batch = old.batch
    if offered >= 20:
        batch = batch * 2 if taken > 0.85 * offered else batch // (1 + (taken < 0.6 * offered))
    offered, taken = window.tally[:, [OFFERED, TAKEN], TRAJECTORY].sum(axis=0)
    stride = old.stride * math.exp(2 * (taken - _TRAJECTORY_RATE * offered) / (offered + 5))
    # A batch longer than a sweep gains nothing, and would take many windows to shrink again.
    longest = 2 * int(_move_counts(old).sum() + _MOVES_PER_PAIR * old.pairs)
    return old._replace(batch=int(np.clip(batch, 1, longest)), stride=min(stride, FULL_ANGLE))


def _move_counts(adaptation: Adaptation) -> Floats:
    counts = _FIXED_MOVES + _MOVES_PER_COVARIATE * adaptation.size
    counts[ADJUST] += _ADJUSTS_PER_PAIR * adaptation.pairs
    return counts


def _promising_pairs(adaptation: Adaptation, target: Target) -> tuple[np.ndarray, Floats]:
    interest = dict.fromkeys(target.prior.allowed.tolist(), 0.0) | adaptation.scanned_pairs
    for pair, share in adaptation.pair_frequency.items():
        interest[pair] = max(interest.get(pair, 0.0), share)
    pairs = sorted(interest)
    chance = np.array([min(interest[pair], 0.5) + _LEAST_PAIR_INTEREST for pair in pairs])
    return np.array(pairs, np.int64), chance / max(chance.sum(), 1e-300)


def proposals(adaptation: Adaptation, target: Target, working: Working, subspace: int) -> Proposals:
    prior, links = target.prior, adaptation.links
    chance = offer_chances(prior, adaptation.interest)
    cumulative, counts = np.cumsum(chance), np.cumsum(_move_counts(adaptation))
    pair_moves = _FIXED_PAIR_MOVES + _MOVES_PER_PAIR * adaptation.pairs if prior.pair_cap else 0.0
    moves = int(counts[-1] + pair_moves)
    batch = (
        moves
        if working.quadratic and np.isinf(prior.radius[0]) and not prior.monotone.any()
        else min(adaptation.batch, moves)
    )
    pairs, pair_chance = _promising_pairs(adaptation, target)
    return Proposals(
        chance=chance,
        cumulative=cumulative / cumulative[-1],
        doubt=np.clip(12 * (1 - adaptation.frequency), 0.15, 1),
        first_neighbour=links.indptr.astype(np.int64),
        neighbour=links.indices.astype(np.int64),
        neighbour_chance=links.data,
        move_cumulative=counts / counts[-1],
        first_order_share=(np.arange(len(MOVES)) != ADJUST) * adaptation.first_order_share,
        subspace=subspace,
        batches=-(-moves // batch),
        batch=batch,
        slices=(2 if batch == moves else 2 + 8 // batch) if working.quadratic else 1,
        stride=0.0 if working.quadratic else adaptation.stride,
        search_share=target.search_share,
        lines=target.lines,
        line_weight=target.line_weight,
        pair_share=float(pair_moves / (counts[-1] + pair_moves)),
        pairs=pairs,
        pair_chance=pair_chance,
        pair_cumulative=np.cumsum(pair_chance),
    )
