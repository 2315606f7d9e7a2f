"""Checks on signals and scalars, and the labels that a signal came with."""

import numbers
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

# Far beyond what a double can resolve, and far enough from overflow to square and divide by a small temperature.
_LARGEST_SIGNAL_TO_NOISE = 1e50


def as_floats(signal: ArrayLike, name: str = "y") -> np.ndarray:
    """Return a float copy, with NaN for what is masked or missing."""
    if np.iscomplexobj(signal):
        raise ValueError(f"{name} is complex. Pass its real and imaginary parts one at a time.")
    try:
        if isinstance(signal, pd.Series | pd.DataFrame):
            signal = signal.astype(float).to_numpy()
        return np.ma.filled(np.ma.array(signal, dtype=float, copy=True, order="C"), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from error


def as_signal(signal: ArrayLike, name: str = "y") -> np.ndarray:
    """Return a finite float copy of a 1-D signal or a 2-D image."""
    values = as_floats(signal, name)
    if values.ndim not in (1, 2) or values.size == 0:
        raise ValueError(
            f"{name} must be a non-empty 1-D signal or 2-D image, but has shape {values.shape}. "
            "Pass the channels of a colour image, or the slices of a volume, one at a time."
        )
    missing = ~np.isfinite(values)
    if missing.any():
        raise ValueError(
            f"{name} has {missing.sum()} NaN, masked or infinite values, the first at index "
            f"{np.argwhere(missing)[0].tolist()}. Fill them in, as denoise does in its default mode, or cut them off."
        )
    return values


def as_truth(truth: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """Return the noiseless signal, which must have the shape of y."""
    values = as_floats(truth, "truth")
    if not np.isfinite(values).all():
        raise ValueError("truth has NaN, masked or infinite values.")
    if values.shape != shape:
        raise ValueError(f"truth has shape {values.shape}, but y has shape {shape}.")
    return values


def check_signal_to_noise(values: np.ndarray, sigma: float) -> None:
    if np.abs(values).max() > _LARGEST_SIGNAL_TO_NOISE * sigma:
        raise ValueError(f"sigma = {sigma:g} is too small to compute with. Check that it is in the units of y.")


def as_number(value: Any, name: str, *, allow_zero: bool = False) -> float:
    """Return one finite positive number, or zero where that is allowed."""
    if np.ndim(value) > 0:
        remedy = " If the noise level varies, divide y by it and pass sigma=1." if name == "sigma" else ""
        raise ValueError(f"{name} must be a single number, not an array.{remedy}")
    number = np.asarray(value).item()
    if not (isinstance(number, numbers.Real) and 0 <= float(number) < np.inf and (allow_zero or number != 0)):
        raise ValueError(f"{name} must be a finite number {'≥' if allow_zero else '>'} 0, not {value!r}.")
    return float(number)


def as_probabilities(values: ArrayLike, name: str) -> np.ndarray:
    """Return a number or a flat array, with every entry in [0, 1]."""
    probabilities = np.array(values, dtype=float)
    if not np.all((probabilities >= 0) & (probabilities <= 1)):
        raise ValueError(f"{name} must lie between 0 and 1.")
    return probabilities.ravel() if probabilities.ndim else probabilities


def as_log_masses(masses: ArrayLike, name: str) -> np.ndarray:
    """Return the logarithms of non-negative masses, normalised to sum to 1."""
    masses = np.asarray(masses, dtype=float)
    if masses.ndim != 1 or not np.all(np.isfinite(masses) & (masses >= 0)) or not masses.any():
        raise ValueError(f"{name} must be a vector of finite numbers ≥ 0, not all of them 0.")
    with np.errstate(divide="ignore"):
        return np.log(masses) - np.log(masses.sum())


def check_level(level: float, name: str) -> None:
    if not 0 < level < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {level!r}.")


def like(template: Any, values: np.ndarray) -> Any:
    """Give ``values`` the labels of ``template``, if it has any."""
    if isinstance(template, pd.Series):
        return pd.Series(values, index=template.index, name=template.name)
    if isinstance(template, pd.DataFrame):
        return pd.DataFrame(values, index=template.index, columns=template.columns)
    if isinstance(template, xr.DataArray):
        return template.copy(data=values).drop_encoding()
    return values


def labelled(signal: Any) -> xr.DataArray:
    """Return a signal with a named dimension and a coordinate on each axis, its own where it has them."""
    if isinstance(signal, xr.DataArray):
        return signal.assign_coords({dim: signal[dim] for dim in signal.dims})
    values = np.asarray(signal)
    axes = signal.axes if isinstance(signal, pd.Series | pd.DataFrame) else map(pd.RangeIndex, values.shape)
    defaults = {1: ["position"], 2: ["row", "column"]}.get(values.ndim, [f"axis_{axis}" for axis in range(values.ndim)])
    coords = [(str(axis.name or default), _storable(axis)) for axis, default in zip(axes, defaults, strict=True)]
    return xr.DataArray(values, coords=coords, name=signal.name if isinstance(signal, pd.Series) else None)


def _storable(index: pd.Index) -> np.ndarray:
    """Return the labels as numbers, times or text, which are what netCDF can hold."""
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex):
        index = index.tz_localize(None)
    labels = index.to_numpy()
    return np.array([str(label) for label in labels]) if labels.dtype == object else labels
