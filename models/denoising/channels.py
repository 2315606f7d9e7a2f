"""Channels that show the same scene, such as colours. Most of their signal lies in one mixture of them."""

from collections.abc import Callable

import numpy as np

from .noise import Noise
from .tiles import denoise_tuned

# A mixture with less noise than this, in units of the channels' own, has none: the channels are copies.
_LEAST_SIGMA = 1e-6
# The limit for channels that are nearly copies; and the ratio of two mixtures' σ that shows shared noise.
_COPIES, _SHARED = 1e-3, 0.3


class Components:
    """The principal components of channels, each in units of its σ, and the noise in each component."""

    def __init__(self, channels: np.ndarray, noises: list[Noise]):
        self._sigmas = np.array([noise.sigma for noise in noises]).reshape(-1, *[1] * (channels.ndim - 1))
        self._rotation, self._noises = np.eye(1), noises
        if len(channels) > 1:
            scaled = (channels / self._sigmas).reshape(len(channels), -1)
            self._rotation = np.linalg.eigh(np.cov(scaled, bias=True)).eigenvectors.T
            self._noises = [_mixed(noises, row**2) for row in self._rotation]

    def measure(self, channels: np.ndarray, noise_of: Callable[[np.ndarray], Noise]) -> np.ndarray:
        """Measure each component's noise, since channels may share theirs. Return the σ that each channel then has."""
        found = map(noise_of, self._of(channels))
        self._noises = [noise._replace(level=max(noise.level, _LEAST_SIGMA)) for noise in found]
        return self._sigmas.ravel() * np.sqrt([noise.level**2 for noise in self._noises] @ self._rotation**2)

    @property
    def share_their_noise(self) -> bool:
        """Whether some component has far less noise than another, though the channels are not plain copies."""
        return _COPIES < min(sigmas := [noise.sigma for noise in self._noises]) < _SHARED * max(sigmas)

    def denoise(self, channels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the channels' estimates and standard errors."""
        if len(channels) == 1:
            return denoise_tuned(channels, self._noises)
        estimates, errors = denoise_tuned(self._of(channels), self._noises)
        variances = np.tensordot(self._rotation.T**2, errors**2, 1)
        return self._sigmas * np.tensordot(self._rotation.T, estimates, 1), self._sigmas * np.sqrt(variances)

    def _of(self, channels: np.ndarray) -> np.ndarray:
        # Summed in one order everywhere, so that flat patches stay exactly flat.
        return np.array([sum(map(np.multiply, row, channels / self._sigmas, strict=True)) for row in self._rotation])


def _mixed(noises: list[Noise], shares: np.ndarray) -> Noise:
    """Return the noise of a mixture that takes these shares of its variance from independent channels."""
    pairs = list(zip(shares, noises, strict=True))
    level = np.sqrt(sum(share * (noise.level / noise.sigma) ** 2 for share, noise in pairs))
    if all(noise.spectrum is None for noise in noises):
        return Noise("white", level)
    spectrum = sum(share * (1 if noise.spectrum is None else noise.spectrum) for share, noise in pairs)
    return Noise("correlated", level, np.asarray(spectrum))
