"""The loops over vectors that the kernels stand on. Each runs for the length of its first argument."""

from typing import Any

from numpy.typing import NDArray

from ...lanes import LANES, load, store, zeros_for
from ...lanes import total as across
from .jit import Floats, inlined, inner


@inlined
def dot(left: Floats, right: Floats) -> float:
    sums = zeros_for(left)
    for start in range(0, len(left), LANES):
        sums += load(left, start, len(left) - start) * load(right, start, len(left) - start)
    return across(sums)


@inlined
def weighted_dot(weight: Floats, left: Floats, right: Floats) -> float:
    sums = zeros_for(weight)
    for start in range(0, len(weight), LANES):
        count = len(weight) - start
        sums += load(weight, start, count) * load(left, start, count) * load(right, start, count)
    return across(sums)


@inlined
def total(values: Floats) -> float:
    sums = zeros_for(values)
    for start in range(0, len(values), LANES):
        sums += load(values, start, len(values) - start)
    return across(sums)


@inlined
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    for start in range(0, len(target), LANES):
        count = len(target) - start
        store(target, start, count, load(target, start, count) + factor * load(source, start, count))


@inner
def add_combination(target: Floats, factors: Floats, sources: Floats) -> None:
    """Add each row of `sources` times its factor."""
    for start in range(0, len(target), LANES):
        count = len(target) - start
        sums = load(target, start, count)
        for index in range(len(sources)):
            sums += factors[index] * load(sources, index * sources.shape[1] + start, count)
        store(target, start, count, sums)


@inlined
def add_product(target: Floats, factor: float, left: Floats, right: Floats) -> None:
    for start in range(0, len(target), LANES):
        count = len(target) - start
        product = factor * load(left, start, count) * load(right, start, count)
        store(target, start, count, load(target, start, count) + product)


@inlined
def copy_into(target: Floats, source: Floats) -> None:
    for start in range(0, len(target), LANES):
        store(target, start, len(target) - start, load(source, start, len(target) - start))


@inlined
def fill(target: Floats, value: float) -> None:
    for start in range(0, len(target), LANES):
        store(target, start, len(target) - start, zeros_for(target) + value)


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
