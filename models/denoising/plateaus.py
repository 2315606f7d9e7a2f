"""Whether floors that change with frequency are correlated noise, or a rough signal under white noise.

A rough signal's spectrum rises ever faster toward low frequencies, from a flat top. Noise that passed a filter falls
to the highest frequency, and levels off at the low ones, where the signal hides it. Floors are in log₂ here, by octave
from the top, so that a random walk has slope 2.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from .floors import Floors

_CORNERS = 2.0 ** np.arange(-8, 2.1, 0.5)
_ROUGH_EXPONENTS = (1.5, 1.75, 2, 2.5, 3, 4, 6)
# The exponent of a filter's fall and the sharpness of its corner; the white noise after it, over the plateau.
_FILTERS = ((2, 2), (4, 2), (4, 4), (12, 2), (12, 8))
_WHITE_SHARES = (0, 0, 0, 0.003, 0.02, 0.1, 0.3)
# Pink noise has no corner.
_PINK_EXPONENTS = 3 * (0.5, 0.75, 1.0)
_HEIGHTS = np.linspace(-0.6, 0.6, 7)
# No real spectrum follows either family more closely than this.
_MODEL_ERROR = 0.15
# Signal may raise any floor. The cost in log likelihood grows with the count, since many quiet places seldom lie.
_RAISED_COST, _RAISED_COST_PER_COUNT = 1.0, 0.03
# A floor is the lowest of several, and so too low by about this many of its standard errors.
_LUCK = 0.5
# A moving average rises by more than this over the top octaves, and again just before its plateau.
_SIDE_LOBE_RISE, _FEWEST_ON_PLATEAU = 3.0, 20
# An image has few octaves, so its noise is extrapolated: each slope is at most this share of the one before.
_IMAGE_FLATTENING = 0.4


class Reading(NamedTuple):
    """The noise's variance in each octave, if it is correlated, and the log odds of that by the floors' shape alone."""

    variances: np.ndarray
    evidence: float


def read_signal_floors(floors: Floors) -> Reading:
    """Fit both families of curves. Where the floor has fallen far, or rises to a resonance, any shape will do."""
    errors = log_errors(floors)
    logs = np.log2(floors.variances) + _LUCK * errors
    first = int(np.argmax(logs >= logs[:4].max() - 4))
    if (start := _after_side_lobes(logs, floors.counts)) is not None:
        logs[start:] = logs[start : start + 2].mean()
        return Reading(2**logs, np.inf)
    peak = int(logs[:3].argmax())
    is_peaked = np.any((logs[peak] - logs > 0.5 + 3 * errors)[peak : peak + 3])
    if is_peaked:
        first = peak + 1 + int(logs[peak + 1 : peak + 3].argmin())
    costs = _RAISED_COST + _RAISED_COST_PER_COUNT * floors.counts
    misfit, curve = _fit(logs, errors, costs, _noise_family(logs.size), first)
    if logs[3] < logs[2] and logs[:4].max() - logs[0] < _SIDE_LOBE_RISE:
        # The noise has levelled off already, so a second plateau is a signal's, such as an irregular cycle.
        curve = np.minimum(curve, logs[:4].max())
    rough_misfit, _ = _fit(logs, errors, costs, _rough_family(logs.size), 0)
    return Reading(2**curve, np.inf if is_peaked else rough_misfit - misfit)


def read_image_floors(floors: Floors) -> Reading:
    """Judge by the slopes of the top octaves."""
    logs = np.log2(floors.variances)
    slopes, margin = np.diff(logs, append=np.inf), 3 * log_errors(floors)[1]
    is_concave = slopes[0] > 0.4 + margin and slopes[1] < slopes[0] - 0.2
    levels_off = is_concave or slopes[0] < -0.4 - margin or (logs.size > 3 and slopes[2] < slopes[1] - 2)
    if slopes[0] > 1:
        logs[2] = min(logs[2], logs[1] + slopes[0] + 0.2)
    for octave in range(3, logs.size):
        logs[octave] = min(
            logs[octave], logs[octave - 1] + _IMAGE_FLATTENING * max(logs[octave - 1] - logs[octave - 2], 0)
        )
    return Reading(2**logs, np.inf if levels_off else 0.0)


def log_errors(floors: Floors) -> np.ndarray:
    """Return the standard errors of the floors, in log₂."""
    return np.sqrt(2.5 / floors.counts) / np.log(2)


def _after_side_lobes(logs: np.ndarray, counts: np.ndarray) -> int | None:
    """Find the plateau of a long moving average. Its side lobes rise as a random walk does, but too unevenly to fit."""
    if logs[2] - logs[0] > _SIDE_LOBE_RISE:
        for start in range(4, logs.size - 2):
            is_step = logs[start] - logs[start - 1] > _SIDE_LOBE_RISE and logs[start] - logs[0] < 2 * start + 2
            if is_step and counts[start] > _FEWEST_ON_PLATEAU and logs[start + 1] - logs[start] < 1:
                return start if logs[start + 2] - logs[start] < 1.5 or counts[start + 2] < _FEWEST_ON_PLATEAU else None
    return None


def _fit(
    logs: np.ndarray, errors: np.ndarray, raised_costs: np.ndarray, curves: np.ndarray, first: int
) -> tuple[float, np.ndarray]:
    """Return the least negative log likelihood of the octaves from ``first`` on, and the posterior mean curve."""
    fitted = curves + (logs[first] - curves[:, first] + _HEIGHTS[:, None] * max(1, 2 * errors[first]))[..., None]
    ratios = np.log(2) * (logs - fitted)
    deviances = (np.expm1(ratios) - ratios) / (np.log(2) * np.hypot(errors, _MODEL_ERROR)) ** 2
    misfits = np.minimum(deviances, np.where(ratios > 0, raised_costs, np.inf))[..., first:].sum(axis=-1)
    curve = np.tensordot(softmax(-misfits), fitted)
    curve[:first] = logs[:first]
    return float(misfits.min()), curve


def _frequencies(octaves: int) -> np.ndarray:
    """Return 2 sin(ω/2) at four frequencies of each octave. Recursive filters are simple in these terms."""
    return 2 * np.sin(np.pi / 4 * np.outer(0.5 ** np.arange(octaves), 1 + (np.arange(4) + 0.5) / 4))


@lru_cache
def _rough_family(octaves: int) -> np.ndarray:
    u, corners = _frequencies(octaves), np.r_[0, 2.0 ** np.arange(-8, 2.1, 0.15), 8, 32]
    return np.log2(np.mean([1 + (corner / u) ** power for corner, power in product(corners, _ROUGH_EXPONENTS)], axis=2))


@lru_cache
def _noise_family(octaves: int) -> np.ndarray:
    u = _frequencies(octaves)
    # A corner must lie well within the octaves, or nothing shows that the spectrum levels off.
    shapes = product(_CORNERS[2 * u[-1].mean() < _CORNERS], _FILTERS, _WHITE_SHARES)
    spectra = [white + expit(sharp * np.log(corner / u)) ** (power / sharp) for corner, (power, sharp), white in shapes]
    return np.log2(np.mean(spectra + [np.arcsin(u / 2) ** -power for power in _PINK_EXPONENTS], axis=2))
