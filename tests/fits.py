"""A small problem and a quick fit, shared by the tests of the additive model."""

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from pacbayes import diagnostics
from pacbayes.models import SparseAdditiveRegressor


def truth(X):
    return np.sin(3 * X["wave"]) + X["line"]


def problem(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 8)), columns=["wave", "line", *"abcdef"])
    return X, (truth(X) + rng.normal(0, 0.25, rows)).to_numpy()


def quick_fit(X, y, sample_weight=None, offset=None, estimator=SparseAdditiveRegressor, beside=None, **options):
    """Too short to pass the convergence check, but long enough to tell right from wrong."""
    options = {"draws": 200, "tune": 100, "chains": 2, "random_state": 0, "n_jobs": 1} | options
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return estimator(**options).fit(X, y, sample_weight, offset, **beside or {})


def misfit(fit):
    """What `check` holds against the likelihood."""
    return next(
        finding.message * (not finding.passed)
        for finding in diagnostics.check(fit).findings
        if finding.name == "likelihood"
    )
