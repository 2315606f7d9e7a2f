"""Any table as a pandas frame, and whether its columns are those of training."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..arguments import check_memory
from .schema import Schema, list_names


def as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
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
    values, kind = column.to_numpy(), type(column.dtype).__name__
    if kind == "Enum":
        return pd.Categorical(values, column.dtype.categories.to_list(), ordered=True)
    return pd.Categorical(values) if kind == "Categorical" else values


def column_names(frame: pd.DataFrame, named: bool) -> list[str]:
    names = [str(name) if named else f"x{name}" for name in frame.columns]
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"X has repeated column names: {list_names(repeated)}.")
    return names


def check_columns(X: Any, names: list[str], named: bool, schema: Schema, owner: str) -> None:
    # The labels 0, 1, 2, ... pass for no names at all, unless the other table has them in another order.
    new = names if named else [str(position) for position in range(len(names))]
    old = schema.names if schema.named else [str(position) for position in range(len(schema.names))]
    is_reordered = (named or isinstance(X, pd.DataFrame)) and set(new) == set(old)
    if new != old and (is_reordered or (named and schema.named)):
        given, known = set(new), set(old)
        faults = {
            "missing": [name for name in old if name not in given],
            "not seen in training": [name for name in new if name not in known],
        }
        if is_reordered:
            faults = {"out of order": [name for name, expected in zip(new, old, strict=True) if name != expected]}
        details = "; ".join(f"{fault}: {list_names(found)}" for fault, found in faults.items() if found)
        raise ValueError(f"X must have the columns that it had in training, in the same order. Columns {details}.")
    if len(new) != len(old):
        raise ValueError(f"X has {len(new)} features, but {owner} is expecting {len(old)} features as input.")
