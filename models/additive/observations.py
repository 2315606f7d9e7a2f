"""All that is known of each row beside X, read and checked once."""

from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np

from ...samplers.additive.kernels.jit import Floats, Integers
from ..families.base import Family
from ..tables.schema import warn_user
from ..tables.vectors import check_aligned, read_vector, require

_WEIGHT_KINDS = (None, "counts", "relative", "precision")
_FEW_VALUES = 10
_LARGEST_PLAIN_COUNT = 10
_SUSPECT_REPEATS = 0.3


class Beside(NamedTuple):
    """What a user may give for each row, beside X and y."""

    sample_weight: Any = None
    offset: Any = None
    trials: Any = None
    entry: Any = None


class Observations(NamedTuple):
    """Arrays by row. A family may give the response or the offset a second axis.

    Attributes
    ----------
    response
    weight
        How many times the row's log likelihood counts.
    precision
        What divides the square of its noise scale, or its number of trials.
    offset
        The known part of its predictor.
    """

    response: Floats
    weight: Floats
    precision: Floats
    offset: Floats

    def take(self, rows: Integers) -> Observations:
        return Observations(*(field[rows] for field in self))


def read_weights(sample_weight: Any, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    weight = read_vector(sample_weight, "sample_weight", rows)
    require(weight >= 0, weight, "sample_weight must not be negative")
    if not weight.any():
        raise ValueError("sample_weight is zero in every row, and needs at least one non-zero weight.")
    return weight


def read_trials(trials: Any, rows: int, family: Family) -> Floats:
    if not family.has_trials:
        raise ValueError(f"`trials` needs family='binomial', and does not apply to {family.name!r}.")
    counts = read_vector(np.full(rows, trials) if np.ndim(trials) == 0 else trials, "trials", rows)
    require((counts >= 1) & (counts % 1 == 0), counts, "`trials` must hold whole numbers of at least 1")
    return counts


def read_observations(X: Any, y: Any, beside: Beside, rows: int, family: Family) -> Observations:
    """The rows with their weights as given, for `weigh` to interpret."""
    check_aligned(X=X, y=y, **beside._asdict())
    if family.has_trials and beside.trials is None:
        raise ValueError("family='binomial' needs `trials=`: one number, or one for each row.")
    response = family.read_response(y, rows, beside.entry)
    precision = np.ones(rows) if beside.trials is None else read_trials(beside.trials, rows, family)
    if family.has_trials:
        require(response <= precision, response, "y must not exceed `trials`")
    weight = read_weights(beside.sample_weight, rows)
    return Observations(response, weight, precision, family.read_offset(beside.offset, rows))


def group_rows(values: Floats, *columns: Floats) -> Integers:
    """A number for each row, which identical rows share, in an order that their contents fix.

    Fits then agree to the last bit whether rows are shuffled, repeated or weighted.
    """
    beside = np.column_stack([np.zeros((len(values), 0)), *columns])
    keys = [sha256(row.tobytes() + rest.tobytes()).digest() for row, rest in zip(values, beside, strict=True)]
    return np.unique(keys, return_inverse=True)[1]


def merge_rows(groups: Integers, weight: Floats) -> tuple[Integers, Floats]:
    """The first row that counts in each group, and the group's total weight."""
    counted = np.flatnonzero(weight)
    _, first, member = np.unique(groups[counted], return_index=True, return_inverse=True)
    return counted[first], np.bincount(member, weight[counted])


def is_continuous(values: Floats) -> bool:
    return len(np.unique(values, axis=0)) > max(_FEW_VALUES, len(values) / 2)


def weigh(given: Observations, values: Floats, kind: Any, family: Family) -> tuple[Observations, Integers]:
    """Interpret the weights and the repeated rows of the encoded table `values`. Also return the rows' groups."""
    if not isinstance(kind, str | None) or kind not in _WEIGHT_KINDS:
        raise ValueError(f"`weight_kind` must be 'counts', 'relative', 'precision' or None, not {kind!r}.")
    weight, precision = given.weight, given.precision
    if kind == "precision" and family.has_dispersion:
        weight, precision = np.sign(weight), np.where(weight > 0, weight, 1.0)
    groups = group_rows(values, family.canonical(given.response), given.offset, precision)
    first, totals = merge_rows(groups, weight)
    counted, has_continuous_y = weight[weight > 0], not family.has_ties and is_continuous(given.response[first])
    is_whole, repeats = not (weight % 1).any(), len(counted) - len(first)
    is_ambiguous = kind is None and is_whole and counted.mean() > _LARGEST_PLAIN_COUNT
    if is_ambiguous and has_continuous_y:
        raise ValueError(
            f"sample_weight holds whole numbers with a mean of {counted.mean():,.0f}. Pass weight_kind='relative' if "
            "they are survey weights, 'precision' if each y is a mean of that many values, or 'counts' if they are "
            "copies."
        )
    if repeats and has_continuous_y and kind != "counts":
        warn_user(
            f"{repeats:,} of {len(counted):,} rows repeat another in X and y, as after a join, and count once. Pass "
            "weight_kind='counts' if they are separate observations."
        )
        weight = np.zeros(len(weight))
        weight[first] = totals / merge_rows(groups, np.sign(given.weight))[1]
    elif (
        kind is None
        and (is_ambiguous or repeats > _SUSPECT_REPEATS * len(counted))
        and _has_measurements(values[first])
    ):
        warn_user(
            f"{len(first):,} distinct rows count as {weight.sum():,.0f} observations. If they come from a join, "
            "drop the repeats. If their weights come from a survey, pass weight_kind='relative'; if all is well, "
            "'counts'."
        )
    if kind == "relative" or (kind is None and not is_whole):
        # Rounding makes the fit the same to the last bit at any scale.
        weight = (weight / weight.max()).astype(np.float32).astype(float)
        weight *= weight.sum() / (weight @ weight)
    return given._replace(weight=weight, precision=precision), groups


def _has_measurements(values: Floats) -> bool:
    """Whether some column differs in nearly every one of many rows, so that none would repeat by chance."""
    columns = values.reshape(len(values), -1)[:, :100].T
    return len(values) > 3 * _FEW_VALUES and any(len(np.unique(column)) > 0.9 * len(column) for column in columns)
