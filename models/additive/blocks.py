"""Fit a dictionary to the training columns: each covariate's block, with its range, warp, centring and scaling."""

import numpy as np

from ...samplers.additive.kernels import design as fields
from ...samplers.additive.kernels.blocks import evaluate_blocks
from ...samplers.additive.kernels.design import KNOTS, Design, block_widths, with_values
from ...samplers.additive.kernels.jit import Floats, Integers, entry
from ...samplers.additive.kernels.shapes import RAMPS
from .dictionaries import AnyDictionary
from .shapes import KnownShape, impose_shapes
from .warps import LEVELS, UNEVENNESS, choose_warps

# A function that barely varies over the training values is not blown up to unit variance between them.
_LEAST_VARIANCE = 0.01
# A blend varies less than its ramps, and must follow with one amplitude what a free curve does with several functions.
_LEAST_RAMP_VARIANCE, _RAMP_SD = 0.04, 1.7
_CHUNK_VALUES, _CACHED_VALUES = 2**22, 2**16


def fit_design(
    values: Floats,
    weight: Floats,
    levels: dict[int, int],
    dictionary: AnyDictionary,
    limits: Integers | None = None,
    compress: bool = False,
    shapes: list[KnownShape] | None = None,
) -> Design:
    """The design for encoded (n, p) `values`. `levels` gives each categorical column's number of levels.

    `limits` gives each column's number of functions, where that is not the whole dictionary. With
    `compress`, a warped column has only functions of its warped value, and not x itself.

    Ranges and warps depend only on each column's distinct values, and moments are weighted, so a row of weight w acts
    as w copies of it.
    """
    table, covariates = dictionary.tabulate(), values.shape[1]
    layout, mapping, knots = (
        np.zeros((covariates, 9), np.int32),
        np.zeros((covariates, 9)),
        np.zeros((covariates, KNOTS)),
    )
    limits = np.full(covariates, len(table)) if limits is None else limits
    step = max(_CHUNK_VALUES // len(values), 1)
    for first in range(0, covariates, step):
        part = slice(first, first + step)
        ordered = np.sort(values[:, part].T)
        _map_columns(ordered, dictionary, limits[part], layout[part], mapping[part])
        last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
        ranks = np.outer(last, np.linspace(0, 1, KNOTS)).round().astype(int)
        knots[part] = np.nan_to_num(np.take_along_axis(ordered, ranks, axis=1))

    shares = [np.zeros(1)]
    start = 1
    for column in sorted({*levels, *np.flatnonzero(layout[:, fields.INDICATORS]).tolist()}):
        codes = values[:, column]
        if column in levels:
            share = np.bincount(codes.astype(int), weight) / weight.sum() if levels[column] > 1 else np.zeros(0)
            layout[column], layout[column, fields.NOVELTY] = 0, fields.SPREAD * (len(share) > 0)
            knots[column] = np.resize(np.argsort(-share, kind="stable"), KNOTS)
            layout[column, [fields.FORM, fields.BASE, fields.MAX_ORDER]] = (
                fields.CATEGORY,
                max(len(share), 1),
                len(share) > 0,
            )
            # This gives the effect the prior variance of one standardised function, whatever the number of levels.
            mapping[column, fields.INDICATOR_SCALE] = (1 - share @ share) ** -0.5
        else:
            share = np.array([np.average(np.isnan(codes), weights=weight)])
            mapping[column, fields.INDICATOR_SCALE] = 2.0
        layout[column, [fields.INDICATORS, fields.FIRST_SHARE]] = len(share), start
        shares.append(share)
        start += len(share)

    mixing = np.zeros((covariates, 3, max(len(table), RAMPS if shapes else 0)))
    mixing[:, fields.OF_TABLE] = 1
    if dictionary.adapts:
        layout[:, fields.LAG] *= not compress
        has_line = (layout[:, fields.LAG] > 0) | (mapping[:, fields.WARP_RATE] == 0)
        mixing[has_line, : fields.CONSTANT, 0] = 0, 1
    design = Design(values, layout, mapping, mixing, table, np.concatenate(shares), knots, *_unpaired(covariates))
    design = with_values(design, values)
    impose_shapes(design, shapes or [], limits)
    # Ramps span the range itself.
    margin, is_monotone = dictionary.margin, layout[:, fields.SHAPE] == fields.MONOTONE
    mapping[is_monotone, fields.STRETCH] *= 1 + 2 * margin
    mapping[is_monotone, fields.ORIGIN] += margin / mapping[is_monotone, fields.STRETCH]
    _normalize(design, weight, dictionary.adapts)
    return design


def _unpaired(covariates: int) -> tuple[Floats, Floats]:
    """The margins and the stamp of a design that has neither yet."""
    return np.zeros((covariates, 1, 1)), np.zeros(1)


def damp_rare_values(design: Design, weight: Floats) -> Design:
    """Scale down the functions of each column in which one value fills most rows.

    At unit variance, a rare flag would expect a huge effect in its few rows, and would fit their noise. Divided by
    the root of its kurtosis, its step falls from 2 to 1 as it gets rarer.
    """
    share = np.clip(_majority_shares(design.columns, weight), 0.5, 1)
    variance, mapping = share * (1 - share), design.mapping.copy()
    factor = np.where(variance > 0, np.sqrt(variance / (1 - 3 * variance)), 1)
    is_category = design.layout[:, fields.FORM] == fields.CATEGORY
    mapping[is_category, fields.INDICATOR_SCALE] *= factor[is_category]
    return design._replace(
        mapping=mapping, mixing=design.mixing * factor[:, None, None], margins=design.margins * factor[:, None, None]
    )


@entry
def _majority_shares(columns: Floats, weight: Floats) -> Floats:
    """The weighted share of each column's commonest value, gaps aside, if it is over half (Boyer and Moore's vote)."""
    shares = np.empty(len(columns))
    for column in range(len(columns)):
        values, leader, lead = columns[column], np.nan, 0.0
        for row in range(len(values)):
            if not np.isnan(values[row]):
                lead += weight[row] if values[row] == leader else -weight[row]
                leader, lead = (values[row], -lead) if lead < 0 else (leader, lead)
        votes, total = 0.0, 0.0
        for row in range(len(values)):
            votes += weight[row] * (values[row] == leader)
            total += weight[row] * (not np.isnan(values[row]))
        shares[column] = votes / max(total, 1e-300)
    return shares


def given_design(values: Floats) -> Design:
    """The design for (n, p, K) dictionary values that are used as they are."""
    _, covariates, functions = values.shape
    layout = np.zeros((covariates, 9), np.int32)
    layout[:, [fields.FORM, fields.BASE, fields.MAX_ORDER]] = fields.GIVEN, 1, functions
    tables = np.zeros((covariates, 9)), np.zeros((covariates, 3, 1)), np.zeros((1, 2)), np.zeros(1)
    return with_values(
        Design(np.empty((0, 0)), layout, *tables, np.zeros((covariates, KNOTS)), *_unpaired(covariates)), values
    )


def _map_columns(
    ordered: Floats, dictionary: AnyDictionary, functions: Integers, layout: Integers, mapping: Floats
) -> None:
    """Fill the layout and mapping of the columns whose sorted values, NaN last, are the rows of `ordered`."""
    is_new = ~np.isnan(ordered)
    has_gaps = is_new[:, 0] & ~is_new[:, -1]
    is_new[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    distinct = is_new.sum(axis=1)
    flat, starts = np.append(ordered[is_new], 0.0), np.cumsum(distinct) - distinct
    ranks = (np.maximum(distinct - 1, 0)[:, None] * np.r_[0, LEVELS, 1]).round().astype(int)
    quantiles = flat[starts[:, None] + ranks]
    least, most = quantiles[:, 0], quantiles[:, -1]
    span = np.where(most > least, most - least, 1.0)

    curves = np.clip(distinct - 1, 0, functions)
    layout[:, fields.INDICATORS] = has_gaps
    layout[:, fields.BASE] = 1 + (has_gaps & (curves > 0))
    layout[:, fields.MAX_ORDER] = np.maximum(curves, has_gaps)
    layout[:, fields.NOVELTY] = (curves > 0) * (fields.SPREAD_AND_TREND if dictionary.adapts else fields.SPREAD)
    mapping[:, fields.LOW], mapping[:, fields.HIGH] = least, most
    mapping[:, fields.MEAN], mapping[:, fields.INVERSE_SD] = quantiles[:, len(LEVELS) // 2 + 1], 1 / span
    centre, rate, low, high = least.copy(), np.zeros(len(span)), np.zeros(len(span)), span.copy()
    if dictionary.adapts:
        unevenness = np.abs((quantiles[:, 1:-1] - least[:, None]) / span[:, None] - LEVELS).max(axis=1)
        uneven = np.flatnonzero((unevenness > UNEVENNESS) & (distinct > 3))
        centre[uneven], rate[uneven], low[uneven], high[uneven] = choose_warps(quantiles[uneven], ordered[uneven])
        layout[uneven, fields.LAG] = 1
    mapping[:, fields.WARP_CENTRE], mapping[:, fields.WARP_RATE] = centre, rate
    mapping[:, fields.ORIGIN] = low - dictionary.margin * (high - low)
    mapping[:, fields.STRETCH] = 1 / ((1 + 2 * dictionary.margin) * (high - low))


def _normalize(design: Design, weight: Floats, standardize: bool) -> None:
    """Centre each curve on the rows where it is observed; if `standardize`, also take out the line and scale it."""
    layout, widths = design.layout, block_widths(design.layout)
    has_curves = (layout[:, fields.FORM] == fields.CURVE) & (widths > layout[:, fields.INDICATORS])
    kinds = (4 * widths + layout[:, fields.SHAPE]) * 2 + layout[:, fields.INDICATORS]
    for kind in np.unique(kinds[has_curves]):
        members = np.flatnonzero(has_curves & (kinds == kind))
        (has_gaps, shape), width = layout[members[0], [fields.INDICATORS, fields.SHAPE]], int(widths[members[0]])
        for part in np.array_split(
            members, min(len(members) * width * len(weight) // _CACHED_VALUES + 1, len(members))
        ):
            curves, mixing = (
                evaluate_blocks(design, part, width)[:, has_gaps:],
                design.mixing[part, :, : width - has_gaps],
            )
            share = weight * ~np.isnan(design.columns[part])
            share /= share.sum(axis=1, keepdims=True)
            mean = np.einsum("jkn,jn->jk", curves, share)
            mixing[:, fields.CONSTANT] = -mean
            if shape in (fields.LINEAR, fields.MONOTONE) or (standardize and shape == fields.FREE):
                curves -= mean[..., None]
                _standardize(curves, share, mixing, shape == fields.MONOTONE)
            design.mixing[part, :, : width - has_gaps] = mixing


def _standardize(curves: Floats, share: Floats, mixing: Floats, are_ramps: bool) -> None:
    """Scale centred curves to unit variance, in `mixing`. If the first is the line, take it out of the others."""
    squares = np.einsum("jkn,jkn,jn->jk", curves, curves, share)
    with_line = np.einsum("jkn,jn->jk", curves, curves[:, 0] * share) * (mixing[:, fields.OF_TABLE, :1] == 0)
    slope, least = with_line / squares[:, :1], np.full(squares.shape[1], _LEAST_VARIANCE)
    slope[:, 0], least[0] = 0, 0
    mixing -= slope[:, None] * mixing[..., :1]
    sd = np.sqrt(np.maximum(squares - slope * with_line, _LEAST_RAMP_VARIANCE if are_ramps else least))
    mixing *= (_RAMP_SD if are_ramps else 1) / sd[:, None]
