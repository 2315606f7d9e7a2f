"""Pictures of an aggregate's weights, and of what the temperature does to them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter
from numpy.typing import ArrayLike

from ...models.ewa.aggregate import Aggregate
from ...models.ewa.bases import Cosines, Wavelets
from ...models.ewa.listed import ListEWA
from ...models.ewa.projection import ProjectionEWA
from ...models.ewa.theory import lowest_temperature
from ..figures import one_panel, plain

_MOST_STEMS, _MOST_PIXELS, _MOST_BARS = 1500, 300, 20


def plot_weights(fit: ProjectionEWA | ListEWA, *, ax: Axes | None = None) -> Axes:
    """Draw each coefficient's inclusion probability, or the weights of a list's heaviest members.

    Where coefficients outnumber the pixels, each mark is the largest of its neighbours, so that none is lost. Wavelets
    and cosines run from coarse to fine on a logarithmic axis.

    Parameters
    ----------
    fit : ProjectionEWA or ListEWA
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    _check_aggregate(fit)
    if isinstance(fit, ListEWA):
        return _member_bars(fit, ax)
    return (_stems if fit.y.ndim == 1 else _map)(fit, ax)


def plot_temperature_path(fit: Aggregate, temperatures: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the aggregate's estimated risk against the temperature, with the lowest and the one in use marked.

    Parameters
    ----------
    fit : ProjectionEWA or ListEWA
    temperatures : array of positive numbers, optional
        As for ``fit.temperature_path``.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    _check_aggregate(fit)
    path = fit.temperature_path(temperatures).sortby("temperature")
    unit = fit.sigma**2 / fit.n
    heats, risks = path["temperature"].to_numpy() / unit, path["estimated_risk"].to_numpy() / fit.sigma**2
    ax = one_panel(ax, 5.5, 3.4)
    ax.plot(heats, risks, color="C0")
    ax.plot(heats[risks.argmin()], risks.min(), "o", color="C0", label="lowest")
    if fit.temperature > 0:
        ax.plot(fit.temperature / unit, fit.estimated_risk / fit.sigma**2, "D", color="C1", label="in use")
    ax.set_xscale("log", base=2)
    left, right = ax.get_xlim()
    coldest = lowest_temperature(fit.n, fit.sigma, slack=0) / unit
    if left < coldest and isinstance(fit, ProjectionEWA):
        ax.axvspan(left, coldest, color="0.93", zorder=0, label="too cold for the theorem")
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.set(xlim=(left, right), xlabel="temperature, in units of σ²/n", ylabel="estimated risk, in units of σ²")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderpad=0, columnspacing=1)
    return ax


def _check_aggregate(fit: object) -> None:
    if not isinstance(fit, Aggregate):
        raise TypeError(f"fit must be a ProjectionEWA or a ListEWA, not a {type(fit).__name__}.")


def _stems(fit: ProjectionEWA, ax: Axes | None) -> Axes:
    is_ordered = isinstance(fit.basis, Wavelets | Cosines)
    places = (np.geomspace if is_ordered else np.linspace)(1, fit.n, _MOST_STEMS).astype(int) - 1
    starts = np.unique(places) if fit.n > _MOST_STEMS else np.arange(fit.n)
    heights = np.maximum.reduceat(fit.inclusion, starts)
    ax = one_panel(ax, 8.0, 2.8)
    ax.vlines(starts, 0, heights, color="C0", linewidth=0.8)
    ax.plot(starts[heights > 0.5], heights[heights > 0.5], "o", color="C0", markersize=2.5)
    if is_ordered:
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.set_xlim(-0.3, 1.1 * fit.n)
    else:
        ax.locator_params("x", integer=True)
    ax.set(ylim=(0, 1.03), xlabel=f"coefficient ({plain(fit.basis.name)} basis)", ylabel="inclusion probability")
    return ax


def _map(fit: ProjectionEWA, ax: Axes | None) -> Axes:
    image = fit.inclusion
    rows, columns = image.shape
    for axis, length in enumerate((rows, columns)):
        image = np.maximum.reduceat(image, np.arange(0, length, -(-length // _MOST_PIXELS)), axis)
    ax = one_panel(ax, 5.2, 4.2)
    picture = ax.imshow(image, cmap="Blues", vmin=0, vmax=1, extent=(-0.5, columns - 0.5, rows - 0.5, -0.5))
    ax.figure.colorbar(picture, ax=ax, label="inclusion probability")
    ax.spines[:].set_visible(True)
    ax.set(xlabel=f"column of coefficients ({plain(fit.basis.name)} basis)", ylabel="row of coefficients")
    return ax


def _member_bars(fit: ListEWA, ax: Axes | None) -> Axes:
    weights = fit.weights.sort_values(ascending=False, kind="stable")
    labels, bars = [plain(str(name)) for name in weights.index[:_MOST_BARS]], weights.tolist()[:_MOST_BARS]
    if len(weights) > _MOST_BARS:
        labels.append(f"all {len(weights) - _MOST_BARS:,} others")
        bars.append(weights.iloc[_MOST_BARS:].sum())
    ax = one_panel(ax, 5.0, 1.0 + 0.2 * len(bars))
    ax.barh(range(len(bars)), bars, 0.7, color=(["C0"] * _MOST_BARS + ["0.6"])[: len(bars)])
    ax.set_yticks(range(len(bars)), labels)
    ax.tick_params("y", length=0)
    ax.set(ylim=(len(bars) - 0.4, -0.6), xlabel="weight")
    return ax
