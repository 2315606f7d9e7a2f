"""How the kernels are compiled, and the vector loops that they stand on."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray

from ...caching import cached_njit
from .linking import LinkOnlyCompiler

# Under PyMC's logger, so that it shows and is silenced along with PyMC's own messages.
logger = logging.getLogger("pymc.pacbayes")

KERNELS = Path(__file__).parent

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_LINKED: dict[str, Any] = _OPTIONS | {"pipeline_class": LinkOnlyCompiler}
# Inner functions allocate nothing, so they can do without reference counts, which would cost more than their work.
_INNER: dict[str, Any] = _LINKED | {"_nrt": False}


class _CompileNotice(event.Listener):
    """Says why a first fit is slow. numba sends the event only when its disk cache has no entry."""

    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"].py_func.__name__ == "run_sweeps":
            logger.info("pacbayes is compiling its sampler. This takes about half a minute, once per installation.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def entry[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It is cached on disk and lets other threads run."""
    return cached_njit(function, KERNELS, nogil=True, **_OPTIONS)


def inner[F: Callable[..., Any]](function: F) -> F:
    """Compile a function into the compiled functions that call it."""
    return cast(F, register_jitable(fastmath={"contract"}, **_INNER)(function))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Like `inner`, for a function so small that a call would cost more than its body."""
    return cast(F, register_jitable(fastmath={"contract"}, forceinline=True, **_INNER)(function))


def allocating[F: Callable[..., Any]](function: F) -> F:
    """Like `inner`, for a function that makes arrays."""
    return cast(F, register_jitable(**_LINKED)(function))


_summed = register_jitable(fastmath={"contract", "reassoc"}, forceinline=True, **_INNER)


@_summed
def dot(left: Floats, right: Floats) -> float:
    result = 0.0
    for i in range(len(left)):
        result += left[i] * right[i]
    return result


@_summed
def weighted_dot(weight: Floats, left: Floats, right: Floats) -> float:
    result = 0.0
    for i in range(len(weight)):
        result += weight[i] * left[i] * right[i]
    return result


@_summed
def total(values: NDArray[Any]) -> float:
    result = 0.0
    for i in range(len(values)):
        result += values[i]
    return result


@inlined
def add_multiple(target: NDArray[Any], factor: Any, source: NDArray[Any]) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@inlined
def copy_into(target: NDArray[Any], source: NDArray[Any]) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@inlined
def count_up_to(ordered: NDArray[Any], value: Any) -> int:
    """How many of some sorted values are at most `value`."""
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def find_sorted(ordered: NDArray[Any], value: Any) -> int:
    """A value's place among some sorted ones, or -1."""
    place = count_up_to(ordered, value) - 1
    return place if place >= 0 and ordered[place] == value else -1
