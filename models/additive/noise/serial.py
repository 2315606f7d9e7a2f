"""Noise that persists from row to row."""

from typing import NamedTuple

import numpy as np
from scipy import fft, stats

from ....samplers.additive.kernels.jit import Floats

_MOST_CORRELATION = 0.99
_MOST_LAGS = 50
_ONE_WAY = 0.9
_LEAST_GROUP = 5


class Persistence(NamedTuple):
    """How the errors of successive rows go together.

    Attributes
    ----------
    correlation : float
    chance : float
        Its p-value.
    inflation : float
        By how much it multiplies the variance of a slope along the columns that persist most.
    """

    correlation: float
    chance: float
    inflation: float


def _autocorrelations(series: Floats, lags: int) -> Floats:
    centred = series - series.mean(axis=-1, keepdims=True)
    size = fft.next_fast_len(centred.shape[-1] + lags, real=True)
    products = np.asarray(fft.irfft(np.abs(np.asarray(fft.rfft(centred, size))) ** 2, size))
    return products[..., 1 : lags + 1] / (products[..., :1] + 1e-300)


def is_sorted(y: Floats, fitted: Floats, errors: Floats) -> bool:
    """Whether the rows were put in order of y, or of something like it. Whitening those would destroy the signal.

    Sorted rows have a smooth y, so the fit jumps at random from row to row and the errors jump back.
    """
    steps = np.sign(np.diff(y))
    # A series flickers as it passes from one value to another. Rows that are grouped by class do not.
    if np.quantile(np.diff(np.flatnonzero(np.r_[1, steps, 1])), 0.25, method="lower") >= _LEAST_GROUP:
        return True
    if max(np.mean(steps >= 0), np.mean(steps <= 0)) >= _ONE_WAY and abs(steps.sum()) >= 0.8 * np.abs(steps).sum():
        return True
    jumps, recoils = stats.rankdata(np.diff(fitted)), stats.rankdata(np.diff(errors))
    if np.ptp(jumps) == 0 or np.ptp(recoils) == 0:
        return False
    return bool(_autocorrelations(np.diff(fitted), 1)[0] < -0.35 and np.corrcoef(jumps, recoils)[0, 1] < -0.35)


def measure_persistence(errors: Floats, columns: Floats) -> Persistence:
    """`errors` are of like size and free of outliers, and `columns` is a (columns, n) array. Both are in row order."""
    rows = len(errors)
    own = _autocorrelations(errors, min(_MOST_LAGS, rows // 5))
    centred = errors - errors.mean()
    neighbours = centred[1:] * centred[:-1]
    # Scaled by its own terms, the score is not inflated by noise whose level persists.
    chance = 2 * stats.norm.sf(abs(neighbours.sum()) / np.sqrt(neighbours @ neighbours + 1e-300))
    theirs = _autocorrelations(columns, len(own))
    persistent = theirs[theirs[:, 0] > 4 / np.sqrt(rows)]
    inflation = (
        np.quantile(1 + 2 * persistent @ (own * np.logical_and.accumulate(own > 0)), 0.75) if len(persistent) else 1
    )
    # The sample correlation falls short by about this much.
    correlation = np.clip(own[0] + (1 + 3 * own[0]) / rows, -_MOST_CORRELATION, _MOST_CORRELATION)
    return Persistence(float(correlation), float(chance), float(max(inflation, 1)))
