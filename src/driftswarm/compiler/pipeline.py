"""Numba's compiler pipeline, adjusted for short loops and for many small functions."""

import inspect
import operator
from typing import Any

from llvmlite import ir
from numba.core import compiler, lowering, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import PassManager, register_pass

from driftswarm.compiler.libraries import library_for
from driftswarm.compiler.passes import Preparation, Typing
from driftswarm.compiler.rows_type import DATA_MEMBER

_UNSIGNED = {
    types.int64: types.uintp,
    types.UniTuple(types.int64, 2): types.UniTuple(types.uintp, 2),
}
_STORED_AS_IS = (types.float64, types.int64)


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

    def _element(self, array: Any, index: Any, sig: Any) -> Any:
        """The address in a plain vector, in a tenth of the instructions that Numba would write."""
        kind = sig.args[0]
        is_plain = isinstance(kind, types.Array) and (kind.ndim, kind.layout) == (1, "C")
        if not is_plain or kind.dtype not in _STORED_AS_IS or self.context.enable_boundscheck:
            return None
        if self.typeof(index.name) != types.int64:
            return None
        data = self.builder.extract_value(self.loadvar(array.name), DATA_MEMBER)
        return self.builder.gep(data, [self.loadvar(index.name)])

    def lower_getitem(self, result: Any, expr: Any, array: Any, index: Any, sig: Any) -> Any:
        if expr.op != "getitem":
            return super().lower_getitem(result, expr, array, index, sig)
        if (element := self._element(array, index, sig)) is None:
            return super().lower_getitem(result, expr, array, index, self._unsigned(index, sig))
        return self.context.cast(self.builder, self.builder.load(element), sig.return_type, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, sig: Any) -> Any:
        if (element := self._element(array, index, sig)) is None:
            return super().lower_setitem(array, index, value, self._unsigned(index, sig))
        return self.builder.store(self._cast_var(value, sig.args[0].dtype), element)

    def lower_binop(self, result: Any, expr: Any, function: Any) -> Any:
        """Only a power gains from Numba's second look at the types, for a constant exponent."""
        if function in (operator.pow, operator.ipow):
            return super().lower_binop(result, expr, function)
        context, sig = self.context, self.fndesc.calltypes[expr]
        operands = map(self._cast_var, (expr.lhs, expr.rhs), sig.args)
        value = context.get_function(function, sig)(self.builder, [*operands])
        return context.cast(self.builder, value, sig.return_type, result)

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


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "driftswarm_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> Any:
        state.library = library_for(state)
        super().run_pass(state)
        state.cr.fndesc.typemap = state.cr.fndesc.calltypes = None  # They keep all the IR alive.
        return True


class Pipeline(compiler.CompilerBase):
    """Without Numba's passes for `with`, literals and the fusing of array expressions."""

    def define_pipelines(self) -> list[Any]:
        passes = [untyped_passes.TranslateByteCode, untyped_passes.FixupArgs]
        passes.append(untyped_passes.IRProcessing)
        if any(map(inspect.iscode, self.state.func_id.code.co_consts)):
            passes.append(untyped_passes.InlineClosureLikes)
        passes += untyped_passes.GenericRewrites, Preparation, Typing
        if self.state.flags.nrt:  # It marks where references are dropped.
            passes.append(typed_passes.IRLegalization)
        self.state.type_annotation = None
        manager = PassManager("driftswarm")
        for each in (*passes, _Lowering, typed_passes.NoPythonBackend):
            manager.add_pass(each)
        manager.finalize()
        return [manager]
