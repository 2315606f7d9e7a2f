"""Several classes, with an order or without. The response is each row's class, counted from 0."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import pymc as pm
from scipy import linalg, special

from ...samplers.additive.kernels import loss
from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.kernels.loss import Loss
from ..slabs import ODDS_CLASSES, SEVERAL_ODDS_CLASSES
from ..tables.labels import name_labels, read_classes, read_labels
from ..tables.schema import list_names
from ..tables.vectors import read_vector
from .arrays import functions_for
from .base import TEMPER, Family, Scales, Shape
from .bernoulli import ODDS_UNIT, Bernoulli


class _Categorical(NamedTuple):
    """The classes lie along the last axis of `chances`."""

    chances: Floats

    def logpmf(self, y: Floats) -> Floats:
        return np.log(np.maximum(self.chances[..., np.arange(len(y)), y.astype(int)], 1e-300))

    def cdf(self, y: Floats) -> Floats:
        return (self.chances * (np.arange(self.chances.shape[-1]) <= y[:, None])).sum(axis=-1)

    def rvs(self, size: tuple[int, ...], random_state: np.random.Generator) -> Integers:
        return (self.chances.cumsum(axis=-1)[..., :-1] < random_state.random((*size, 1))).sum(axis=-1)


@dataclass(frozen=True)
class ClassFamily(Family):
    labels: Sequence[str] = ()

    is_discrete, is_linear, has_dispersion = True, False, False
    slab_classes = ODDS_CLASSES

    @abstractmethod
    def chances(self, predictor: Any, shape: Any) -> Any:
        """Each class's probability, along a last axis."""

    def read_response(self, y: Any, rows: int, entry: Any = None) -> Floats:
        labels, member = np.unique(read_labels(y), return_inverse=True)
        codes = pd.Index(self.labels).get_indexer(name_labels(labels))
        if codes.min() < 0:
            raise ValueError(
                f"y has {list_names(labels[codes < 0].tolist())}, which is not one of the model's classes."
            )
        return super().read_response(codes[member], rows, entry)

    def _shares(self, y: Floats, weight: Floats) -> Floats:
        totals = np.bincount(y.astype(int), weight, len(self.labels)) + 0.5
        return totals / totals.sum()

    def distribution(self, predictor: Any, scale: Any, shape: Any) -> tuple[Any, dict[str, Any]]:
        return pm.Categorical, {"p": self.chances(predictor, shape)}

    def law(self, predictor: Any, scale: Any, shape: Any) -> Any:
        return _Categorical(self.chances(predictor, shape))


@dataclass(frozen=True)
class Multinomial(ClassFamily):
    """The softmax of predictors that sum to 0 over the classes.

    The term's outputs are orthonormal contrasts with the same prior, so no class is a reference. `ranks` numbers the
    classes by their rows' contents, which makes even the draws the same under any labels.
    """

    ranks: Sequence[int] = ()

    name = "multinomial"
    kind = loss.MULTINOMIAL
    effect = "log probability"
    ratio = "odds ratio"
    signature = "(c),(),()->()"
    slab_classes = SEVERAL_ODDS_CLASSES
    remedies: ClassVar = {"classes": Bernoulli.remedies["calibration"], "serial": TEMPER}

    @cached_property
    def contrasts(self) -> Floats:  # pyright: ignore[reportIncompatibleMethodOverride]
        return linalg.helmert(len(self.labels)).T[list(self.ranks)]

    def for_labels(self, y: Any) -> Self:
        classes = read_classes(y)[0]
        if len(classes) == 2:
            raise ValueError("y has two classes, so code it as 0 and 1, and pass family='bernoulli'.")
        return replace(self, labels=name_labels(classes), ranks=range(len(classes)))

    def fitted_to(self, y: Floats, weight: Floats, groups: Callable[[], Integers]) -> Self:
        fingerprints = np.bincount(y.astype(int), weight * (1 + groups()) ** 2, len(self.labels))
        return replace(self, ranks=np.argsort(np.argsort(fingerprints, kind="stable")).tolist())

    def read_offset(self, offset: Any, rows: int) -> Floats:
        shape = rows, len(self.labels)
        if offset is not None and np.shape(offset) != shape:
            raise ValueError(f"`offset` needs a column for each class: the shape {shape}, not {np.shape(offset)}.")
        columns = np.zeros(shape) if offset is None else np.asarray(offset)
        return np.column_stack([read_vector(column, "offset", rows) for column in columns.T])

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        # The log odds between any two classes then have the prior of a yes or a no.
        return Scales(0.0, 5 * ODDS_UNIT, 1.0, 0.0, ODDS_UNIT / 2**0.5)

    def effective_rows(self, y: Floats, weight: Floats) -> float:
        return float(weight.sum() * (1 - np.sort(self._shares(y, weight) ** 2).sum()) / 2)

    def for_kernels(self, loss: Loss) -> Loss:
        by_rank = np.argsort(self.ranks)
        baseline, table = loss.baseline.T[by_rank].ravel(), np.ascontiguousarray(self.contrasts[by_rank])
        return loss._replace(response=self.canonical(loss.response), baseline=baseline, table=table)

    def canonical(self, y: Floats) -> Floats:
        return np.array(self.ranks, float)[y.astype(int)]

    def inverse_link(self, predictor: Any) -> Any:
        return functions_for(predictor).softmax(predictor, axis=-1)

    def chances(self, predictor: Any, shape: Any) -> Any:
        return self.inverse_link(predictor)

    def probability_range(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats]:
        return super().probability_range(self.canonical(y), predictor[..., np.argsort(self.ranks)], scale, shape)

    def working_residual(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats]:
        chances = self.inverse_link(predictor)
        return (y[:, None] == np.arange(len(self.labels))) - chances, chances * (1 - chances)

    def as_number(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats, Floats]:
        """Numbered as they first appear, the classes of a table that is sorted by class only rise."""
        seen, numbers = pd.unique(y.astype(int)), np.zeros(len(self.labels))
        numbers[seen] = np.arange(len(seen))
        number, fitted = numbers[y.astype(int)], self.inverse_link(predictor) @ numbers
        return number, fitted, number - fitted


@dataclass(frozen=True)
class Ordinal(ClassFamily):
    """The cumulative logit: P(y ≤ k) = expit(c_k - predictor). Its shapes are the gaps between the cutpoints c.

    `values` are what the classes count for in a mean. `marginal` are the cutpoints without covariates, on which the
    gaps' prior is centred.
    """

    values: Sequence[float] = ()
    marginal: Sequence[float] = ()

    name = "ordinal"
    kind = loss.ORDINAL
    effect = "log odds of a higher class"
    ratio = "odds ratio"
    signature = "(),(),(k)->()"
    remedies: ClassVar = {
        "calibration": "The odds are not proportional. Treat the classes as unordered, with the classifier.",
        "proportional_odds": "The odds are not proportional. Treat the classes as unordered, with the classifier.",
        "serial": TEMPER,
    }

    @property
    def shape(self) -> Shape:
        return Shape(np.diff(self.marginal), spread=1.0 * (len(self.labels) > 2), name="gaps")

    @cached_property
    def _centring(self) -> Floats:
        """Weights under which the cutpoints have mean 0. They leave the intercept nearly independent of the gaps."""
        density = special.expit(self.marginal) * special.expit(-np.array(self.marginal))
        return density / density.sum()

    def for_labels(self, y: Any) -> Self:
        classes = read_classes(y, ordered=True)[0]
        is_numeric = classes.dtype.kind in "biuf" and (np.diff(classes.astype(float)) > 0).all()
        values = classes if is_numeric else np.arange(len(classes))
        return replace(self, labels=name_labels(classes), values=values.astype(float).tolist())

    def fitted_to(self, y: Floats, weight: Floats, groups: Callable[[], Integers]) -> Self:
        return replace(self, marginal=special.logit(self._shares(y, weight).cumsum()[:-1]).tolist())

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        centre = -self._centring @ self.marginal - np.average(offset, weights=weight)
        return Scales(float(centre), 5 * ODDS_UNIT, 1.0, 0.0, ODDS_UNIT)

    def effective_rows(self, y: Floats, weight: Floats) -> float:
        return float(weight.sum() * (1 - np.sum(self._shares(y, weight) ** 3)) / 3)

    def for_kernels(self, loss: Loss) -> Loss:
        totals = np.bincount(loss.response.astype(int), loss.weight, len(self.labels))
        return loss._replace(table=np.array([np.append(self._centring, 0), totals]))

    def shape_prior(self) -> Any:
        return pm.LogNormal(self.shape.name, np.log(self.shape.value), self.shape.spread)

    def cutpoints(self, gaps: Any) -> Any:
        steps = np.triu(np.ones((len(self.labels) - 2, len(self.labels) - 1)), 1)
        return gaps @ (steps - (steps @ self._centring)[:, None])

    def derived(self, intercept: Any, shape: Any) -> dict[str, Any]:
        return {"cutpoints": self.cutpoints(shape) - intercept[..., None]}

    def chances(self, predictor: Any, shape: Any) -> Any:
        xp = functions_for(predictor)
        below = xp.expit(self.cutpoints(shape) - predictor[..., None])
        edge = xp.zeros_like(below[..., :1])
        return xp.concatenate([below, edge + 1], axis=-1) - xp.concatenate([edge, below], axis=-1)

    def mean(self, predictor: Any, scale: Any, shape: Any) -> Any:
        return self.chances(predictor, shape) @ np.array(self.values)

    def in_users_units(self, y: Floats) -> Floats:
        return np.array(self.values)[y.astype(int)]

    def working_residual(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats]:
        lower, upper = self.probability_range(y, predictor, scale, shape)
        return lower + upper - 1, (1 - np.sum(self.chances(predictor, shape) ** 3, axis=-1)) / 3
