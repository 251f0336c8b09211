#!/usr/bin/env python3
"""What `sko tune` gains where the default is poor, and how often it finds a gain where none is.

"gain" tunes between namespace hosts on slow links, beside an exhaustive search, and shows the
result in osu_bcast, which must be on PATH. "nothing" varies a variable that nothing reads.
Arguments pick between the two. Environment: as in comparing.py.
"""

from __future__ import annotations

import math
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Callable, Iterable, Iterator, Optional

from comparing import BUILD, HOSTS, MPIRUN, build_preload, launch, ratio_of_medians

sys.path.insert(0, str(BUILD / "share/skampi/python"))
from sko.launching.process import execute  # noqa: E402
from sko.libraries.finding import library_of  # noqa: E402
from sko.libraries.library import Library  # noqa: E402
from sko.libraries.rules import Choice, call, nearest_size  # noqa: E402
from sko.model.results import Launch, grouped  # noqa: E402
from sko.model.stats import middle_mean  # noqa: E402
from sko.reading.loading import load_launches  # noqa: E402
from sko.tuning.search import Spot  # noqa: E402
from sko.tuning.varying import LOOKS, Setting, Variation  # noqa: E402

# Smaller messages take no longer on the link than a rank may wait for a core.
RANKS, SIZES = (2, 3, 4), [16384, 32768, 65536, 131072]
# A bucket of a few packets, so that the link decides even the time of one short message.
SHAPE = "tbf rate 100mbit burst 3kb latency 200ms"
REPEATS = 3  # launches of each choice in the exhaustive search, as in Open MPI's own tuner
ROUNDS, HARM_TURNS = 12, 20
MARGIN = 1.05
YIELD_WHEN_IDLE = Path(__file__).parents[2] / "tests/support/yield_when_idle.c"

RUNS, VALUES = 20, "abc"
SWEEP = """begin measurement "latency"
  for bytes = 1 to 1mb step *2 do measure comm(2) : Pingpong(bytes) od
end measurement
"""

Trial = tuple[Spot, Optional[Choice]]
Picks = dict[Spot, Optional[Choice]]
Times = dict[Spot, float]


class Bed:
    """Used inside the namespaces."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        hosts = [f"h{number + 1}" for number in range(max(RANKS))]
        for host in hosts:
            subprocess.run(f"tc -n {host} qdisc change dev eth0 root {SHAPE}".split(), check=True)
        preload = build_preload("calm_finalize.c", folder / "preload.so", YIELD_WHEN_IDLE)
        self.launcher = ["launch", MPIRUN, ",".join(hosts), "env", f"LD_PRELOAD={preload}"]
        self.skampi = [*self.launcher, str(BUILD / "bin/skampi")]

    def output(self, command: list[str], tuned: bool, timeout: Optional[float] = 15) -> str:
        """With several tries, since MPICH over UCX's TCP now and then hangs in MPI_Finalize."""
        switch = ["sh", "-c", '. "$0" && exec "$@"', str(self.folder / "tuned/env.sh")]
        log = self.folder / "log"
        for _ in range(4):
            if not (trouble := execute([*(switch if tuned else []), *command], log, timeout)):
                return log.read_text()
        raise SystemExit(f"{shlex.join(command)}: {trouble}\n{log.read_text()}")

    def tune(self) -> tuple[Library, int]:
        report = self.output([str(BUILD / "bin/sko"), "tune", "-o", str(self.folder / "tuned"),
                              "--ranks", ",".join(map(str, RANKS)), "--bytes",
                              f"{SIZES[0]}:{SIZES[-1]}", "--timeout", "10", "--", *self.skampi],
                             False, None)
        print(re.sub(r"(?m)^sko: \[.*\n", "", report))
        launches = self.folder / "tuned/launches"
        return (library_of(load_launches(launches / "library.jsonl")[0]),
                len(list(launches.rglob("*.log"))))

    def measure(self, library: Library, trials: Iterable[Trial],
                tuned: bool = False) -> dict[Trial, float]:
        trials = list(trials)
        lines = [f"{library.select(collective, choice)} measure comm({ranks}) : "
                 f"{call(collective, size)}" for (collective, ranks, size), choice in trials]
        (self.folder / "own.ski").write_text("\n".join([
            'set_precision(0.02) set_time_per_point(0.05) set_buffer_mode("reuse")',
            'begin measurement "all"', *lines, "end measurement"]))
        self.output([*self.skampi, "--quiet", "-i", str(self.folder / "own.ski"), "-o",
                     str(self.folder / "own.sko")], tuned, 10 + len(trials) / 5)
        readings = [(trial, point.time) for trial, point in zip(
            trials, load_launches(self.folder / "own.jsonl")[0].points) if point.measured]
        return {trial: middle_mean([time for _, time in own])
                for trial, own in grouped(readings, lambda reading: reading[0]).items()}

    def osu(self, tuned: bool) -> dict[int, float]:
        table = self.output([*self.launcher, "osu_bcast", "-m", f"{SIZES[0]}:{SIZES[-1]}",
                             "-i", "3", "-x", "1"], tuned)
        return {int(size): float(time)
                for size, time in re.findall(r"(?m)^(\d+) +([\d.]+)", table)}


def every_choice(library: Library, collective: str, ranks: int) -> list[Optional[Choice]]:
    return [None, *(variant for choice in library.choices(collective, ranks)
                    for variant in (choice, *library.variants(collective, ranks, choice)))]


def sizes_of(collective: str, ranks: int) -> list[int]:
    return [0] if collective == "Barrier" else [
        nearest_size(collective, ranks, size, SIZES[0], SIZES[-1]) for size in SIZES]


def exhaustive(bed: Bed, library: Library, collectives: list[str]) -> tuple[Picks, int]:
    """The best choice at each spot, and the launches that a loop over the environment would take.
    To save their starts, the choices for one collective share a launch here."""
    times: dict[Spot, dict[Optional[Choice], list[float]]] = {}
    launches = 0
    for collective in collectives * REPEATS:
        jobs = [(ranks, choice) for ranks in RANKS
                for choice in every_choice(library, collective, ranks)]
        trials = [(Spot(collective, ranks, size), choice)
                  for ranks, choice in random.sample(jobs, len(jobs))
                  for size in sizes_of(collective, ranks)
                  if not choice or library.applies(collective, ranks, size, choice)]
        launches += len({(spot.ranks, choice) for spot, choice in trials})
        for (spot, choice), time in bed.measure(library, trials).items():
            times.setdefault(spot, {}).setdefault(choice, []).append(time)
    return {spot: min(times[spot], key=lambda choice: median(times[spot][choice]))
            for spot in sorted(times)}, launches


def gain(folder: Path) -> None:
    bed = Bed(folder)
    library, our_launches = bed.tune()
    picks, their_launches = exhaustive(bed, library, sorted(
        set(library.collectives) - {*library.left_out, *library.unbounded()}))

    def side(choices: Picks, tuned: bool) -> Callable[[], Times]:
        return lambda: {spot: time for (spot, _), time
                        in bed.measure(library, choices.items(), tuned).items()}

    # Judged on further launches, so that neither search is credited with its luck.
    sides = {"default": side(dict.fromkeys(picks), False),
             "sko tune": side(dict.fromkeys(picks), True), "exhaustive": side(picks, False)}
    times: dict[str, list[Times]] = {side: [] for side in sides}
    osu: dict[bool, list[dict[int, float]]] = {False: [], True: []}
    for _ in range(ROUNDS):
        for name in random.sample(list(sides), len(sides)):
            times[name].append(sides[name]())
        for tuned in random.sample(list(osu), len(osu)):
            osu[tuned].append(bed.osu(tuned))
    report_gain(times, list(picks))
    report_harm(bed, library, times)
    print(f"launches: {our_launches}, beside {their_launches} of the exhaustive search, which is "
          f"{our_launches / their_launches:.2f} of them (target 0.1)")
    for size in SIZES:
        ratio = ratio_of_medians(*([table[size] for table in osu[tuned]] for tuned in osu))
        print(f"osu_bcast, {size:6} B: {ratio.ours:8.0f} µs, with env.sh {ratio.theirs:8.0f}, "
              f"speed-up {ratio}")


def report_gain(times: dict[str, list[Times]], spots: list[Spot]) -> None:
    """A launch counts with the geometric mean of its points. Barrier has no part in that, since it
    sends nothing for the link to delay, and its time is the wait for a core."""
    overall = {side: [geometric_mean(each[spot] for spot in spots if spot.bytes) for each in own]
               for side, own in times.items()}

    def figures(rounds: list[int]) -> tuple[float, float, float]:
        default, ours, theirs = (median(overall[side][i] for i in rounds)
                                 for side in ("default", "sko tune", "exhaustive"))
        return default / ours, default / theirs, math.log(default / ours, default / theirs)

    rounds, draw = list(range(len(overall["default"]))), random.Random(0).choices
    resampled = zip(*(figures(draw(rounds, k=len(rounds))) for _ in range(1000)))
    for name, figure, others in zip(
            ("speed-up by sko tune", "by the exhaustive search", "share of its gain (target 0.9)"),
            figures(rounds), map(sorted, resampled)):
        print(f"{name:32}{figure:.3f} [{others[25]:.3f}, {others[-26]:.3f}]")


def report_harm(bed: Bed, library: Library, times: dict[str, list[Times]]) -> None:
    """At the points that looked worst. They get launches of their own, since the worst of many
    points is partly the unluckiest."""
    def slowdown(spot: Spot) -> float:
        tuned, default = (median(each[spot] for each in times[side])
                          for side in ("sko tune", "default"))
        return tuned / default

    # Barrier's noise would crowd out the others, so its points are picked apart.
    kinds = grouped(sorted(times["default"][0], key=slowdown), lambda spot: spot.bytes > 0)
    trials: list[Trial] = [(spot, None) for spots in kinds.values() for spot in spots[-3:]]
    again: dict[bool, list[dict[Trial, float]]] = {True: [], False: []}
    for _ in range(ROUNDS):
        for tuned in random.sample(list(again), len(again)):
            again[tuned].append(bed.measure(library, trials * HARM_TURNS, tuned))
    for trial in trials:
        ratio = ratio_of_medians(*([each[trial] for each in side] for side in again.values()))
        print(f"tuned over default, {trial[0]}: {ratio}, {ratio.against(MARGIN)}")


@dataclass
class Replay:
    """Gives the launches of a series in their order, whatever setting is asked for."""

    series: Iterator[Launch]

    def launch(self, setting: Setting, name: str) -> Launch:
        return next(self.series)

    def affords(self, launches: int) -> bool:
        return True


def nothing(folder: Path) -> None:
    """Twenty tunings would take over a thousand launches, so they share one series."""
    (folder / "sweep.ski").write_text(SWEEP)
    (folder / "series").mkdir()
    longest, stride = 1 + (len(VALUES) + 1) * (3 + LOOKS[-1][0]), 2
    for number in range(longest + stride * RUNS):
        launch("env", f"READ_BY_NOTHING={VALUES[number % len(VALUES)]}", BUILD / "bin/skampi", "-i",
               folder / "sweep.ski", "--quiet", "-o", folder / f"series/{number:03}.sko")
    series = load_launches(folder / "series", with_samples=False)
    runs = [Variation(Replay(iter(series[stride * run + 1:])), math.log(MARGIN), random.Random(run))
            for run in range(RUNS)]
    for run, variation in enumerate(runs):
        variation.run(series[stride * run], [(("READ_BY_NOTHING", value),) for value in VALUES])
    print(f"a variable that nothing reads: {sum(bool(run.wins) for run in runs)} of {RUNS} runs "
          f"name a better value for any point (target 1); {sum(bool(run.fresh) for run in runs)} "
          "had a suspect to test")


def main() -> int:
    parts = sys.argv[1:] or ["gain", "nothing"]
    # Each host has a $TMPDIR of its own, and all must see the rules.
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        if parts == ["inside"]:
            gain(Path(name))
        if "nothing" in parts:
            nothing(Path(name))
    if "gain" in parts:
        sys.stdout.flush()
        os.execv(HOSTS, [str(HOSTS), "--hosts", str(max(RANKS)), "--timeout", "3000",
                         sys.executable, __file__, "inside"])
    return 0


if __name__ == "__main__":
    sys.exit(main())
