"""A yes or a no."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pymc as pm
from scipy import special, stats

from ...samplers.additive.kernels import losses
from ...samplers.additive.kernels.jit import Floats
from ..slabs import DEFAULT_CLASSES
from ..tables.vectors import require
from .base import TEMPER, Family, Scales

_UNIT = 2.0


@dataclass(frozen=True)
class Bernoulli(Family):
    name = "bernoulli"
    kind = losses.BERNOULLI
    effect = "log odds"
    ratio = "odds ratio"
    is_discrete, is_linear, has_dispersion = True, False, False
    remedies: ClassVar = {
        "calibration": "Look for mislabelled rows, pass interactions=True, or write the link in your own model.",
        "serial": TEMPER,
    }
    # Any steepness fits separable classes. With no class in between, chains would rarely pass to the largest and back.
    slab_classes = (
        *DEFAULT_CLASSES[:-1],
        DEFAULT_CLASSES[-1]._replace(size=2.0, weight=0.5),
        DEFAULT_CLASSES[-1]._replace(weight=3e-4),
    )

    def check_response(self, y: Floats) -> None:
        require(np.isin(y, (0, 1)), y, "y must be 0 or 1 for family='bernoulli'")

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        centre = special.logit(_share(y, weight)) - np.average(offset, weights=weight)
        return Scales(float(centre), 5 * _UNIT, 1.0, 0.0, _UNIT)

    def effective_rows(self, y: Floats, weight: Floats) -> float:
        """A yes or a no says less than a number does."""
        return float(weight.sum()) * _share(y, weight) * (1 - _share(y, weight))

    def distribution(self, predictor: Any, scale: Any, shape: Any) -> tuple[Any, dict[str, Any]]:
        return pm.Bernoulli, {"logit_p": predictor}

    def law(self, predictor: Any, scale: Any, shape: Any) -> Any:
        return stats.bernoulli(np.clip(special.expit(predictor), 1e-300, 1 - 1e-16))

    def inverse_link(self, predictor: Any) -> Any:
        return special.expit(predictor) if isinstance(predictor, np.ndarray) else pm.math.sigmoid(predictor)

    def log_likelihood(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> Floats:
        return special.log_expit((2 * y - 1) * predictor)

    def working_residual(self, y: Floats, predictor: Floats) -> tuple[Floats, Floats]:
        chance = special.expit(predictor)
        return y - chance, chance * (1 - chance)


def _share(y: Floats, weight: Floats) -> float:
    return float((weight @ y + 0.5) / (weight.sum() + 1))
