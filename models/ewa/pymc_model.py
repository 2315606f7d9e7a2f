"""An aggregate's weights as a PyMC model."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_funcify
from pytensor.tensor.random.variable import shared_rng

from ...samplers.ewa.laws import SubsetLaw
from ...samplers.ewa.step import SubsetRV

SUBSET = "J"
SIZE = "size"
EXACT_INCLUSION = "exact_inclusion"
# 4,000 draws of mu take 320 MB at this size.
_LARGEST_STORED_MEAN = 10_000


class Projection(Op):
    """P_J y, flattened, as a function of the indicators. A fast transform does the work, never an n × n matrix."""

    def __init__(self, project: Callable[[np.ndarray], np.ndarray], n: int):
        self.project, self.n = project, n

    def make_node(self, subset: Any) -> Apply:  # pyright: ignore[reportIncompatibleMethodOverride]
        return Apply(self, [subset], [pt.tensor(dtype="float64", shape=(self.n,))])

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        output_storage[0][0] = self.evaluate(inputs[0])

    def evaluate(self, subset: np.ndarray) -> np.ndarray:
        return self.project(subset).ravel()


@numba_funcify.register(Projection)
def _projection_numba(op: Projection, **kwargs: Any) -> Callable:
    evaluate = op.evaluate

    @numba.njit
    def projection(subset):
        with numba.objmode(mean="float64[::1]"):
            mean = evaluate(subset)
        return mean

    return projection


def subset_model(
    y: xr.DataArray,
    sigma: float,
    *,
    part: str,
    rank: np.ndarray | int,
    project: Callable[[np.ndarray], np.ndarray],
    prior: SubsetLaw,
    posterior: SubsetLaw,
    slopes: np.ndarray,
    offset: float,
) -> pm.Model:
    """Return the model y ~ Normal(project(J), sigma), where J has log density log π(J) + offset + slopes·J.

    ``part`` names the dimension of J, ``rank`` is what each entry adds to the size, and ``posterior`` is the exact
    law of J in this model.
    """
    names = {SUBSET, SIZE, EXACT_INCLUSION, part, "mu", "y", "chain", "draw", "sample"}
    # PyMC refuses a dimension that is named like a variable, as an image's "y" often is, and ArviZ reserves three.
    coords = {f"{dim}_" if dim in names else str(dim): y[dim].to_numpy() for dim in y.dims}
    dims = tuple(coords)
    with pm.Model(coords=coords | {part: np.arange(slopes.size)}, model=None) as model:
        # Stored with the trace, so that the draws can be checked from it alone.
        pm.Data(EXACT_INCLUSION, posterior.inclusion, dims=part)
        distribution: Any = SubsetRV(prior, posterior)
        _, subset = distribution(slopes, np.float64(offset), rng=shared_rng(seed=None), return_next_rng=True)
        model.register_rv(subset, SUBSET, dims=part)
        pm.Deterministic(SIZE, (subset.astype("int64") * rank).sum())
        flat_mean: Any = Projection(project, y.size)(subset)
        mean = flat_mean.reshape(y.shape)
        if y.size <= _LARGEST_STORED_MEAN:
            mean = pm.Deterministic("mu", mean, dims=dims)
        pm.Normal("y", mean, sigma, observed=y.to_numpy(), dims=dims)
    return model
