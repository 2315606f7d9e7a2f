"""Aggregation of nearby pixels, with exponential weights on the distance between their patches (non-local means)."""

from typing import Any, NamedTuple

import numpy as np

from ...samplers.caching import compiled

# Rows are handled in strips of about this many pixels, which stay in the processor's cache.
_STRIP_PIXELS = 2**15
# The sum of squared differences is divided by the number of channels to this power.
_CHANNEL_EXPONENT = 0.3


class Similarity(NamedTuple):
    """Two 3 × 3 patches r ≤ ``radius`` apart, with mean squared difference d, have the weight
    exp(−d (1 + r·cooling)/temperature). Each pixel moves a ``share`` of the way to the weighted mean.
    """

    radius: int
    temperature: float
    cooling: float
    share: float


def average_similar(channels: list[np.ndarray], powers: list[Any], similarity: Similarity) -> list[np.ndarray]:
    """Average similar pixels. Two pixels have the mean weight of the nine pairs of patches that contain them.

    Squared differences are divided by each channel's power of noise, a number or an image, and summed over channels.
    """
    radius = similarity.radius
    rows, columns = np.mgrid[: radius + 1, -radius : radius + 1].reshape(2, -1)
    squared_distance = rows**2 + columns**2
    # Each pair is met once. Far pixels are so many that every other one is enough.
    used = ((rows > 0) | (columns > 0)) & (squared_distance <= radius**2 + 1)
    used &= (squared_distance <= 10) | ((rows + columns) % 2 == 0)

    margin = radius + 2
    images = np.array(channels)
    precisions = np.array([np.full_like(images[0], 1 / power / len(images) ** _CHANNEL_EXPONENT) for power in powers])
    padded, precisions = (np.pad(a, [(0, 0), (margin,) * 2, (margin,) * 2], "symmetric") for a in (images, precisions))
    width, flat = padded.shape[2], (len(images), -1)
    coldness = (1 + similarity.cooling * np.sqrt(squared_distance[used])) / similarity.temperature
    offsets = (rows * width + columns)[used]
    means = _weighted_means(
        padded.reshape(flat), precisions.reshape(flat), width, offsets, coldness.astype(images.dtype)
    )
    return list(images + similarity.share * (means.reshape(padded.shape)[:, margin:-margin, margin:-margin] - images))


@compiled(fastmath=True, error_model="numpy")
def _weighted_means(images, precisions, width, offsets, coldness):
    """Work on flattened images: what wraps from one row to the next only spoils the margins."""
    channels, size = images.shape
    totals, masses = images.copy(), np.ones(size, images.dtype)
    halo = 2 * (width + 1)
    strip = max(_STRIP_PIXELS, 8 * halo)
    weights, scratch = np.empty(strip + 2 * halo, images.dtype), np.empty(strip + 2 * halo, images.dtype)
    for start in range(halo, size - halo, strip):
        for index, offset in enumerate(offsets):
            length = min(strip, size - halo - offset - start)
            if length <= 0:
                continue
            for channel in range(channels):
                here, there = images[channel, start - halo :], images[channel, start - halo + offset :]
                precision = precisions[channel, start - halo :]
                for pixel in range(length + 2 * halo):
                    distance = (here[pixel] - there[pixel]) ** 2 * precision[pixel] * coldness[index]
                    weights[pixel] = weights[pixel] + distance if channel else distance
            _patch_means(weights, scratch, length + halo, width)
            for pixel in range(length + halo):
                # (1 − x/8)⁸ stands in for exp(−x), which does not vectorise.
                weights[pixel] = max(np.float32(1) - weights[pixel] * np.float32(1 / 8), np.float32(0)) ** 8
            _patch_means(weights, scratch, length, width)
            for target, source in ((start, start + offset), (start + offset, start)):
                _accumulate(totals[0, target:], masses[target:], weights[:length], images[0, source:])
                for channel in range(1, channels):
                    _accumulate(totals[channel, target:], scratch, weights[:length], images[channel, source:])
    return totals / masses


@compiled()
def _patch_means(image, scratch, length, width):
    """Overwrite the first ``length`` pixels by the means of the patches whose top left corners they are."""
    _means_of_three(image, scratch[: length + 2], width)
    _means_of_three(scratch, image[:length], 1)


@compiled(fastmath=True)
def _means_of_three(source, target, step):
    second, third = source[step:], source[2 * step :]
    for pixel in range(target.size):
        target[pixel] = (source[pixel] + second[pixel] + third[pixel]) * np.float32(1 / 3)


@compiled(fastmath=True)
def _accumulate(totals, masses, weights, values):
    for pixel in range(weights.size):
        totals[pixel] += weights[pixel] * values[pixel]
        masses[pixel] += weights[pixel]
