"""Find the kind of noise in one signal or image, and measure it."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter, uniform_filter

from . import levels, spectra
from .counts import PLAIN_COUNTS, Law, are_plain_counts, are_whole, fit_law
from .noise import Noise
from .tiles import denoise_tuned
from .white_level import noise_level

KINDS = ("auto", "white", "correlated", "varying", "poisson")
# The spectrum is read from the middle of larger data. These are the sides, by dimension.
_SAMPLE = {1: 2**15, 2: 512}
# A law explains the level if it leaves at most this share of the unevenness.
_UNEXPLAINED = 0.3
# A burst over fewer wavelets than this is noise only if it is faint beside the data's standard deviation. Above the
# second limit it is surely signal.
_BRIEF, _FAINT_BURST, _SURE_SIGNAL = 56, 0.35, 0.8
# Noise that was found is the noise whose σ was given if their ratio lies in this range.
_AGREEMENT = (0.5, 1.35)
# Noise is smooth if its variance at the highest frequency is below this share of the mean.
_SMOOTH = 0.02
# The best basis must find the ratio of loud to quiet σ at least at this power of the variances' ratio; ideally 1/2.
_CONFIRMED_POWER = 0.4
_WHITE = Noise("white", np.nan)
_MAY_BE_CORRELATED = 'what is kept as a rough signal may be correlated noise, which noise="correlated" would remove'
_MAY_BE_A_BURST = 'a short burst that is kept as signal may be noise, which noise="varying" would remove'


def assess(values: np.ndarray, kind: str) -> Noise:
    """Return noise of the given kind. For "auto" it is white, unless there is firm evidence for another kind."""
    noise = other_than_white(values, kind)
    if noise.kind != "white":
        return noise
    sigma, doubt = noise_level(values)
    return Noise("white", sigma, doubt=noise.doubt or doubt)


def assess_told(values: np.ndarray, kind: str, sigma: Any) -> Noise:
    """Return noise with this level, a number or an array. Only what that leaves open is measured."""
    if np.ndim(sigma):
        noise = Noise("poisson" if kind == "poisson" else "varying", sigma)
        if kind in ("auto", "correlated") and np.any(sigma):
            noise = with_spectrum(values, noise, is_told=kind == "correlated")
        return noise._replace(level=sigma, doubt="")
    noise = other_than_white(values, kind)
    if noise.kind == "white" or (kind == "auto" and not _AGREEMENT[0] < noise.sigma / sigma < _AGREEMENT[1]):
        return Noise("white", sigma, doubt="" if kind == "auto" else noise.doubt)
    return noise._replace(level=noise.level * (sigma / noise.sigma), doubt="")


def other_than_white(values: np.ndarray, kind: str) -> Noise:
    """As `assess`, but the level of white noise is not measured."""
    if kind == "white" or (extent := np.ptp(values)) == 0 or (kind == "auto" and _is_straight(values, extent)):
        return _WHITE
    # Squares must not overflow, and counts must stay counts.
    scale = 1.0 if 1e-20 < extent < 1e20 else extent
    values = values if scale == 1 else values / scale
    if kind == "correlated":
        noise = with_spectrum(values, _WHITE, is_told=True)
    elif min(values.shape) < levels.SHORTEST[values.ndim]:
        noise = _following(values, PLAIN_COUNTS) if kind == "poisson" and are_whole(values) else _WHITE
    else:
        noise = _Levels(values).find() if kind == "auto" else _Levels(values).measure(kind)
    if kind not in ("auto", noise.kind):
        return noise._replace(doubt=f"the data are too small to measure {kind} noise, so it is taken to be white")
    return noise._replace(level=scale * noise.level)


def with_spectrum(values: np.ndarray, noise: Noise, *, is_told: bool = False) -> Noise:
    """Return ``noise`` with a spectrum, and rescaled to it, if it is correlated. Its level may vary."""
    if min(values.shape) < spectra.SHORTEST[values.ndim]:
        return noise
    side = _SAMPLE[values.ndim]
    middle = tuple(slice(max(length - side, 0) // 2, (length + side) // 2) for length in values.shape)
    sample, is_varying = values[middle], np.ndim(noise.level) > 0
    if is_varying:
        # Only the detail is scaled, or else the signal's trend would turn the level's errors into detail.
        trend = gaussian_filter(sample, 32 if values.ndim == 1 else 8)
        level = np.sqrt(gaussian_filter((noise.level[middle] / noise.sigma) ** 2, 2))
        sample = trend + (sample - trend) / np.maximum(level, 1e-3)
    if np.ptp(sample) == 0 or not (is_told or spectra.may_be_correlated(sample)):
        return noise
    colour = spectra.measure_colour(sample)
    if not is_varying and (is_told or colour.is_firm):
        return colour.noise
    if is_told or (colour.is_firm and colour.is_strong):
        level = noise.level * (colour.noise.level / noise.sigma)
        return Noise(noise.kind, level, colour.noise.spectrum).called_correlated()
    return noise._replace(doubt=_MAY_BE_CORRELATED) if colour.is_strong else noise


class _Levels:
    """The ways in which the level of the noise may change."""

    def __init__(self, values: np.ndarray):
        self.values = values
        self.details = levels.details_of(values)
        self._doubt = ""

    def measure(self, kind: str) -> Noise:
        """Return noise of the kind that the user named."""
        if kind == "poisson":
            is_plain = are_plain_counts(self.values)
            return _following(self.values, PLAIN_COUNTS if is_plain else fit_law(self.details, (1,)))
        law = self._law() if levels.differs_by_mean(self.details) else None
        return self._by_place() if law is None else _following(self.values, law)._replace(kind=kind)

    def find(self) -> Noise:
        """Return the noise that the evidence shows, with its spectrum."""
        by_mean = levels.differs_by_mean(self.details)
        if by_mean and are_plain_counts(self.values):
            return _following(self.values, PLAIN_COUNTS)
        noise = None
        if by_mean and (law := self._law()):
            noise = self._confirmed(self.details, self._variances_by(law), partial(_following, self.values, law))
        elif self._differs_by_place() and self._is_loud_in_every_basis():
            noise = self._confirmed(self._calm, self._free, self._by_place)
        return noise or with_spectrum(self.values, _WHITE._replace(doubt=self._doubt))

    @cached_property
    def _calm(self) -> levels.Details:
        return levels.details_of(levels.without_oscillations(self.values)) if self.values.ndim == 1 else self.details

    @cached_property
    def _free(self) -> np.ndarray:
        return levels.variances_by_place(self._calm.fine)

    def _differs_by_place(self) -> bool:
        is_masked = self.values.ndim == 1 and levels.has_tones(self.values)
        return (is_masked or levels.differs_by_place(self.details.fine)) and levels.differs_by_place(self._calm.fine)

    def _is_loud_in_every_basis(self) -> bool:
        """Crowded chirps pass for noise in short windows, but not in long ones."""
        places = levels.loud_and_quiet(self._free)
        if self.values.ndim == 2 or min(part.sum() for part in places) < _BRIEF:
            return True
        loud, quiet = (noise_level(self.values[np.flatnonzero(part.repeat(2))]) for part in places)
        least = (self._free[places[0]].mean() / self._free[places[1]].mean()) ** _CONFIRMED_POWER
        # A doubtful floor is not that of white noise, and then the bases cannot judge.
        return bool(loud.doubt or quiet.doubt or loud.sigma >= least * quiet.sigma)

    def _by_place(self) -> Noise:
        # Cutting oscillations down takes a little of the noise with them.
        restored = np.clip(levels.typical_square(self.details.fine / self._free), 1, 1.3) * self._free
        return Noise("varying", np.sqrt(levels.enlarged(restored, self.values.shape)))

    def _variances_by(self, law: Law) -> np.ndarray:
        return law.variances(uniform_filter(self.details.means, 3))

    def _law(self) -> Law | None:
        """Return how the variance follows the signal, if that explains it."""
        law = fit_law(self.details)
        variances, to_explain = self._variances_by(law), levels.unevenness(self._free)
        if levels.unevenness(variances) < _UNEXPLAINED * to_explain:
            return None
        left = levels.unevenness(levels.variances_by_place(self.details.fine / variances))
        return law if left < max(_UNEXPLAINED * to_explain, levels.HARMLESS / 2) else None

    def _confirmed(self, details: levels.Details, variances: np.ndarray, build: Callable[[], Noise]) -> Noise | None:
        contrast = levels.contrast(details, variances)
        if contrast is None or contrast.is_texture:
            return None
        if not (contrast.is_white or contrast.is_alike):
            return None
        loud, _ = levels.loud_and_quiet(variances)
        loudness = np.sqrt(variances[loud].mean()) / self.values.std()
        if loud.sum() < min(_BRIEF, loud.size / 4) and loudness > _FAINT_BURST:
            self._doubt = _MAY_BE_A_BURST if loudness < _SURE_SIGNAL else ""
            return None
        noise = with_spectrum(self.values, build())
        if noise.spectrum is not None:
            return noise if contrast.is_alike else None
        if not contrast.is_white:
            return None
        # Under smooth noise, any fast signal makes the finest wavelets uneven.
        spectrum = with_spectrum(self.values, _WHITE).spectrum
        return None if spectrum is not None and spectrum.flat[-1] < _SMOOTH else noise


def _is_straight(values: np.ndarray, extent: float) -> bool:
    """Whether most second differences are mere rounding, which has patterns of its own."""
    line = values[:4096] if values.ndim == 1 else values[:: len(values) // 8 + 1]
    if line.shape[-1] < 3:
        return False
    return bool(np.mean(np.abs(np.diff(line, 2)) < 1e-12 * extent) > 0.9 and np.mean(np.diff(line) != 0) > 0.5)


def _estimate(values: np.ndarray, noise: Noise) -> np.ndarray:
    return denoise_tuned(values[None], [noise])[0][0]


def _following(values: np.ndarray, law: Law) -> Noise:
    """The level depends on the signal, so a first estimate of that sets it."""
    kind = "poisson" if law.exponent == 1 else "varying"
    rough = Noise(kind, np.sqrt(law.variances(uniform_filter(values, 7 if values.ndim == 1 else 3))))
    return Noise(kind, np.sqrt(law.variances(_estimate(values, rough))))
