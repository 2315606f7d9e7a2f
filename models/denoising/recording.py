"""One signal or image as it was recorded, in one or several channels: from its raw values to its estimate."""

from typing import Any, NamedTuple

import numpy as np

from ..ewa.inputs import check_signal_to_noise
from ..ewa.shifted import denoise_by_shifts
from . import gaps
from .assessment import assess, assess_told
from .channels import Components
from .flats import bounding_box, flat_samples, near_saturation, repeats
from .noise import Noise

# Gaps are filled again from the estimate this many times.
_REFILLS = 2
# A σ below this share of the data's range was measured on differences that are exactly 0.
_NO_NOISE = 1e-40
# Noise that channels share is taken to be correlated only if it is then at most this share of their deviation.
_LARGEST_SHARED = 0.5
# If more of a signal than this is missing, its filling would outweigh its own noise.
_MOSTLY_MISSING = 0.4


class Cleaned(NamedTuple):
    """The arrays have shape (channels, n) or (channels, rows, columns), and each channel has its noise."""

    estimates: np.ndarray
    errors: np.ndarray
    levels: np.ndarray
    noises: list[Noise]


class Channel:
    """One channel, and the part of it that shows its noise. ``sigma`` is None, a number or an array of its shape."""

    def __init__(self, values: np.ndarray, sigma: Any):
        self.values, self.missing = values, np.isnan(values)
        self.sigma: Any = sigma
        self.flat = flat_samples(values)
        self.is_noiseless = bool(np.all(self.flat | self.missing)) if sigma is None else not np.any(sigma)
        if sigma is not None and self.flat.all():
            self.flat[:] = False
        self.flat &= ~self.missing
        self.guess, self._noisy = gaps.fill(values, self.missing) if self.missing.any() else (values, values)
        self._unusable = self.flat.copy()
        if values.ndim == 1 and self.flat.any():
            self._unusable |= near_saturation(values, self.flat)
        if self.missing.any():
            is_sparse = values.ndim == 1 and self.missing.mean() > _MOSTLY_MISSING
            self._unusable |= self.missing if is_sparse else gaps.wide_gaps(self.missing)
        self.is_noiseless |= sigma is None and bool(self._unusable.all())
        if self._unusable.all():
            self._unusable[:] = False

    def noise(self, kind: str) -> Noise:
        """Return the channel's noise, with a level that is a number or has the channel's shape."""
        if self.is_noiseless:
            return Noise("white", 0.0)
        sample = self.sample(self._noisy)
        if self.sigma is None:
            noise = assess(sample, kind)
            if noise.sigma < _NO_NOISE * np.ptp(self.guess):
                return Noise("white", 0.0, doubt=noise.doubt)
        else:
            noise = assess_told(sample, kind, self.sample(self.sigma) if np.ndim(self.sigma) else self.sigma)
        if isinstance(self.sigma, np.ndarray):
            noise = noise._replace(level=self.sigma)
        elif np.ndim(noise.level) and self._unusable.any():
            noise = noise._replace(level=self._spread(noise.level))
        if noise.sigma:
            check_signal_to_noise(self.guess, noise.sigma)
        return noise

    def sample(self, values: np.ndarray) -> np.ndarray:
        """Cut what shows no noise out of a signal. In an image, cover it with other parts."""
        if not self._unusable.any():
            return values
        if values.ndim == 1:
            return values[~self._unusable]
        box, rng = bounding_box(~self._unusable), np.random.default_rng(0)
        values, unusable = values[box].copy(), self._unusable[box].copy()
        while unusable.any():
            shift = tuple(rng.integers(0, values.shape))
            covered = unusable & ~np.roll(unusable, shift, (0, 1))
            values[covered], unusable[covered] = np.roll(values, shift, (0, 1))[covered], False
        return values

    def _spread(self, level: np.ndarray) -> np.ndarray:
        """Undo `sample`."""
        full = np.zeros(self.values.shape)
        full[~self._unusable] = level if level.ndim == 1 else level[~self._unusable[bounding_box(~self._unusable)]]
        return gaps.bridge(full, self._unusable)


def clean(values: np.ndarray, sigmas: list[Any], kind: str) -> Cleaned:
    """Denoise the channels together, with the tuned denoisers."""
    if kind in ("auto", "correlated") and not any(map(np.ndim, sigmas)):
        for axis in range(1, values.ndim):
            lengths = repeats(values, axis)
            if lengths.size < values.shape[axis]:
                *arrays, noises = clean(values.take(np.cumsum(lengths) - 1, axis), sigmas, "auto")
                estimates, errors, levels = (array.repeat(lengths, axis) for array in arrays)
                return Cleaned(estimates, errors, levels, [noise.called_correlated() for noise in noises])

    channels = [Channel(*pair) for pair in zip(values, sigmas, strict=True)]
    noises = [channel.noise(kind) for channel in channels]
    estimates, errors = np.array([channel.guess for channel in channels]), np.zeros(values.shape)
    noisy = [index for index, noise in enumerate(noises) if noise.sigma]
    if noisy:
        outputs = [(estimates[i], errors[i]) for i in noisy]
        assumed = _denoise([channels[i] for i in noisy], [noises[i] for i in noisy], kind, outputs)
        noises = [assumed.pop(0) if noise.sigma else noise for noise in noises]
    levels = np.empty(values.shape)
    for channel, noise, estimate, error, level in zip(channels, noises, estimates, errors, levels, strict=True):
        level[:] = noise.level
        if channel.missing.any():
            error[:] = gaps.errors_with_gaps(estimate, error, channel.missing)
        exact = channel.flat | ((level == 0) & ~channel.missing)
        if exact.any():
            estimate[exact], error[exact], level[exact] = channel.values[exact], 0, 0
    return Cleaned(estimates, errors, levels, noises)


def clean_by_theorem(values: np.ndarray, sigmas: list[Any], kind: str) -> Cleaned:
    """Denoise each channel as if its noise were white, whatever it is found to be."""
    estimates, errors, levels, noises = values.copy(), np.zeros(values.shape), np.zeros(values.shape), []
    for index, sigma in enumerate(sigmas):
        channel = Channel(values[index], sigma)
        noise = channel.noise(kind)
        if noise.sigma:
            estimates[index], errors[index] = denoise_by_shifts(channel.values, noise.sigma)
            if noise.kind == "white" and kind != "white" and channel.flat.any():
                noise = noise._replace(kind="varying")
        if noise.kind != "white":
            noise = noise._replace(doubt=f'the noise is {noise.kind}, and mode="theorem" treats it as white')
        levels[index] = noise.sigma
        noises.append(noise)
    return Cleaned(estimates, errors, levels, noises)


def _denoise(
    channels: list[Channel], noises: list[Noise], kind: str, outputs: list[tuple[np.ndarray, np.ndarray]]
) -> list[Noise]:
    """Write each channel's estimate and error, within any frame or padding. Return the noise in the end assumed."""
    box = bounding_box(~np.logical_and.reduce([channel.flat for channel in channels]))
    filled, within = np.array([channel.guess for channel in channels]), (slice(None), *box)
    missing = np.mean([channel.missing[box].mean() for channel in channels])
    local, components = [noise.within(box) for noise in noises], None
    if len(channels) > 1 and not missing and channels[0].sigma is None:
        components, noises = _measure_shared(filled[within], local, kind) or (None, noises)
    components = components or Components(filled[within], local)
    # The first filling copies the neighbours' noise, which makes that stronger at low frequencies.
    rounds = [components]
    if missing:
        louder = [noise._replace(level=noise.level / np.sqrt(max(1 - missing, 0.25))) for noise in local]
        rounds = [Components(filled[within], louder), *_REFILLS * rounds]
    for denoiser in rounds:
        results = zip(*denoiser.denoise(filled[within]), strict=True)
        for channel, (estimate, error), result, values in zip(channels, outputs, results, filled, strict=True):
            estimate[box], error[box] = result
            if channel.missing.any():
                values[channel.missing] = gaps.bridge(estimate, gaps.wide_gaps(channel.missing))[channel.missing]
    return noises


def _measure_shared(values: np.ndarray, noises: list[Noise], kind: str) -> tuple[Components, list[Noise]] | None:
    """Measure the noise of the components, and say what that implies for each channel. None if its level varies."""
    is_varying = any(np.ndim(noise.level) for noise in noises)
    if is_varying and kind != "auto":
        return None
    components = Components(values, [Noise("white", noise.sigma) for noise in noises])

    def measure(kind: str) -> np.ndarray:
        return components.measure(values, lambda component: Channel(component, None).noise(kind))

    is_correlated = not is_varying and any(noise.spectrum is not None for noise in noises)
    sigmas = measure("correlated" if is_correlated else "white")
    # Channels share their finest noise when the colours were interpolated or compressed, which also smooths it.
    if kind == "auto" and not is_correlated and components.share_their_noise:
        sigmas = measure("correlated")
        is_correlated = all(sigma < _LARGEST_SHARED * part.std() for sigma, part in zip(sigmas, values, strict=True))
        sigmas = sigmas if is_correlated else measure("white")
    if is_correlated:
        return components, [Noise("correlated", sigma) for sigma in sigmas]
    return None if is_varying else (components, [n._replace(level=s) for n, s in zip(noises, sigmas, strict=True)])
