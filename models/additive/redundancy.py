"""Columns that repeat each other: exactly, all but exactly, or through what they have in common."""

import numpy as np

from ...samplers.additive.kernels import design as fields
from ...samplers.additive.kernels.blocks import leading_blocks
from ...samplers.additive.kernels.design import Design
from ...samplers.additive.kernels.jit import Floats, Integers
from ...samplers.additive.proposals import line_directions

_SAMPLED_COLUMNS, _SAMPLED_NEIGHBOURS = 2000, 300
_NEAR, _FEWEST_NEAR = 0.995, 3


def find_copies(design: Design) -> list[list[int]]:
    """The groups of columns that are the same up to their units, their sign or the names of their levels."""
    probes = np.random.default_rng(0).standard_normal((design.rows, 3)) / np.sqrt(design.rows)
    sketches = np.zeros((len(design.layout), probes.shape[1]))
    for covariates, blocks in leading_blocks(design):
        sketches[covariates] = np.square(blocks @ probes).sum(axis=1).round(7)
    used = np.flatnonzero(sketches.any(axis=1) & (design.layout[:, fields.SHAPE] == fields.FREE))
    _, group, counts = np.unique(sketches[used], axis=0, return_inverse=True, return_counts=True)
    groups: dict[int, list[int]] = {}
    for column in np.flatnonzero(counts[group] > 1):
        groups.setdefault(group[column], []).append(int(used[column]))
    return list(groups.values())


def _directions(design: Design, columns: Integers) -> Floats:
    """A column that is constant on the sampled rows has only rounding error left, so it gets zeros."""
    directions = line_directions(design, columns)
    return directions * (np.ptp(directions, axis=1, keepdims=True) > 0)


def _evenly(columns: Integers, most: int) -> Integers:
    return columns[:: len(columns) // (most + 1) + 1]


def count_stand_ins(design: Design, columns: Integers) -> float:
    """The sum of a typical column's squared correlations with the others, beyond chance, from a sample of the table."""
    directions = _directions(design, _evenly(columns, _SAMPLED_COLUMNS))
    if (count := np.count_nonzero(directions.any(axis=1))) < 2:
        return 0.0
    mean_square = (np.square(directions.T @ directions).sum() - count) / (count * (count - 1))
    # Rounding hides the last bits, which may depend on the number of BLAS threads.
    return max(round(float(len(columns) * (mean_square - 1 / (directions.shape[1] - 1))), 2), 0.0)


def extend_near_copies(design: Design, margin: float) -> None:
    """Let the curves of columns that have several near copies go on for a `margin` of their range, in place.

    Such columns, as in spectra, can have huge effects that cancel. They do so at a new row only if each follows its own
    curve, and not the warier trend that takes over beyond its range.
    """
    columns = np.flatnonzero(design.layout[:, fields.NOVELTY] == fields.SPREAD_AND_TREND)
    columns = columns[design.layout[columns, fields.SHAPE] == fields.FREE]
    others = _directions(design, _evenly(columns, _SAMPLED_NEIGHBOURS))
    for part in np.array_split(columns, len(columns) // _SAMPLED_COLUMNS + 1):
        correlation = np.abs(_directions(design, part) @ others.T)
        near = part[np.count_nonzero((correlation > _NEAR) & (correlation < 1 - 1e-9), axis=1) >= _FEWEST_NEAR]
        reach = margin * (design.mapping[near, fields.HIGH] - design.mapping[near, fields.LOW])
        design.mapping[near, fields.LOW] -= reach
        design.mapping[near, fields.HIGH] += reach
