"""Comparing two programs on a noisy machine: alternating launches, and a ratio with its interval.

Environment: SKAMPI_BUILD (a build folder), MPICC and MPIRUN (those of that build).
"""

from __future__ import annotations

import json
import os
import random
import shlex
import subprocess
import tempfile
from operator import truediv
from pathlib import Path
from statistics import median
from typing import Any, Callable, NamedTuple, Optional, Sequence

BUILD = Path(os.environ.get("SKAMPI_BUILD", "build")).absolute()
MPICC, MPIRUN = os.environ.get("MPICC", "mpicc"), os.environ.get("MPIRUN", "mpirun")
HOSTS = Path(__file__).parents[1] / "testbeds/hosts"
SAME_STATE = 1.3  # the states of the cache-line probe lie a factor of two or more apart
NARROW = 1.05  # an interval within this factor of its ratio needs no more launches
MOST_LAUNCHES = 400  # of each side, in pursuit of that
_FEWEST_PAIRS = 6  # fewer would give an interval that is far too narrow

Point = dict[str, Any]
Figures = dict[str, float]


class Launch(NamedTuple):
    figures: Figures
    state: Optional[float] = None  # the cache-line probe, where the program has one


class Ratio(NamedTuple):
    ours: float
    theirs: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.ours / self.theirs:.3f} [{self.low:.3f}, {self.high:.3f}]"

    @property
    def is_narrow(self) -> bool:
        return self.high / NARROW <= self.ours / self.theirs <= self.low * NARROW

    def against(self, target: float, at_least: bool = False) -> str:
        """A target is met or missed only if the whole interval says so."""
        below, above = self.high <= target, self.low >= target
        return f"target {target} " + ("undecided" if below == above else
                                      "met" if above == at_least else "MISSED")


def launch(*command: object, ranks: int = 2, bed: Optional[Sequence[str]] = None) -> str:
    """With `bed`, the options of scripts/testbeds/hosts, each rank gets a host of its own."""
    words = [*shlex.split(MPIRUN), "--bind-to", "core", "-n", str(ranks)]
    if bed is not None:
        hosts = ",".join(f"h{n + 1}" for n in range(ranks))
        words = [str(HOSTS), "--hosts", str(ranks), *bed, "launch", MPIRUN, hosts]
    words += map(str, command)
    root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return subprocess.run(words, check=True, timeout=300, stdout=subprocess.PIPE, text=True,
                          stdin=subprocess.DEVNULL, env={**root, **os.environ}).stdout


def build(source: str | Path, target: Path, *more: str | Path) -> Path:
    """A source without a folder is one of the benchmarks' own."""
    subprocess.run([*shlex.split(MPICC), "-O2", f"-I{BUILD}/include",
                    Path(__file__).parent / source, *more, "-o", target], check=True, timeout=60)
    return target


def build_preload(source: str | Path, target: Path, *more: str | Path) -> Path:
    return build(source, target, "-D_GNU_SOURCE", "-shared", "-fPIC", *more, "-ldl")


def run_skampi(program: str, *options: str, ranks: int = 2,
               bed: Optional[Sequence[str]] = None, wrapper: Sequence[str] = ()) -> list[Point]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "bench.ski").write_text(program, encoding="utf-8")
        launch(*wrapper, BUILD / "bin/skampi", "-i", folder / "bench.ski", "-o", folder / "run.sko",
               "--quiet", *options, ranks=ranks, bed=bed)
        lines = (folder / "run.jsonl").read_text(encoding="utf-8").splitlines()
    return [record for record in map(json.loads, lines) if record["type"] == "point"]


def state_of(points: Sequence[Point]) -> Optional[float]:
    readings = [reading for point in points
                for reading in point.get("control", {}).get("cache_line_us", []) if reading]
    return median(readings) if readings else None


def in_usual_state(ours: list[Launch], theirs: list[Launch]) -> list[tuple[Figures, Figures]]:
    """Their launch i, which has no probe, is judged by ours on both sides of it, and paired with
    the one after it."""
    states = [each.state for each in ours if each.state]
    usual = median(states) if states else None
    calm = [usual is None or (each.state is not None
                              and 1 / SAME_STATE < each.state / usual < SAME_STATE)
            for each in ours]
    return [(ours[i + 1].figures, each.figures) for i, each in enumerate(theirs)
            if calm[i] and calm[i + 1]]


def ratio_of_medians(ours: Sequence[float], theirs: Sequence[float]) -> Ratio:
    """With a 95% percentile-bootstrap interval."""
    draw = random.Random(0).choices
    ratios = sorted(median(draw(ours, k=len(ours))) / median(draw(theirs, k=len(theirs)))
                    for _ in range(4000))
    return Ratio(median(ours), median(theirs), ratios[100], ratios[-101])


def ratio_of_pairs(pairs: Sequence[tuple[float, float]]) -> Ratio:
    """The same for launches that ran next to each other. They are drawn together, so that a drift
    which both saw does not widen the interval."""
    def medians(some: Sequence[tuple[float, float]]) -> tuple[float, float]:
        return median(ours for ours, _ in some), median(theirs for _, theirs in some)

    draw = random.Random(0).choices
    ratios = sorted(truediv(*medians(draw(pairs, k=len(pairs)))) for _ in range(4000))
    return Ratio(*medians(pairs), ratios[100], ratios[-101])


def compare(ours: Callable[[], Launch], theirs: Callable[[], Launch], launches: int = 15,
            most: int = 0) -> dict[str, Ratio]:
    """Alternates until each side has `launches` in the usual state, or three times as many were
    made. With `most`, it goes on until every interval is narrow, or so many were made."""
    our_launches, their_launches = [ours()], []
    ratios: dict[str, Ratio] = {}
    wanted = launches
    while True:
        their_launches.append(theirs())
        our_launches.append(ours())
        kept = in_usual_state(our_launches, their_launches)
        is_last = len(their_launches) >= (most or 3 * launches)
        if len(kept) >= _FEWEST_PAIRS and (is_last or len(kept) >= wanted):
            ratios = {name: ratio_of_pairs([(first[name], second[name]) for first, second in kept])
                      for name in kept[0][0] if name in kept[0][1]}
            is_last |= not most or all(ratio.is_narrow for ratio in ratios.values())
            wanted += wanted // 4 + 1
        if is_last:
            break
    if not ratios:
        raise SystemExit("the machine hardly stayed in one state for two launches; try again")
    print(f"  ({len(kept)} of {len(their_launches)} launches were in the usual state)")
    return ratios
