"""Run the tuned denoisers on data of any size, in tiles that keep their memory bounded."""

from itertools import pairwise, product

import numpy as np
from scipy import fft

from .image_denoiser import denoise_images
from .noise import Noise, UnitNoise
from .signal_denoiser import denoise_signal

# By dimension: the side and overlap of the tiles, and the number that their lengths are multiples of where they can
# be. Wavelets and cosines are fastest on a signal whose length halves many times.
_TILES = {1: (2**15 - 2**11, 2**10, 2**11), 2: (640, 40, 1)}
# Blocks on a narrower image would hold mostly its reflections, whose noise looks like signal.
NARROWEST_IMAGE = 8
# No sample's level counts as less than this share of σ.
_LEAST_LEVEL = 1e-4


def denoise_tuned(channels: np.ndarray, noises: list[Noise]) -> tuple[np.ndarray, np.ndarray]:
    """Return the estimate and its standard error. ``channels`` has shape (channels, n) or (channels, rows, columns)."""
    if channels.ndim == 2 or min(channels.shape[1:]) >= NARROWEST_IMAGE:
        return _by_tiles(channels, noises)
    estimates, errors = np.stack(list(map(_denoise_strip, channels, noises, strict=True)), axis=1)
    return estimates, errors


def _denoise_strip(strip: np.ndarray, noise: Noise) -> tuple[np.ndarray, np.ndarray]:
    """Cosines across a strip turn it into a few signals with independent noise."""
    across = int(np.argmin(strip.shape))
    cosines = np.asarray(fft.dct(np.eye(strip.shape[across]), axis=0, norm="ortho"))
    levels = np.sqrt(cosines**2 @ np.moveaxis(noise.level, across, 0) ** 2) if np.ndim(noise.level) else None
    noises = [noise._replace(level=noise.level if levels is None else levels[row]) for row in range(len(cosines))]
    estimates, errors = _by_tiles(cosines @ np.moveaxis(strip, across, 0), noises)
    return np.moveaxis(cosines.T @ estimates, 0, across), np.moveaxis(np.sqrt(cosines.T**2 @ errors**2), 0, across)


def _by_tiles(channels: np.ndarray, noises: list[Noise]) -> tuple[np.ndarray, np.ndarray]:
    shape = channels.shape[1:]
    estimates, errors = np.empty(channels.shape), np.empty(channels.shape)
    least = [_LEAST_LEVEL * noise.sigma for noise in noises]
    for pieces in product(*(_pieces(length, *_TILES[len(shape)]) for length in shape)):
        core, tile, core_in_tile = zip(*pieces, strict=True)
        local = [noise.within(tile) for noise in noises]
        centres = [channel[tile].mean() for channel in channels]
        sigmas = [max(noise.sigma, floor) for noise, floor in zip(local, least, strict=True)]
        scaled = [(channel[tile] - centres[index]) / sigmas[index] for index, channel in enumerate(channels)]
        # Single precision is twice as fast, and enough until its rounding nears the noise.
        dtype = np.float32 if max(np.abs(values).max() for values in scaled) < 1e4 else np.float64
        scaled = [values.astype(dtype) for values in scaled]
        units = [_in_units(noise, sigma, dtype) for noise, sigma in zip(local, sigmas, strict=True)]
        results = map(denoise_signal, scaled, units, strict=True) if len(shape) == 1 else denoise_images(scaled, units)
        for index, (estimate, variance) in enumerate(results):
            estimates[index][core] = centres[index] + sigmas[index] * estimate[core_in_tile].astype(float)
            errors[index][core] = sigmas[index] * np.sqrt(variance[core_in_tile], dtype=float)
    return estimates, errors


def _in_units(noise: Noise, sigma: float, dtype: type) -> UnitNoise:
    power = (np.maximum(noise.level / sigma, _LEAST_LEVEL) ** 2).astype(dtype) if np.ndim(noise.level) else None
    return UnitNoise(power, noise.spectrum)


def _pieces(length: int, side: int, overlap: int, multiple: int) -> list[tuple[slice, slice, slice]]:
    """Cut an axis evenly. Return each piece, the piece with its overlaps, and the first as a part of the second."""
    edges = np.linspace(0, length, -(-length // side) + 1).astype(int)
    pieces = []
    for start, stop in pairwise(edges):
        first, last = max(start - overlap, 0), min(stop + overlap, length)
        last = min(last + (first - last) % multiple, length)
        first = max(first - (first - last) % multiple, 0)
        pieces.append((slice(start, stop), slice(first, last), slice(start - first, stop - first)))
    return pieces
