"""The time and memory of a fit and of all that follows it."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
from scipy.special import expit

from pacbayes import diagnostics
from pacbayes.models import (
    GaussianSlab,
    SparseAdditive,
    SparseAdditiveRegressor,
    UniformBall,
    sparse_additive_model,
)

from .accuracy import default_classifier, default_fit, error, group_lasso
from .measure import render, seconds, show, timed
from .problems import Split, eight, load

_FIRST_FIT = """
import json, time
times = [time.perf_counter()]
import numpy as np, pymc
times.append(time.perf_counter())
from pacbayes.models import SparseAdditiveRegressor
X = np.random.default_rng(0).normal(size=(50, 5))
for _ in range(2):
    SparseAdditiveRegressor(n_jobs=1, random_state=0).fit(X[:, 1:], X[:, 0] + X[:, 1]).predict(X[:, 1:])
    times.append(time.perf_counter())
print(json.dumps({"import pymc": times[1] - times[0], "overhead": 2 * times[2] - times[1] - times[3]}))
"""


def main(quick: bool) -> None:
    default_fit(load("wiggly", 0))
    # adelie needs Python 3.12 beside ours, which the quick run does not count on.
    if not quick:
        rows = {name: _beside_adelie(load(name, 0)) for name in ("mild", "wiggly", "correlated", "wide")}
        show("Beside adelie, in CPU seconds", pd.DataFrame(rows).T)
    shapes = [(500, 2000)] if quick else [(500, 10_000), (500, 100_000), (10_000, 200), (100_000, 200)]
    # A spawned process would inherit this one's peak memory.
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        show("Scale", pd.DataFrame(pool.map(_scale, shapes), map(_label, shapes)))
    shapes = [(200, 400)] if quick else [(200, 400), (10_000, 200)]
    show("Each way to fit, in CPU seconds", pd.DataFrame({_label(shape): _fits(shape) for shape in shapes}))
    shapes = [(200, 400)] if quick else [(200, 400), (500, 10_000), (100_000, 200)]
    show("After a fit, in CPU seconds", pd.DataFrame({_label(shape): _steps(shape) for shape in shapes}))
    if not quick:
        show("Two cores, in seconds by the clock", pd.DataFrame({f"{n:,} draws": _cores(n) for n in (1000, 10_000)}).T)
        show("Starting up: seconds by the clock for a first fit, beyond a later one", _start_up())


def _label(shape: tuple[int, int]) -> str:
    return "{:,} × {:,}".format(*shape)


def _problem(shape: tuple[int, int]) -> Split:
    rng = np.random.default_rng(0)
    X = rng.uniform(-2.5, 2.5, shape)
    return Split(X, eight(X) + rng.standard_normal(len(X)), X, eight(X), ())


def _beside_adelie(split: Split) -> dict[str, float]:
    ours = [timed(partial(default_fit, split, seed)) for seed in range(3)]
    theirs = pd.DataFrame(group_lasso(split) for _ in range(3)).median()
    return {
        "pacbayes": np.median([elapsed for _, elapsed in ours]),
        "adelie": theirs["splines_s"] + theirs["solver_s"],
        "adelie's solver alone": theirs["solver_s"],
        "our error": error(ours[0][0], split),
        "adelie's error": theirs["error"],
    }


def _scale(shape: tuple[int, int]) -> dict[str, float]:
    default_fit(load("wiggly", 0))
    split = _problem(shape)
    fit, elapsed = timed(partial(default_fit, split))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return {"CPU s": elapsed, "peak GB of the process": peak, "converged": diagnostics.check(fit).ok}


def _fits(shape: tuple[int, int]) -> dict[str, float]:
    split, rng = _problem(shape), np.random.default_rng(1)
    X, y, standard = split.X, split.y, (split.target - split.target.mean()) / split.target.std()
    counts, labels = split._replace(y=rng.poisson(np.exp(1 + standard / 2))), rng.binomial(1, expit(2 * standard))
    sample = partial(pm.sample, chains=4, cores=1, quiet=True, random_seed=0)

    def own_model(is_binary: bool) -> object:
        with pm.Model():
            predictor = pm.Normal("intercept", 0, 10) + SparseAdditive("f", X, prior=GaussianSlab(3.0))
            if is_binary:
                pm.Bernoulli("y", logit_p=predictor, observed=labels)
            else:
                pm.Normal("y", predictor, pm.HalfNormal("sigma", 3), observed=y)
            return sample()

    calls = {
        "regressor": partial(default_fit, split),
        "UniformBall(40)": partial(default_fit, split, prior=UniformBall(40)),
        "student_t": partial(default_fit, split, family="student_t"),
        "quantile 0.9": partial(default_fit, split, family="quantile", quantile=0.9),
        "poisson": partial(default_fit, counts, family="poisson"),
        "negative_binomial": partial(default_fit, counts, family="negative_binomial"),
        "classifier": partial(default_classifier, split._replace(y=labels)),
        "ready model, pm.sample": lambda: sample(model=sparse_additive_model(X, y)),
    }
    if len(X) <= 1000:
        calls |= {"term beside NUTS, Normal": partial(own_model, False), "term, Bernoulli": partial(own_model, True)}
    # PyTensor compiles each new kind of graph once.
    return {name: seconds(call) if len(X) <= 1000 else timed(call)[1] for name, call in calls.items()}


def _steps(shape: tuple[int, int]) -> dict[str, float]:
    split = _problem(shape)
    fit, elapsed = timed(partial(default_fit, split))
    plots = ["components", "inclusion", "draws", "trace", "rank", "ppc", "loo_pit"]
    with tempfile.TemporaryDirectory() as folder:
        calls = {
            "predict, training rows": partial(fit.predict, split.X),
            "predict_interval, training rows": partial(fit.predict_interval, split.X),
            **{name: partial(getattr(diagnostics, name), fit) for name in ("check", "inclusion", "top_models")},
            **{f"plot_{name}": partial(render, getattr(diagnostics, f"plot_{name}"), fit) for name in plots},
            "save": partial(fit.save, Path(folder, "fit.nc")),
            "load": partial(SparseAdditiveRegressor.load, Path(folder, "fit.nc")),
        }
        return {"fit": elapsed} | {name: seconds(call) for name, call in calls.items()}


def _cores(draws: int) -> dict[str, float]:
    split, row = load("twelve", 0), {}
    for cores in (1, 2):
        start = time.perf_counter()
        SparseAdditiveRegressor(draws=draws, n_jobs=cores, progressbar=False, random_state=0).fit(split.X, split.y)
        row[f"n_jobs={cores}"] = time.perf_counter() - start
    return row | {"speed-up": row["n_jobs=1"] / row["n_jobs=2"]}


def _start_up() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as cache:
        # As after an install with pip, Python's own bytecode is cached and the kernels are not.
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
        options = {"env": environment, "capture_output": True, "check": True}
        subprocess.run([sys.executable, "-c", "import pacbayes.models"], **options)
        runs = {
            name: json.loads(subprocess.run([sys.executable, "-c", _FIRST_FIT], **options).stdout)
            for name in ("fresh install", "later process")
        }
    return pd.DataFrame(runs).T
