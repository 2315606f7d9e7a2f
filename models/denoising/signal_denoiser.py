"""The tuned denoiser for 1-D signals, in units of σ.

Wavelets suit spikes and kinks, local Fourier bases suit oscillations, and steps suit jumps. Each gives an estimate, and
these are aggregated sample by sample, with exponential weights on their estimated risk nearby. That aggregate is the
pilot for a second pass, in which it tells every basis which coefficients hold signal. Last, the result competes with
the linear filters that suit a signal that is rough everywhere.

Where the noise is not white, each coefficient is judged against its own noise, and risks are those of the whitened
residual.

The constants minimise the mean log error, and the band's interval score, over signals of many kinds.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ...samplers.caching import compiled
from ...samplers.lanes import LANES, aligned, load, store, total, zeros_for
from .ends import mend_ends
from .local_fourier import LocalFourier
from .local_weights import Weighting, local_weights, weighted_moments
from .noise import UnitNoise, at_cosines, filtered
from .power_laws import aggregate_filters
from .steps import aggregate_steps
from .wavelets import ShiftedWavelets


class _Rule(NamedTuple):
    """The odds of keeping a coefficient are (local energy / threshold)^(2^squarings) × the mean energy of its band."""

    threshold: float
    squarings: int
    first_price: float  # of a kept coefficient in the risk of each pass
    second_price: float


_WAVELETS = ("haar", "db2", "db3", "sym8")
_WINDOWS = (32, 128, 512, 2048)
_WAVELET_RULE = _Rule(threshold=19.0, squarings=2, first_price=2.05, second_price=2.5)
_FOURIER_RULE = _Rule(threshold=4.2, squarings=4, first_price=1.8, second_price=2.7)
# Stein's price, for the members whose degrees of freedom are exact.
_EXACT_PRICE = 2.0
_FIRST_WEIGHTING = Weighting(width=57.0, near=0.036, far=0.04, whole=0.02)
_SECOND_WEIGHTING = Weighting(width=190.0, near=0.0024, far=0.021, whole=0.009)
# One large coefficient must not make its whole band look active.
_BAND_ENERGY_CAP = 4.8
# An undecided coefficient moves with the noise, and so costs more degrees of freedom than a kept one.
_INDECISION_PRICE = 5.0
# The pilot's energy at which the second pass keeps half of a coefficient.
_HALF_ENERGY = 2.0
# The share of the squared change between the passes that counts as error.
_CHANGE_SHARE = 0.5
# Against the linear filters: the price of a degree of freedom, and the temperature, per degree of freedom.
_SPARSE_PRICE, _LAST_TEMPERATURE = 3.0, 0.5
# Detail too faint to recover still makes errors, so the band leans to the filters' variance sooner than the estimate.
_BAND_LEAN = 1.5
# Risks are whitened only down to this share of the noise's variance: below it, errors hardly add to the loss.
_WHITENING_FLOOR = 0.3

type _Frame = ShiftedWavelets | LocalFourier


def denoise_signal(signal: np.ndarray, noise: UnitNoise) -> tuple[np.ndarray, np.ndarray]:
    """Return the estimate of a centred signal, and the variance of its error, both of shape (n,)."""
    scales = _Scales(noise, signal)
    sparse, freedom, variance = _two_passes(signal, scales)
    linear, kept = aggregate_filters(signal, scales.cosines)
    sparse_risk = np.mean(scales.whiten(signal - sparse) ** 2) + _SPARSE_PRICE * freedom
    linear_risk = np.mean(scales.whiten(signal - linear) ** 2) + _EXACT_PRICE * np.mean(kept * scales.whitened_cosines)
    log_odds = (sparse_risk - linear_risk) / (_LAST_TEMPERATURE * freedom)
    # Plain floats leave the arrays in their own precision.
    linear_share, band_share = float(expit(log_odds)), float(expit(log_odds + _BAND_LEAN))
    linear_variance = scales.power * float(np.mean(kept if scales.cosines is None else kept * scales.cosines))
    variance += band_share * np.maximum(linear_variance - variance, 0)
    estimate = sparse + linear_share * (linear - sparse)
    bend, squared_bend = mend_ends(signal - estimate, np.sqrt(noise.strongest * scales.power[[0, -1]]))
    return estimate + bend, variance + squared_bend


class _Scales:
    """The size of the noise in each sample, cosine and coefficient, before and after whitening."""

    def __init__(self, noise: UnitNoise, signal: np.ndarray):
        self.noise = noise
        self.power = np.ones_like(signal) if noise.power is None else noise.power
        self.cosines, self.whitened_cosines = None, np.ones(1)
        if noise.spectrum is not None:
            self.cosines = at_cosines(noise.spectrum, signal.size)
            self.whitened_cosines = _whitened(self.cosines)

    def whiten(self, signals: np.ndarray) -> np.ndarray:
        if self.cosines is not None:
            signals = filtered(signals, np.sqrt(self.whitened_cosines / self.cosines))
        return signals if self.noise.power is None else signals / np.sqrt(self.power)

    def variances(self, frame: _Frame) -> np.ndarray | None:
        """Return the variance of the noise in each coefficient, or None for 1."""
        power, spectrum = self.noise
        if spectrum is None:
            return None if power is None else frame.gather(power)
        return frame.band_variances(spectrum) * (1 if power is None else frame.gather(power))

    def freedom(self, frame: _Frame, costs: np.ndarray) -> np.ndarray:
        """Return the covariance of each whitened sample with its estimate."""
        spectrum = self.noise.spectrum
        return frame.spread(costs if spectrum is None else costs * frame.band_variances(_whitened(spectrum)))


def _whitened(spectrum: np.ndarray) -> np.ndarray:
    return spectrum / (spectrum + _WHITENING_FLOOR)


def _two_passes(signal: np.ndarray, scales: _Scales) -> tuple[np.ndarray, float, np.ndarray]:
    """Return the second aggregate, its mean degrees of freedom, and the variance of its error at each sample."""
    members, is_white = _members(signal.size, signal.dtype), scales.noise.is_white
    variances = [scales.variances(frame) for frame, _ in members]
    estimates, freedom = (np.empty((len(members) + 1, signal.size), signal.dtype) for _ in range(2))
    # Steps know only one level of noise. A high one keeps them from chasing it where it is loud.
    step_scale = 1.0 if is_white else np.sqrt(scales.noise.strongest * np.average(scales.power, weights=scales.power))
    steps, freedom[-1] = aggregate_steps(signal / signal.dtype.type(step_scale))
    estimates[-1], whitened = step_scale * steps, scales.whiten(signal)

    coefficients = []
    for index, (frame, rule) in enumerate(members):
        coefficients.append(frame.analyze(signal))
        energy = _over(_energy(coefficients[index]), variances[index])
        shrunk, costs = _shrink_by_odds(
            coefficients[index], energy, frame.local_energy(energy), frame.edges, rule.threshold, rule.squarings
        )
        estimates[index] = frame.synthesize(shrunk)
        freedom[index] = scales.freedom(frame, costs)
    prices = np.array([*(rule.first_price for _, rule in members), _EXACT_PRICE], signal.dtype)
    weights = local_weights(whitened, scales.whiten(estimates), freedom, prices, _FIRST_WEIGHTING)
    pilot, disagreement, _ = weighted_moments(weights, estimates, freedom)

    kept_noise = freedom if is_white else freedom * scales.power * scales.noise.strongest
    for index, (frame, _) in enumerate(members):
        energy = _over(_energy(frame.analyze(pilot)), variances[index])
        kept = _shrink_by_pilot(coefficients[index], energy, frame.edges)
        freedom[index] = scales.freedom(frame, kept)
        if not is_white:
            kept_noise[index] = frame.spread(kept * variances[index])
        estimates[index] = frame.synthesize(coefficients[index])
    prices = np.array([*(rule.second_price for _, rule in members), _EXACT_PRICE], signal.dtype)
    weights = local_weights(whitened, scales.whiten(estimates), freedom, prices, _SECOND_WEIGHTING)
    estimate, _, variance = weighted_moments(weights, estimates, kept_noise)
    mean_freedom = (variance if is_white else weighted_moments(weights, estimates, freedom)[2]).mean()
    return estimate, float(mean_freedom), variance + disagreement + _CHANGE_SHARE * (estimate - pilot) ** 2


def _over(energy: np.ndarray, variances: np.ndarray | None) -> np.ndarray:
    return energy if variances is None else np.divide(energy, variances, out=energy)


@lru_cache(maxsize=8)
def _members(n: int, dtype: np.dtype) -> list[tuple[_Frame, _Rule]]:
    wavelets = [(ShiftedWavelets(name, max(1, n.bit_length() - 4), n, dtype), _WAVELET_RULE) for name in _WAVELETS]
    return [*wavelets, *((LocalFourier(width, n, dtype), _FOURIER_RULE) for width in _WINDOWS if width <= n)]


@compiled()
def _energy(coefficients):
    energy = aligned(coefficients[0].size, coefficients).reshape(coefficients.shape[1:])
    for start in range(0, energy.size, LANES):
        count, squares = energy.size - start, zeros_for(energy)
        for part in range(len(coefficients)):
            values = load(coefficients, part * energy.size + start, count)
            squares += values * values
        store(energy, start, count, squares)
    return energy


@compiled()
def _shrink_by_odds(coefficients, energy, local_energy, edges, threshold, squarings):
    """Return each coefficient times its chance of being kept. Overwrite its energy by its degrees of freedom."""
    shrunk = aligned(coefficients.size, coefficients).reshape(coefficients.shape)
    for band in range(edges.size - 1):
        first, stop, capped = edges[band], edges[band + 1], zeros_for(energy)
        for start in range(first, stop, LANES):
            capped += min(load(energy, start, stop - start), _BAND_ENERGY_CAP)
        activity = total(capped) / (stop - first)
        for start in range(first, stop, LANES):
            count = stop - start
            # Outside this range the answer is 0 or 1 for all purposes, and the power could overflow.
            odds = min(max(load(local_energy, start, count) * (1 / threshold), 0.01), 100)
            for _ in range(squarings):
                odds = odds * odds
            dropped = 1 / (1 + activity * odds) if band else zeros_for(energy)
            store(energy, start, count, (1 - dropped) * (1 + _INDECISION_PRICE * dropped))
            for part in range(len(coefficients)):
                place = part * energy.size + start
                store(shrunk, place, count, (1 - dropped) * load(coefficients, place, count))
    return shrunk, energy


@compiled()
def _shrink_by_pilot(coefficients, energy, edges):
    """Shrink the coefficients in place. Overwrite the pilot's energies by the share of each that is kept."""
    for start in range(0, edges[1], LANES):
        store(energy, start, edges[1] - start, zeros_for(energy) + 1)
    for start in range(edges[1], energy.size, LANES):
        count = energy.size - start
        pilot = load(energy, start, count)
        kept = pilot / (pilot + _HALF_ENERGY)
        store(energy, start, count, kept)
        for part in range(len(coefficients)):
            place = part * energy.size + start
            store(coefficients, place, count, kept * load(coefficients, place, count))
    return energy
