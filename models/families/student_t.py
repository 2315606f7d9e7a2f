"""Noise with heavy tails."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pymc as pm
from scipy import stats

from ...samplers.additive.kernels import loss
from ...samplers.additive.kernels.jit import Floats
from .base import Family, Scales, Shape, location_scales
from .gaussian import Gaussian


@dataclass(frozen=True)
class StudentT(Family):
    """Student's noise with 4 degrees of freedom."""

    name = "student_t"
    kind = loss.STUDENT_T
    is_location = True
    remedies: ClassVar = {
        "coverage": "Use the estimator's family='auto', whose intervals follow the residuals.",
        "spread": Gaussian.remedies["spread"],
        "serial": Gaussian.remedies["serial"],
    }

    @property
    def shape(self) -> Shape:
        return Shape(4.0)

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        return location_scales(y - offset, weight, 0.5)

    def distribution(self, predictor: Any, scale: Any, shape: Any) -> tuple[Any, dict[str, Any]]:
        return pm.StudentT, {"nu": shape, "mu": predictor, "sigma": scale}

    def law(self, predictor: Any, scale: Any, shape: Any) -> Any:
        return stats.t(shape, predictor, scale)


@dataclass(frozen=True)
class LearnedStudentT(StudentT):
    """The same, with log ν normal about log 6, and ν over 2."""

    name = "student_t+nu"

    @property
    def shape(self) -> Shape:
        return Shape(6.0, floor=2.0, spread=1.0, name="nu")
