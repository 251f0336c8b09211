#!/usr/bin/env python3
"""A 16 MiB message through a gateway between two 500 Mbit/s links: pipelined, it must reach 0.9 of
the link, and stored and forwarded about half. Also what route adds for a direct pair."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from statistics import median

from comparing import ratio_of_medians, run_skampi

LINK_MBIT, LAUNCHES = 500, 9
TARGETS = {"pipeline": (0.9, 1.01), "store": (0.4, 0.55)}
THROUGH_GATEWAY = """
cluster west 0-1 over tcp:if=198.51.100.0/24,wait=block
cluster east 1-2 over tcp:if=203.0.113.0/24,wait=block
gateways 1
"""


def block(name: str, comm: str, call: str) -> str:
    return f'begin measurement "{name}" measure {comm} : {call} end measurement\n'


def judge_gateway(topology: Path) -> bool:
    topology.write_text(THROUGH_GATEWAY, encoding="utf-8")
    program = "set_min_repetitions(3) set_max_repetitions(3)\n" + "".join(
        block(mode, "comm2(0, 2)", f'Link_Stream("route:file={topology},forward={mode}", 16mb, 1)')
        for mode in TARGETS)
    points = [point for _ in range(LAUNCHES)
              for point in run_skampi(program, ranks=3, bed=["--gateway", f"{LINK_MBIT}mbit"])]
    met = True
    for mode, (least, most) in TARGETS.items():
        share = ratio_of_medians([8 * point["bytes"] / point["median_us"] for point in points
                                  if point["block"] == mode], [LINK_MBIT])
        missed = share.high < least or share.low > most
        print(f"forward={mode}: {share.ours:.0f} Mbit/s, of the link {share}, "
              f"target {least} to {most} {'MISSED' if missed else 'met'}")
        met &= not missed
    return met


def report_direct(topology: Path, layer: str) -> None:
    """Each launch alternates the two, and gives the median of their ratios."""
    topology.write_text(f"cluster one all over {layer}", encoding="utf-8")
    program = 10 * "".join(block("b", "MPI_COMM_WORLD", f'Link_Pingpong("{name}", 8)')
                           for name in (f"route:file={topology}", layer))
    launches = [[point["median_us"] for point in run_skampi(program)] for _ in range(LAUNCHES)]
    ratios = [median(routed / bare for routed, bare in zip(times[::2], times[1::2]))
              for times in launches]
    usual = median(bare for times in launches for bare in times[1::2])
    print(f"a direct pair over {layer}: {ratio_of_medians(ratios, [1])} times the bare layer's "
          f"8-byte round trip of {usual:.3f} us")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        topology = Path(folder) / "bench.topology"
        met = judge_gateway(topology)
        for layer in ("tcp", "shm"):
            report_direct(topology, layer)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
