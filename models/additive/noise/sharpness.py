"""Whether a classifier's probabilities are too timid for its own rows, each left out in turn.

The posterior mean averages over every boundary that parts the training rows. Where classes lie far apart, that keeps a
few per cent of doubt at rows that are never misjudged.
"""

import numpy as np
from scipy.special import log_softmax, logsumexp

from ....samplers.additive.kernels.jit import Floats
from .residuals import Residuals

_DRAWS, _MOST_ROWS = 1000, 1000
_POWERS = np.exp(np.linspace(0, 1.5, 31)).round(2)
# The prior sd of the power's logarithm.
_SPREAD = 0.5
# As a share of the log-loss, after the prior's penalty.
_LEAST_GAIN = 0.03


def sharpen(chances: Floats, power: float) -> Floats:
    """Raise a (rows, classes) array of probabilities to a power, and make each row sum to 1 again."""
    return chances if power == 1 else chances**power / np.sum(chances**power, axis=1, keepdims=True)


def choose_sharpness(residuals: Residuals) -> float:
    """The power that best predicts rows left out by importance sampling, or 1 if it would gain little."""
    rows = residuals.regression.rows.take(residuals.rows[:_MOST_ROWS])
    y, weight = residuals.y[:_MOST_ROWS].astype(int), residuals.weight[:_MOST_ROWS]

    def left_out(part: slice, predictor: Floats) -> Floats:
        scores = predictor if predictor.ndim == 3 else np.stack([0 * predictor, predictor], axis=-1)
        log_chances = log_softmax(scores, axis=-1)
        own = np.take_along_axis(log_chances, y[None, part, None], axis=-1)
        return np.asarray(logsumexp(log_chances - own, axis=0))

    scores = residuals.posterior.thinned(_DRAWS).reduce(rows, left_out)
    losses = -log_softmax(_POWERS[:, None, None] * scores, axis=-1)[:, np.arange(len(y)), y] @ weight
    losses += 0.5 * (np.log(_POWERS) / _SPREAD) ** 2
    return float(_POWERS[losses.argmin()]) if losses.min() < (1 - _LEAST_GAIN) * losses[0] else 1.0
