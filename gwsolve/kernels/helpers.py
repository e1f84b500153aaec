"""How a function that only kernels call is compiled.

Numba would optimise such a helper and make its machine code, and then do both again inside each
caller, at every depth. Here only the kernel that it ends up in is finished.
"""

from collections.abc import Callable
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import overload


class _Unfinished(JITCodeLibrary):
    """Numba has no public hook for this. A method that it renames does its full work again."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_specific(self) -> None:
        # Callers link to a copy, so the original's functions need no machine code.
        self._finalized = True
        if hasattr(self, "_get_module_for_linking") and self._get_module_for_linking():
            for function in self.get_defined_functions():
                function.linkage = "available_externally"
        super()._finalize_specific()


class _HelperCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


_OPTIONS = {
    "pipeline_class": _HelperCompiler,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "_nrt": False,
}


def link_as(function: Callable[..., Any], body: Callable[..., Any], **options: Any) -> None:
    """CPU kernels that call ``function`` get ``body``, which must not allocate."""
    register = overload(function, strict=False, jit_options=_OPTIONS | options, target="cpu")
    register(lambda *_, **__: body)
