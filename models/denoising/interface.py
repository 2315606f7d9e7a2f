"""One call that denoises signals or images."""

import warnings
from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .assessment import KINDS
from .layout import Layout
from .noise import Noise
from .recording import Channel, clean, clean_by_theorem
from .result import Denoised

_MOST_DOUBTS = 3


class NoiseLevelWarning(UserWarning):
    """The noise cannot be told from the signal, so what was assumed of it is doubtful."""


def denoise(
    y: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    noise: Literal["auto", "white", "correlated", "varying", "poisson"] = "auto",
    axis: Hashable | None = None,
    channel_axis: Hashable | None = None,
    mode: Literal["tuned", "theorem"] = "tuned",
) -> Denoised:
    """Remove the noise from signals or images, fill their gaps, and say how far to trust the result.

    Parameters
    ----------
    y : array, Series, DataFrame or DataArray
        Samples on an even grid. NaN, masked values and labels that the index skips are gaps. A 2-D array is an image,
        and the columns of a DataFrame are separate signals.
    sigma : float or array, optional
        The noise's standard deviation, in the units of y: one number, or an array that broadcasts to y. By default it
        is estimated. At 0, y comes back.
    noise : {"auto", "white", "correlated", "varying", "poisson"}, default "auto"
        "correlated" noise has any spectrum, "varying" noise a level that changes from place to place, and "poisson"
        noise a variance that is linear in the signal. "auto" takes it to be white unless there is firm evidence.
    axis : int or name, or a pair of them, optional
        The axis along which each signal runs, or the two of each image. The other axes stack separate recordings.
    channel_axis : int or name, optional
        The axis of the colours, or of other channels that show the same scene. They are denoised together.
    mode : {"tuned", "theorem"}, default "tuned"
        "tuned" aggregates wavelet, local Fourier, step and linear estimates (for images, local cosines and similar
        pixels) with weights that vary from place to place. It is the more accurate, and no theorem covers it.
        "theorem" averages `ProjectionEWA` over shifts of a wavelet basis, which does not suit fast oscillations. It
        treats any noise as white, and takes no gaps. If the noise is white and ``sigma`` is given, the oracle
        inequality applies.

    Returns
    -------
    Denoised
        ``.estimate`` has the shape, units and labels of y, with any stamps that a time index lacks. ``.band()`` gives
        its uncertainty, and ``.noise`` says what was assumed.

    Warns
    -----
    NoiseLevelWarning
        If the noise cannot be told from the signal, or the theorem mode meets noise that is not white.
    """
    if mode not in ("tuned", "theorem"):
        raise ValueError(f"mode must be 'tuned' or 'theorem', not {mode!r}.")
    if not isinstance(noise, str) or noise not in KINDS:
        raise ValueError(f"noise must be one of {', '.join(map(repr, KINDS))}, not {noise!r}.")
    layout = Layout(y, axis, channel_axis)
    if mode == "theorem" and (gaps := np.isnan(layout.values).sum()):
        raise ValueError(f'y has {gaps} NaN, masked or skipped values, which only the default mode="tuned" fills.')
    cleaner = clean if mode == "tuned" else clean_by_theorem
    results = [cleaner(*recording, noise) for recording in zip(layout.values, layout.sigmas(sigma), strict=True)]
    noises = [one for result in results for one in result.noises]
    estimate, error, level = (layout.restored(_stacked([result[part] for result in results])) for part in range(3))
    return Denoised(
        y=layout.y,
        estimate=estimate,
        standard_error=error,
        noise=layout.per_channel([one.kind for one in noises]),
        sigma=layout.per_channel([one.sigma for one in noises]),
        noise_level=level,
        sigma_is_estimated=sigma is None,
        sigma_doubt=_warn_of_doubts(noises, layout, is_estimated=sigma is None),
        mode=mode,
        layout=layout,
    )


def estimate_sigma(y: ArrayLike) -> Any:
    """Estimate the standard deviation of the noise in a signal or image, as `denoise` does.

    Parameters
    ----------
    y : array, Series, DataFrame or DataArray, 1-D or 2-D

    Returns
    -------
    float, or a Series with one for each column of a DataFrame
        The root mean square, if the level varies. 0 for data without noise.

    Warns
    -----
    NoiseLevelWarning
        If there are too few values, or the noise cannot be told from the signal.
    """
    layout = Layout(y)
    noises = [Channel(values, None).noise("auto") for (values,) in layout.values]
    _warn_of_doubts(noises, layout, is_estimated=True)
    return layout.per_channel([noise.sigma for noise in noises])


def _stacked(arrays: list) -> np.ndarray:
    """A lone recording is not copied."""
    return arrays[0][None] if len(arrays) == 1 else np.array(arrays)


def _warn_of_doubts(noises: list[Noise], layout: Layout, *, is_estimated: bool) -> str:
    doubts = [
        ": ".join(filter(None, (layout.name(index), noise.doubt))) for index, noise in enumerate(noises) if noise.doubt
    ]
    more = [f"and {len(doubts) - _MOST_DOUBTS} more"] if len(doubts) > _MOST_DOUBTS else []
    doubt = "; ".join(doubts[:_MOST_DOUBTS] + more)
    if doubt:
        advice = " Pass sigma= or noise= if you know them." if is_estimated else ""
        warnings.warn(f"What was assumed of the noise is doubtful: {doubt}.{advice}", NoiseLevelWarning, stacklevel=3)
    return doubt
