import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import driftswarm as ds
from driftswarm import animation
from driftswarm.cli import app
from driftswarm.scoring import StagedRun


def test_frames_show_the_points_evaluated_and_leave_the_run_as_it_is():
    seen = []

    def cone(x, environment):
        seen.append(x)
        return -np.hypot(x[0] - environment - 0.123, x[1] - 4)

    problem = ds.problems.Function(
        cone, [(0, 5), (0, 9)], maximize=True, change_every=100, environments=2
    )
    expected = ds.run(problem, ds.LADABPSO(particles=7), rng=0, trace=True)
    points = np.array(seen)
    frames = list(animation.frames(StagedRun(problem, ds.LADABPSO(particles=7), rng=0), 2))
    assert [frame.evaluations for frame in frames] == [99, 199]
    for environment, frame in enumerate(frames):
        recent = points[frame.evaluations - animation.RECENT : frame.evaluations]
        assert sorted(frame.points.tolist()) == sorted(recent.tolist())
        assert frame.error == expected.trace[frame.evaluations - 1]
        assert frame.map.summit == pytest.approx([environment + 0.123, 4], abs=1e-3)


@pytest.mark.parametrize("problem", ["moving-peaks", "sphere"])
def test_the_command_writes_a_gif(tmp_path, problem):
    out = tmp_path / "swarm.gif"
    arguments = ["animate", "pso", problem, "--frames", "3", "--out", str(out)]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    with Image.open(out) as gif:
        assert (gif.format, gif.n_frames) == ("GIF", 3)


def test_what_cannot_be_drawn_is_refused(tmp_path):
    with pytest.raises(ValueError, match="dim=2"):
        animation.animate(ds.problems.Sphere(3), "pso", tmp_path / "a.gif")
    with pytest.raises(ValueError, match=r"\.gif file"):
        animation.animate(ds.problems.Sphere(2), "pso", tmp_path / "a.mp4")


def test_only_an_earlier_animation_is_replaced(tmp_path):
    def draw(name):
        animation.animate(ds.problems.Sphere(2), "pso", tmp_path / name, frame_count=1)

    (tmp_path / "mine.gif").write_bytes(b"GIF89a")
    with pytest.raises(FileExistsError, match="not drawn by animate"):
        draw("mine.gif")
    assert (tmp_path / "mine.gif").read_bytes() == b"GIF89a"
    draw("ours.gif")
    draw("ours.gif")
