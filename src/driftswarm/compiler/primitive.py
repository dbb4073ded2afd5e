"""Functions whose LLVM code we write ourselves."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba.core import types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin

Function = TypeVar("Function", bound=Callable[..., Any])


def primitive(result: Any, emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give a function the LLVM code that `emit` writes. Its body says the same in Python.

    `result` is a type, or a function of the arguments' types.
    """

    def register(function: Function) -> Function:
        class Typing(AbstractTemplate):
            key = function

            def generic(self, arguments: Any, keywords: Any) -> Any:
                kind = result if isinstance(result, types.Type) else result(*arguments)
                return signature(kind, *map(types.unliteral, arguments))

        vars(function)["_numba_type_"] = kind = types.Function(Typing)
        infer_global(function, kind)
        lower_builtin(function, types.VarArg(types.Any))(emit)
        return function

    return register
