"""A response of survival times."""

from typing import Any

import numpy as np
import pandas as pd

from ...samplers.additive.kernels.jit import Floats
from .vectors import read_vector, require

# Columns of a response.
TIME, EVENT, ENTRY = range(3)
_FORMS = "a structured array of the event and the time, or a table with those two columns"


def read_events(y: Any, rows: int | None = None, entry: Any = None) -> Floats:
    """The time, the event and the time of entry, as an (n, 3) array."""
    first, second = _two_columns(y)
    rows = len(first) if rows is None else rows
    event, time = _read_times(first, "y", rows), _read_times(second, "y", rows)
    # The event comes first by convention, but tables often have it second.
    is_flag = [np.asarray(column).dtype == bool for column in (first, second)]
    if is_flag == [False, True] or len(np.unique(time)) < len(np.unique(event)) > 2:
        event, time = time, event
    require(np.isin(event, (0, 1)), event, "y's event column must be binary: True or 1 for an event, else False or 0")
    require(time >= 0, time, "y's times must not be negative")
    start = np.zeros(rows) if entry is None else _read_times(entry, "entry", rows)
    require(start >= 0, start, "`entry` must not be negative")
    require(start <= time, start, "`entry` must not come after the row's time")
    return np.column_stack([time, event, start])


def _two_columns(y: Any) -> list[Any]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    names = getattr(getattr(y, "dtype", None), "names", None)
    if isinstance(y, pd.DataFrame):
        columns = [column for _, column in y.items()]
    elif names or hasattr(y, "columns"):
        columns = [y[name] for name in names or y.columns]
    else:
        columns = list(np.asarray(y).T) if np.ndim(y) == 2 else []
    if len(columns) != 2:
        raise ValueError(f"y must be {_FORMS}, but its shape is {np.shape(y)}.")
    return columns


def _read_times(given: Any, name: str, rows: int) -> Floats:
    kind = np.asarray(given).dtype.kind
    if kind == "M":
        raise ValueError(f"{name} holds dates. Pass the time since each row's start, as a number or a duration.")
    return read_vector(in_days(given), name, rows)


def in_days(times: Any) -> Any:
    """Durations count in days. Numbers keep their units."""
    return np.asarray(times) / np.timedelta64(1, "D") if np.asarray(times).dtype.kind == "m" else times
