"""Checks of arguments, with errors that name them."""

import math
from numbers import Integral, Real
from typing import Any


def check_positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"`{name}` must be a positive, finite number, not {value!r}.")
    return float(value)


def check_probability(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"`{name}` must lie strictly between 0 and 1, not {value!r}.")
    return float(value)


def check_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"`{name}` must be an integer of at least {least}, not {value!r}.")
    return int(value)


def check_memory(what: str, floats: float, most_gigabytes: float, remedy: str) -> None:
    gigabytes = 8 * floats / 1e9
    if gigabytes > most_gigabytes:
        raise ValueError(
            f"{what} would need {gigabytes:,.1f} GB of memory, and the limit is {most_gigabytes} GB. {remedy}"
        )
