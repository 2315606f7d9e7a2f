"""Each covariate's fitted function, in the data's own units."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, dates, ticker
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...models.additive.posterior import Posterior
from ...models.additive.trace import read_posterior
from ...models.arguments import check_probability
from ...samplers.additive.kernels.jit import Floats
from ..figures import make_room_for_ticks, new_panels, open_frame, plain
from .components import Component, effect_scale, first_and_forced, pick_to_plot, require_table, row_weights
from .curves import pointwise_band, simultaneous_band
from .predictive import sample_rows
from .residuals import Residuals, read_residuals
from .selection import rank_covariates
from .values import FEW_VALUES, as_dates, grid_of

_FEWEST_PANELS, _MOST_PANELS = 3, 12
_MOST_NAMED_LEVELS = 30
_MOST_DOTS = 1000


def plot_components(
    fit: Any,
    covariates: Any = None,
    *,
    prob: float = 0.9,
    band: str = "pointwise",
    residuals: Any = True,
    term: str | None = None,
    axes: Sequence[Axes] | None = None,
) -> dict[str, Axes]:
    """Each covariate's function ψ_j: its posterior mean, a band, a rug and partial residuals.

    ψ_j is centred on the training rows, and is on the link scale for classes and counts. Draws that leave the
    covariate out count as ψ_j = 0. Categories, columns with up to 8 values and "missing" are points with intervals.
    An ordered category keeps its order, and a very skewed column gets a logarithmic axis. `curve` has the numbers.
    Several classes each have a colour, and no residuals.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    covariates : names or positions of columns, optional
        By default, the median-probability model, largest effect first. It is filled up to 3 panels and cut at 12,
        but forced covariates are always shown.
    prob : float
        Of the bands.
    band : {"pointwise", "simultaneous"}
        Whether a band holds the curve at each value, or at all of them at once.
    residuals : bool, or array of shape (n,)
        The dots are ψ_j plus the residual, at up to 1,000 rows; one far from the rest is a triangle at the edge. For
        classes and counts, they are working residuals pooled over groups of rows. A term in your own model cannot
        see y, so it has dots only if you pass the model's residuals.
    term : str, optional
        Which term, if the model has several.
    axes : sequence of Axes, optional
        One for each covariate.

    Returns
    -------
    dict from each covariate's name to its Axes
    """
    if band not in ("pointwise", "simultaneous"):
        raise ValueError(f"`band` must be 'pointwise' or 'simultaneous', not {band!r}.")
    prob, posterior = check_probability("prob", prob), require_table(read_posterior(fit, term))
    weight = row_weights(fit, posterior)
    positions = (
        _strongest(posterior, weight) if covariates is None else pick_to_plot(posterior.term, covariates).tolist()
    )
    left_over = read_residuals(fit, posterior, residuals)
    panels = new_panels(len(positions)) if axes is None else list(np.ravel(np.array(axes, dtype=object)))
    if len(panels) != len(positions):
        raise ValueError(f"`axes` must hold one Axes for each of the {len(positions)} covariates, not {len(panels)}.")
    drawn = {}
    for position, ax in zip(positions, panels, strict=True):
        component = Component.read(posterior, position)
        grid, parts, side = grid_of(component, weight), component.parts, []
        for index, part in enumerate(parts):
            style = _Style(
                _colour(index, len(parts)), 0.6 * ((index + 0.5) / len(parts) - 0.5), 0.3 / len(parts) ** 0.5
            )
            _Panel(part, grid, band, prob, left_over, style).draw(open_frame(ax), side, np.flatnonzero(weight))
        title = "forced" if position in posterior.term.forced else f"inclusion {component.probability:.2f}"
        ax.set_title(title, loc="right", fontsize="small", color="0.4")
        if axes is None and ax.get_subplotspec().is_first_col():  # pyright: ignore[reportOptionalMemberAccess]
            ax.set_ylabel(effect_label(posterior))
        drawn[component.name] = ax
    if posterior.by_class:
        handles = [Line2D([], [], color=_colour(index, len(posterior.parts))) for index in range(len(posterior.parts))]
        legend, place = (
            (panels[0].figure.legend, "outside right upper") if axes is None else (panels[-1].legend, "best")
        )
        legend(handles, [plain(label, 20) for label in posterior.by_class], loc=place, frameon=False, fontsize="small")
    if axes is None:
        make_room_for_ticks(panels)
    return drawn


def _strongest(posterior: Posterior, weight: Floats) -> list[int]:
    count = max(np.count_nonzero(posterior.inclusion >= 0.5), _FEWEST_PANELS)
    components = [Component.read(posterior, position) for position in rank_covariates(posterior)[:count].tolist()]
    components.sort(key=lambda component: -component.spreads(weight).sum())
    ranked = np.array([component.position for component in components])
    return first_and_forced(posterior.term, ranked, _MOST_PANELS).tolist()


def effect_label(posterior: Posterior) -> str:
    return f"effect on {plain(effect_scale(posterior))}"


def _colour(index: int, count: int) -> Any:
    return f"C{index}" if count <= 10 else colormaps["tab20"](index)


class _Style(NamedTuple):
    """How one of the curves in a panel is told from the others. Points move sideways by `dodge`."""

    colour: Any
    dodge: float
    alpha: float


class _Panel:
    def __init__(
        self, component: Component, grid: Floats, band: str, prob: float, residuals: Residuals | None, style: _Style
    ) -> None:
        self.component, self.residuals, self.grid, self.style = component, residuals, grid, style
        draws = component.at(self.grid)
        self.band = np.array(
            pointwise_band(draws, prob) if band == "pointwise" else simultaneous_band(component, draws, prob)
        )
        self.column, self.rng = component.column, np.random.default_rng(0)
        self.dots: list[tuple[Axes, Any, Floats]] = []

    def draw(self, ax: Axes, side: list[Axes], rows: np.ndarray) -> None:
        """`side` holds the axes for gaps, once a curve has needed them."""
        schema, position = self.component.posterior.term.schema, self.component.position
        ax.set_xlabel(plain(self.component.name))
        ax.axhline(0, color="0.8", linewidth=0.8, zorder=0)
        is_missing = np.isnan(self.column[rows])
        present, is_date = rows[~is_missing], position in schema.dates
        is_value = ~np.isnan(self.grid)
        values = self.grid[is_value]
        if position in schema.levels:
            self._levels(ax, present, schema.levels[position])
        elif len(values) <= FEW_VALUES:
            labels = np.datetime_as_string(as_dates(values), "auto") if is_date else [f"{x:.10g}" for x in values]
            self._points(ax, present, is_value, list(labels))
        else:
            self._curve(ax, present, is_value, is_date)
        if is_missing.any() and position not in schema.levels:
            side[:] = side or [open_frame(ax.inset_axes((1.09, 0, 0.14, 1), sharey=ax))]
            side[0].spines["left"].set_visible(False)
            side[0].tick_params(left=False, labelleft=False, labelsize="small")
            self._points(side[0], rows[is_missing], ~is_value, ["missing"])
        self._draw_dots(ax)

    def _curve(self, ax: Axes, rows: np.ndarray, part: np.ndarray, is_date: bool) -> None:
        values, on_axis = self.column[rows], as_dates if is_date else np.asarray
        grid, (mean, lower, upper) = self.grid[part], self.band[:, part]
        ax.fill_between(
            on_axis(grid), lower, upper, color=self.style.colour, alpha=self.style.alpha, linewidth=0, zorder=2
        )
        ax.plot(on_axis(grid), mean, color=self.style.colour, zorder=3)
        rug = on_axis(self.column[sample_rows(rows, _MOST_DOTS, self.rng)])
        ax.vlines(rug, 0, 0.03, color="black", alpha=0.3, linewidth=0.5, transform=ax.get_xaxis_transform())
        if is_date:
            locator = dates.AutoDateLocator(minticks=2, maxticks=6)
            ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
        else:
            ax.locator_params("x", nbins=3 if np.abs(values).max() >= 1e4 else 5)
            _spread_skewed(ax, values)
        if self.residuals and self.residuals.pooled:
            groups = np.array_split(rows[np.argsort(values)], int(np.clip(len(rows) // 20, 1, 30)))
            places = np.array([np.median(self.column[group]) for group in groups])
            self.dots.append((ax, on_axis(places), self.residuals.pool(self.component, groups)))
        elif self.residuals:
            rows = sample_rows(rows, _MOST_DOTS, self.rng)
            self.dots.append((ax, on_axis(self.column[rows]), self.residuals.partial(self.component, rows)))

    def _levels(self, ax: Axes, rows: np.ndarray, levels: list[str | None]) -> None:
        codes = self.grid.astype(int)
        short, long = ([plain(levels[code] or "missing", longest) for code in codes] for longest in (16, 40))
        self._points(ax, rows, slice(None), short if len(set(short)) == len(short) else long)
        if len(levels) > _MOST_NAMED_LEVELS:
            ax.set(xticks=[], xlabel=f"{ax.get_xlabel()} ({len(levels)} levels)")

    def _points(self, ax: Axes, rows: np.ndarray, part: np.ndarray | slice, labels: list[str]) -> None:
        values, (mean, lower, upper) = self.grid[part], self.band[:, part]
        if len(values) == 0:
            ax.set_xticks([])
            return
        places, is_crowded = np.arange(len(values)), len(values) > FEW_VALUES
        bars = {"color": self.style.colour, "elinewidth": 1.2, "capsize": 0 if is_crowded else 5, "zorder": 3}
        ax.errorbar(places + self.style.dodge, (lower + upper) / 2, (upper - lower) / 2, fmt="none", **bars)
        ax.plot(
            places + self.style.dodge,
            mean,
            "o",
            color=self.style.colour,
            markersize=2.5 if is_crowded else 3.5,
            zorder=3,
        )
        ax.set_xlim(-0.5, len(values) - 0.5)
        if len(values) <= _MOST_NAMED_LEVELS:
            is_long = len(labels) * max(map(len, labels)) > 28
            slant: Any = {"rotation": 90} if is_crowded else {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
            ax.set_xticks(places, labels, **(slant | {"fontsize": min(8, 160 / len(labels))} if is_long else {}))
        if self.residuals is None:
            return
        rows = rows if self.residuals.pooled else sample_rows(rows, _MOST_DOTS, self.rng)
        order = np.argsort(values)
        place = order[np.searchsorted(values[order], self.column[rows])]
        if self.residuals.pooled:
            groups = [rows[place == index] for index in places]
            self.dots.append((ax, places + 0.3, self.residuals.pool(self.component, groups)))
        else:
            jitter = self.rng.uniform(-0.3, 0.3, len(rows))
            self.dots.append((ax, place + jitter, self.residuals.partial(self.component, rows)))

    def _draw_dots(self, main: Axes) -> None:
        """They come last, so that an outlier can be held at the edge and not flatten the curve."""
        if not self.dots:
            return
        heights = np.concatenate([heights for *_, heights in self.dots])
        lower, upper = np.quantile(heights, [0.25, 0.75])
        bottom, top = main.get_ylim()
        bottom, top = min(bottom, lower - 3 * (upper - lower)), max(top, upper + 3 * (upper - lower))
        size, alpha = (3.5, 0.8) if len(heights) <= 40 else (2.2, 0.5) if len(heights) <= 400 else (1.8, 0.3)
        style = {"color": "0.4", "markeredgewidth": 0, "alpha": alpha, "zorder": 1}
        for ax, places, heights in self.dots:
            side = (heights > top).astype(int) - (heights < bottom)
            for marker, chosen in {"o": side == 0, "^": side > 0, "v": side < 0}.items():
                marker_size = size if marker == "o" else 4.5
                ax.plot(places[chosen], heights[chosen].clip(bottom, top), marker, markersize=marker_size, **style)


def _spread_skewed(ax: Axes, values: Floats) -> None:
    """Where four fifths of the distinct values would crowd into a quarter of the axis, make it logarithmic."""
    least, low, high, most = np.quantile(np.unique(values), [0, 0.1, 0.9, 1])
    if high - low > 0.25 * (most - least):
        return
    if least > 0 and np.log(high / low) / np.log(most / least) > 2 * (high - low) / (most - least):
        ax.set_xscale("log")
    elif least <= 0 and max(most, -least) > 10 * max(high, -low):
        ax.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(max(high, -low))), linscale=2)
    else:
        return
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
