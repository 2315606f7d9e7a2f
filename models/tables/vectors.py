"""What comes beside a table, one value a row: y, weights and offsets."""

from typing import Any

import numpy as np
import pandas as pd

from ...samplers.additive.kernels.jit import Floats


def read_vector(given: Any, name: str, rows: int) -> Floats:
    array = np.asarray(given)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} should be a 1d array with one value per row, but its shape is {array.shape}.")
    if len(array) != rows:
        raise ValueError(f"X has {rows} rows, but {name} has {len(array)}.")
    if np.iscomplexobj(array):
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    try:
        values = np.where(pd.isna(array), np.nan, array.astype(object) if array.dtype.kind in "US" else array)
        values = values.astype(float).ravel()
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error
    values[np.ma.getmaskarray(given).ravel() if np.ma.isMaskedArray(given) else []] = np.nan
    require(np.isfinite(values), values, f"{name} must not hold NaN or infinity")
    return values


def require(holds: Any, values: Floats, rule: str) -> None:
    if not holds.all():
        row = int(np.argmin(holds))
        raise ValueError(f"{rule}, but row {row} has {values[row]:g}.")


def check_aligned(**given: Any) -> None:
    """Rows are matched by position. The same labels in another order mean that one input was sorted alone."""
    indexes = [(name, value.index) for name, value in given.items() if isinstance(value, pd.Series | pd.DataFrame)]
    for place, (name, index) in enumerate(indexes):
        for earlier, other in indexes[:place]:
            is_comparable = len(index) == len(other) and index.nlevels == other.nlevels and not index.equals(other)
            if is_comparable and index.isin(other).all() and other.isin(index).all():
                raise ValueError(
                    f"The index of {name} has the same labels as that of {earlier}, in another order. Pass "
                    f"{name}.loc[{earlier}.index] to match rows by label, or {name}.to_numpy() to match by position."
                )
