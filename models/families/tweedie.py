"""Amounts that are often zero: a Poisson number of gamma amounts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pymc as pm
from scipy import special, stats

from ...samplers.additive.kernels import loss
from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.kernels.loss import Loss
from ..tables.vectors import require
from .arrays import functions_for
from .base import TEMPER, LogLinkFamily, Scales, Shape, log_ceiling

_LEAST_POWER, _MOST_POWER = 1.05, 1.95
_TERMS = 48


class CompoundPoisson(NamedTuple):
    """The sum of a Poisson number, of mean `rate`, of gamma amounts of shape `size` and scale `step`."""

    rate: Any
    size: Any
    step: Any

    def logpdf(self, y: Any) -> Any:
        """At 0, it is the log probability."""
        xp = functions_for(y, *self)
        amount, size = xp.where(y > 0, y, self.step) / self.step, xp.array(self.size)[..., None]
        log_ratio = np.log(self.rate) + self.size * np.log(amount)
        counts, stride = _counts_around(
            np.exp((log_ratio - self.size * np.log(self.size)) / (1 + self.size)), self.size
        )
        terms = counts * log_ratio[..., None] - xp.gammaln(counts + 1) - xp.gammaln(counts * size)
        positive = xp.logsumexp(terms, axis=-1) + np.log(stride / (amount * self.step)) - amount
        return xp.where(y > 0, positive, 0) - self.rate

    def pmf(self, y: float) -> Floats:
        return np.exp(-self.rate) * (y == 0)

    def cdf(self, y: Floats) -> Floats:
        counts = _counts_around(self.rate, 0)[0]
        below = special.gammainc(counts * np.asarray(self.size)[..., None], (y / self.step)[..., None])
        chances = stats.poisson.pmf(counts, self.rate[..., None])
        return np.exp(-self.rate) - np.expm1(-self.rate) * (chances * below).sum(axis=-1) / (
            chances.sum(axis=-1) + 1e-300
        )

    def rvs(self, size: tuple[int, ...], random_state: np.random.Generator) -> Floats:
        return random_state.gamma(random_state.poisson(np.minimum(self.rate, 1e15), size) * self.size, self.step)


def _counts_around(peak: Any, size: Any) -> tuple[Any, Any]:
    """The counts that matter to a series. A long one is smooth, so every few terms give its sum."""
    xp = functions_for(peak)
    stride = xp.maximum(xp.floor(0.5 * np.sqrt(peak / (1 + size))), 1)
    first = xp.maximum(xp.floor(peak) - _TERMS // 2 * stride, 1)
    return first[..., None] + stride[..., None] * np.arange(_TERMS), stride


@dataclass(frozen=True)
class Tweedie(LogLinkFamily):
    """The variance is σ²m²(μ/m)^power. The `typical` amount m keeps σ free of y's units."""

    power: float | None = None
    typical: float = 1.0

    name = "tweedie"
    kind = loss.TWEEDIE
    has_ties = True
    remedies: ClassVar = dict.fromkeys(
        ("extremes", "zeros", "calibration"),
        "Leave `power` to be learned, or model whether y is 0 with the classifier, and the amounts apart.",
    ) | {"serial": TEMPER}

    def __post_init__(self) -> None:
        if self.power is not None and not (isinstance(self.power, Real) and _LEAST_POWER <= self.power <= _MOST_POWER):
            raise ValueError(
                f"`power` must lie from {_LEAST_POWER} to {_MOST_POWER}, not at {self.power!r}. For 1 use "
                "family='poisson', and for 2 family='gamma'."
            )

    @property
    def shape(self) -> Shape:
        return Shape(float(self.power)) if self.power else Shape(1.5, _LEAST_POWER, 0.3, "power", _MOST_POWER)

    def check_response(self, y: Floats) -> None:
        require(y >= 0, y, "y must not be negative for family='tweedie'")

    def fitted_to(self, y: Floats, weight: Floats, groups: Callable[[], Integers]) -> Self:
        if not y.any():
            raise ValueError("y is 0 in every row, and family='tweedie' needs some positive amounts.")
        return replace(self, typical=float(np.average(y, weights=weight * (y > 0))))

    def effective_rows(self, y: Floats, weight: Floats) -> float:
        return float(weight @ (y > 0) + 1)

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        centre = np.log(weight @ y) - special.logsumexp(offset, b=weight)
        # With few claims, σ² is about twice the root of the rows for each.
        spread = 2 * float(weight.sum() / (weight @ (y > 0))) ** 0.5
        return Scales(float(centre), 5.0, 1e-3, spread, 1.0, log_ceiling(2 * y, offset))

    def for_kernels(self, loss: Loss) -> Loss:
        y, is_positive = loss.response / self.typical, loss.response > 0
        table = np.array(
            [np.log(y[is_positive]), 2 * np.log(loss.root_precision[is_positive]), loss.weight[is_positive]]
        )
        return loss._replace(response=y, baseline=loss.baseline - np.log(self.typical), table=table)

    def law(self, predictor: Any, scale: Any, shape: Any) -> CompoundPoisson:
        rate = np.exp((2 - shape) * (predictor - np.log(self.typical))) / (scale**2 * (2 - shape))
        size = (2 - shape) / (shape - 1)
        return CompoundPoisson(rate, size, np.exp(predictor) / (rate * size))

    def log_density(self, y: Any, predictor: Any, scale: Any, shape: Any) -> Any:
        return self.law(predictor, scale, shape).logpdf(y)

    def random(self, predictor: Any, scale: Any, shape: Any, size: Any, *beside_y: Any) -> Any:
        law = self.law(predictor, scale, shape)
        count: Any = pm.Poisson.dist(pm.math.minimum(law.rate, 1e15), size=size)
        return (count > 0) * pm.Gamma.dist(pm.math.maximum(count, 1) * law.size, 1 / law.step)

    def risk(self, y: Any, predictor: Any, scale: Any, shape: Any) -> Any:
        """Half the deviance, since the density's series is dear."""
        law, own = self.law(predictor, scale, shape), (y / self.typical) ** (2 - shape) / (scale**2 * (2 - shape))
        return law.rate + y / law.step - own * (1 + law.size)

    def probability_range(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats]:
        upper = self.law(predictor, scale, shape).cdf(y)
        return upper * (y > 0), upper
