"""The ends of a signal. Every basis reflects it there, which flattens its slope and counts the noise twice."""

import numpy as np
from scipy.special import softmax

# What the estimate misses is a bend that fades over one of these numbers of samples.
_REACHES = np.array([1, 2, 4, 8, 16, 32, 64])
_BENDS = np.maximum(1 - np.arange(_REACHES[-1]) / _REACHES[:, None], 0) ** 2
_BENDS /= np.linalg.norm(_BENDS, axis=1, keepdims=True)
# The prior variance of a bend's coefficient, and the prior odds of each bend against none.
_BEND_VARIANCE, _BEND_ODDS = 3.0, 0.25


def mend_ends(residual: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Aggregate the bends that the residual shows at each end. Return their mean and their mean square.

    ``scale`` is the standard deviation of the noise, at low frequencies, at the two ends.
    """
    mean, square = np.zeros((2, residual.size), residual.dtype)
    bends = _BENDS[residual.size >= _REACHES, : residual.size]
    reach, kept = bends.shape[1], _BEND_VARIANCE / (1 + _BEND_VARIANCE)
    scores = np.array([residual[:reach], residual[::-1][:reach]]) @ bends.T / scale[:, None]
    log_odds = np.log(_BEND_ODDS * np.sqrt(1 - kept)) + kept * scores**2 / 2
    weights = softmax(np.hstack([log_odds, np.zeros((2, 1))]), axis=1)[:, :-1]
    means = (weights * kept * scores * scale[:, None]) @ bends
    squares = (weights * kept * (1 + kept * scores**2) * scale[:, None] ** 2) @ bends**2
    for end, direction in enumerate((1, -1)):
        mean[::direction][:reach] += means[end]
        square[::direction][:reach] += squares[end]
    return mean, square
