"""The likelihoods of the ready model, each as a kernel loss, a PyMC distribution and a SciPy law."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
from scipy import special, stats

from ...samplers.additive import losses
from ...samplers.additive.jit import Floats
from .arguments import check_positive, check_probability

_KINDS = {
    "gaussian": losses.GAUSSIAN,
    "bernoulli": losses.BERNOULLI,
    "poisson": losses.POISSON,
    "negative_binomial": losses.NEGATIVE_BINOMIAL,
    "student_t": losses.STUDENT_T,
    "quantile": losses.QUANTILE,
}
_DEGREES_OF_FREEDOM = 4.0
_LOGIT_UNIT = 2.0
# Below this share of y's spread, a noise level would drown the Gram matrices in rounding error.
_SCALE_FLOOR = 1e-5


class Scales(NamedTuple):
    """What the defaults take from y: the priors of the intercept and of the noise scale, and the slab's scale."""

    offset: float
    intercept_sd: float
    scale_floor: float
    scale_spread: float
    unit: float


@dataclass(frozen=True)
class Family:
    """A likelihood. `quantile` belongs to the family of that name, and `delta` fixes the Gaussian's temperature."""

    name: str = "gaussian"
    quantile: float | None = None
    delta: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name not in _KINDS:
            raise ValueError(f"`family` must be one of {', '.join(map(repr, _KINDS))}, not {self.name!r}.")
        if self.name == "quantile":
            object.__setattr__(self, "quantile", check_probability("quantile", self.quantile))
        elif self.quantile is not None:
            raise ValueError(f"`quantile` needs family='quantile', not {self.name!r}.")
        if self.delta is not None:
            object.__setattr__(self, "delta", check_positive("delta", self.delta))
            if self.name != "gaussian":
                raise ValueError(
                    f"`delta` is the temperature of the squared loss, and does not apply to {self.name!r}."
                )

    @property
    def is_count(self) -> bool:
        return self.name in ("poisson", "negative_binomial")

    @property
    def is_discrete(self) -> bool:
        return self.is_count or self.name == "bernoulli"

    @property
    def power(self) -> float:
        """The power of the likelihood in the posterior.

        The quantile loss is no model of the noise, and at full power it is too sure of itself: three times in variance
        at the 0.9 level. This power gives the posterior the estimator's sampling variance when the noise is normal.
        """
        level = self.quantile
        return float(stats.norm.pdf(stats.norm.ppf(level)) ** 2 / (level * (1 - level))) if level else 1.0

    def read_response(self, y: Any, rows: int) -> Floats:
        values = _read_vector(y, "y", rows)
        if self.name == "bernoulli":
            _require(np.isin(values, (0, 1)), values, "y must be 0 or 1 for family='bernoulli'")
        elif self.is_count:
            _require(
                (values >= 0) & (values % 1 == 0), values, f"y must hold counts (0, 1, 2, ...) for family={self.name!r}"
            )
        return values

    def scales(self, y: Floats, weight: Floats) -> Scales:
        total, mean = float(weight.sum()), float(np.average(y, weights=weight))
        if self.name == "bernoulli":
            return Scales(
                float(special.logit((total * mean + 0.5) / (total + 1))), 5 * _LOGIT_UNIT, 1.0, 0.0, _LOGIT_UNIT
            )
        if self.is_count:
            floor, spread = (1.0, 0.0) if self.name == "poisson" else (1e-3, 1.0)
            return Scales(float(np.log(mean + 0.5 / total)), 5.0, floor, spread, 1.0)
        offset, spread = mean, float(np.sqrt(np.average((y - mean) ** 2, weights=weight)))
        if self.name != "gaussian":
            # Outliers must not set the scale of the prior.
            levels = [self.quantile or 0.5, 0.16, 0.84]
            offset, low, high = np.quantile(y, levels, weights=weight, method="inverted_cdf").tolist()
            spread = (high - low) / 2 or spread
        spread = max(spread, 1e-9 * abs(mean)) or 1e-9
        if self.delta:
            return Scales(offset, 5 * spread, (total / (2 * self.delta)) ** 0.5, 0.0, spread)
        return Scales(offset, 5 * spread, _SCALE_FLOOR * spread, spread, spread)

    def effective_rows(self, y: Floats, weight: Floats) -> float:
        """How many rows the default prior on |S| counts. A yes or a no says less than a number does."""
        total = float(weight.sum())
        share = (float(weight @ y) + 0.5) / (total + 1)
        return total * share * (1 - share) if self.name == "bernoulli" else total * self.power

    def loss(self, y: Floats, weight: Floats, scales: Scales) -> losses.Loss:
        shape = self.quantile or _DEGREES_OF_FREEDOM
        return losses.Loss(
            _KINDS[self.name],
            y,
            self.power * weight,
            scales.offset,
            scales.intercept_sd**-2,
            shape,
            scales.scale_floor,
            scales.scale_spread,
        )

    def distribution(self, predictor: Any, scale: Any) -> tuple[Any, dict[str, Any]]:
        """The PyMC distribution of y, and its arguments."""
        match self.name:
            case "bernoulli":
                return pm.Bernoulli, {"logit_p": predictor}
            case "poisson":
                return pm.Poisson, {"mu": pm.math.exp(predictor)}
            case "negative_binomial":
                return pm.NegativeBinomial, {"mu": pm.math.exp(predictor), "alpha": scale**-2}
            case "student_t":
                return pm.StudentT, {"nu": _DEGREES_OF_FREEDOM, "mu": predictor, "sigma": scale}
            case "quantile":
                kappa, rate = self._laplace()
                return pm.AsymmetricLaplace, {"kappa": kappa, "mu": predictor, "b": rate / scale}
        return pm.Normal, {"mu": predictor, "sigma": scale}

    def law(self, predictor: Any, scale: Any) -> Any:
        """The same distribution, from SciPy."""
        match self.name:
            case "bernoulli":
                return stats.bernoulli(np.clip(special.expit(predictor), 1e-300, 1 - 1e-16))
            case "poisson":
                return stats.poisson(np.exp(predictor))
            case "negative_binomial":
                return stats.nbinom(scale**-2, 1 / (1 + np.exp(predictor) * scale**2))
            case "student_t":
                return stats.t(_DEGREES_OF_FREEDOM, predictor, scale)
            case "quantile":
                kappa, rate = self._laplace()
                return stats.laplace_asymmetric(kappa, predictor, scale / rate)
        return stats.norm(predictor, scale)

    def _laplace(self) -> tuple[float, float]:
        """The asymmetric Laplace law whose log density is minus the pinball loss over the scale."""
        level = self.quantile or 0.5
        return (level / (1 - level)) ** 0.5, (level * (1 - level)) ** 0.5

    def log_likelihood(self, y: Floats, predictor: Floats, scale: Any) -> Floats:
        """Each row's term in the log posterior."""
        law = self.law(predictor, scale)
        return self.power * (law.logpmf(y) if self.is_discrete else law.logpdf(y))

    def inverse_link(self, predictor: Any) -> Any:
        """The probability, the mean or the quantile, for an array or a PyTensor variable."""
        if self.name == "bernoulli":
            return special.expit(predictor) if isinstance(predictor, np.ndarray) else pm.math.sigmoid(predictor)
        return np.exp(predictor) if self.is_count else predictor


def read_weights(sample_weight: Any, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    weight = _read_vector(sample_weight, "sample_weight", rows)
    _require(weight >= 0, weight, "sample_weight must not be negative")
    if not weight.any():
        raise ValueError("sample_weight is zero in every row, and needs at least one non-zero weight.")
    return weight


def _read_vector(given: Any, name: str, rows: int) -> Floats:
    array = np.asarray(given)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} should be a 1d array with one value per row, but its shape is {array.shape}.")
    if len(array) != rows:
        raise ValueError(f"X has {rows} rows, but {name} has {len(array)}.")
    if np.iscomplexobj(array):
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    try:
        values = np.where(pd.isna(array), np.nan, array.astype(object) if array.dtype.kind in "US" else array)
        values = values.astype(float).ravel()
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error
    values[np.ma.getmaskarray(given).ravel() if np.ma.isMaskedArray(given) else []] = np.nan
    _require(np.isfinite(values), values, f"{name} must not hold NaN or infinity")
    return values


def _require(holds: Any, values: Floats, rule: str) -> None:
    if not holds.all():
        row = int(np.argmin(holds))
        raise ValueError(f"{rule}, but row {row} has {values[row]:g}.")
