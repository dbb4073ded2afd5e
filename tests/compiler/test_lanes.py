"""Vector arithmetic, elementary functions, random streams and structs, against NumPy."""

import numpy as np
import pytest
from scipy import stats

from driftswarm.compiler import elementary, lanes
from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lanes import blocks, load, padded, store
from driftswarm.compiler.struct import Rows, Struct, Vector
from driftswarm.engine.random import SHEET, STREAMS, Random


@kernel
def arithmetic(a, b, out):
    for at in blocks(len(a)):
        x, y = load(a, at), load(b, at)
        store(out, at, lanes.where(x < y, abs(2 - x) / (y + 9.0), lanes.clip(-x * y, -0.5, 0.5)))
    return lanes.dot(a, b), lanes.squared_distance(a, b)


@pytest.mark.parametrize("length", [1, 7, 8, 9, 16, 150])
def test_arithmetic_at_any_length_touches_only_the_row(length):
    a, b = np.random.default_rng(length).normal(size=(2, length))
    memory = np.full(length + 8, 7.0)
    sums = arithmetic(a, b, memory[:length])
    expected = np.where(a < b, abs(2 - a) / (b + 9), np.clip(-a * b, -0.5, 0.5))
    np.testing.assert_array_equal(memory, np.append(expected, [7.0] * 8))
    np.testing.assert_allclose(sums, (a @ b, (a - b) @ (a - b)), rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "points", "tolerance"),
    [
        ("sin", np.linspace(-1e6, 1e6, 20_001), {"atol": 1e-14, "rtol": 0}),
        ("cos", np.linspace(-1e6, 1e6, 20_001), {"atol": 1e-14, "rtol": 0}),
        ("exp", np.linspace(-700, 700, 20_001), {"rtol": 1e-14}),
        ("log", np.geomspace(1e-300, 1e300, 20_000), {"rtol": 1e-14}),
    ],
)
def test_elementary_functions(name, points, tolerance):
    function = getattr(elementary, name)

    @kernel
    def apply(x):
        for at in blocks(len(x)):
            store(x, at, function(load(x, at)))

    values = points.copy()
    apply(values)
    np.testing.assert_allclose(values, getattr(np, name)(points), **tolerance)


def test_each_stream_is_numpys_sfc64():
    rng = Random.seeded(0)
    seeds, words = np.append(rng.words, np.zeros(STREAMS, np.uint64)).reshape(4, STREAMS).T, []
    for _ in range(3):
        rng.refill()
        words.extend(rng.pool.reshape(-1, STREAMS).copy())
    for seed, ours in zip(seeds, np.transpose(words), strict=True):
        reference = np.random.SFC64()
        reference.state = reference.state | {"state": {"state": seed}}
        np.testing.assert_array_equal(ours, reference.random_raw(len(ours)))


@kernel
def draw(rng, samples):
    for j in range(samples.shape[1]):
        samples[0, j], samples[1, j] = rng.uniform(), rng.normal()
    for at in blocks(samples.shape[1]):
        place = rng.reserve(16)
        first, second = rng.scaled(place, 2.0), rng.scaled(place + 8, 3.0, -1.0)
        store(samples[2], at, rng.uniforms())
        store(samples[3], at, rng.normals())
        store(samples[4], at, first)
        store(samples[5], at, second)


def test_draws_are_independent_and_have_their_distributions():
    samples = np.zeros((6, 50 * SHEET))
    draw(Random.seeded(1), samples)
    laws = [stats.uniform(), stats.norm()] * 2 + [stats.uniform(0, 2), stats.uniform(-1, 3)]
    for sample, law in zip(samples, laws, strict=True):
        assert stats.kstest(sample, law.cdf).pvalue > 1e-3
    correlations = np.corrcoef(np.vstack([samples, np.roll(samples, 1, axis=1)]))
    assert abs(correlations - np.eye(12)).max() < 0.02


class Inner(Struct):
    data: Vector
    flag: bool = False


class Outer(Struct):
    left: Inner
    right: Inner
    rows: Rows
    count: int = 0

    @kernel
    def touch(self):
        self.count += len(self.rows)
        self.left.flag = True
        self.right.data[1] = self.rows[1][2] + self.rows[0, 1]
        self.rows[1, 0] = 9


def outer(length=2):
    shared = Inner(data=np.zeros(length))
    return Outer(left=shared, right=shared, rows=padded(2, 3))


def test_python_and_kernels_share_a_struct_and_restoring_keeps_what_is_shared():
    original, restored = outer(), outer()
    original.rows[:] = [[1, 2, 3], [4, 5, 6]]
    original.touch()
    restored.restore(original.export())
    assert (restored.count, restored.right.flag, restored.left.data[1]) == (2, True, 8.0)
    assert restored.rows.tolist() == [[1, 2, 3], [9, 5, 6]]
    with pytest.raises(ValueError, match=r"left\.data"):
        outer(3).restore(original.export())


@pytest.mark.parametrize("data", [np.zeros(4)[::2], np.zeros(2, np.float32), np.zeros((2, 2))])
def test_a_struct_refuses_an_array_that_kernels_would_misread(data):
    with pytest.raises(TypeError, match="data"):
        Inner(data=data)


def test_a_struct_refuses_rows_without_padding():
    inner = Inner(data=np.zeros(2))
    with pytest.raises(TypeError, match="rows"):
        Outer(left=inner, right=inner, rows=np.zeros((2, 3)))


@kernel
def from_the_end(matrix, i):
    matrix[i, -1] += matrix[-1][-2]
    matrix[-1][-1] = matrix[i, -1]


def test_a_constant_index_may_be_negative():
    matrix = np.arange(6.0).reshape(2, 3)
    from_the_end(matrix, 0)
    assert matrix.tolist() == [[0, 1, 6], [3, 4, 6]]
