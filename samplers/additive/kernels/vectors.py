"""The loops over vectors that the kernels stand on. Each runs for the length of its first argument."""

from typing import Any

from numpy.typing import NDArray

from .jit import Floats, inlined, inner
from .lanes import LANES, across, load, repeat, store


@inlined
def dot(left: Floats, right: Floats) -> float:
    sums, stop = repeat(0.0), len(left)
    for start in range(0, stop, LANES):
        sums += load(left, start, stop) * load(right, start, stop)
    return across(sums)


@inlined
def weighted_dot(weight: Floats, left: Floats, right: Floats) -> float:
    sums, stop = repeat(0.0), len(weight)
    for start in range(0, stop, LANES):
        sums += load(weight, start, stop) * load(left, start, stop) * load(right, start, stop)
    return across(sums)


@inlined
def total(values: Floats) -> float:
    sums = repeat(0.0)
    for start in range(0, len(values), LANES):
        sums += load(values, start, len(values))
    return across(sums)


@inlined
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    factors, stop = repeat(factor), len(target)
    for start in range(0, stop, LANES):
        store(target, start, stop, load(target, start, stop) + factors * load(source, start, stop))


@inner
def add_combination(target: Floats, factors: Floats, sources: Floats) -> None:
    """Add each row of `sources` times its factor."""
    stop, stride = len(target), sources.shape[1]
    for start in range(0, stop, LANES):
        sums = load(target, start, stop)
        for index in range(len(sources)):
            sums += repeat(factors[index]) * load(sources, index * stride + start, index * stride + stop)
        store(target, start, stop, sums)


@inlined
def add_product(target: Floats, factor: float, left: Floats, right: Floats) -> None:
    factors, stop = repeat(factor), len(target)
    for start in range(0, stop, LANES):
        product = factors * load(left, start, stop) * load(right, start, stop)
        store(target, start, stop, load(target, start, stop) + product)


@inlined
def copy_into(target: Floats, source: Floats) -> None:
    for start in range(0, len(target), LANES):
        store(target, start, len(target), load(source, start, len(target)))


@inlined
def fill(target: Floats, value: float) -> None:
    for start in range(0, len(target), LANES):
        store(target, start, len(target), repeat(value))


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
