"""State machines whose phases are methods of a struct.

    @phase
    def move(self) -> None:
        ...
        then(self.learn)

`then` stores a phase's number in the struct's field `phase`, and `resume` calls that phase. Phases
are numbered as they are defined, a parent's first, and a subclass may override one or add others.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.core.typing.templates import signature

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.primitive import Function, primitive

Phase = Callable[[], None]


def phase(function: Function) -> Function:
    """A kernel that `then` can name."""
    vars(function)["is_inline_phase"] = False
    return kernel(function)


def inline_phase(function: Function) -> Function:
    """A phase that is compiled into its callers, because it runs at almost every evaluation."""
    vars(function)["is_inline_phase"] = True
    return inline(function)


def phases_of(owner: type) -> tuple[str, ...]:
    """The names of a class's phases, by number."""
    members = (member for kind in reversed(owner.__mro__) for member in vars(kind).items())
    names = (name for name, member in members if hasattr(member, "is_inline_phase"))
    return tuple(dict.fromkeys(names))


def _is_inline(owner: type, name: str) -> bool:
    return getattr(getattr(owner, name), "is_inline_phase", False)


def _number(owner: type, name: str) -> int:
    if name not in phases_of(owner):
        raise TypeError(f"{owner.__name__}.{name} is not marked as a phase")
    return phases_of(owner).index(name)


def _constant(context: Any, method: Any) -> Any:
    """A bound method's type holds its name, and its value is the struct."""
    return context.get_constant(types.int64, _number(method.this.owner, method.typing_key[1]))


def _emit_then(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    store = context.get_setattr("phase", signature(types.none, sig.args[0].this, types.int64))
    store(builder, [values[0], _constant(context, sig.args[0])])
    return context.get_dummy_value()


def _load_phase(context: Any, builder: Any, kind: Any, struct: Any) -> Any:
    return context.get_getattr(kind, "phase")(context, builder, kind, struct, "phase")


def _emit_is_next(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    stored = _load_phase(context, builder, sig.args[0].this, values[0])
    return builder.icmp_signed("==", stored, _constant(context, sig.args[0]))


def _emit_resume(context: Any, builder: Any, sig: Any, values: Any, inline_only: bool) -> Any:
    kind, start, done = sig.args[0], builder.block, builder.append_basic_block()
    switch = builder.switch(_load_phase(context, builder, kind, values[0]), done)
    builder.position_at_end(done)
    was_called = builder.phi(cgutils.bool_t)
    was_called.add_incoming(cgutils.false_bit, start)
    for number, name in enumerate(phases_of(kind.owner)):
        if inline_only and not _is_inline(kind.owner, name):
            continue
        builder.position_at_end(builder.append_basic_block(name))
        switch.add_case(number, builder.block)
        method = getattr(kind.owner, name)._numba_type_
        call = method.get_call_type(context.typing_context, (kind,), {})
        context.get_function(method, call)(builder, values)
        was_called.add_incoming(cgutils.true_bit, builder.block)
        builder.branch(done)
    builder.position_at_end(done)
    return was_called


@primitive(types.none, _emit_then)
def then(following: Phase) -> None:
    """Make this the phase that `resume` calls."""
    struct = following.__self__  # type: ignore[attr-defined]
    struct.phase = _number(type(struct), following.__name__)


@primitive(types.boolean, _emit_is_next)
def is_next(following: Phase) -> bool:
    """Whether this is the phase that `resume` would call."""
    struct = following.__self__  # type: ignore[attr-defined]
    return bool(struct.phase == _number(type(struct), following.__name__))


@primitive(types.boolean, functools.partial(_emit_resume, inline_only=False))
def resume(struct: Any) -> bool:
    """Call the next phase."""
    getattr(struct, phases_of(type(struct))[struct.phase])()
    return True


@primitive(types.boolean, functools.partial(_emit_resume, inline_only=True))
def resume_if_inline(struct: Any) -> bool:
    """Call the next phase if it is an `inline_phase`, and say whether it was."""
    return _is_inline(type(struct), phases_of(type(struct))[struct.phase]) and resume(struct)
