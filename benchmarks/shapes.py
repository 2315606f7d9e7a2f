"""Monotone curves, beside the unconstrained fit and pyGAM."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean

from pacbayes import diagnostics

from .accuracy import default_fit, error
from .measure import run_apart, show, timed
from .problems import Split

CURVES = {
    "line": lambda x: x,
    "root": np.sqrt,
    "exponential": lambda x: np.expm1(4 * x) / np.expm1(4),
    "sigmoid": lambda x: 1 / (1 + np.exp(8 - 20 * x)),
    "hinge": lambda x: np.maximum(x - 0.6, 0) / 0.4,
    "plateau": lambda x: np.minimum(x, 0.3) / 0.3,
    "stairs": lambda x: 0.5 * (x > 0.3) + 0.5 * (x > 0.75),
}


def main(quick: bool) -> None:
    cases = [("sigmoid", 100)] if quick else [(name, rows) for name in CURVES for rows in (100, 1000)]
    reps = range(1 if quick else 4)
    table = pd.DataFrame(
        {f"{name}, {rows:,} rows": _compare([_split(name, rows, rep) for rep in reps]) for name, rows in cases}
    ).T
    table.loc["geometric mean"] = gmean(table)
    show("Two rising curves: squared error over the noise's variance", table)


def _split(name: str, rows: int, rep: int) -> Split:
    """The second curve is the first one turned upside down and back to front."""
    rng, curve = np.random.default_rng([500, list(CURVES).index(name), rep]), CURVES[name]
    X, X_test = rng.uniform(size=(rows, 2)), rng.uniform(size=(2000, 2))
    f, target = (3 * curve(x[:, 0]) - 2 * curve(1 - x[:, 1]) for x in (X, X_test))
    return Split(X, f + rng.standard_normal(rows), X_test, target, (0, 1))


def _compare(splits: list[Split]) -> pd.Series:
    peer = run_apart(
        "monotone_peer.py", **{name: [getattr(split, name) for split in splits] for name in ("X", "y", "X_test")}
    )
    runs = []
    for split, prediction, theirs in zip(splits, peer["predictions"], peer["seconds"], strict=True):
        shaped, ours = timed(partial(default_fit, split, shapes=dict.fromkeys(range(2), "increasing")))
        errors = {
            "monotone": error(shaped, split),
            "free": error(default_fit(split), split),
            "pyGAM": np.mean((prediction - split.target) ** 2),
        }
        runs.append(errors | {"monotone, s": ours, "pyGAM, s": theirs, "check passes": diagnostics.check(shaped).ok})
    return pd.DataFrame(runs).mean()
