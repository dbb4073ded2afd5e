"""The registry of methods. A line here enrols one in the CLI, studies and the contract tests."""

import importlib
from collections.abc import Callable
from typing import Any

from driftswarm.engine.method import Method
from driftswarm.engine.settings import look_up

# Each name's module and class. A module loads when its method is used.
METHODS = {
    "adaptive": "adaptive:Adaptive",
    "pso": "static.pso:PSO",
    "dglcpso": "static.dglcpso:DGLCPSO",
    "dpsola": "static.dpsola:DPSOLA",
    "dpsola-plus": "static.dpsola_plus:DPSOLAPlus",
    "psola": "static.psola:PSOLA",
    "lapso2": "static.lapso2:LAPSO2",
    "lapso3": "static.lapso3:LAPSO3",
    "la-tuned": "static.la_tuned:LATuned",
    "ladabpso": "dynamic.ladabpso:LADABPSO",
    "ladabpso-plus": "dynamic.ladabpso_plus:LADABPSOPlus",
    "mqso": "dynamic.mqso:MQSO",
    "amqso": "dynamic.amqso:AMQSO",
    "fmso": "dynamic.fmso:FMSO",
    "cellular": "dynamic.cellular:CellularPSO",
    "mpso": "dynamic.mpso:MPSO",
    "hmso": "dynamic.hmso:HMSO",
    "rpso": "dynamic.rpso:RPSO",
    "spso-ap-ad": "dynamic.spso_ap_ad:SPSOAPAD",
    "amp-pso": "dynamic.amp_pso:AMPPSO",
    "pspso": "dynamic.pspso:PSPSO",
    "amp-de": "dynamic.amp_de:AMPDE",
    "ftmpso": "dynamic.ftmpso:FTMPSO",
    "acfpso": "dynamic.acfpso:ACFPSO",
    "cpso": "dynamic.cpso:CPSO",
    "spmp": "dynamic.spmp:SPMP",
    "extremum-seeking": "controllers.extremum_seeking:ExtremumSeeking",
    "spsa": "controllers.spsa:SPSA",
    "tracker": "tracker:Tracker",
}
CLASSES = {home.partition(":")[2]: name for name, home in METHODS.items()}
AnyMethod = str | Method | Callable[..., Any]
DEFAULT_DYNAMIC = "tracker"
DEFAULT_STATIC = "adaptive"


def method_class(name: str) -> type[Method]:
    module, class_name = look_up("method", name, METHODS).split(":")
    found: type[Method] = getattr(importlib.import_module(f"{__name__}.{module}"), class_name)
    return found


def as_method(method: AnyMethod) -> Method:
    """A name or a class gives that method's defaults. Anything else to call is a user's factory."""
    if isinstance(method, str):
        return method_class(method)()
    if isinstance(method, type) and issubclass(method, Method):
        return method()
    if isinstance(method, Method):
        return method
    if not callable(method):
        raise TypeError(
            f"method must be a name, a method's parameters or a factory, not {method!r}"
        )
    from driftswarm.methods.in_python import InPython

    return InPython(factory=method)
