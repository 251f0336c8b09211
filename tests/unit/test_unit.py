"""Runs the programs that `make unit-programs` builds from this folder."""
from pathlib import Path

import pytest
from launching import run_bounded


@pytest.mark.parametrize("name", sorted(path.stem for path in Path(__file__).parent.glob("*.c")))
def test_unit_program_passes(build, name):
    done = run_bounded([build.folder / "unit" / name], env=build.environment())
    assert done.returncode == 0, done.stdout + done.stderr
