"""A yes or a no, and the number of successes in several trials."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pymc as pm
from scipy import special, stats

from ...samplers.additive.kernels import loss
from ...samplers.additive.kernels.jit import Floats
from ..slabs import ODDS_CLASSES
from ..tables.vectors import require
from .arrays import functions_for
from .base import TEMPER, Family, Scales

ODDS_UNIT = 2.0


@dataclass(frozen=True)
class Bernoulli(Family):
    name = "bernoulli"
    kind = loss.BINOMIAL
    effect = "log odds"
    ratio = "odds ratio"
    is_discrete, is_linear, has_dispersion = True, False, False
    remedies: ClassVar = {
        "calibration": "Look for mislabelled rows, pass interactions=True, or write the link in your own model.",
        "serial": TEMPER,
    }
    slab_classes = ODDS_CLASSES

    def check_response(self, y: Floats) -> None:
        require(np.isin(y, (0, 1)), y, "y must be 0 or 1 for family='bernoulli'")

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        centre = special.logit(_share(y, weight)) - np.average(offset, weights=weight)
        return Scales(float(centre), 5 * ODDS_UNIT, 1.0, 0.0, ODDS_UNIT)

    def effective_rows(self, y: Floats, weight: Floats) -> float:
        """A yes or a no says less than a number does."""
        return float(weight.sum()) * _share(y, weight) * (1 - _share(y, weight))

    def distribution(self, predictor: Any, scale: Any, shape: Any) -> tuple[Any, dict[str, Any]]:
        return pm.Bernoulli, {"logit_p": predictor}

    def law(self, predictor: Any, scale: Any, shape: Any) -> Any:
        return stats.bernoulli(np.clip(special.expit(predictor), 1e-300, 1 - 1e-16))

    def inverse_link(self, predictor: Any) -> Any:
        return functions_for(predictor).expit(predictor)

    def log_likelihood(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> Floats:
        return special.log_expit((2 * y - 1) * predictor)

    def working_residual(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats]:
        chance = special.expit(predictor)
        return y - chance, chance * (1 - chance)


@dataclass(frozen=True)
class Binomial(Bernoulli):
    """A row's scale is one over the root of its trials. `scales` and `effective_rows` see each trial as a row."""

    name = "binomial"
    has_trials, has_ties = True, True
    remedies: ClassVar = Bernoulli.remedies | dict.fromkeys(
        ("dispersion", "extremes"),
        "A row's trials are not independent. Fit the share of successes with the estimator's family='auto', or write a "
        "beta-binomial in your own model.",
    )

    def check_response(self, y: Floats) -> None:
        require((y >= 0) & (y % 1 == 0), y, "y must count successes (0, 1, 2, ...) for family='binomial'")

    def distribution(self, predictor: Any, scale: Any, shape: Any) -> tuple[Any, dict[str, Any]]:
        return pm.Binomial, {"n": pm.math.round(scale**-2), "logit_p": predictor}

    def law(self, predictor: Any, scale: Any, shape: Any) -> Any:
        return stats.binom(np.rint(scale**-2).astype(int), np.clip(special.expit(predictor), 1e-300, 1 - 1e-16))

    def log_likelihood(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> Floats:
        trials = np.rint(np.atleast_2d(scale)[0] ** -2)
        log_ways = special.gammaln(trials + 1) - special.gammaln(y + 1) - special.gammaln(trials - y + 1)
        return log_ways + y * predictor + trials * special.log_expit(-predictor)

    def working_residual(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats]:
        residual, slope = super().working_residual(y * scale**2, predictor, scale, shape)
        return residual / scale**2, slope / scale**2


def _share(y: Floats, weight: Floats) -> float:
    return float((weight @ y + 0.5) / (weight.sum() + 1))
