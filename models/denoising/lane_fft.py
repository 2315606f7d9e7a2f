"""Fourier transforms of real sequences, one in each lane. SciPy's are several times slower on many short ones.

A sequence's even and odd samples are the real and imaginary parts of a complex one of half the length.
"""

import numpy as np

from ...samplers.caching import compiled
from ...samplers.lanes import LANES, load, store

# One complex value of every lane: the real parts, then the imaginary ones.
ROW = 2 * LANES


def fft_plan(width: int, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """Return the two parts of each exp(−2πik/width), and where `transform` leaves each frequency up to width/2."""
    angles, reversed_bits = 2 * np.pi * np.arange(width) / width, np.zeros(1, np.int64)
    while reversed_bits.size < width // 2:
        reversed_bits = np.concatenate([2 * reversed_bits, 2 * reversed_bits + 1])
    return np.column_stack([np.cos(angles), -np.sin(angles)]).astype(dtype), ROW * np.append(reversed_bits, 0)


@compiled()
def transform(work, turns, is_inverse):
    """Transform the rows in place and unscaled, by decimation in frequency with radix 4."""
    # Exchanging the two parts on the way in and out gives the inverse.
    re, im = (LANES, 0) if is_inverse else (0, LANES)
    span, stride = work.size, 2
    while span >= 4 * ROW:
        quarter = span // 4
        for block in range(0, work.size, span):
            for row in range(quarter // ROW):
                a = block + row * ROW
                b, c, d = a + quarter, a + 2 * quarter, a + 3 * quarter
                ar, ai = load(work, a + re, LANES), load(work, a + im, LANES)
                br, bi = load(work, b + re, LANES), load(work, b + im, LANES)
                cr, ci = load(work, c + re, LANES), load(work, c + im, LANES)
                dr, di = load(work, d + re, LANES), load(work, d + im, LANES)
                ar, ai, cr, ci = ar + cr, ai + ci, ar - cr, ai - ci
                br, bi, dr, di = br + dr, bi + di, bi - di, dr - br
                store(work, a + re, LANES, ar + br)
                store(work, a + im, LANES, ai + bi)
                _store_turned(work, b + re, b + im, ar - br, ai - bi, turns, 2 * row * stride)
                _store_turned(work, c + re, c + im, cr + dr, ci + di, turns, row * stride)
                _store_turned(work, d + re, d + im, cr - dr, ci - di, turns, 3 * row * stride)
        span, stride = quarter, 4 * stride
    if span > ROW:
        for block in range(0, work.size, span):
            for place in (block, block + LANES):
                first, second = load(work, place, LANES), load(work, place + ROW, LANES)
                store(work, place, LANES, first + second)
                store(work, place + ROW, LANES, first - second)


@compiled(forceinline=True)
def mix_mirrored(value, mirrored, cosine, sine):
    """Pass between the spectra of the real and the complex sequence, from their values at k and at width/2 − k.

    The factor cosine + i·sine is −i·exp(−2πik/width) on the way to the real one's, and its conjugate on the way back.
    """
    real, imaginary = value[0] - mirrored[0], value[1] + mirrored[1]
    return (
        0.5 * (value[0] + mirrored[0] + cosine * real - sine * imaginary),
        0.5 * (value[1] - mirrored[1] + cosine * imaginary + sine * real),
    )


@compiled(forceinline=True)
def _store_turned(work, real_place, imaginary_place, real, imaginary, turns, turn):
    cosine, sine = turns[np.uint64(turn), 0], turns[np.uint64(turn), 1]
    store(work, real_place, LANES, real * cosine - imaginary * sine)
    store(work, imaginary_place, LANES, real * sine + imaginary * cosine)
