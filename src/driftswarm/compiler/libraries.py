"""What becomes of a function's LLVM code. Only a kernel that Python calls gets machine code."""

from typing import Any

from llvmlite import binding
from numba.core import codegen


class _Library(codegen.JITCodeLibrary):
    def add_linking_library(self, library: Any) -> None:
        for each in (library, *getattr(library, "unlinked", ())):
            super().add_linking_library(each)

    def _optimize_functions(self, module: Any) -> None:
        """Only tidy them: they are optimised once they are linked."""
        module.data_layout = self._codegen._data_layout
        manager = binding.create_new_module_pass_manager()
        manager.add_sroa_pass()
        manager.add_simplify_cfg_pass()
        manager.add_instruction_combine_pass()
        manager.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        """Without Numba's first, cheap round, which serves only to prune reference counts."""
        manager, builder = self._codegen._module_pass_manager()
        manager.run(self._final_module, builder)


class _Fragment(_Library):
    """Code for other kernels to link in. They optimise it and make its machine code anyway."""

    _final_module: Any

    def _optimize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        whole = self._shared_module = self._final_module
        for function in whole.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"
        # Numba still looks for the address of each function's environment.
        kept = [each for each in whole.global_variables if "NumbaEnv" in each.name]
        lines = map(str, [self._codegen._create_empty_module(self.name), *kept])
        self._final_module = binding.parse_assembly("\n".join(lines))


class _InlineFragment(_Fragment):
    """It leaves its callees for its callers to link, or each level would copy all below it."""

    _linking_libraries: list[Any]

    def finalize(self) -> None:
        self.unlinked, self._linking_libraries = dict.fromkeys(self._linking_libraries), []
        super().finalize()


def library_for(state: Any) -> Any:
    kind = _Fragment if state.flags.no_cpython_wrapper else _Library
    kind = _InlineFragment if state.flags.forceinline else kind
    library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
    library.enable_object_caching()
    return library
