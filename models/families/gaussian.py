"""The squared loss."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pymc as pm
from scipy import stats

from ...samplers.additive.kernels import loss
from ...samplers.additive.kernels.jit import Floats
from ..arguments import check_positive
from .base import Family, Scales, location_scales


@dataclass(frozen=True)
class Gaussian(Family):
    """Normal noise, whose level is learned unless the temperature `delta` fixes it."""

    delta: float | None = None

    name = "gaussian"
    kind = loss.GAUSSIAN
    is_location = True
    heavier, multiplied = "student_t+nu", "lognormal"
    remedies: ClassVar = {
        "outliers": "Correct them, or pass family='student_t' or family='{family}+trimmed'.",
        "tails": "Pass family='student_t+nu', or use the estimator's family='auto'.",
        "heap": "Pass family='{family}+capped'. With so many equal values, 'student_t' would collapse onto them.",
        "spread": "Pass family='{family}+spread', or use the estimator's family='auto'.",
        "serial": "Pass family='{family}+ar1', or use the estimator's family='auto'.",
    }

    def __post_init__(self) -> None:
        if self.delta is not None:
            object.__setattr__(self, "delta", check_positive("delta", self.delta))

    @property
    def caveat(self) -> str | None:
        fixed = "With `delta` fixed, the width of intervals follows delta and not the noise in y, and so does LOO."
        return fixed if self.delta else None

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        scales = location_scales(y - offset, weight)
        if self.delta:
            return scales._replace(scale_floor=float(weight.sum() / (2 * self.delta)) ** 0.5, scale_spread=0.0)
        return scales

    def distribution(self, predictor: Any, scale: Any, shape: Any) -> tuple[Any, dict[str, Any]]:
        return pm.Normal, {"mu": predictor, "sigma": scale}

    def law(self, predictor: Any, scale: Any, shape: Any) -> Any:
        return stats.norm(predictor, scale)
