"""Priors on the subset J of coefficients that a projection keeps. An image's coefficients are counted row by row."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order
from scipy.special import gammaln, log_softmax

from ...samplers.ewa.laws import IndependentLaw, NestedLaw, SubsetLaw
from ...samplers.ewa.size_law import SizeLaw
from ...samplers.ewa.tree_law import TreeLaw
from .inputs import as_log_masses, as_number, as_probabilities


class SubsetPrior(ABC):
    """A prior π on subsets whose exponential tilts can be computed exactly."""

    @abstractmethod
    def tilt(self, evidence: np.ndarray) -> SubsetLaw:
        """Return the law proportional to π(J) exp(Σ_{i in J} evidence[i]), for evidence of shape (n,)."""

    def __repr__(self) -> str:
        shown = [
            f"{name}={value}" if np.ndim(value) == 0 else f"{name}=[{np.size(value)} values]"
            for name, value in vars(self).items()
            if value is not None and not name.startswith("_")
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def _sized(self, name: str, length: int) -> np.ndarray:
        """Return the attribute ``name``, which is a number or a vector, as a vector of the given length."""
        values = getattr(self, name)
        if values.ndim and values.size != length:
            raise ValueError(f"{type(self).__name__} needs {length} values in {name} for this y, not {values.size}.")
        return np.broadcast_to(values, length)


class Independent(SubsetPrior):
    """Each coefficient, or each block of them, is kept independently of the others.

    Parameters
    ----------
    probability : float or array of shape (n,), default 0.5
        The prior probability of being kept. 0.5 is the uniform prior on subsets; 0 and 1 force a coefficient out or in.
    blocks : array of shape (n,), optional
        Labels. Coefficients with the same label are kept or dropped together, and must share their probability.
    """

    def __init__(self, probability: ArrayLike = 0.5, *, blocks: ArrayLike | None = None):
        self.probability = as_probabilities(probability, "probability")
        self.blocks = None if blocks is None else np.ravel(blocks)

    def tilt(self, evidence: np.ndarray) -> SubsetLaw:
        probability = self._sized("probability", evidence.size)
        if self.blocks is None:
            return IndependentLaw(evidence, probability)
        _, firsts, block = np.unique(self._sized("blocks", evidence.size), return_index=True, return_inverse=True)
        parent = firsts[block]
        if np.any(probability != probability[parent]):
            raise ValueError("The coefficients of a block must all have the same probability.")
        # The first coefficient of each block decides, and the others copy it.
        parent[firsts] = -1
        return MarkovTree(parent, root=probability, after_in=1.0, after_out=0.0).tilt(evidence)


class SizePrior(SubsetPrior):
    """Any prior on the size: π(J) = masses[|J|] / C(n, |J|).

    Parameters
    ----------
    masses : array of shape (n + 1,)
        The prior masses of the sizes 0, …, n, up to a constant. Zeros are allowed.
    """

    def __init__(self, masses: ArrayLike):
        self._log_masses = as_log_masses(masses, "masses")
        self.masses = np.exp(self._log_masses)

    def tilt(self, evidence: np.ndarray) -> SubsetLaw:
        self._sized("masses", evidence.size + 1)
        return SizeLaw(evidence, self._log_masses)


class Nested(SizePrior):
    """Only the first k coefficients are kept, as in a truncated series: π({0, …, k − 1}) = masses[k].

    Parameters
    ----------
    masses : array of shape (n + 1,)
        The prior masses of k = 0, …, n, up to a constant. Zeros are allowed.
    """

    def tilt(self, evidence: np.ndarray) -> SubsetLaw:
        self._sized("masses", evidence.size + 1)
        return NestedLaw(evidence, self._log_masses)


class BetaBinomial(SubsetPrior):
    """Coefficients are kept independently at a common Beta(a, b) rate: π(J) = B(a + |J|, b + n − |J|) / B(a, b).

    Parameters
    ----------
    a, b : float, default 1
        Positive. The defaults make every size equally likely, so the data choose the sparsity.
    """

    def __init__(self, a: float = 1.0, b: float = 1.0):
        self.a, self.b = as_number(a, "a"), as_number(b, "b")

    def tilt(self, evidence: np.ndarray) -> SubsetLaw:
        kept = np.arange(evidence.size + 1)
        dropped = kept[::-1]
        log_masses = (gammaln(self.a + kept) - gammaln(1 + kept)) + (gammaln(self.b + dropped) - gammaln(1 + dropped))
        return SizeLaw(evidence, log_softmax(log_masses))


class Complexity(SubsetPrior):
    """Each further coefficient costs ``a`` nats, beyond the cost of naming it: π(J) ∝ exp(−a|J|) / C(n, |J|).

    Parameters
    ----------
    a : float, default 1
        Zero or more.
    """

    def __init__(self, a: float = 1.0):
        self.a = as_number(a, "a", allow_zero=True)

    def tilt(self, evidence: np.ndarray) -> SubsetLaw:
        return SizeLaw(evidence, log_softmax(-self.a * np.arange(evidence.size + 1)))


class MarkovTree(SubsetPrior):
    """A coefficient's chance of being kept depends on whether its parent is.

    Parameters
    ----------
    parent : integer array of shape (n,)
        The index of each coefficient's parent, or −1 for a root. Any forest will do, in any order:
        ``np.arange(n) - 1`` is a Markov chain, and `wavelet_tree` gives the tree of a wavelet basis.
    root, after_in, after_out : float or array of shape (n,)
        The probability of being kept for a root, after a kept parent and after a dropped one.
    """

    def __init__(
        self, parent: ArrayLike, *, root: ArrayLike = 0.5, after_in: ArrayLike = 0.5, after_out: ArrayLike = 0.01
    ):
        parent = np.ravel(parent)
        n = parent.size
        if parent.dtype.kind not in "iu" or np.any((parent < -1) | (parent >= n)):
            raise ValueError(f"parent must hold integers from 0 to {n - 1}, or -1 for a root.")
        self.parent = parent.astype(np.int64)
        self.root = as_probabilities(root, "root")
        self.after_in = as_probabilities(after_in, "after_in")
        self.after_out = as_probabilities(after_out, "after_out")

        # Node n stands above all the roots.
        edges = csr_array((np.ones(n), (self.parent % (n + 1), np.arange(n))), shape=(n + 1, n + 1))
        self._order = np.array(breadth_first_order(edges, n, return_predecessors=False)[1:], dtype=np.int64)
        if self._order.size < n:
            stranded = np.setdiff1d(np.arange(n), self._order)[0]
            raise ValueError(f"parent has a cycle: coefficient {stranded} does not descend from a root (-1).")

    def tilt(self, evidence: np.ndarray) -> SubsetLaw:
        n = evidence.size
        is_root = self._sized("parent", n) < 0
        transition = np.column_stack([self._sized("after_out", n), self._sized("after_in", n)])
        transition[is_root] = self._sized("root", n)[is_root, None]
        return TreeLaw(evidence, self.parent, self._order, transition)
