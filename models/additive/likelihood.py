"""A family, with all that has been fixed about its noise."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...samplers.additive.kernels.design import Design, take_rows
from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.kernels.loss import Loss, whiten
from ..families import make_family
from ..families.base import Family, Scales
from .noise.spread import Spread
from .observations import Observations

# What may follow a family's name. Only the last suits a family that is not a location family.
PARTS = ("trimmed", "capped", "spread", "ar1", "tempered")


def read_family(name: Any, **options: Any) -> tuple[Family, frozenset[str]]:
    """The family and the parts of a name such as "student_t+spread"."""
    words = name.split("+") if isinstance(name, str) else []
    family = make_family("+".join(word for word in words if word not in PARTS) or name, **options)
    parts = frozenset(words) & set(PARTS)
    if wrong := [part for part in PARTS[:-1] if part in parts and not family.is_location]:
        raise ValueError(f"family={family.name!r} cannot take '+{wrong[0]}', since its noise is not simply added.")
    if parts and "serial" not in family.remedies:
        raise ValueError(f"family={family.name!r} cannot take '+tempered'.")
    return family, parts


class Rows(NamedTuple):
    """Rows at which to predict, with the offset and the precision of each."""

    design: Design
    offset: Floats
    precision: Floats

    def take(self, rows: Integers) -> Rows:
        return Rows(take_rows(self.design, rows), self.offset[rows], self.precision[rows])


class Calibration(NamedTuple):
    """What the residuals say of new rows, where the family's own law is only a loss.

    Attributes
    ----------
    scores, quantiles : lists of float
        Normal scores, and the quantiles of the noise at them, in units of its scale.
    shift, shift_error : float
        How far the mean lies above the predictor at a spread of 1, and the standard error of that.
    gain, pivot : float
        The mean also gains this multiple of the predictor's distance from the pivot.
    """

    scores: list[float]
    quantiles: list[float]
    shift: float
    shift_error: float
    gain: float
    pivot: float


@dataclass(frozen=True)
class Likelihood:
    """The noise scale of a row is σ times its `spread`, over the root of its precision.

    Attributes
    ----------
    weight_kind : str or None
        As the user gave it.
    autocorrelation : float
        Of the noise, from each row that counts to the next.
    temper : float
        The power of the likelihood, beside the family's own.
    left_out, capped : lists of int
        The rows that were given no weight, and less precision.
    sharpness : float
        The power to which a classifier raises its mean probabilities.
    """

    family: Family
    scales: Scales
    weight_kind: str | None = None
    has_offset: bool = False
    spread: Spread | None = None
    autocorrelation: float = 0.0
    temper: float = 1.0
    left_out: tuple[int, ...] = ()
    capped: tuple[int, ...] = ()
    calibration: Calibration | None = None
    sharpness: float = 1.0

    @property
    def name(self) -> str:
        """What to pass as `family` for a likelihood of this form."""
        present = self.left_out, self.capped, self.spread, self.autocorrelation, self.temper != 1
        return "+".join([self.family.name, *(part for part, is_in in zip(PARTS, present, strict=True) if is_in)])

    @property
    def takes_precision(self) -> bool:
        """Whether the user gives each row's precision."""
        return self.family.has_trials or (self.weight_kind == "precision" and self.family.has_dispersion)

    def spread_at(self, design: Design) -> Floats:
        return self.spread.at(design) if self.spread else np.ones(design.rows)

    def mean(self, predictor: Any, scale: Any, shape: Any, spread: Any) -> Any:
        """What is predicted, for arrays or PyTensor variables. `scale` is σ."""
        if self.calibration is None:
            return self.family.mean(predictor, scale * spread, shape)
        _, _, shift, _, gain, pivot = self.calibration
        # Under a logarithm, the gap between the mean and the centre goes like the variance.
        reach = spread if self.family.is_linear else spread**2
        return self.family.inverse_link(predictor + shift * reach + gain * (predictor - pivot))

    def loss(self, design: Design, observed: Observations) -> Loss:
        """For the kernels, at rows that all count."""
        family, scales, carry = self.family, self.scales, self.autocorrelation
        root_precision = np.sqrt(observed.precision) / self.spread_at(design)
        root_precision[1:] /= np.sqrt(1 - carry**2)
        loss = Loss(
            kind=family.kind,
            response=whiten(family.transform(observed.response), carry),
            weight=family.exponent * self.temper * observed.weight,
            baseline=whiten(scales.offset + observed.offset, carry),
            root_precision=root_precision,
            offset=scales.offset,
            intercept_precision=scales.intercept_sd and scales.intercept_sd**-2,
            shape=np.array(family.shape.value, dtype=float, ndmin=1),
            scale_floor=scales.scale_floor,
            scale_spread=scales.scale_spread,
            shape_floor=family.shape.floor,
            shape_ceiling=family.shape.ceiling,
            shape_spread=family.shape.spread,
            carry=carry,
        )
        return family.for_kernels(loss)
