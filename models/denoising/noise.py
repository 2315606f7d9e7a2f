"""What is assumed of the noise: a level at each sample, times a stationary process of variance 1."""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft

# How many frequencies a spectrum has along each axis, by dimension.
_FREQUENCIES = {1: 2048, 2: 64}


class Noise(NamedTuple):
    """``level`` is the standard deviation, a number or an array shaped like the data. ``spectrum`` has mean 1 over
    `frequencies` along each axis, and is None for independent noise. ``doubt`` is the reason, if any, to distrust them.
    """

    kind: str
    level: Any
    spectrum: np.ndarray | None = None
    doubt: str = ""

    @property
    def sigma(self) -> float:
        """The root mean square of the level."""
        if not isinstance(self.level, np.ndarray):
            return float(self.level)
        largest = float(np.max(self.level))
        return largest and largest * float(np.sqrt(np.mean((self.level / largest) ** 2)))

    def called_correlated(self) -> Noise:
        if self.kind.endswith("correlated"):
            return self
        return self._replace(kind="correlated" if self.kind == "white" else f"{self.kind} and correlated")

    def within(self, region: Any) -> Noise:
        return self._replace(level=self.level[region]) if np.ndim(self.level) else self


class UnitNoise(NamedTuple):
    """Noise in units of its σ. ``power`` is the variance at each sample, or None if that is 1 everywhere."""

    power: np.ndarray | None = None
    spectrum: np.ndarray | None = None

    @property
    def is_white(self) -> bool:
        return self.power is None and self.spectrum is None

    @property
    def strongest(self) -> float:
        """The variance of a mean of many samples, times their number, or 1 if that is more."""
        if self.spectrum is None:
            return 1.0
        lowest = self.spectrum[(slice(len(self.spectrum) // 32),) * self.spectrum.ndim]
        return max(float(lowest.mean()), 1.0)


def frequencies(ndim: int) -> np.ndarray:
    """Return the frequencies of a spectrum along one axis, in radians per sample."""
    return np.pi * (np.arange(_FREQUENCIES[ndim]) + 0.5) / _FREQUENCIES[ndim]


def at_cosines(spectrum: np.ndarray, n: int) -> np.ndarray:
    """Return a signal's spectrum at the frequencies of the n cosines."""
    return np.interp(np.pi * np.arange(n) / n, frequencies(1), spectrum)


def power_responses(atoms: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Return the squared gain of each row of ``atoms`` at the frequencies ``at``."""
    return np.abs(atoms @ np.exp(1j * np.outer(np.arange(atoms.shape[-1]), at))) ** 2


def filtered(signals: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Multiply the cosine coefficients along the last axis by ``gains``."""
    return np.asarray(fft.idct(np.asarray(fft.dct(signals)) * gains.astype(signals.dtype)))
