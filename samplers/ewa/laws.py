"""Exact laws on subsets of {0, …, n − 1}, and those of them that have a closed form."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, log_softmax, logit, rel_entr

from .count_tree import CountTree

# exp(−800) underflows to exactly 0, so these log odds stand for certainty without bringing in infinities.
_CERTAIN = 800.0


class SubsetLaw(ABC):
    """A prior π tilted by finite evidence l: ρ(J) ∝ π(J) exp(Σ_{i in J} l_i).

    A subset is an int8 vector of n zeros and ones.

    Attributes
    ----------
    inclusion : ndarray of shape (n,)
        ρ(i in J).
    """

    inclusion: np.ndarray

    @abstractmethod
    def size_probabilities(self) -> np.ndarray:
        """Return ρ(|J| = k) for k = 0, …, n."""

    @abstractmethod
    def kl_to_prior(self) -> float:
        """Return KL(ρ, π), without the cancellation that Σ q_i l_i − log Z suffers under strong evidence."""

    @abstractmethod
    def mode(self) -> np.ndarray:
        """Return the most probable subset."""

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """Return one exact draw."""

    @abstractmethod
    def log_prior(self, subset: Any, as_array: Callable = np.asarray) -> Any:
        """Return log π(subset). With ``as_array=pytensor.tensor.as_tensor`` the subset may be symbolic."""


def bernoulli_kl(log_odds: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return KL(Bernoulli(expit(log_odds)), Bernoulli(reference)), entry by entry."""
    return rel_entr(expit(log_odds), reference) + rel_entr(expit(-log_odds), 1 - reference)


def bernoulli_log_masses(probability: np.ndarray) -> np.ndarray:
    """Return log(1 − probability) and log(probability) along a new last axis."""
    with np.errstate(divide="ignore"):
        return np.stack([np.log1p(-probability), np.log(probability)], axis=-1)


class IndependentLaw(SubsetLaw):
    """Coordinate i is in with prior probability ``probability[i]``, whatever the others do."""

    def __init__(self, evidence: np.ndarray, probability: np.ndarray):
        self._probability = probability
        self._log_masses = bernoulli_log_masses(probability)
        self._log_odds = evidence + logit(probability)
        self.inclusion = expit(self._log_odds)

    def size_probabilities(self) -> np.ndarray:
        return np.exp(CountTree(self._log_odds.clip(-_CERTAIN, _CERTAIN)).log_total)

    def kl_to_prior(self) -> float:
        return float(bernoulli_kl(self._log_odds, self._probability).sum())

    def mode(self) -> np.ndarray:
        return (self._log_odds > 0).astype(np.int8)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return (rng.random(self.inclusion.size) < self.inclusion).astype(np.int8)

    def log_prior(self, subset: Any, as_array: Callable = np.asarray) -> Any:
        return as_array(self._log_masses)[np.arange(self.inclusion.size), subset].sum()


class Choice:
    """One index, with probability proportional to exp(log_masses + scores)."""

    def __init__(self, log_masses: np.ndarray, scores: np.ndarray):
        self.log_masses = log_masses
        # Centre first: added to a huge score, the masses would be lost to rounding.
        top = scores[np.argmax(log_masses + scores)]
        self.log_probabilities = log_softmax(log_masses + (scores - top))
        self.probabilities = np.exp(self.log_probabilities)
        self._cumulative = self.probabilities.cumsum()

    def expect(self, values: np.ndarray) -> float:
        """Return the mean of ``values``, which may be infinite where the probability is 0."""
        possible = self.probabilities > 0
        return float(self.probabilities[possible] @ values[possible])

    def kl_to_prior(self) -> float:
        return self.expect(self.log_probabilities) - self.expect(self.log_masses)

    def mode(self) -> int:
        return int(self.probabilities.argmax())

    def draw(self, rng: np.random.Generator) -> int:
        return int(self._cumulative.searchsorted(rng.random() * self._cumulative[-1], side="right"))


def best_prefix(evidence: np.ndarray, log_masses: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the k that maximises log_masses[k] + Σ_{i<k} evidence[i], and all those sums less the one at k.

    Summing outward from k keeps one huge term from swamping the small ones after it.
    """

    def sums_from(anchor: int) -> np.ndarray:
        return np.r_[-evidence[:anchor][::-1].cumsum()[::-1], 0.0, evidence[anchor:].cumsum()]

    # Each pass resolves terms that were below the rounding of the pass before.
    best, visited = 0, set()
    while best not in visited:
        visited.add(best)
        best = int(np.argmax(log_masses + sums_from(best)))
    return best, sums_from(best)


class NestedLaw(SubsetLaw):
    """J = {0, …, k − 1}, with prior mass exp(``log_masses[k]``) for k = 0, …, n."""

    def __init__(self, evidence: np.ndarray, log_masses: np.ndarray):
        self._size = Choice(log_masses, best_prefix(evidence, log_masses)[1])
        at_least = self._size.probabilities[::-1].cumsum()[::-1]
        self.inclusion = at_least[1:] / at_least[0]

    def size_probabilities(self) -> np.ndarray:
        return self._size.probabilities

    def kl_to_prior(self) -> float:
        return self._size.kl_to_prior()

    def mode(self) -> np.ndarray:
        return self._prefix(self._size.mode())

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return self._prefix(self._size.draw(rng))

    def log_prior(self, subset: Any, as_array: Callable = np.asarray) -> Any:
        has_gap = (subset[1:] > subset[:-1]).any().astype("int8")
        return as_array(self._size.log_masses)[subset.sum()] + as_array(np.array([0.0, -np.inf]))[has_gap]

    def _prefix(self, size: int) -> np.ndarray:
        return (np.arange(self.inclusion.size) < size).astype(np.int8)


class SingletonLaw(SubsetLaw):
    """J = {i}, with prior mass exp(``log_masses[i]``): the choice of one member of a list."""

    def __init__(self, evidence: np.ndarray, log_masses: np.ndarray):
        self._member = Choice(log_masses, evidence)
        self.inclusion = self._member.probabilities

    def size_probabilities(self) -> np.ndarray:
        return np.eye(1, self.inclusion.size + 1, 1)[0]

    def kl_to_prior(self) -> float:
        return self._member.kl_to_prior()

    def mode(self) -> np.ndarray:
        return np.eye(1, self.inclusion.size, self._member.mode(), dtype=np.int8)[0]

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return np.eye(1, self.inclusion.size, self._member.draw(rng), dtype=np.int8)[0]

    def log_prior(self, subset: Any, as_array: Callable = np.asarray) -> Any:
        log_is_single = as_array(np.where(np.arange(self.inclusion.size + 1) == 1, 0.0, -np.inf))[subset.sum()]
        return as_array(self._member.log_masses)[subset.argmax()] + log_is_single
