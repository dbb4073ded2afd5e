"""A paper's method that is too large is refused, and the size that it states is true."""

import dataclasses
import math
import tracemalloc

import pytest
from stepping import started_state

import driftswarm as ds
from driftswarm.methods import METHODS, method_class
from driftswarm.parts.limits import MAX_BYTES, MAX_OPERATIONS, check_size

PAPERS = [name for name, home in METHODS.items() if home.startswith(("static.", "dynamic."))]
BELOW_ANOTHER = ("species", "min_particles", "tracker_size")


@pytest.mark.parametrize(
    ("method", "dim", "message"),
    [
        (ds.MQSO(neutral=10**6), 2, r"MQSO\(neutral=1000000\).* 10,000,050 particles.* 1,000,000;"),
        (ds.FMSO(child_size=10**6), 2, "particles"),
        (ds.SPSOAPAD(species_size=10**6), 2, "particles"),
        (ds.PSPSO(swarms=10_000, swarm_size=1000), 2, "particles"),
        (ds.PSO(particles=10**6), 100, "bytes"),
        (ds.DGLCPSO(particles=10**6, neighbours=1000), 2, "bytes"),
        (ds.CellularPSO(particles=10_000, cells_per_particle=10_000), 2, "bytes"),
        (ds.AMPPSO(particles=10_000, max_particles=10_000), 100, "operations"),
        (ds.SPMP(particles=3000, max_particles=3000), 2, "operations"),
        (ds.CPSO(particles=10_000), 100, "operations"),
        (ds.DPSOLA(particles=10**5, topology="euclidean"), 2, "operations"),
        (ds.LADABPSO(particles=10**5, sweeps=10_000, p_min=0), 2, "operations"),
        (ds.AMQSO(neutral=10**5, max_swarms=2), 2, "operations"),
        (ds.MPSO(parent_size=10**5, child_size=10**5, max_children=1), 2, "operations"),
        (ds.HMSO(child_size=10**5, max_children=1), 2, "operations"),
        (ds.SPSOAPAD(species_size=30_000), 2, "operations"),
        (ds.CellularPSO(particles=10_000), 30, "operations"),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_what_is_too_large_is_refused(method, dim, message):
    with pytest.raises(ValueError, match=message):
        ds.minimize(sum, [(0, 1)] * dim, method=method, max_evals=1)


@pytest.mark.parametrize("name", PAPERS)
def test_the_defaults_take_10_000_variables(name):
    method = method_class(name)()
    check_size(method, method.size(10_000), 10_000)


def enlarged(method):
    """The method with each of its whole-number parameters in turn made 30 times as large."""
    for field in dataclasses.fields(method):
        _, high = field.metadata.get("range", (0, math.inf))
        if type(field.default) is int and field.name not in BELOW_ANOTHER:
            changes = {field.name: min(30 * field.default, high)}
            if "max_particles" in method.parameters():
                changes["max_particles"] = 10_000
            yield method.replace(**changes)


@pytest.mark.parametrize("name", PAPERS)
@pytest.mark.parametrize("dim", [2, 300])
def test_the_stated_memory_covers_what_is_allocated(name, dim):
    started_state(name, dim)  # So that compiling is not measured.
    for method in enlarged(method_class(name)()):
        stated, step = method.size(dim).bytes(dim), method.size(dim).step(dim)
        if stated < MAX_BYTES / 8 and step <= MAX_OPERATIONS:
            tracemalloc.start()
            started_state(method, dim)
            allocated = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert allocated < 1.3 * stated + 1e6, method
