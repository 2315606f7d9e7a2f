"""Clocks, and the form of the printed tables."""

import io
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd


def timed[T](call: Callable[[], T]) -> tuple[T, float]:
    """The result of one call, and its CPU time."""
    start = time.process_time()
    return call(), time.process_time() - start


def seconds(call: Callable, least_repeats: int = 1) -> float:
    """The least CPU time of as many calls as fit in a tenth of a second, after one that loads compiled code."""
    times = []
    while len(times) <= least_repeats or sum(times[1:]) < 0.1:
        times.append(timed(call)[1])
    return min(times[1:])


def growth(fit: Callable, small: object, large: object) -> pd.DataFrame:
    """The CPU time of two fits, and in a second run the peak of what each allocates."""
    rows = {}
    for name, problem in {"small": small, "large": large}.items():
        elapsed = timed(partial(fit, problem))[1]
        tracemalloc.start()
        fit(problem)
        rows[name] = {"CPU s": elapsed, "peak MB": tracemalloc.get_traced_memory()[1] / 1e6}
        tracemalloc.stop()
    table = pd.DataFrame(rows)
    return table.assign(ratio=table["large"] / table["small"])


def run_apart(script: str, **arrays: np.ndarray) -> dict[str, np.ndarray]:
    """Run a peer whose dependencies clash with ours. Its script replaces a file of arrays by one of results."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "arrays.npz"), **arrays)
        subprocess.run(["uv", "run", "--quiet", "--script", Path(__file__).with_name(script), path], check=True)
        return dict(np.load(path))


def render(plot: Callable, fit: object) -> None:
    plot(fit)
    plt.savefig(io.BytesIO())
    plt.close()


def show(title: str, table: pd.DataFrame, digits: int = 3) -> None:
    def cell(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        return "" if np.isnan(value) else f"{value:,.0f}" if value >= 1000 else f"{value:.{digits}g}"

    rows = [[", ".join(np.atleast_1d(label)), *map(cell, values)] for label, *values in table.itertuples()]
    lines = [["", *table.columns], ["---"] * (1 + table.shape[1]), *rows]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
