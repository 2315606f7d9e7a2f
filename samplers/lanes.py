"""Sixteen floats as one value in compiled code, which LLVM maps to the vector registers of any processor.

numba vectorises only long, plain loops. Those of the sampler and the denoiser are short, or touch many rows at once.

Lanes take ``+ - * /``, ``min`` and ``max``, with each other and with numbers, and keep the precision of the array that
they came from. Arrays must be C-contiguous, ``start`` is a flat index, and bounds are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .caching import compiled

LANES = 16
_CACHE_LINE = 64
_INDEX = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _Vector(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def _compiled_only(definition: Callable) -> Any:
    return intrinsic(definition)


@_compiled_only
def load(typing_context: Any, array: Any, start: Any, count: Any) -> Any:
    """Read at most ``count`` values. Any other lanes are 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, vector = _address(context, builder, signature, arguments)
        result = cgutils.alloca_once(builder, vector)
        with builder.if_else(_is_full(builder, arguments[2]), likely=True) as (full, partial):
            with full:
                builder.store(builder.load(address, typ=vector, align=1), result)
            with partial:
                operands = address, _INDEX(1), _first(builder, arguments[2]), vector(None)
                builder.store(_call(builder, "masked.load.{}.p0", vector, vector, operands), result)
        return builder.load(result)

    return (_Lanes(array.dtype)(array, types.int64, types.int64), generate) if array.layout == "C" else None


@_compiled_only
def store(typing_context: Any, array: Any, start: Any, count: Any, lanes: Any) -> Any:
    """Write at most ``count`` values."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, vector = _address(context, builder, signature, arguments)
        with builder.if_else(_is_full(builder, arguments[2]), likely=True) as (full, partial):
            with full:
                builder.store(arguments[3], address, align=1)
            with partial:
                operands = arguments[3], address, _INDEX(1), _first(builder, arguments[2])
                _call(builder, "masked.store.{}.p0", vector, ir.VoidType(), operands)

    signature = types.none(array, types.int64, types.int64, _Lanes(array.dtype))
    return (signature, generate) if array.layout == "C" else None


@_compiled_only
def zeros_for(typing_context: Any, array: Any) -> Any:
    """Return zeros of the array's precision."""
    lanes = _Lanes(array.dtype)
    return lanes(array), lambda context, *_: context.get_value_type(lanes)(None)


@_compiled_only
def total(typing_context: Any, lanes: Any) -> Any:
    """Return the sum over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0].type
        operands = vector.element(-0.0), arguments[0]
        return _call(builder, "vector.reduce.fadd.{}", vector, vector.element, operands, fastmath=("reassoc",))

    return lanes.dtype(lanes), generate


@compiled()
def aligned(size, like):
    """Return an empty flat array that starts on a cache line. Writes that straddle two are several times slower."""
    array = np.empty(size + LANES, like.dtype)
    start = -np.int64(array.ctypes.data) % _CACHE_LINE // array.itemsize
    return array[start : start + size]


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    array = signature.args[0]
    vector = context.get_value_type(_Lanes(array.dtype))
    first = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
    return builder.bitcast(first, vector.as_pointer()), vector


def _is_full(builder: Any, count: Any) -> Any:
    return builder.icmp_signed(">=", count, count.type(LANES))


def _first(builder: Any, count: Any) -> Any:
    places = ir.VectorType(_INDEX, LANES)(list(range(LANES)))
    return builder.icmp_signed("<", places, _broadcast(builder, builder.trunc(count, _INDEX)))


def _broadcast(builder: Any, number: Any) -> Any:
    empty = ir.VectorType(number.type, LANES)(None)
    first = builder.insert_element(empty, number, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, LANES)(None))


def _call(builder: Any, name: str, vector: Any, result: Any, operands: tuple, **options: Any) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    name = "llvm." + name.format(f"v{LANES}{vector.element.intrinsic_name}")
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands, **options)


def _define(function: Callable, generate: Callable[[Any, Any, Any], Any]) -> None:
    @type_callable(function)
    def infer(context: Any) -> Callable:
        def result(left: Any, right: Any) -> Any:
            lanes, other = (left, right) if isinstance(left, _Lanes) else (right, left)
            is_defined = isinstance(lanes, _Lanes) and (other == lanes or isinstance(other, types.Number))
            return lanes if is_defined else None

        return result

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = signature.return_type
        left, right = (
            value if kind == lanes else _broadcast(builder, context.cast(builder, value, kind, lanes.dtype))
            for value, kind in zip(arguments, signature.args, strict=True)
        )
        return generate(builder, left, right)

    for kinds in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(function, *kinds)(lower)


def _arithmetic(instruction: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, left, right: getattr(builder, instruction)(left, right, flags=("contract",))


def _extreme(comparison: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, left, right: builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


_define(operator.add, _arithmetic("fadd"))
_define(operator.iadd, _arithmetic("fadd"))
_define(operator.sub, _arithmetic("fsub"))
_define(operator.mul, _arithmetic("fmul"))
_define(operator.truediv, _arithmetic("fdiv"))
_define(min, _extreme("<"))
_define(max, _extreme(">"))
