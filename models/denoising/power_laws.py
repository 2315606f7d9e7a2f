"""Signals that are rough everywhere, such as random walks. No basis makes them sparse, but their spectrum is simple."""

from functools import lru_cache

import numpy as np
from scipy import fft
from scipy.special import chdtri, expit, softmax

_EXPONENTS = np.array([1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 6])[:, None, None]
_BINS, _CUTOFFS = 40, 60
# The lowest temperature, in units of σ², at which Leung & Barron's bound holds.
_TEMPERATURE = 4.0
# The floor is sought in the top four octaves, among these shares of a first guess.
_TOP_BINS, _TOP_SHARE, _FEWEST_COSINES = 16, 1 / 16, 256
_FLOORS = np.linspace(0, 1, 51)
# No real spectrum follows a power law more closely than this, however long the signal.
_MODEL_ERROR = 0.03


def aggregate_filters(signal: np.ndarray, spectrum: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Aggregate the Wiener filters of power-law spectra, with exponential weights on Stein's risk estimates.

    ``spectrum`` is the variance of the noise in each cosine, or None for 1. Returns the estimate and the share of each
    cosine that it keeps, which for a Wiener filter is also the variance of its error over that of the noise.
    """
    coefficients = np.asarray(fft.dct(signal, norm="ortho"))
    edges, dropped = _filters(signal.size)
    counts, energy = np.diff(edges), coefficients**2
    if spectrum is not None:
        levels = np.add.reduceat(spectrum, edges[:-1]) / counts
        dropped = dropped * levels / (dropped * levels + 1 - dropped)
        energy = energy / np.append(1, np.repeat(levels, counts))
    risks = dropped**2 @ np.add.reduceat(energy, edges[:-1]) - 2 * (dropped @ counts)
    shares = np.append(1, 1 - softmax(-risks / _TEMPERATURE) @ dropped)
    kept = shares.astype(signal.dtype).repeat(np.append(1, counts))
    return np.asarray(fft.idct(kept * coefficients, norm="ortho")), kept


def floor_under_slope(cosines: np.ndarray, guess: float) -> float:
    """Return the variance of the noise under a spectrum that may still be falling where ``guess`` was read.

    The guess stands unless a power law with less noise fits the cosine coefficients, and fits them clearly better.
    """
    if cosines.size < _FEWEST_COSINES or not guess:
        return guess
    edges = np.geomspace(_TOP_SHARE * cosines.size, cosines.size, _TOP_BINS + 1).astype(int)
    counts = np.diff(edges)
    levels = np.add.reduceat(cosines**2, edges[:-1]) / counts
    # The fit is slow, so what rules it out comes first: a spectrum that does not fall, or a signal that is not rough.
    if not levels.all() or np.average(levels[: _TOP_BINS // 2], weights=counts[: _TOP_BINS // 2]) < 1.3 * guess:
        return guess
    if _comes_in_bursts(cosines):
        return guess
    precisions = 1 / (2 / counts + _MODEL_ERROR**2)
    slopes, floors, fitted = _centres(edges) ** -_EXPONENTS, guess * _FLOORS[:, None], levels
    # Whittle's likelihood for each exponent and floor, with the slope's height by reweighted least squares.
    for _ in range(2):
        weights = precisions * slopes / fitted**2
        heights = np.sum(weights * (levels - floors), axis=-1) / np.sum(weights * slopes, axis=-1)
        fitted = floors + np.maximum(heights, 0)[..., None] * slopes
    misfits = (2 * (levels / fitted - 1 - np.log(levels / fitted)) @ precisions).min(axis=0)
    # These are chi-square statistics, so a difference of 4 is two standard errors.
    if misfits.min() > chdtri(counts.size - 3, 0.001) or misfits[-1] < misfits.min() + 4:
        return guess
    return guess * float(softmax(-misfits / 2) @ _FLOORS)


def _comes_in_bursts(cosines: np.ndarray) -> bool:
    """Jumps and spikes have a sloping spectrum too, but they leave quiet stretches, which show the noise better."""
    band = slice(int(_TOP_SHARE * cosines.size), cosines.size // 4)
    passed = np.zeros(cosines.size)
    passed[band] = cosines[band]
    squares = np.square(np.asarray(fft.idct(passed)))
    return np.mean(squares**2) / np.mean(squares) ** 2 > 3 + 3 * np.sqrt(24 / (band.stop - band.start))


@lru_cache(maxsize=8)
def _filters(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the edges of bins of frequencies, and the share of each bin that each filter drops."""
    edges = np.unique(np.geomspace(1, n, _BINS).round().astype(int))
    log_cutoffs = np.linspace(0, np.log(8 * n), _CUTOFFS)[:, None]
    return edges, np.concatenate(expit(_EXPONENTS * (np.log(_centres(edges)) - log_cutoffs)))


def _centres(edges: np.ndarray) -> np.ndarray:
    return (edges[:-1] + edges[1:] - 1) / 2
