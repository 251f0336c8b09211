#!/usr/bin/env python3
"""I/O with 4 MiB transfers: ours beside IOR's, and the local-disk layouts beside the raw disks.

Arguments, if any, choose among the parts: mpi, posix, layouts, cached_layouts.
Files go to TMPDIR. IOR must be on PATH, built with the same MPI.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import Callable

from comparing import BUILD, MOST_LAUNCHES, Launch, Ratio, compare, launch, run_skampi

SHARE, TRANSFER, PASSES = 64 << 20, 4 << 20, 3
SETTINGS = f'set_min_repetitions({PASSES}) set_max_repetitions({PASSES}) set_io_cache("warm")\n'


def statement(function: str, backend: str, files: str) -> str:
    return (f'measure MPI_COMM_WORLD : {function}("{backend}", "{files}", "contiguous", '
            f'"independent", {SHARE}, {TRANSFER})\n')


def rates(directory: object, body: str, *options: str) -> list[float]:
    """In MB/s, from each point's median, as IOR's is taken."""
    points = run_skampi(f'{SETTINGS} set_io_working_dir("{directory}")\n'
                        f'begin measurement "b" {body} end measurement', *options)
    return [point["bytes"] / point["median_us"] for point in points]


def ours(folder: Path, backend: str, files: str) -> Launch:
    write, read = rates(folder, statement("IO_write", backend, files)
                        + statement("IO_read", backend, files))
    return Launch({"synced write": write, "warm read": read})


def ior(folder: Path, options: list[str]) -> Launch:
    """Its first pass is left out, as our warm-up is. The reads repeat on one file, as ours do."""
    figures = {}
    for name, phase in (("synced write", ["-w", "-e", "-k"]), ("warm read", ["-r", "-k"])):
        launch("ior", *options, *phase, "-b", SHARE, "-t", TRANSFER, "-i", PASSES + 1,
               "-o", folder / "ior", "-O", "summaryFormat=JSON",
               "-O", f"summaryFile={folder}/ior.json")
        results = json.loads((folder / "ior.json").read_text(encoding="utf-8"))["tests"][0]
        figures[name] = median(each["bwMiB"] for each in results["Results"][1:]) * 2**20 / 1e6
    for path in folder.glob("ior*"):
        path.unlink()
    return Launch(figures)


def judge(title: str, ratio: Ratio, target: float) -> bool:
    print(f"{title}: {ratio.ours:.0f} against {ratio.theirs:.0f} MB/s, ratio {ratio}, "
          f"{ratio.against(target, at_least=True)}", flush=True)
    return ratio.high >= target


def mpi_libraries(program: object) -> set[str]:
    listing = subprocess.run(["ldd", str(program)], check=True, timeout=60, text=True,
                             stdout=subprocess.PIPE).stdout
    return {word for word in listing.split() if word.startswith(("libmpi.", "libmpich."))}


def beside_ior(backend: str, files: str, options: list[str], folder: Path) -> bool:
    program = shutil.which("ior")
    if not program or mpi_libraries(program) != mpi_libraries(BUILD / "bin/skampi"):
        print(f"{backend}: not compared, since PATH has no ior built with this MPI")
        return False
    ratios = compare(partial(ours, folder, backend, files), partial(ior, folder, options))
    return all([judge(f"{backend}, {files}, {name}, against IOR", ratio, 0.95)
                for name, ratio in ratios.items()])


def beside_raw_disks(synced: bool, folder: Path) -> bool:
    """Without a sync, no disk hides the layer's own cost."""
    targets = {"log": 0.95, "striped": 0.85}
    sync = f"set_io_file_sync({int(synced)}) "
    for rank in range(2):
        (folder / f"disk{rank}").mkdir()
    os.environ["SKAMPI_LOCALDISK_DIR"] = f"{folder}/disk%r"

    def layouts() -> Launch:
        body = "".join(f'set_file_info("localdisk_layout", "{layout}") '
                       + statement("IO_write", "localdisk", "shared") for layout in targets)
        return Launch(dict(zip(targets, rates("localdisk:", sync + body, "--threads"))))

    def raw() -> Launch:
        rate, = rates("localdisk:", sync + statement("IO_write", "posix", "per_rank"))
        return Launch(dict.fromkeys(targets, rate))

    return all([judge(f"{layout}, {'synced' if synced else 'cached'} write, against POSIX", ratio,
                      targets[layout])
                for layout, ratio in compare(layouts, raw, most=MOST_LAUNCHES).items()])


PARTS: dict[str, Callable[[Path], bool]] = {
    "mpi": partial(beside_ior, "mpi", "shared", ["-a", "MPIIO"]),
    "posix": partial(beside_ior, "posix", "per_rank", ["-a", "POSIX", "-F"]),
    "layouts": partial(beside_raw_disks, True),
    "cached_layouts": partial(beside_raw_disks, False),
}


def main() -> int:
    if not set(sys.argv[1:]) <= set(PARTS):
        raise SystemExit(__doc__)
    met = True
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            met &= PARTS[part](Path(folder))
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
