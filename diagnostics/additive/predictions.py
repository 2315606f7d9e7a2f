"""Predictions from a trace alone, and what each covariate adds to them."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import exprel

from ...models.additive.likelihood import Rows
from ...models.additive.posterior import Posterior
from ...models.additive.prediction import predict_interval, predict_mean
from ...models.additive.trace import read_posterior
from ...models.arguments import check_memory, check_probability
from .components import Component, join_classes, pick_covariates
from .draws import MOST_GIGABYTES, by_class, by_draw
from .selection import rank_covariates


def predict(
    fit: Any,
    X: Any = None,
    *,
    prob: float = 0.9,
    kind: str = "mean",
    offset: Any = None,
    sample_weight: Any = None,
    trials: Any = None,
    term: str | None = None,
) -> pd.DataFrame:
    """The posterior mean at each row, with an equal-tailed interval.

    For the ready model and the estimators, it is of y's mean, probability or quantile. For a term in your own model,
    it is of the term's value.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    X : table with the training columns, optional
        By default, the training rows.
    prob : float
    kind : {"mean", "observation"}
        Whether the interval is for the function or for a new y. The second needs the ready model.
    offset, sample_weight, trials : arrays of shape (rows,), optional
        As in the estimator's ``predict_interval``.
    term : str, optional
        Which term, if the model has several.

    Returns
    -------
    DataFrame with a row for each of X's
        ``mean``, then ``mean_lower`` and ``mean_upper``, or ``observation_lower`` and ``observation_upper``.
        Several classes each have such rows, under a first level of the index.
    """
    prob, posterior = check_probability("prob", prob), read_posterior(fit, term)
    rows = posterior.rows_at(X, offset, sample_weight, trials)
    if posterior.likelihood is None and kind == "mean":
        mean, levels = posterior.mean_predictor(rows), [(1 - prob) / 2, (1 + prob) / 2]
        ends = posterior.reduce(rows, lambda _, values: np.quantile(values, levels, axis=0).T)
    else:
        ends, mean = predict_interval(posterior, rows, prob, kind), predict_mean(posterior, rows)
    if posterior.likelihood and posterior.likelihood.family.has_trials and kind == "observation":
        if X is not None and trials is None:
            raise ValueError("Under family='binomial', an observation's interval needs the rows' `trials=`.")
        mean = mean * rows.precision
    values = np.concatenate([mean[..., None], ends], axis=-1).reshape(len(mean), -1, 3).swapaxes(0, 1)
    tables = [pd.DataFrame(own, _rows(X, len(mean)), ["mean", f"{kind}_lower", f"{kind}_upper"]) for own in values]
    return join_classes(posterior, tables)


def predict_draws(fit: Any, X: Any = None, *, offset: Any = None, term: str | None = None) -> xr.DataArray:
    """The draws that `predict` summarises: ``mu`` for the ready model, and the term's values for your own.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    X : table with the training columns, optional
        By default, the training rows.
    offset : array of shape (rows,), optional
        Needed with X if the fit was made with one.
    term : str, optional

    Returns
    -------
    DataArray with dimensions (chain, draw, row), and ``class`` if there are several
    """
    posterior = read_posterior(fit, term)
    rows = posterior.rows_at(X, offset)
    count, name = rows.design.rows, "mu" if posterior.likelihood else posterior.term.name
    what = f"{len(posterior):,} draws at {count:,} rows"
    check_memory(what, len(posterior) * rows.offset.size, MOST_GIGABYTES, "Pass fewer rows, or use `predict`.")
    return by_draw(fit, posterior.mean_draws(rows), name, row=range(count), **by_class(posterior))


def contributions(
    fit: Any, X: Any = None, covariates: Any = None, *, offset: Any = None, term: str | None = None
) -> pd.DataFrame:
    """What each covariate adds to the prediction at each row: the posterior mean of ψ_j(x_j).

    A table's ψ_j are centred, so each is a departure from the average training row.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    X : table with the training columns, optional
        By default, the training rows.
    covariates : names or positions of columns, optional
        By default, the median-probability model, most probable first. Their pairs of probability 1/2 or more follow.
    offset : array of shape (rows,), optional
        Needed with X if the fit was made with one.
    term : str, optional

    Returns
    -------
    DataFrame with a row for each of X's
        ``(intercept)`` for the ready model, any ``(offset)``, a column per covariate and per pair (``a × b``), and
        ``(others)`` for all the rest. ``(skew)`` is how far skewed noise puts the mean from the centre. Each row sums
        to the prediction. Under a link, it sums to the mean predictor, which each of several classes has.
        Effects on log y multiply, so there the departure from the intercept is shared out in proportion to them.
    """
    posterior = read_posterior(fit, term)
    rows = posterior.rows_at(X, offset)
    offsets = rows.offset.reshape(rows.design.rows, -1).T
    tables = [
        _contributions(part, rows._replace(offset=own), covariates)
        for part, own in zip(posterior.parts, offsets, strict=True)
    ]
    return join_classes(posterior, [table.set_axis(_rows(X, len(table))) for table in tables])


def _contributions(posterior: Posterior, rows: Rows, covariates: Any) -> pd.DataFrame:
    likelihood = posterior.likelihood
    likely = rank_covariates(posterior)[: np.count_nonzero(posterior.inclusion >= 0.5)].tolist()
    positions = likely if covariates is None else pick_covariates(posterior.term, covariates)
    pairs = posterior.pairs[0][posterior.pair_inclusion >= 0.5].tolist()
    blocks = positions + [pair for pair in pairs if set(posterior.covariates_of(pair)) <= set(positions)]
    what = f"The contributions of {len(positions):,} covariates"
    check_memory(what, 2 * len(blocks) * rows.design.rows, MOST_GIGABYTES, "Pass fewer rows or `covariates`.")
    intercept, predictor = posterior.intercept.mean(), posterior.mean_predictor(rows)
    columns = {"(offset)": rows.offset} if likelihood and likelihood.has_offset else {}
    for block in blocks:
        component = Component.read(posterior, block)
        columns[component.name] = component.mean_at(component.column_of(rows.design))
    columns["(others)"] = predictor - intercept - sum(columns.values())
    if likelihood and likelihood.family.is_location:
        family = likelihood.family
        total = family.transform(predict_mean(posterior, rows))
        if not np.allclose(total, predictor, rtol=1e-12, atol=0):
            columns["(skew)"] = total - predictor
        if not family.is_linear:
            # The logarithmic mean of the two ends turns a sum of logarithms into a sum of differences.
            factor, intercept = np.exp(intercept) * exprel(total - intercept), np.exp(intercept)
            columns = {name: factor * values for name, values in columns.items()}
    first = {"(intercept)": np.full(len(predictor), intercept)} if likelihood else {}
    return pd.DataFrame(first | columns)


def _rows(X: Any, count: int) -> pd.Index:
    return X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(count, name="row")
