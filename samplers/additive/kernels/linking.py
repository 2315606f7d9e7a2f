"""Compile each piece of code once, and only when a fit first runs it.

numba optimises every function together with all that it calls, and compiles it again for each caller whose options
differ. The sampler's calls go ten levels deep, and most fits need only some of its branches.
"""

import ctypes
import pickle
import zlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, codegen, compiler, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

_DEFERRED: dict[str, Any] = {}
_INTERRUPTED, _FAILED = range(2)
_ERRORS = {_INTERRUPTED: [KeyboardInterrupt], _FAILED: [RuntimeError, "A kernel failed to compile, as shown above."]}


class _OptimizedOnce(codegen.JITCodeLibrary):
    """One run of LLVM's optimiser in place of numba's three."""

    vectorizes = False

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            # numba names a Python wrapper for its function. It only unpacks arguments, at great length.
            if function.name.startswith("_ZN7cpython") and not function.is_declaration:
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
        options = binding.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = options.loop_unrolling = options.loop_interleaving = self.vectorizes
        # Only an innermost loop is vectorised, so a first run unrolls the short ones inside it.
        for _ in range(1 + self.vectorizes):
            builder = binding.create_pass_builder(self._codegen._tm, options)
            builder.getModulePassManager().run(self._final_module, builder)


class _Vectorized(_OptimizedOnce):
    vectorizes = True


class _LinkOnly(_OptimizedOnce):
    """For a function that only compiled code calls. The outermost caller optimises it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """With no machine code, there is nowhere to record the function's Python environment, which it never uses."""
        return SimpleNamespace(set_env=lambda name, environment: None)


def _pipeline(library_class: Any) -> Any:
    class Compiler(compiler.Compiler):
        def __init__(self, typing_context: Any, target_context: Any, library: Any, *arguments: Any) -> None:
            own = library_class(target_context.codegen(), "kernel")
            own.enable_object_caching()
            super().__init__(typing_context, target_context, own, *arguments)

    return Compiler


# Values of numba's option ``pipeline_class``.
OPTIMIZED_ONCE, VECTORIZED, LINK_ONLY = map(_pipeline, (_OptimizedOnce, _Vectorized, _LinkOnly))


def _compiled(dispatcher: Any, arguments: tuple[Any, ...], result: Any = None) -> Any:
    dispatcher.compile(arguments if result is None else result(*arguments))
    return dispatcher.overloads[arguments]


def _make_callable(function: Any, result_for: Callable[[tuple[Any, ...]], Any], call: Callable[..., Any]) -> None:
    """Let compiled code call a Python function, which stays as it is."""

    class Template(AbstractTemplate):
        key = function

        def generic(self, given: Any, keywords: Any) -> Any:
            arguments = tuple(map(types.unliteral, given))
            return result_for(arguments)(*arguments)

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(call)


def link_into_callers(function: Any, dispatcher: Any) -> None:
    """Each compiled caller of `function` takes in a copy of what `dispatcher` compiles."""

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compiled = _compiled(dispatcher, signature.args)
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, signature, arguments)

    _make_callable(function, lambda arguments: _compiled(dispatcher, arguments).signature.return_type, call)


@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.POINTER(ctypes.c_ssize_t))
def _address_of(request: int, length: int, address: Any) -> None:
    """Compile a deferred function, or load it. No exception can pass through the machine code that asks."""
    try:
        name, arguments, result = pickle.loads(ctypes.string_at(request, length))
        compiled = _compiled(_DEFERRED[name], arguments, result)
        address[0] = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    except KeyboardInterrupt:
        address[0] = _INTERRUPTED
    except Exception:
        address[0] = _FAILED
        raise


binding.add_symbol("pacbayes_address_of", ctypes.cast(_address_of, ctypes.c_void_p).value)


def link_on_first_call(function: Any, dispatcher: Any, result: Any) -> None:
    """Compiled callers hold only a slot for the address of `function`, which the first call that they make fills."""
    name = f"{function.__module__}.{function.__name__}"
    _DEFERRED[name] = dispatcher

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        module, convention, pointer = builder.module, context.call_conv, cgutils.voidptr_t
        request = pickle.dumps((name, signature.args, result))
        slot_name = f"{name}.{zlib.crc32(str(signature).encode())}"
        if slot_name not in module.globals:
            slot = cgutils.add_global_variable(module, pointer, slot_name)
            slot.linkage, slot.initializer = "linkonce_odr", pointer(None)  # pyright: ignore[reportAttributeAccessIssue]
        slot = module.globals[slot_name]
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(slot))):
            text = cgutils.global_constant(module, f"{slot_name}.request", cgutils.make_bytearray(request))
            address = cgutils.alloca_once_value(builder, cgutils.intp_t(_INTERRUPTED))
            given = builder.bitcast(text, pointer), cgutils.intp_t(len(request)), address
            finder_type = ir.FunctionType(ir.VoidType(), [argument.type for argument in given])
            builder.call(cgutils.get_or_insert_function(module, finder_type, "pacbayes_address_of"), given)
            for sign, (error, *message) in _ERRORS.items():
                with cgutils.if_unlikely(
                    builder, builder.icmp_signed("==", builder.load(address), cgutils.intp_t(sign))
                ):
                    convention.return_user_exc(builder, error, tuple(message))
            builder.store(builder.inttoptr(builder.load(address), pointer), slot)
        callee = builder.bitcast(builder.load(slot), convention.get_function_type(result, signature.args).as_pointer())
        status, value = convention.call_function(builder, callee, result, signature.args, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    _make_callable(function, lambda arguments: result, call)
