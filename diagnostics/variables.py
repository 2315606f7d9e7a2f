"""A trace's variables, entry by entry."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from ..samplers.additive.kernels.jit import Floats


def entries(trace: xr.DataTree, names: Iterable[str], most: int) -> dict[str, Floats]:
    """(chain, draw) arrays, named like ``a[north]``. A larger variable gives the `most` entries that mix worst."""
    posterior, found = trace["posterior"].to_dataset(), {}
    for name in names:
        variable = posterior[name].transpose("chain", "draw", ...)
        values = variable.to_numpy().reshape(*variable.shape[:2], -1)
        for entry in _least_mixed(values, most):
            place = np.unravel_index(entry, variable.shape[2:])
            labels = [str(variable[dim].to_numpy()[index]) for dim, index in zip(variable.dims[2:], place, strict=True)]
            found[f"{name}[{', '.join(labels)}]" if labels else name] = values[..., entry].astype(float)
    return found


def _least_mixed(values: np.ndarray, most: int) -> Iterable[int]:
    """Screen by the share of variance between half-chains, which costs far less than R-hat and ESS of every entry."""
    if values.shape[2] <= most:
        return range(values.shape[2])
    halves = [half for chain in values for half in np.array_split(chain, 2) if len(half)]
    with np.errstate(divide="ignore", invalid="ignore"):
        between = np.var([half.mean(axis=0) for half in halves], axis=0)
        share = between / (between + np.mean([half.var(axis=0) for half in halves], axis=0))
    return sorted(np.argsort(-np.nan_to_num(share), kind="stable")[:most].tolist())
