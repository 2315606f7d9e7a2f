"""The tuned denoiser for 1-D signals, in units of σ.

Wavelets suit spikes and kinks, local Fourier bases suit oscillations, and steps suit jumps. Each gives an estimate, and
these are aggregated sample by sample, with exponential weights on their estimated risk nearby. That aggregate is the
pilot for a second pass, in which it tells every basis which coefficients hold signal. Last, the result competes with
the linear filters that suit a signal that is rough everywhere.

The constants minimise the mean log error, and the band's interval score, over signals of many kinds.
"""

from functools import lru_cache
from typing import NamedTuple

import numba
import numpy as np
from scipy.special import expit

from .frames import LocalFourier, UndecimatedWavelets
from .local_weights import Weighting, aggregate_locally
from .power_laws import aggregate_filters
from .steps import aggregate_steps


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
_FIRST_WEIGHTING = Weighting(width=57, near=0.036, far=0.04, whole=0.02)
_SECOND_WEIGHTING = Weighting(width=190, near=0.0024, far=0.021, whole=0.009)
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


def denoise_signal(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the estimate of a centred signal with unit noise, and the variance of its error, both of shape (n,)."""
    sparse, freedom, disagreement = _two_passes(signal)
    linear, linear_freedom = aggregate_filters(signal)
    sparse_risk = np.mean((signal - sparse) ** 2) + _SPARSE_PRICE * freedom.mean()
    linear_risk = np.mean((signal - linear) ** 2) + _EXACT_PRICE * linear_freedom
    log_odds = (sparse_risk - linear_risk) / (_LAST_TEMPERATURE * freedom.mean())
    variance = freedom + disagreement
    variance += expit(log_odds + _BAND_LEAN) * np.maximum(linear_freedom - variance, 0)
    return sparse + expit(log_odds) * (linear - sparse), variance


def _two_passes(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the second aggregate, and at each sample its degrees of freedom and the estimates' disagreement."""
    members = _members(signal.size, signal.dtype)
    coefficients = [frame.analyze(signal) for frame, _ in members]
    estimates, freedom = (np.empty((len(members) + 1, signal.size), signal.dtype) for _ in range(2))
    estimates[-1], freedom[-1] = aggregate_steps(signal)

    for index, (frame, rule) in enumerate(members):
        energy = _energy(coefficients[index])
        kept, costs = _first_inclusion(energy, frame.local_energy(energy), rule.threshold, rule.squarings)
        estimates[index] = frame.synthesize(kept * coefficients[index])
        freedom[index] = frame.spread(costs)
    prices = np.array([*(rule.first_price for _, rule in members), _EXACT_PRICE], signal.dtype)
    pilot, spread, _ = aggregate_locally(signal, estimates, freedom, prices, _FIRST_WEIGHTING)

    for index, (frame, _) in enumerate(members):
        kept = _second_inclusion(frame.analyze(pilot))
        kept[0] = 1
        freedom[index] = frame.spread(kept)
        estimates[index] = frame.synthesize(np.multiply(kept, coefficients[index], out=coefficients[index]))
    prices = np.array([*(rule.second_price for _, rule in members), _EXACT_PRICE], signal.dtype)
    estimate, _, mean_freedom = aggregate_locally(signal, estimates, freedom, prices, _SECOND_WEIGHTING)
    return estimate, mean_freedom, spread + _CHANGE_SHARE * (estimate - pilot) ** 2


@lru_cache(maxsize=8)
def _members(n: int, dtype: np.dtype) -> list[tuple[UndecimatedWavelets | LocalFourier, _Rule]]:
    wavelets = [(UndecimatedWavelets(name, n, dtype), _WAVELET_RULE) for name in _WAVELETS]
    return [*wavelets, *((LocalFourier(width, n, dtype), _FOURIER_RULE) for width in _WINDOWS if width <= n)]


@numba.njit(cache=True)
def _energy(coefficients):
    return coefficients.real * coefficients.real + coefficients.imag * coefficients.imag


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _first_inclusion(energy, local_energy, threshold, squarings):
    """Return each coefficient's chance of being kept, and the degrees of freedom that it costs."""
    kept, costs, real = np.ones_like(energy), np.ones_like(energy), energy.dtype.type
    one, scale = real(1), real(1 / threshold)
    for band in range(1, len(energy)):
        activity, row = real(0), kept[band]
        for position in range(row.size):
            activity += min(energy[band, position], real(_BAND_ENERGY_CAP))
            # Outside this range the answer is 0 or 1 for all purposes, and the power could overflow.
            row[position] = min(max(local_energy[band, position] * scale, real(0.01)), real(100))
        activity /= real(row.size)
        for _ in range(squarings):
            for position in range(row.size):
                row[position] *= row[position]
        for position in range(row.size):
            dropped = one / (one + activity * row[position])
            row[position] = one - dropped
            costs[band, position] = row[position] * (one + real(_INDECISION_PRICE) * dropped)
    return kept, costs


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _second_inclusion(pilot):
    kept = _energy(pilot)
    flat, half = kept.ravel(), kept.dtype.type(_HALF_ENERGY)
    for index in range(flat.size):
        flat[index] /= flat[index] + half
    return kept
