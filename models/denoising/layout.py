"""From what the user holds to a stack of recordings on an even grid, and back."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..ewa.inputs import as_floats, as_number, like
from .gaps import bridge
from .spacing import on_grid


class Layout:
    """The axes of y: those along which it was sampled, the one of its channels, and the rest, which stack recordings.

    Attributes
    ----------
    y
        The data as floats, with their labels, and NaN at any stamp that a time index lacks.
    values : ndarray of shape (recordings, channels, n) or (recordings, channels, rows, columns)
    """

    def __init__(self, y: Any, axis: Hashable = None, channel_axis: Hashable = None):
        values = as_floats(y)
        if values.size == 0 or values.ndim == 0:
            raise ValueError(f"y must be a non-empty signal or image, but has shape {values.shape}.")
        if np.isinf(values).any():
            first = np.argwhere(np.isinf(values))[0].tolist()
            raise ValueError(f"y has infinite values, the first at index {first}. Make them NaN to have them filled.")
        self._given, self.y = y, like(y, values)
        self.channel_axes = () if channel_axis is None else (self._number(channel_axis, values.ndim, "channel_axis"),)
        self.sampled_axes = self._sampled_axes(axis, values.ndim)
        inner = (*self.channel_axes, *self.sampled_axes)
        self._order = (*(axis for axis in range(values.ndim) if axis not in inner), *inner)

        self._positions = {}
        for sampled in self.sampled_axes:
            labels = self._labels(sampled)
            positions, grid = (np.zeros(1, int), None) if labels is None else on_grid(labels)
            if positions[-1] >= positions.size and grid is not None:
                name = self._names[sampled]
                self.y = self.y.reindex({name: grid}) if isinstance(y, xr.DataArray) else self.y.reindex(**{name: grid})
            elif positions[-1] >= positions.size:
                self._positions[sampled] = positions
        self.values = self.stacked(np.asarray(self.y))
        empty = np.isnan(self.values).all(axis=tuple(range(2, self.values.ndim)))
        if empty.any():
            raise ValueError(f"{self.name(int(empty.argmax())) or 'y'} has only NaN or masked values.")

    def stacked(self, array: np.ndarray) -> np.ndarray:
        """Lay out an array shaped like ``self.y`` as `values` is."""
        for axis, positions in self._positions.items():
            lines = np.moveaxis(array, axis, 0)
            spaced = np.full((positions[-1] + 1, *lines.shape[1:]), np.nan)
            spaced[positions] = lines
            array = np.moveaxis(spaced, 0, axis)
        channels = [array.shape[axis] for axis in self.channel_axes] or [1]
        return array.transpose(self._order).reshape(-1, *channels, *(array.shape[axis] for axis in self.sampled_axes))

    def restored(self, stack: np.ndarray) -> Any:
        """Undo `stacked`, and put the labels back."""
        array = stack.reshape(*self._outer_shape, *stack.shape[2:]).transpose(np.argsort(self._order))
        for axis, positions in self._positions.items():
            array = array.take(positions, axis)
        return like(self.y, array)

    def per_channel(self, facts: list) -> Any:
        """Label one fact for each channel of each recording. A lone signal or image gets the bare fact."""
        if not self._outer_shape:
            return facts[0]
        outer = self._order[: len(self._outer_shape)]
        array = np.reshape(facts, self._outer_shape).transpose(np.argsort(outer))
        if isinstance(self.y, xr.DataArray):
            return (
                self.y.isel({self.y.dims[axis]: 0 for axis in self.sampled_axes}, drop=True)
                .copy(data=array)
                .drop_attrs()
            )
        return pd.Series(array, self.y.axes[outer[0]]) if isinstance(self.y, pd.DataFrame) else array

    def name(self, index: int) -> str:
        """Name a channel by its place in the list that `per_channel` takes. A lone signal or image has no name."""
        places = zip(self._order, np.unravel_index(index, self._outer_shape), strict=False) if self._outer_shape else ()
        names = [str(place if (labels := self._labels(axis)) is None else labels[place]) for axis, place in places]
        return f"{'channel' if self.channel_axes else 'signal'} {', '.join(names)}" if names else ""

    def sigmas(self, sigma: Any) -> list[list[Any]]:
        """Return σ for each channel of each recording: None, a number or an array shaped like the channel."""
        recordings, channels = self.values.shape[:2]
        if sigma is None or np.ndim(sigma) == 0:
            return recordings * [channels * [sigma if sigma is None else as_number(sigma, "sigma", allow_zero=True)]]
        stack = self.stacked(self._aligned(sigma))
        if not np.all((np.isfinite(stack) & (stack >= 0)) | (np.isnan(stack) & np.isnan(self.values))):
            raise ValueError("sigma must hold a finite number ≥ 0 for every observed value of y.")
        return [[_level(channel) for channel in recording] for recording in stack]

    @property
    def _names(self) -> tuple:
        if isinstance(self.y, pd.Series | pd.DataFrame):
            return ("index", "columns")[: self.y.ndim]
        return self.y.dims if isinstance(self.y, xr.DataArray) else ()

    @property
    def _outer_shape(self) -> tuple[int, ...]:
        return tuple(np.shape(self.y)[axis] for axis in self._order[: -len(self.sampled_axes)])

    def _aligned(self, sigma: Any) -> np.ndarray:
        """Match labels where both have them, and else broadcast as NumPy does."""
        given = self._given
        try:
            if isinstance(sigma, xr.DataArray) and isinstance(given, xr.DataArray):
                sigma = sigma.reindex_like(given).broadcast_like(given).transpose(*given.dims)
            elif isinstance(sigma, pd.Series | pd.DataFrame) and isinstance(given, pd.Series | pd.DataFrame):
                is_by_column = sigma.ndim < given.ndim and given.axes[1].isin(sigma.index).all()
                along = {"axis": int(is_by_column)} if sigma.ndim < given.ndim else {}
                sigma = like(given, np.zeros(given.shape)).add(sigma, **along).reindex_like(given)
            full = np.broadcast_to(as_floats(sigma, "sigma"), np.shape(given))
        except ValueError as error:
            raise ValueError(
                f"sigma, of shape {np.shape(sigma)}, does not match y's {np.shape(given)}: {error}"
            ) from error
        return full if full.shape == np.shape(self.y) else np.asarray(like(given, full).reindex_like(self.y))

    def _labels(self, axis: int) -> pd.Index | None:
        if isinstance(self.y, xr.DataArray):
            return self.y.indexes.get(self.y.dims[axis])
        return self.y.axes[axis] if isinstance(self.y, pd.Series | pd.DataFrame) else None

    def _number(self, axis: Hashable, ndim: int, name: str) -> int:
        names = self._names
        if axis in names:
            return names.index(axis)
        if isinstance(axis, int | np.integer) and not isinstance(axis, bool) and -ndim <= axis < ndim:
            return int(axis) % ndim
        raise ValueError(f"{name}={axis!r} is not an axis of y, whose axes are {list(names or range(ndim))}.")

    def _sampled_axes(self, axis: Hashable | tuple, ndim: int) -> tuple[int, ...]:
        if axis is None:
            axes = [axis for axis in range(ndim) if axis not in self.channel_axes]
            axes = axes[:1] if hasattr(self._given, "columns") else axes
        else:
            axes = sorted(
                self._number(one, ndim, "axis") for one in (axis if isinstance(axis, tuple | list) else [axis])
            )
        if len({*axes, *self.channel_axes}) < len(axes) + len(self.channel_axes):
            raise ValueError("axis and channel_axis must name different axes, each once.")
        if len(axes) not in (1, 2):
            raise ValueError(
                f"y has shape {np.shape(self.y)}, which leaves {len(axes)} axes to denoise along, not 1 or 2. Pass "
                "channel_axis= for the channels of a colour image, or axis= for a stack of signals or images."
            )
        return tuple(axes)


def _level(sigma: np.ndarray) -> Any:
    missing = np.isnan(sigma)
    return float(np.nanmax(sigma)) if np.ptp(sigma[~missing]) == 0 else bridge(sigma, missing)
