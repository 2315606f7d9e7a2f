"""Effects and noise that multiply: the location families, applied to log y."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...samplers.additive.kernels.jit import Floats
from ..tables.vectors import require
from .base import Family, Scales, location_scales, log_ceiling
from .gaussian import Gaussian
from .student_t import LearnedStudentT


@dataclass(frozen=True)
class _OnLogScale(Family):
    effect = "log y"
    is_linear, multiplies = False, True
    ratio = "median ratio"

    def check_response(self, y: Floats) -> None:
        require(y > 0, y, f"y must be positive for family={self.name!r}")

    def transform(self, y: Any) -> Any:
        return np.log(y)

    def untransform(self, values: Any) -> Any:
        return np.exp(values)

    def log_jacobian(self, y: Any) -> Any:
        return -np.log(y)

    def inverse_link(self, predictor: Any) -> Any:
        return np.exp(predictor)


@dataclass(frozen=True)
class LogNormal(_OnLogScale):
    name = "lognormal"
    kind = Gaussian.kind
    is_location = True
    heavier = "log_student_t"
    remedies: ClassVar = Gaussian.remedies | {
        "outliers": "Correct them, or pass family='log_student_t' or family='{family}+trimmed'.",
        "tails": "Pass family='log_student_t', or use the estimator's family='auto'.",
    }
    distribution, law = Gaussian.distribution, Gaussian.law  # pyright: ignore[reportAssignmentType]

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        return location_scales(np.log(y) - offset, weight)._replace(ceiling=log_ceiling(y, offset))

    def mean(self, predictor: Any, scale: Any, shape: Any) -> Any:
        return np.exp(predictor + scale**2 / 2)


@dataclass(frozen=True)
class LogStudentT(_OnLogScale, LearnedStudentT):
    """It has no mean, so the median is predicted unless the residuals say how far the mean lies above it."""

    name = "log_student_t"

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        return location_scales(np.log(y) - offset, weight, 0.5)._replace(ceiling=log_ceiling(y, offset))
