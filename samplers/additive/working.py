"""The Gaussian working likelihood, on which moves are made before they are corrected."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .kernels.jit import Floats
from .kernels.loss import HAZARDS, Loss
from .kernels.losses import loss_gradient

# The means of the four quarters of a standard normal, scaled to unit variance.
_NODES = np.array([-1.37, -0.35, 0.35, 1.37])


class Working(NamedTuple):
    """The log likelihood Σ_i slope_iᵀf_i - f_iᵀ precision_i f_i / 2. It is `quadratic` if the true one seems to be.

    The arrays have the shapes (outputs, outputs, n) and (outputs, n).
    """

    precision: Floats
    slope: Floats
    quadratic: bool

    def gradient(self, values: Floats) -> Floats:
        return self.slope - (self.precision * values).sum(axis=1)


def row_gradient(loss: Loss, centre: Floats, scale: float, shape: Floats) -> Callable[[Floats], Floats]:
    """The gradient of a built-in loss, in which each row follows only its own f."""
    if loss.kind != HAZARDS:
        return lambda values: loss_gradient(loss, values, scale, shape)
    # The baseline couples the rows, so it is held where it lies at the centre.
    events = loss.weight * loss.response
    expected = events - loss_gradient(loss, centre, scale, shape)
    return lambda values: events - expected * np.exp(values - centre)


def fit_working(gradient: Callable[[Floats], Floats], centre: Floats, spread: Floats, reach: float) -> Working:
    """Fit a line to each row's gradient over the range that its f covers, `centre` ± `spread`.

    A Gaussian likelihood is recovered exactly. Averaging over a range, unlike a Taylor expansion, also copes with
    kinks. Where the curvature is too slight for the slope, it is raised so that the row pulls f by at most `reach`.
    """
    axes = np.eye(len(centre))[:, :, None]
    gradients = np.array([[gradient(centre + node * spread * axis) for axis in axes] for node in _NODES])
    gradients = np.nan_to_num(gradients, copy=False, posinf=0, neginf=0)
    mean, tilt = gradients.mean(axis=(0, 1)), np.einsum("i,i...", _NODES, gradients) / (_NODES @ _NODES)
    precision = -tilt / spread
    misfit = np.abs(gradients - mean - np.multiply.outer(_NODES, tilt)).max()
    quadratic = bool(len(axes) == 1 and misfit <= 1e-7 * np.abs(tilt).max() and precision.min() >= 0)
    if len(axes) > 1:
        precision = _tame_matrices(precision, mean / reach)
    else:
        precision = np.maximum(precision, 1e-30 / reach**2 + (0 if quadratic else np.abs(mean) / reach))
    return Working(precision, mean + (precision * centre).sum(1), quadratic)


def _tame_matrices(precision: Floats, pull: Floats) -> Floats:
    """Symmetric matrices, each of whose eigenvalues is at least the size of the `pull` along its eigenvector."""
    values, vectors = np.linalg.eigh((precision + precision.swapaxes(0, 1)).T / 2)
    values = np.maximum(values, np.abs(np.einsum("irk,ri->ik", vectors, pull)))
    return np.einsum("irk,ik,isk->rsi", vectors, values, vectors)
