"""The joint effect of two covariates, in the data's own units."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from scipy.spatial import KDTree

from ...models.additive.posterior import Posterior
from ...models.additive.trace import read_posterior
from ...models.arguments import check_probability
from ...samplers.additive.kernels.jit import Floats
from ...samplers.additive.kernels.pairs import pair_block
from ..figures import one_panel, plain
from .component_plots import effect_label
from .components import Component, find_class, row_weights
from .curves import pointwise_band
from .predictive import sample_rows
from .values import FEW_VALUES, as_dates

_GRID = 60
_MOST_LEVELS = 10
_MOST_DRAWS, _MOST_DOTS = 500, 1000
# A surface is shown this near to some row, on axes where each covariate's range is 1.
_NEAR = 0.1


class _Axis(NamedTuple):
    """One covariate: its training values, where it is evaluated, and the names of those points if they are few."""

    position: int
    name: str
    values: Floats
    grid: Floats
    labels: list[str] | None
    is_date: bool

    def shown(self, values: Floats) -> np.ndarray:
        return as_dates(values) if self.is_date else values


def plot_interaction(
    fit: Any, a: Any, b: Any, *, label: Any = None, prob: float = 0.9, term: str | None = None, ax: Axes | None = None
) -> Axes:
    """The joint effect of two covariates: the sum of their two curves and of their pair.

    Two numbers give a surface, which is blank where there are no data. A number and a category give a curve for each
    level, over that level's range, and two categories give points. A column with up to 8 values counts as a category,
    of which the 10 commonest levels are shown. Rows with a gap in a number are not drawn.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    a, b : names or positions of columns
        `a` goes along the horizontal axis, unless only `b` is a number.
    label : optional
        Among several classes, the one whose predictor to draw.
    prob : float
        Of the equal-tailed bands around curves and points.
    term : str, optional
        Which term, if the model has several.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    prob, posterior = check_probability("prob", prob), read_posterior(fit, term)
    if posterior.by_class or label is not None:
        posterior = posterior.parts[find_class(posterior, label, "label")]
    schema, rows = posterior.term.schema, np.flatnonzero(row_weights(fit, posterior))
    positions = [*schema.positions([a], "a"), *schema.positions([b], "b")]
    if positions[0] == positions[1] or posterior.term.given_functions:
        raise ValueError("`a` and `b` must be two different columns of a table.")
    across, other = sorted(
        (_axis(posterior, position, rows) for position in positions), key=lambda axis: bool(axis.labels)
    )
    pair = pair_block(len(schema.names), *sorted(positions))
    ax = one_panel(ax, 6.0, 4.0)
    if other.labels:
        _draw_levels(ax, posterior.thinned(_MOST_DRAWS), pair, across, other, prob)
        ax.set_ylabel(effect_label(posterior))
    else:
        _draw_surface(ax, posterior, pair, across, other)
    ax.set_xlabel(plain(across.name))
    ax.set_title(
        f"pair's probability {Component.read(posterior, pair).probability:.2f}",
        loc="right",
        fontsize="small",
        color="0.4",
    )
    return ax


def _axis(posterior: Posterior, position: int, rows: np.ndarray) -> _Axis:
    schema, values = posterior.term.schema, posterior.term.values[rows, position]
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) == 0:
        raise ValueError(f"Column {schema.names[position]!r} is empty or an identifier, so it has no effect to draw.")
    is_date, labels = position in schema.dates, None
    if position in schema.levels:
        grid = distinct[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
        if position in schema.ordered:
            grid = np.array([code for code in schema.ordered[position] if code in grid], dtype=float)
        labels = [plain(schema.levels[position][int(code)] or "missing", 20) for code in grid]
    elif len(distinct) <= FEW_VALUES:
        grid = distinct
        labels = list(np.datetime_as_string(as_dates(grid), "auto")) if is_date else [f"{value:.10g}" for value in grid]
    else:
        steps = np.linspace(0, 1, _GRID)
        grid = np.union1d(np.quantile(distinct, steps), distinct[0] + steps * np.ptp(distinct))
    return _Axis(position, schema.names[position], values, grid, labels, is_date)


def _parts(posterior: Posterior, pair: int, points: dict[int, Floats]) -> list[tuple[Component, Floats]]:
    """The three components of a joint effect, each with its own values at some points."""
    own = [(Component.read(posterior, position), values) for position, values in points.items()]
    return [*own, (Component.read(posterior, pair), np.column_stack([points[position] for position in sorted(points)]))]


def _draw_surface(ax: Axes, posterior: Posterior, pair: int, across: _Axis, up: _Axis) -> None:
    x, y = np.meshgrid(across.grid, up.grid)
    parts = _parts(posterior, pair, {across.position: x.ravel(), up.position: y.ravel()})
    effect = np.sum([component.mean_at(values) for component, values in parts], axis=0)
    rows, spans = np.column_stack([across.values, up.values]), [np.ptp(across.grid), np.ptp(up.grid)]
    rows = rows[~np.isnan(rows).any(axis=1)]
    distance, _ = KDTree(rows / spans).query(np.column_stack([x.ravel(), y.ravel()]) / spans)
    surface = np.ma.masked_where(distance > _NEAR, effect).reshape(x.shape)
    filled = ax.contourf(across.shown(across.grid), up.shown(up.grid), surface, levels=14, cmap="viridis")
    dots = rows[sample_rows(np.arange(len(rows)), _MOST_DOTS, np.random.default_rng(0))]
    ax.plot(across.shown(dots[:, 0]), up.shown(dots[:, 1]), "k.", markersize=2, alpha=0.4, scalex=False, scaley=False)
    ax.figure.colorbar(filled, ax=ax, label=effect_label(posterior))
    ax.set_ylabel(plain(up.name))


def _draw_levels(ax: Axes, posterior: Posterior, pair: int, across: _Axis, by: _Axis, prob: float) -> None:
    handles = []
    for index, level in enumerate(by.grid):
        seen = across.values[by.values == level]
        inside = (across.grid >= np.fmin.reduce(seen)) & (across.grid <= np.fmax.reduce(seen))
        places = np.flatnonzero(np.isin(across.grid, seen) if across.labels else inside)
        grid, colour = across.grid[places], f"C{index}"
        parts = _parts(posterior, pair, {across.position: grid, by.position: np.full(len(grid), level)})
        draws = np.sum([component.at(values) for component, values in parts], axis=0) if len(grid) else np.zeros((1, 0))
        mean, lower, upper = pointwise_band(draws, prob)
        if across.labels:
            dodged = places + 0.6 * ((index + 0.5) / len(by.grid) - 0.5)
            ax.vlines(dodged, lower, upper, color=colour, linewidth=1.2)
            handles += ax.plot(dodged, mean, "o", color=colour, markersize=4)
        else:
            ax.fill_between(across.shown(grid), lower, upper, color=colour, alpha=0.2, linewidth=0)
            handles += ax.plot(across.shown(grid), mean, color=colour)
    if across.labels:
        ax.set_xticks(range(len(across.labels)), across.labels, rotation=40, ha="right", rotation_mode="anchor")
    ax.legend(handles, by.labels or [], title=plain(by.name), frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
