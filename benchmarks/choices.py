"""What the estimator's own choices cost on clean, additive data, and what they gain under outliers."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean

from pacbayes import diagnostics

from .accuracy import default_fit, error
from .measure import show, timed
from .problems import REPS, SIMULATED, load

# The default, and the same with one choice switched off.
VARIANTS = {"default": {}, "gaussian": {"family": "gaussian"}, "additive": {"interactions": False}}


def main(quick: bool) -> None:
    warnings.filterwarnings("ignore", "A wide gap")
    default_fit(load("wiggly", 0))
    cases = [("mild", 0)] if quick else [(name, rep) for name in SIMULATED for rep in range(REPS)]
    runs = pd.DataFrame({case: _run(*case) for case in cases}).T
    mean = runs.groupby(level=0, sort=False).mean()
    ratios = {
        f"{key} over {other}": mean[f"default {key}"] / mean[f"{other} {key}"]
        for other in ("gaussian", "additive")
        for key in ("error", "s")
    }
    table = pd.DataFrame({"error": mean["default error"], "s": mean["default s"]} | ratios)
    table["error with outliers over clean"] = mean["spoiled error"] / mean["default error"]
    table.loc["geometric mean"] = gmean(table)
    show("The default beside plainer fits", table)
    print(f"\nOf {len(runs)} clean fits:", runs[["false pair", "left the Gaussian", "failed check"]].sum().to_dict())


def _run(name: str, rep: int) -> dict[str, float]:
    """In the spoiled data, 5% of y is moved by 10 to 20 standard deviations, up or down at random."""
    split, rng, row = load(name, rep), np.random.default_rng(rep), {}
    fits = {variant: timed(partial(default_fit, split, **options)) for variant, options in VARIANTS.items()}
    for variant, (fit, seconds) in fits.items():
        row |= {f"{variant} error": error(fit, split), f"{variant} s": seconds}
    rows, fit = len(split.y), fits["default"][0]
    moves = (rng.permutation(rows) < rows / 20) * rng.uniform(10, 20, rows) * rng.choice([-1, 1], rows)
    return row | {
        "spoiled error": error(default_fit(split._replace(y=split.y + moves * split.y.std())), split),
        "false pair": float((diagnostics.interactions(fit)["probability"] > 0.5).any()),
        "left the Gaussian": float(fit.family_ != "gaussian"),
        "failed check": float(not diagnostics.check(fit).ok),
    }
