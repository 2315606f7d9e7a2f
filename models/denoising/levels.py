"""Noise whose level changes from place to place, or with the signal. It is read from the finest wavelets."""

from typing import NamedTuple

import numpy as np
import pywt
from scipy import fft
from scipy.ndimage import grey_closing, grey_opening, map_coordinates, uniform_filter

from .image_denoiser import denoise_images
from .level_chain import smooth_variances
from .local_fourier import LocalFourier
from .noise import UnitNoise
from .wavelets import rows_first

# Fewer values than this along an axis, by dimension, cannot show a changing level.
SHORTEST = {1: 64, 2: 32}
# A smaller `unevenness` does no harm. It is that of a level which varies by about 15%.
HARMLESS = 0.05
# In standard errors: the differences between places at which the screen lets data through.
_SCREEN = 4.0
# In large data any edge is significant, so the differences must also explain this share of the scores' variance.
_LEAST_BY_PLACE, _LEAST_BY_MEAN = 0.008, 0.002
# An oscillation is what exceeds this many times the median energy of its window.
_OSCILLATION = 8.0
# A tone is this many times the mean energy of a signal's second differences.
_TONE = 50.0
_OSCILLATION_WINDOWS = (256, 32)
# A burst over fewer of the finest wavelets than this is taken for signal.
_SHORTEST_BURST = 25
_BLOCK = 4
# The logs of blocks spread this much more than those of Gaussian noise alone.
_LOG_INFLATION = 1.3
# A place's colour is its second octave's energy over its first's. Noise keeps its colour as it grows, and a texture
# does not. These are the limits on the loud places' colour over the quiet ones', and on that of independent noise.
_TEXTURE_COLOUR, _WHITE_COLOUR = 1.25, 2.2
_FEWEST_PLACES = 8
# Edges have longer tails than noise. This is the limit on the mean square over the median, against a Gaussian's.
_SPIKY = 1.2
# Smooth noise leaves the finest wavelets to the signal's edges, so to show that it varies takes a larger
# `unevenness`, over at least this share of the places.
_PLAINLY_UNEVEN, _WIDESPREAD = 0.3, 0.12
_MEDIAN_SQUARE = 0.455


class Details(NamedTuple):
    """The squares of the top two octaves' wavelets, and the local mean, each at every other sample along each axis."""

    fine: np.ndarray
    coarser: np.ndarray
    means: np.ndarray


class Contrast(NamedTuple):
    """Whether the loud places are so by their detail, hold about white noise, or plainly hold the quiet ones' noise."""

    is_texture: bool
    is_white: bool
    is_alike: bool


def details_of(values: np.ndarray) -> Details:
    def split(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # The first wavelet along each axis is mostly reflection, and without it the others are centred on their pair.
        inner = tuple(slice(1, 1 + side // 2) for side in array.shape)
        parts = pywt.dwtn(array, "db2", "reflect", axes=rows_first(array))
        return parts["a" * array.ndim][inner], parts["d" * array.ndim][inner]

    smooth, fine = split(values)
    pairs = _block_means(values, 2)
    coarser = split(smooth)[1] ** 2
    for axis, side in enumerate(fine.shape):
        coarser = coarser.take(np.minimum(np.arange(side) // 2, coarser.shape[axis] - 1), axis)
    return Details(fine**2, coarser, pairs)


def has_tones(signal: np.ndarray) -> bool:
    """Screen for a steady oscillation that is fast and strong enough to mask the finest wavelets."""
    energy = np.abs(np.asarray(fft.rfft(np.diff(signal[: 2**14 + 2], 2)))) ** 2
    return bool(energy.max() > _TONE * energy.mean())


def without_oscillations(signal: np.ndarray) -> np.ndarray:
    """Cut tones and chirps down to the level around them. Noise of any level is left as it is."""
    for width in _OSCILLATION_WINDOWS:
        if 4 * width <= signal.size:
            frame = LocalFourier(width, signal.size, signal.dtype)
            coefficients = frame.analyze(signal)
            energy = coefficients[0] ** 2 + coefficients[1] ** 2
            middle = np.partition(energy[width // 8 :], 3 * width // 16, axis=0)[3 * width // 16]
            is_loud = energy > _OSCILLATION * middle
            signal = frame.synthesize(
                coefficients * np.sqrt(np.divide(middle, energy, out=np.ones_like(energy), where=is_loud))
            )
    return signal


def differs_by_place(squares: np.ndarray) -> bool:
    """Screen for blocks, of any size, whose squares differ by more than chance. Outliers count for little."""
    scores = _scores(squares)
    variance, size, side = scores.var(), 1, 16 if squares.ndim == 1 else 4
    while min(scores.shape) >= 2 * side:
        scores, size, side = _block_means(scores, side), size * side**squares.ndim, 4 if squares.ndim == 1 else 2
        chance = _SCREEN * np.sqrt(2 / scores.size) + _SCREEN**2 / 2 / scores.size
        if size * scores.var() > variance * (1 + max(chance, size * _LEAST_BY_PLACE)):
            return True
    return False


def differs_by_mean(details: Details) -> bool:
    """Screen for squares that rise or fall with the local mean."""
    scores, means = _scores(details.fine).ravel(), (details.means - details.means.mean()).ravel()
    limit = max(_SCREEN, np.sqrt(_LEAST_BY_MEAN * scores.size))
    return bool(abs(means @ scores) > limit * scores.std() * np.linalg.norm(means))


def variances_by_place(squares: np.ndarray) -> np.ndarray:
    """Return the variance at each of the finest wavelets."""
    if squares.ndim == 1:
        return grey_opening(smooth_variances(squares), _SHORTEST_BURST)
    blocks = _block_means(np.maximum(squares, 1e-6 * squares.mean()), _BLOCK)
    # Edges are thin, and raise few blocks in a row.
    typical = grey_closing(grey_opening(uniform_filter(np.log(blocks), 2), 3), 3)
    logs = np.clip(np.log(blocks), typical - 1.5, typical + 1.0)
    scale = np.sqrt(2) / _BLOCK * _LOG_INFLATION
    ((smooth, _),) = denoise_images([((logs - logs.mean()) / scale).astype(np.float32)], [UnitNoise()])
    variances = enlarged(np.exp(scale * smooth.astype(float)), squares.shape, _BLOCK)
    return variances * typical_square(squares / variances)


def contrast(details: Details, variances: np.ndarray) -> Contrast | None:
    """Compare the loudest places with the quiet ones. None if the level is as good as constant."""
    loud, quiet = loud_and_quiet(variances)
    fewest = min(loud.sum(), quiet.sum())
    if unevenness(variances) < HARMLESS or fewest < _FEWEST_PLACES:
        return None
    loud_colour, quiet_colour = (
        typical_square(details.coarser[places] / variances[places])
        / typical_square(details.fine[places] / variances[places])
        for places in (loud, quiet)
    )
    slack = np.exp(6 / np.sqrt(fewest))
    squares = details.fine[loud] / variances[loud]
    tails = np.minimum(squares, 30).mean() * _MEDIAN_SQUARE / max(np.median(squares), 1e-300)
    is_spiky = tails > _SPIKY and tails * loud_colour > _SPIKY**2 * np.sqrt(slack)
    is_texture = is_spiky or loud_colour > _TEXTURE_COLOUR * slack * quiet_colour
    is_widespread = loud.mean() > _WIDESPREAD and unevenness(variances) > _PLAINLY_UNEVEN
    is_alike = loud_colour * _TEXTURE_COLOUR * slack > quiet_colour and is_widespread
    return Contrast(bool(is_texture), bool(loud_colour < _WHITE_COLOUR * slack), bool(is_alike))


def loud_and_quiet(variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the loudest places, which hold most of the noise, and those below the geometric mean."""
    quiet = variances <= np.exp(np.log(variances).mean())
    weights = variances * ~quiet + 1e-300
    return variances >= np.quantile(variances, 0.3, weights=weights, method="inverted_cdf"), quiet


def unevenness(variances: np.ndarray) -> float:
    """Return the log of the mean over the geometric mean."""
    return float(np.log(variances.mean()) - np.log(variances).mean())


def typical_square(squares: np.ndarray) -> float:
    """Return the mean of squared Gaussians, without outliers."""
    variance = max(float(np.median(squares)) / _MEDIAN_SQUARE, 0.01 * float(np.quantile(squares, 0.9)), 1e-300)
    for _ in range(3):
        variance = max(float(squares[squares <= 12 * variance].mean()) / 0.993, 1e-300)
    return variance


def enlarged(values: np.ndarray, shape: tuple[int, ...], factor: int = 2) -> np.ndarray:
    """Interpolate the values of blocks of side ``factor`` at every sample."""
    return map_coordinates(values, (np.indices(shape) + 0.5) / factor - 0.5, order=1, mode="nearest")


def _scores(squares: np.ndarray) -> np.ndarray:
    some = squares.ravel()[:: squares.size // 512 | 1]
    return squares / (squares + max(4 * np.sort(some)[some.size // 2], 1e-6 * squares.mean(), 1e-300))


def _block_means(values: np.ndarray, side: int) -> np.ndarray:
    weights, count = np.full(side, 1 / side), values.shape[-1] // side
    means = values[..., : count * side].reshape(*values.shape[:-1], count, side) @ weights
    return means if values.ndim == 1 else weights @ means[: len(means) // side * side].reshape(-1, side, count)
