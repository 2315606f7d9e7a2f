"""Real tables beside their peers, and problems with pairs."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean

from pacbayes import diagnostics

from . import table_peers
from .accuracy import default_fit, error
from .measure import show, timed
from .problems import Array
from .table_peers import PROB
from .table_problems import HELD_OUT, REAL, REPS, SIMULATED, Split, load

PEERS = ["lasso", "extra_trees", "lightgbm", "bart"]
# SoftBart 1.0.3 at its defaults, recorded from a run in R on the same data, and each problem's true pair.
SOFTBART = {"friedman": 0.2182, "friedman_noisy": 2.127, "modifier": 0.1117, "hidden_pair": 4.473}
TRUE_PAIR = {"friedman": (0, 1), "friedman_noisy": (0, 1), "modifier": (1, 2), "hidden_pair": (2, 3)}


def main(quick: bool) -> None:
    warnings.filterwarnings("ignore", "Column .* has levels|.* rows repeat|A wide gap")
    default_fit(load("wages", 0)).predict_interval(load("wages", 0).X_test)
    reps = range(1 if quick else REPS)
    for title, names in (
        {"Real tables": ["wages"]}.items() if quick else {"Real tables": REAL, "Held out": HELD_OUT}.items()
    ):
        rows = {name: _against_peers(pd.DataFrame(_real(load(name, rep)) for rep in reps).mean()) for name in names}
        table = pd.DataFrame(rows).T
        means = {"geometric mean": gmean(table.replace(0, np.nan)), "mean": table.mean(), "median": table.median()}
        show(f"{title}: errors over the best peer's", pd.concat([table, pd.DataFrame(means, table.columns).T]))
    rows = {}
    for name in ["modifier"] if quick else SIMULATED:
        runs = pd.DataFrame(_simulated(name, load(name, rep)) for rep in reps)
        rows[name] = dict(runs.mean()) | {"true pair": runs["true pair"].min(), "SoftBart": SOFTBART[name]}
    show("Problems with pairs", pd.DataFrame(rows).T)


def _scores(target: Array, predicted: Array, interval: Array | None) -> dict[str, float]:
    """The interval score is Gneiting & Raftery's. Fifths are by prediction."""
    scores = {"error": float(np.mean((predicted - target) ** 2))}
    if interval is None:
        return scores
    lower, upper = interval.T
    miss = np.maximum(lower - target, 0) + np.maximum(target - upper, 0)
    fifths = np.array_split((miss == 0)[np.argsort(predicted)], 5)
    score = np.mean(upper - lower + 2 / (1 - PROB) * miss)
    return scores | {"interval": score, "bottom": fifths[0].mean(), "top": fifths[-1].mean()}


def _real(split: Split) -> dict[str, float]:
    fit, seconds = timed(partial(default_fit, split))
    ours = _scores(split.target, fit.predict(split.X_test), fit.predict_interval(split.X_test, PROB))
    runs, (X, X_test) = {"pacbayes": ours | {"s": seconds, "ok": diagnostics.check(fit).ok}}, table_peers.numeric(split)
    for peer in PEERS:
        prediction, seconds = timed(partial(getattr(table_peers, peer), X, split.y, X_test))
        runs[peer] = _scores(split.target, *prediction) | {"s": seconds}
    return {f"{method} {key}": float(value) for method, scores in runs.items() for key, value in scores.items()}


def _against_peers(mean: pd.Series) -> dict[str, float]:
    best = min(mean[f"{peer} error"] for peer in PEERS)
    errors = {method: mean[f"{method} error"] / best for method in ["pacbayes", *PEERS]}
    others = [f"{method} {key}" for key in ("bottom", "top", "s") for method in ("pacbayes", "bart")]
    interval = {"interval score over BART's": mean["pacbayes interval"] / mean["bart interval"]}
    return errors | interval | {key: mean[key] for key in [*others, "pacbayes ok"]}


def _simulated(name: str, split: Split) -> dict[str, float]:
    (fit, seconds), (additive, less) = (timed(partial(default_fit, split, interactions=on)) for on in ("auto", False))
    pairs = diagnostics.interactions(fit).set_index(["first", "second"])["probability"]
    true_pair = pairs.get(tuple(f"x{position}" for position in TRUE_PAIR[name]), 0.0)
    errors = {"error": error(fit, split), "additive error": error(additive, split)}
    return errors | {"true pair": true_pair, "s": seconds, "additive s": less}
