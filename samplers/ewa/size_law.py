"""The exact law under a prior that depends on a subset through its size alone."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import gammaln

from .count_tree import CountTree
from .laws import Choice, SubsetLaw, best_prefix


class SizeLaw(SubsetLaw):
    """|J| = k has prior mass exp(``log_masses[k]``), shared equally among the subsets of that size.

    Given its size, J is a vector of independent indicators conditioned on their sum, which `CountTree` handles.
    """

    def __init__(self, evidence: np.ndarray, log_masses: np.ndarray):
        n = evidence.size
        sizes = np.arange(n + 1)
        log_factorials = gammaln(sizes + 1)
        self._log_subset_masses = log_masses - (log_factorials[-1] - log_factorials - log_factorials[::-1])

        ranking = np.argsort(-evidence)
        ranked = evidence[ranking]
        best, _ = best_prefix(ranked, self._log_subset_masses)
        self._mode = np.zeros(n, np.int8)
        self._mode[ranking[:best]] = 1

        # A common shift of the evidence cancels given the size. This one makes the mode the indicators' own mode,
        # so that the sizes that matter keep full precision even when the prior overrules huge evidence.
        bounded = np.r_[np.inf, ranked, -np.inf]
        shift = np.clip(0.0, bounded[best + 1], bounded[best])
        self._tree = CountTree(evidence - shift)
        self._size = Choice(self._log_subset_masses, self._tree.log_total + shift * (sizes - best))

    @cached_property
    def _marginals(self) -> np.ndarray:
        return self._tree.marginals(self._size.probabilities)

    @property
    def inclusion(self) -> np.ndarray:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self._marginals[:, 1]

    def size_probabilities(self) -> np.ndarray:
        return self._size.probabilities

    def kl_to_prior(self) -> float:
        entropy_given_size = self._size.expect(self._tree.log_total) - np.vdot(self._marginals, self._tree.log_leaves)
        return float(self._size.kl_to_prior() - entropy_given_size)

    def mode(self) -> np.ndarray:
        return self._mode

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return self._tree.draw(self._size.draw(rng), rng)

    def log_prior(self, subset: Any, as_array: Callable = np.asarray) -> Any:
        return as_array(self._log_subset_masses)[subset.sum()]
