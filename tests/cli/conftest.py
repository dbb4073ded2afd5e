import subprocess
import sys

import pytest

from driftswarm.cli import main


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command line in this process. Any other exception would have been a traceback."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["driftswarm", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        (out, errors), status = capsys.readouterr(), ending.value.code
        if isinstance(status, str):
            errors, status = errors + status, 1
        return subprocess.CompletedProcess(words, status, out, errors)

    return run
