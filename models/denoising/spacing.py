"""Where labelled samples lie on an even grid."""

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

# A label may be this share of a step off the grid, as a logger's clock is.
_JITTER = 0.1
# A grid with fewer of its points observed than this is only the labels' rounding.
_LEAST_OBSERVED_SHARE = 0.25
# Weekends are no gaps if the labels span this many and none falls in one.
_FEWEST_WEEKENDS = 4


def on_grid(labels: pd.Index) -> tuple[np.ndarray, pd.Index | None]:
    """Return each label's position on an even grid and, for times, the whole grid.

    Text, and whole numbers in no order, only name the samples: those are taken as they come.
    """
    in_order = np.arange(len(labels))
    is_time = isinstance(labels, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex)
    if labels.inferred_type in ("date", "datetime"):
        return on_grid(pd.DatetimeIndex(labels))[0], None
    if len(labels) < 3 or isinstance(labels, pd.RangeIndex) or not (is_time or labels.dtype.kind in "iuf"):
        return in_order, None
    if labels.hasnans or not labels.is_unique or not (labels.is_monotonic_increasing or labels.is_monotonic_decreasing):
        if not is_time and labels.dtype.kind in "iu":
            return in_order, None
        cause = "has missing labels" if labels.hasnans else "is not sorted" if labels.is_unique else "repeats labels"
        raise ValueError(f"The index of y {cause}. Give each sample one label, in order, or pass y.to_numpy().")
    if labels.is_monotonic_decreasing:
        positions, grid = on_grid(labels[::-1])
        return positions[-1] - positions[::-1], None if grid is None else grid[::-1]

    grid = _calendar(labels) if isinstance(labels, pd.DatetimeIndex) else None
    if grid is not None:
        return grid.get_indexer(labels), grid
    ticks = labels.array.view("i8") if is_time else labels.to_numpy(int if labels.dtype.kind in "iu" else float)
    positions = _positions(np.asarray(ticks - ticks[0], float), labels)
    if not is_time or positions[-1] < len(labels):
        return positions, None
    filled = ticks[0] + np.rint(np.interp(np.arange(positions[-1] + 1), positions, ticks - ticks[0])).astype(np.int64)
    filled[positions] = ticks
    return positions, pd.Index(
        pd.Series(filled).astype(labels.dtype)
        if not isinstance(labels, pd.PeriodIndex)
        else pd.PeriodIndex.from_ordinals(filled, freq=labels.freq),
        name=labels.name,
    )


def _calendar(labels: pd.DatetimeIndex) -> pd.DatetimeIndex | None:
    """Return a grid of years, months, days or working days, whose steps differ in length, if the labels lie on one."""
    if labels.freq is not None or labels.inferred_freq is not None:
        return labels
    wall = pd.Series(labels.tz_localize(None))
    if wall.dt.time.nunique() > 1:
        return None
    months, days = np.diff(12 * wall.dt.year + wall.dt.month), wall.diff().dt.days.iloc[1:].astype(int)
    if months.all() and wall.dt.is_month_end.all():
        step = pd.offsets.MonthEnd(int(months.min()))
    elif months.all() and wall.dt.day.nunique() == 1:
        step = pd.DateOffset(months=int(months.min()))
    elif days.min() == 1 and wall.dt.day_of_week.max() < 5 and days.sum() > 7 * _FEWEST_WEEKENDS:
        step = to_offset("B")
    else:
        step = pd.DateOffset(days=int(days.min()))
    grid = pd.date_range(labels[0], labels[-1], freq=step, name=labels.name, unit=labels.unit)
    return grid if labels.isin(grid).all() and len(labels) >= _LEAST_OBSERVED_SHARE * len(grid) else None


def _positions(offsets: np.ndarray, labels: pd.Index) -> np.ndarray:
    steps = np.diff(offsets)
    positions = np.r_[0, np.cumsum(np.rint(steps / np.median(steps[steps < 1.5 * steps.min()])))]
    step, start = np.polyfit(positions, offsets, 1)
    is_even = np.abs(offsets - start - step * positions).max() <= 2 * _JITTER * step and np.all(np.diff(positions) > 0)
    if not is_even or offsets.size < _LEAST_OBSERVED_SHARE * positions[-1]:
        shortest, longest = (labels[index + 1] - labels[index] for index in (steps.argmin(), steps.argmax()))
        raise ValueError(
            f"The index of y is uneven: its steps run from {shortest} to {longest}, and "
            + ("most of their grid is empty. " if is_even else "are not multiples of one step. ")
            + "Resample y to an even index, leaving NaN in the gaps, or pass y.to_numpy() to treat it as even."
        )
    return positions.astype(int)
