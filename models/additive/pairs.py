"""Which pairs a term may have, and the margins of which they are products."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...samplers.additive.kernels import design as fields
from ...samplers.additive.kernels.blocks import evaluate_margins
from ...samplers.additive.kernels.design import Design
from ...samplers.additive.kernels.jit import Floats
from ...samplers.additive.kernels.pairs import MOST_DEGREE, MOST_LEVELS, OF_MISSING, OF_ONE
from ..tables.schema import Schema, list_names
from .priors import PairPrior, pair_prior

# Past this, a state's codes would no longer be whole numbers in double precision.
MOST_PAIRED_COLUMNS = 1_000_000
# A margin that barely varies over the training rows is not blown up to unit variance between them.
_LEAST_VARIANCE = 0.3
_CACHED_VALUES = 2**16


def read_interactions(interactions: Any, schema: Schema, is_table: bool, rows: float, outputs: int) -> PairPrior | None:
    """The prior on pairs for True, False, "auto" or a list of pairs of names."""
    is_possible = is_table and len(schema.names) <= MOST_PAIRED_COLUMNS
    if isinstance(interactions, str) and interactions == "auto":
        interactions = is_possible
    if isinstance(interactions, bool | np.bool_):
        allowed = [] if interactions else None
    else:
        allowed = sorted({_read_pair(pair, schema) for pair in _listed(interactions, interactions)}) or None
    if allowed is not None and not is_possible:
        raise ValueError(f"`interactions` needs X to be a table of at most {MOST_PAIRED_COLUMNS:,} columns.")
    return None if allowed is None else pair_prior([list(pair) for pair in allowed], len(schema.names), rows, outputs)


def _listed(items: Any, given: Any) -> list[Any]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise ValueError(
            f"`interactions` must be 'auto', True, False or a list of pairs of columns, and has {given!r}."
        )
    return list(items)


def _read_pair(pair: Any, schema: Schema) -> tuple[int, ...]:
    positions = schema.positions(_listed(pair, pair), "interactions")
    if len(positions) != 2 or positions[0] == positions[1]:
        raise ValueError(f"Each of `interactions` must be two different columns, not {pair!r}.")
    return tuple(sorted(positions))


def fit_margins(design: Design, weight: Floats, pairs: PairPrior, names: list[str]) -> Design:
    """The design, with margins for the covariates that may pair."""
    layout = design.layout.copy()
    is_category, indicators = layout[:, fields.FORM] == fields.CATEGORY, layout[:, fields.INDICATORS]
    curves = np.where(is_category, 0, fields.block_widths(layout) - indicators)
    levels = np.where(indicators == 2, 1, np.minimum(indicators, MOST_LEVELS))
    counts = np.where(is_category, levels, np.minimum(curves + indicators, pairs.degree))
    # What a partner adds to a monotone curve could turn it.
    counts *= layout[:, fields.SHAPE] != fields.MONOTONE
    if pairs.allowed:
        named = np.unique(pairs.allowed)
        if empty := [names[position] for position in named if counts[position] == 0]:
            raise ValueError(f"`interactions` has {list_names(empty)}, which is constant, monotone or an identifier.")
        counts *= np.isin(np.arange(len(counts)), named)
    layout[:, fields.MARGINS] = counts

    # Before they are made orthonormal: the polynomials at about unit variance, with "is missing" after the first.
    plain = np.eye(MOST_DEGREE, OF_ONE + 1) * np.sqrt(2 * np.arange(1, MOST_DEGREE + 1) + 1)[:, None]
    missing = 2 * np.eye(1, OF_ONE + 1, OF_MISSING)
    starts = np.array([plain, np.vstack([plain[:1], missing, plain[1:-1]]), np.vstack([missing, plain[:-1]])])
    design = design._replace(layout=layout, margins=starts[np.where(is_category, 0, indicators * (1 + (curves == 0)))])
    _orthonormalize(design, weight / weight.sum())
    return design


def _orthonormalize(design: Design, share: Floats) -> None:
    """Gram-Schmidt on each curve's margins, by way of their covariances."""
    counts = design.layout[:, fields.MARGINS] * (design.layout[:, fields.FORM] != fields.CATEGORY)
    members = np.flatnonzero(counts)
    covariance = np.empty((len(members), MOST_DEGREE, MOST_DEGREE))
    mixing, step = design.margins[members], max(_CACHED_VALUES // (MOST_DEGREE * len(share)), 1)
    for first in range(0, len(members), step):
        part = slice(first, first + step)
        values = evaluate_margins(design, members[part], MOST_DEGREE, len(share))
        mean = np.einsum("jkn,n->jk", values, share)
        mixing[part, :, OF_ONE] -= mean
        values -= mean[..., None]
        covariance[part] = np.einsum("jkn,jln->jkl", values * share, values)
    for margin in range(MOST_DEGREE):
        variance, later = covariance[:, margin, margin, None].clip(0) + 1e-9, slice(margin + 1, None)
        slopes = (covariance[:, later, margin] / variance)[..., None]
        mixing[:, later] -= slopes * mixing[:, None, margin]
        covariance[:, later] -= slopes * covariance[:, None, margin]
        mixing[:, margin] /= np.sqrt(np.maximum(variance, _LEAST_VARIANCE))
    design.margins[members] = mixing
