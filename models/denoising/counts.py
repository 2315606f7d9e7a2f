"""Noise whose variance follows the signal: in proportion, as for photon counts, or as its square, as for speckle."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from .levels import SHORTEST, Details, details_of, typical_square

_BINS, _FEWEST_IN_BIN = 12, 16
# The distance from the lowest mean down to where the variance would be 0, over the range of the means.
_OFFSETS = np.geomspace(1e-3, 10, 41)
# No real noise follows a law more closely than this.
_MODEL_ERROR = 0.05
# The variance is never less than that of this many counts. A few counts have longer tails than a Gaussian.
_FEWEST_COUNTS = 0.5
# Whole numbers are plain counts if their variance is within this factor of their mean.
_DISPERSION = 1.25


class Law(NamedTuple):
    """The variance of the noise is (gain·(f − zero))^exponent, and no less than ``least``."""

    gain: float
    zero: float
    exponent: int
    least: float

    def variances(self, means: np.ndarray) -> np.ndarray:
        return np.maximum(np.maximum(self.gain * (means - self.zero), 0) ** self.exponent, self.least)


PLAIN_COUNTS = Law(1.0, 0.0, 1, _FEWEST_COUNTS)


def are_whole(values: np.ndarray) -> bool:
    return bool(values.min() >= 0 and not np.any(values % 1))


def are_plain_counts(values: np.ndarray) -> bool:
    """Whether these are whole numbers whose variance is their mean, at low values and at high ones."""
    if min(values.shape) < SHORTEST[values.ndim] or not are_whole(values):
        return False
    details = details_of(values)
    means = uniform_filter(details.means, 3)
    ratios, is_high = details.fine / np.maximum(means, 1e-9), means > means.mean()
    for places in (is_high, ~is_high & (means > 1)):
        # Sparse counts are all outliers to a robust mean.
        dispersion = np.minimum(ratios[places], 16).mean() if places.sum() >= _FEWEST_IN_BIN else 1.0
        if abs(np.log(max(dispersion, 1e-9))) > np.log(_DISPERSION) + 3 * np.sqrt(2 / max(places.sum(), 1)):
            return False
    return bool(is_high.sum() >= _FEWEST_IN_BIN)


def fit_law(details: Details, exponents: tuple[int, ...] = (1, 2)) -> Law:
    """Fit the variances in bins of the local mean."""
    means, squares = uniform_filter(details.means, 3).ravel(), details.fine.ravel()
    order = np.argsort(means)
    means, squares = means[order], squares[order]
    # Bins of equal count miss a few bright peaks, and bins of equal width miss the detail of a dark background.
    cuts = np.r_[
        np.arange(_BINS) * means.size // _BINS, np.searchsorted(means, np.linspace(means[0], means[-1], _BINS))
    ]
    starts = [0]
    for cut in np.unique(cuts):
        if starts[-1] + _FEWEST_IN_BIN <= cut <= means.size - _FEWEST_IN_BIN:
            starts.append(cut)
    counts = np.diff(starts, append=means.size)
    centres = np.add.reduceat(means, starts) / counts
    levels = np.array([typical_square(part) for part in np.split(squares, starts[1:])])
    precisions, extent = 1 / (2.5 / counts + _MODEL_ERROR**2), max(np.ptp(means), 1e-300)

    fits = []
    # The variance falls as the signal rises if the image is a negative.
    for sign, exponent in ((sign, exponent) for sign in (1, -1) for exponent in exponents):
        zeros = centres[::sign][0] - sign * extent * _OFFSETS
        ratios = np.log(levels) - exponent * np.log(sign * (centres - zeros[:, None]))
        weights = np.broadcast_to(precisions, ratios.shape)
        heights = np.average(ratios, axis=1, weights=weights)
        for _ in range(4):
            # Cauchy's loss, since signal raises the bins that hold edges and peaks.
            scores = precisions * (ratios - heights[:, None]) ** 2 / 4
            heights = np.average(ratios, axis=1, weights=precisions / (1 + scores))
        misfits = np.log1p(precisions * (ratios - heights[:, None]) ** 2 / 4).sum(axis=1)
        best = int(misfits.argmin())
        fits.append((misfits[best], sign * np.exp(heights[best] / exponent), zeros[best], exponent))
    _, gain, zero, exponent = min(fits)
    least = max(levels.min() / 2, min(_FEWEST_COUNTS * gain**2, levels.max() / 4) if exponent == 1 else 0)
    return Law(float(gain), float(zero), exponent, float(least))
