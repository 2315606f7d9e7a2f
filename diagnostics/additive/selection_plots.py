"""Pictures of which covariates are in."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from ...models.additive.posterior import Posterior
from ...models.additive.trace import read_posterior
from ..figures import one_panel, plain
from .components import Component, pick_to_plot
from .selection import rank_covariates

_FEWEST_SHOWN, _MOST_SHOWN = 10, 40
_WORTH_SHOWING = 0.1
_ROW_INCHES = 0.2
_MOST_STRIPES = 600
_MOST_LABELS = 12


def plot_inclusion(
    fit: Any, covariates: Any = None, *, kind: str = "ranked", term: str | None = None, ax: Axes | None = None
) -> Axes:
    """Inclusion probabilities.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    covariates : names or positions of columns, optional
        Those to name. By default, the most probable.
    kind : {"ranked", "columns"}
        "ranked" draws 10 to 40 bars, with two Monte Carlo errors either side, and a last one for the most probable of
        all the others. "columns" draws every covariate in the table's order, which suits a spectrum or a genome.
    term : str, optional
        Which term, if the model has several.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if kind not in ("ranked", "columns"):
        raise ValueError(f"`kind` must be 'ranked' or 'columns', not {kind!r}.")
    posterior = read_posterior(fit, term)
    named = _probable(posterior)[:_MOST_SHOWN] if covariates is None else pick_to_plot(posterior.term, covariates)
    if kind == "ranked":
        return _ranked_bars(posterior, named, ax)
    return _column_stems(posterior, named[posterior.inclusion[named] >= 0.5] if covariates is None else named, ax)


def plot_draws(fit: Any, covariates: Any = None, *, term: str | None = None, ax: Axes | None = None) -> Axes:
    """Which covariates are in, draw by draw, with the chains side by side.

    A covariate's row is coloured where it is in. Chains that mix look alike; a row that is full in one chain and empty
    in another shows that they are stuck in different modes. Where draws outnumber the 600 stripes, a stripe's shade
    is the share of its draws that include the covariate.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    covariates : names or positions of columns, optional
        By default, the most probable. If more than 40 have a probability of 0.1, the 40 that mix worst.
    term : str, optional
        Which term, if the model has several.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    posterior = read_posterior(fit, term)
    shown = candidates = _probable(posterior) if covariates is None else pick_to_plot(posterior.term, covariates)
    if covariates is None:
        shown = shown[np.sort(np.argsort(-posterior.inclusion_errors[shown], kind="stable")[:_MOST_SHOWN])]
    chains = posterior.chains
    stripes = min(max(_MOST_STRIPES // chains, 1), len(posterior) // chains)
    stripe = np.arange(len(posterior)) * (chains * stripes) // len(posterior)
    image = np.zeros((len(shown), chains * stripes, 4))
    image[..., :3] = np.repeat([to_rgb(f"C{chain}") for chain in range(chains)], stripes, axis=0)
    for row, position in enumerate(shown.tolist()):
        visits = np.bincount(stripe[Component.read(posterior, position).draws], minlength=chains * stripes)
        image[row, :, 3] = visits / np.bincount(stripe)

    ax = one_panel(ax, 8.0, 0.9 + _ROW_INCHES * len(shown))
    ax.imshow(image, aspect="auto", interpolation="nearest", extent=(0, chains, len(shown) - 0.5, -0.5))
    ax.hlines(np.arange(len(shown) - 1) + 0.5, 0, chains, color="white", linewidth=2)
    ax.vlines(range(1, chains + 1), -0.5, len(shown) - 0.5, color="black", linewidth=0.8, clip_on=False)
    ax.set_yticks(range(len(shown)), _labels(posterior, shown))
    ax.set_xticks(np.arange(chains) + 0.5, [str(chain) for chain in range(chains)])
    ax.set_xlabel(f"chain, each with its {len(posterior) // chains:,} draws in order")
    ax.tick_params(length=0)
    if len(shown) < len(candidates):
        note = f"the {len(shown)} of {len(candidates)} probable covariates with the largest Monte Carlo error"
        ax.set_title(note, loc="right", fontsize="small", color="0.4")
    return ax


def _probable(posterior: Posterior) -> np.ndarray:
    return rank_covariates(posterior)[: max(np.count_nonzero(posterior.inclusion >= _WORTH_SHOWING), _FEWEST_SHOWN)]


def _labels(posterior: Posterior, positions: np.ndarray) -> list[str]:
    return [plain(posterior.term.schema.names[position]) for position in positions]


def _ranked_bars(posterior: Posterior, shown: np.ndarray, ax: Axes | None) -> Axes:
    probability, labels = posterior.inclusion, _labels(posterior, shown)
    others = np.delete(probability, shown)
    ax = one_panel(ax, 5.0, 1.1 + _ROW_INCHES * len(shown))
    bars = probability[shown]
    errors = np.minimum(2 * posterior.inclusion_errors[shown], [bars, 1 - bars])
    ax.barh(range(len(shown)), bars, 0.7, xerr=errors, color="C0", error_kw={"linewidth": 0.8})
    if len(others):
        ax.barh(len(shown), others.max(), 0.7, color="0.6")
        labels.append(f"best of {len(others):,} more")
    ax.axvline(0.5, color="0.6", linestyle="--", linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(labels)), labels)
    ax.tick_params("y", length=0)
    ax.set(xlim=(0, 1.01), ylim=(len(labels) - 0.4, -0.6), xlabel="inclusion probability")
    return ax


def _column_stems(posterior: Posterior, named: np.ndarray, ax: Axes | None) -> Axes:
    probability = posterior.inclusion
    visible = np.flatnonzero(probability > 0.002)
    ax = one_panel(ax, 8.0, 3.2)
    ax.axhline(0.5, color="0.6", linestyle="--", linewidth=0.8)
    ax.vlines(visible, 0, probability[visible], color="C0", linewidth=1)
    ax.plot(named, probability[named], "o", color="C0", markersize=4)
    # Neighbouring columns' names would overlap, so each is pushed right until it clears the one before.
    named, gap = np.sort(named[:_MOST_LABELS]), 0.025 * len(probability)
    steps = gap * np.arange(len(named))
    places = np.minimum(np.maximum.accumulate(named - steps), len(probability) - gap * (len(named) - 1)) + steps
    style = {"rotation": 90, "ha": "center", "va": "bottom", "fontsize": "small"}
    for position, place, label in zip(named, places, _labels(posterior, named), strict=True):
        ax.plot(
            [position, position, place], [float(probability[position]), 1.0, 1.08], color="0.7", linewidth=0.5, zorder=0
        )
        ax.text(place, 1.1, label, **style)
    margin = 0.5 + 0.015 * len(probability)
    ax.set(
        xlim=(-margin, len(probability) - 1 + margin), ylim=(0, 1.09), xlabel="column", ylabel="inclusion probability"
    )
    ax.locator_params("x", integer=True)
    return ax
