"""Let predictions follow the residuals, where the likelihood was chosen as a loss and not as the noise's law."""

import numpy as np
from scipy import special, stats

from ..likelihood import Calibration
from .residuals import Residuals

_SCORES = 41
# The family's own law counts for this many rows beside the residuals.
_PRIOR_ROWS = 50
_FALSE_ALARMS = 1e-3


def is_normal(residuals: Residuals) -> bool:
    errors = (residuals.errors - residuals.errors.mean()) / (residuals.errors.std() or 1)
    skew, kurtosis = np.mean(errors**3), np.mean(errors**4) - 3
    return not len(errors) * (skew**2 / 6 + kurtosis**2 / 24) > 2 * stats.chi2.isf(_FALSE_ALARMS, 2)


def calibrate(residuals: Residuals, precision: np.ndarray) -> Calibration:
    """`precision` is each row's as the user gave it."""
    family, posterior, weight, spread = residuals.family, residuals.posterior, residuals.weight, residuals.spread
    likelihood, count = residuals.regression.likelihood, len(residuals.y)
    noise = (residuals.raw - residuals.unseen) * np.sqrt(1 - residuals.leverage)
    standard = noise * np.sqrt(precision) / (spread * posterior.scale.mean())
    scores = np.linspace(-1, 1, _SCORES) * special.ndtri(1 - 0.5 / count)
    own = family.law(0, 1, np.median(posterior.shape)).ppf(special.ndtr(scores))
    seen = np.quantile(standard, special.ndtr(scores), method="hazen")
    if residuals.heap is not None or weight.max() > weight.min():
        seen = np.quantile(standard, special.ndtr(scores), weights=weight, method="inverted_cdf")
    quantiles = (count * seen + _PRIOR_ROWS * own) / (count + _PRIOR_ROWS)

    shift, gain, pivot = 0.0, 0.0, 0.0
    weight = weight * precision
    error = float(np.sqrt(np.sum((weight * noise / spread) ** 2)) / weight.sum())
    if not family.is_linear:
        # Smearing: on average, y over its predicted mean is 1.
        for _ in range(10):
            ratios = weight * np.exp(np.minimum(noise - shift * spread**2, 10))
            shift += np.log(ratios.sum() / weight.sum()) * ratios.sum() / (ratios @ spread**2)
        error = 0.0 if family.shape.spread == 0 else error
    elif likelihood.capped and residuals.heap is not None:
        # Capping shrinks every mean toward the heap, by a factor that the totals give.
        pivot = float(residuals.y[residuals.heap][0])
        reach = residuals.fitted - pivot
        is_one_sided = abs(weight @ reach) > 0.5 * weight @ np.abs(reach)
        gain = float(np.clip(weight @ residuals.raw / (weight @ reach), 0, 100)) if is_one_sided else 0.0
    elif family.shape.spread:
        shift = float(np.average(residuals.raw / spread, weights=weight))
        # Symmetric tails leave only noise in the mean residual.
        shift *= max(1 - (error / (abs(shift) + 1e-300)) ** 2, 0)
    else:
        error = 0.0
    return Calibration(scores.tolist(), quantiles.tolist(), float(shift), error, gain, pivot)
