"""Small sets of covariates that stand in for each other, found in the joint draws."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...samplers.additive.kernels.design import CURVE, FORM, INDICATORS, take_rows
from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.law import ModelLaw
from .importance import mean_curves
from .posterior import Posterior

USUAL_PROB = 0.95
_LEAST_PURITY = 0.5
# A set whose best member is less probable than this would need some 200 others.
_LEAST_LEAD = 0.005
_MOST_ROWS = 5000
_LEADS_AT_ONCE = 64
_BURST = 5


class CredibleSet(NamedTuple):
    """Positions from the most probable on, the probability that any is in, and their least correlation."""

    members: list[int]
    probability: float
    purity: float


def find_sets(posterior: Posterior, weight: Floats, prob: float = USUAL_PROB) -> list[CredibleSet]:
    """Disjoint sets, the most probable first. `diagnostics.credible_sets` defines them."""
    search, found = _Search(posterior, weight, prob), []
    for lead, is_near in search.leads():
        if search.is_free[lead] and (members := search.grow(lead, np.flatnonzero(is_near & search.is_free))):
            found.append(search.claim(search.prune(members)))
    return sorted(found, key=lambda each: (-each.probability, len(each.members)))


class _Correlations:
    """Between columns as they are, or else between their fitted curves."""

    def __init__(self, posterior: Posterior, weight: Floats, positions: Integers) -> None:
        rows = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(weight))[:_MOST_ROWS])
        design, share = take_rows(posterior.term.design, rows), weight[rows] / weight[rows].sum()
        layout = design.layout[positions]
        is_plain = (layout[:, FORM] == CURVE) & (layout[:, INDICATORS] == 0)
        self.columns = _directions(np.where(is_plain[:, None], design.columns[positions], 0), share)
        self.curves = _directions(
            mean_curves(posterior, design, positions), np.tile(share, len(posterior.parts)) / len(posterior.parts)
        )

    def between(self, some: int | Integers, others: Integers | slice) -> Floats:
        plain, curved = (np.abs(values[some] @ values[others].T) for values in (self.columns, self.curves))
        return np.where(plain >= _LEAST_PURITY, plain, curved).clip(max=1)


def _directions(values: Floats, share: Floats) -> Floats:
    values -= (values @ share)[:, None]
    values *= np.sqrt(share)
    values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-300
    return values


class _Search:
    """The candidates are the covariates that are not forced and are in some draw, numbered among themselves."""

    def __init__(self, posterior: Posterior, weight: Floats, prob: float) -> None:
        term, blocks = posterior.term, posterior.blocks
        self.positions = np.setdiff1d(blocks.block, np.array(term.forced, int))
        self.prob, self.law, self.copies = prob, ModelLaw(term.prior), term.model_prior.copies
        shape = len(term.schema.names), len(posterior)
        self.visits = sparse.csr_array((np.ones(len(blocks.draw)), (blocks.block, blocks.draw)), shape)[self.positions]
        self.inclusion, self.is_free = posterior.inclusion[self.positions], np.ones(len(self.positions), bool)
        self.correlations = _Correlations(posterior, weight, self.positions)

    def _draws_of(self, member: int) -> Integers:
        return self.visits.indices[self.visits.indptr[member] : self.visits.indptr[member + 1]]

    def _is_missed(self, members: list[int]) -> np.ndarray:
        is_missed = np.ones(self.visits.shape[1], bool)  # pyright: ignore[reportOptionalSubscript]
        for member in members:
            is_missed[self._draws_of(member)] = False
        return is_missed

    def _is_credible(self, members: list[int]) -> bool:
        """In a narrow table, the prior alone is all but sure of a large set, so its odds count as even at most."""
        is_missed = self._is_missed(members)
        if (hit := 1 - is_missed.mean()) < self.prob:
            return False
        # A run can show the posterior odds only so far, since the draws that miss a set come in bursts.
        miss = max(1 - hit, min(_BURST / len(is_missed), 0.01))
        prior = self.law.chance_of_any(self.positions[members])
        return bool(prior <= 0.5 or hit * (1 - prior) * (1 - self.prob) >= miss * prior * self.prob)

    def leads(self) -> Iterator[tuple[int, np.ndarray]]:
        """From the most probable on, each with whether the candidates are correlated enough to join it."""
        ranked = np.argsort(-self.inclusion, kind="stable")[: np.count_nonzero(self.inclusion >= _LEAST_LEAD)]
        for first in range(0, len(ranked), _LEADS_AT_ONCE):
            leads = ranked[first : first + _LEADS_AT_ONCE]
            yield from zip(leads.tolist(), self.correlations.between(leads, slice(None)) >= _LEAST_PURITY, strict=True)

    def grow(self, lead: int, near: Integers) -> list[int]:
        """A credible set of a covariate and some of those near it, or nothing."""
        members = [lead]
        while not self._is_credible(members):
            is_missed = self._is_missed(members)
            gain = self.visits[near] @ is_missed / len(is_missed)
            if not gain.any() or gain.sum() - is_missed.mean() < self.prob - 1 - 1e-9:
                return []
            # A stand-in is in only when the others are out. A neighbour with an effect of its own is in regardless.
            members.append(int(near[np.argmax(gain**2 / self.inclusion[near])]))
            near = near[self.correlations.between(members[-1], near) >= _LEAST_PURITY]
        return members

    def prune(self, members: list[int]) -> list[int]:
        for member in sorted(members, key=lambda member: self.inclusion[member]):
            if self._is_credible(others := [other for other in members if other != member]):
                members = others
        return members

    def claim(self, members: list[int]) -> CredibleSet:
        """Take a set's members out of the search, with their exact copies, which only chance could leave out."""
        positions = set(self.positions[members].tolist())
        positions = positions.union(*(group for group in self.copies if not positions.isdisjoint(group)))
        whole = np.flatnonzero(np.isin(self.positions, list(positions)) & self.is_free)
        whole = whole[np.argsort(-self.inclusion[whole], kind="stable")]
        self.is_free[whole] = False
        purity = min((self.correlations.between(whole[at], whole[:at]).min() for at in range(1, len(whole))), default=1)
        probability = (~self._is_missed(whole.tolist())).mean()
        return CredibleSet(self.positions[whole].tolist(), float(probability), float(purity))
