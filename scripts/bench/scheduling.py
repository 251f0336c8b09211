#!/usr/bin/env python3
"""sched beside what it is built on: its cost, and the gains of aggregating and of splitting.

Arguments, if any, choose among the parts: cost, aggregate, split.
"""

from __future__ import annotations

import subprocess
import sys
from statistics import median
from typing import Callable, Optional, Sequence

from comparing import Point, Ratio, ratio_of_medians, run_skampi

FIFO, AGGREGATE = "sched:strategy=fifo(tcp)", "sched:strategy=aggregate(tcp)"
RAILS = ["tcp:if=eth0", "tcp:if=eth1"]
RATES_MBIT = [1000, 500]


def by_layer(names: Sequence[str], call: str, launches: int, turns: int, settings: str,
             bed: Optional[Sequence[str]] = None) -> list[list[float]]:
    """Each layer's time in each launch, in microseconds. Within a launch the layers take turns."""
    listed = ", ".join(f'"{name}"' for name in names)
    program = (f'{settings} begin measurement "b" for turn = 1 to {turns} do\n'
               f"for layer in [{listed}] do measure comm(2) : {call} od od end measurement")
    runs: list[list[Point]] = [run_skampi(program, bed=bed) for _ in range(launches)]
    return [[median(point["median_us"] for point in points if point["args"]["layer"] == name)
             for points in runs] for name in names]


def judge(title: str, unit: str, ratio: Ratio, at_most: Optional[float] = None,
          at_least: Optional[float] = None) -> bool:
    low, high = at_least or 0.0, at_most or float("inf")
    missed = ratio.high < low or ratio.low > high
    verdict = ("MISSED" if missed else
               "met" if low <= ratio.low and ratio.high <= high else "within the interval")
    target = f", target {at_most or at_least} {verdict}" if at_most or at_least else ""
    print(f"{title}: {ratio.ours:.2f} against {ratio.theirs:.2f} {unit}, ratio {ratio}{target}",
          flush=True)
    return not missed


def on_loopback(names: Sequence[str], call: str) -> list[list[float]]:
    return by_layer(names, call, 15, 5, "set_min_repetitions(100) set_max_repetitions(100)")


def cost() -> bool:
    ours, bare, ours_shm, shm = on_loopback([AGGREGATE, "tcp", "sched(shm)", "shm"],
                                            "Link_Pingpong(layer, 8)")
    judge("8-byte round trip, sched against bare shm", "us", ratio_of_medians(ours_shm, shm))
    return judge("8-byte round trip, sched against bare tcp", "us", ratio_of_medians(ours, bare),
                 at_most=1.05)


def aggregate() -> bool:
    ours, fifo = on_loopback([AGGREGATE, FIFO], "Link_Segments(layer, 64, 16)")
    return judge("16 segments of 64 B over tcp, aggregate against fifo", "us",
                 ratio_of_medians(ours, fifo), at_most=0.25)


def split() -> bool:
    """The message is long beside the 128 KiB that a rested link lets through at once."""
    size = 16 << 20
    bed = ["--rate", f"{RATES_MBIT[0]}mbit", "--rail", f"{RATES_MBIT[1]}mbit"]
    try:
        times = by_layer([f"sched:strategy=split({'+'.join(RAILS)})", *RAILS],
                         f"Link_Stream(layer, {size}, 1)", 7, 1,
                         "set_min_repetitions(3) set_max_repetitions(3)", bed)
    except subprocess.CalledProcessError as failure:
        if failure.returncode != 77:
            raise
        print("split: not measured, since this machine cannot make namespace hosts")
        return True
    both, first, second = ([8 * size / time for time in each] for each in times)
    judge("16 MiB, split against the sum of its rails as measured", "Mbit/s",
          ratio_of_medians(both, [a + b for a, b in zip(first, second)]))
    return judge("16 MiB, split against the sum of the shaped rates", "Mbit/s",
                 ratio_of_medians(both, [sum(RATES_MBIT)]), at_least=0.9)


PARTS: dict[str, Callable[[], bool]] = {"cost": cost, "aggregate": aggregate, "split": split}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        raise SystemExit(__doc__)
    sys.exit(not all([PARTS[part]() for part in sys.argv[1:] or PARTS]))
