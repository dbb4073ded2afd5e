"""Black-box optimisation by particle swarms that learning automata steer."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from driftswarm import optuna as optuna
    from driftswarm import problems as problems
    from driftswarm import study as study
    from driftswarm.fitting import Fit as Fit
    from driftswarm.fitting import least_squares as least_squares
    from driftswarm.methods.adaptive import Adaptive as Adaptive
    from driftswarm.methods.controllers.extremum_seeking import ExtremumSeeking as ExtremumSeeking
    from driftswarm.methods.controllers.spsa import SPSA as SPSA
    from driftswarm.methods.dynamic.acfpso import ACFPSO as ACFPSO
    from driftswarm.methods.dynamic.amp_de import AMPDE as AMPDE
    from driftswarm.methods.dynamic.amp_pso import AMPPSO as AMPPSO
    from driftswarm.methods.dynamic.amqso import AMQSO as AMQSO
    from driftswarm.methods.dynamic.cellular import CellularPSO as CellularPSO
    from driftswarm.methods.dynamic.cpso import CPSO as CPSO
    from driftswarm.methods.dynamic.fmso import FMSO as FMSO
    from driftswarm.methods.dynamic.ftmpso import FTMPSO as FTMPSO
    from driftswarm.methods.dynamic.hmso import HMSO as HMSO
    from driftswarm.methods.dynamic.ladabpso import LADABPSO as LADABPSO
    from driftswarm.methods.dynamic.ladabpso_plus import LADABPSOPlus as LADABPSOPlus
    from driftswarm.methods.dynamic.mpso import MPSO as MPSO
    from driftswarm.methods.dynamic.mqso import MQSO as MQSO
    from driftswarm.methods.dynamic.pspso import PSPSO as PSPSO
    from driftswarm.methods.dynamic.rpso import RPSO as RPSO
    from driftswarm.methods.dynamic.spmp import SPMP as SPMP
    from driftswarm.methods.dynamic.spso_ap_ad import SPSOAPAD as SPSOAPAD
    from driftswarm.methods.static.dglcpso import DGLCPSO as DGLCPSO
    from driftswarm.methods.static.dpsola import DPSOLA as DPSOLA
    from driftswarm.methods.static.dpsola_plus import DPSOLAPlus as DPSOLAPlus
    from driftswarm.methods.static.la_tuned import LATuned as LATuned
    from driftswarm.methods.static.lapso2 import LAPSO2 as LAPSO2
    from driftswarm.methods.static.lapso3 import LAPSO3 as LAPSO3
    from driftswarm.methods.static.pso import PSO as PSO
    from driftswarm.methods.static.psola import PSOLA as PSOLA
    from driftswarm.methods.tracker import Tracker as Tracker
    from driftswarm.optimize import maximize as maximize
    from driftswarm.optimize import minimize as minimize
    from driftswarm.optimizer import Optimizer as Optimizer
    from driftswarm.outcome import Outcome as Outcome
    from driftswarm.result import Result as Result
    from driftswarm.scipy_adapter import scipy_method as scipy_method
    from driftswarm.scoring import Run as Run
    from driftswarm.scoring import run as run
    from driftswarm.space import Choice as Choice
    from driftswarm.space import Integer as Integer
    from driftswarm.space import Real as Real

__version__ = "0.2.0"

# Each name loads at its first use, so that the command line can start without Numba.
_SUBPACKAGES = ("methods", "problems", "study")
_HOMES = {
    "Choice": "space",
    "Fit": "fitting",
    "Integer": "space",
    "Optimizer": "optimizer",
    "Outcome": "outcome",
    "Real": "space",
    "Result": "result",
    "Run": "scoring",
    "least_squares": "fitting",
    "maximize": "optimize",
    "minimize": "optimize",
    "run": "scoring",
    "scipy_method": "scipy_adapter",
}


def _load(module: str) -> Any:
    return importlib.import_module(f"{__name__}.{module}")


def __dir__() -> list[str]:
    return sorted([*_SUBPACKAGES, *_HOMES, *_load("methods").CLASSES])


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name in _SUBPACKAGES or name == "optuna":  # An extra, so `import *` must leave it out.
        return _load(name)
    if name in _HOMES:
        return getattr(_load(_HOMES[name]), name)
    if name[0].isupper() and name in (methods := _load("methods")).CLASSES:
        return methods.method_class(methods.CLASSES[name])
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
