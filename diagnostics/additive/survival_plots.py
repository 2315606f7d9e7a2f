"""Predicted survival against Kaplan and Meier's estimate."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...models.additive.posterior import Posterior
from ...models.additive.trace import read_posterior, read_regression
from ...models.arguments import check_count, check_probability
from ...models.families.survival import Survival, find_steps, sum_at_risk
from ...models.tables.events import EVENT, TIME
from ...samplers.additive.kernels.jit import Floats
from ..figures import one_panel
from .curves import pointwise_band
from .predictive import sample_rows

_DRAWS, _MOST_ROWS, _MOST_GROUPS = 200, 1000, 10


def plot_survival(fit: Any, groups: int = 3, *, prob: float = 0.9, ax: Axes | None = None) -> Axes:
    """Predicted survival beside the Kaplan-Meier estimate, in equal groups of the training rows by their risk.

    The prediction is the same estimate's expectation: at each time, the group's rows that are then at risk fail with
    the chances that the model gives them. So it allows for censoring and delayed entry as Kaplan-Meier does.

    Parameters
    ----------
    fit : DataTree or fitted estimator, of survival times
    groups : int
        From 1 to 10.
    prob : float
        Of the pointwise bands. They leave out the estimate's own noise, which grows as fewer rows are at risk.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    prob, posterior = check_probability("prob", prob), read_posterior(fit)
    family, (y, weight, *_) = posterior.known_likelihood.family, read_regression(fit, posterior).observed
    if not isinstance(family, Survival):
        raise ValueError(f"plot_survival is for survival times, and this fit has family={family.name!r}.")
    counted, times = np.flatnonzero(weight), np.array(family.times)
    if check_count("groups", groups) > min(_MOST_GROUPS, len(counted)):
        raise ValueError(f"`groups` must be at most {min(_MOST_GROUPS, len(counted))}, not {groups}.")
    by_risk = counted[np.argsort(posterior.mean_predictor(posterior.training)[counted], kind="stable")]
    ax, handles = one_panel(ax, 6.0, 3.8), []
    for index, rows in enumerate(np.array_split(by_risk, groups)):
        events = np.bincount(find_steps(times, y[rows])[0], weight[rows] * y[rows, EVENT], len(times) + 1)[:-1]
        seen = np.cumprod(1 - events / np.maximum(sum_at_risk(times, y[rows], weight[rows]), 1e-12))
        rows, end = sample_rows(rows, _MOST_ROWS, np.random.default_rng(0)), y[rows, TIME].max()
        curves = np.array([seen, *pointwise_band(_expected(posterior.thinned(_DRAWS), family, rows, y, weight), prob)])
        shown, colour = np.r_[0, times[times <= end], end], f"C{index}"
        seen, mean, lower, upper = np.pad(curves, ((0, 0), (1, 0)), constant_values=1)[
            :, np.searchsorted(times, shown, "right")
        ]
        ax.fill_between(shown, lower, upper, step="post", color=colour, alpha=0.25, linewidth=0)
        ax.step(shown, seen, where="post", color="black", linewidth=0.9)
        handles += ax.step(shown, mean, where="post", color=colour)
    names = ["predicted"] if groups == 1 else ["lowest risk", *(f"group {k}" for k in range(2, groups)), "highest risk"]
    ax.legend(
        [*handles, Line2D([], [], color="black", linewidth=0.9)],
        [*names, "Kaplan-Meier"],
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    ax.set(xlabel="time", ylabel="share free of the event", xlim=(0, None), ylim=(0, 1.02))
    return ax


def _expected(posterior: Posterior, family: Survival, rows: np.ndarray, y: Floats, weight: Floats) -> Floats:
    """By draw and step, the product of the mean chances of surviving each step so far, among the rows at risk."""
    times, risks = np.array(family.times), np.exp(posterior.predictor(posterior.training.take(rows)))
    hazards = np.diff(family.cumulative_hazard(posterior.shape, times), prepend=0)
    (last, first), surviving = find_steps(times, y[rows]), np.ones(hazards.shape)
    for step in range(len(times)):
        at_risk = (first <= step) & (step < last + y[rows, EVENT])
        if at_risk.any():
            chances = np.exp(-hazards[:, step, None] * risks[:, at_risk])
            surviving[:, step] = np.average(chances, axis=1, weights=weight[rows][at_risk])
    return surviving.cumprod(axis=1)
