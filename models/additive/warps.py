"""Even out a skewed or heavy-tailed column, so that its curve is resolved where its values lie."""

import numpy as np

from ...samplers.additive.kernels.jit import Floats

LEVELS = np.linspace(0.05, 0.95, 19)
# How far, as a share of the range, a column's quantiles may stray from even spacing before it is warped.
UNEVENNESS = 0.3
# Values this many central ranges beyond the central range do not stretch the curve's resolution.
_FENCE = 3.0
_WARP_RATES = np.array([0.1, 3.0, 6.0, 12.0, 30.0, 100.0, 300.0, 1000.0])


def choose_warps(quantiles: Floats, values: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The mildest asinh(rate * (x - centre)) that evens a column out, and the warped ends of its range.

    Centred at an end, it acts as a logarithm; centred at the median, it draws in both tails.
    """
    inner = quantiles[:, 1:-1].copy()
    # In a short column the outer quantiles are the extremes themselves, which a fence must not rest on.
    lower = np.where(inner > quantiles[:, :1], inner, np.inf).min(axis=1)
    upper = np.where(inner < quantiles[:, -1:], inner, -np.inf).max(axis=1)
    is_tame = np.abs(values - (lower + upper)[:, None] / 2) <= (_FENCE + 0.5) * (upper - lower)[:, None]
    least, most = values.min(axis=1, where=is_tame, initial=np.inf), values.max(axis=1, where=is_tame, initial=-np.inf)
    points = np.clip(quantiles, least[:, None], most[:, None])
    best, chosen = np.full(len(points), np.inf), np.zeros((4, len(points)))
    for relative_rate in _WARP_RATES:
        unsettled = best > UNEVENNESS / 2
        for centre in (least, points[:, len(LEVELS) // 2 + 1], most):
            rate = relative_rate / (most - least)
            warped = np.arcsinh(rate[:, None] * (points - centre[:, None]))
            low, high = warped[:, :1], warped[:, -1:]
            unevenness = np.abs((warped[:, 1:-1] - low) / (high - low) - LEVELS).max(axis=1)
            better = unsettled & (unevenness < best - 1e-3)
            best[better], chosen[:, better] = (
                unevenness[better],
                np.array([centre, rate, low[:, 0], high[:, 0]])[:, better],
            )
    return chosen[0], chosen[1], chosen[2], chosen[3]
