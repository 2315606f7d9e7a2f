"""The denoiser that Theorem 1 covers: `ProjectionEWA` with a tree prior, averaged over circular shifts."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import uniform_filter

from .bases import wavelet_tree
from .priors import MarkovTree
from .projection import ProjectionEWA

_SHIFTS = 32
# The shifts of an image lie on a lattice with these generators, which keeps them apart at every scale.
_LATTICE = (1, 7)
# The band's constants were fitted to its coverage and width on signals and images of many kinds.
_INFLATION = 1.75
_RESIDUAL_WINDOW = {1: 129, 2: 13}


def denoise_by_shifts(y: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of the aggregates, and a standard error at each sample.

    The error has three parts: the noise in the kept coefficients, the disagreement between shifts, and the signal left
    in the residual. The first is probed with random signs from a fixed seed, so the result depends on the data alone.
    """
    rng = np.random.default_rng(0)
    residual, squared_residual, kept_noise = (np.zeros(y.shape) for _ in range(3))
    for shift, post in _aggregates(y, sigma):
        dropped = (y - _roll(post.aggregate, -shift)) / sigma
        probe = post.basis.synthesize(post.inclusion * rng.choice([-1, 1], y.shape))
        residual += dropped / _SHIFTS
        squared_residual += dropped**2 / _SHIFTS
        kept_noise += _roll(probe, -shift) ** 2 / _SHIFTS
    kept_noise = uniform_filter(kept_noise, 3)
    excess = residual**2 + kept_noise - 1
    # A window is too small to show faint detail, so the mean over everything is the least that any place is allowed.
    missed = np.maximum(uniform_filter(excess, _RESIDUAL_WINDOW[y.ndim]), max(excess.mean(), 0))
    variance = _INFLATION * (kept_noise + squared_residual - residual**2) + missed
    return y - sigma * residual, sigma * np.sqrt(np.maximum(variance, 0))


def bound_by_shifts(y: np.ndarray, sigma: float, truth: np.ndarray, eta: float) -> float:
    """Bound the loss of the mean by the mean of the bounds (Jensen), each at level η/shifts so that all hold."""
    bounds = [post.oracle_bound(_roll(truth, shift), eta=eta / _SHIFTS) for shift, post in _aggregates(y, sigma)]
    return float(np.mean(bounds))


def _aggregates(y: np.ndarray, sigma: float) -> Iterator[tuple[np.ndarray, ProjectionEWA]]:
    # The root is the constant. Keeping it for certain makes the result follow any offset in y.
    prior = MarkovTree(wavelet_tree(y.shape), root=1.0, after_in=0.5, after_out=0.01)
    for shift in np.outer(np.arange(_SHIFTS), _LATTICE[: y.ndim]):
        yield shift, ProjectionEWA(_roll(y, shift), sigma, prior=prior, basis="sym4" if y.ndim == 1 else "haar")


def _roll(values: np.ndarray, shift: np.ndarray) -> np.ndarray:
    return np.roll(values, tuple(shift), axis=tuple(range(values.ndim)))
