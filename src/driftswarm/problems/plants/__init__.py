"""Simulated live systems, on which a controller is scored by the trials that it plays."""

from driftswarm.problems.plants.peaks import (
    Antenna,
    Beamline,
    Chiller,
    Engine,
    Fermenter,
    LaserCavity,
    NMRShim,
    PhotonSource,
    RadioLink,
    RFMatch,
    Telescope,
)
from driftswarm.problems.plants.plant import Plant
from driftswarm.problems.plants.processes import Database, Dryer, SolarString, WindTurbine

__all__ = [
    "PLANTS",
    "Antenna",
    "Beamline",
    "Chiller",
    "Database",
    "Dryer",
    "Engine",
    "Fermenter",
    "LaserCavity",
    "NMRShim",
    "PhotonSource",
    "Plant",
    "RFMatch",
    "RadioLink",
    "SolarString",
    "Telescope",
    "WindTurbine",
]

PLANTS: dict[str, type[Plant]] = {
    plant.name: plant
    for plant in (
        SolarString,
        WindTurbine,
        Antenna,
        RFMatch,
        RadioLink,
        Dryer,
        Engine,
        Chiller,
        PhotonSource,
        Fermenter,
        Database,
        LaserCavity,
        NMRShim,
        Beamline,
        Telescope,
    )
}
