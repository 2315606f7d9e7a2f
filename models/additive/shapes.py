"""What is known beforehand of some curves: that they are straight, monotone or periodic."""

from collections.abc import Mapping
from datetime import timedelta
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...samplers.additive.kernels import design as fields
from ...samplers.additive.kernels.design import Design
from ...samplers.additive.kernels.jit import Integers
from ...samplers.additive.kernels.shapes import RAMPS
from ..tables.schema import Schema

_YEAR_SECONDS = 365.2425 * 86400
_CHOICES = "'linear', 'increasing', 'decreasing' or ('periodic', period)"


class KnownShape(NamedTuple):
    """A column's position, the name of its shape, and its period in the encoded column's units."""

    position: int
    name: str
    period: float = 0.0


def read_shapes(shapes: Any, schema: Schema, is_table: bool, outputs: int) -> list[KnownShape]:
    if shapes is None:
        return []
    if not isinstance(shapes, Mapping):
        raise TypeError(f"`shapes` must be a dict from columns to {_CHOICES}, not {shapes!r}.")
    if shapes and not is_table:
        raise ValueError("`shapes` needs X to be a table, and not an array of dictionary values.")
    known: dict[int, KnownShape] = {}
    for column, shape in shapes.items():
        (position,) = schema.positions([column], "shapes")
        if position in known:
            raise ValueError(f"`shapes` has two entries for {schema.names[position]!r}.")
        if position in schema.levels:
            raise ValueError(
                f"`shapes` has {column!r}, which is read as a category and has no curve. Pass it as numbers."
            )
        if isinstance(shape, list | tuple) and len(shape) == 2 and shape[0] == "periodic":
            known[position] = KnownShape(position, "periodic", _read_period(column, shape[1], position in schema.times))
        elif isinstance(shape, str) and shape in ("linear", "increasing", "decreasing"):
            known[position] = KnownShape(position, shape)
        else:
            raise ValueError(f"The shape of {column!r} must be {_CHOICES}, not {shape!r}.")
        if outputs > 1 and shape in ("increasing", "decreasing"):
            raise ValueError(
                f"{column!r} cannot be {shape} among several classes that have no order. Pass family='ordinal' if "
                "they have one."
            )
    return sorted(known.values())


def _read_period(column: Any, period: Any, is_time: bool) -> float:
    length = np.nan
    if not is_time and isinstance(period, Real) and not isinstance(period, bool | np.timedelta64):
        length = float(period)
    elif is_time and isinstance(period, str) and period == "year":
        length = _YEAR_SECONDS
    elif is_time and isinstance(period, timedelta | np.timedelta64 | str):
        # pandas would read a bare number as nanoseconds.
        is_bare = isinstance(period, str) and not any(map(str.isalpha, period)) and ":" not in period
        duration = pd.to_timedelta(pd.Series([None if is_bare else period]), errors="coerce")
        length = duration.dt.total_seconds()[0]
    if not 0 < length < np.inf:
        wanted = "a duration such as '7D', or 'year', since it holds times" if is_time else "a positive number"
        raise ValueError(f"The period of {column!r} must be {wanted}, not {period!r}.")
    return float(length)


def impose_shapes(design: Design, shapes: list[KnownShape], limits: Integers) -> None:
    """Give shaped columns their own functions, in place, before they are centred and scaled."""
    for position, name, period in shapes:
        layout, mapping, mixing = design.layout[position], design.mapping[position], design.mixing[position]
        if mapping[fields.LOW] == mapping[fields.HIGH]:
            continue
        has_gaps, mixing[:], layout[fields.LAG] = layout[fields.INDICATORS], 0, 0
        if name == "linear":
            layout[[fields.SHAPE, fields.MAX_ORDER, fields.NOVELTY]] = fields.LINEAR, 1, fields.SPREAD
            mixing[fields.OF_LINE, 0], mapping[[fields.LOW, fields.HIGH]] = 1, (-np.inf, np.inf)
        elif name == "periodic":
            layout[fields.SHAPE], mapping[fields.PERIOD] = fields.PERIODIC, period
            functions = min(limits[position], count_distinct(design, position) - 1)
            if functions < 1:
                raise ValueError(
                    f"`shapes` gives a period of {period:g} to a column whose values all lie whole periods apart."
                )
            layout[[fields.BASE, fields.NOVELTY]], mixing[fields.OF_TABLE] = (has_gaps + 2, fields.SPREAD), 1
            # With its cosine, the highest harmonic of evenly spaced values is complete.
            layout[fields.MAX_ORDER] = min(functions + functions % 2, max(limits[position], 2)) - 1
        else:
            layout[[fields.SHAPE, fields.BASE, fields.MAX_ORDER]] = fields.MONOTONE, has_gaps + RAMPS, 1
            mixing[fields.OF_TABLE] = 1 if name == "increasing" else -1


def count_distinct(design: Design, position: int) -> int:
    """The values that a column takes, or its places in its cycle."""
    values = design.columns[position][~np.isnan(design.columns[position])]
    if design.layout[position, fields.SHAPE] == fields.PERIODIC:
        values = fields.phase(design.mapping[position], values).round(9) % 1
    return len(np.unique(values))
