"""The tuned denoiser for images, in units of σ.

Each of two passes aggregates block cosine bases over their shifts, and then pixels with similar surroundings. The
first pass is the pilot that tells the second which coefficients hold signal.

The constants minimise the mean log error over photographs at several noise levels.
"""

from collections.abc import Iterator

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from .noise import UnitNoise, frequencies, power_responses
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
# Correlated noise leaves more in a pilot, so distances are divided by its strongest variance to this power.
_SIMILARITY_EXPONENT = 0.5


def denoise_images(images: list[np.ndarray], noises: list[UnitNoise]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the estimate of each centred channel, and the variance of its error.

    Pixels are similar when they are so in all the channels, so that an edge in one sharpens the others.
    """
    powers = [noise.strongest**_SIMILARITY_EXPONENT * (1 if noise.power is None else noise.power) for noise in noises]
    pilots = average_similar(list(map(_first_pass, images, noises, strict=True)), powers, _FIRST_SIMILARITY)
    seconds, variances = zip(*map(_second_pass, images, pilots, noises, strict=True), strict=True)
    estimates = average_similar(list(seconds), powers, _SECOND_SIMILARITY)
    return list(zip(estimates, variances, strict=True))


def _first_pass(image: np.ndarray, noise: UnitNoise) -> np.ndarray:
    blocks, padded = _Blocks(_FIRST_BLOCK, image.dtype, noise), _pad(image)
    neighbours = uniform_filter1d(np.eye(_FIRST_BLOCK, dtype=image.dtype), 3, axis=0)
    total, mass = np.zeros((2, *padded.shape), image.dtype)
    for region in blocks.tilings(image.shape):
        coefficients, variances = _per_block(blocks.cosines, padded[region]), blocks.variances(region)
        energy = coefficients**2 if variances is None else coefficients**2 / variances
        energy[blocks.means] = 1
        # Beyond the cap the coefficient is kept to rounding, and the power could overflow.
        odds = np.minimum(_per_block(neighbours, energy) / _THRESHOLD, 1e3) ** _STEEPNESS
        weight = blocks.taper(np.ones_like(odds[blocks.means]))
        total[region] += weight * _per_block(blocks.cosines.T, blocks.inclusion(odds) * coefficients)
        mass[region] += weight
    return _crop(total) / _crop(mass)


def _second_pass(image: np.ndarray, pilot: np.ndarray, noise: UnitNoise) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of all blocks, each weighted by its precision, and the variance of a typical block there."""
    padded, guide = _pad(image), _pad(pilot)
    total, mass = np.zeros((2, *padded.shape), image.dtype)
    for size, prior in _SECOND_BLOCKS.items():
        blocks = _Blocks(size, image.dtype, noise)
        for region in blocks.tilings(image.shape):
            odds, variances = _per_block(blocks.cosines, guide[region]) ** 2 / _HALF_ENERGY, blocks.variances(region)
            kept = blocks.inclusion(odds if variances is None else odds / variances)
            weight = blocks.taper(prior / blocks.average(kept**2 if variances is None else kept**2 * variances))
            total[region] += weight * _per_block(blocks.cosines.T, kept * _per_block(blocks.cosines, padded[region]))
            mass[region] += weight
    return _crop(total) / _crop(mass), _SHIFTS * sum(_SECOND_BLOCKS.values()) / _crop(mass)


class _Blocks:
    """The cosine basis on square blocks."""

    def __init__(self, size: int, dtype: np.dtype, noise: UnitNoise):
        self.size = size
        self.cosines = np.asarray(fft.dct(np.eye(size, dtype=dtype), axis=0, norm="ortho"))
        self.means = np.s_[::size, ::size]
        self._window = np.sqrt(np.sin(np.pi * (np.arange(size, dtype=dtype)[:, None] + 0.5) / size))
        self._power, self._spectrum = None if noise.power is None else _pad(noise.power), noise.spectrum
        self._block_variances = np.ones((size, size), dtype)
        if noise.spectrum is not None:
            responses = power_responses(self.cosines, frequencies(2)) / len(noise.spectrum)
            self._block_variances[:] = responses @ noise.spectrum @ responses.T

    def variances(self, region: tuple[slice, ...]) -> np.ndarray | None:
        """Return the variance of the noise in each coefficient, or None for 1."""
        if self._power is not None:
            return np.kron(self.average(self._power[region]), self._block_variances)
        counts = [(side.stop - side.start) // self.size for side in region]
        return None if self._spectrum is None else np.tile(self._block_variances, counts)

    def average(self, values: np.ndarray) -> np.ndarray:
        return _per_block(np.full((1, self.size), 1 / self.size, values.dtype), values)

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
