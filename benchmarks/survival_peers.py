# /// script
# dependencies = ["scikit-survival"]
# ///
"""A cross-validated Cox lasso and a random survival forest, in an environment with the scikit-learn that they need.

Usage: uv run --script survival_peers.py SPLIT.npz, which is replaced by the peers' predictions and CPU times.
"""

import sys
import time
import warnings

import numpy as np
from sklearn.model_selection import KFold
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv


def partial_likelihood(risk, y):
    order = np.argsort(-y["time"], kind="stable")
    last = np.searchsorted(-y["time"][order], -y["time"][order], side="right") - 1
    return (risk[order] - np.logaddexp.accumulate(risk[order])[last])[y["event"][order]].sum(axis=0)


def lasso(X, y, X_test, times):
    """The penalty is chosen as glmnet chooses it, by the cross-validated partial likelihood."""
    mean, sd = X.mean(axis=0), X.std(axis=0) + 1e-12
    X, X_test = (X - mean) / sd, (X_test - mean) / sd
    options = {"l1_ratio": 1.0, "alpha_min_ratio": 0.05 if X.shape[1] > 100 else 0.001, "n_alphas": 40}
    alphas = CoxnetSurvivalAnalysis(**options).fit(X, y).alphas_
    scores = np.zeros(len(alphas))
    for train, _ in KFold(5, shuffle=True, random_state=0).split(X):
        path = X @ CoxnetSurvivalAnalysis(alphas=alphas, **options).fit(X[train], y[train]).coef_
        gain = partial_likelihood(path, y) - partial_likelihood(path[train], y[train])
        scores += np.pad(gain, (0, len(alphas) - len(gain)), mode="edge")
    model = CoxnetSurvivalAnalysis(alphas=alphas[: scores.argmax() + 1], fit_baseline_model=True, **options).fit(X, y)
    return model.predict(X_test), np.array([curve(times) for curve in model.predict_survival_function(X_test)])


def forest(X, y, X_test, times):
    """Its log hazard is that of its cumulative hazard at the middle time."""
    model = RandomSurvivalForest(100, min_samples_leaf=15, random_state=0).fit(X, y)
    steps = np.searchsorted(model.unique_times_, times, side="right") - 1
    hazard = model.predict_cumulative_hazard_function(X_test, return_array=True)[:, steps[len(steps) // 2]]
    return np.log(hazard + 1e-3), model.predict_survival_function(X_test, return_array=True)[:, steps]


warnings.filterwarnings("ignore", "all coefficients are zero")
data, results = dict(np.load(sys.argv[1])), {}
for peer in (lasso, forest):
    start = time.process_time()
    risk, survival = peer(data["X"], Surv.from_arrays(*data["y"].T), data["X_test"], data["times"])
    name, seconds = peer.__name__, time.process_time() - start
    results |= {f"{name}_risk": risk, f"{name}_survival": survival, f"{name}_seconds": seconds}
np.savez(sys.argv[1], **results)
