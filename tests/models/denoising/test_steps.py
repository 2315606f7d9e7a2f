import itertools

import numpy as np
from scipy.special import softmax

from pacbayes.models.denoising.steps import _JUMP_DENSITY, aggregate_steps


def test_the_passes_sum_over_every_partition():
    y = np.array([0.3, -0.4, 0.1, 2.1, 4.2, 3.6, 4.4, 40.0]) - 7
    log_weights, means, squares = [], [], []
    for is_cut in itertools.product((False, True), repeat=y.size - 1):
        pieces = np.split(y, 1 + np.flatnonzero(is_cut))
        sizes, levels = np.array([(piece.size, piece.mean()) for piece in pieces]).T
        mean, variance = np.repeat([levels, 1 / sizes], sizes.astype(int), axis=1)
        log_weights.append(np.log(_JUMP_DENSITY * np.sqrt(2 * np.pi / sizes)).sum() - np.sum((y - mean) ** 2) / 2)
        means.append(mean)
        squares.append(mean**2 + variance)
    weights = softmax(log_weights)
    mean, variance = aggregate_steps(y)
    # Each sample is rounded to the nearest 1/128.
    np.testing.assert_allclose(mean, weights @ means, atol=0.02)
    np.testing.assert_allclose(variance, weights @ squares - (weights @ means) ** 2, atol=0.02)
