"""Prediction error and convergence of the default fit."""

import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LassoCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pacbayes import diagnostics
from pacbayes.models import SparseAdditiveClassifier, SparseAdditiveRegressor

from .measure import show, timed
from .other_problems import OTHER, load_other
from .problems import REAL, REPS, SIMULATED, Split, load

# Mean errors over the same five repetitions, recorded from runs that include R packages; docs/benchmarks.md names them.
RECORDED = pd.DataFrame.from_dict(
    {
        "mild": (0.0091, 0.0416, 0.0114),
        "smooth": (0.119, 0.726, 0.235),
        "correlated": (0.416, 2.38, 0.732),
        "wiggly": (0.631, 2.39, 1.09),
        "twelve": (0.193, 0.626, 0.237),
        "linear": (0.137, 1.35, 0.346),
        "wide": (0.100, None, None),
        "clustered": (0.142, None, None),
        "kinks": (0.0578, None, None),
        "meats": (None, 11.0, 5.0),
        "permeability": (None, 125, 141),
        "concrete+200": (None, 37.9, 34.8),
        "college+500": (None, 3.95e6, 3.80e6),
        "riboflavin": (None, 0.246, 0.356),
    },
    orient="index",
    columns=["oracle", "best package", "best pipeline"],
    dtype=float,
)


def main(quick: bool) -> None:
    real = [*REAL, *["riboflavin"] * ("RIBOFLAVIN" in os.environ)]
    loaders = dict.fromkeys([*SIMULATED, *real], load) | dict.fromkeys(OTHER, load_other)
    names = ["mild", "wiggly", "skewed"] if quick else loaders
    default_fit(load("wiggly", 0))
    runs = pd.DataFrame(_run(name, loaders[name](name, rep), rep) for name in names for rep in range(REPS))
    groups = runs.groupby("problem", sort=False)
    errors = groups[["pacbayes", "lasso", "boosting"]].mean().join(RECORDED)
    show("Mean squared error", errors)
    print(f"\nGeometric mean of our error over the oracle's: {gmean((errors.pacbayes / errors.oracle).dropna()):.3f}")
    summary = {"converged": "sum", "R-hat": "max", "ESS": "min", "seed gap": "max", "CPU s": "median"}
    show(f"Convergence in {REPS} repetitions", groups.agg(summary).assign(slowest=groups["CPU s"].max()), 4)


def default_fit(split: Split, seed: int = 0, **options: object) -> SparseAdditiveRegressor:
    return SparseAdditiveRegressor(n_jobs=1, progressbar=False, random_state=seed, **options).fit(split.X, split.y)


def default_classifier(split: Split) -> SparseAdditiveClassifier:
    return SparseAdditiveClassifier(n_jobs=1, progressbar=False, random_state=0).fit(split.X, split.y)


def error(fit: object, split: Split) -> float:
    return float(np.mean((fit.predict(split.X_test) - split.target) ** 2))


def group_lasso(split: Split) -> dict[str, float]:
    """adelie's error and CPU times, from an environment of its own."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "split.npz"), **split._asdict())
        command = ["uv", "run", "--quiet", "--script", Path(__file__).with_name("group_lasso.py"), path]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def _run(name: str, split: Split, rep: int) -> dict[str, object]:
    fit, seconds = timed(partial(default_fit, split))
    report = diagnostics.check(fit)
    peers = {"lasso": make_pipeline(StandardScaler(), LassoCV(alphas=30, eps=0.003))}
    if name != "wide":
        peers["boosting"] = GradientBoostingRegressor(random_state=0)
    return {
        "problem": name,
        "pacbayes": error(fit, split),
        **{peer: error(model.fit(split.X, split.y), split) for peer, model in peers.items()},
        "converged": int(report.ok),
        "R-hat": report.mixing["r_hat"].max(),
        "ESS": report.mixing["ess_bulk"].min(),
        "seed gap": np.abs(default_fit(split, seed=1).inclusion_ - fit.inclusion_).max() if rep == 0 else np.nan,
        "CPU s": seconds,
    }
