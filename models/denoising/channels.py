"""Channels that show the same scene, such as colours. Most of their signal lies in one mixture of them."""

import numpy as np

from .assessment import assess
from .noise import Noise
from .tiles import denoise_tuned

# A mixture with less noise than this, in units of the channels' own, has none: the channels are copies.
_LEAST_SIGMA = 1e-6


def denoise_channels(channels: np.ndarray, noises: list[Noise], kind: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Denoise the principal components of the channels, each in units of its σ. Return estimates and standard errors.

    Channels may share their noise, as they do after compression. If ``kind`` is given, each component's is measured.
    """
    if len(channels) == 1:
        return denoise_tuned(channels, noises)
    sigmas = np.array([noise.sigma for noise in noises])
    scaled = channels.reshape(len(channels), -1) / sigmas[:, None]
    rotation = np.linalg.eigh(np.cov(scaled)).eigenvectors.T if scaled.shape[1] > 1 else np.eye(len(channels))
    components = np.tensordot(rotation / sigmas, channels, 1)
    mixed = [_mixed(noises, row**2) for row in rotation]
    if kind is not None and not any(np.ndim(noise.level) for noise in noises):
        kinds = "white" if all(noise.spectrum is None for noise in noises) else "correlated"
        found = [assess(component, kinds) for component in components]
        mixed = [noise._replace(level=max(noise.level, _LEAST_SIGMA)) for noise in found]
    estimates, errors = denoise_tuned(components, mixed)
    back = (rotation * sigmas).T
    errors = np.sqrt(np.tensordot(rotation.T**2, errors**2, 1))
    return np.tensordot(back, estimates, 1), errors * sigmas.reshape(-1, *[1] * (channels.ndim - 1))


def _mixed(noises: list[Noise], shares: np.ndarray) -> Noise:
    """Return the noise of a mixture that takes these shares of its variance from independent channels."""
    pairs = list(zip(shares, noises, strict=True))
    level = np.sqrt(sum(share * (noise.level / noise.sigma) ** 2 for share, noise in pairs))
    if all(noise.spectrum is None for noise in noises):
        return Noise("white", level)
    spectrum = sum(share * (1 if noise.spectrum is None else noise.spectrum) for share, noise in pairs)
    return Noise("correlated", level, np.asarray(spectrum))
