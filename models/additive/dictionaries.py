"""Dictionaries: the functions φ_1, ..., φ_K in which each covariate's effect is expanded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import eval_sh_legendre

from ...samplers.additive.kernels.jit import Floats
from ..arguments import check_count

_GRID = 2049


@dataclass(frozen=True)
class Splines:
    """The default dictionary: x itself, then the smoothest eigenfunctions of the natural cubic spline penalty.

    The first two of these give way to the quadratic and the cubic that they resemble, so that a curve can still bend at
    the ends of its range. Each function is centred, made orthogonal to x and scaled to unit variance on the training
    rows. Beyond the data, a curve carries on the slope that they bear out, ever less surely. A skewed or heavy-tailed
    column is first warped toward even spacing, and has the warped value as its second function. Under a
    `GaussianSlab`, a column in which one value fills most rows is scaled to less than unit variance.

    Parameters
    ----------
    size : int
        The number of functions, K. A column with v distinct values has at most v - 1.
    """

    size: int = 12
    margin = 0.25
    adapts = True

    def __post_init__(self) -> None:
        check_count("size", self.size)

    def tabulate(self) -> Floats:
        """The functions on an even grid from -`margin` to 1 + `margin`, as a (K, grid) array."""
        position = np.linspace(-self.margin, 1 + self.margin, 6 * max(128, 8 * self.size) + 1)
        inside = np.clip(position, 0, 1)
        # With knots everywhere, the eigenfunctions are a free beam's modes: the roots solve cos(w) cosh(w) = 1.
        root = (np.arange(1, self.size)[:, None] + 0.5) * np.pi
        sign = (-1.0) ** np.arange(1, self.size)[:, None]
        root -= sign * 2 * np.exp(-root)

        def modes(t: Floats) -> Floats:
            beam = np.cos(root * t) - np.sin(root * t) + np.exp(-root * t) - sign * np.exp(-root * (1 - t))
            return np.vstack([2 * eval_sh_legendre([[2], [3]], t), beam[2:]], dtype=np.float64)[: self.size - 1]

        slope = (modes(inside + 1e-6) - modes(inside - 1e-6)) / 2e-6
        return np.vstack([position, modes(inside) + slope * (position - inside)])


@dataclass(frozen=True)
class Dictionary:
    """Your own functions of t, which is x mapped linearly from its training range onto [-1, 1].

    They are tabulated at 2,049 points and interpolated linearly, so that a trace needs no code to predict. Each is
    centred on the training rows and not scaled. Beyond the training range they stay flat.

    Parameters
    ----------
    functions : sequence of callables
        Each maps an array of t to an array of the same shape. Order m uses the first m.
    """

    functions: Sequence[Callable[[Floats], Any]]
    margin = 0.0
    adapts = False

    def tabulate(self) -> Floats:
        """The functions on an even grid from -1 to 1, as a (K, grid) array."""
        if len(self.functions) == 0 or not all(map(callable, self.functions)):
            raise ValueError("`dictionary` must have at least one function, and only functions.")
        grid = np.linspace(-1, 1, _GRID)
        rows = [np.asarray(function(grid), dtype=float) for function in self.functions]
        for index, row in enumerate(rows):
            if row.shape != grid.shape or not np.isfinite(row).all():
                raise ValueError(f"Function {index} of `dictionary` must give one finite value for each t in [-1, 1].")
        return np.array(rows)


@dataclass(frozen=True)
class Trigonometric:
    """The paper's dictionary: cos(πt), sin(πt), cos(2πt), sin(2πt), ..., treated as a `Dictionary` is.

    Parameters
    ----------
    size : int
        The number of functions, K.
    """

    size: int = 12
    margin = 0.0
    adapts = False

    def __post_init__(self) -> None:
        check_count("size", self.size)

    def tabulate(self) -> Floats:
        """The functions on an even grid from -1 to 1, as a (K, grid) array."""
        frequency, is_sine = np.divmod(np.arange(self.size)[:, None], 2)
        return np.cos(np.pi * ((frequency + 1) * np.linspace(-1, 1, _GRID) - is_sine / 2))


AnyDictionary = Splines | Trigonometric | Dictionary


def resolve_dictionary(dictionary: Any) -> AnyDictionary:
    if isinstance(dictionary, AnyDictionary):
        return dictionary
    if isinstance(dictionary, list | tuple):
        return Dictionary(dictionary)
    if isinstance(dictionary, str) and dictionary in ("splines", "trigonometric"):
        return Splines() if dictionary == "splines" else Trigonometric()
    raise ValueError(
        "`dictionary` must be 'splines', 'trigonometric', Splines(size), Trigonometric(size) or a list of functions, "
        f"not {dictionary!r}."
    )
