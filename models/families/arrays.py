"""The functions for which NumPy arrays and PyTensor variables need different libraries."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor.special import softmax
from scipy import special

_SHARED = "concatenate", "cumsum", "floor", "maximum", "minimum", "searchsorted", "where", "zeros_like"
_NUMPY = SimpleNamespace(
    **{name: getattr(np, name) for name in _SHARED},
    **{name: getattr(special, name) for name in ("expit", "gammaln", "logsumexp", "softmax")},
    array=np.asarray,
)
_PYTENSOR = SimpleNamespace(
    **{name: getattr(pt, name) for name in (*_SHARED, "expit", "gammaln", "logsumexp")},
    softmax=softmax,
    array=pt.as_tensor,
)


def functions_for(*values: Any) -> SimpleNamespace:
    return _PYTENSOR if any(isinstance(value, Variable) for value in values) else _NUMPY
