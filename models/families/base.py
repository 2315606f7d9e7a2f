"""What every family provides."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...samplers.additive.kernels.jit import Floats
from ..slabs import DEFAULT_CLASSES, SlabClass

# Below this share of y's spread, a noise level would drown the Gram matrices in rounding error.
SCALE_FLOOR = 1e-5
TEMPER = "Pass family='{family}+tempered'."


class Scales(NamedTuple):
    """What the defaults take from y.

    Attributes
    ----------
    offset, intercept_sd : float
        The intercept's normal prior.
    scale_floor, scale_spread : float
        The noise scale's prior, as in `Loss`.
    unit : float
        The slab's scale.
    ceiling : float
        The predictor above which a predicted mean grows only linearly.
    """

    offset: float
    intercept_sd: float
    scale_floor: float
    scale_spread: float
    unit: float
    ceiling: float = math.inf


class Shape(NamedTuple):
    """A second parameter of the noise, as in `Loss`. With a `spread` it is learned, under its `name`."""

    value: float = 0.0
    floor: float = 0.0
    spread: float = 0.0
    name: str = "shape"


@dataclass(frozen=True)
class Family(ABC):
    """A likelihood of a predictor, a scale and a shape. Its dataclass fields are the options that users give it.

    Its methods take arrays and PyTensor variables alike, unless they are typed otherwise.

    Attributes
    ----------
    name : str
    kind : int
        Its loss in the kernels.
    effect : str
        What the additive function is an effect on.
    ratio : str or None
        What the exponential of a difference in it is called, if the link is a log or a logit.
    remedies : dict
        The tests of fit in noise/misfits.py that apply to it, each with what to tell the user if it fails.
    heavier, multiplied, looser : str or None
        The names of its neighbours, if it has them: with heavier tails, for log y, and with a variance that is learned.
    is_discrete, is_linear : bool
        Whether y is whole, and whether the predictor is itself what is predicted.
    is_location : bool
        Whether `transform` of y is the predictor plus noise, so that the noise can be modelled further.
    has_dispersion : bool
        Whether a row's precision divides its scale. If not, it multiplies the row's log likelihood.
    """

    name: ClassVar[str]
    kind: ClassVar[int]
    effect: ClassVar[str] = "y"
    ratio: ClassVar[str | None] = None
    remedies: ClassVar[dict[str, str]]
    slab_classes: ClassVar[tuple[SlabClass, ...]] = DEFAULT_CLASSES
    heavier: ClassVar[str | None] = None
    multiplied: ClassVar[str | None] = None
    looser: ClassVar[str | None] = None
    is_discrete: ClassVar[bool] = False
    is_linear: ClassVar[bool] = True
    is_location: ClassVar[bool] = False
    has_dispersion: ClassVar[bool] = True

    @abstractmethod
    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales: ...

    @abstractmethod
    def distribution(self, predictor: Any, scale: Any, shape: Any) -> tuple[Any, dict[str, Any]]:
        """The PyMC distribution of `transform` of y, and its arguments."""

    @abstractmethod
    def law(self, predictor: Any, scale: Any, shape: Any) -> Any:
        """The same distribution, from SciPy."""

    @property
    def shape(self) -> Shape:
        return Shape()

    @property
    def power(self) -> float:
        """The power of the likelihood in the posterior."""
        return 1.0

    @property
    def level(self) -> float | None:
        """The quantile that the predictor is, for a loss that is no model of the noise."""
        return None

    @property
    def caveat(self) -> str | None:
        """Why predictive widths may mislead."""
        return None

    def check_response(self, y: Floats) -> None:  # noqa: B027
        """Refuse values that the family cannot have."""

    def effective_rows(self, y: Floats, weight: Floats) -> float:
        """How many rows the default prior on |S| counts."""
        return float(weight.sum()) * self.power

    def transform(self, y: Any) -> Any:
        return y

    def untransform(self, values: Any) -> Any:
        return values

    def log_jacobian(self, y: Any) -> Any:
        return 0.0

    def inverse_link(self, predictor: Any) -> Any:
        return predictor

    def mean(self, predictor: Any, scale: Any) -> Any:
        """What is predicted: the mean, the probability or the quantile."""
        return self.inverse_link(predictor)

    def working_residual(self, y: Floats, predictor: Floats) -> tuple[Floats, Floats]:
        """A residual, and the slope by which to divide it to put it on the predictor's scale."""
        return self.transform(y) - predictor, np.ones(len(y))

    def log_likelihood(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> Floats:
        """Each row's term in the log posterior."""
        law = self.law(predictor, scale, shape)
        density = law.logpmf(y) if self.is_discrete else law.logpdf(self.transform(y)) + self.log_jacobian(y)
        return self.power * density

    def probability_range(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats]:
        """P(Y < y) and P(Y ≤ y)."""
        law = self.law(predictor, scale, shape)
        upper = law.cdf(self.transform(y))
        return law.cdf(y - 1) if self.is_discrete else upper, upper


def location_scales(values: Floats, weight: Floats, robust_level: float | None = None) -> Scales:
    """For noise that is added to the predictor. With a `robust_level`, outliers do not set the prior's scale."""
    centre = mean = float(np.average(values, weights=weight))
    spread = float(np.sqrt(np.average((values - mean) ** 2, weights=weight)))
    if robust_level:
        levels = [robust_level, 0.16, 0.84]
        centre, low, high = np.quantile(values, levels, weights=weight, method="inverted_cdf").tolist()
        spread = (high - low) / 2 or spread
    spread = max(spread, 1e-9 * abs(mean)) or 1e-9
    return Scales(centre, 5 * spread, SCALE_FLOOR * spread, spread, spread)


def log_ceiling(y: Floats, offset: Floats) -> float:
    """The largest rate seen. A few wild draws of a logarithm would otherwise make up the whole of a mean."""
    return float(np.max(np.log(y[y > 0]) - offset[y > 0])) if y.any() else float(-offset.mean())


@dataclass(frozen=True)
class LogLinkFamily(Family):
    """A family whose predictor is the logarithm of the mean."""

    effect = "log mean"
    ratio = "mean ratio"
    is_linear = False

    def inverse_link(self, predictor: Any) -> Any:
        return np.exp(predictor)

    def working_residual(self, y: Floats, predictor: Floats) -> tuple[Floats, Floats]:
        return y - np.exp(predictor), np.exp(predictor)
