"""Pictures of a denoised signal or image."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.dates import ConciseDateFormatter
from numpy.typing import ArrayLike

from ...models.denoising import Denoised
from ...models.ewa.aggregate import Aggregate
from ...models.ewa.inputs import as_truth, labelled
from ..figures import one_panel, plain

# More than a page has pixels across. Longer signals are drawn by the extremes of this many runs of samples.
_RUNS = 2000
_MOST_DOTS = 20_000
_MOST_SIGNALS = 12


def plot_estimate(
    fit: Denoised | Aggregate,
    prob: float = 0.95,
    *,
    truth: ArrayLike | None = None,
    window: slice | tuple[slice, slice] = np.s_[:],
    ax: Axes | Sequence[Axes] | None = None,
) -> Any:
    """Draw the data and the estimate, with its band.

    A signal gets one panel, and so does each signal of a stack. An image gets one each for the data, the estimate, the
    band's half width and any truth.

    Parameters
    ----------
    fit : Denoised, ProjectionEWA or ListEWA
        Only the result of `denoise` has a band: an aggregate's weights ignore the noise in what they keep.
    prob : float, default 0.95
    truth : array shaped like y, optional
    window : slice, or a pair of them for an image
        The positions to show, such as ``slice(200, 400)``. By default all.
    ax : Axes for a signal, or else one per panel, optional

    Returns
    -------
    Axes for a signal, or else a list of Axes
    """
    if isinstance(fit, Denoised):
        layers = {"estimate": fit.estimate} | dict(zip(("lower", "upper"), fit.band(prob), strict=True))
    elif isinstance(fit, Aggregate):
        layers = {"estimate": fit.aggregate}
    else:
        raise TypeError(f"fit must come from denoise, ProjectionEWA or ListEWA, not be a {type(fit).__name__}.")
    if truth is not None:
        layers["truth"] = as_truth(truth, np.shape(fit.y))
    observed = labelled(fit.y)
    sampled = fit.layout.sampled_axes if isinstance(fit, Denoised) else tuple(range(observed.ndim))
    order = (*sampled, *(axis for axis in range(observed.ndim) if axis not in sampled))
    observed = observed.transpose(*(observed.dims[axis] for axis in order))[window]
    if observed.size == 0:
        raise ValueError(f"window {window} holds none of the data, whose shape is {np.shape(fit.y)}.")
    shown, band = (
        {name: np.asarray(values).transpose(order)[window] for name, values in layers.items()},
        f"{100 * prob:g}% band",
    )
    if len(sampled) == 1:
        return (_draw_signal if observed.ndim == 1 else _draw_stack)(observed, shown, band, ax)
    if observed.shape[2:] not in ((), (3,), (4,)) or (isinstance(fit, Denoised) and len(fit.layout.values) > 1):
        raise ValueError("Only one grey, RGB or RGBA image can be drawn. Denoise the one to show on its own.")
    return _draw_image(observed, shown, band, ax)


def _draw_stack(observed: xr.DataArray, layers: dict[str, np.ndarray], band: str, ax: Any) -> list[Axes]:
    places = list(np.ndindex(observed.shape[1:]))
    if ax is None:
        if len(places) > _MOST_SIGNALS:
            raise ValueError(f"{len(places)} signals are too many to draw. Pick some, as with window=np.s_[:, :4].")
        ax = plt.subplots(len(places), figsize=(8, 0.6 + 1.9 * len(places)), sharex=True, layout="constrained")[1]
    axes = _panels(ax, len(places))
    for panel, place in zip(axes, places, strict=True):
        signal = observed[:, *place]
        name = ", ".join(str(signal[dim].item()) for dim in observed.dims[1:])
        _draw_signal(signal.rename(name), {key: layer[:, *place] for key, layer in layers.items()}, band, panel)
    return axes


def _panels(ax: Any, count: int) -> list[Axes]:
    axes = np.ravel(ax).tolist()
    if len(axes) != count:
        raise ValueError(f"This figure has {count} panels, so ax must hold {count} Axes, not {len(axes)}.")
    return axes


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
    axes = _panels(ax, panels)

    # One scale for all, set by the estimate, so that the noise does not wash the picture out.
    is_colour, estimate = observed.ndim == 3, layers["estimate"]
    styled: list[tuple[str, np.ndarray, dict]]
    if is_colour:
        scale = Normalize(estimate[..., :3].min(), estimate[..., :3].max(), clip=True)
        styled = [(title, scale(image[..., :3]), {}) for title, image in images.items()]
    else:
        grey = {"cmap": "gray", "vmin": estimate.min(), "vmax": estimate.max()}
        styled = [(title, image, grey) for title, image in images.items()]
    if "lower" in layers:
        width = np.atleast_3d(layers["upper"] - estimate)[..., :3].mean(axis=2)
        styled.append((f"half width of the {band}", width, {"cmap": "viridis", "vmin": 0}))
    for panel, (title, image, style) in zip(axes, styled, strict=True):
        picture = panel.imshow(image, **style)
        if style:
            panel.figure.colorbar(picture, cax=panel.inset_axes((0, -0.06, 1, 0.04)), orientation="horizontal")
        panel.set(title=title, xticks=[], yticks=[])
    return axes
