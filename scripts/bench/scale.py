#!/usr/bin/env python3
"""A small collectives file on up to 1024 simulated ranks, and what the engine costs there."""

from __future__ import annotations

import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from comparing import BUILD

ROOT = Path(__file__).parents[2]
HOP_US = 10.017
PROGRAM = """set_min_repetitions(3) set_max_repetitions(3)
begin measurement "Bcast" measure MPI_COMM_WORLD : Bcast(1, MPI_BYTE, 0) end measurement
begin measurement "Barrier" measure MPI_COMM_WORLD : Barrier() end measurement
begin measurement "Sum" measure MPI_COMM_WORLD : Allreduce(4, MPI_INT, MPI_SUM) end measurement
print_time_accounting_info()"""


def is_right_on(ranks: int, folder: Path) -> bool:
    start = time.perf_counter()
    subprocess.run([ROOT / "scripts/testbeds/simulate", str(ranks), BUILD / "smpi/bin/skampi", "-i",
                    "scale.ski", "-o", "run.sko", "--quiet"], cwd=folder, check=True, timeout=700)
    lines = (folder / "run.jsonl").read_text(encoding="utf-8").splitlines()
    aligning = re.search(r"sync\D+([\d.]+)", (folder / "run.sko").read_text(encoding="utf-8"))
    measured, exact = json.loads(lines[1])["time_us"], math.log2(ranks) * HOP_US
    print(f"{ranks} ranks: Bcast {measured:.2f} us, alone on the links {exact:.2f}; aligning "
          f"{float(aligning[1]) / ranks * 1000 if aligning else math.nan:.1f} ms; a point takes "
          f"{len(lines[1])} bytes, the first line {len(lines[0])}; "
          f"simulated in {time.perf_counter() - start:.0f} s", flush=True)
    return bool(json.loads(lines[-1]).get("status") == "ok" and abs(measured / exact - 1) < 0.02)


def main() -> int:
    if not shutil.which("smpicc"):
        print("smpicc is not on PATH")
        return 0
    subprocess.run(["make", "-s", "-j2", "-C", ROOT, "MPICC=smpicc", f"BUILD={BUILD}/smpi",
                    "CFLAGS=-O1"], check=True, timeout=600)
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "scale.ski").write_text(PROGRAM, encoding="utf-8")
        return int(not all([is_right_on(ranks, Path(folder)) for ranks in (16, 256, 1024)]))


if __name__ == "__main__":
    sys.exit(main())
