"""Pictures of a denoised signal or image."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from numpy.typing import ArrayLike

from ...models.denoising import Denoised
from ...models.ewa.aggregate import Aggregate
from ...models.ewa.inputs import as_truth, labelled
from ..figures import one_panel, plain

# More than a page has pixels across. Longer signals are drawn by the extremes of this many runs of samples.
_RUNS = 2000
_MOST_DOTS = 20_000


def plot_estimate(
    fit: Denoised | Aggregate,
    prob: float = 0.95,
    *,
    truth: ArrayLike | None = None,
    window: slice | tuple[slice, slice] = np.s_[:],
    ax: Axes | Sequence[Axes] | None = None,
) -> Any:
    """Draw the data and the estimate, with its band.

    A signal gets one panel. An image gets one each for the data, the estimate, the band's half width and any truth.

    Parameters
    ----------
    fit : Denoised, ProjectionEWA or ListEWA
        Only the result of `denoise` has a band: an aggregate's weights ignore the noise in what they keep.
    prob : float, default 0.95
    truth : array shaped like y, optional
    window : slice, or a pair of them for an image
        The positions to show, such as ``slice(200, 400)``. By default all.
    ax : Axes for a signal, or one per panel for an image, optional

    Returns
    -------
    Axes for a signal, list of Axes for an image
    """
    if isinstance(fit, Denoised):
        layers = {"estimate": fit.estimate} | dict(zip(("lower", "upper"), fit.band(prob), strict=True))
    elif isinstance(fit, Aggregate):
        layers = {"estimate": fit.aggregate}
    else:
        raise TypeError(f"fit must come from denoise, ProjectionEWA or ListEWA, not be a {type(fit).__name__}.")
    if truth is not None:
        layers["truth"] = as_truth(truth, np.shape(fit.y))
    observed = labelled(fit.y)[window]
    if observed.size == 0:
        raise ValueError(f"window {window} holds none of the data, whose shape is {np.shape(fit.y)}.")
    shown = {name: np.asarray(values)[window] for name, values in layers.items()}
    return (_draw_signal if observed.ndim == 1 else _draw_image)(observed, shown, f"{100 * prob:g}% band", ax)


def _draw_signal(observed: xr.DataArray, layers: dict[str, np.ndarray], band: str, ax: Any) -> Axes:
    (dim,) = observed.dims
    x, label = observed[dim].to_numpy(), str(dim)
    if x.dtype.kind not in "iufM":
        x, label = np.arange(x.size), "position"
    ax = one_panel(ax, 8.0, 3.2)
    dots = np.s_[:: -(-x.size // _MOST_DOTS)]
    style = {"color": "0.7", "markersize": np.clip(100 / np.sqrt(x.size), 1, 6), "markeredgewidth": 0}
    ax.plot(x[dots], observed.to_numpy()[dots], ".", label="data", rasterized=True, zorder=0, **style)

    starts = np.unique(np.arange(_RUNS) * x.size // _RUNS)
    if "lower" in layers:
        lower, upper = np.minimum.reduceat(layers["lower"], starts), np.maximum.reduceat(layers["upper"], starts)
        ax.fill_between(x[starts], lower, upper, color="C0", alpha=0.35, linewidth=0, label=band)
    for name, color, width in (("truth", "C1", 0.8), ("estimate", "C0", 1.0)):
        if name in layers:
            extremes = np.column_stack([extreme.reduceat(layers[name], starts) for extreme in (np.minimum, np.maximum)])
            ax.plot(x[starts].repeat(2), extremes.ravel(), color=color, linewidth=width, label=name)

    if x.dtype.kind == "M":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    ax.margins(x=0.005)
    ax.set(xlabel=plain(label), ylabel=plain("value" if observed.name is None else str(observed.name)))
    markerscale = 6 / style["markersize"]
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, borderpad=0, markerscale=markerscale)
    return ax


def _draw_image(observed: xr.DataArray, layers: dict[str, np.ndarray], band: str, ax: Any) -> list[Axes]:
    images = {"data": observed.to_numpy()} | {name: layers[name] for name in ("estimate", "truth") if name in layers}
    panels = len(images) + ("lower" in layers)
    if ax is None:
        height = 0.9 + 3.0 * np.clip(observed.shape[0] / observed.shape[1], 0.2, 1.6)
        ax = plt.subplots(1, panels, figsize=(3.1 * panels, height), layout="constrained")[1]
    axes = np.ravel(ax).tolist()
    if len(axes) != panels:
        raise ValueError(f"This image has {panels} panels, so ax must hold {panels} Axes, not {len(axes)}.")

    # One grey scale for all, set by the estimate, so that the noise does not wash the picture out.
    grey = {"cmap": "gray", "vmin": layers["estimate"].min(), "vmax": layers["estimate"].max()}
    styled = [(title, image, grey) for title, image in images.items()]
    if "lower" in layers:
        styled.append(
            (f"half width of the {band}", layers["upper"] - layers["estimate"], {"cmap": "viridis", "vmin": 0})
        )
    for panel, (title, image, style) in zip(axes, styled, strict=True):
        picture = panel.imshow(image, **style)
        panel.figure.colorbar(picture, cax=panel.inset_axes((0, -0.06, 1, 0.04)), orientation="horizontal")
        panel.set(title=title, xticks=[], yticks=[])
    return axes
