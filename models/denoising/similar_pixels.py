"""Aggregation of nearby pixels, with exponential weights on the distance between their patches (non-local means)."""

from typing import NamedTuple

import numba
import numpy as np

# Rows are handled in strips of about this many pixels, which stay in the processor's cache.
_STRIP_PIXELS = 2**15


class Similarity(NamedTuple):
    """Two 3 × 3 patches r ≤ ``radius`` apart, with mean squared difference d, have the weight
    exp(−d (1 + r·cooling)/temperature). Each pixel moves a ``share`` of the way to the weighted mean.
    """

    radius: int
    temperature: float
    cooling: float
    share: float


def average_similar(image: np.ndarray, similarity: Similarity) -> np.ndarray:
    """Average similar pixels. Two pixels have the mean weight of the nine pairs of patches that contain them."""
    radius = similarity.radius
    rows, columns = np.mgrid[: radius + 1, -radius : radius + 1].reshape(2, -1)
    squared_distance = rows**2 + columns**2
    # Each pair is met once. Far pixels are so many that every other one is enough.
    used = ((rows > 0) | (columns > 0)) & (squared_distance <= radius**2 + 1)
    used &= (squared_distance <= 10) | ((rows + columns) % 2 == 0)

    margin = radius + 2
    padded = np.pad(image, margin, mode="symmetric")
    width = padded.shape[1]
    coldness = ((1 + similarity.cooling * np.sqrt(squared_distance[used])) / similarity.temperature).astype(image.dtype)
    means = _weighted_means(padded.ravel(), width, (rows * width + columns)[used], coldness)
    return image + similarity.share * (means.reshape(padded.shape)[margin:-margin, margin:-margin] - image)


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _weighted_means(image, width, offsets, coldness):
    """Work on the flattened image: what wraps from one row to the next only spoils the margins."""
    totals, masses = image.copy(), np.ones_like(image)
    halo = 2 * (width + 1)
    strip = max(_STRIP_PIXELS, 8 * halo)
    weights, scratch = np.empty(strip + 2 * halo, image.dtype), np.empty(strip + 2 * halo, image.dtype)
    for start in range(halo, image.size - halo, strip):
        for index, offset in enumerate(offsets):
            length = min(strip, image.size - halo - offset - start)
            if length <= 0:
                continue
            here, there = image[start - halo :], image[start - halo + offset :]
            for pixel in range(length + 2 * halo):
                weights[pixel] = (here[pixel] - there[pixel]) ** 2 * coldness[index]
            _patch_means(weights, scratch, length + halo, width)
            for pixel in range(length + halo):
                # (1 − x/8)⁸ stands in for exp(−x), which does not vectorise.
                weights[pixel] = max(np.float32(1) - weights[pixel] * np.float32(1 / 8), np.float32(0)) ** 8
            _patch_means(weights, scratch, length, width)
            _accumulate(totals[start:], masses[start:], weights[:length], image[start + offset :])
            _accumulate(totals[start + offset :], masses[start + offset :], weights[:length], image[start:])
    return totals / masses


@numba.njit(cache=True)
def _patch_means(image, scratch, length, width):
    """Overwrite the first ``length`` pixels by the means of the patches whose top left corners they are."""
    _means_of_three(image, scratch[: length + 2], width)
    _means_of_three(scratch, image[:length], 1)


@numba.njit(cache=True, fastmath=True)
def _means_of_three(source, target, step):
    second, third = source[step:], source[2 * step :]
    for pixel in range(target.size):
        target[pixel] = (source[pixel] + second[pixel] + third[pixel]) * np.float32(1 / 3)


@numba.njit(cache=True, fastmath=True)
def _accumulate(totals, masses, weights, values):
    for pixel in range(weights.size):
        totals[pixel] += weights[pixel] * values[pixel]
        masses[pixel] += weights[pixel]
