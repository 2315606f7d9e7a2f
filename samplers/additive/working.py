"""The Gaussian working likelihood, on which moves are made before they are corrected."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .kernels.jit import Floats

# The means of the four quarters of a standard normal, scaled to unit variance.
_NODES = np.array([-1.37, -0.35, 0.35, 1.37])


class Working(NamedTuple):
    """The log likelihood ``slope @ f - precision @ f**2 / 2``. It is `quadratic` if the true one seems to be."""

    precision: Floats
    slope: Floats
    quadratic: bool


def fit_working(gradient: Callable[[Floats], Floats], centre: Floats, spread: Floats, reach: float) -> Working:
    """Fit a line to each row's gradient over the range that its f covers, `centre` ± `spread`.

    A Gaussian likelihood is recovered exactly. Averaging over a range, unlike a Taylor expansion, also copes with
    kinks. Where the curvature is too slight for the slope, it is raised so that the row pulls f by at most `reach`.
    """
    gradients = np.nan_to_num(np.array([gradient(centre + node * spread) for node in _NODES]), posinf=0, neginf=0)
    mean, tilt = gradients.sum(axis=0) / len(_NODES), _NODES @ gradients / (_NODES @ _NODES)
    precision = -tilt / spread
    misfit = np.abs(gradients - mean - _NODES[:, None] * tilt).max()
    quadratic = bool(misfit <= 1e-7 * np.abs(tilt).max() and precision.min() >= 0)
    if not quadratic:
        precision = np.maximum(precision, np.abs(mean) / reach)
    # Kernels divide by the precision's root to recover f.
    precision = np.maximum(precision, 1e-10 * precision.max() + 1e-30 / reach**2)
    return Working(precision, mean + precision * centre, quadratic)
