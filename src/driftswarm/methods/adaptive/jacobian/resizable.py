"""Structs that start without their arrays."""

from typing import Any, Self

import numpy as np

from driftswarm.compiler.struct import Struct


class Resizable(Struct):
    """Its `resizable` arrays get their sizes as it works, so that other runs pay nothing."""

    @classmethod
    def empty(cls, **fields: Any) -> Self:
        kinds = {name: cls._fields[name].kind for name in cls.resizable}
        arrays = {name: np.zeros((0,) * kind.ndim, str(kind.dtype)) for name, kind in kinds.items()}
        return cls(**arrays | fields)
