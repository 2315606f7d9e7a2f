"""The shape of the noise: how heavy its tails are, and which values stand apart from the rest."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ....samplers.additive.kernels.jit import Floats, Integers

_DEGREES = np.array([2.0, 3.0, 4.0, 6.0, 10.0, 20.0, 1e4])[:, None]
_ITERATIONS = 12
# A gap is wide if it doubles the size, lies this far out, and has a chance of exp(-surprise) in the tail below it.
_LEAST_RATIO, _LEAST_SIZE, _LEAST_SURPRISE = 2.0, 5.5, 5.0
_MOST_CUT_OFF = 0.15
_CAP = 3.0


class Tails(NamedTuple):
    """The Student law that fits some errors best, its log likelihood, and what that gains on the normal law's."""

    degrees: float
    log_likelihood: float
    gain: float


def fit_tails(errors: Floats) -> Tails:
    unit = errors.std() + 1e-300
    scaled = errors / unit
    squares = np.tile(np.square(scaled - np.median(scaled)), (len(_DEGREES), 1))
    variance = np.full(_DEGREES.shape, np.quantile(squares[0], 0.68) + 1e-12)
    for _ in range(_ITERATIONS):
        weight = 1 / (_DEGREES + squares / variance)
        total = weight.sum(axis=1, keepdims=True)
        squares = np.square(scaled - (weight @ scaled)[:, None] / total)
        variance = (weight * squares).sum(axis=1, keepdims=True) / total + 1e-12
    constant = -special.betaln(_DEGREES / 2, 0.5) - 0.5 * np.log(_DEGREES * variance) - np.log(unit)
    fits = (constant - (_DEGREES + 1) / 2 * np.log1p(squares / (_DEGREES * variance))).sum(axis=1)
    fits[-1] = -len(errors) * (np.log(2 * np.pi * np.e) / 2 + np.log(unit))
    return Tails(float(_DEGREES[fits.argmax(), 0]), float(fits.max()), float(fits.max() - fits[-1]))


def robust_sd(errors: Floats) -> float:
    return float(np.quantile(np.abs(errors - np.median(errors)), 0.68))


def cut_off(errors: Floats) -> Integers:
    """The errors beyond the outermost wide gap.

    In a tail that thins out gradually, k times the k-th spacing of the logarithms is about exponential, with a mean
    that changes slowly (Rényi). A wide gap is one far above the mean of those just below it.
    """
    sizes = np.abs(errors - np.median(errors))
    order = np.argsort(-sizes, kind="stable")[: max(len(errors) // 2, 6)]
    logs = np.log(sizes[order] + 1e-300)
    spacings, window = -np.diff(logs) * np.arange(1, len(logs)), int(np.clip(len(errors) // 8, 6, 30))
    far = min(np.count_nonzero(sizes > _LEAST_SIZE * robust_sd(errors)), max(int(_MOST_CUT_OFF * len(errors)), 1))
    for count in np.flatnonzero(-np.diff(logs[: far + 1]) > np.log(_LEAST_RATIO)) + 1:
        below = spacings[count : count + window]
        # The median is not swayed by a second gap.
        total = len(below) * min(below.mean(), 2 * np.median(below))
        if spacings[count - 1] > total * np.expm1(_LEAST_SURPRISE / len(below)):
            return order[:count]
    return order[:0]


def cap_precisions(errors: Floats, is_heaped: np.ndarray) -> Floats:
    """Precisions under which no error counts for more than a few standard deviations.

    Where most rows share one value, the standard deviation of the capped errors could shrink to nothing. So half of
    the other rows are never capped.
    """
    sizes, cap = np.abs(errors), np.inf
    least = np.median(sizes[~is_heaped]) if not is_heaped.all() else np.inf
    for _ in range(3 * _ITERATIONS):
        cap = max(_CAP * np.sqrt(np.mean(np.minimum(sizes, cap) ** 2)), least)
    return np.minimum(cap / (sizes + 1e-300), 1) ** 2
