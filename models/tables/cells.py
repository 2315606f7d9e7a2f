"""What a column's cells hold: numbers, dates or labels."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from .schema import list_names, warn_user

MOST_LEVELS = 500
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
_ZONE = re.compile(r"\d:\d\d[\d:.]*\s*(Z|UTC|[-+]\d\d(:?\d\d)?)$")
_TRUTHS = {"true": 1.0, "false": 0.0}


def _label(value: Any) -> str | None:
    """A level's name. 1, 1.0 and "1 " are the same level, and blank text is missing."""
    if isinstance(value, dict | list | set):
        raise TypeError(f"In each cell of X, the argument must be a string or a number, not {value!r}.")
    if pd.isna(value):
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return unicodedata.normalize("NFC", str(value).strip()) or None


def read_labels(column: pd.Series) -> list[str | None]:
    return [_label(value) for value in column.to_numpy(dtype=object)]


def holds_dates(column: pd.Series) -> bool:
    if types.infer_dtype(column) in ("datetime64", "datetime", "date", "period"):
        return True
    first = next((label for label in map(_label, column) if label), "")
    is_text = not isinstance(column.dtype, pd.CategoricalDtype) and _ISO_DATE.fullmatch(first)
    return bool(is_text) and all(_ISO_DATE.fullmatch(label) for label in read_labels(column) if label)


def holds_labels(column: pd.Series, name: str) -> bool:
    """Tell categories from numbers held as text or objects, and refuse numbers that would have to be guessed."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if types.infer_dtype(column) in ("boolean", "timedelta64", "timedelta"):
        return False
    present = [label for label in read_labels(column) if label is not None]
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


def find_levels(labels: list[str | None], name: str) -> list[str | None]:
    levels = list(dict.fromkeys(labels))
    present = len(labels) - labels.count(None)
    if len(levels) > max(0.7 * present, _FEW_LABELS) or (len(levels) == len(labels) > 4):
        warn_user(f"Column {name!r} has a different value in nearly every row, like an identifier, so it is left out.")
        return []
    if len(levels) > MOST_LEVELS:
        raise ValueError(
            f"Column {name!r} has {len(levels):,} levels, and the limit is {MOST_LEVELS}. Merge the rare ones, or give "
            "it group effects in your own model, beside a SparseAdditive term."
        )
    return levels


def order_levels(levels: list[str | None], categories: pd.Index) -> list[int]:
    """The codes of an ordered category's levels, in its order, with "missing" last."""
    rank = {label: place for place, label in enumerate([*map(_label, categories), None])}
    return sorted(range(len(levels)), key=lambda code: rank[levels[code]])


def as_number(label: str) -> float:
    """The number that a label stands for, with true and false as 1 and 0."""
    return _TRUTHS[label.lower()] if label.lower() in _TRUTHS else float(label)


def time_kind(column: pd.Series) -> str | None:
    """Whether a column holds "zoned" or "naive" times, a "duration" or plain "numbers". None if it is empty."""
    present = column.dropna()
    if present.empty:
        return None
    first = present.iloc[0]
    if types.infer_dtype(present) in ("timedelta64", "timedelta"):
        return "duration"
    if types.is_number(first):
        return "numbers"
    return "zoned" if (_ZONE.search(first) if isinstance(first, str) else getattr(first, "tzinfo", None)) else "naive"
