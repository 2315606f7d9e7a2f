"""A sparse additive term: its table, dictionary and prior."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...samplers.additive.kernels.design import MARGINS, MAX_ORDER, MEAN, MONOTONE, PERIODIC, SHAPE, Design, with_values
from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.kernels.prior import Prior
from ...samplers.additive.kernels.state import Coding
from ..arguments import check_count, check_memory
from ..slabs import SlabClass
from ..tables.encoding import encode_table, read_table
from ..tables.frames import refuse_too_large
from ..tables.schema import Schema, list_names
from .blocks import damp_rare_values, fit_design, given_design
from .dictionaries import AnyDictionary, Splines, resolve_dictionary
from .pairs import fit_margins, read_interactions
from .priors import (
    DEFAULT_MAX_SIZE,
    GaussianSlab,
    ModelPrior,
    PairPrior,
    UniformBall,
    model_prior,
    prior_unit,
    resolve_prior,
    tabulate_prior,
)
from .redundancy import count_stand_ins, extend_near_copies, find_copies
from .shapes import KnownShape, read_shapes

_STAMPS = 2**20
# A move's cost grows as the cube of a block's coefficients, which several classes multiply.
_FUNCTIONS_BY_CLASS = 8


class TermOptions(NamedTuple):
    """A term's arguments, as the user gave them."""

    prior: GaussianSlab | UniformBall | None = None
    alpha: float | None = None
    beta: float | None = None
    dictionary: Any = None
    max_size: int | None = None
    forced: Sequence[Any] | None = None
    interactions: Any = False
    shapes: Any = None


class Expectations(NamedTuple):
    """What a term's defaults take from the response: the rows that count, the slab's scale and its classes.

    Effects that multiply follow a skewed column's logarithm rather than the column, whose exponential would explode.
    """

    rows: float
    unit: float | None
    classes: Sequence[SlabClass]
    multiplies: bool = False
    outputs: int = 1


@dataclass(frozen=True, eq=False)
class Term:
    """All that defines a term, apart from its draws. No field is left to a default.

    Attributes
    ----------
    name, data_name, row_dim : str
        Of the term, of its encoded X, and of the rows' dimension.
    given_functions : int
        K if X is an (n, p, K) array of dictionary values, and otherwise 0.
    compresses : bool
        As in `fit_design`.
    outputs : int
        The predictors that it has, which share its blocks and have their own coefficients.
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
    pair_prior: PairPrior | None
    compresses: bool
    shapes: list[KnownShape]
    outputs: int

    @cached_property
    def prior(self) -> Prior:
        prior = tabulate_prior(
            self.coefficient_prior,
            self.unit,
            self.design,
            self.forced,
            self.model_prior,
            self.max_size,
            self.pair_prior,
            self.outputs,
        )
        what = f"A model of up to {prior.coefficients:,} coefficients"
        check_memory(what, 7 * prior.coefficients**2, 24, "Lower `max_size` or the dictionary's size.")
        return prior

    @property
    def coding(self) -> Coding:
        return Coding.of(self.prior)

    @property
    def values(self) -> Floats:
        """The encoded X, in the shape that it was given."""
        values = self.design.columns.T
        return values.reshape(len(values), -1, self.given_functions) if self.given_functions else values

    def design_at(self, X: Any, owner: str = "the model") -> Design:
        """The same dictionary at the rows of a new table."""
        if not self.given_functions:
            return with_values(self.design, encode_table(X, self.schema, owner))
        values = _read_given(X)
        if values.shape[1:] != self.values.shape[1:]:
            raise ValueError(f"X must have shape (rows, {str(self.values.shape[1:])[1:]}, not {values.shape}.")
        return with_values(self.design, values)

    @cached_property
    def with_one_output(self) -> Term:
        return replace(self, outputs=1)

    def with_cap(self, max_size: int) -> Term:
        return _stamped(replace(self, max_size=max_size))

    def with_functions(self, needed: dict[int, int], rows: Integers, weight: Floats) -> Term:
        """Give some columns more splines. The dictionary was fitted to `rows`, with these weights."""
        usual = self.model_prior.usual_functions or Splines().size
        layout = self.design.layout
        limits = np.maximum(layout[:, MAX_ORDER] + (layout[:, SHAPE] == PERIODIC), usual)
        limits[list(needed)] = list(needed.values())
        dictionary, values = Splines(int(limits.max())), self.design.columns.take(rows, axis=1).T
        design = _fit_dictionary(
            self.schema,
            values,
            weight,
            dictionary,
            self.coefficient_prior,
            self.pair_prior,
            self.compresses,
            self.shapes,
            limits,
        )
        if isinstance(self.coefficient_prior, GaussianSlab):
            # The roughest class expects a function to shrink as 1 / k, which would all but rule out many seasons.
            is_ordered = design.layout[:, SHAPE] != MONOTONE
            design.mixing[is_ordered] *= np.maximum(np.arange(design.mixing.shape[2]) / usual, 1)
        return _stamped(replace(self, design=design._replace(columns=self.design.columns)))


def _stamped(term: Term) -> Term:
    """Stamp the design with a checksum of all that gives a state its meaning."""
    design, checksum = term.design, zlib.crc32(repr((term.coding, term.schema.levels, term.shapes)).encode())
    rounded = [(field.round(5) + 0.0) for field in (design.mixing, design.table, design.shares, design.margins)]
    for field in (design.layout[:, : MARGINS + 1], design.mapping[:, MEAN:].astype(np.float32), *rounded):
        checksum = zlib.crc32(field.tobytes(), checksum)
    return replace(term, design=design._replace(stamp=np.array([(checksum % (_STAMPS - 1) + 1) / _STAMPS])))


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


def _fit_dictionary(
    schema: Schema,
    values: Floats,
    weight: Floats,
    dictionary: AnyDictionary,
    prior: GaussianSlab | UniformBall,
    pairs: PairPrior | None,
    compress: bool,
    shapes: list[KnownShape],
    limits: Integers | None = None,
) -> Design:
    levels = {position: len(labels) for position, labels in schema.levels.items()}
    design = fit_design(values, weight, levels, dictionary, limits, compress, shapes)
    extend_near_copies(design, dictionary.margin)
    if pairs:
        design = fit_margins(design, weight, pairs, schema.names)
    # A ball is a wall, which the larger coefficient of a damped function would hit.
    return damp_rare_values(design, weight) if dictionary.adapts and isinstance(prior, GaussianSlab) else design


def build_term(
    names: tuple[str, str, str],
    schema: Schema,
    values: Floats,
    weight: Floats,
    options: TermOptions,
    expected: Expectations,
) -> Term:
    """Check the arguments, and fit the dictionary to rows of positive weight. `names` are `Term`'s first fields."""
    prior = GaussianSlab() if options.prior is None else options.prior
    unit, models = prior_unit(prior, expected.unit), model_prior(options.alpha, options.beta, expected.rows)
    # Each output lengthens the state. The estimator raises a cap that binds.
    usual_size = max(2 * DEFAULT_MAX_SIZE // (expected.outputs + 1), DEFAULT_MAX_SIZE // 3)
    max_size = usual_size if options.max_size is None else check_count("max_size", options.max_size)
    if expected.outputs > 1 and isinstance(prior, UniformBall):
        raise ValueError("A UniformBall would make the fit depend on the order of the classes. Use GaussianSlab.")
    shapes = read_shapes(options.shapes, schema, values.ndim == 2, expected.outputs)
    pairs = read_interactions(options.interactions, schema, values.ndim == 2, float(weight.sum()), expected.outputs)
    compresses = expected.multiplies and options.dictionary is None
    if values.ndim == 3:
        if options.dictionary is not None:
            raise ValueError("`dictionary` does not apply when X is an (n, p, K) array of dictionary values.")
        design, given_functions, dictionary_name = given_design(values), values.shape[2], "given"
    else:
        usual = Splines() if expected.outputs == 1 else Splines(_FUNCTIONS_BY_CLASS)
        dictionary = usual if options.dictionary is None else resolve_dictionary(options.dictionary)
        design = _fit_dictionary(schema, values, weight, dictionary, prior, pairs, compresses, shapes)
        models = models._replace(
            copies=find_copies(design) if options.alpha is None else (),
            usual_functions=len(design.table) if options.dictionary is None and options.beta is None else 0,
        )
        given_functions, dictionary_name = 0, type(dictionary).__name__
    repeats = [column for group in models.copies for column in group[1:]]
    columns = np.setdiff1d(np.flatnonzero(design.layout[:, MAX_ORDER]), repeats)
    stand_ins = count_stand_ins(design, columns) if len(columns) > weight.sum() else 0.0
    prior, boldness = resolve_prior(prior, expected.classes, weight.sum(), len(columns), stand_ins)
    forced = sorted(set(schema.positions(() if options.forced is None else options.forced, "forced")))
    if empty := [schema.names[position] for position in forced if design.layout[position, MAX_ORDER] == 0]:
        raise ValueError(
            f"`forced` has {list_names(empty)}, which is constant or an identifier and can have no effect."
        )
    pairs = pairs if np.count_nonzero(design.layout[:, MARGINS]) > 1 else None
    models = models._replace(boldness=boldness)
    return _stamped(
        Term(
            *names,
            schema,
            design,
            given_functions,
            dictionary_name,
            prior,
            unit,
            models,
            max_size,
            forced,
            pairs,
            compresses,
            shapes,
            expected.outputs,
        )
    )
