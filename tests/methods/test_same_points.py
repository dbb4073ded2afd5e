"""The papers' methods visit the points that they visited in version 0.1.0.

`data/points-0.1.0.json` holds what `fingerprint` gave with that version. The runs are short and
the tolerance is wide, because processors with and without FMA differ in the last bits.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from stepping import PEAKS, started_state, tell, waiting

from driftswarm.methods import method_class

EVALUATIONS, PERIOD = 700, 157
FEW = {"particles": 13}
EACH = FEW | {"update": "particle"}
VARIANTS = {
    "pso": [FEW, EACH],
    "dglcpso": [FEW, EACH | {"topology": "fixed", "random_local": True}],
    "dpsola": [FEW, EACH | {"topology": "euclidean", "reward": 0.2, "penalty": 0.1}],
    "psola": [FEW, EACH | {"continuation": "pso", "quorum": 0.2, "reward": 0.3}],
    "lapso2": [FEW, EACH | {"reward_rule": "global-best", "penalty": 0.3}],
    "lapso3": [FEW, EACH | {"stuck_speed": 0.02, "reward_rule": "personal-best"}],
    "la-tuned": [FEW, EACH | {"scope": "swarm", "style": "conservative"}],
    "ladabpso": [
        FEW,
        FEW | {"update": "iteration", "response": "keep-best", "sweeps": 3, "rise": 0.1},
        FEW | {"initial_probabilities": "random", "automata_after_change": "reset", "interval": 99},
        FEW | {"response": "reevaluate", "continuation": "pso", "p_min": 0, "p_max": 0.05},
    ],
    "mqso": [{}, {"swarms": 3, "neutral": 3, "quantum": 2, "cloud": "shell"}],
    "amqso": [{}, {"max_swarms": 3, "max_free": 1, "neutral": 2}],
    "fmso": [{}, {"parent_size": 12, "child_size": 4, "max_children": 2}],
    "cellular": [{}, FEW | {"density": 2, "cells_per_particle": 4, "slices": 4, "reach": 1}],
    "mpso": [{}, {"max_children": 2, "parent_size": 9, "child_size": 3}],
    "hmso": [{"convergence_radius": 0.2}, {"margin": 2, "convergence_radius": 0.2}],
    "rpso": [{}, FEW | {"restarted": 0.3}],
    "spso-ap-ad": [{}, {"species": 2, "max_species": 3, "initial_shift": 0.2}],
    "amp-pso": [{}, FEW | {"variant": "original", "hibernation_radius": 0.02, "contraction": 0.03}],
    "pspso": [{}, {"swarms": 4, "swarm_size": 3, "convergence_radius": 0.02}],
}
SCENARIOS = ("detecting", "informed", "failing")


def fingerprint(method, scenario):
    """A mean of all the points asked for, weighted by their places, and the changes counted."""
    informed = scenario == "informed"
    state, asked = started_state(method, 3, informed=informed), []
    while (done := state.evaluations) < EVALUATIONS:
        asked.append(points := waiting(state))
        ticks = done + np.arange(len(points))
        gaps = points[:, None] - PEAKS - 0.02 * (ticks // PERIOD)[:, None, None]
        values = (100 * np.linalg.norm(gaps, axis=2) + [1, 3, 9, 12]).min(axis=1)
        if scenario == "failing":
            values[(ticks < 120) | (points[:, 0] > 0.7)] = np.inf
        tell(state, values, min(len(points), PERIOD - done % PERIOD) if informed else None)
        if informed and state.evaluations % PERIOD == 0:
            state.react()
    coordinates = np.concatenate(asked).ravel()
    return [np.mean(coordinates * np.sin(np.arange(len(coordinates)))), state.changes]


def fingerprints(name):
    methods = [method_class(name)(**options) for options in VARIANTS[name]]
    return [[fingerprint(method, scenario) for scenario in SCENARIOS] for method in methods]


@pytest.mark.parametrize("name", VARIANTS)
def test_the_points_are_those_of_the_first_release(name):
    stored = json.loads((Path(__file__).parent / "data/points-0.1.0.json").read_text())
    np.testing.assert_allclose(fingerprints(name), stored[name], rtol=0, atol=1e-9)
