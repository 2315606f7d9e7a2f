"""Whether credible sets and bands hold what they claim, beside SuSiE, and what the reporting functions cost."""

import os
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pysusie

from pacbayes import diagnostics

from .accuracy import default_fit
from .measure import render, seconds, show, timed
from .problems import Array, Split, load

LINES = {"line": lambda x: x}
CURVES = {"square": np.square, "kink": np.abs, "wave": lambda x: np.sin(2.5 * x), "plateau": np.tanh}
BANDED = {"line": lambda x: x, "square": lambda x: 2 * x**2, "wave": lambda x: np.sin(4 * x), "kink": np.abs}


def main(quick: bool) -> None:
    default_fit(load("wiggly", 0))
    if "FINEMAPPING" in os.environ:
        show("susieR's N3finemapping", _finemapping(os.environ["FINEMAPPING"]))
    beside_susie(*(range(count) for count in ((2, 2) if quick else (200, 100))))
    mixing(range(1 if quick else 10))
    narrow_tables(range(2 if quick else 50))
    bands(range(2 if quick else 100))
    names = ["mild"] if quick else ["mild", "wide"]
    show("After a fit, in CPU seconds", pd.DataFrame({name: times(load(name, 0)) for name in names}))


def _fit(X: Array, y: Array, seed: int = 0) -> object:
    return default_fit(Split(X, y, X, y, ()), seed)


def _our_sets(fit: object) -> list[set[int]]:
    return [{int(name[1:]) for name in names} for names in diagnostics.credible_sets(fit)["covariates"]]


def _susie_sets(X: Array, y: Array) -> list[set[int]]:
    return [set(map(int, members)) for members in pysusie.susie(X, y).sets["cs"] or ()]


def _finemapping(path: str) -> pd.DataFrame:
    data, rows = np.load(path), {}
    for response, (y, truth) in enumerate(zip(data["Y"].T, data["true_coef"].T, strict=True), 1):
        X, causal = data["X"].astype(float), set(np.flatnonzero(truth).tolist())
        runs = {f"pacbayes, seed {seed}": _our_sets(_fit(X, y, seed)) for seed in range(5)}
        for method, sets in (runs | {"SuSiE": _susie_sets(X, y)}).items():
            sets.sort(key=len)
            row = {"sizes": [len(each) for each in sets], "causal in each": [len(each & causal) for each in sets]}
            rows[f"response {response}", method] = row
    return pd.DataFrame(rows).T


def blocks(rng: np.random.Generator, rows: int, count: int, width: int) -> Array:
    """Standard normal columns in independent blocks, each with one correlation between 0.9 and 0.99."""
    correlation = rng.uniform(0.9, 0.99, (count, 1))
    shared, own = rng.standard_normal((rows, count, 1)), rng.standard_normal((rows, count, width))
    return (np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own).reshape(rows, -1)


def _respond(rng: np.random.Generator, X: Array, shapes: dict[str, Callable], count: int) -> tuple[Array, dict]:
    """Effects on random columns, with standard deviations of 0.2 to 0.6 times the noise's, and the shape of each."""
    truth = {int(column): str(rng.choice(list(shapes))) for column in rng.choice(X.shape[1], count, replace=False)}
    y = rng.standard_normal(len(X))
    for column, shape in truth.items():
        values = shapes[shape](X[:, column])
        y += rng.choice([-1, 1]) * rng.uniform(0.2, 0.6) * values / values.std()
    return y, truth


def beside_susie(linear: range, curved: range) -> None:
    sets, effects, failed = [], [], 0
    for kind, shapes, seeds in (("linear", LINES, linear), ("curved", CURVES, curved)):
        for seed in seeds:
            rng = np.random.default_rng([len(shapes), seed])
            X = blocks(rng, 300, 20, 10)
            y, truth = _respond(rng, X, shapes, 3)
            fit = _fit(X, y)
            failed += not diagnostics.check(fit).ok
            for method, found in {"pacbayes": _our_sets(fit), "SuSiE": _susie_sets(X, y)}.items():
                sets += [(kind, method, len(each), not each.isdisjoint(truth)) for each in found]
                effects += [(kind, method, truth[column], any(column in each for each in found)) for column in truth]
    by_set = pd.DataFrame(sets, columns=["kind", "method", "size", "is_true"]).groupby(["kind", "method"])
    by_effect = pd.DataFrame(effects, columns=["kind", "method", "shape", "found"])
    table = by_effect.groupby(["kind", "method"])["found"].agg(effects="size", found="sum")
    sizes = by_set["size"].agg(**{"sets": "size", "median size": "median", "mean size": "mean"})
    show("95% credible sets", table.join(sizes).assign(**{"hold a true column": by_set["is_true"].mean()}))
    show("Share of effects found", by_effect.pivot_table("found", "method", "shape"))
    print(f"\n{failed} of {len(linear) + len(curved)} fits failed `check`.")


def mixing(seeds: range) -> None:
    """Two fits of the same data, whose columns correlate at 0.99 within a group and at 0.9 between groups."""
    rows = {}
    for count, width in ((10, 5), (4, 50)):
        runs = []
        for seed in seeds:
            rng = np.random.default_rng([width, seed])
            parts = [rng.standard_normal(shape) for shape in ((300, 1, 1), (300, count, 1), (300, count, width))]
            X = (np.sqrt(0.9) * parts[0] + np.sqrt(0.09) * parts[1] + np.sqrt(0.01) * parts[2]).reshape(300, -1)
            y = 0.6 * (X[:, 0] + X[:, width]) + rng.standard_normal(300)
            fits = [_fit(X, y, chain_seed) for chain_seed in range(2)]
            groups = [(diagnostics.orders(fit).to_numpy() > 0).reshape(-1, count, width).any(axis=2) for fit in fits]
            gaps = fits[0].inclusion_ - fits[1].inclusion_, groups[0].mean(axis=0) - groups[1].mean(axis=0)
            runs.append((sum(not diagnostics.check(fit).ok for fit in fits), *(np.abs(gap).max() for gap in gaps)))
        failed, by_column, by_group = np.transpose(runs)
        rows[f"{count} groups of {width}"] = failed.sum(), by_column.max(), by_group.max()
    columns = ["fits that fail `check`", "largest gap on a column", "on a group"]
    show(f"Two seeds on each of {len(seeds)} tables", pd.DataFrame(rows, columns).T)


def narrow_tables(seeds: range) -> None:
    """Here the prior alone makes any large group probable."""
    designs = {
        "8 independent columns, no effect": (8, 1, 0),
        "one block of 12, no effect": (1, 12, 0),
        "3 blocks of 5, two effects": (3, 5, 2),
    }
    rows = {}
    for name, (count, width, active) in designs.items():
        runs = []
        for seed in seeds:
            rng = np.random.default_rng([count, width, seed])
            X = blocks(rng, 200, count, width)
            y, truth = _respond(rng, X, LINES, active)
            fit = _fit(X, y)
            found, useless = _our_sets(fit), np.delete(fit.inclusion_, list(truth))
            runs.append((len(found), sum(each.isdisjoint(truth) for each in found), useless.mean()))
        sets, false, inclusion = np.sum(runs, axis=0)
        rows[name] = {"sets": sets, "false sets": false, "a useless column's inclusion": inclusion / len(seeds)}
    show(f"Narrow tables, {len(seeds)} fits each", pd.DataFrame(rows).T)


def bands(seeds: range) -> None:
    """The truth is centred on the training rows, as the fitted curve is."""
    runs = []
    for seed in seeds:
        rng = np.random.default_rng([0, seed])
        X = rng.uniform(-1, 1, (200, 50))
        parts = [shape(X[:, column]) for column, shape in enumerate(BANDED.values())]
        fit = _fit(X, sum(parts) + 0.5 * rng.standard_normal(len(X)))
        for column, (name, shape) in enumerate(BANDED.items()):
            curve = diagnostics.curve(fit, column)
            truth = pd.Series(shape(curve.index.to_numpy()) - parts[column].mean(), curve.index)
            inside = truth.between(curve["lower"], curve["upper"])
            whole = truth.between(curve["simultaneous_lower"], curve["simultaneous_upper"]).all()
            row = diagnostics.effects(fit, [column]).iloc[0]
            change = row["lower"] <= shape(row["to"]) - shape(row["from"]) <= row["upper"]
            runs.append((name, whole, inside.all(), inside.mean(), change, row["straight"]))
    columns = ["simultaneous, whole", "pointwise, whole", "pointwise, by point", "quartile effect", "P(straight)"]
    table = pd.DataFrame(runs, columns=["shape", *columns]).groupby("shape", sort=False).mean()
    table.loc["all"] = table.mean()
    show(f"Coverage of 90% bands in {len(seeds)} fits", table)


def times(split: Split) -> dict[str, float]:
    fit, elapsed = timed(partial(default_fit, split))
    calls = {
        **{
            name: partial(getattr(diagnostics, name), fit)
            for name in ("credible_sets", "select", "inclusion", "effects")
        },
        "curve": partial(diagnostics.curve, fit, 0),
        "feature_importances_": lambda: fit.feature_importances_,
        "print": partial(str, fit),
        "plot_inclusion": partial(render, diagnostics.plot_inclusion, fit),
        "plot_components": partial(render, partial(diagnostics.plot_components, band="simultaneous"), fit),
    }
    return {"fit": elapsed} | {name: seconds(call) for name, call in calls.items()}
