"""Running skampi on the cluster of scripts/testbeds/simulate, where every time is exact."""
import os
import shutil

import pytest
from launching import CORES, ROOT, make, read_run, run_bounded

SIMULATE = ROOT / "scripts/testbeds/simulate"
BUILD = ROOT / "build/smpi"


class Simulator:
    """Builds skampi with smpicc."""

    def __init__(self, scratch):
        if not shutil.which("smpicc"):
            pytest.skip("SimGrid is not installed")
        self.scratch = scratch
        make(ROOT, f"-j{CORES}", "MPICC=smpicc", f"BUILD={BUILD}", "CFLAGS=-O0 -Werror",
             BUILD / "bin/skampi")

    def program(self, faults):
        """With these files of tests/faults linked in. Their functions displace the program's."""
        if not faults:
            return BUILD / "bin/skampi"
        target = self.scratch / "+".join(faults)
        if not target.exists():
            done = run_bounded(
                ["smpicc", "-D_GNU_SOURCE", *(ROOT / f"tests/faults/{name}.c" for name in faults),
                 *(BUILD / "obj/list").read_text().split(), *BUILD.glob("localdisk/*.o"),
                 "-Wl,--allow-multiple-definition,-Bsymbolic", "-o", target])
            assert done.returncode == 0, done.stderr
        return target

    def run(self, folder, ranks, text, *options, faults=(), env=None):
        (folder / "test.ski").write_text(text)
        settings = {name: str(value) for name, value in (env or {}).items()}
        done = run_bounded(
            [SIMULATE, ranks, self.program(faults), "-i", "test.ski", "-o", "out.sko", *options],
            timeout=210, cwd=folder, env={**os.environ, "SIMULATE_TIMEOUT": "200", **settings})
        result = read_run(done, folder / "out.sko").ok()
        assert result.records[-1]["status"] == "ok"  # a deadlock, too, exits with 0 there
        return result
