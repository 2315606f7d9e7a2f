"""What the plots share: text that stays text, a grid of panels, and a plain frame."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

_PANEL_INCHES = 3.0, 2.4


def plain(name: str, longest: int = 32) -> str:
    """A name that fits beside a panel, and that Matplotlib will not read as a formula."""
    short = name if len(name) <= longest else f"{name[: longest // 2]}…{name[1 - longest // 2 :]}"
    return short.replace("$", r"\$")


def grid_shape(panels: int) -> tuple[int, int, tuple[float, float]]:
    """The rows, the columns and the size in inches of a figure with up to four panels in a row."""
    rows = -(-panels // 4)
    columns = -(-panels // rows)
    return rows, columns, (max(columns, 1.5) * _PANEL_INCHES[0], max(rows, 1.15) * _PANEL_INCHES[1])


def new_panels(count: int) -> list[Axes]:
    rows, columns, size = grid_shape(count)
    figure = plt.figure(figsize=size, layout="constrained")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def make_room_for_ticks(panels: list[Axes]) -> None:
    """Heighten a figure from `new_panels`, so that slanted labels do not squash its panels."""
    figure: Any = panels[0].figure
    columns = grid_shape(len(panels))[1]
    slanted = [[label for label in ax.get_xticklabels() if label.get_rotation()] for ax in panels]
    heights = [max((label.get_window_extent().height for label in labels), default=0) for labels in slanted]
    extra = sum(max(heights[first : first + columns]) for first in range(0, len(panels), columns))
    figure.set_figheight(figure.get_figheight() + extra / figure.dpi)


def one_panel(ax: Axes | None, width: float, height: float) -> Axes:
    return open_frame(ax or plt.figure(figsize=(width, height), layout="constrained").add_subplot())


def open_frame(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def arviz_layout(size: tuple[float, float]) -> dict[str, Any]:
    """The arguments that make an ArviZ plot a Matplotlib figure of this size in inches."""
    return {"backend": "matplotlib", "figure_kwargs": {"figsize": size, "layout": "constrained"}}


@contextmanager
def quiet_arviz() -> Iterator[None]:
    """ArviZ's own use of deprecated xarray names is nothing that a user can act on."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz")
        yield
