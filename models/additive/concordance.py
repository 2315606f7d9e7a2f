"""Harrell's concordance, in time n log² n."""

import numpy as np

from ...samplers.additive.kernels.jit import Floats


def concordance(time: Floats, is_event: np.ndarray, risk: Floats, weight: Floats) -> float:
    """An event precedes later times, and censoring at its own time. A tie in risk counts as half right."""
    stage = np.unique(2 * np.unique(time, return_inverse=True)[1] + ~is_event, return_inverse=True)[1]
    rank, right, comparable = np.unique(risk, return_inverse=True)[1], 0.0, 0.0
    # Two stages are compared at the highest bit in which they differ.
    for bit in range(int(stage.max()).bit_length()):
        is_later, first = (stage >> bit) % 2 == 1, (stage >> bit + 1) * len(risk)
        keys, is_earlier = first + rank, is_event & ~is_later
        order = np.argsort(keys[is_later])
        later, totals = keys[is_later][order], np.r_[0, weight[is_later][order].cumsum()]
        start, below, up_to, end = (
            weight[is_earlier] @ totals[np.searchsorted(later, edge[is_earlier])]
            for edge in (first, keys, keys + 1, first + len(risk))
        )
        right, comparable = right + (below + up_to) / 2 - start, comparable + end - start
    if comparable <= 0:
        raise ValueError("The concordance needs an event that is known to precede another row's time.")
    return float(right / comparable)
