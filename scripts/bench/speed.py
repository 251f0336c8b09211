#!/usr/bin/env python3
"""How soon the engine has its answer, and how steady that is. Arguments pick parts by name.

osu_latency, osu_bw, osu_mbw_mr and IMB-MPI1 must be on PATH, and SKaMPI 5 as skampi5; the variable
SKAMPI5_COLL names its skampi_coll.ski.
"""

from __future__ import annotations

import json
import os
import random
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Callable, Iterator, NamedTuple, Sequence

from comparing import (BUILD, MOST_LAUNCHES, Launch, Point, Ratio, build, compare, launch,
                       ratio_of_medians, run_skampi, state_of)

SKAMPI = BUILD / "bin/skampi"
LAUNCHES = 15
Outcome = tuple[str, Ratio, float]  # what, our figure over theirs, the most that it may be
Curve = dict[int, float]


class Sweep(NamedTuple):
    seconds: float
    curve: Curve


def timed(*command: object) -> tuple[float, str]:
    start = time.perf_counter()
    output = launch(*command)
    return time.perf_counter() - start, output


def records(folder: Path) -> list[Point]:
    lines = (folder / "run.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def sweep(command: Sequence[object], time_column: int, size_column: int = 0) -> Sweep:
    seconds, output = timed(*command)
    rows = [line.split() for line in output.splitlines() if re.match(r"(\w+=)? *\d", line)]
    return Sweep(seconds, {int(row[size_column]): float(row[time_column]) for row in rows})


def spread(curves: Sequence[Curve]) -> float:
    """The mean over sizes of the mean distance from the launches' median, as a share of that."""
    shares = []
    for size in (1 << power for power in range(23)):
        times = [curve[size] for curve in curves]
        shares += [abs(each / median(times) - 1) for each in times]
    return sum(shares) / len(shares)


def ratio_of_spreads(ours: Sequence[Curve], theirs: Sequence[Curve]) -> Ratio:
    draw = random.Random(0).choices
    ratios = sorted(spread(draw(ours, k=len(ours))) / spread(draw(theirs, k=len(theirs)))
                    for _ in range(400))
    return Ratio(spread(ours), spread(theirs), ratios[10], ratios[-11])


def latency(folder: Path) -> Iterator[Outcome]:
    """All launches count here, since being unsteady with the machine is part of the question."""
    empty = build("empty_launch.c", folder / "empty")
    peers = {"osu_latency": (["osu_latency"], 1, 0.1), "IMB-MPI1": (["IMB-MPI1", "PingPong"], 2, 1)}
    peers = {name: peer for name, peer in peers.items() if is_there(name)}
    idle, ours = [], []
    theirs: dict[str, list[Sweep]] = {name: [] for name in peers}
    for _ in range(LAUNCHES):
        idle.append(timed(empty)[0])
        ours.append(sweep([SKAMPI, "-i", "latency"], 3, 2))
        for name, (command, column, _) in peers.items():
            theirs[name].append(sweep(command, column))
    for name, sweeps in theirs.items():
        net = [[each.seconds - median(idle) for each in side] for side in (ours, sweeps)]
        yield f"latency.ski over {name}, seconds", ratio_of_medians(*net), peers[name][2]
        curves = [[each.curve for each in side] for side in (ours, sweeps)]
        yield f"latency.ski over {name}, spread", ratio_of_spreads(*curves), 1


def collectives(folder: Path) -> Iterator[Outcome]:
    stock = os.environ.get("SKAMPI5_COLL")
    if not is_there("skampi5") or not stock:
        print("SKAMPI5_COLL and skampi5 are needed for the stock collectives")
        return

    def ours() -> Launch:
        seconds, _ = timed(SKAMPI, "-i", stock, "-o", folder / "run.sko", "--quiet")
        return Launch({"s": seconds})

    def theirs() -> Launch:
        return Launch({"s": timed("skampi5", "-i", stock, "-o", folder / "their.sko")[0]})

    yield "skampi_coll.ski over SKaMPI, seconds", compare(ours, theirs, LAUNCHES)["s"], 1


def floor(folder: Path) -> Iterator[Outcome]:
    plugin = build("start_skew.c", folder / "skew.so", "-shared", "-fPIC")
    (folder / "floor.ski").write_text("""set_min_repetitions(500) set_max_repetitions(500)
        begin measurement "b" measure comm(2) : Nothing() measure comm(2) : Start_skew()
        end measurement""", encoding="utf-8")
    reads, medians = [], []
    for _ in range(LAUNCHES):
        launch(SKAMPI, "-i", folder / "floor.ski", "-o", folder / "run.sko", "--plugin", plugin,
               "--quiet")
        run, *points = records(folder)
        reads.append(run["clock"]["read_ns"])
        medians.append([1000 * point["median_us"] for point in points[:2]])
    empty, skew = zip(*medians)
    yield "an empty measurement over a clock reading, ns", ratio_of_medians(empty, reads), 2
    yield "the skew of starts over a clock reading, ns", ratio_of_medians(skew, reads), 4


def blocks(folder: Path) -> Iterator[Outcome]:
    def run(count: int) -> Callable[[], Launch]:
        path = folder / f"{count}.ski"
        path.write_text("set_min_repetitions(1) set_max_repetitions(1) set_time_per_point(1e-6)\n"
                        + "".join(f'v{i} = {i} begin measurement "b{i}" measure comm(2) : '
                                  "Nothing() end measurement\n" for i in range(count)), "utf-8")
        return lambda: Launch({"s": timed(SKAMPI, "-i", path, "-o", folder / "run.sko",
                                          "--quiet")[0] - idle})

    empty = build("empty_launch.c", folder / "empty")
    idle = median(timed(empty)[0] for _ in range(5))
    yield ("10,000 blocks over 1,000, seconds",
           compare(run(10000), run(1000), LAUNCHES, 2 * LAUNCHES)["s"], 10.5)


def empty_run(folder: Path) -> Iterator[Outcome]:
    bare, path = build("empty_launch.c", folder / "empty"), folder / "empty.ski"
    path.write_text('begin measurement "b" end measurement', encoding="utf-8")
    outputs: dict[str, list[object]] = {"printed": [], "with -o": ["-o", folder / "run.sko"]}
    for how, output in outputs.items():
        yield f"an empty run, {how}, over MPI_Init and MPI_Finalize, seconds", compare(
            lambda: Launch({"s": timed(SKAMPI, "-i", path, "--quiet", *output)[0]}),
            lambda: Launch({"s": timed(bare)[0]}), 4 * LAUNCHES, MOST_LAUNCHES)["s"], 1.05


def streams(folder: Path) -> Iterator[Outcome]:
    """As times of one message, in windows of 64 that all land in one buffer, as OSU's do."""
    for peer, size, windows in ("osu_mbw_mr", 8, 5000), ("osu_bw", 1 << 20, 10):
        def ours() -> Launch:
            points = run_skampi(f"""set_min_repetitions(20) set_precision(1e-6)
                set_time_per_point(0.05) set_buffer_mode("reuse")
                begin measurement "b" measure comm(2) : Stream({size}, 64) end measurement""")
            return Launch({"us": points[0]["time_us"]}, state_of(points))

        def theirs() -> Launch:
            row = launch(peer, "-m", f"{size}:{size}", "-W", 64, "-i", windows,
                         "-x", windows // 5).splitlines()[-1]
            return Launch({"us": size / float(row.split()[1])})

        if is_there(peer):
            yield (f"Stream({size}, 64) over {peer}, us for a message",
                   compare(ours, theirs, 2 * LAUNCHES, MOST_LAUNCHES)["us"], 1)


def is_there(program: str) -> bool:
    if not shutil.which(program):
        print(f"{program} is not on PATH")
    return bool(shutil.which(program))


def main() -> int:
    missed = False
    for part in latency, collectives, floor, blocks, empty_run, streams:
        if sys.argv[1:] and part.__name__ not in sys.argv[1:]:
            continue
        with tempfile.TemporaryDirectory() as folder:
            for what, ratio, target in part(Path(folder)):
                missed |= ratio.low > target
                print(f"{what}: {ratio.ours:.3g} and {ratio.theirs:.3g}, ratio {ratio}, "
                      f"{ratio.against(target)}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
