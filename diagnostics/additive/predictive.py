"""Posterior predictive draws and the log likelihood of the ready model, from its trace alone."""

from typing import Any

import numpy as np
import xarray as xr

from ...models.additive.trace import as_trace, read_posterior, read_regression
from ...models.arguments import check_count, check_memory
from ...models.tables.schema import warn_user
from .draws import MOST_GIGABYTES

_MOST_VALUES = 20_000_000
# Pareto smoothing needs a few hundred draws to fit a tail.
_LEAST_DRAWS = 400


def predictive_trace(
    fit: Any, *, draws: int | None = None, rows: int | None = None, random_seed: Any = 0
) -> xr.DataTree:
    """Replicated data and the pointwise log likelihood, ready for ``az.loo``, ``az.compare`` and ArviZ's plots.

    It needs no model, only a trace of `sparse_additive_model` or a fitted estimator. Rows of weight 0 are dropped, and
    a row of weight w has w times the log likelihood, so LOO leaves out all of its copies. With `delta` fixed, the
    replicates' spread and LOO follow δ and not the noise, and a warning says so. Where noise persists, each row's are
    given the row before it. Classes are numbered from 0. A replicated survival time is censored only by the end of
    follow-up.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    draws : int, optional
        Thin to about this many, over all chains. By default, all are kept up to 20 million values, and never fewer
        than about 400.
    rows : int, optional
        Keep at most this many rows, chosen at random. LOO's sums are then over those rows only.
    random_seed : int or Generator, optional

    Returns
    -------
    DataTree
        ``posterior_predictive`` and ``log_likelihood`` hold ``y`` with dimensions (chain, draw, row). ``posterior``
        holds the matching draws of the scalars, and ``observed_data`` the matching rows.
    """
    posterior, rng = read_posterior(fit), np.random.default_rng(random_seed)
    regression = read_regression(fit, posterior)
    family, kept = regression.family, np.flatnonzero(regression.observed.weight)
    if rows is not None:
        kept = sample_rows(kept, check_count("rows", rows), rng)
    most = max(_MOST_VALUES // len(kept), _LEAST_DRAWS) if draws is None else check_count("draws", draws)
    length = len(posterior) // posterior.chains
    picked = spaced_draws(posterior.chains, length, most)
    posterior = posterior.take((length * np.arange(posterior.chains)[:, None] + picked).ravel(), posterior.chains)
    what = f"{len(posterior):,} draws at {len(kept):,} rows"
    check_memory(what, 2 * len(posterior) * len(kept), MOST_GIGABYTES, "Lower `draws` or `rows`.")
    if family.caveat:
        warn_user(family.caveat)

    (response, weight, *_), shape = regression.observed.take(kept), posterior.shape[:, None]
    replicates = np.empty((len(posterior), len(kept)), int if family.is_discrete else float)
    log_likelihood, weight = np.empty(replicates.shape), regression.likelihood.temper * weight
    for chunk, predictor, scale in posterior.conditional_chunks(regression, kept):
        replicates[:, chunk] = family.replicate(response[chunk], predictor, scale, shape, rng)
        log_likelihood[:, chunk] = weight[chunk] * family.log_likelihood(response[chunk], predictor, scale, shape)

    trace = as_trace(fit)
    scalars = trace["posterior"].to_dataset().isel(draw=picked)
    scalars = scalars.drop_dims([dim for dim in scalars.dims if dim not in ("chain", "draw")])
    observed = trace["observed_data"].to_dataset().isel(row=kept)

    def by_row(values: np.ndarray) -> xr.Dataset:
        variable = ("chain", "draw", "row"), values.reshape(posterior.chains, len(picked), len(kept))
        return xr.Dataset({"y": variable}, {**scalars.coords, **observed.coords})

    groups = {"posterior_predictive": by_row(replicates), "log_likelihood": by_row(log_likelihood)}
    return xr.DataTree.from_dict({"posterior": scalars, "observed_data": observed} | groups)


def spaced_draws(chains: int, length: int, most: int) -> np.ndarray:
    """Evenly spaced places in a chain, about `most` over all chains."""
    return np.linspace(0, length - 1, min(-(-most // chains), length)).round().astype(int)


def sample_rows(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """At most `most` of the rows, in order. A random choice cannot fall in step with a pattern in the table."""
    return np.sort(rng.choice(rows, min(most, len(rows)), replace=False))
