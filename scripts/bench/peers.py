#!/usr/bin/env python3
"""Latency, bandwidth, Allreduce and Put beside OSU and IMB, which must be on PATH.

Each of our measurements is set to the peer's definition. They should agree within 5%; a ratio
counts as different only if its whole interval lies beyond that. Arguments pick peers by name.
"""

from __future__ import annotations

import re
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import Callable, NamedTuple

from comparing import Figures, Launch, Point, compare, launch, run_skampi, state_of

SIZES = [8, 1024, 65536, 1048576]
TOLERANCE = 0.05
SETTINGS = """set_min_repetitions(30) set_max_repetitions(200) set_precision(0.01)
set_time_per_point(0.1) set_buffer_mode("reuse") choose_barrier_synchronization()"""


class Pairing(NamedTuple):
    name: str
    call: str
    our_us: Callable[[Point], float]
    command: list[str]
    their_us: Callable[[list[float]], float]  # from a row of its table


def whole(point: Point) -> float:
    return float(point["time_us"])


def half(point: Point) -> float:
    return whole(point) / 2


def mean_of_ranks(point: Point) -> float:
    return float(mean(point["rank_times_us"]))


def osu(name: str, iterations: int) -> list[str]:
    sizes = f"{SIZES[0]}:{SIZES[-1]}"
    return [name, "-m", sizes, "-i", str(iterations), "-x", str(iterations // 5)]


def per_message(rate_column: int) -> Callable[[list[float]], float]:
    """IMB prints rates with more digits than times."""
    return lambda row: row[0] / row[rate_column]


PAIRINGS = [
    Pairing("osu_latency", "Pingpong(bytes)", half, osu("osu_latency", 300), lambda row: row[1]),
    Pairing("osu_bw", "Stream(bytes, 64)", whole, osu("osu_bw", 10), per_message(1)),
    Pairing("osu_allreduce", "Allreduce(bytes, MPI_CHAR, MPI_SUM)", mean_of_ranks,
            osu("osu_allreduce", 200), lambda row: row[1]),
    Pairing("osu_put_latency", 'Put_latency(bytes, "allocated", "flush")', whole,
            osu("osu_put_latency", 1000), lambda row: row[1]),
    Pairing("IMB PingPong", "Pingpong(bytes)", half, ["IMB-MPI1", "PingPong"], per_message(3)),
    Pairing("IMB Uniband", "Stream(bytes, 256)", whole,
            ["IMB-MPI1", "Uniband", "-window_size", "256", "-iter", "100,10"], per_message(2)),
    Pairing("IMB Allreduce", "Allreduce(bytes / 4, MPI_FLOAT, MPI_SUM)", mean_of_ranks,
            ["IMB-MPI1", "Allreduce"], lambda row: row[4]),
    Pairing("IMB Unidir_put", 'Put_bandwidth(bytes, 1, "created", "flush")', whole,
            ["IMB-RMA", "Unidir_put"], per_message(3)),
]


def ours(pairing: Pairing) -> Launch:
    points = run_skampi(f"""{SETTINGS} begin measurement "b" for bytes in {SIZES} do
                            measure MPI_COMM_WORLD : {pairing.call} od end measurement""")
    return Launch({str(point["bytes"]): pairing.our_us(point) for point in points},
                  state_of(points))


def theirs(pairing: Pairing, sizes: Path) -> Launch:
    options = ["-msglen", str(sizes)] if pairing.name.startswith("IMB") else []
    figures: Figures = {}
    for line in re.findall(r"(?m)^ *\d[\d. ]+$", launch(*pairing.command, *options)):
        row = [float(word) for word in line.split()]
        figures.setdefault(str(int(row[0])), pairing.their_us(row))  # IMB-RMA's first table
    return Launch(figures)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        sizes = Path(folder) / "sizes"
        sizes.write_text("".join(f"{size}\n" for size in SIZES), encoding="ascii")
        for pairing in PAIRINGS:
            if sys.argv[1:] and pairing.name not in sys.argv[1:]:
                continue
            if not shutil.which(pairing.command[0]):
                print(f"{pairing.name}: left out, since {pairing.command[0]} is not on PATH")
                continue
            print(f"{pairing.call} / {pairing.name}")
            ratios = compare(lambda: ours(pairing), lambda: theirs(pairing, sizes))
            for size, ratio in ratios.items():
                differs = ratio.low > 1 + TOLERANCE or ratio.high < 1 - TOLERANCE
                print(f"  {size:>8} B {ratio.ours:9.3f} us {ratio.theirs:9.3f} us  {ratio}"
                      + "  differs" * differs, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
