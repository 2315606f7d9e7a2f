"""A response of classes."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from ...samplers.additive.kernels.jit import Integers
from .schema import list_names

MOST_CLASSES = 20


def one_column(y: Any) -> np.ndarray:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    values = y if np.ma.isMaskedArray(y) else np.asarray(y)
    return values if values.ndim == 1 else column_or_1d(values, warn=True)


def read_labels(y: Any) -> np.ndarray:
    labels = one_column(y)
    if (is_missing := pd.isna(np.asarray(labels)) | np.ma.getmaskarray(labels)).any():
        raise ValueError(f"y has a missing label (NaN) in row {int(np.argmax(is_missing))}.")
    labels = np.asarray(labels)
    if labels.dtype == object and not all(isinstance(label, str) for label in labels):
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError(f"y has an infinite label in row {int(np.argmax(np.isinf(labels)))}.")
    return labels


def read_classes(y: Any, ordered: bool = False) -> tuple[np.ndarray, Integers]:
    """The distinct labels and each row's place among them. They are sorted, or `ordered` as a category's type says."""
    classes, codes = np.unique(read_labels(y), return_inverse=True)
    is_measured = classes.dtype.kind == "f" and (classes % 1).any() and not ordered
    if len(classes) > 2 and is_measured:
        raise ValueError(
            f"Unknown label type: continuous. y has {len(classes):,} values, not all whole, such as "
            f"{list_names(classes.tolist(), 3)}. Use the regressor, or pass the labels as text."
        )
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise ValueError(
            f"y must have 2 to {MOST_CLASSES} classes, and has {len(classes):,} class{'es' * (len(classes) != 1)}: "
            f"{list_names(classes.tolist())}."
        )
    if not ordered:
        return classes, codes
    kind: Any = y.dtypes.iloc[0] if isinstance(y, pd.DataFrame) else getattr(y, "dtype", None)
    if getattr(kind, "ordered", False) or type(kind).__name__ == "Enum":
        order = np.argsort(pd.Index(list(kind.categories)).get_indexer(classes))
        return classes[order], np.argsort(order)[codes]
    if classes.dtype.kind not in "biuf":
        raise ValueError(
            f"y has the labels {list_names(classes.tolist())} with no order. Pass numbers, or "
            "pd.Categorical(y, categories=[...], ordered=True)."
        )
    return classes, codes


def name_labels(labels: np.ndarray) -> list[str]:
    """Text that is the same for 2 and 2.0."""
    return [str(int(label) if isinstance(label, float) and label % 1 == 0 else label) for label in labels.tolist()]
