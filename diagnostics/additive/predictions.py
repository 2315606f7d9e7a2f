"""Predictions from a trace alone, and what each covariate adds to them."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...models.additive.arguments import check_memory, check_probability
from ...models.additive.prediction import predict_interval, predict_mean
from ...models.additive.regression import likelihood_of
from ...models.additive.term import Term
from ...models.additive.trace import Posterior
from .components import Component, pick_covariates
from .draws import MOST_GIGABYTES, by_draw
from .selection import rank_covariates

FIXED_DELTA = "With `delta` fixed, predictive widths and LOO follow delta, and not the noise in y."


def predict(fit: Any, X: Any = None, *, prob: float = 0.9, kind: str = "mean", term: str | None = None) -> pd.DataFrame:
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
    term : str, optional
        Which term, if the model has several.

    Returns
    -------
    DataFrame with a row for each of X's
        ``mean``, then ``mean_lower`` and ``mean_upper``, or ``observation_lower`` and ``observation_upper``.
    """
    prob, posterior = check_probability("prob", prob), Posterior.read(fit, term)
    design = _term_at(posterior, X).design
    if posterior.term.regression is None and kind == "mean":
        mean = posterior.mean_predictor(design)
        ends = posterior.reduce(design, lambda values: np.quantile(values, [(1 - prob) / 2, (1 + prob) / 2], axis=0).T)
    else:
        ends, mean = predict_interval(posterior, design, prob, kind), predict_mean(posterior, design)
        if kind == "observation" and has_fixed_delta(posterior.term):
            warnings.warn(FIXED_DELTA, stacklevel=2)
    return pd.DataFrame({"mean": mean, f"{kind}_lower": ends[:, 0], f"{kind}_upper": ends[:, 1]}, _rows(X, len(mean)))


def predict_draws(fit: Any, X: Any = None, *, term: str | None = None) -> xr.DataArray:
    """The draws that `predict` summarises: ``mu`` for the ready model, and the term's values for your own.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    X : table with the training columns, optional
        By default, the training rows.
    term : str, optional

    Returns
    -------
    DataArray with dimensions (chain, draw, row)
    """
    posterior = Posterior.read(fit, term)
    design = _term_at(posterior, X).design
    what = f"{len(posterior):,} draws at {design.rows:,} rows"
    check_memory(what, len(posterior) * design.rows, MOST_GIGABYTES, "Pass fewer rows, or use `predict`.")
    values = posterior.predictor(design)
    if posterior.term.regression is None:
        return by_draw(fit, values, posterior.term.name, row=range(design.rows))
    return by_draw(fit, likelihood_of(posterior.term)[0].inverse_link(values), "mu", row=range(design.rows))


def contributions(fit: Any, X: Any = None, covariates: Any = None, *, term: str | None = None) -> pd.DataFrame:
    """What each covariate adds to the prediction at each row: the posterior mean of ψ_j(x_j).

    A table's ψ_j are centred, so each is a departure from the average training row.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    X : table with the training columns, optional
        By default, the training rows.
    covariates : names or positions of columns, optional
        By default, the median-probability model, most probable first.
    term : str, optional

    Returns
    -------
    DataFrame with a row for each of X's
        ``(intercept)`` for the ready model, a column per covariate, and ``(others)`` for all the rest. Each row sums
        to the posterior mean of the predictor, which is on the link scale for classes and counts.
    """
    posterior = Posterior.read(fit, term)
    new = _term_at(posterior, X)
    likely = rank_covariates(posterior)[: np.count_nonzero(posterior.inclusion >= 0.5)].tolist()
    positions = likely if covariates is None else pick_covariates(new, covariates)
    what = f"The contributions of {len(positions):,} covariates"
    check_memory(what, 2 * len(positions) * new.design.rows, MOST_GIGABYTES, "Pass fewer rows or `covariates`.")
    columns = {"(intercept)": np.full(new.design.rows, posterior.intercept.mean())} if new.regression else {}
    for position in positions:
        component = Component.read(posterior, position)
        columns[component.name] = component.mean_at(new.values[:, position])
    columns["(others)"] = posterior.mean_predictor(new.design) - sum(columns.values())
    return pd.DataFrame(columns, _rows(X, new.design.rows))


def has_fixed_delta(term: Term) -> bool:
    return term.regression is not None and likelihood_of(term)[0].delta is not None


def _term_at(posterior: Posterior, X: Any) -> Term:
    return posterior.term if X is None else posterior.term.at(X)


def _rows(X: Any, count: int) -> pd.Index:
    return X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(count, name="row")
