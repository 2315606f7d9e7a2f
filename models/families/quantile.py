"""The pinball loss."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pymc as pm
from scipy import stats

from ...samplers.additive.kernels import loss
from ...samplers.additive.kernels.jit import Floats
from ..arguments import check_probability
from .base import TEMPER, Family, Scales, Shape, location_scales


@dataclass(frozen=True)
class Quantile(Family):
    """The asymmetric Laplace law whose log density is minus the pinball loss over the scale."""

    quantile: float = np.nan

    name = "quantile"
    kind = loss.QUANTILE
    remedies: ClassVar = {"calibration": "Pass interactions=True, or a larger `dictionary`.", "serial": TEMPER}

    def __post_init__(self) -> None:
        object.__setattr__(self, "quantile", check_probability("quantile", self.quantile))

    @property
    def level(self) -> float:
        return self.quantile

    @property
    def shape(self) -> Shape:
        return Shape(self.quantile)

    @property
    def exponent(self) -> float:
        """The loss is no model of the noise, and at full power it is too sure: three times in variance at level 0.9.

        This power gives the posterior the estimator's sampling variance when the noise is normal.
        """
        return float(stats.norm.pdf(stats.norm.ppf(self.quantile)) ** 2 / self._rate**2)

    @property
    def _kappa(self) -> float:
        return (self.quantile / (1 - self.quantile)) ** 0.5

    @property
    def _rate(self) -> float:
        return (self.quantile * (1 - self.quantile)) ** 0.5

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        return location_scales(y - offset, weight, self.quantile)

    def distribution(self, predictor: Any, scale: Any, shape: Any) -> tuple[Any, dict[str, Any]]:
        return pm.AsymmetricLaplace, {"kappa": self._kappa, "mu": predictor, "b": self._rate / scale}

    def law(self, predictor: Any, scale: Any, shape: Any) -> Any:
        return stats.laplace_asymmetric(self._kappa, predictor, scale / self._rate)

    def probability_range(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats]:
        """The loss claims only which side y falls on."""
        return np.where(y <= predictor, 0.0, self.quantile), np.where(y < predictor, self.quantile, 1.0)
