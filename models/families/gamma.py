"""Positive amounts whose noise is proportional to their mean."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pymc as pm
from scipy import stats

from ...samplers.additive.kernels import loss
from ...samplers.additive.kernels.jit import Floats
from ..tables.vectors import require
from .base import TEMPER, LogLinkFamily, Scales, location_scales, log_ceiling


@dataclass(frozen=True)
class Gamma(LogLinkFamily):
    """The scale is the coefficient of variation."""

    name = "gamma"
    kind = loss.GAMMA
    remedies: ClassVar = dict.fromkeys(
        ("extremes", "coverage", "spread", "calibration"), "Pass family='lognormal', or use the estimator's 'auto'."
    ) | {"serial": TEMPER}

    def check_response(self, y: Floats) -> None:
        require(y > 0, y, "y must be positive for family='gamma' (for amounts that can be 0, pass 'tweedie')")

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        unit = max(location_scales(np.log(y) - offset, weight).unit, 0.01)
        centre = float(np.log(np.average(y * np.exp(-offset), weights=weight)))
        return Scales(centre, 5 * unit, 1e-3 * unit, unit, unit, log_ceiling(y, offset))

    def distribution(self, predictor: Any, scale: Any, shape: Any) -> tuple[Any, dict[str, Any]]:
        return pm.Gamma, {"alpha": scale**-2, "beta": scale**-2 * np.exp(-predictor)}

    def law(self, predictor: Any, scale: Any, shape: Any) -> Any:
        return stats.gamma(scale**-2, scale=np.exp(predictor) * scale**2)
