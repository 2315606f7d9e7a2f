"""What the training table looked like."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pandas.api import types

_LIBRARY = tuple(str(Path(__file__).parents[2] / folder) for folder in ("models", "diagnostics"))


@dataclass(frozen=True)
class Schema:
    """The columns of a table, and how each is encoded.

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
    times : dict
        The kind of each column of times, by position: "zoned", "naive" or "duration".
    ordered : dict
        For each ordered category, by position, its codes in that order. It serves only to show them.
    """

    names: list[str]
    named: bool
    levels: dict[int, list[str | None]]
    dates: list[int]
    times: dict[int, str] = field(default_factory=dict)
    ordered: dict[int, list[int]] = field(default_factory=dict)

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


def warn_user(message: str, category: type[Warning] = UserWarning) -> None:
    """Point at the first line outside the library, which is the user's."""
    warnings.warn(message, category, skip_file_prefixes=_LIBRARY)
