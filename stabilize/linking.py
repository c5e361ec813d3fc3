"""Compile with less repeated work than numba does by itself.

It optimises each function, then its module twice, and makes machine code of that; then it does all
this again for the copy in each caller, at every level. Leaving it to one pass over the outermost
caller needs some of numba's private methods. Without them, kernels compile in the usual way.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from llvmlite.binding.newpassmanagers import ModulePassManager
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.cpu import CPUContext
from numba.core.types import unliteral

_HOOKS = {"_optimize_functions", "_optimize_final_module", "_get_module_for_linking"}
_PASSES = {"add_sroa_pass", "add_refprune_pass"}
_HAS_HOOKS = _HOOKS.issubset(dir(JITCodeLibrary)) and _PASSES.issubset(dir(ModulePassManager))


class _Library(JITCodeLibrary):
    unrolls = True

    def add_ir_module(self, module: ir.Module) -> None:
        for function in module.functions:
            # What unpacks Python's arguments is long, and runs once for each call.
            if function.name.startswith("_ZN7cpython"):
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        """Only enough to make them small before they are copied."""
        module.data_layout = str(self._codegen.target_data)
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._pass_builder())

    def _optimize_final_module(self) -> None:
        builder = self._pass_builder()
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)

    def _pass_builder(self) -> llvm.PassBuilder:
        tuning = llvm.create_pipeline_tuning_options(speed_level=3 if self.unrolls else 2)
        tuning.loop_unrolling = tuning.loop_interleaving = self.unrolls
        tuning.loop_vectorization, tuning.slp_vectorization = True, False  # as numba has them
        return llvm.create_pass_builder(self._codegen._tm, tuning)


class _RolledLibrary(_Library):
    unrolls = False


class _LinkOnlyLibrary(_Library):
    for_callers: llvm.ModuleRef | None = None

    def _optimize_final_module(self) -> None:
        self.for_callers = self._final_module.clone()
        for own, copy in zip(self._final_module.functions, self.for_callers.functions, strict=True):
            if not own.is_declaration and own.linkage.name in ("external", "linkonce_odr"):
                # No code is made of the first. A caller keeps the second only if it needs it.
                own.linkage, copy.linkage = "available_externally", "linkonce_odr"

    def _get_module_for_linking(self) -> llvm.ModuleRef:
        return self.for_callers or super()._get_module_for_linking()


class _Compiler(Compiler):
    library_class = _Library

    def __init__(self, typing: object, target: CPUContext, library: Any, *rest: object) -> None:
        if _HAS_HOOKS and hasattr(target.codegen(), "_tm"):
            library = self.library_class(target.codegen(), "kernel")
            library.enable_object_caching()
        super().__init__(typing, target, library, *rest)


class _RolledCompiler(_Compiler):
    library_class = _RolledLibrary


class _LinkOnlyCompiler(_Compiler):
    library_class = _LinkOnlyLibrary


def for_python(
    function: Callable[..., Any], options: Mapping[str, Any], unrolls: bool
) -> Callable[..., Any]:
    """`numba.njit(**options)(function)`."""
    return numba.njit(pipeline_class=_Compiler if unrolls else _RolledCompiler, **options)(function)


def link_only(function: Callable[..., Any], options: Mapping[str, Any]) -> Callable[..., Any]:
    """The same, for a function that Python never calls."""
    dispatcher: Any = numba.njit(pipeline_class=_LinkOnlyCompiler, **options)(function)
    if find := getattr(dispatcher, "get_call_template", None):
        # Or numba would compile another copy for an argument that starts as a constant.
        dispatcher.get_call_template = lambda args, named: find(tuple(map(unliteral, args)), named)
    return dispatcher
