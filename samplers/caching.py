"""numba's disk cache, made safe against upgrades and against folders that cannot be written."""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba


@cache
def source_digest(*sources: Path) -> int:
    """A checksum of some Python files, of those in some folders, and of the vector type that any of them may use."""
    sources = (*sources, Path(__file__).with_name("lanes.py"))
    files = [file for source in sources for file in (sorted(source.glob("*.py")) if source.is_dir() else [source])]
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


def cached_njit[F: Callable[..., Any]](function: F, callees: Path | None = None, **options: Any) -> F:
    """Compile a function with a disk cache. `callees` is the folder of the code that it calls, by default its own.

    numba notices changes only in the function's own file, so the name under which it is cached carries the digest.
    """
    file = Path(inspect.getfile(function))
    function.__qualname__ += f"_{source_digest(file, callees or file.parent):08x}"
    dispatcher: Any = numba.njit(**options)(function)
    # With no folder to write to, each process compiles afresh.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(F, dispatcher)


def compiled[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """`cached_njit` as a decorator, with numba's options."""
    return lambda function: cached_njit(function, **options)
