"""Recordings whose noise is not white, each with the truth and the true law of its noise.

The denoiser's constants were chosen on the sets that are not held out. Failures on either kind led to mended rules.
"""

import io
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import fft, ndimage, signal
from skimage import data as photographs
from sklearn.datasets import load_sample_image

from pacbayes.models.denoising.noise import Noise, frequencies

from . import ewa_cases

type Filter = Callable[[np.ndarray], np.ndarray]


class Recording(NamedTuple):
    name: str
    truth: np.ndarray
    y: np.ndarray
    noise: Noise


def _recursive(*coefficients: list[float] | np.ndarray) -> Filter:
    return lambda white: signal.lfilter(*coefficients, white)


def _pink(white: np.ndarray) -> np.ndarray:
    return fft.idct(fft.dct(white) / np.sqrt(np.arange(white.size) / white.size + 1e-3))


def _enlarged(factor: float, order: int) -> Filter:
    def enlarge(white: np.ndarray) -> np.ndarray:
        small = white[tuple(slice(int(side / factor) + 2) for side in white.shape)]
        return ndimage.zoom(small, factor, order=order)[tuple(map(slice, white.shape))]

    return enlarge


def _compressed(white: np.ndarray) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray((128 + 15 * white).round().astype(np.uint8)).save(file, "JPEG", quality=50)
    return np.asarray(Image.open(file), float) - 128


# By whether they are held out, and by dimension.
FILTERS: dict[tuple[bool, int], dict[str, Filter]] = {
    (False, 1): {
        "AR(1), 0.5": _recursive([1], [1, -0.5]),
        "AR(1), 0.8": _recursive([1], [1, -0.8]),
        "AR(1), 0.9": _recursive([1], [1, -0.9]),
        "mean of 5": _recursive(np.ones(5), [1]),
        "Gaussian blur, 2": lambda white: ndimage.gaussian_filter(white, 2),
        "Butterworth, 0.25": _recursive(*signal.butter(4, 0.25)),
        "differenced": _recursive([1, -0.8], [1]),
        "resonant": _recursive([1], [1, -1.2, 0.7]),
        "pink": _pink,
    },
    (True, 1): {
        "AR(1), 0.7": _recursive([1], [1, -0.7]),
        "mean of 8": _recursive(np.ones(8), [1]),
        "ARMA(1, 1)": _recursive([1, 0.5], [1, -0.6]),
        "Chebyshev, 0.4": _recursive(*signal.cheby1(3, 1, 0.4)),
        "resampled, 3": _enlarged(3, 1),
    },
    (False, 2): {
        "Gaussian blur, 0.7": lambda white: ndimage.gaussian_filter(white, 0.7),
        "Gaussian blur, 1.5": lambda white: ndimage.gaussian_filter(white, 1.5),
        "enlarged, 2": _enlarged(2, 3),
        "along rows": _recursive([1], [1, -0.7]),
        "JPEG": _compressed,
    },
    (True, 2): {
        "mean of 3 × 3": lambda white: ndimage.uniform_filter(white, 3),
        "enlarged, 1.5": _enlarged(1.5, 1),
        "uneven blur": lambda white: ndimage.gaussian_filter(white, (1.2, 0.5)),
    },
}
# The level, by position t in [0, 1] and by the signal f scaled to [0, 1].
PROFILES: dict[bool, dict[str, Callable]] = {
    False: {
        "step": lambda t, f: np.where(t < 0.6, 1, 5),
        "ramp": lambda t, f: 1 + 5 * t,
        "wave": lambda t, f: np.exp(np.sin(12 * t)),
        "proportional": lambda t, f: 0.15 + f,
    },
    True: {
        "burst": lambda t, f: np.where(np.abs(t - 0.4) < 0.1, 4, 1),
        "decay": lambda t, f: np.exp(-2.5 * t),
        "bowl": lambda t, f: 0.3 + 5 * (t - 0.5) ** 2,
    },
}
PEAK_COUNTS = {False: (5, 30, 300), True: (10, 100)}


def correlated(ndim: int, held_out: bool, rng: np.random.Generator) -> Iterator[Recording]:
    for label, colour in FILTERS[held_out, ndim].items():
        sample = colour(rng.normal(size=(2**19,) if ndim == 1 else (1024, 1024)))
        spectrum = _spectrum(sample)
        for name, truth, sigma in _truths(ndim, held_out):
            # The start is dropped, since a filter needs time to settle.
            noise = colour(rng.normal(size=np.add(truth.shape, 64)))[(slice(64, None),) * ndim] / sample.std()
            yield Recording(f"{name}, {label}", truth, truth + sigma * noise, Noise("correlated", sigma, spectrum))


def varying(ndim: int, held_out: bool, rng: np.random.Generator) -> Iterator[Recording]:
    for label, profile in PROFILES[held_out].items():
        for name, truth, sigma in _truths(ndim, held_out):
            position = np.indices(truth.shape).sum(axis=0)
            level = profile(position / position.max(), (truth - truth.min()) / np.ptp(truth))
            level = sigma * level / np.sqrt(np.mean(level**2))
            yield Recording(f"{name}, {label}", truth, rng.normal(truth, level), Noise("varying", level))


def poisson(ndim: int, held_out: bool, rng: np.random.Generator) -> Iterator[Recording]:
    for peak in PEAK_COUNTS[held_out]:
        for name, truth, _ in _truths(ndim, held_out):
            rate = peak * (0.02 + (truth - truth.min()) / np.ptp(truth))
            yield Recording(f"{name}, peak {peak}", rate, rng.poisson(rate).astype(float), Noise("poisson", rate**0.5))


def colour_photographs(held_out: bool) -> dict[str, np.ndarray]:
    if held_out:
        images = {name: load_sample_image(f"{name}.jpg") for name in ("china", "flower")}
        images |= {"rocket": photographs.rocket(), "motorcycle": photographs.stereo_motorcycle()[0]}
    else:
        images = {name: getattr(photographs, name)() for name in ("astronaut", "chelsea", "coffee")}
    return {name: np.asarray(image, float) for name, image in images.items()}


def _truths(ndim: int, held_out: bool) -> list[ewa_cases.Case]:
    """Each truth of the white sets once, at its two noise levels in turn. Images are cut to their middle."""
    if ndim == 1:
        tones = [case for case in ewa_cases.demo_signals() if case.name.startswith(("Piece-Reg", "TwoChirp", "LoSine"))]
        cases = ewa_cases.held_out_signals() if held_out else ewa_cases.reference_signals() + tones
    else:
        cases = ewa_cases.held_out_images() if held_out else ewa_cases.reference_images() + ewa_cases.wider_images()
        cases = [case._replace(truth=_middle(case.truth), sigma=case.sigma / 2) for case in cases]
    return [cases[2 * index + index % 2] for index in range(len(cases) // 2)]


def _middle(image: np.ndarray, side: int = 320) -> np.ndarray:
    return image[tuple(slice(max(length - side, 0) // 2, (length + side) // 2) for length in image.shape)]


def _spectrum(sample: np.ndarray) -> np.ndarray:
    """The mean energy of a long sample's cosines, around each frequency of a spectrum."""
    count = frequencies(sample.ndim).size
    energy = fft.dctn(sample) ** 2
    means = energy.reshape([count, len(sample) // count] * sample.ndim).mean(axis=(1, 3)[: sample.ndim])
    return means / means.mean()
