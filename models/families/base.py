"""What every family provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np
import pymc as pm

from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.kernels.loss import Loss
from ..slabs import DEFAULT_CLASSES, SlabClass
from ..tables.vectors import read_vector

# Below this share of y's spread, a noise level would drown the Gram matrices in rounding error.
SCALE_FLOOR = 1e-5
TEMPER = "Pass family='{family}+tempered'."


class Scales(NamedTuple):
    """What the defaults take from y.

    Attributes
    ----------
    offset, intercept_sd : float
        The intercept's normal prior. With an sd of 0, it is fixed.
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
    """A second parameter of the noise, or a vector of them, as in `Loss`. With a `spread` it is learned."""

    value: Any = 0.0
    floor: float = 0.0
    spread: float = 0.0
    name: str = "shape"
    ceiling: float = math.inf


@dataclass(frozen=True)
class Family(ABC):
    """A likelihood of a predictor, a scale and a shape.

    Its dataclass fields are the options that users give it, and what it has taken from y.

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
    has_trials : bool
        Whether a row's precision is its number of trials.
    has_ties : bool
        Whether separate rows often share their y, however many values it has.
    multiplies : bool
        Whether effects multiply, so that they tend to follow a skewed column's logarithm.
    beside_y : tuple of str
        The further columns of the response, if it is an (n, k) array whose first column is y.
    signature : str or None
        Of its PyMC distribution, if the predictor or the shape has an axis of its own.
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
    has_trials: ClassVar[bool] = False
    has_ties: ClassVar[bool] = False
    multiplies: ClassVar[bool] = False
    beside_y: ClassVar[tuple[str, ...]] = ()
    signature: ClassVar[str | None] = None

    @abstractmethod
    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales: ...

    def distribution(self, predictor: Any, scale: Any, shape: Any) -> tuple[Any, dict[str, Any]] | None:
        """The PyMC distribution of `transform` of y, and its arguments, if it has one."""
        return None

    def law(self, predictor: Any, scale: Any, shape: Any) -> Any:
        """The same distribution, from SciPy. A family with none overrides the three methods that read it."""
        raise NotImplementedError

    def log_density(self, y: Any, predictor: Any, scale: Any, shape: Any) -> Any:
        """Of `transform` of y, in PyTensor."""
        return pm.logp(self.random(predictor, scale, shape, None), self.transform(y))

    def random(self, predictor: Any, scale: Any, shape: Any, size: Any, *beside_y: Any) -> Any:
        """A draw of `transform` of y, in PyTensor."""
        distribution, arguments = cast(Any, self.distribution(predictor, scale, shape))
        return distribution.dist(**arguments, size=size)

    def shape_prior(self) -> Any:
        """The PyMC variable of a shape that is learned."""
        value, floor, spread, name, ceiling = self.shape
        return positive_variable(name, pm.LogNormal.dist(np.log(value), spread), floor, ceiling)

    def derived(self, intercept: Any, shape: Any) -> dict[str, Any]:
        """Further variables for the trace."""
        return {}

    @property
    def contrasts(self) -> Floats | None:
        """For a predictor with an axis of classes, each one's weights on the term's outputs."""
        return None

    @property
    def shape(self) -> Shape:
        return Shape()

    @property
    def exponent(self) -> float:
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

    def for_labels(self, y: Any) -> Self:
        """The family, with what it needs in order to read a y like this one."""
        return self

    def fitted_to(self, y: Floats, weight: Floats, groups: Callable[[], Integers]) -> Self:
        """The family, with what it takes from the rows that count. `groups` numbers those rows by their X alone."""
        return self

    def read_response(self, y: Any, rows: int, entry: Any = None) -> Floats:
        if entry is not None:
            raise ValueError(f"`entry` is for survival times, and does not apply to family={self.name!r}.")
        self.check_response(response := read_vector(y, "y", rows))
        return response

    def read_offset(self, offset: Any, rows: int) -> Floats:
        return np.zeros(rows) if offset is None else read_vector(offset, "offset", rows)

    def for_kernels(self, loss: Loss) -> Loss:
        """Add what its kind needs to a loss that holds the response and the baseline as they are."""
        return loss

    def check_response(self, y: Floats) -> None:  # noqa: B027
        """Refuse values that the family cannot have."""

    def effective_rows(self, y: Floats, weight: Floats) -> float:
        """How many rows the default prior on |S| counts."""
        return float(weight.sum()) * self.exponent

    def transform(self, y: Any) -> Any:
        return y

    def untransform(self, values: Any) -> Any:
        return values

    def log_jacobian(self, y: Any) -> Any:
        return 0.0

    def inverse_link(self, predictor: Any) -> Any:
        return predictor

    def mean(self, predictor: Any, scale: Any, shape: Any) -> Any:
        """What is predicted: the mean, the probability or the quantile."""
        return self.inverse_link(predictor)

    def canonical(self, y: Floats) -> Floats:
        """The response, free of any choice of names."""
        return y

    def in_users_units(self, y: Floats) -> Floats:
        return y

    def as_number(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats, Floats]:
        """One number a row for y, for its fitted value and for its residual, by which to judge the rows' order."""
        return y, self.inverse_link(predictor), self.working_residual(y, predictor, scale, shape)[0]

    def replicate(self, y: Floats, predictor: Floats, scale: Any, shape: Any, rng: np.random.Generator) -> Floats:
        """A new y for each draw, at rows that had this one."""
        return self.untransform(self.law(predictor, scale, shape).rvs(size=predictor.shape[:2], random_state=rng))

    def working_residual(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats]:
        """A residual, and the slope by which to divide it to put it on the predictor's scale."""
        return self.transform(y) - predictor, np.ones(len(y))

    def log_likelihood(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> Floats:
        """Each row's term in the log posterior."""
        law = self.law(predictor, scale, shape)
        density = law.logpmf(y) if self.is_discrete else law.logpdf(self.transform(y)) + self.log_jacobian(y)
        return self.exponent * density

    def risk(self, y: Any, predictor: Any, scale: Any, shape: Any) -> Any:
        """The loss whose mean over the rows a trace stores: minus the log likelihood."""
        if isinstance(predictor, np.ndarray):
            return -self.log_likelihood(y, predictor, scale, shape)
        return -self.exponent * (self.log_density(y, predictor, scale, shape) + self.log_jacobian(y))

    def probability_range(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats]:
        """P(Y < y) and P(Y ≤ y)."""
        law = self.law(predictor, scale, shape)
        upper = law.cdf(self.transform(y))
        return law.cdf(y - 1) if self.is_discrete else upper, upper


def positive_variable(name: str, prior: Any, floor: float, ceiling: float = math.inf) -> Any:
    """On the log scale, as the kernels hold it."""
    limits: Any = {"lower": floor} | ({"upper": ceiling} if ceiling < math.inf else {})
    return pm.Truncated(name, prior, **limits, default_transform=pm.distributions.transforms.log)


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
    is_linear, multiplies = False, True
    ratio = "mean ratio"

    def inverse_link(self, predictor: Any) -> Any:
        return np.exp(predictor)

    def working_residual(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats]:
        return y - np.exp(predictor), np.exp(predictor)
