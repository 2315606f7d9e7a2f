"""An estimator's parameters as JSON, for saving."""

from dataclasses import asdict
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from .dictionaries import Dictionary, Splines, Trigonometric
from .term import Term, read_prior

_SIZED = {"Splines": Splines, "Trigonometric": Trigonometric}


def write_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    """A generator's state is not kept, and a user's functions are kept as the table in the trace."""
    written = dict(parameters)
    prior, dictionary, forced = parameters["prior"], parameters["dictionary"], parameters["forced"]
    if prior is not None:
        written["prior"] = asdict(prior)
    if isinstance(dictionary, Splines | Trigonometric):
        written["dictionary"] = [type(dictionary).__name__, dictionary.size]
    elif not isinstance(dictionary, str | None):
        written["dictionary"] = ["Dictionary", None]
    if not isinstance(forced, str | Integral | None):
        written["forced"] = list(forced)
    if not isinstance(parameters["random_state"], Integral):
        written["random_state"] = None
    return written


def read_parameters(written: dict[str, Any], term: Term) -> dict[str, Any]:
    parameters = dict(written)
    if written["prior"] is not None:
        parameters["prior"] = read_prior(written["prior"])
    if isinstance(written["dictionary"], list):
        kind, size = written["dictionary"]
        grid = np.linspace(-1, 1, term.design.table.shape[1])
        tabulated = Dictionary([partial(np.interp, xp=grid, fp=row) for row in term.design.table])
        parameters["dictionary"] = _SIZED[kind](size) if kind in _SIZED else tabulated
    return parameters
