"""The PyTensor side of a term: the state's random variable, and the Ops for its density and for the function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous
from pymc.logprob.abstract import _logprob
from pymc.model.core import Model
from pytensor.gradient import grad_undefined
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key
from pytensor.link.numba.dispatch.random import numba_core_rv_funcify
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.variable import shared_rng
from pytensor.tensor.variable import TensorVariable

from ..caching import source_digest
from .kernels.design import Design
from .kernels.jit import KERNELS, Floats, deferred_allocating
from .kernels.loss import Loss
from .kernels.prior import Prior
from .kernels.state import Coding, log_density, starting_state, term_values
from .law import ModelLaw


class _KernelOp(Op):
    """An Op that applies a compiled function to a state and to the arrays of a record."""

    __props__ = ("settings",)
    kernel: Callable[..., Floats]

    def __init__(self, *settings: int) -> None:
        self.settings = tuple(map(int, settings))

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, [pt.as_tensor_variable(x) for x in inputs], [pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: list[list[Any]]) -> None:
        output_storage[0][0] = _compiled(type(self).kernel)(self.settings, inputs[0], tuple(inputs[1:]))

    def pullback(self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
        return [grad_undefined(self, index, x) for index, x in enumerate(inputs)]


@cache
def _compiled(kernel: Callable[..., Floats]) -> Callable[..., Floats]:
    return numba.njit(lambda settings, state, fields: kernel(settings, state, fields))


@deferred_allocating
def _values(settings: tuple, state: Floats, fields: tuple) -> Floats:
    (slots, classes, has_pairs, with_novelty), design = settings, Design(*fields[1:])
    covariates = len(design.layout)
    coding = Coding(slots, classes, covariates, covariates + has_pairs * covariates**2, len(fields[0]))
    return term_values(state.copy(), design, coding, fields[0].copy(), with_novelty > 0)


class TermValues(_KernelOp):
    """The additive function at each row, from the state, a weight for each output, and the fields of a `Design`.

    Its settings are the slots, the classes, whether there are pairs, and whether to add what is new to the rows.
    """

    kernel = _values

    def infer_shape(self, *arguments: Any) -> list[Any]:
        input_shapes = arguments[-1]
        return [(input_shapes[2][1],)]


@deferred_allocating
def _density(settings: tuple, state: Floats, fields: tuple) -> Floats:
    return np.full(1, log_density(state.copy(), Prior(*fields), settings[0]))


class _LogDensity(_KernelOp):
    kernel = _density


@register_funcify_default_op_cache_key(_KernelOp)
def _compile_kernel_op(op: _KernelOp, node: Any, **kwargs: Any) -> tuple[Callable[..., Any], int]:
    kernel, settings = type(op).kernel, op.settings

    @numba_njit
    def apply(state: Floats, *fields: Any) -> Floats:
        return kernel(settings, state, fields)

    # PyTensor's disk cache must not go on serving a kernel whose source has changed.
    return apply, source_digest(Path(__file__), KERNELS)


class StateRV(RandomVariable):
    """The prior of a term's state vector. Its one parameter is the state at which PyMC starts."""

    __props__ = (*RandomVariable.__props__, "law", "unit")  # pyright: ignore[reportAssignmentType]
    name = "sparse_additive"
    signature = "(n)->(n)"
    dtype = "float64"
    _print_name = ("SparseAdditivePrior", "\\operatorname{SparseAdditivePrior}")

    def __init__(self, law: ModelLaw, unit: float, **kwargs: Any) -> None:
        self.law, self.unit = law, unit
        super().__init__(**kwargs)

    def make_node(self, *inputs: Any) -> Apply:  # pyright: ignore[reportIncompatibleMethodOverride]
        """The length is left open, so that another model's state gets as far as the check that explains the fault."""
        node: Any = super().make_node(*inputs)
        rng, draws = node.outputs
        return Apply(self, node.inputs, [rng.type(), draws.type.clone(shape=(*draws.type.shape[:-1], None))()])

    def rng_fn(self, rng: np.random.Generator, start: Floats, size: tuple[int, ...] | None) -> Floats:  # pyright: ignore[reportIncompatibleMethodOverride]
        shape = size or start.shape[:-1]
        return np.reshape([self.law.draw_state(rng) for _ in np.ndindex(shape)], (*shape, -1))


@numba_core_rv_funcify.register(StateRV)
def _compile_state_rv(op: StateRV, node: Apply) -> tuple[Callable[..., Floats], None]:
    def draw(seed: np.integer) -> Floats:
        return op.law.draw_state(np.random.default_rng(seed))

    @numba.njit
    def random_state(rng: np.random.Generator, start: Floats) -> Floats:
        seed = rng.integers(0, 2**62)
        with numba.objmode(state="float64[::1]"):
            state = draw(seed)
        return state

    return random_state, None


class State(Continuous):
    """The distribution of a term's state vector."""

    rv_type = StateRV

    @classmethod
    def dist(cls, prior: Prior, unit: float, **kwargs: Any) -> TensorVariable:  # pyright: ignore[reportIncompatibleMethodOverride]
        op: Any = StateRV(ModelLaw(prior), unit)
        return op(starting_state(prior), rng=shared_rng(seed=None), return_next_rng=True)[1]

    @staticmethod
    def support_point(rv: TensorVariable, size: Any, start: TensorVariable) -> TensorVariable:
        return start


@_logprob.register(StateRV)
def _state_logp(op: StateRV, values: Sequence[TensorVariable], *inputs: Any, **kwargs: Any) -> Any:
    prior = op.law.prior
    return _LogDensity(prior.slots)(values[0], *prior)[0] - op.law.log_normalizer  # pyright: ignore[reportOperatorIssue, reportIndexIssue]


@dataclass(eq=False)
class KnownLikelihood:
    """Tells the step method that a model's likelihood is a built-in loss, so that the kernel can draw everything.

    It sits on the ``tag`` of its variables, and lapses if the model is extended or copied.

    Attributes
    ----------
    loss : Loss
        For the data that the model was built on.
    read_loss : callable
        From the design, gives its rows that count and their loss, for the model's data as they are now.
    variables : dict
        Those that it has of the state, the intercept, the scale and the shape, by their names in `Draws`.
    """

    model: Model
    factors: list[Any]
    loss: Loss
    read_loss: Callable[[Design], tuple[Design, Loss]]
    variables: dict[str, TensorVariable]

    @staticmethod
    def of(variable: Any) -> KnownLikelihood | None:
        known = getattr(variable.tag, "known_likelihood", None)
        holds = (
            known
            and variable in known.variables.values()
            and known.factors == known.model.basic_RVs + known.model.potentials
        )
        return known if holds else None
