"""A type for sixteen numbers that the processor handles at once.

The sampler's vectors are short. LLVM's own vectorised loops would spend most of them on checks and on the last few
entries, and take long to compile.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16

_VECTOR, _PLACES = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)
_ALIGNMENT = ir.IntType(32)(8)


class _Lanes(types.Type):
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _broadcast(builder: Any, kind: ir.VectorType, value: Any) -> Any:
    first = builder.insert_element(kind(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


def _window(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any, Any]:
    """The address of a run of entries, whether all lie before the stop, and which do."""
    array, start, stop = arguments[:3]
    data = context.make_array(signature.args[0])(context, builder, array).data
    left = builder.sub(stop, start)
    inside = builder.icmp_signed("<", _PLACES(list(range(LANES))), _broadcast(builder, _PLACES, left))
    address = builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())
    return address, builder.icmp_signed(">=", left, left.type(LANES)), inside


def _is_plain(array: Any) -> bool:
    return array.dtype == types.float64 and array.layout == "C"


@intrinsic
def _load(typing_context: Any, array: Any, start: Any, stop: Any) -> Any:
    def read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, is_full, inside = _window(context, builder, signature, arguments)
        lanes = cgutils.alloca_once(builder, _VECTOR)
        with builder.if_else(is_full) as (full, partial):
            with full:
                builder.store(builder.load(address, align=8), lanes)
            with partial:
                name = f"llvm.masked.load.v{LANES}f64.p0"
                builder.store(_call(builder, name, _VECTOR, address, _ALIGNMENT, inside, _VECTOR(None)), lanes)
        return builder.load(lanes)

    return (_LANES(array, types.int64, types.int64), read) if _is_plain(array) else None


@intrinsic
def _store(typing_context: Any, array: Any, start: Any, stop: Any, lanes: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, is_full, inside = _window(context, builder, signature, arguments)
        with builder.if_else(is_full) as (full, partial):
            with full:
                builder.store(arguments[3], address, align=8)
            with partial:
                name = f"llvm.masked.store.v{LANES}f64.p0"
                _call(builder, name, ir.VoidType(), arguments[3], address, _ALIGNMENT, inside)
        return context.get_dummy_value()

    return (types.none(array, types.int64, types.int64, lanes), write) if _is_plain(array) else None


@intrinsic
def _repeat(typing_context: Any, value: Any) -> Any:
    return _LANES(types.float64), lambda context, builder, signature, given: _broadcast(builder, _VECTOR, given[0])


@intrinsic
def _across(typing_context: Any, lanes: Any) -> Any:
    def add_up(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name, zero = f"llvm.vector.reduce.fadd.v{LANES}f64", ir.DoubleType()(-0.0)
        return _call(builder, name, zero.type, zero, arguments[0], fastmath=("reassoc",))

    return types.float64(lanes), add_up


def _define(operation: Any, instruction: str) -> None:
    def apply(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)

    type_callable(operation)(lambda context: lambda left, right: _LANES if left == right == _LANES else None)
    lower_builtin(operation, _Lanes, _Lanes)(apply)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")

# load(array, start, stop): the entries from `start` on, with zeros from `stop`. They count through all dimensions.
load: Any = _load
# store(array, start, stop, lanes): the reverse, which leaves the entries from `stop` alone.
store: Any = _store
# repeat(value): lanes that all hold one value.
repeat: Any = _repeat
# across(lanes): their sum.
across: Any = _across
