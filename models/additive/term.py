"""A sparse additive term: its table, dictionary and prior, and the form that they take in a trace."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ...samplers.additive.design import MAX_ORDER, Design, with_values
from ...samplers.additive.jit import Floats
from ...samplers.additive.prior import Prior
from .arguments import check_count, check_memory
from .columns import damp_rare_values, find_copies, fit_design, given_design
from .dictionaries import resolve_dictionary
from .priors import (
    DEFAULT_MAX_SIZE,
    GaussianSlab,
    ModelPrior,
    SlabClass,
    UniformBall,
    model_prior,
    prior_boldness,
    prior_unit,
    tabulate_prior,
)
from .tables import Schema, encode_table, list_names, read_table, refuse_too_large

# The dimensions of the design's fields after the first, each prefixed with the term's name in a trace.
_DICTIONARY_DIMS = {
    "layout": ("covariate", "layout_field"),
    "mapping": ("covariate", "mapping_field"),
    "mixing": ("covariate", "mixing_part", "function"),
    "table": ("function", "grid"),
    "shares": ("indicator",),
}
_DESCRIPTION = "description"


class Constant(NamedTuple):
    dims: tuple[str, ...]
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Term:
    """All that defines a term, apart from its draws.

    Attributes
    ----------
    name, data_name, row_dim : str
        Of the term, of its encoded X, and of the rows' dimension.
    given_functions : int
        K if X is an (n, p, K) array of dictionary values, and otherwise 0.
    regression : dict or None
        The ready model's likelihood, for `Regression` to read.
    """

    name: str
    data_name: str
    row_dim: str
    schema: Schema
    design: Design
    given_functions: int
    dictionary_name: str
    coefficient_prior: GaussianSlab | UniformBall
    unit: float
    model_prior: ModelPrior
    max_size: int
    forced: list[int]
    regression: dict[str, Any] | None = None

    @cached_property
    def prior(self) -> Prior:
        prior = tabulate_prior(
            self.coefficient_prior, self.unit, self.design.layout, self.forced, self.model_prior, self.max_size
        )
        what = f"A model of up to {prior.coefficients:,} coefficients"
        check_memory(what, 7 * prior.coefficients**2, 24, "Lower `max_size` or the dictionary's size.")
        return prior

    @property
    def values(self) -> Floats:
        """The encoded X, in the shape that it was given."""
        values = self.design.columns.T
        return values.reshape(len(values), -1, self.given_functions) if self.given_functions else values

    def at(self, X: Any, owner: str = "the model") -> Term:
        """The same term at the rows of a new table."""
        if self.given_functions:
            values = _read_given(X)
            if values.shape[1:] != self.values.shape[1:]:
                raise ValueError(f"X must have shape (rows, {str(self.values.shape[1:])[1:]}, not {values.shape}.")
        else:
            values = encode_table(X, self.schema, owner)
        return replace(self, design=with_values(self.design, values))

    def constants(self) -> tuple[dict[str, Constant], dict[str, list[str]]]:
        """The variables and the coordinates that go into a trace's ``constant_data``. The design's come first."""
        data_dims = (self.row_dim, f"{self.name}_covariate", f"{self.name}_given")
        variables = {self.data_name: Constant(data_dims[: self.values.ndim], self.values)}
        for field, dims in _DICTIONARY_DIMS.items():
            variables[f"{self.name}_{field}"] = Constant(
                tuple(f"{self.name}_{dim}" for dim in dims), getattr(self.design, field)
            )
        # PyMC copies only numbers into constant_data, so the text travels as a coordinate.
        variables[f"{self.name}_format"] = Constant((f"{self.name}_{_DESCRIPTION}",), np.ones(1, np.int32))
        plain = ("data_name", "row_dim", "given_functions", "dictionary_name", "unit", "max_size")
        description = {field: getattr(self, field) for field in (*plain, "forced", "regression")} | {
            "schema": {"named": self.schema.named, "levels": self.schema.levels, "dates": self.schema.dates},
            "coefficient_prior": asdict(self.coefficient_prior),
            "model_prior": self.model_prior._asdict(),
        }
        text = json.dumps(description, default=float)
        return variables, {data_dims[1]: self.schema.names, f"{self.name}_{_DESCRIPTION}": [text]}

    @staticmethod
    def read(name: str, constants: xr.Dataset | xr.DataTree) -> Term:
        """The inverse of `constants`."""
        fields = json.loads(constants[f"{name}_{_DESCRIPTION}"].item())
        schema, prior = fields.pop("schema"), fields.pop("coefficient_prior")
        values = constants[fields["data_name"]].to_numpy()
        arrays = [
            np.require(constants[f"{name}_{field}"].to_numpy(), requirements=["C", "W"]) for field in _DICTIONARY_DIMS
        ]
        levels = {int(position): labels for position, labels in schema["levels"].items()}
        return Term(
            name=name,
            schema=Schema(constants[f"{name}_covariate"].to_numpy().tolist(), schema["named"], levels, schema["dates"]),
            design=with_values(Design(values, *arrays), values),
            coefficient_prior=read_prior(prior),
            model_prior=ModelPrior(**fields.pop("model_prior")),
            **fields,
        )


def read_prior(fields: dict[str, Any]) -> GaussianSlab | UniformBall:
    if "radius" in fields:
        return UniformBall(**fields)
    return GaussianSlab(fields["scale"], tuple(SlabClass(*slab) for slab in fields["classes"]), fields.get("boldness"))


def term_names(constants: xr.Dataset | xr.DataTree) -> list[str]:
    suffix = f"_{_DESCRIPTION}"
    names = [str(name).removesuffix(suffix) for name in constants.coords if str(name).endswith(suffix)]
    return [name for name in names if f"{name}_format" in constants]


def _read_given(X: Any) -> Floats:
    refuse_too_large(np.shape(X))
    values = np.array(X, dtype=float)
    if values.ndim != 3 or values.size == 0 or not np.isfinite(values).all():
        raise ValueError(
            f"As dictionary values, X must be a finite, non-empty (n, p, K) array; its shape is {values.shape}."
        )
    return values


def read_covariates(X: Any, counted: Any = slice(None)) -> tuple[Schema, Floats]:
    """Encode a table, with the schema of its `counted` rows, or check an (n, p, K) array of dictionary values."""
    if (np.ndim(X[:1]) if isinstance(X, list) else getattr(X, "ndim", 2)) != 3:
        return read_table(X, counted)
    values = _read_given(X)
    return Schema([f"x{position}" for position in range(values.shape[1])], False, {}, []), values


def build_term(
    names: tuple[str, str, str],
    schema: Schema,
    values: Floats,
    weight: Floats,
    effective_rows: float,
    default_unit: float | None,
    *,
    prior: GaussianSlab | UniformBall,
    alpha: float | None,
    beta: float | None,
    dictionary: Any,
    max_size: int | None,
    forced: Sequence[Any] | None,
) -> Term:
    """Check the arguments, and fit the dictionary to rows of positive weight. `names` are `Term`'s first fields."""
    unit, models = prior_unit(prior, default_unit), model_prior(alpha, beta, effective_rows)
    max_size = DEFAULT_MAX_SIZE if max_size is None else check_count("max_size", max_size)
    if values.ndim == 3:
        if dictionary is not None:
            raise ValueError("`dictionary` does not apply when X is an (n, p, K) array of dictionary values.")
        design, given_functions, dictionary_name = given_design(values), values.shape[2], "given"
    else:
        dictionary = resolve_dictionary("splines" if dictionary is None else dictionary)
        levels = {position: len(labels) for position, labels in schema.levels.items()}
        design = fit_design(values, weight, levels, dictionary)
        # A ball is a wall, which the larger coefficient of a damped function would hit.
        if dictionary.adapts and isinstance(prior, GaussianSlab):
            design = damp_rare_values(design, weight)
        if alpha is None:
            models = models._replace(copies=find_copies(design))
        given_functions, dictionary_name = 0, type(dictionary).__name__
    columns = np.count_nonzero(design.layout[:, MAX_ORDER]) - sum(len(group) - 1 for group in models.copies)
    models = models._replace(boldness=prior_boldness(prior, weight.sum(), int(columns)))
    positions = sorted(set(schema.positions(() if forced is None else forced, "forced")))
    empty = [schema.names[position] for position in positions if design.layout[position, MAX_ORDER] == 0]
    if empty:
        raise ValueError(
            f"`forced` has {list_names(empty)}, which is constant or an identifier and can have no effect."
        )
    return Term(*names, schema, design, given_functions, dictionary_name, prior, unit, models, max_size, positions)
