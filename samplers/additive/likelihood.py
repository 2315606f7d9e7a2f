"""A term's likelihood in the user's own PyMC model, as a function of the term's values."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.blocking import PointType
from pymc.model.core import Model
from pymc.pytensorf import compile as compile_graph
from pymc.pytensorf import rewrite_pregrad
from pytensor.gradient import NullTypeGradError, grad
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors
from scipy.signal import lfilter

from .kernels.jit import Floats
from .variables import TermValues

_PROBES = 3


def _term_outputs(graphs: list[Any], state: Any) -> list[Any]:
    """The variables in `graphs` that are the term of `state`."""
    return [
        variable
        for variable in ancestors(graphs)
        if variable.owner and isinstance(variable.owner.op, TermValues) and variable.owner.inputs[0] is state
    ]


class GraphLikelihood:
    """The log density of all that depends on a term, and its gradient, given the model's other variables.

    With a `carry`, its argument is each row's value less `carry` times the one before, as in `Loss`.
    """

    def __init__(self, model: Model, state: Any, carry: float, compile_kwargs: dict[str, Any]) -> None:
        self.name, self._carry = state.name.removesuffix("_state"), carry
        state_value = model.rvs_to_values[state]
        factors = [
            factor
            for factor in model.basic_RVs + model.potentials
            if factor is not state and state in ancestors([factor], blockers=set(model.basic_RVs) - {factor, state})
        ]
        values = pt.dvector("values")
        logp: Any = model.logp(factors) if factors else pt.constant(0.0, dtype="float64")
        logp = graph_replace(logp, dict.fromkeys(_term_outputs([logp], state_value), values))
        if state_value in ancestors([logp]):
            raise self.refusal("the model uses its state or size directly, and not only its values")
        logp = rewrite_pregrad(logp)
        try:
            gradient = grad(logp, values, disconnected_inputs="ignore")
        except (NotImplementedError, NullTypeGradError) as error:
            raise self.refusal(f"its likelihood has no gradient ({error})") from error
        used = set(ancestors([logp]))
        self._others = [variable for variable in model.value_vars if variable in used]
        inputs, options = [values, *self._others], compile_kwargs | {"on_unused_input": "ignore", "trust_input": True}
        self._logp, self._gradient = (compile_graph(inputs, output, **options) for output in (logp, gradient))
        self._given: list[np.ndarray] = []
        self.is_used = bool(factors)

    def refusal(self, reason: str) -> NotImplementedError:
        return NotImplementedError(f"SubspaceCarlinChib cannot sample the term {self.name!r}: {reason}.")

    def condition_on(self, point: PointType) -> None:
        self._given = [np.asarray(point[variable.name], dtype=variable.dtype) for variable in self._others]

    def _accumulate(self, values: Floats) -> Floats:
        return np.asarray(lfilter([1], [1, -self._carry], values), float) if self._carry else values

    def logp(self, values: Floats) -> float:
        return float(self._logp(self._accumulate(values), *self._given))

    def gradient(self, values: Floats) -> Floats:
        return self._accumulate(self._gradient(self._accumulate(values), *self._given)[::-1])[::-1]

    def check_rows(self, point: PointType, rows: int, unit: float) -> None:
        """Refuse a likelihood that the working Gaussian cannot resemble. The chain would be exact, but might not move.

        The other variables are jittered, since a coupling can vanish at their starting values.
        """
        rng, informative = np.random.default_rng(0), not self.is_used
        for probe in range(_PROBES + 1):
            jitter = {name: rng.uniform(-0.5, 0.5, np.shape(value)) * (probe > 0) for name, value in point.items()}
            self.condition_on(
                {
                    name: value + jitter[name] if value.dtype.kind == "f" and not name.endswith("_state") else value
                    for name, value in point.items()
                }
            )
            values, moved = rng.normal(0, unit * 0.3**probe, rows), rng.random(rows) < 0.5
            before, after = self.gradient(values), self.gradient(np.where(moved, 0.5 * values, values))
            informative |= bool(np.any(before))
            if not (self._carry or np.allclose(before[~moved], after[~moved], rtol=1e-8, atol=0, equal_nan=True)):
                raise self.refusal(
                    "its likelihood couples the rows, and must factorise over them, unless it is of noise that "
                    "persists and the term is given its `autocorrelation`"
                )
        if not informative:
            raise self.refusal("its likelihood is flat or discontinuous in the term, and must be smooth")
