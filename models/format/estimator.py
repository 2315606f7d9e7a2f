"""What a saved estimator adds to its trace: its class, its parameters, its Gibbs draw and its labels."""

import json
import os
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..additive.dictionaries import Dictionary, Splines, Trigonometric
from ..additive.term import Term
from ..additive.trace import read_posterior
from .description import read_prior
from .files import FORMAT, load_trace, save_trace
from .migrations import upgrade_parameters

_SIZED = {"Splines": Splines, "Trigonometric": Trigonometric}
_SAVED = "pacbayes_estimator"


class SavedEstimator(NamedTuple):
    kind: str
    parameters: dict[str, Any]
    trace: xr.DataTree
    gibbs_draw: int
    labels: np.ndarray | None


def save_estimator(saved: SavedEstimator, path: str | os.PathLike[str]) -> None:
    trace = saved.trace.copy()
    fields = {"class": saved.kind, "parameters": _write_parameters(saved.parameters), "gibbs_draw": saved.gibbs_draw}
    trace.attrs[_SAVED] = json.dumps(fields, default=_plain)
    if saved.labels is not None:
        trace["classes"] = xr.Dataset({"label": ("class", saved.labels)})
    save_trace(trace, path)


def load_estimator(path: str | os.PathLike[str], kind: str) -> SavedEstimator:
    trace = load_trace(path)
    fields = json.loads(trace.attrs.pop(_SAVED, "{}"))
    if fields.get("class") != kind:
        holds = f"a {fields['class']}" if fields else "a bare trace, which load_trace reads"
        raise ValueError(f"{os.fspath(path)!r} holds {holds}, not a {kind}.")
    parameters = _read_parameters(
        upgrade_parameters(trace.attrs[FORMAT], fields["parameters"]), read_posterior(trace).term
    )
    labels = trace["classes"]["label"].to_numpy() if "classes" in trace else None
    return SavedEstimator(kind, parameters, trace.drop_nodes("classes", errors="ignore"), fields["gibbs_draw"], labels)


def _plain(value: Any) -> Any:
    """Columns may be named by any label, and listed in any collection."""
    return value.tolist() if hasattr(value, "tolist") else list(value) if hasattr(value, "__iter__") else str(value)


def _write_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    """A generator's state is not kept, and a user's functions are kept as the table in the trace."""
    written = dict(parameters)
    prior, dictionary = parameters["prior"], parameters["dictionary"]
    if prior is not None:
        written["prior"] = asdict(prior)
    if isinstance(dictionary, Splines | Trigonometric):
        written["dictionary"] = [type(dictionary).__name__, dictionary.size]
    elif not isinstance(dictionary, str | None):
        written["dictionary"] = ["Dictionary", None]
    if parameters["shapes"] is not None:
        written["shapes"] = [[column, _write_shape(shape)] for column, shape in parameters["shapes"].items()]
    if not isinstance(parameters["random_state"], Integral):
        written["random_state"] = None
    return written


def _write_shape(shape: Any) -> Any:
    is_timed = not isinstance(shape, str) and isinstance(shape[1], timedelta | np.timedelta64)
    return [shape[0], str(pd.Timedelta(shape[1]))] if is_timed else shape


def _read_parameters(written: dict[str, Any], term: Term) -> dict[str, Any]:
    parameters = dict(written)
    if written["prior"] is not None:
        parameters["prior"] = read_prior(written["prior"])
    if isinstance(written["interactions"], list):
        parameters["interactions"] = [tuple(pair) for pair in written["interactions"]]
    if written.get("shapes") is not None:
        parameters["shapes"] = {
            column: shape if isinstance(shape, str) else tuple(shape) for column, shape in written["shapes"]
        }
    if isinstance(written["dictionary"], list):
        kind, size = written["dictionary"]
        grid = np.linspace(-1, 1, term.design.table.shape[1])
        tabulated = Dictionary([partial(np.interp, xp=grid, fp=row) for row in term.design.table])
        parameters["dictionary"] = _SIZED[kind](size) if kind in _SIZED else tabulated
    return parameters
