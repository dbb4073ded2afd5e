"""`driftswarm list`."""

from typing import Annotated, Any

import typer


def _summary(kind: type[Any]) -> str:
    return (kind.__doc__ or "").partition("\n")[0]


def list_all(
    name: Annotated[str | None, typer.Argument(help="Show this one's parameters.")] = None,
) -> None:
    """List the methods and problems, or the parameters of one."""
    import dataclasses

    from driftswarm.engine.settings import look_up
    from driftswarm.methods import METHODS, method_class
    from driftswarm.problems import PROBLEMS

    methods: dict[str, Any] = {method: method_class(method) for method in METHODS}
    if name is not None:
        kind = look_up("method or problem", name, methods | PROBLEMS)
        print(f"{kind.name}: {_summary(kind)}")
        for field in dataclasses.fields(kind):
            print(f"  {field.name}={field.default}")
        return
    for heading, kinds in (("Methods", methods), ("Problems", PROBLEMS)):
        print(heading)
        for kind in kinds.values():
            print(f"  {kind.name:<18}{'dynamic' if kind.dynamic else 'static':<9}{_summary(kind)}")
