"""The PyMC step method."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, cast

import numpy as np
import pymc as pm
from pymc.blocking import PointType, StatsType
from pymc.step_methods.compound import BlockedStep, Competence
from pymc.util import get_random_generator, get_value_vars_from_user_vars

from .chain import DEFAULT_THIN, DEFAULT_TUNE, Chain
from .kernels.design import Design, with_values
from .kernels.loss import EXTERNAL, Loss
from .kernels.losses import CALLBACKS
from .kernels.novelty import familiar
from .kernels.state import starting_state
from .kernels.sweep import STATISTICS, Draws, statistics
from .likelihood import GraphLikelihood
from .target import Target
from .variables import KnownLikelihood, StateRV

_ON_LOG_SCALE = "scale", "shape"


class SubspaceCarlinChib(BlockedStep):
    """Subspace Carlin & Chib sampling of sparse additive terms, with add, delete, swap and adjust moves.

    ``pm.sample()`` assigns it by itself. An add or a delete draws a subspace U of covariates, proposes a neighbour k
    in U in proportion to its weight A_k, and accepts it with probability

        min(1, q(U | reverse move) Σ_forward A / (q(U | move) Σ_reverse A)).

    Warm-up learns q and the number of moves in a draw, and then freezes them. docs/sampler.md has the derivation.

    Parameters
    ----------
    vars : list of variables, optional
        By default, all that it can sample.
    subspace : int or "full"
        The number of covariates in U. "full" is the paper's whole neighbourhood, whose cost grows with p.
    thin : int
        Sweeps per draw. Raise it when chains mix slowly.
    model, initial_point, compile_kwargs, rng
        As for any PyMC step method.

    Notes
    -----
    ``sample_stats`` gets ``<move>_offered`` and ``<move>_accepted``, summed over the terms, for those four moves,
    for ``pair_add``, ``pair_delete`` and ``pair_swap``, for ``correction``, the Metropolis-Hastings test that makes
    them exact under a ball or a non-Gaussian likelihood, and for ``trajectory``, the Hamiltonian update of the
    coefficients under such a likelihood.

    References
    ----------
    Guedj, Alquier, Biau & Moulines, "Prévision PAC-bayésienne pour le modèle additif sous contrainte de parcimonie".
    """

    name = "subspace_carlin_chib"
    default_tune_steps = DEFAULT_TUNE
    stats_dtypes_shapes = {name: (np.int32, []) for name in STATISTICS}  # noqa: RUF012

    def __init__(
        self,
        vars: Sequence[Any] | None = None,
        *,
        subspace: int | str = 1,
        thin: int = DEFAULT_THIN,
        model: pm.Model | None = None,
        initial_point: PointType | None = None,
        compile_kwargs: dict[str, Any] | None = None,
        rng: Any = None,
        blocked: bool = True,
    ) -> None:
        if subspace != "full" and not (isinstance(subspace, Integral) and int(subspace) >= 1):
            raise ValueError(f"`subspace` must be a positive integer or 'full', not {subspace!r}.")
        if not (isinstance(thin, Integral) and thin >= 1):
            raise ValueError(f"`thin` must be a positive integer, not {thin!r}.")
        model = cast(pm.Model, pm.modelcontext(model))
        self.vars = get_value_vars_from_user_vars(
            [variable for variable in model.free_RVs if self.competence(variable, False)] if vars is None else vars,
            model,
        )
        variables = [model.values_to_rvs[value] for value in self.vars]
        self._terms = [
            _TermStep(model, variable, variables, initial_point, compile_kwargs or {})
            for variable in variables
            if isinstance(variable.owner.op, StateRV)
        ]
        left = [value.name for value in self.vars if not any(value.name in term.names.values() for term in self._terms)]
        if left or not self._terms:
            raise ValueError(f"SubspaceCarlinChib samples the states of sparse additive terms, and cannot take {left}.")
        self.subspace, self.thin = np.iinfo(np.int64).max if subspace == "full" else int(subspace), int(thin)
        self.setup_chain(rng, 0, 0)

    @staticmethod
    def competence(var: Any, has_grad: bool) -> Competence:  # pyright: ignore[reportIncompatibleMethodOverride]
        is_ours = isinstance(var.owner.op, StateRV) or KnownLikelihood.of(var)
        return Competence.IDEAL if is_ours else Competence.INCOMPATIBLE

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        self.rng, self._tune = get_random_generator(rng, copy=False), tune
        for term in self._terms:
            term.chain = None

    def step(self, point: PointType) -> tuple[PointType, StatsType]:
        tally = 0
        for term in self._terms:
            point, draw = term.step(point, self.rng, self._tune, self.subspace, self.thin)
            tally = tally + draw.tally[0]
        return point, [statistics(np.asarray(tally))]


class _TermStep:
    """Carries one term between PyMC's point and a `Chain`."""

    def __init__(
        self, model: pm.Model, state: Any, assigned: list[Any], point: PointType | None, compile_kwargs: dict[str, Any]
    ) -> None:
        self.op, self.data, self.chain = state.owner.op, [model[name] for name in state.tag.design_names], None
        known = KnownLikelihood.of(state)
        self.known = known if known and all(variable in assigned for variable in known.variables.values()) else None
        variables = self.known.variables if self.known else {"state": state}
        self.names = {field: model.rvs_to_values[variable].name for field, variable in variables.items()}
        self.carry = state.tag.autocorrelation
        self.graph = None if self.known else GraphLikelihood(model, state, self.carry, compile_kwargs)
        seen = familiar(self._design())
        for name, data in zip(Design._fields, self.data, strict=True):
            if name in ("layout", "mapping"):
                data.set_value(getattr(seen, name))
        if self.graph:
            point = point or model.initial_point()
            self.graph.check_rows(point, seen.rows, self.op.unit)
            self.graph.condition_on(point)
        # Compile here, once, rather than in every worker.
        self._new_chain(np.random.default_rng(0), 0, 1).advance(0)

    def _design(self) -> Design:
        """Read the model's data as they are now."""
        values, *dictionary = (variable.get_value(borrow=True) for variable in self.data)
        if np.isinf(values).any():
            raise ValueError(f"{self.data[0].name!r} holds infinity.")
        return with_values(Design(values, *dictionary), values)

    def _target(self) -> Target:
        design, empty = self._design(), np.zeros(0)
        external = Loss(EXTERNAL, empty, empty, empty, empty, carry=self.carry, callback=id(self))
        design, loss = self.known.read_loss(design) if self.known else (design, external)
        return Target(design, self.op.law.prior, loss, self.op.unit)

    def _new_chain(self, rng: np.random.Generator, tune: int, subspace: int) -> Chain:
        return Chain(self._target(), rng, tune, subspace, self.graph.gradient if self.graph else None)

    def step(
        self, point: PointType, rng: np.random.Generator, tune: int, subspace: int, thin: int
    ) -> tuple[PointType, Draws]:
        graph = self.graph
        if graph:
            graph.condition_on(point)
        # PyMC starts every chain at the same empty model. The chain's own random start replaces it.
        is_first = self.chain is None and tune > 0
        is_default_start = is_first and np.array_equal(point[self.names["state"]], starting_state(self.op.law.prior))
        if self.chain is None:
            self.chain = self._new_chain(rng, tune, subspace)
        elif graph:
            self.chain.refit_working()
        chain, offset = self.chain, self.chain.target.loss.offset
        for field, name in () if is_default_start else self.names.items():
            value = np.exp(point[name]) if field in _ON_LOG_SCALE else point[name]
            getattr(chain.current, field)[0] = value - offset if field == "intercept" else value
        if graph:
            CALLBACKS[chain.target.loss.callback] = chain.callback(graph.logp)
        try:
            draw = chain.advance(1, thin)
        finally:
            CALLBACKS.pop(chain.target.loss.callback, None)
        new = {}
        for field, name in self.names.items():
            value = np.log(getattr(draw, field)) if field in _ON_LOG_SCALE else getattr(draw, field)
            new[name] = (value + offset if field == "intercept" else value).reshape(point[name].shape)
        return point | new, draw


pm.step_methods.STEP_METHODS.append(SubspaceCarlinChib)
