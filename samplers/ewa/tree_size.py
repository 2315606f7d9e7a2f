"""The law of the number of nodes that are in, for a Markov tree of any shape.

Along a path, the generating function is a product of 2 × 2 matrices of polynomials, indexed by the states at the two
ends. The tree is cut into paths that follow the largest child, and factors of like size are multiplied first, so a
chain or a star costs no more than a balanced tree.
"""

from typing import NamedTuple

import numba
import numpy as np
from scipy import fft

from ..caching import compiled

# Just above the rounding noise of an FFT, which would otherwise keep the tails from ever being trimmed.
_NEGLIGIBLE = 1e-16
_FFT_LENGTH = 128


class _Factor(NamedTuple):
    """``masses[a, b, k]`` is P(bottom state b, and ``lowest`` + k of the ``nodes`` are in | state a above the top)."""

    masses: np.ndarray
    lowest: int
    nodes: int


def tree_size_probabilities(conditional: np.ndarray, parent: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return P(k nodes are in) for k = 0, …, n, to an absolute error near rounding.

    ``conditional[i, s]`` is the probability that node i is in given its parent's state s; ``order`` lists parents
    before children.
    """
    n = parent.size
    # One more node, never in, joins the roots into one tree.
    whole = _contract(np.vstack([conditional, [0, 0]]), np.r_[np.where(parent < 0, n, parent), n], np.r_[n, order])
    probabilities = np.zeros(n + 2)
    probabilities[whole.lowest : whole.lowest + whole.masses.shape[2]] = whole.masses[0, 0].clip(0)
    return probabilities[:-1] / probabilities.sum()


@compiled()
def _contract(conditional, parent, order):
    """Return the factor of the whole tree, whose root is ``order[0]``."""
    subtree_size = np.ones(parent.size, np.int64)
    largest_child = np.full(parent.size, -1)
    for node in order[:0:-1]:
        subtree_size[parent[node]] += subtree_size[node]
        rival = largest_child[parent[node]]
        if rival < 0 or subtree_size[node] > subtree_size[rival]:
            largest_child[parent[node]] = node

    # Finished paths wait in a linked list at the node they hang from.
    spent = _Factor(np.zeros((2, 2, 1)), 0, 0)
    finished = [spent]
    previous_at_node = [0]
    last_at_node = np.zeros(parent.size, np.int64)
    for top in order[::-1]:
        if largest_child[parent[top]] == top:
            continue
        stack = [spent][:0]
        node = top
        while node >= 0:
            _push(stack, _node_factor(conditional[node]))
            branch = last_at_node[node]
            while branch > 0:
                _push(stack, finished[branch])
                finished[branch] = spent
                branch = previous_at_node[branch]
            node = largest_child[node]
        finished.append(_close(stack))
        previous_at_node.append(int(last_at_node[parent[top]]))
        last_at_node[parent[top]] = len(finished) - 1
    return finished[-1]


@compiled()
def _node_factor(conditional):
    masses = np.zeros((2, 2, 2))
    for above in range(2):
        masses[above, 0, 0], masses[above, 1, 1] = 1 - conditional[above], conditional[above]
    return _Factor(masses, 0, 1)


@compiled()
def _push(stack, factor):
    while stack and stack[-1].nodes < 2 * factor.nodes:
        factor = _multiply(stack.pop(), factor)
    stack.append(factor)


@compiled()
def _close(stack):
    """Multiply out a path and sum over its last state. The result is diagonal: it leaves the state above as it is."""
    path = stack.pop()
    while stack:
        path = _multiply(stack.pop(), path)
    masses = np.zeros(path.masses.shape)
    for above in range(2):
        for count in range(masses.shape[2]):
            masses[above, above, count] = path.masses[above, 0, count] + path.masses[above, 1, count]
    return _Factor(masses, path.lowest, path.nodes)


@compiled()
def _multiply(upper, lower):
    """Multiply two factors and trim the negligible counts at both ends."""
    first, second = upper.masses, lower.masses
    if min(first.shape[2], second.shape[2]) > _FFT_LENGTH:
        with numba.objmode(product="float64[:, :, ::1]"):
            product = _fft_product(first, second)
    else:
        product = _direct_product(first, second)

    def matters(count):
        return max(product[0, 0, count], product[0, 1, count], product[1, 0, count], product[1, 1, count]) > _NEGLIGIBLE

    start, stop = 0, product.shape[2]
    while not matters(start):
        start += 1
    while not matters(stop - 1):
        stop -= 1
    return _Factor(product[:, :, start:stop].copy(), upper.lowest + lower.lowest + start, upper.nodes + lower.nodes)


def _fft_product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    length = first.shape[2] + second.shape[2] - 1
    padded = fft.next_fast_len(length, real=True)
    spectrum = np.einsum("amk,mbk->abk", np.fft.rfft(first, padded), np.fft.rfft(second, padded))
    return np.ascontiguousarray(np.fft.irfft(spectrum, padded)[:, :, :length])


@compiled(fastmath=True)
def _direct_product(first, second):
    product = np.zeros((2, 2, first.shape[2] + second.shape[2] - 1))
    for above, middle, count in np.ndindex(first.shape):
        mass = first[above, middle, count]
        if mass != 0:
            for below in range(2):
                for other in range(second.shape[2]):
                    product[above, below, np.uint64(count + other)] += mass * second[middle, below, other]
    return product
