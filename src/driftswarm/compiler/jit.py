"""The decorators that compile, and calls through a pointer.

Kernels are lazy, cached on disk and exact (no fastmath). They do not allocate, which also
frees them from reference counting. With NUMBA_DISABLE_JIT=1 all of them run as Python.
"""

import contextlib
import functools
import gc
from collections.abc import Callable, Iterator
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, config, types
from numba.core.registry import CPUDispatcher

from driftswarm.compiler.cache import KernelCache, is_own
from driftswarm.compiler.pipeline import Pipeline
from driftswarm.compiler.primitive import Function, primitive
from driftswarm.interrupts import Interrupts, is_main_thread

COMPILED = not getattr(config, "DISABLE_JIT", False)
_POINTER_RESULTS = (types.float64, types.int64, types.none)
_interrupts = Interrupts()
_interpreted: dict[int, Callable[..., Any]] = {}


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """Numba makes so many objects that the garbage collector would take a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.collect(0)  # Once for each function, while its objects are still in the cache.
        if was_enabled:
            gc.enable()


class Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        defaults = {"nopython": True, "error_model": "numpy", "_nrt": False}
        defaults |= {"no_cfunc_wrapper": True, "forceinline": False}  # Unset, it is inherited.
        super().__init__(function, {}, defaults | options, Pipeline)
        self._options = options
        self.addresses: dict[tuple[Any, ...], int] = {}
        # A closure may hold the user's code. An inline function is stored within its callers.
        if is_own(function) and not function.__closure__ and "forceinline" not in options:
            self._cache = KernelCache(function, options)

    @functools.cached_property
    def _fragment(self) -> "Kernel":
        return Kernel(self.py_func, **self._options, no_cpython_wrapper=True)

    @property
    def _numba_type_(self) -> Any:
        """Other kernels link in a twin that Python cannot call, which is quicker to compile."""
        return types.Dispatcher(self._fragment)

    def compile(self, signature: Any) -> Any:
        # LLVM calls back into Python, where a KeyboardInterrupt would be dropped.
        held = _interrupts if is_main_thread() else contextlib.nullcontext()
        with _interrupts.installed(), held, _without_collecting():
            return super().compile(signature)

    def compiled_for(self, arguments: tuple[Any, ...]) -> Any:
        if arguments not in self.overloads:
            self.compile(arguments)
        return self.overloads[arguments]

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Otherwise each literal argument would compile the callee again.
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


def kernel(function: Function) -> Function:
    """Compile a function, or a method of a `Struct`."""
    return cast(Function, Kernel(function)) if COMPILED else function


def allocating_kernel(function: Function) -> Function:
    """A kernel that may make arrays. It is slower to compile and to call."""
    return cast(Function, Kernel(function, _nrt=True)) if COMPILED else function


def unlocked_kernel(function: Function) -> Function:
    """An allocating kernel that releases the GIL. Taking it back can cost a short call 5 ms."""
    return cast(Function, Kernel(function, _nrt=True, nogil=True)) if COMPILED else function


def inline(function: Function) -> Function:
    """Compile a small helper into each kernel that calls it. Called from Python, it is Python."""
    compiled = Kernel(function, forceinline=True, no_cpython_wrapper=True)
    vars(function).update(compiled=compiled, _numba_type_=types.Dispatcher(compiled))
    return function


def _emit_rarely(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    kind = ir.FunctionType(cgutils.bool_t, [cgutils.bool_t] * 2)
    expect = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
    return builder.call(expect, [values[0], cgutils.false_bit])


@primitive(types.boolean, _emit_rarely)
def rarely(condition: bool) -> bool:
    """The condition, with a hint to keep the code that it guards out of the hot path."""
    return condition


def entry_point(function: Function, *arguments: Any) -> Function:
    """The kernel compiled for these argument types, which Python can call without dispatch."""
    if not isinstance(function, Kernel):
        return function
    return cast(Function, function.compiled_for(arguments).entry_point)


def address_of(function: Callable[..., float | None], *arguments: Any) -> int:
    """A pointer to the kernel compiled for these types. It is valid while the kernel lives."""
    if not isinstance(function, Kernel):
        _interpreted[id(function)] = function
        return id(function)
    if arguments not in function.addresses:
        compiled = function.compiled_for(arguments)
        if (result := types.unliteral(compiled.signature.return_type)) not in _POINTER_RESULTS:
            raise TypeError(
                f"{function.__name__} returns {result}, which its callers would misread"
            )
        name = compiled.fndesc.llvm_func_name
        function.addresses[arguments] = compiled.library.get_pointer_to_function(name)
    return function.addresses[arguments]


def emit_call(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    # Numba's own calling convention carries the callee's exceptions to our caller.
    convention, result, arguments = context.call_conv, sig.return_type, sig.args[1:]
    pointer = ir.PointerType(convention.get_function_type(result, arguments))
    callee = builder.inttoptr(values[0], pointer)
    status, value = convention.call_function(builder, callee, result, arguments, values[1:])
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return value


@primitive(types.float64, emit_call)
def call(address: int, *arguments: Any) -> float:
    """Call the kernel at `address`, which returns a float."""
    return float(_interpreted[address](*arguments))


@primitive(types.int64, emit_call)
def call_for_int(address: int, *arguments: Any) -> int:
    """Call the kernel at `address`, which returns an int."""
    return int(_interpreted[address](*arguments))


@primitive(types.none, emit_call)
def perform(address: int, *arguments: Any) -> None:
    """Call the kernel at `address`, which returns nothing."""
    _interpreted[address](*arguments)
