"""Fits that the diagnostics' tests share."""

import warnings
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from pacbayes.models import GaussianSlab, SparseAdditive, SparseAdditiveClassifier, SparseAdditiveRegressor

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def fit_quietly():
    """Fit an estimator whose run may be meant to fail."""

    def fit(X, y, sample_weight=None, estimator=SparseAdditiveRegressor, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            return estimator(n_jobs=1, random_state=0, progressbar=False, **options).fit(X, y, sample_weight)

    return fit


@pytest.fixture(scope="session")
def table():
    """A table with each kind of column, its true components, and a response."""
    rng, n = np.random.default_rng(0), 300
    days = rng.integers(0, 900, n)
    X = pd.DataFrame(rng.uniform(size=(n, 12)), index=1000 + np.arange(n)).add_prefix("noise ")
    X["<b>age</b>"] = rng.uniform(20, 80, n)
    X["$x^$ / kg"] = rng.uniform(-500, -100, n)
    X["day"] = pd.Timestamp("2019-01-01") + pd.to_timedelta(days, "D")
    X["region"] = rng.choice(np.array(["north", "$_^$", "east", None]), n)
    X["smoker"] = rng.random(n) < 0.3
    X["dose"] = np.where(rng.random(n) < 0.2, np.nan, rng.uniform(0, 10, n))
    X["constant"] = 1.0
    truth = pd.DataFrame(
        {
            "<b>age</b>": np.sin(X["<b>age</b>"] / 10),
            "$x^$ / kg": X["$x^$ / kg"] / 200,
            "day": np.cos(days / 200),
            "region": X["region"].map({"north": -1.0, "east": 1.0, "$_^$": 0.4}).astype(float).fillna(-0.4),
            "smoker": 1.0 * X["smoker"],
            "dose": (X["dose"] / 5).fillna(3.0),
        }
    )
    truth -= truth.mean()
    return X, truth, 10 + truth.sum(axis=1).to_numpy() + 0.4 * rng.standard_normal(n)


@pytest.fixture(scope="session")
def fit(table, fit_quietly):
    return fit_quietly(table[0], table[2], interactions=False)


@pytest.fixture(scope="session")
def family_fit(fit_quietly):
    """A short fit of each likelihood to data that follow it."""

    @cache
    def fit(family):
        rng, n = np.random.default_rng(1), 250
        X = rng.uniform(-1, 1, (n, 4))
        f, options = np.sin(3 * X[:, 0]) + X[:, 1], {"draws": 300, "chains": 2, "max_thin": 1}
        if family == "bernoulli":
            return fit_quietly(X, rng.random(n) < expit(2 * f), estimator=SparseAdditiveClassifier, **options)
        y = {
            "gaussian": f + 0.5 * rng.standard_normal(n),
            "poisson": rng.poisson(np.exp(f)),
            "negative_binomial": rng.poisson(np.exp(4 + f) * rng.gamma(4, 1 / 4, n)),
            "student_t": f + 0.3 * rng.standard_t(4, n),
            "quantile": f + rng.exponential(0.5, n),
        }[family]
        return fit_quietly(X, y, family=family, quantile=0.8 if family == "quantile" else None, **options)

    return fit


@pytest.fixture(scope="session")
def own_trace():
    """A user's model, with group effects and two terms."""
    rng, n = np.random.default_rng(2), 150
    X, Z, group = rng.uniform(-1, 1, (n, 5)), rng.uniform(-1, 1, (n, 3)), rng.integers(3, size=n)
    y = np.sin(3 * X[:, 0]) + Z[:, 2] + group + 0.3 * rng.standard_normal(n)
    with pm.Model(coords={"group": ["a", "b", "c"]}):
        level = pm.Normal("level", 0, 3, dims="group")
        terms = SparseAdditive("f", X, prior=GaussianSlab(1.0)) + SparseAdditive("g", Z, prior=GaussianSlab(1.0))
        pm.Normal("height", level[group] + terms, pm.HalfNormal("noise"), observed=y)
        trace = pm.sample(tune=400, chains=2, cores=1, random_seed=0, progressbar=False)
        pm.sample_posterior_predictive(trace, extend_inferencedata=True, random_seed=0, progressbar=False)
        pm.compute_log_likelihood(trace, progressbar=False)
    return trace
