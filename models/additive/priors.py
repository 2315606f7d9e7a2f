"""Priors on the coefficients, and their union with the prior on models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ...samplers.additive.kernels.design import (
    BASE,
    CATEGORY,
    FORM,
    MARGINS,
    MAX_ORDER,
    MONOTONE,
    SHAPE,
    Design,
    block_widths,
)
from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.kernels.pairs import MOST_DEGREE, pair_block, pair_shape
from ...samplers.additive.kernels.prior import Prior
from ...samplers.additive.law import WeightedSets
from ..arguments import check_positive
from ..slabs import PAIR_CLASSES, WEAK_ROUGH_CLASS, SlabClass

DEFAULT_MAX_SIZE = 50
_SIZE_RATIO = 0.99
_ORDER_RATIO = 0.8
_ROWS_FOR_BOLDNESS, _STAND_INS_FOR_BOLDNESS, _LEAST_BOLDNESS = 50, 2, 1e-5
_BALL_CLASS = SlabClass(1.0, linear=0.3)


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
    usual_functions : int
        If not 0, a column with more functions than this spreads the same fall in weight over all of them.
    """

    size_ratio: float
    crowding: float
    order_ratio: float
    normalized: bool
    by_class: bool
    boldness: float = 1.0
    copies: Sequence[Sequence[int]] = ()
    usual_functions: int = 0


class PairPrior(NamedTuple):
    """The prior on pairs, given S. Of M possible pairs, each set of t has the weight w_t / C(M, t), normalised over t.

    Attributes
    ----------
    allowed : pairs of positions
        The only ones possible, or none if all are.
    none, ratio, cap : float, float, int
        w_0 is `none`, and w_t is ``ratio**t`` up to the cap.
    degree : int
        The most margins of a curve.
    """

    allowed: Sequence[Sequence[int]]
    none: float
    ratio: float
    classes: Sequence[SlabClass] = PAIR_CLASSES
    cap: int = 30
    degree: int = MOST_DEGREE


def pair_prior(allowed: Sequence[Sequence[int]], columns: int, rows: float, outputs: int) -> PairPrior:
    # Among many columns, some pairs always fit the noise of a few rows, and chains would linger in them.
    # With several outputs, an idle pair also makes every move far dearer.
    wariness = 1.0 if allowed else min(outputs + columns / rows, 4.0)
    prior = PairPrior(allowed, 6 * wariness, 0.85 / wariness)
    # Each output lengthens the state, and a pair's block.
    cap = min(prior.cap, max(prior.cap // outputs, len(allowed), 4))
    return prior if outputs == 1 else prior._replace(cap=cap, degree=3)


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
    classes : sequence of SlabClass, optional
        By default, those of the family. ``[SlabClass(1.0)]`` makes every coefficient N(0, scale²).
    boldness : float, optional
        With weights w, the first class's share is Beta(w₁, boldness · Σ_{c > 1} w_c), and the others divide the rest as
        Dirichlet(w₂, …). So a small value asks for firm evidence before any effect leaves the first class. It is 1
        for your own classes. For the default ones, it is small only for very few rows among very many columns, or
        where p > n and the columns are strongly correlated.
    """

    scale: float | None = None
    classes: Sequence[SlabClass] | None = None
    boldness: float | None = None

    def __post_init__(self) -> None:
        if self.scale is not None:
            check_positive("scale", self.scale)
        if self.boldness is not None:
            check_positive("boldness", self.boldness)
        if self.classes is None:
            return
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


def resolve_prior(
    prior: GaussianSlab | UniformBall, default_classes: Sequence[SlabClass], rows: float, columns: int, stand_ins: float
) -> tuple[GaussianSlab | UniformBall, float]:
    """The prior with its classes filled in, and its boldness."""
    if isinstance(prior, UniformBall):
        return prior, 1.0
    if prior.classes is not None:
        return prior, float(prior.boldness or 1)
    # Among thousands of columns, some curve or steep line happens to fit what a few rows leave unexplained.
    # Where many columns measure the same things, as genes do, many lines predict better than such a lucky few.
    wariness = (_ROWS_FOR_BOLDNESS * np.log1p(columns / rows) / rows) ** 3 + (stand_ins / _STAND_INS_FOR_BOLDNESS) ** 3
    boldness = prior.boldness or max(1 / (1 + wariness), _LEAST_BOLDNESS)
    classes = *default_classes[:-1], *[WEAK_ROUGH_CLASS] * bool(2 * columns < rows), default_classes[-1]
    return GaussianSlab(prior.scale, classes, prior.boldness), float(boldness)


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


def tabulate_prior(
    prior: GaussianSlab | UniformBall,
    unit: float,
    design: Design,
    forced: Sequence[int],
    models: ModelPrior,
    max_size: int,
    pairs: PairPrior | None,
    outputs: int,
) -> Prior:
    """The tables of the joint prior π(m, θ), as the sampler reads them."""
    is_ball = isinstance(prior, UniformBall)
    layout = design.layout
    classes = [_BALL_CLASS] if is_ball else list(prior.classes or ())
    pair_classes = [] if pairs is None else [_BALL_CLASS] if is_ball else list(pairs.classes)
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

    margins = layout[:, MARGINS] * np.where(layout[:, FORM] == CATEGORY, -1, 1)
    log_pairs, pair_width, pair_top = _pair_tables(pairs, margins, cap + len(forced))
    widths = block_widths(layout)
    most = widths[is_forced > 0].sum() + np.sort(widths[optional])[::-1][:cap].sum() + (len(log_pairs) - 1) * pair_width
    dimensions, top = np.arange(most * outputs + 1), max(int(max_order.max()), pair_top, 1)
    size, decay, knee, weight, _ = np.array(classes + pair_classes, dtype=float).T
    sd = unit * size[:, None] / np.hypot(1, np.arange(top) / knee[:, None]) ** decay[:, None]
    # The ball's density over the ridge's at zero, where the ridge has standard deviation C / 2.
    log_ball = gammaln(dimensions + 1) + dimensions * np.log(np.sqrt(2 * np.pi) / 4)
    log_orders = [_log_order(classes, top, models), _log_order(pair_classes, top, model_prior(None, None, 1))]
    return Prior(
        base=layout[:, BASE].astype(np.int64),
        max_order=max_order,
        forced=is_forced,
        log_weight=log_weight,
        log_size=np.append(log_size, -np.inf),
        log_order=np.concatenate(log_orders, axis=1),
        concentration=weight[: len(classes)].copy(),
        boldness=np.array([models.boldness]),
        precision=sd**-2,
        log_dimension=log_ball if is_ball else np.zeros(len(dimensions)),
        radius=np.array([prior.radius if is_ball else np.inf], dtype=float),
        margins=margins.astype(np.int64),
        allowed=np.array(sorted(pair_block(len(layout), *pair) for pair in (pairs.allowed if pairs else ())), np.int64),
        pair_concentration=weight[len(classes) :].copy(),
        log_pairs=np.append(log_pairs, -np.inf),
        log_pair_totals=np.logaddexp.accumulate(log_pairs),
        stamp=design.stamp,
        monotone=(layout[:, SHAPE] == MONOTONE).astype(np.int64),
        outputs=np.array([outputs]),
    )


def _pair_tables(pairs: PairPrior | None, margins: Integers, most_active: int) -> tuple[Floats, int, int]:
    """The log weight of each number of pairs, and the most functions and the highest order that one can have."""
    if pairs is None:
        return np.zeros(1), 0, 0
    pairing, kinds = min(np.count_nonzero(margins), most_active), np.unique(margins[margins != 0]).tolist()
    log_pairs = np.log(pairs.ratio) * np.arange(min(pairs.cap, len(pairs.allowed) or pairing * (pairing - 1) // 2) + 1)
    log_pairs[0] = np.log(pairs.none)
    shapes = [pair_shape(first, second) for first in kinds for second in kinds]
    return log_pairs, max(base + top - 1 for base, top in shapes), max(top for _, top in shapes)


def _log_order(classes: Sequence[SlabClass], top: int, models: ModelPrior) -> Floats:
    """Normalised, the law on orders gives a column with few functions the same prior odds as any other."""
    table = np.full((top + 1, len(classes), top + 1), -np.inf)
    for highest in range(1, top + 1):
        pace = min(models.usual_functions / highest, 1) or 1
        weights = np.log(models.order_ratio) * pace * np.arange(1, highest + 1)
        table[highest, :, 1 : highest + 1] = weights - models.normalized * np.logaddexp.reduce(weights)
        if models.by_class and highest > 1:
            linear = np.array([slab.linear for slab in classes])
            with np.errstate(divide="ignore"):
                table[highest, :, 1] = np.log(linear)
                table[highest, :, 2 : highest + 1] = (
                    np.log1p(-linear)[:, None] + weights[1:] - np.logaddexp.reduce(weights[1:])
                )
    return table
