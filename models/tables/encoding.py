"""Encode a table as a matrix of numbers."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ...samplers.additive.kernels.jit import Floats
from .cells import as_number, find_levels, holds_dates, holds_labels, order_levels, read_labels, time_kind
from .frames import as_frame, check_columns, column_names
from .schema import Schema, list_names, warn_user

_TIME_KINDS = {
    "zoned": "times with a time zone",
    "naive": "dates or times without a time zone",
    "duration": "durations",
    "numbers": "plain numbers",
}


def read_table(X: Any, counted: Any = slice(None)) -> tuple[Schema, Floats]:
    """Learn a table's schema from its `counted` rows, and encode all of them."""
    frame, named = as_frame(X)
    schema = Schema(column_names(frame, named), named, {}, [])
    for position in _other_than_numbers(frame):
        column, name = frame.iloc[counted, position], schema.names[position]
        if holds_dates(column):
            schema.dates.append(position)
        elif holds_labels(column, name):
            schema.levels[position] = find_levels(read_labels(column), name)
            if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
                schema.ordered[position] = order_levels(schema.levels[position], column.dtype.categories)
            continue
        if (kind := time_kind(column)) == "duration" or (kind and position in schema.dates[-1:]):
            schema.times[position] = kind
    return schema, _encode(frame, schema, warn=False)


def encode_table(X: Any, schema: Schema, owner: str) -> Floats:
    """Encode new rows, which must have the training table's columns."""
    frame, named = as_frame(X)
    check_columns(X, column_names(frame, named), named, schema, owner)
    for position, kind in schema.times.items():
        if (found := time_kind(frame.iloc[:, position])) not in (kind, None):
            raise ValueError(
                f"Column {schema.names[position]!r} held {_TIME_KINDS[kind]} in training, but now holds "
                f"{_TIME_KINDS[found]}. Convert it with pandas.to_datetime, .dt.tz_localize or pandas.to_timedelta."
            )
    return _encode(frame, schema, warn=True)


def _other_than_numbers(frame: pd.DataFrame) -> list[int]:
    dtypes = frame.dtypes.to_list()
    if any(types.is_complex_dtype(dtype) for dtype in set(dtypes)):
        raise ValueError("Complex data not supported: X must hold real numbers.")
    others = {dtype for dtype in set(dtypes) if not types.is_numeric_dtype(dtype)}
    return [position for position, dtype in enumerate(dtypes) if dtype in others] if others else []


def _encode(frame: pd.DataFrame, schema: Schema, warn: bool) -> Floats:
    others = sorted({*_other_than_numbers(frame), *schema.levels})
    values = np.empty(frame.shape, order="F")
    if others:
        plain = np.setdiff1d(np.arange(frame.shape[1]), others)
        values[:, plain] = frame.iloc[:, plain].to_numpy(dtype=float, na_value=np.nan)
    else:
        values[:] = frame.to_numpy(dtype=float)
    for position in others:
        column, name = frame.iloc[:, position], schema.names[position]
        if position in schema.levels:
            values[:, position] = _codes(read_labels(column), schema.levels[position], name, warn)
        else:
            values[:, position] = _numbers(column, name, position in schema.dates)
    if np.isinf(values).any():
        row, position = np.argwhere(np.isinf(values))[0]
        raise ValueError(f"Column {schema.names[position]!r} of X holds infinity, first in row {row}.")
    return values


def _by_number(labels: Any) -> dict[Any, float]:
    numbers = {}
    for label in labels:
        with suppress(ValueError):
            numbers[label] = as_number(label or "")
    return numbers


def _codes(labels: list[str | None], levels: list[str | None], name: str, warn: bool) -> list[float]:
    code = {level: float(position) for position, level in enumerate(levels)}
    unseen = [label for label in dict.fromkeys(labels) if label not in code and label is not None]
    # True may come back as 1, and "007" as 7, after a trip through a file or an array.
    known = _by_number(levels) if unseen else {}
    for label, number in _by_number(unseen).items():
        if len(matches := [level for level, value in known.items() if value == number]) == 1:
            code[label] = code[matches[0]]
    unseen = [label for label in unseen if label not in code]
    if warn and levels and unseen:
        warn_user(
            f"Column {name!r} has levels not seen in training ({list_names(unseen)}). They get its average effect, "
            "with a wider interval."
        )
    return [code.get(label, np.nan) for label in labels]


def _numbers(column: pd.Series, name: str, is_date: bool) -> Any:
    kind = types.infer_dtype(column)
    if kind in ("timedelta64", "timedelta"):
        return pd.to_timedelta(column).dt.total_seconds()
    try:
        if kind == "boolean":
            return column.astype("boolean").to_numpy(dtype=float, na_value=np.nan)
        if not is_date:
            return np.array([np.nan if label is None else as_number(label) for label in read_labels(column)])
        stamps = column.dt.to_timestamp() if kind == "period" else column
        return (pd.to_datetime(stamps, utc=True, format="ISO8601") - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    except ValueError as error:
        raise ValueError(f"Column {name!r} must hold {'dates' if is_date else 'numbers'}: {error}") from error
