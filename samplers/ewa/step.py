"""A PyMC random variable over subsets, and the step method that draws it exactly."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import numba
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import _support_point
from pymc.logprob.abstract import _logprob
from pymc.step_methods import STEP_METHODS
from pymc.step_methods.compound import BlockedStep, Competence
from pymc.util import get_random_generator
from pytensor.graph.traversal import ancestors
from pytensor.link.numba.dispatch.random import numba_core_rv_funcify
from pytensor.tensor.random.op import RandomVariable

from .laws import SubsetLaw


class SubsetRV(RandomVariable):
    """A subset J with log density log π(J) + offset + Σ_{i in J} ``slopes[i]``.

    Forward draws come from ``prior``. ``posterior`` is the law of J once its one observed child is accounted for.
    """

    __props__ = (*RandomVariable.__props__, "prior", "posterior")

    def __init__(self, prior: SubsetLaw, posterior: SubsetLaw, **kwargs: Any):
        super().__init__(**{"name": "subset", "signature": "(n),()->(n)", "dtype": "int8", **kwargs})
        self.prior, self.posterior = prior, posterior

    def rng_fn(self, rng: np.random.Generator, slopes: np.ndarray, offset: float, size: Any) -> np.ndarray:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self.draw_prior(rng.integers(2**63 - 1))

    def draw_prior(self, seed: int | np.integer) -> np.ndarray:
        return self.prior.draw(np.random.default_rng(seed))


@_logprob.register(SubsetRV)
def _subset_logprob(op: SubsetRV, values: Any, rng: Any, size: Any, slopes: Any, offset: Any, **kwargs: Any) -> Any:
    (value,) = values
    subset: Any = pt.cast(pt.neq(value, 0), "int8")
    log_density = op.posterior.log_prior(subset, pt.as_tensor) + offset + (slopes * subset).sum()
    return pt.switch(pt.all(pt.eq(value, subset)), log_density, -np.inf)


@_support_point.register(SubsetRV)
def _subset_support_point(op: SubsetRV, *inputs: Any) -> Any:
    return pt.as_tensor(op.posterior.mode())


@numba_core_rv_funcify.register(SubsetRV)
def _subset_numba_draw(op: SubsetRV, node: Any) -> tuple[Callable, None]:
    draw_prior = op.draw_prior

    @numba.njit
    def draw(rng, slopes, offset):
        seed = rng.integers(0, 2**63 - 1)
        with numba.objmode(subset="int8[:]"):
            subset = draw_prior(seed)
        return subset

    # No cache key: the compiled code refers to this very prior.
    return draw, None


class ExactSubsetStep(BlockedStep):
    """Independent exact draws of the subset J of an aggregate's PyMC model. ``pm.sample()`` picks it by itself."""

    name = "exact_subset"
    default_tune_steps = 0
    stats_dtypes_shapes: ClassVar = {}  # pyright: ignore[reportIncompatibleVariableOverride]

    def __init__(
        self,
        vars: Any = None,
        *,
        model: Any = None,
        initial_point: Any = None,
        compile_kwargs: Any = None,
        rng: Any = None,
        blocked: bool = True,
    ):
        model = pm.modelcontext(model)
        self.vars = pm.util.get_value_vars_from_user_vars(model.free_RVs if vars is None else vars, model)
        self.rng = get_random_generator(rng)
        self._laws = {str(value.name): _exact_law(model.values_to_rvs[value], model) for value in self.vars}
        # An indicator that is certain has R-hat 0/0, about which NumPy warns in the checks that follow sampling.
        warnings.filterwarnings("ignore", "invalid value encountered in scalar divide", RuntimeWarning, "arviz_stats")

    def step(self, point: dict[str, np.ndarray]) -> tuple[dict[str, np.ndarray], list[dict]]:
        return point | {name: law.draw(self.rng) for name, law in self._laws.items()}, [{}]

    @staticmethod
    def competence(var: Any, has_grad: bool) -> Competence:  # pyright: ignore[reportIncompatibleMethodOverride]
        return Competence.IDEAL if isinstance(var.owner.op, SubsetRV) else Competence.INCOMPATIBLE


def _exact_law(subset: Any, model: Any) -> SubsetLaw:
    """Return the posterior of ``subset``, after checking that the model has not been given a different one."""
    if not isinstance(subset.owner.op, SubsetRV):
        raise ValueError(f"ExactSubsetStep draws only the subset of a model from to_pymc(), not {subset.name!r}.")
    terms = [term for term in model.basic_RVs + model.potentials if term is not subset]
    children = [term.name for term in terms if subset in ancestors([term])]
    if len(children) != 1:
        raise ValueError(
            f"The exact law of {subset.name!r} holds when only its own observation depends on it, but {children} do. "
            "Use pm.Deterministic for functions of it, or add the other variables after sampling."
        )
    return subset.owner.op.posterior


STEP_METHODS.append(ExactSubsetStep)
