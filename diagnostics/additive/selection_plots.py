"""Pictures of which covariates are in."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from ...models.additive.credible_sets import CredibleSet, find_sets
from ...models.additive.posterior import Posterior
from ...models.additive.trace import read_posterior
from ...samplers.additive.law import ModelLaw
from ..figures import one_panel, plain
from .components import Component, first_and_forced, pick_to_plot, row_weights
from .selection import rank_covariates

_FEWEST_SHOWN, _MOST_SHOWN = 10, 40
_WORTH_SHOWING = 0.1
_ROW_INCHES = 0.2
_MOST_STRIPES = 600
_MOST_LABELS = 12
_MOST_MEMBERS = 5
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": "small", "handletextpad": 0.3}
_SET_COLOURS = "C1", "C2", "C4", "C3", "C9", "C5", "C6", "C8"


def plot_inclusion(
    fit: Any, covariates: Any = None, *, kind: str = "ranked", term: str | None = None, ax: Axes | None = None
) -> Axes:
    """Inclusion probabilities, beside the prior's.

    Covariates that share one of the `credible_sets` share a colour, and the set's own probability is given.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    covariates : names or positions of columns, optional
        Those to name. By default, the most probable, the forced, and up to 5 of each credible set.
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
    groups = [each for each in find_sets(posterior, row_weights(fit, posterior)) if len(each.members) > 1]
    named = _worth_naming(posterior, groups, kind) if covariates is None else pick_to_plot(posterior.term, covariates)
    return (_ranked_bars if kind == "ranked" else _column_stems)(posterior, named, groups, ax)


def plot_draws(fit: Any, covariates: Any = None, *, term: str | None = None, ax: Axes | None = None) -> Axes:
    """Which covariates are in, draw by draw, with the chains side by side.

    A covariate's row is coloured where it is in. Chains that mix look alike; a row that is full in one chain and empty
    in another shows that they are stuck in different modes. Where draws outnumber the 600 stripes, a stripe's shade
    is the share of its draws that include the covariate.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    covariates : names or positions of columns, optional
        By default, the most probable. If more than 40 have a probability of 0.1, the 40 that mix worst and any
        that are forced.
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
        worst = shown[np.argsort(-posterior.inclusion_errors[shown], kind="stable")]
        shown = shown[np.isin(shown, first_and_forced(posterior.term, worst, _MOST_SHOWN))]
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


def _worth_naming(posterior: Posterior, groups: list[CredibleSet], kind: str) -> np.ndarray:
    """From the most probable on, with a set's members together, at the rank of the whole set."""
    chances, grouped = posterior.inclusion, {member for group in groups for member in group.members}
    entries = [(each.probability, each.members[: _MOST_MEMBERS if kind == "ranked" else 1]) for each in groups]
    singles = [position for position in _probable(posterior).tolist() if position not in grouped]
    entries += [(chances[position], [position]) for position in singles if kind == "ranked" or chances[position] >= 0.5]
    ranked = [position for _, members in sorted(entries, key=lambda entry: -entry[0]) for position in members]
    return first_and_forced(posterior.term, np.array(ranked, int), _MOST_SHOWN if kind == "ranked" else _MOST_LABELS)


def _colours(posterior: Posterior, groups: list[CredibleSet]) -> np.ndarray:
    colours = np.full(len(posterior.term.schema.names), "C0", dtype=object)
    for group, colour in zip(groups, cycle(_SET_COLOURS)):
        colours[group.members] = colour
    return colours


def _set_label(group: CredibleSet) -> str:
    return f"any of {len(group.members)}: {group.probability:.2f}"


def _ranked_bars(posterior: Posterior, shown: np.ndarray, groups: list[CredibleSet], ax: Axes | None) -> Axes:
    probability, labels, colours = posterior.inclusion, _labels(posterior, shown), _colours(posterior, groups)
    others = np.delete(probability, shown)
    ax = one_panel(ax, 5.0, 1.3 + _ROW_INCHES * len(shown))
    bars = probability[shown]
    errors = np.minimum(2 * posterior.inclusion_errors[shown], [bars, 1 - bars])
    ax.barh(range(len(shown)), bars, 0.7, xerr=errors, color=list(colours[shown]), error_kw={"linewidth": 0.8})
    if len(others):
        ax.barh(len(shown), others.max(), 0.7, color="0.6")
        labels.append(f"best of {len(others):,} more")
    for group in groups:
        if len(rows := np.flatnonzero(np.isin(shown, group.members))):
            ax.barh(rows, group.probability, 1.0, color=colours[group.members[0]], alpha=0.2, linewidth=0, zorder=0)
            ax.text(group.probability - 0.01, rows[-1], _set_label(group), ha="right", va="center", fontsize="small")
    for row in np.flatnonzero(np.isin(shown, posterior.term.forced)).tolist():
        ax.text(0.01, row, "forced", color="white", va="center", fontsize="x-small")
    style = {"color": "black", "markerfacecolor": "white", "markersize": 4, "clip_on": False, "zorder": 3}
    marks = ax.plot(ModelLaw(posterior.term.prior).inclusion[shown], range(len(shown)), "D", label="prior", **style)
    ax.legend(handles=marks, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, **_LEGEND)
    ax.axvline(0.5, color="0.6", linestyle="--", linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(labels)), labels)
    ax.tick_params("y", length=0)
    ax.set(xlim=(0, 1.01), ylim=(len(labels) - 0.4, -0.6), xlabel="inclusion probability")
    return ax


def _column_stems(posterior: Posterior, named: np.ndarray, groups: list[CredibleSet], ax: Axes | None) -> Axes:
    probability, colours = posterior.inclusion, _colours(posterior, groups)
    visible = np.flatnonzero(probability > 0.002)
    ax = one_panel(ax, 8.0, 3.2)
    ax.axhline(0.5, color="0.6", linestyle="--", linewidth=0.8)
    ax.vlines(visible, 0, probability[visible], color=list(colours[visible]) or "C0", linewidth=1)
    ax.scatter(named, probability[named], 16, list(colours[named]) or "C0")
    prior = ModelLaw(posterior.term.prior).inclusion
    keys = ax.plot(prior, ":", drawstyle="steps-mid", color="black", linewidth=1, label="prior")
    for group in groups:
        dots = {"color": colours[group.members[0]], "markersize": 3, "label": _set_label(group)}
        keys += ax.plot(group.members, probability[group.members], "o", **dots)
    ax.legend(handles=keys[: 1 + len(_SET_COLOURS)], loc="upper left", bbox_to_anchor=(1, 1), **_LEGEND)
    # Neighbouring columns' names would overlap, so each is pushed right until it clears the one before.
    named, gap = np.sort(first_and_forced(posterior.term, named, _MOST_LABELS)), 0.025 * len(probability)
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
