"""Priors on the coefficients, and their union with the prior on models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ...samplers.additive.design import BASE, MAX_ORDER, block_widths
from ...samplers.additive.jit import Floats, Integers
from ...samplers.additive.prior import Prior, WeightedSets
from .arguments import check_positive

DEFAULT_MAX_SIZE = 50
_SIZE_RATIO = 0.99
_ORDER_RATIO = 0.8
_ROWS_FOR_BOLDNESS = 50


class SlabClass(NamedTuple):
    """One kind of effect.

    Coefficient k has the standard deviation ``scale * size / (1 + ((k - 1) / knee)**2) ** (decay / 2)``.

    Attributes
    ----------
    size, decay, knee : float
    weight : float
        The class's Dirichlet concentration.
    linear : float
        The prior probability of order 1, unless `beta` is given.
    """

    size: float
    decay: float = 0.0
    knee: float = 1.0
    weight: float = 1.0
    linear: float = 0.0


DEFAULT_CLASSES = (
    SlabClass(0.2, linear=1.0, weight=1.0),
    SlabClass(0.55, linear=1.0, weight=1.0),
    SlabClass(0.2, decay=3.0, knee=3.0, weight=0.5),
    SlabClass(0.4, decay=3.0, knee=3.0, weight=0.5),
    SlabClass(0.5, decay=3.0, knee=1.5, weight=0.5),
    SlabClass(0.2, decay=1.0, knee=12.0, weight=0.05),
    SlabClass(12.0, decay=4.0, knee=1.0, weight=0.03, linear=0.3),
)
# Any steepness fits separable classes. With no class in between, chains would rarely pass to the largest and back.
BINARY_CLASSES = (
    *DEFAULT_CLASSES[:-1],
    DEFAULT_CLASSES[-1]._replace(size=2.0, weight=0.5),
    DEFAULT_CLASSES[-1]._replace(weight=3e-4),
)


class ModelPrior(NamedTuple):
    """The prior on models: P(S) ∝ size_ratio^|S| · exp(-crowding · |S|²) / C(p, |S|), and order_ratio^m for order m.

    Attributes
    ----------
    size_ratio, crowding, order_ratio : float
    normalized : bool
        Whether each active covariate's law on orders sums to 1.
    by_class : bool
        Whether order 1 has the probability that the slab class gives it.
    boldness : float
        See `GaussianSlab`.
    copies : groups of positions
        The columns of a group share the weight of one among the sets of each size.
    """

    size_ratio: float
    crowding: float
    order_ratio: float
    normalized: bool
    by_class: bool
    boldness: float = 1.0
    copies: Sequence[Sequence[int]] = ()


def model_prior(alpha: float | None, beta: float | None, rows: float) -> ModelPrior:
    """The paper's α^(-|S|) / C(p, |S|) · β^(-d), with the default in place of either that is not given."""
    # Among very many columns, some large set always fits the noise. Crowding keeps the chain out of such sets.
    size = (_SIZE_RATIO, 0.5 / rows) if alpha is None else (1 / check_positive("alpha", alpha), 0.0)
    order_ratio = _ORDER_RATIO if beta is None else 1 / check_positive("beta", beta)
    return ModelPrior(*size, order_ratio, normalized=alpha is None or beta is None, by_class=beta is None)


@dataclass(frozen=True)
class GaussianSlab:
    """Independent normal coefficients, the default prior.

    Each active covariate belongs to a class c, and θ_jk has the standard deviation that `SlabClass` gives. The classes'
    shares are learned, so the data say whether effects tend to be weak or strong, straight or curved.

    Parameters
    ----------
    scale : float, optional
        The size expected of the whole function, in y's units (on the link scale for counts and classes). The ready
        model and the estimators take it from y by default. A `SparseAdditive` term needs it.
    classes : sequence of SlabClass
        ``[SlabClass(1.0)]`` makes every coefficient N(0, scale²).
    boldness : float, optional
        With weights w, the first class's share is Beta(w₁, boldness · Σ_{c > 1} w_c), and the others divide the rest as
        Dirichlet(w₂, …). So a small value asks for firm evidence before any effect leaves the first class. It is 1
        for your own classes. For the default ones, it is 1 / (1 + (50 log(1 + p/n) / n)³), which is small only for
        very few rows among very many columns.
    """

    scale: float | None = None
    classes: Sequence[SlabClass] = DEFAULT_CLASSES
    boldness: float | None = None

    def __post_init__(self) -> None:
        if self.scale is not None:
            check_positive("scale", self.scale)
        if self.boldness is not None:
            check_positive("boldness", self.boldness)
        if len(self.classes) == 0 or not all(isinstance(slab, SlabClass) for slab in self.classes):
            raise ValueError("`classes` must be a non-empty sequence of SlabClass.")
        for slab in self.classes:
            check_positive("size", slab.size)
            check_positive("knee", slab.knee)
            check_positive("weight", slab.weight)
            if not (0 <= slab.linear <= 1 and 0 <= slab.decay <= 10):
                raise ValueError(f"`linear` must lie in [0, 1] and `decay` in [0, 10], unlike in {slab}.")


@dataclass(frozen=True)
class UniformBall:
    """The paper's prior: the d coefficients of a model are uniform on the ℓ1 ball, with density d! / (2C)^d.

    Parameters
    ----------
    radius : float
        C, in y's units. The intercept lies outside the ball.
    """

    radius: float

    def __post_init__(self) -> None:
        check_positive("radius", self.radius)


def prior_for_family(prior: GaussianSlab | UniformBall | None, family: str) -> GaussianSlab | UniformBall:
    prior = GaussianSlab() if prior is None else prior
    if family == "bernoulli" and isinstance(prior, GaussianSlab) and tuple(prior.classes) == DEFAULT_CLASSES:
        return replace(prior, classes=BINARY_CLASSES)
    return prior


def prior_unit(prior: GaussianSlab | UniformBall, default: float | None) -> float:
    """The size that the prior expects of the function."""
    if isinstance(prior, UniformBall):
        return prior.radius / 2
    if not isinstance(prior, GaussianSlab):
        raise TypeError(f"`prior` must be a GaussianSlab or a UniformBall, not {prior!r}.")
    scale = prior.scale or default
    if scale is None:
        raise ValueError(
            "A term cannot see y, so its `prior` needs a scale: GaussianSlab(scale=...), with about the standard "
            "deviation that you expect of the term."
        )
    return float(scale)


def prior_boldness(prior: GaussianSlab | UniformBall, rows: float, columns: int) -> float:
    if isinstance(prior, UniformBall):
        return 1.0
    # Among thousands of columns, some curve or steep line happens to fit what a few rows leave unexplained.
    default = 1 / (1 + (_ROWS_FOR_BOLDNESS * np.log1p(columns / rows) / rows) ** 3)
    return float(prior.boldness or (default if tuple(prior.classes) in (DEFAULT_CLASSES, BINARY_CLASSES) else 1))


def tabulate_prior(
    prior: GaussianSlab | UniformBall,
    unit: float,
    layout: Integers,
    forced: Sequence[int],
    models: ModelPrior,
    max_size: int,
) -> Prior:
    """The tables of the joint prior π(m, θ), as the sampler reads them."""
    is_ball = isinstance(prior, UniformBall)
    classes = [SlabClass(1.0, linear=0.3)] if is_ball else prior.classes
    max_order, is_forced = layout[:, MAX_ORDER].astype(np.int64), np.zeros(len(layout), np.int64)
    is_forced[list(forced)] = 1
    optional = (max_order > 0) & (is_forced == 0)
    cap = min(max_size, int(optional.sum()))
    sizes = np.arange(cap + 1)
    log_weight = np.zeros(len(layout))
    for group in models.copies:
        log_weight[list(group)] = -np.log(len(group))
    log_sets = WeightedSets(log_weight[optional], cap).log_totals
    log_size = sizes * np.log(models.size_ratio) - models.crowding * sizes**2 - log_sets

    widths = block_widths(layout)
    dimensions = np.arange(widths[is_forced > 0].sum() + np.sort(widths[optional])[::-1][:cap].sum() + 1)
    top = max(int(max_order.max()), 1)
    size, decay, knee, weight, _ = np.array(classes, dtype=float).T
    sd = unit * size[:, None] / np.hypot(1, np.arange(top) / knee[:, None]) ** decay[:, None]
    # The ball's density over the ridge's at zero, where the ridge has standard deviation C / 2.
    log_ball = gammaln(dimensions + 1) + dimensions * np.log(np.sqrt(2 * np.pi) / 4)
    return Prior(
        base=layout[:, BASE].astype(np.int64),
        max_order=max_order,
        forced=is_forced,
        log_weight=log_weight,
        log_size=np.append(log_size, -np.inf),
        log_order=_log_order(classes, top, models),
        concentration=np.ascontiguousarray(weight),
        boldness=np.array([models.boldness]),
        precision=sd**-2,
        log_dimension=log_ball if is_ball else np.zeros(len(dimensions)),
        radius=np.array([prior.radius if is_ball else np.inf], dtype=float),
    )


def _log_order(classes: Sequence[SlabClass], top: int, models: ModelPrior) -> Floats:
    """Normalised, the law on orders gives a column with few functions the same prior odds as any other."""
    table = np.full((top + 1, len(classes), top + 1), -np.inf)
    for highest in range(1, top + 1):
        weights = np.log(models.order_ratio) * np.arange(1, highest + 1)
        table[highest, :, 1 : highest + 1] = weights - models.normalized * np.logaddexp.reduce(weights)
        if models.by_class and highest > 1:
            linear = np.array([slab.linear for slab in classes])
            with np.errstate(divide="ignore"):
                table[highest, :, 1] = np.log(linear)
                table[highest, :, 2 : highest + 1] = (
                    np.log1p(-linear)[:, None] + weights[1:] - np.logaddexp.reduce(weights[1:])
                )
    return table
