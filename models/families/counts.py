"""Counts."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pymc as pm
from scipy import special, stats

from ...samplers.additive.kernels import loss
from ...samplers.additive.kernels.jit import Floats
from ...samplers.additive.kernels.loss import Loss
from ..tables.vectors import require
from .base import TEMPER, LogLinkFamily, Scales, log_ceiling

_TWO_PARTS = "model whether y is 0 with the classifier, and the other counts apart."


@dataclass(frozen=True)
class Poisson(LogLinkFamily):
    name = "poisson"
    kind = loss.POISSON
    ratio = "rate ratio"
    is_discrete, has_dispersion = True, False
    looser: ClassVar[str | None] = "negative_binomial"
    remedies: ClassVar = {
        **dict.fromkeys(("dispersion", "extremes", "calibration"), "Pass family='negative_binomial'."),
        "zeros": f"Pass family='negative_binomial', or {_TWO_PARTS}",
        "serial": TEMPER,
    }

    def check_response(self, y: Floats) -> None:
        require((y >= 0) & (y % 1 == 0), y, f"y must hold counts (0, 1, 2, ...) for family={self.name!r}")

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        centre = np.log(weight @ y + 0.5) - special.logsumexp(offset, b=weight)
        return Scales(float(centre), 5.0, 1.0, 0.0, 1.0, log_ceiling(2 * y, offset))

    def distribution(self, predictor: Any, scale: Any, shape: Any) -> tuple[Any, dict[str, Any]]:
        return pm.Poisson, {"mu": np.exp(predictor)}

    def law(self, predictor: Any, scale: Any, shape: Any) -> Any:
        return stats.poisson(np.exp(predictor))


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    """The variance is μ + σ²μ²."""

    name = "negative_binomial"
    kind = loss.NEGATIVE_BINOMIAL
    looser = None
    remedies: ClassVar = {
        **dict.fromkeys(("extremes", "calibration"), "Look for mistyped counts, or use the estimator's family='auto'."),
        "zeros": f"Use the estimator's family='auto', or {_TWO_PARTS}",
        "serial": TEMPER,
    }

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        return super().scales(y, weight, offset)._replace(scale_floor=1e-3, scale_spread=1.0)

    def for_kernels(self, loss: Loss) -> Loss:
        counts, member = np.unique(loss.response, return_inverse=True)
        return loss._replace(table=np.array([counts, np.bincount(member, loss.weight)]))

    def distribution(self, predictor: Any, scale: Any, shape: Any) -> tuple[Any, dict[str, Any]]:
        return pm.NegativeBinomial, {"mu": np.exp(predictor), "alpha": scale**-2}

    def law(self, predictor: Any, scale: Any, shape: Any) -> Any:
        return stats.nbinom(scale**-2, 1 / (1 + np.exp(predictor) * scale**2))
