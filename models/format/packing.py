"""Leave out of a file what loading can rebuild: the states' padding, and the value at each row in each draw."""

import json

import numpy as np
import xarray as xr

from ...samplers.additive.kernels.state import pad_states
from ..additive.posterior import Posterior
from ..additive.trace import read_posterior, terms_in

_GROUP = "packed"


def _by_row(posterior: Posterior) -> str:
    return "mu" if posterior.likelihood else posterior.term.name


def pack(trace: xr.DataTree) -> xr.DataTree:
    """Move each term's filled slots and used coefficients, draw after draw, to a group of their own."""
    names = [name for name in terms_in(trace) if "posterior" in trace and f"{name}_state" in trace["posterior"]]
    if not names:
        return trace.copy()
    draws, arrays, dropped = trace["posterior"].to_dataset(), {}, {}
    for name in names:
        state = draws[f"{name}_state"]
        if state.dims[:2] != ("chain", "draw"):
            continue
        try:
            posterior = read_posterior(trace, name)
        except KeyError:
            # A trace that was cut down to some of its variables is stored as it is.
            continue
        coding, blocks = posterior.term.coding, posterior.all_blocks
        codes, coefficients = np.split(posterior.states, [coding.slots], axis=1)
        used, is_filled = (
            np.bincount(blocks.draw, blocks.width, len(posterior)).astype(np.int32),
            codes >= coding.blocks,
        )
        arrays |= {
            f"{name}_filled": (f"{name}_draw", is_filled.sum(axis=1, dtype=np.int32)),
            f"{name}_used": (f"{name}_draw", used),
            f"{name}_codes": (f"{name}_code", codes[is_filled].astype(np.int64)),
            f"{name}_coefficients": (
                f"{name}_coefficient",
                coefficients[np.arange(coefficients.shape[1]) < used[:, None] * coding.outputs],
            ),
        }
        dropped[str(state.name)] = state
        stored = draws.get(_by_row(posterior))
        if stored is not None and stored.shape[:3] == (*state.shape[:2], posterior.term.design.rows):
            # A user may have changed it, or the rows may no longer be those that it was computed at.
            rebuilt = posterior.mean_draws(posterior.training).reshape(stored.shape)
            if np.abs(rebuilt - stored.to_numpy()).max() <= 1e-12 * np.abs(rebuilt).max():
                dropped[str(stored.name)] = stored
    layout = {name: {"dims": data.dims, "shape": data.shape} for name, data in dropped.items() if not data.attrs}
    packed = trace.copy()
    packed["posterior"] = draws.drop_vars(layout)
    packed[_GROUP] = xr.Dataset(arrays, attrs={"variables": json.dumps(layout), "order": json.dumps(list(draws))})
    return packed


def unpack(packed: xr.DataTree) -> xr.DataTree:
    if _GROUP not in packed:
        return packed
    trace, arrays = packed.drop_nodes(_GROUP), packed[_GROUP].to_dataset()
    layout, draws = json.loads(arrays.attrs["variables"]), trace["posterior"].to_dataset()
    for name in terms_in(trace):
        if (state := layout.get(f"{name}_state")) is None:
            continue
        states = np.zeros(state["shape"])
        trace["posterior"] = draws = draws.assign({f"{name}_state": (state["dims"], states)})
        term, flat = read_posterior(trace, name).term, states.reshape(-1, states.shape[-1])
        codes, coefficients = np.split(flat, [term.coding.slots], axis=1)
        filled, used = arrays[f"{name}_filled"].to_numpy(), arrays[f"{name}_used"].to_numpy()
        codes[np.arange(codes.shape[1]) < filled[:, None]] = arrays[f"{name}_codes"].to_numpy()
        coefficients[np.arange(coefficients.shape[1]) < used[:, None] * term.outputs] = arrays[
            f"{name}_coefficients"
        ].to_numpy()
        pad_states(flat, used, term.coding, term.design.stamp, np.random.default_rng(0))
        posterior = read_posterior(trace, name)
        if by_row := layout.get(_by_row(posterior)):
            values = posterior.mean_draws(posterior.training).reshape(by_row["shape"])
            draws = draws.assign({_by_row(posterior): (by_row["dims"], values)})
    order = {name: draws[name].variable for name in json.loads(arrays.attrs["order"])}
    trace["posterior"] = xr.Dataset(order, draws.coords, draws.attrs)
    return trace
