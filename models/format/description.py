"""A term and its likelihood as the constants of a trace."""

import json
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ...samplers.additive.kernels.design import Design, with_values
from ..additive.likelihood import Calibration, Likelihood
from ..additive.noise.spread import Frozen, Spread
from ..additive.priors import GaussianSlab, ModelPrior, PairPrior, UniformBall
from ..additive.shapes import KnownShape
from ..additive.term import Term
from ..families import make_family
from ..families.base import Scales
from ..slabs import SlabClass
from ..tables.schema import Schema
from . import VERSION
from .migrations import upgrade_description

# Each stored array, in the order of the design's fields after the first, and its dimensions. All get the term's prefix.
_ARRAYS = {
    "layout": ("covariate", "layout_field"),
    "mapping": ("covariate", "mapping_field"),
    "mixing": ("covariate", "mixing_part", "mixed"),
    "table": ("function", "grid"),
    "shares": ("indicator",),
    "knots": ("covariate", "knot"),
    "margins": ("covariate", "margin", "margin_part"),
    "stamp": ("stamp_part",),
}
_PLAIN = (
    "data_name",
    "row_dim",
    "given_functions",
    "dictionary_name",
    "unit",
    "max_size",
    "forced",
    "compresses",
    "outputs",
)
_NOISE = "weight_kind", "has_offset", "autocorrelation", "temper", "sharpness"


class Constant(NamedTuple):
    dims: tuple[str, ...]
    values: np.ndarray


def write_term(term: Term, likelihood: Likelihood | None) -> tuple[dict[str, Constant], dict[str, list[str]]]:
    """The variables and the coordinates that go into a trace's ``constant_data``. The design's come first."""
    name, schema, pairs = term.name, term.schema, term.pair_prior
    data_dims = (term.row_dim, f"{name}_covariate", f"{name}_given")
    variables = {term.data_name: Constant(data_dims[: term.values.ndim], term.values)}
    for (stored, dims), values in zip(_ARRAYS.items(), term.design[1:], strict=True):
        variables[f"{name}_{stored}"] = Constant(tuple(f"{name}_{dim}" for dim in dims), values)
    # PyMC copies only numbers into constant_data, so the text travels as a coordinate.
    variables[f"{name}_format"] = Constant((f"{name}_description",), np.full(1, VERSION, np.int32))
    description = {field: getattr(term, field) for field in _PLAIN} | {
        "schema": {field: getattr(schema, field) for field in ("named", "levels", "dates", "times", "ordered")},
        "coefficient_prior": asdict(term.coefficient_prior),
        "shapes": term.shapes,
        "model_prior": term.model_prior._asdict(),
        "pair_prior": pairs and pairs._asdict(),
        "likelihood": likelihood and _write_likelihood(likelihood),
    }
    text = json.dumps(description, default=lambda number: number.item())
    return variables, {data_dims[1]: schema.names, f"{name}_description": [text]}


def _write_likelihood(likelihood: Likelihood) -> dict[str, Any]:
    return {field: getattr(likelihood, field) for field in (*_NOISE, "left_out", "capped")} | {
        "family": {"name": likelihood.family.name} | asdict(likelihood.family),
        "scales": likelihood.scales._asdict(),
        "spread": likelihood.spread and likelihood.spread._asdict(),
        "calibration": likelihood.calibration and likelihood.calibration._asdict(),
    }


def read_term(name: str, constants: xr.Dataset) -> tuple[Term, Likelihood | None]:
    """The inverse of `write_term`, for any released format."""
    fields = json.loads(constants[f"{name}_description"].item())
    arrays = {stored: constants[f"{name}_{stored}"].to_numpy() for stored in _ARRAYS if f"{name}_{stored}" in constants}
    fields, arrays = upgrade_description(int(constants[f"{name}_format"].item()), fields, arrays)
    values, schema, pairs = constants[fields["data_name"]].to_numpy(), fields["schema"], fields["pair_prior"]
    levels, times, ordered = (
        {int(position): value for position, value in schema.get(key, {}).items()}
        for key in ("levels", "times", "ordered")
    )
    design = Design(values, *(np.require(arrays[stored], requirements=["C", "W"]) for stored in _ARRAYS))
    term = Term(
        name=name,
        schema=Schema(
            constants[f"{name}_covariate"].to_numpy().tolist(), schema["named"], levels, schema["dates"], times, ordered
        ),
        design=with_values(design, values),
        coefficient_prior=read_prior(fields["coefficient_prior"]),
        model_prior=ModelPrior(**fields["model_prior"]),
        pair_prior=pairs and PairPrior(**pairs | {"classes": _read_classes(pairs["classes"])}),
        shapes=[KnownShape(*shape) for shape in fields["shapes"]],
        **{field: fields[field] for field in _PLAIN},
    )
    return term, fields["likelihood"] and _read_likelihood(fields["likelihood"])


def _read_likelihood(fields: dict[str, Any]) -> Likelihood:
    spread, calibration = fields["spread"], fields["calibration"]
    return Likelihood(
        family=make_family(**fields["family"]),
        scales=Scales(**fields["scales"]),
        spread=spread and Spread(**spread | {part: Frozen(*spread[part]) for part in ("guide", "columns")}),
        left_out=tuple(fields["left_out"]),
        capped=tuple(fields["capped"]),
        calibration=calibration and Calibration(**calibration),
        **{field: fields[field] for field in _NOISE},
    )


def _read_classes(classes: list[list[float]]) -> tuple[SlabClass, ...]:
    return tuple(SlabClass(*slab) for slab in classes)


def read_prior(fields: dict[str, Any]) -> GaussianSlab | UniformBall:
    if "radius" in fields:
        return UniformBall(**fields)
    return GaussianSlab(fields["scale"], fields["classes"] and _read_classes(fields["classes"]), fields.get("boldness"))


def term_names(constants: xr.Dataset) -> list[str]:
    names = [str(name).removesuffix("_description") for name in constants.coords if str(name).endswith("_description")]
    return [name for name in names if f"{name}_format" in constants]
