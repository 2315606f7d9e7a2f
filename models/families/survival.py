"""Right-censored times under proportional hazards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pymc as pm
from scipy import sparse, special

from ...samplers.additive.kernels import loss
from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.kernels.loss import Loss
from ..slabs import HAZARD_CLASSES
from ..tables.events import ENTRY, EVENT, TIME, read_events
from .arrays import functions_for
from .base import Family, Scales, Shape

_MOST_TIMES = 512
_MOST_PIECES, _EVENTS_PER_PIECE = 40, 4
# The shape and the rate of each multiplier's gamma prior. So vague, it leaves nearly Cox's partial likelihood.
VAGUENESS = 0.01


@dataclass(frozen=True)
class Survival(Family):
    """The hazard is exp(predictor), times that of the whole sample, times a multiplier for each stretch of time.

    Only the times' order matters, as in Cox's model. The shapes are the multipliers.

    Attributes
    ----------
    times, jumps : sequences by step
        The times of events, or 512 of them, and the sample's hazard there, after Nelson and Aalen.
    exposed : sequence by step
        The share of the step's hazard that its own events meet. It allows for ties much as Efron's method does.
    pieces : sequence by step
        Which multiplier applies.
    horizon : float
        The end of follow-up.
    """

    times: Sequence[float] = ()
    jumps: Sequence[float] = ()
    exposed: Sequence[float] = ()
    pieces: Sequence[int] = ()
    horizon: float = 0.0

    name = "survival"
    kind = loss.HAZARDS
    effect = "log hazard"
    ratio = "hazard ratio"
    signature = "(),(),(k),(),()->()"
    beside_y = "event", "entry"
    slab_classes = HAZARD_CLASSES
    has_dispersion, has_ties, multiplies = False, True, True
    remedies: ClassVar = {
        "proportional_hazards": "Fit its groups apart, or fit early and late times apart: censor at the cut, and "
        "pass it as `entry` for those who are left."
    }

    @property
    def shape(self) -> Shape:
        return Shape(np.ones(self.pieces[-1] + 1), spread=1.0, name="baseline")

    @cached_property
    def _steps(self) -> tuple[Floats, Floats, Floats, Integers]:
        """With a last step of no hazard, for those who outlive every event."""
        jumps, exposed, pieces = np.append(self.jumps, 0), np.append(self.exposed, 0), [*self.pieces, self.pieces[-1]]
        return np.array(self.times), jumps, exposed, np.array(pieces)

    def read_response(self, y: Any, rows: int, entry: Any = None) -> Floats:
        return read_events(y, rows, entry)

    def fitted_to(self, y: Floats, weight: Floats, groups: Callable[[], Integers]) -> Self:
        is_event = y[:, EVENT] > 0
        if not is_event.any():
            raise ValueError("y has no events: every time is censored, so there is no hazard to estimate.")
        times = np.unique(y[is_event, TIME])
        if len(times) > _MOST_TIMES:
            levels = np.linspace(0, 1, _MOST_TIMES + 1)[1:]
            times = np.unique(np.quantile(y[is_event, TIME], levels, weights=weight[is_event], method="inverted_cdf"))
        last = find_steps(times, y)[0]
        events, at_risk = np.bincount(last, weight * is_event)[: len(times)], sum_at_risk(times, y, weight)
        tied = np.maximum(events, 1)
        exposed = (tied + 1) / (2 * tied)
        count = int(np.clip(events.sum() // _EVENTS_PER_PIECE, 1, _MOST_PIECES))
        pieces = np.unique((count * (events.cumsum() - events / 2) / events.sum()).astype(int), return_inverse=True)[1]
        jumps = events / (at_risk - events * (1 - exposed))
        return replace(
            self,
            times=times.tolist(),
            jumps=jumps.tolist(),
            exposed=exposed.tolist(),
            pieces=pieces.tolist(),
            horizon=float(y[:, TIME].max()),
        )

    def effective_rows(self, y: Floats, weight: Floats) -> float:
        return float(weight @ y[:, EVENT] + 1)

    def scales(self, y: Floats, weight: Floats, offset: Floats) -> Scales:
        return Scales(-float(np.asarray(special.logsumexp(offset, b=weight / weight.sum()))), 0.0, 1.0, 0.0, 1.0)

    def for_kernels(self, loss: Loss) -> Loss:
        (times, jumps, exposed, pieces), event = self._steps, np.ascontiguousarray(loss.response[:, EVENT])
        steps = np.array(find_steps(times, loss.response))
        steps, lengths = steps[: 1 + steps[1].any()], np.bincount(pieces, jumps)
        within = (jumps.cumsum() - jumps - (lengths.cumsum() - lengths)[pieces])[steps]
        within[0] += event * (exposed * jumps)[steps[0]]
        events = np.bincount(pieces[steps[0]], loss.weight * event, len(lengths))
        table = np.array([lengths, events + VAGUENESS, np.full(len(lengths), VAGUENESS)])
        return loss._replace(response=event, table=table, places=pieces[steps], within=within)

    def shape_prior(self) -> Any:
        return pm.Gamma(self.shape.name, VAGUENESS * self.shape.value, VAGUENESS)

    def _baseline(self, shape: Any) -> tuple[Any, Any]:
        """The hazard at each step and its sum before that step, by draw if `shape` has draws."""
        hazard = (shape[:, 0] if shape.ndim == 3 else shape)[..., self._steps[3]] * self._steps[1]
        return hazard, functions_for(shape).cumsum(hazard, axis=-1) - hazard

    def _hazards(self, y: Any, predictor: Any, shape: Any) -> tuple[Any, Any, Any]:
        """Each row's hazard before its last step, at that step if it has an event, and the share of it met."""
        xp, (hazard, before) = functions_for(predictor), self._baseline(shape)
        last, first = find_steps(xp.array(self._steps[0]), y)
        passed, met = before[..., last] - before[..., first], xp.array(self._steps[2])[last]
        return np.exp(predictor) * passed, np.exp(predictor) * hazard[..., last] * y[:, EVENT], met

    def log_density(self, y: Any, predictor: Any, scale: Any, shape: Any) -> Any:
        passed, final, met = self._hazards(y, predictor, shape)
        return np.log(functions_for(predictor).maximum(final + 1 - y[:, EVENT], 1e-300)) - passed - met * final

    def log_likelihood(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> Floats:
        return self.log_density(y, predictor, scale, shape)

    def probability_range(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats]:
        passed, final, _ = self._hazards(y, predictor, shape)
        return -np.expm1(-passed), np.where(y[:, EVENT] > 0, -np.expm1(-passed - final), 1.0)

    def working_residual(self, y: Floats, predictor: Floats, scale: Any, shape: Any) -> tuple[Floats, Floats]:
        passed, final, met = self._hazards(y, predictor, shape)
        return y[:, EVENT] - passed - met * final, passed + met * final

    def cumulative_hazard(self, shape: Any, times: Any) -> Any:
        """At a predictor of 0, up to and at some times."""
        return self._baseline(shape)[1][..., np.searchsorted(self._steps[0], times, side="right")]

    def _time_of(self, exponential: Any, predictor: Any, shape: Any, entry: Any) -> Any:
        """When the hazard since entry reaches a standard exponential, or the horizon if it does not."""
        xp, before = functions_for(predictor), self._baseline(shape)[1]
        first = xp.searchsorted(xp.array(self._steps[0]), entry, side="right") * (entry > 0)
        steps = xp.searchsorted(before[1:], before[first] + exponential * np.exp(-predictor))
        return xp.array(np.append(self.times, self.horizon))[steps]

    def random(self, predictor: Any, scale: Any, shape: Any, size: Any, *beside_y: Any) -> Any:
        return self._time_of(pm.Exponential.dist(1 + 0 * predictor, size=size), predictor, shape, beside_y[1])

    def replicate(self, y: Floats, predictor: Floats, scale: Any, shape: Any, rng: np.random.Generator) -> Floats:
        by_draw = zip(rng.standard_exponential(predictor.shape), predictor, shape[:, 0], strict=True)
        return np.array([self._time_of(*draw, y[:, ENTRY]) for draw in by_draw])


def find_steps(times: Any, y: Any) -> tuple[Any, Any]:
    """The step of each row's event, or the first that it does not live to see; and the first at which it is at risk."""
    xp = functions_for(times, y)
    at_event = xp.minimum(xp.searchsorted(times, y[:, TIME]), times.shape[0] - 1)
    last = xp.where(y[:, EVENT] > 0, at_event, xp.searchsorted(times, y[:, TIME], side="right"))
    return last, xp.minimum(xp.searchsorted(times, y[:, ENTRY], side="right") * (y[:, ENTRY] > 0), last)


def sum_at_risk(times: Floats, y: Floats, values: Floats) -> Floats:
    """The total of `values`, of shape (n,) or (n, k), over the rows at risk at each step."""
    (last, first), rows = find_steps(times, y), np.arange(len(y))
    places = np.r_[last + y[:, EVENT].astype(int), first], np.r_[rows, rows]
    changes = sparse.csr_array((np.repeat([1.0, -1.0], len(y)), places), (len(times) + 1, len(y))) @ values
    return changes[::-1].cumsum(axis=0)[::-1][1:]
