"""A column's values, between the user's own terms and the codes of the design."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ...models.tables.encoding import encode_table
from ...models.tables.schema import Schema, list_names
from ...samplers.additive.kernels.jit import Floats
from .components import Component

FEW_VALUES = 8
_GRID = 100


def grid_of(component: Component, weight: Floats) -> Floats:
    """Where a component is shown: its levels, its few values or a grid over its range, and then NaN if it has gaps.

    Levels keep their order if they have one, and otherwise go from the lowest effect to the highest.
    """
    schema, position, column = component.posterior.term.schema, component.position, component.column[weight > 0]
    if position in schema.ordered:
        return np.array(schema.ordered[position], dtype=float)
    if position in schema.levels:
        codes = np.arange(len(schema.levels[position]), dtype=float)
        return codes[np.argsort(component.parts[0].mean_at(codes), kind="stable")] if len(codes) else codes
    values = column[~np.isnan(column)]
    grid = np.unique(values)
    if len(grid) > FEW_VALUES:
        parts = [np.quantile(values, np.linspace(0, 1, _GRID)), np.linspace(grid[0], grid[-1], _GRID)]
        grid = np.unique(np.concatenate([*parts, np.geomspace(grid[0], grid[-1], _GRID // 2) if grid[0] > 0 else []]))
    return np.append(grid, np.nan) if len(values) < len(column) else grid


def as_dates(seconds: Floats) -> np.ndarray:
    return (seconds * 1e3).round().astype("datetime64[ms]")


def decode(component: Component, values: Floats) -> pd.Index:
    """Labels, dates, durations or numbers. Times with a zone are in UTC."""
    schema, position = component.posterior.term.schema, component.position
    kind = schema.times.get(position)
    if position in schema.levels:
        return pd.Index([schema.levels[position][int(code)] for code in values], name=component.name)
    if position in schema.dates:
        return pd.DatetimeIndex(as_dates(values), tz="UTC" if kind == "zoned" else None, name=component.name)
    return pd.Index(pd.to_timedelta(values, unit="s") if kind == "duration" else values, name=component.name)


def encode(component: Component, at: Any) -> Floats:
    """Read an `at` argument as the column of a new table is read, but refuse levels and gaps that training lacked."""
    schema, position, name = component.posterior.term.schema, component.position, component.name
    if np.ndim(at) > 1 or np.size(at) == 0 or isinstance(at, dict | set):
        raise ValueError(f"`at` must be a value of {name!r}, or a flat, non-empty list of them.")
    given = pd.Series(at if np.ndim(at) else [at])
    alone = Schema(
        [name],
        True,
        {0: schema.levels[position]} if position in schema.levels else {},
        [0] * (position in schema.dates),
        {0: schema.times[position]} if position in schema.times else {},
    )
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* levels not seen in training")
            values = encode_table(given.to_frame(name), alone, "the model")[:, 0]
    except ValueError as error:
        raise ValueError(f"`at` does not suit its column. {error}") from error
    if np.isnan(values).any() and (alone.levels or not np.isnan(component.column).any()):
        known = f"Its levels are {list_names(alone.levels[0], 10)}." if alone.levels else "It had no gaps."
        unknown = list_names(given[np.isnan(values)].tolist())
        raise ValueError(f"`at` has {unknown}, which {name!r} did not have in training. {known}")
    return values
