"""Whether chains have converged, judged on quantities whose meaning does not shift between draws."""

from typing import NamedTuple

import numpy as np
from arviz_stats.base.array import array_stats

from .kernels.jit import Floats
from .kernels.state import Blocks

MOST_RHAT = 1.01
LEAST_ESS = 400
# Two runs then agree on an inclusion probability to 0.1, at 2.4 standard errors.
MOST_INCLUSION_ERROR = 0.03
# Pairs are many, and most are seen only briefly.
MOST_PAIR_ERROR = 0.05
_BATCHES = 20


class Mixing(NamedTuple):
    """R-hat and bulk ESS of each quantity that varies."""

    rhat: dict[str, float]
    ess: dict[str, float]

    @property
    def worst_rhat(self) -> float:
        return float(np.max([1.0, *self.rhat.values()]))

    @property
    def least_ess(self) -> float:
        return float(np.min([np.inf, *self.ess.values()]))


def measure_mixing(quantities: dict[str, np.ndarray]) -> Mixing:
    """Each quantity is a (chain, draw) array. A single chain is compared with itself, half against half."""
    varying = {name: draws for name, draws in quantities.items() if np.ptp(draws) > 0 or draws.size < LEAST_ESS}
    if not varying:
        return Mixing({}, {})
    draws = np.array(list(varying.values()), dtype=float)
    if draws.shape[1] == 1:
        draws = draws[..., : draws.shape[2] // 2 * 2].reshape(len(draws), 2, -1)
    if draws.shape[2] < 4:
        return Mixing(dict.fromkeys(varying, np.inf), dict.fromkeys(varying, 0.0))
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat, ess = np.nan_to_num(array_stats.rhat(draws), nan=1.0, posinf=np.inf), array_stats.ess(draws)
    return Mixing(
        dict(zip(varying, rhat.tolist(), strict=True)),
        dict(zip(varying, np.asarray(ess).tolist(), strict=True)),
    )


def inclusion_by_batch(blocks: Blocks, covariates: int, draws: int, batches: int) -> Floats:
    """How often each covariate is in, within consecutive runs of the draws, as a (batches, covariates) array."""
    batch = np.arange(draws) * batches // draws
    counts = np.bincount(batch[blocks.draw] * covariates + blocks.block, minlength=batches * covariates)
    return counts.reshape(batches, covariates) / np.bincount(batch)[:, None]


def inclusion_errors(blocks: Blocks, covariates: int, draws: int) -> Floats:
    """Monte Carlo errors by batch means, which unlike ArviZ's need no dense (draws, covariates) array."""
    batches = min(_BATCHES, draws)
    return inclusion_by_batch(blocks, covariates, draws, batches).std(axis=0) / np.sqrt(max(batches - 1, 1))
