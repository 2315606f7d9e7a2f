"""Clocks, and the form of the printed tables."""

import io
import time
from collections.abc import Callable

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
