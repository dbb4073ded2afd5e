"""Numba's compiler pipeline, adjusted for short loops."""

from typing import Any

from llvmlite import binding, ir
from numba.core import codegen, compiler, lowering, typed_passes, types
from numba.core.compiler_machinery import register_pass

_UNSIGNED = {
    types.int64: types.uintp,
    types.UniTuple(types.int64, 2): types.UniTuple(types.uintp, 2),
}


class _LoopHints(ir.MDValue):
    """LLVM's loop metadata lists itself first, so it cannot be compared by content."""

    __hash__, __eq__ = object.__hash__, object.__eq__


class _Lower(lowering.Lower):
    def _unsigned(self, index: Any, sig: Any) -> Any:
        """Only a constant index may be negative, which spares the others a test at each access."""
        kind = self.typeof(index.name)
        if not isinstance(sig.args[0], types.Array) or kind not in _UNSIGNED:
            return sig
        return sig.replace(args=(sig.args[0], _UNSIGNED[kind], *sig.args[2:]))

    def lower_getitem(self, result: Any, expr: Any, array: Any, index: Any, sig: Any) -> Any:
        sig = self._unsigned(index, sig) if expr.op == "getitem" else sig
        return super().lower_getitem(result, expr, array, index, sig)

    def lower_setitem(self, array: Any, index: Any, value: Any, sig: Any) -> Any:
        return super().lower_setitem(array, index, value, self._unsigned(index, sig))

    def post_lower(self) -> None:
        super().post_lower()
        module, function = self.module, self.function
        # Each kernel is optimised once, and its callers keep their registers.
        if "alwaysinline" not in function.attributes:
            function.attributes.add("noinline")
        # Rows are short: the set-up of an unrolled loop would cost more than it saves.
        hints = _LoopHints(module, [], name=str(len(module.metadata)))
        hints.operands = (
            hints,
            module.add_metadata(["llvm.loop.unroll.runtime.disable"]),
            module.add_metadata(["llvm.loop.interleave.count", ir.IntType(32)(1)]),
        )
        for block in function.blocks:
            if block.is_terminated and block.terminator.opname == "br":
                block.terminator.set_metadata("llvm.loop", hints)


class _Fragment(codegen.JITCodeLibrary):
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


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "driftswarm_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> Any:
        if state.flags.no_cpython_wrapper:
            state.library = _Fragment(state.targetctx.codegen(), state.func_id.func_qualname)
            state.library.enable_object_caching()
        return super().run_pass(state)


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in manager.passes
        ]
        manager.finalize()
        return [manager]
