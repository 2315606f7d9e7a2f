"""The spectrum of stationary noise, and the evidence that it is not white."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import fft

from .floors import Floors, band_floors, octave_floors, quiet_spectrum, under_oscillations
from .noise import Noise, frequencies
from .plateaus import log_errors, read_image_floors, read_signal_floors

# Fewer values than this along an axis, by dimension, hold too few octaves to show a spectrum.
SHORTEST = {1: 128, 2: 64}
# Bases leak between frequencies, so the floors are measured again on the data whitened by the last ones.
_ROUNDS = 3
# The lowest variance at any frequency, over the highest among the top octaves.
_DEEPEST = 1e-4
# In log₂: a smaller step between the top two octaves is flat; a smaller range over all octaves does no harm.
_FLAT_STEP, _HARMLESS_RANGE = 0.4, 1.2
# Above a flat top, a plateau this high is noise all the same, and one this high may be.
_SURE_RANGE, _SUSPECT_RANGE = 6.0, 3.0
# Under white noise, the third octave lies between these steps from the first, whatever the signal.
_BLUE_STEP, _LARGEST_ROUGH_STEP = -1.6, 2.5
# The first two steps of noise that is falling all the way to the top.
_STEEP_STEPS = (0.6, 1.7)
# Noise that would be more of the variance than this may be the signal. The limit is lower for short data.
_LARGEST_SHARE, _SHORT = 0.72, 400
_LARGEST_IMAGE_SHARE, _LARGEST_PLAIN_SHARE = 0.55, 0.92
# An image's floors are plainly a filter's if their two steps are at most this many times the first.
_PLAIN_FILTER = 1.65
# In log₂: how much more noise runs along one axis of an image than along the other, if it is streaked.
_STREAKED = 1.5
# Energy above the floors, over the noise's, at which a signal stands out from them.
_STANDING_OUT = 0.4
# Only what lies this many standard errors above a floor counts.
_EXCESS_ERRORS = 3.0
# Firm log odds for filtered noise. The more of the variance it would take, the more are asked.
_FIRM, _FIRM_PER_SHARE = 3.5, 12.0
_WELL_MEASURED = 100


class Colour(NamedTuple):
    """The noise if it is correlated, whether the evidence for that is firm, and whether it would be far from white."""

    noise: Noise
    is_firm: bool
    is_strong: bool


def may_be_correlated(values: np.ndarray) -> bool:
    """Screen by cheap floors, which a signal can only raise."""
    if min(values.shape) < SHORTEST[values.ndim]:
        return False
    floors = octave_floors(values)
    if values.ndim == 2:
        return read_image_floors(floors).evidence > 0 or _steps(floors)[0] > _STEEP_STEPS[0]
    return not _has_flat_top(floors) and not _has_flat_top(under_oscillations(values, floors))


def measure_colour(values: np.ndarray) -> Colour:
    """Measure the floors finely where they are clear, and extrapolate them to the low frequencies."""
    values, scale = _standardized(values)
    cosines = np.asarray(fft.dctn(values, norm="ortho"))
    knots, logs, floors = (_signal_spectrum if values.ndim == 1 else _image_spectrum)(values, cosines)
    reading = (read_signal_floors if values.ndim == 1 else read_image_floors)(floors)

    grid, octaves = [frequencies(values.ndim)] * values.ndim, np.arange(floors.counts.size)
    measured, depths = _interpolate(knots, logs, grid), _depths(grid)
    # The top octaves keep their detail. A signal's are measured better than any curve describes them.
    fine = int(np.sum((octaves < 3) & ((floors.counts > _WELL_MEASURED) | (values.ndim == 2))))
    targets = np.where((octaves < fine) & (values.ndim == 1), floors.variances, reading.variances)
    spectrum = 2 ** np.interp(depths, octaves + 0.5, np.log2(targets))
    if fine:
        factors = np.log2(targets[:fine] / _octave_means(measured, depths, fine))
        spectrum = np.where(depths < fine, measured * 2 ** np.interp(depths, octaves[:fine] + 0.5, factors), spectrum)
    share = float(spectrum.mean())
    noise = Noise("correlated", scale * np.sqrt(share), spectrum / share)
    if values.ndim == 2:
        return Colour(noise, *_judge_image(floors, reading.evidence, spectrum))
    return Colour(noise, *_judge_signal(floors, reading.evidence, cosines, share, np.ptp(np.log2(targets[:6]))))


def _judge_signal(
    floors: Floors, evidence: float, cosines: np.ndarray, share: float, spread: float
) -> tuple[bool, bool]:
    """``share`` is the noise's part of the data's variance, and ``spread`` its range over the octaves in log₂."""
    steps = _steps(floors)
    is_steep = np.all(steps > _STEEP_STEPS) or (steps[0] > 0 and steps[1] > _SUSPECT_RANGE)
    stands_out = _excess(cosines, floors) > _STANDING_OUT * share
    is_shown = evidence > _FIRM + _FIRM_PER_SHARE * share or (is_steep and stands_out)
    has_white_top = steps[0] < _FLAT_STEP and _BLUE_STEP < steps[1] < _LARGEST_ROUGH_STEP
    is_small = share < _LARGEST_SHARE * cosines.size / (cosines.size + _SHORT)
    is_firm = is_shown and is_small and spread > (_SURE_RANGE if has_white_top else _HARMLESS_RANGE)
    is_possible = is_shown or (stands_out and np.all(steps > np.subtract(_STEEP_STEPS, 0.2)))
    return bool(is_firm), bool(is_possible and spread > _SUSPECT_RANGE and steps[1] > 0)


def _judge_image(floors: Floors, evidence: float, spectrum: np.ndarray) -> tuple[bool, bool]:
    steps, half = _steps(floors), len(spectrum) // 2
    is_streaked = abs(np.log2(spectrum[half:, :half].mean() / spectrum[:half, half:].mean())) > _STREAKED
    is_shown = evidence > 0 or (is_streaked and np.all(steps > _STEEP_STEPS) and steps[1] < 2 * steps[0] + _FLAT_STEP)
    # A texture that fills the image is its own floor in every octave. Only a plain filter may take more than that.
    share = floors.variances[:4] @ (3 * 0.25 ** np.arange(1, 5))[: floors.counts.size]
    is_plain = is_streaked or steps[1] < _PLAIN_FILTER * steps[0]
    is_small = share < _LARGEST_IMAGE_SHARE or (is_plain and spectrum.mean() < _LARGEST_PLAIN_SHARE)
    has_white_top = abs(steps[0]) < _FLAT_STEP
    return bool(is_shown and is_small and not has_white_top), bool(is_shown and not has_white_top)


def _steps(floors: Floors) -> np.ndarray:
    """Return the second and the third octave over the first, in log₂."""
    return np.log2(floors.variances[1:3] / floors.variances[0])


def _standardized(values: np.ndarray) -> tuple[np.ndarray, float]:
    centred = values - values.mean()
    centred /= (extent := np.abs(centred).max())
    return centred / centred.std(), float(extent * centred.std())


def _has_flat_top(floors: Floors) -> bool:
    """Whether the top three octaves are level or rise ever faster, and no plateau towers just below them."""
    steps, errors = np.log2(floors.variances / floors.variances[0]), log_errors(floors)
    is_flat = abs(steps[1]) < max(_FLAT_STEP, 2 * errors[1]) and -0.5 - 3 * errors[2] < steps[2] < _LARGEST_ROUGH_STEP
    return bool(is_flat and (steps.size < 7 or min(steps[4:7]) < _SUSPECT_RANGE or steps[6] > steps[4] + 2))


def _signal_spectrum(signal: np.ndarray, cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray, Floors]:
    edges, floors = band_floors(signal)
    knots, variances = np.sqrt(edges[1:] * edges[:-1])[::-1], floors.variances
    for _ in range(_ROUNDS - 1):
        variances = np.maximum(variances, _DEEPEST * variances[edges[1:] > 0.1].max())
        _, floors = band_floors(_whitened(cosines, knots, np.log(variances[::-1]))[0])
        variances = variances * floors.variances
    variances = np.maximum(variances, _DEEPEST * variances[edges[1:] > 0.1].max())
    return knots, np.log(variances[::-1]), _by_octave(edges, Floors(variances, floors.counts))


def _image_spectrum(image: np.ndarray, cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray, Floors]:
    variances, spectrum, knots = np.ones(1), np.ones(1), np.ones(1)
    for _ in range(_ROUNDS):
        variances = variances * quiet_spectrum(image)
        variances = np.maximum(variances, _DEEPEST * variances.max())
        knots = np.linspace(0, np.pi, len(variances))
        image, spectrum = _whitened(cosines, knots, np.log(variances))
    ratios, counts = octave_floors(image)
    # Compression leaves the finest noise in patches, between which wavelets find too low a floor.
    ratios[:2] = np.maximum(ratios[:2], 1)
    means = _octave_means(spectrum, _depths(_cosine_frequencies(image.shape)), counts.size)
    return knots, np.log(variances), Floors(ratios * means, counts)


def _whitened(cosines: np.ndarray, knots: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    spectrum = _interpolate(knots, logs, _cosine_frequencies(cosines.shape))
    return np.asarray(fft.idctn(cosines / np.sqrt(spectrum), norm="ortho")), spectrum


def _interpolate(knots: np.ndarray, logs: np.ndarray, grid: list[np.ndarray]) -> np.ndarray:
    for axis, points in enumerate(grid):
        logs = np.apply_along_axis(lambda line, points=points: np.interp(points, knots, line), axis, logs)
    return np.exp(logs)


def _cosine_frequencies(shape: tuple[int, ...]) -> list[np.ndarray]:
    return [np.pi * (np.arange(length) + 0.5) / length for length in shape]


def _depths(grid: list[np.ndarray]) -> np.ndarray:
    """Return how many octaves below the top each frequency lies. An image's octaves are square rings."""
    return np.log2(np.pi / reduce(np.maximum.outer, grid))


def _octave_means(values: np.ndarray, depths: np.ndarray, octaves: int) -> np.ndarray:
    index = depths.astype(int).ravel()
    return np.bincount(index, values.ravel())[:octaves] / np.bincount(index)[:octaves]


def _by_octave(edges: np.ndarray, floors: Floors) -> Floors:
    index = np.log2(2 * np.pi / (edges[1:] + edges[:-1])).astype(int)
    return Floors(np.bincount(index, floors.variances) / np.bincount(index), np.bincount(index, floors.counts))


def _excess(cosines: np.ndarray, floors: Floors) -> float:
    """Return the variance above the well measured floors. A Gaussian signal has none: it is its own floor."""
    octaves = floors.counts.size
    means = _octave_means(cosines**2, _depths(_cosine_frequencies(cosines.shape)), octaves)
    excess = np.maximum(means - floors.variances * 2 ** (_EXCESS_ERRORS * log_errors(floors)), 0)
    return float(excess @ 0.5 ** np.arange(1, octaves + 1))
