"""Numba's passes up to type inference, without the work that our kernels do not need."""

import functools
import operator
from typing import Any

from numba.core import ir, ir_utils, ssa, typed_passes, types
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.registry import cpu_target
from numba.cpython.builtins import do_minmax

from driftswarm.compiler.primitive import primitive


def _extreme(builtin: Any, beats: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        return do_minmax(context, builder, sig.args, values, beats)

    return primitive(_unified, emit)(lambda *numbers: builtin(numbers))


def _unified(*kinds: Any) -> Any:
    return cpu_target.typing_context.unify_types(*map(types.unliteral, kinds))


def _whole(kind: Any) -> Any:
    return types.unliteral(kind) if isinstance(kind, types.Integer) else types.intp


def _emit_int(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    return context.cast(builder, values[0], sig.args[0], sig.return_type)


@primitive(_whole, _emit_int)
def _int(number: float) -> int:
    return int(number)


# Numba would compile a function for each of these, and for each set of argument types.
_BUILTINS = {
    id(max): _extreme(max, operator.gt),
    id(min): _extreme(min, operator.lt),
    id(int): _int,
}


@register_pass(mutates_CFG=True, analysis_only=False)
class Preparation(FunctionPass):
    """Single assignment, without the lifetimes of variables that Numba finds after each pass."""

    _name = "driftswarm_preparation"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.Assign):
                if isinstance(source := statement.value, ir.Global):
                    source.value = _BUILTINS.get(id(source.value), source.value)
        state.func_ir = ssa.reconstruct_ssa(state.func_ir)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


class _RememberingContext:
    """Numba would try every overload of an operator again at each of its uses."""

    def __init__(self, context: Any) -> None:
        self._context, self._signatures = context, dict[Any, Any]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        key = function, *arguments
        if keywords or isinstance(function, types.Dispatcher | types.BoundFunction):
            return self._context.resolve_function_type(function, arguments, keywords)
        if self._signatures.get(key) is None:
            self._signatures[key] = self._context.resolve_function_type(function, arguments, {})
        return self._signatures[key]


_remembering = functools.cache(_RememberingContext)


@register_pass(mutates_CFG=True, analysis_only=False)
class Typing(typed_passes.NopythonTypeInference):
    _name = "driftswarm_typing"

    def run_pass(self, state: Any) -> bool:
        context, state.typingctx = state.typingctx, _remembering(state.typingctx)
        try:
            super().run_pass(state)
        finally:
            state.typingctx = context
        state.func_ir = typed_passes.PreLowerStripPhis()._strip_phi_nodes(state.func_ir)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True
