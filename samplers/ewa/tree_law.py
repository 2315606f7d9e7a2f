"""The exact law under a Markov tree prior: messages up in log space, probabilities down."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, logit

from ..caching import compiled
from .laws import SubsetLaw, bernoulli_kl, bernoulli_log_masses
from .tree_size import tree_size_probabilities


class TreeLaw(SubsetLaw):
    """Node i is in with prior probability ``transition[i, s]``, where s is 1 if its parent is in and 0 if not.

    Parameters
    ----------
    evidence : ndarray of shape (n,)
    parent : ndarray of shape (n,)
        −1 marks a root, whose two transitions must be equal.
    order : ndarray of shape (n,)
        The nodes, each after its parent.
    transition : ndarray of shape (n, 2)
    """

    def __init__(self, evidence: np.ndarray, parent: np.ndarray, order: np.ndarray, transition: np.ndarray):
        self._evidence, self._parent, self._order, self._transition = evidence, parent, order, transition
        self._log_masses = bernoulli_log_masses(transition)
        self._log_odds = self._log_odds_given_parent(maximize=False)
        # Given the data the nodes are again a Markov tree, with these transitions.
        self._conditional = expit(self._log_odds)
        self.inclusion = _pass_down(self._conditional, parent, order)

    def size_probabilities(self) -> np.ndarray:
        return tree_size_probabilities(self._conditional, self._parent, self._order)

    def kl_to_prior(self) -> float:
        given_out, given_in = bernoulli_kl(self._log_odds, self._transition).T
        parent_in = self.inclusion[self._parent]
        return float((1 - parent_in) @ given_out + parent_in @ given_in)

    def mode(self) -> np.ndarray:
        return self._follow(self._log_odds_given_parent(maximize=True) > 0)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return self._follow(rng.random((self._parent.size, 1)) < self._conditional)

    def log_prior(self, subset: Any, as_array: Callable = np.asarray) -> Any:
        return as_array(self._log_masses)[np.arange(self._parent.size), subset[self._parent], subset].sum()

    def _log_odds_given_parent(self, maximize: bool) -> np.ndarray:
        below = _pass_up(self._evidence, self._log_masses, self._parent, self._order, maximize)
        return logit(self._transition) + below[:, None]

    def _follow(self, is_in_given_parent: np.ndarray) -> np.ndarray:
        return _pass_down(is_in_given_parent.astype(float), self._parent, self._order).astype(np.int8)


@compiled()
def _pass_up(evidence, log_masses, parent, order, maximize):
    """Return the evidence of each node's whole subtree for its being in."""
    below = evidence.copy()

    def message(node, parent_state):
        # Less max(below, 0), so that huge evidence cancels exactly between the parent's two states.
        if_out = log_masses[node, parent_state, 0] - max(below[node], 0.0)
        if_in = log_masses[node, parent_state, 1] + min(below[node], 0.0)
        return max(if_out, if_in) + (0.0 if maximize else math.log1p(math.exp(-abs(if_out - if_in))))

    for node in order[::-1]:
        if parent[node] >= 0:
            below[parent[node]] += message(node, 1) - message(node, 0)
    return below


@compiled()
def _pass_down(conditional, parent, order):
    """Return each node's probability of being in, from those given its parent's state."""
    inclusion = np.empty(parent.size)
    for node in order:
        parent_in = inclusion[parent[node]] if parent[node] >= 0 else 0.0
        inclusion[node] = (1 - parent_in) * conditional[node, 0] + parent_in * conditional[node, 1]
    return inclusion
