"""How the kernels are compiled."""

import gc
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from ...caching import cached_njit
from .linking import LINK_ONLY, OPTIMIZED_ONCE, VECTORIZED, link_into_callers, link_on_first_call

# Under PyMC's logger, so that it shows and is silenced along with PyMC's own messages.
logger = logging.getLogger("pymc.pacbayes")

KERNELS = Path(__file__).parent

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "fastmath": {"contract"},
    "forceinline": False,
    "_nrt": True,
    "pipeline_class": OPTIMIZED_ONCE,
}
# Most kernels allocate nothing, so they can do without reference counts, which would cost more than their work.
_INNER: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}
_RESULTS = {float: numba.float64, int: numba.int64, bool: numba.boolean, None: numba.none, Floats: numba.float64[::1]}


class _Compiling(event.Listener):
    """Says why a first fit is slow, and shortens the wait. numba sends the event only if its disk cache misses."""

    paused_for: Any = None

    def on_start(self, event: Any) -> None:
        function = event.data["dispatcher"].py_func
        if function.__name__ == "run_sweeps":
            logger.info("pacbayes is compiling its sampler. This takes about 20 seconds, once per installation.")
        # The compiler makes millions of objects, and each full collection would walk all of PyMC's too.
        if gc.isenabled() and str(function.__module__).startswith("pacbayes."):
            gc.disable()
            self.paused_for = function

    def on_end(self, event: Any) -> None:
        if event.data["dispatcher"].py_func is self.paused_for:
            self.paused_for = None
            gc.enable()


event.register("numba:compile", _Compiling())


def entry[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It is cached on disk and lets other threads run."""
    return cached_njit(function, KERNELS, nogil=True, **_OPTIONS)


def _linked[F: Callable[..., Any]](function: F, **options: Any) -> F:
    link_into_callers(function, numba.njit(**_INNER | {"pipeline_class": LINK_ONLY} | options)(function))
    return function


def inner[F: Callable[..., Any]](function: F) -> F:
    """Compile a function into the compiled functions that call it."""
    return _linked(function)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Like `inner`, for a function so small that a call would cost more than its body."""
    return _linked(function, forceinline=True)


def allocating[F: Callable[..., Any]](function: F) -> F:
    """Like `inner`, for a function that makes arrays."""
    return _linked(function, _nrt=True)


def deferred[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Compile a function apart from its callers, when one of them first reaches it. It is cached on disk.

    It suits one that has several callers, or that only some fits need. Its result must be annotated.
    """
    result = _RESULTS[inspect.get_annotations(function)["return"]]
    link_on_first_call(function, cached_njit(function, KERNELS, **_INNER | options), result)
    return function


def deferred_loop[F: Callable[..., Any]](function: F) -> F:
    """Like `deferred`, for a loop over the rows that LLVM should vectorise."""
    return deferred(function, pipeline_class=VECTORIZED)


def deferred_sum[F: Callable[..., Any]](function: F) -> F:
    """Like `deferred_loop`, for a sum that may be taken in any order."""
    return deferred(function, pipeline_class=VECTORIZED, fastmath={"contract", "reassoc", "nsz"})


def deferred_allocating[F: Callable[..., Any]](function: F) -> F:
    """Like `deferred`, for a function that makes arrays."""
    return deferred(function, _nrt=True)
