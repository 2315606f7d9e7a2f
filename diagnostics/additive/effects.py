"""The table of effects that a report prints."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...models.additive.credible_sets import find_sets
from ...models.additive.posterior import Posterior
from ...models.additive.trace import read_posterior, read_regression
from ...models.arguments import check_probability
from ...models.tables.schema import list_names
from ...samplers.additive.kernels.design import FREE, INDICATORS, SHAPE
from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.kernels.pairs import parents
from .components import Component, effect_scale, find_class, pick_covariates, require_table, row_weights
from .curves import pointwise_band
from .values import decode, encode, grid_of

_SECONDS_A_DAY = 86_400
_FEWEST_DRAWS = 100
_EFFECT, _SLOPE = ["effect", "lower", "upper"], ["slope", "slope_lower", "slope_upper"]


def effects(
    fit: Any,
    covariates: Any = None,
    *,
    at: Any = None,
    reference: Any = None,
    prob: float = 0.9,
    term: str | None = None,
) -> pd.DataFrame:
    """How much each covariate changes the prediction: ψ_j(to) - ψ_j(from), in the draws that include it.

    A number goes from its first to its third quartile. If those are equal, it goes between that value and the median
    of its other values. A gap is compared with the median. Each level of a category is compared with a reference: the
    first if they are ordered, and otherwise the commonest.

    For a covariate in a pair, the change differs from row to row with its partner. The table gives its average over
    the training rows, on the link scale, and ``note`` names the partner.

    The members of a credible set split their effect in draws that have several of them. So a member is measured in the
    draws that have no other, where it "stands in for" them: its row is an alternative to theirs, not an addition. If
    there are fewer than 100 such draws, all are used, and ``note`` says that it "shares its effect".

    Parameters
    ----------
    fit : DataTree or fitted estimator
    covariates : names or positions of columns, optional
        By default, those that are forced, have an inclusion of 1/2 or more, lead a credible set or are in `at`, with
        the largest effect first.
    at : dict, optional
        For some columns, the values to compare, of which the first is the reference: ``{"age": [40, 50, 60]}``. For a
        category, the reference alone will do: ``{"region": "north"}``.
    reference : label, optional
        Among several classes, each has rows of its own, for its log odds against this one. By default it is the
        commonest.
    prob : float
        Of the equal-tailed intervals.
    term : str, optional
        Which term, if the model has several.

    Returns
    -------
    DataFrame indexed by covariate, with a row for each comparison
        ``class``
            Among several classes, the one whose odds change.
        ``from``, ``to``
            In the column's own terms.
        ``probability``
            That the covariate is in. The other figures assume that it is, and are NaN if no draw has it.
        ``effect``, ``lower``, ``upper``
            The mean change and its interval, in y's units or on the link scale, as ``columns.name`` says.
        ``odds_ratio``, ``odds_ratio_lower``, ``odds_ratio_upper``
            Their exponentials, if the link is a logit. A log link has ``rate_ratio`` for counts, ``mean_ratio`` for
            amounts and ``median_ratio`` for log y. Survival times have ``hazard_ratio``.
        ``slope``, ``slope_lower``, ``slope_upper``
            The change over (to - from): per unit of a number, and per day of a date or a duration.
        ``straight``
            The probability that the curve is a straight line. If it is low, the slope holds only as an average between
            the two values, so see `curve`. It is NaN where the model has no choice between a line and a curve.
        ``note``
            Whether the covariate is forced, is in a larger credible set, or is in a pair in half of its draws or more.
    """
    prob, posterior = check_probability("prob", prob), require_table(read_posterior(fit, term))
    if not isinstance(at, Mapping | None):
        raise TypeError(f"`at` must be a dict from columns to their values, not {at!r}.")
    given = dict(zip(posterior.term.schema.positions(list(at), "at"), at.values(), strict=True)) if at else {}
    weight = row_weights(fit, posterior)
    sets = [each.members for each in find_sets(posterior, weight)]
    if covariates is None:
        positions = {*np.flatnonzero(posterior.inclusion >= 0.5).tolist(), *(members[0] for members in sets), *given}
        components = [Component.read(posterior, position) for position in sorted(positions)]
        components.sort(key=lambda component: -component.spreads(weight).sum())
    else:
        positions = dict.fromkeys(pick_covariates(posterior.term, covariates))
        components = [Component.read(posterior, position) for position in positions]
    rows, (contrasts, scale) = [], _class_contrasts(fit, posterior, reference)
    for component in components:
        used, note = _draws_and_note(component, sets)
        for label, contrast in contrasts.items():
            own = Component.read(contrast, component.position)
            rows += [row | {"class": label, "note": note} for row in _rows(own, used, weight, given, prob)]
    figures = ["probability", *_EFFECT, *_SLOPE, "straight"]
    table = pd.DataFrame(
        rows, columns=["covariate", *["class"] * bool(posterior.by_class), "from", "to", *figures, "note"], dtype=object
    )
    table = table.astype(dict.fromkeys(figures, float) | {"covariate": str, "note": str}).set_index("covariate")
    if ratio := posterior.likelihood and posterior.likelihood.family.ratio:
        name, place = ratio.replace(" ", "_"), list(table).index("slope")
        for step, (label, source) in enumerate(zip([name, f"{name}_lower", f"{name}_upper"], _EFFECT, strict=True)):
            table.insert(place + step, label, np.exp(table[source]))
    return table.rename_axis(columns=f"effect on {scale}")


def _class_contrasts(fit: Any, posterior: Posterior, reference: Any) -> tuple[dict[str, Posterior], str]:
    """The predictors whose changes are reported, and what they are."""
    if reference is None and not posterior.by_class:
        return {"": posterior}, effect_scale(posterior)
    if reference is None:
        y, weight, *_ = read_regression(fit, posterior).observed
        reference = list(posterior.by_class)[np.bincount(y.astype(int), weight).argmax()]
    base, labels = find_class(posterior, reference, "reference"), list(posterior.by_class)
    each = np.eye(len(labels))
    contrasts = {label: posterior.combine(each[own] - each[base]) for own, label in enumerate(labels) if own != base}
    return contrasts, f"log odds against {labels[base]!r}"


def _comparisons(component: Component, weight: Floats, given: dict[int, Any]) -> tuple[Floats, Floats]:
    """The encoded values from which, and to which, its effects are measured."""
    schema, position, column = component.posterior.term.schema, component.position, component.column
    values = encode(component, given[position]) if position in given else np.zeros(0)
    if len(values) > 1:
        return np.full(len(values) - 1, values[0]), values[1:]
    if position in schema.levels:
        levels = grid_of(component, weight)
        if len(values) == 0:
            is_named = [schema.levels[position][int(level)] is not None for level in levels]
            counts = np.array([weight[column == level].sum() for level in levels]) * is_named
            values = levels[:1] if position in schema.ordered else levels[np.lexsort((levels, -counts))[:1]]
        others = levels[~np.isin(levels, values)]
        return np.resize(values, len(others)), others
    if len(values):
        raise ValueError(f"`at` needs two or more values of {component.name!r}, which is not a category.")

    def quantiles(rows: np.ndarray, *levels: float) -> list[float]:
        return np.quantile(column[rows], levels, weights=weight[rows], method="inverted_cdf").tolist()

    is_known, pairs = ~np.isnan(column) & (weight > 0), []
    if is_known.any():
        low, middle, high = quantiles(is_known, 0.25, 0.5, 0.75)
        if (differs := is_known & (column != middle)).any():
            pairs.append((low, high) if low < high else sorted([middle, *quantiles(differs, 0.5)]))
        if np.isnan(column[weight > 0]).any():
            pairs.append((middle, np.nan))
    starts, ends = np.reshape(pairs, (-1, 2)).T
    return starts, ends


def _rows(component: Component, used: np.ndarray, weight: Floats, given: dict[int, Any], prob: float) -> list[dict]:
    schema, position = component.posterior.term.schema, component.position
    starts, ends = _comparisons(component, weight, given)
    common = {"covariate": component.name, "probability": component.probability}
    first, second = (decode(component, values).astype(object).fillna("missing") for values in (starts, ends))
    rows = [common | {"from": start, "to": end} for start, end in zip(first, second, strict=True)]
    if not (rows and len(component.draws)):
        return rows or [common]
    changes = np.transpose(pointwise_band((component.at(ends) - component.at(starts))[component.draws[used]], prob))
    runs = (ends - starts) / (_SECONDS_A_DAY if position in schema.times else 1)
    straight = None if position in schema.levels else straight_draws(component, weight)
    for row, (mean, *interval), run in zip(rows, changes, runs, strict=True):
        row.update(zip(_EFFECT, [mean, *interval], strict=True))
        if position not in schema.levels and abs(run) > 0:
            row.update(zip(_SLOPE, [mean / run, *sorted(end / run for end in interval)], strict=True))
            row["straight"] = np.nan if straight is None else straight[used].mean()
    return rows


def straight_draws(component: Component, weight: Floats) -> np.ndarray | None:
    """Whether a number's curve is a straight line, in each draw that includes it. None if the model has no choice."""
    grid = grid_of(component, weight)
    grid, layout = grid[~np.isnan(grid)], component.posterior.term.design.layout[component.position]
    if len(grid) < 3 or layout[SHAPE] != FREE:
        return None
    # A dictionary need not open with x itself, and under a log link a skewed column's does not.
    first = component.functions(grid)[layout[INDICATORS]]
    if np.abs(first - np.interp(grid, grid[[0, -1]], first[[0, -1]])).max() > 1e-8 * np.ptp(first):
        return None
    return component.orders == 1


def _draws_and_note(component: Component, sets: list[list[int]]) -> tuple[np.ndarray, str]:
    """Which of its draws measure a covariate's effect, and how to read that effect."""
    posterior, position = component.posterior, component.position
    used, notes = np.ones(len(component.draws), bool), ["forced"] * (position in posterior.term.forced)
    if stand_ins := [other for members in sets if position in members for other in members if other != position]:
        is_sole = ~np.isin(component.draws, posterior.blocks.draw[np.isin(posterior.blocks.block, stand_ins)])
        used, verb = (is_sole, "stands in for") if is_sole.sum() >= _FEWEST_DRAWS else (used, "shares its effect with")
        notes.append(f"{verb} {list_names([posterior.term.schema.names[other] for other in stand_ins], 3)}")
    if partners := _partners(component, component.draws[used]):
        notes.append(f"varies with {partners}")
    return used, "; ".join(notes)


def _partners(component: Component, draws: Integers) -> str | None:
    """With what a covariate is paired, if it is in half of some draws. Near copies may take turns as its partner."""
    names, (pairs, entries) = component.posterior.term.schema.names, component.posterior.pairs
    first, second = parents(len(names), pairs[entries.block])
    is_own = ((first == component.position) | (second == component.position)) & np.isin(entries.draw, draws)
    if 2 * len(np.unique(entries.draw[is_own])) < max(len(draws), 1):
        return None
    counts = np.bincount((first + second - component.position)[is_own])
    usual = [names[other] for other in np.flatnonzero(2 * counts >= len(draws))]
    return list_names(usual, 3) if usual else f"others, most often {names[counts.argmax()]!r}"
