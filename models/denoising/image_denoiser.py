"""The tuned denoiser for images, in units of σ.

Each of two passes aggregates block cosine bases over their shifts, and then pixels with similar surroundings. The
first pass is the pilot that tells the second which coefficients hold signal.

The constants minimise the mean log error over photographs at several noise levels.
"""

from collections.abc import Iterator

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter, uniform_filter1d

from .similar_pixels import Similarity, average_similar

_FIRST_BLOCK = 16
# The first pass keeps a coefficient with odds (energy at neighbouring frequencies / threshold)^steepness.
_THRESHOLD, _STEEPNESS = 1.55, 6
# The block sizes of the second pass, with their prior weights.
_SECOND_BLOCKS = {4: 2.8, 8: 1.0, 32: 3.6}
# The pilot's energy at which the second pass keeps half of a coefficient.
_HALF_ENERGY = 0.54
_FIRST_SIMILARITY = Similarity(radius=10, temperature=0.8, cooling=0.0, share=0.6)
_SECOND_SIMILARITY = Similarity(radius=13, temperature=0.4, cooling=0.27, share=0.93)
_SHIFTS = 8
_MARGIN = max(_SECOND_BLOCKS)
# Texture is sought in the lightly blurred residual, where its energy over a wide window exceeds the noise's.
_TEXTURE_BLUR, _TEXTURE_WINDOW, _TEXTURE_FLOOR = 0.3, 25, 0.96


def denoise_image(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the estimate of a centred image with unit noise, and the variance of its error."""
    pilot = average_similar(_first_pass(image), _FIRST_SIMILARITY)
    second, freedom = _second_pass(image, pilot)
    estimate = average_similar(second, _SECOND_SIMILARITY)
    return estimate + _faint_texture(image - estimate), freedom


def _first_pass(image: np.ndarray) -> np.ndarray:
    blocks, padded = _Blocks(_FIRST_BLOCK, image.dtype), _pad(image)
    neighbours = uniform_filter1d(np.eye(_FIRST_BLOCK, dtype=image.dtype), 3, axis=0)
    total, mass = np.zeros((2, *padded.shape), image.dtype)
    for region in blocks.tilings(image.shape):
        coefficients = _per_block(blocks.cosines, padded[region])
        energy = coefficients**2
        energy[blocks.means] = 1
        # Beyond the cap the coefficient is kept to rounding, and the power could overflow.
        odds = np.minimum(_per_block(neighbours, energy) / _THRESHOLD, 1e3) ** _STEEPNESS
        weight = blocks.taper(np.ones_like(odds[blocks.means]))
        total[region] += weight * _per_block(blocks.cosines.T, blocks.inclusion(odds) * coefficients)
        mass[region] += weight
    return _crop(total) / _crop(mass)


def _second_pass(image: np.ndarray, pilot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of all blocks, each weighted by its precision, and the variance of a typical block there."""
    padded, guide = _pad(image), _pad(pilot)
    total, mass = np.zeros((2, *padded.shape), image.dtype)
    for size, prior in _SECOND_BLOCKS.items():
        blocks = _Blocks(size, image.dtype)
        for region in blocks.tilings(image.shape):
            kept = blocks.inclusion(_per_block(blocks.cosines, guide[region]) ** 2 / _HALF_ENERGY)
            variance = _per_block(np.full((1, size), 1 / size, image.dtype), kept**2)
            weight = blocks.taper(prior / variance)
            total[region] += weight * _per_block(blocks.cosines.T, kept * _per_block(blocks.cosines, padded[region]))
            mass[region] += weight
    return _crop(total) / _crop(mass), _SHIFTS * sum(_SECOND_BLOCKS.values()) / _crop(mass)


def _faint_texture(residual: np.ndarray) -> np.ndarray:
    """Return what is too faint for any one coefficient but plain over a wide area."""
    blurred = (1 - _TEXTURE_BLUR) * residual + _TEXTURE_BLUR * uniform_filter(residual, 3)
    noise = _TEXTURE_FLOOR * (1 - 8 / 9 * _TEXTURE_BLUR * (2 - _TEXTURE_BLUR))
    share = 1 - noise / np.maximum(uniform_filter(blurred**2, _TEXTURE_WINDOW), noise)
    return share * blurred


class _Blocks:
    """The cosine basis on square blocks."""

    def __init__(self, size: int, dtype: np.dtype):
        self.size = size
        self.cosines = np.asarray(fft.dct(np.eye(size, dtype=dtype), axis=0, norm="ortho"))
        self.means = np.s_[::size, ::size]
        self._window = np.sqrt(np.sin(np.pi * (np.arange(size, dtype=dtype)[:, None] + 0.5) / size))

    def tilings(self, shape: tuple[int, ...]) -> Iterator[tuple[slice, ...]]:
        """Yield regions of the padded image that whole blocks tile, at shifts spread evenly on a lattice."""
        count = min(self.size, _SHIFTS)
        for step in range(count):
            shifts = np.array([step, 3 * step % count]) * self.size // count
            stops = _MARGIN + np.array(shape) + -(shifts + shape) % self.size
            yield tuple(map(slice, _MARGIN - shifts, stops, strict=True))

    def inclusion(self, odds: np.ndarray) -> np.ndarray:
        """Turn odds into probabilities. A block's mean is always kept."""
        kept = odds / (1 + odds)
        kept[self.means] = 1
        return kept

    def taper(self, weights: np.ndarray) -> np.ndarray:
        """Spread one weight per block over its pixels, fading toward the edges to hide the seams."""
        return _per_block(self._window, weights)


def _per_block(matrix: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Return matrix @ block @ matrix.T for every block of the image."""
    outputs, size = matrix.shape
    down = matrix @ image.reshape(-1, size, image.shape[1])
    return (down.reshape(-1, size) @ np.ascontiguousarray(matrix.T)).reshape(len(down) * outputs, -1)


def _pad(image: np.ndarray) -> np.ndarray:
    return np.pad(image, _MARGIN, mode="symmetric")


def _crop(padded: np.ndarray) -> np.ndarray:
    return padded[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
