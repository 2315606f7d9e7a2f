"""Optimise each piece of compiled code once.

numba optimises every function together with all that it calls, and generates machine code for the lot. The sampler's
calls go ten levels deep, so that would be done to most of it ten times, and again in every PyTensor graph.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import cgutils, codegen, compiler
from numba.extending import intrinsic


class _LinkOnly(codegen.JITCodeLibrary):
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


class LinkOnlyCompiler(compiler.Compiler):
    """A ``pipeline_class`` for functions that only compiled code calls. The outermost caller optimises them."""

    def __init__(self, typing_context: Any, target_context: Any, library: Any, *arguments: Any) -> None:
        super().__init__(typing_context, target_context, _LinkOnly(target_context.codegen(), "inner"), *arguments)


def by_symbol(dispatcher: Any, argument_types: tuple[Any, ...], symbol: str) -> Any:
    """Compile a function, and return a stand-in through which compiled code calls it without taking in a copy.

    A caller may be cached on disk, as long as each process has run this before it loads that caller.
    """
    dispatcher.compile(argument_types)
    compiled = dispatcher.overloads[argument_types]
    binding.add_symbol(symbol, compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
    result_type = compiled.signature.return_type

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention = context.call_conv
        function = cgutils.get_or_insert_function(
            builder.module, convention.get_function_type(result_type, argument_types), symbol
        )
        status, result = convention.call_function(builder, function, result_type, argument_types, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return intrinsic(lambda typing_context, settings, state, fields: (compiled.signature, call))
