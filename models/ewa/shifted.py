"""The denoiser that Theorem 1 covers: `ProjectionEWA` with a tree prior, averaged over circular shifts."""

from collections.abc import Iterator

import numpy as np

from .bases import wavelet_tree
from .priors import MarkovTree
from .projection import ProjectionEWA

_SHIFTS = 32
_DRAWS_PER_SHIFT = 2
# The shifts of an image lie on a lattice with these generators, which keeps them apart at every scale.
_LATTICE = (1, 7)


def denoise_by_shifts(y: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of the aggregates, and a standard error at each sample.

    Draws of P_J y ignore the noise in the kept coefficients, so the error is that of draws with fresh noise added to
    them, over the shifts as well. Their seed is fixed, so the result depends on the data alone.
    """
    rng = np.random.default_rng(0)
    mean, first_moment, second_moment = np.zeros((3, *y.shape))
    for shift, post in _aggregates(y, sigma):
        mean += _roll(post.aggregate, -shift) / _SHIFTS
        for subset in post.draw(_DRAWS_PER_SHIFT, random_state=rng):
            draw = post.basis.synthesize(subset * rng.normal(post.coefficients, sigma))
            deviation = (_roll(draw, -shift) - y) / sigma
            first_moment += deviation / (_SHIFTS * _DRAWS_PER_SHIFT)
            second_moment += deviation**2 / (_SHIFTS * _DRAWS_PER_SHIFT)
    return mean, sigma * np.sqrt(np.maximum(second_moment - first_moment**2, 0))


def bound_by_shifts(y: np.ndarray, sigma: float, truth: np.ndarray, eta: float) -> float:
    """Bound the loss of the mean by the mean of the bounds (Jensen), each at level η/shifts so that all hold at once."""
    bounds = [post.oracle_bound(_roll(truth, shift), eta=eta / _SHIFTS) for shift, post in _aggregates(y, sigma)]
    return float(np.mean(bounds))


def _aggregates(y: np.ndarray, sigma: float) -> Iterator[tuple[np.ndarray, ProjectionEWA]]:
    # The root is the constant. Keeping it for certain makes the result follow any offset in y.
    prior = MarkovTree(wavelet_tree(y.shape), root=1.0, after_in=0.5, after_out=0.01)
    for shift in np.outer(np.arange(_SHIFTS), _LATTICE[: y.ndim]):
        yield shift, ProjectionEWA(_roll(y, shift), sigma, prior=prior, basis="sym4" if y.ndim == 1 else "haar")


def _roll(values: np.ndarray, shift: np.ndarray) -> np.ndarray:
    return np.roll(values, tuple(shift), axis=tuple(range(values.ndim)))
