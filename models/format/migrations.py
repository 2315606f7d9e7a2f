"""Read earlier formats as the present one. A fit keeps the prior and the predictions that it had."""

from typing import Any

import numpy as np

from ...samplers.additive.kernels.design import SHAPE

_NO_NOISE_MODEL = {
    "weight_kind": "counts",
    "has_offset": False,
    "spread": None,
    "autocorrelation": 0.0,
    "temper": 1.0,
    "left_out": [],
    "capped": [],
    "calibration": None,
}
_SCALES = "offset", "intercept_sd", "scale_floor", "scale_spread", "unit"
# Format 2 wrote these out where the user had left a slab's classes at their default.
_FORMER_DEFAULT_CLASSES = [
    [0.2, 0.0, 1.0, 1.0, 1.0],
    [0.55, 0.0, 1.0, 1.0, 1.0],
    [0.2, 3.0, 3.0, 0.5, 0.0],
    [0.4, 3.0, 3.0, 0.5, 0.0],
    [0.5, 3.0, 1.5, 0.5, 0.0],
    [0.2, 1.0, 12.0, 0.05, 0.0],
    [12.0, 4.0, 1.0, 0.03, 0.3],
]


def upgrade_description(
    version: int, fields: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Formats 1 and 2 both mark a term's description as version 1."""
    if version < 3:
        fields, arrays = _to_format_3(fields, arrays)
    if version < 4:
        likelihood = fields["likelihood"] and fields["likelihood"] | {"sharpness": 1.0}
        fields = fields | {"shapes": [], "outputs": 1, "likelihood": likelihood}
        arrays = arrays | {"layout": np.pad(arrays["layout"], ((0, 0), (0, 1)))}
    return fields, arrays


def _to_format_3(fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    old, covariates = fields["regression"], len(arrays["layout"])
    likelihood = old and _NO_NOISE_MODEL | {
        "family": old["family"],
        "scales": dict(zip(_SCALES, old["scales"], strict=True)),
    }
    fields = fields | {
        "schema": fields["schema"] | {"times": {}},
        "pair_prior": None,
        "compresses": False,
        "likelihood": likelihood,
    }
    # No margins, and nothing added at new values.
    return fields, arrays | {
        "layout": np.pad(arrays["layout"], ((0, 0), (0, SHAPE - arrays["layout"].shape[1]))),
        "knots": np.zeros((covariates, 17)),
        "margins": np.zeros((covariates, 1, 1)),
        "stamp": np.zeros(1),
    }


def upgrade_parameters(version: int, parameters: dict[str, Any]) -> dict[str, Any]:
    if version >= 3:
        return parameters
    prior = parameters["prior"]
    if prior and prior.get("classes") == _FORMER_DEFAULT_CLASSES:
        prior = prior | {"classes": None}
    return parameters | {"prior": prior, "interactions": False}
