"""From the tables that users bring to a matrix of numbers, and the record needed to do the same for new rows."""

import math
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from ...samplers.additive.jit import Floats
from .arguments import check_memory

MOST_LEVELS = 500
# Warnings point at the first line outside these folders, which is the user's.
_LIBRARY = tuple(str(Path(__file__).parents[2] / folder) for folder in ("models", "diagnostics"))
_PLAIN_NUMBER = re.compile(r"[-+−]?[$€£]?\s*\d[\d.,'\s]*[%$€£]?")
_NUMBER_WITH_UNIT = re.compile(r"[-+−<>]?\d[\d.,]*\s*(?!(st|nd|rd|th)$)[^\W\d][^\s\d]{0,9}[23]?")
_CODE = re.compile(r"0\d+")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_OTHER_DATE = re.compile(
    rf"(\d{{1,4}}[/.-]\d\d?[/.-]|\d\d?[ -]{_MONTH}[ -]|{_MONTH} \d\d?,? )\d{{2,4}}([ T]\d\d?:\d\d.*)?", re.IGNORECASE
)
# A few values such as "5 years" and "10 years" are fair labels; many are measurements.
_FEW_LABELS = 8


@dataclass(frozen=True)
class Schema:
    """What the training table looked like.

    Attributes
    ----------
    names : list of str
    named : bool
        Whether the names are the user's own, rather than ``x0``, ``x1``, ...
    levels : dict
        For each categorical column, by position, its levels in order of code. None stands for "missing".
        An identifier has no levels.
    dates : list of int
        Positions of the columns that hold dates, as seconds since 1970.
    """

    names: list[str]
    named: bool
    levels: dict[int, list[str | None]]
    dates: list[int]

    def positions(self, covariates: Any, argument: str) -> list[int]:
        """Look up one or several covariates, by name or else by position."""
        index = {name: position for position, name in enumerate(self.names)}
        several = isinstance(covariates, Iterable) and not isinstance(covariates, str)
        found = []
        for covariate in covariates if several else [covariates]:
            if str(covariate) in index:
                found.append(index[str(covariate)])
            elif types.is_integer(covariate) and 0 <= int(covariate) < len(index):
                found.append(int(covariate))
            else:
                raise ValueError(f"`{argument}` has {covariate!r}, which is not a column of X.")
        return found


def list_names(names: Iterable[Any], most: int = 5) -> str:
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")


def read_table(X: Any, counted: Any = slice(None)) -> tuple[Schema, Floats]:
    """Learn a table's schema from its `counted` rows, and encode all of them."""
    frame, named = _as_frame(X)
    names = _names(frame, named)
    levels: dict[int, list[str | None]] = {}
    dates: list[int] = []
    for position in _other_than_numbers(frame):
        column = frame.iloc[counted, position]
        if _is_dates(column):
            dates.append(position)
        elif _is_labels(column, names[position]):
            levels[position] = _levels(_labels(column), names[position])
    schema = Schema(names, named, levels, dates)
    return schema, _encode(frame, schema, warn=False)


def encode_table(X: Any, schema: Schema, owner: str) -> Floats:
    """Encode new rows, which must have the training table's columns."""
    frame, named = _as_frame(X)
    names = _names(frame, named)
    if named and schema.named and names != schema.names:
        given, known = set(names), set(schema.names)
        faults = {
            "missing": [name for name in schema.names if name not in given],
            "not seen in training": [name for name in names if name not in known],
        }
        if not any(faults.values()):
            faults = {"out of order": [new for new, old in zip(names, schema.names, strict=True) if new != old]}
        details = "; ".join(f"{fault}: {list_names(found)}" for fault, found in faults.items() if found)
        raise ValueError(f"X must have the columns that it had in training, in the same order. Columns {details}.")
    if len(names) != len(schema.names):
        raise ValueError(
            f"X has {len(names)} features, but {owner} is expecting {len(schema.names)} features as input."
        )
    return _encode(frame, schema, warn=True)


def _as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
    if sparse.issparse(X):
        raise TypeError("X is a sparse matrix, but dense data is required. Pass X.toarray().")
    refuse_too_large(getattr(X, "shape", ()))
    if isinstance(X, pd.DataFrame):
        frame = X
    elif hasattr(X, "columns") and hasattr(X, "to_dict"):
        # Column by column, a polars frame keeps its types and needs no pyarrow.
        frame = pd.DataFrame({column.name: _from_polars(column) for column in X})
    else:
        array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
        if array.ndim != 2:
            raise ValueError(
                f"X must be a table of rows and columns, but its shape is {array.shape}. Reshape your data with "
                "X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
            )
        frame = pd.DataFrame(array, copy=False)
        if np.ma.isMaskedArray(X):
            frame = frame.mask(np.ma.getmaskarray(X))
    for size, what in zip(frame.shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(f"X is empty: it has 0 {what}(s) (shape={frame.shape}) while a minimum of 1 is required.")
    return frame.infer_objects(), not frame.columns.equals(pd.RangeIndex(frame.shape[1]))


def refuse_too_large(shape: tuple[int, ...]) -> None:
    # A fit holds X as it came, encoded, and in the trace.
    check_memory(f"X of shape {shape}", 3 * math.prod(shape), 24, "Use fewer rows or columns.")


def _from_polars(column: Any) -> Any:
    values = column.to_numpy()
    return pd.Categorical(values) if type(column.dtype).__name__ in ("Categorical", "Enum") else values


def _names(frame: pd.DataFrame, named: bool) -> list[str]:
    names = [str(name) if named else f"x{name}" for name in frame.columns]
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"X has repeated column names: {list_names(repeated)}.")
    return names


def _other_than_numbers(frame: pd.DataFrame) -> list[int]:
    dtypes = frame.dtypes.to_list()
    if any(types.is_complex_dtype(dtype) for dtype in set(dtypes)):
        raise ValueError("Complex data not supported: X must hold real numbers.")
    others = {dtype for dtype in set(dtypes) if not types.is_numeric_dtype(dtype)}
    return [position for position, dtype in enumerate(dtypes) if dtype in others] if others else []


def _label(value: Any) -> str | None:
    """A level's name. 1, 1.0 and "1 " are the same level, and blank text is missing."""
    if isinstance(value, dict | list | set):
        raise TypeError(f"In each cell of X, the argument must be a string or a number, not {value!r}.")
    if pd.isna(value):
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return unicodedata.normalize("NFC", str(value).strip()) or None


def _labels(column: pd.Series) -> list[str | None]:
    return [_label(value) for value in column.to_numpy(dtype=object)]


def _is_dates(column: pd.Series) -> bool:
    if types.infer_dtype(column) in ("datetime64", "datetime", "date", "period"):
        return True
    first = next((label for label in map(_label, column) if label), "")
    is_text = not isinstance(column.dtype, pd.CategoricalDtype) and _ISO_DATE.fullmatch(first)
    return bool(is_text) and all(_ISO_DATE.fullmatch(label) for label in _labels(column) if label)


def _is_labels(column: pd.Series, name: str) -> bool:
    """Tell categories from numbers held as text or objects, and refuse numbers that would have to be guessed."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if types.infer_dtype(column) in ("boolean", "timedelta64", "timedelta"):
        return False
    present = [label for label in _labels(column) if label is not None]
    distinct = pd.Series(list(dict.fromkeys(present)), dtype=object)
    unreadable = list(distinct[np.isnan(np.asarray(pd.to_numeric(distinct, errors="coerce"), dtype=float))])
    if not unreadable:
        return any(_CODE.fullmatch(label) for label in distinct)
    plain = sum(bool(_PLAIN_NUMBER.fullmatch(label) or _OTHER_DATE.fullmatch(label)) for label in distinct)
    with_unit = sum(bool(_NUMBER_WITH_UNIT.fullmatch(label)) for label in distinct)
    if plain == len(distinct) or (len(distinct) > _FEW_LABELS and plain + with_unit > 0.8 * len(distinct)):
        raise ValueError(
            f"Column {name!r} seems to hold numbers or dates as text, such as {list_names(unreadable, 3)}. Convert it "
            "with pandas.to_numeric or pandas.to_datetime, or with .astype('category') if these are labels."
        )
    return True


def _levels(labels: list[str | None], name: str) -> list[str | None]:
    levels = list(dict.fromkeys(labels))
    present = len(labels) - labels.count(None)
    if len(levels) > max(0.7 * present, _FEW_LABELS) or (len(levels) == len(labels) > 4):
        warnings.warn(
            f"Column {name!r} has a different value in nearly every row, like an identifier, so it is left out.",
            skip_file_prefixes=_LIBRARY,
        )
        return []
    if len(levels) > MOST_LEVELS:
        raise ValueError(
            f"Column {name!r} has {len(levels):,} levels, and the limit is {MOST_LEVELS}. Merge the rare ones, or give "
            "it group effects in your own model, beside a SparseAdditive term."
        )
    return levels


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
            values[:, position] = _codes(_labels(column), schema.levels[position], name, warn)
        else:
            values[:, position] = _numbers(column, name, position in schema.dates)
    if np.isinf(values).any():
        row, position = np.argwhere(np.isinf(values))[0]
        raise ValueError(f"Column {schema.names[position]!r} of X holds infinity, first in row {row}.")
    return values


def _codes(labels: list[str | None], levels: list[str | None], name: str, warn: bool) -> list[float]:
    code = {level: float(position) for position, level in enumerate(levels)}
    unseen = [label for label in dict.fromkeys(labels) if label not in code and label is not None]
    if warn and levels and unseen:
        warnings.warn(
            f"Column {name!r} has levels not seen in training ({list_names(unseen)}). They get its average effect.",
            skip_file_prefixes=_LIBRARY,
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
            return np.array([np.nan if label is None else float(label) for label in _labels(column)])
        stamps = column.dt.to_timestamp() if kind == "period" else column
        return (pd.to_datetime(stamps, utc=True, format="ISO8601") - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    except ValueError as error:
        raise ValueError(f"Column {name!r} must hold {'dates' if is_date else 'numbers'}: {error}") from error
