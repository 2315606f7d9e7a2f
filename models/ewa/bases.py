"""Orthonormal bases for signals and images of any size. Coefficients have the shape of the signal."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
import pywt
from numpy.typing import ArrayLike
from pywt import Wavelet, wavelist  # pyright: ignore[reportAttributeAccessIssue]
from scipy import fft

# PyWavelets tabulates some filters to about twelve digits, and a float32 matrix has seven.
_ORTHONORMAL_TOLERANCE = 1e-6


class Basis(Protocol):
    name: str

    def analyze(self, signal: np.ndarray) -> np.ndarray: ...

    def synthesize(self, coefficients: np.ndarray) -> np.ndarray: ...


class Identity:
    name = "identity"

    def analyze(self, signal: np.ndarray) -> np.ndarray:
        return signal

    def synthesize(self, coefficients: np.ndarray) -> np.ndarray:
        return coefficients


class Cosines:
    name = "dct"

    def analyze(self, signal: np.ndarray) -> np.ndarray:
        return np.asarray(fft.dctn(signal, norm="ortho"))

    def synthesize(self, coefficients: np.ndarray) -> np.ndarray:
        return np.asarray(fft.idctn(coefficients, norm="ortho"))


class Columns:
    """The columns of an orthonormal matrix."""

    name = "matrix"

    def __init__(self, matrix: ArrayLike, n: int):
        self._matrix = np.array(matrix, dtype=float)
        if self._matrix.shape != (n, n):
            raise ValueError(f"A basis matrix for this y must have shape ({n}, {n}), not {self._matrix.shape}.")
        if not np.allclose(self._matrix.T @ self._matrix, np.eye(n), rtol=0, atol=_ORTHONORMAL_TOLERANCE):
            raise ValueError("The columns of the basis are not orthonormal. np.linalg.qr(basis).Q makes them so.")

    def analyze(self, signal: np.ndarray) -> np.ndarray:
        return (signal.ravel() @ self._matrix).reshape(signal.shape)

    def synthesize(self, coefficients: np.ndarray) -> np.ndarray:
        return (self._matrix @ coefficients.ravel()).reshape(coefficients.shape)


class Wavelets:
    """Periodic wavelets to full depth, coarse to fine along each axis. The first atom is the constant.

    Padding an odd length would lose orthonormality, so its last sample is set aside as a coefficient instead.
    """

    def __init__(self, wavelet: str | Wavelet, shape: tuple[int, ...]):
        self._wavelet = _orthogonal_wavelet(wavelet)
        self.name = self._wavelet.name
        self._steps = list(_halvings(shape))
        # The set-aside samples spread a constant over several coefficients; one reflection gathers it in the first.
        mirror = self._cascade(np.full(shape, np.prod(shape) ** -0.5))
        mirror.flat[0] += 1
        self._mirror = mirror * np.sqrt(2) / np.linalg.norm(mirror)

    def analyze(self, signal: np.ndarray) -> np.ndarray:
        coefficients = self._reflect(self._cascade(signal))
        coefficients.flat[0] *= -1
        return coefficients

    def synthesize(self, coefficients: np.ndarray) -> np.ndarray:
        signal = coefficients.copy()
        signal.flat[0] *= -1
        signal = self._reflect(signal)
        for corner, axis in reversed(self._steps):
            smooth, detail = np.split(signal[corner], 2, axis)
            signal[corner] = pywt.idwt(smooth, detail, self._wavelet, "periodization", axis)
        return signal

    def _cascade(self, signal: np.ndarray) -> np.ndarray:
        coefficients = signal.copy()
        for corner, axis in self._steps:
            halves = pywt.dwt(coefficients[corner], self._wavelet, "periodization", axis)
            coefficients[corner] = np.concatenate(halves, axis)
        return coefficients

    def _reflect(self, coefficients: np.ndarray) -> np.ndarray:
        return coefficients - self._mirror * np.vdot(self._mirror, coefficients)


def _halvings(shape: tuple[int, ...]) -> Iterator[tuple[tuple[slice, ...], int]]:
    """Yield, for each step of the transform, the corner of the array that it halves and the axis."""
    while max(shape) > 1:
        for axis, length in enumerate(shape):
            if length > 1:
                yield tuple(map(slice, (*shape[:axis], length - length % 2, *shape[axis + 1 :]))), axis
        shape = tuple(max(length // 2, 1) for length in shape)


def _orthogonal_wavelet(basis: str | Wavelet) -> Wavelet:
    if isinstance(basis, str) and basis not in wavelist(kind="discrete"):
        raise ValueError(f"Unknown basis {basis!r}. Use 'identity', 'dct', a wavelet such as 'sym8', or a matrix.")
    wavelet: Any = Wavelet(basis) if isinstance(basis, str) else basis
    taps = np.array(wavelet.dec_lo)
    overlaps = np.correlate(taps, taps, "full")[taps.size - 1 :: 2]
    is_dual = np.allclose(taps[::-1], wavelet.rec_lo)
    if not (is_dual and np.allclose(overlaps, np.eye(1, overlaps.size), rtol=0, atol=_ORTHONORMAL_TOLERANCE)):
        raise ValueError(
            f"The wavelet {wavelet.name!r} is not orthogonal, so its coefficients would not have independent noise. "
            "Use 'haar' or one of the 'db', 'sym' and 'coif' families."
        )
    return wavelet


def as_basis(basis: object, shape: tuple[int, ...]) -> Basis:
    """Return the basis that a name, a wavelet or a matrix stands for."""
    if not isinstance(basis, str | Wavelet):
        return Columns(np.asarray(basis), int(np.prod(shape)))
    if basis == "identity":
        return Identity()
    return Cosines() if basis == "dct" else Wavelets(basis, shape)


def wavelet_tree(shape: int | tuple[int, ...]) -> np.ndarray:
    """Return the parent of each wavelet coefficient, for `MarkovTree`.

    Parameters
    ----------
    shape : int or tuple of int
        The shape of the signal or image.

    Returns
    -------
    ndarray of shape (n,)
        The coefficient at the same place one scale coarser. The constant, at index 0, is the root.
    """
    lengths = tuple(np.atleast_1d(shape))
    parent = np.ravel_multi_index(tuple(np.indices(lengths) // 2), lengths).ravel()
    parent[0] = -1
    return parent
