#!/usr/bin/env python3
"""Small-message latency of the layers beside ucx_perftest and sockperf, on one host's first two
cores; then mpi and shm beside Pingpong, and the sockets beside their bare system calls.

The target is for the mean one-way time. Medians would favour the peers: theirs are of single trips,
and ours of batches' means.
Arguments pick cases by the start of their layer's name; "sockets" picks the last.
"""

from __future__ import annotations

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple, Sequence

from comparing import (MOST_LAUNCHES, Launch, Point, Ratio, build, build_preload, compare, launch,
                       ratio_of_medians, run_skampi, state_of)

TARGET, TARGET_OF_MPI = 1.03, 1.05
BYTES, SOCKPERF_BYTES = 8, 16  # sockperf sends at least 14
LAUNCHES_IN_TURNS = 45
SLOW_STATE = 1.8  # times the quickest launch
SETTINGS = """set_min_repetitions(1000) set_max_repetitions(100000) set_precision(0.0001)
set_time_per_point(0.2) set_buffer_mode("reuse")"""


class Case(NamedTuple):
    layer: str
    server: str  # each command gets "-p PORT"
    client: str
    mean: str  # finds the client's one-way time, in microseconds
    bytes: int


def sockperf(protocol: str, wait: str) -> Case:
    options = "-i 127.0.0.1" + " --tcp" * (protocol == "tcp") + " --nonblocked" * (wait == "poll")
    return Case(f"{protocol}:if=lo,wait={wait}", f"sockperf server {options}",
                f"sockperf ping-pong {options} -m {SOCKPERF_BYTES} -t 1",
                r"Summary: Latency is ([\d.]+)", SOCKPERF_BYTES)


def ucx_perftest(transports: str, round_trips: int) -> Case:
    program = f"env UCX_TLS={transports} UCX_NET_DEVICES=lo ucx_perftest"
    return Case(f"ucx:transports={transports}", program,
                f"{program} 127.0.0.1 -t tag_lat -s {BYTES} -n {round_trips} -w 2000",
                r"Final: +\d+ +\S+ +\S+ +([\d.]+)", BYTES)


CASES = [ucx_perftest("sm", 300000), ucx_perftest("tcp", 15000),
         *(sockperf(protocol, wait) for protocol in ("tcp", "udp") for wait in ("poll", "block"))]


def measure(*calls: str) -> list[Point]:
    body = " ".join(f"measure MPI_COMM_WORLD : {call}" for call in calls)
    return run_skampi(f'{SETTINGS} begin measurement "b" {body} end measurement')


def over(layer: str, size: int = BYTES) -> str:
    return f'Link_Pingpong("{layer}", {size})'


def ours(case: Case) -> Launch:
    points = measure(over(case.layer, case.bytes))
    return Launch({"mean": mean(points[0]["samples_us"]) / 2}, state_of(points))


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def await_server(server: subprocess.Popen[bytes], port: int) -> None:
    """By the kernel's tables, since ucx_perftest takes the first caller for its client."""
    deadline = time.monotonic() + 10
    while server.poll() is None and time.monotonic() < deadline:
        tables = "".join(Path("/proc/net", name).read_text("ascii") for name in ("tcp", "udp"))
        if f":{port:04X} 00000000:0000" in tables:
            return
        time.sleep(0.005)
    raise SystemExit(f"{server.args!r} does not listen")


def theirs(case: Case, cores: list[str], preload: Path) -> Launch:
    port = free_port()
    client_words, server_words = (["taskset", "-c", core, *command.split(), "-p", str(port)]
                                  for core, command in zip(cores, (case.client, case.server)))
    with subprocess.Popen(server_words, stdout=subprocess.DEVNULL) as server:
        try:
            await_server(server, port)
            text = subprocess.run(client_words, check=True, timeout=60, stdout=subprocess.PIPE,
                                  text=True, env={**os.environ, "LD_PRELOAD": str(preload)}).stdout
        finally:
            server.kill()
    return Launch({"mean": float(re.findall(case.mean, text)[0])})


def report(name: str, ratio: Ratio, target: float) -> None:
    print(f"  {name:<44}{ratio.ours:7.3f} us {ratio.theirs:7.3f} us  {ratio}  "
          f"{ratio.against(target)}", flush=True)


def run_case(case: Case, cores: list[str], preload: Path) -> None:
    program = next(word for word in case.server.split() if word != "env" and "=" not in word)
    if not shutil.which(program):
        print(f"{case.layer}: left out, since {program} is not on PATH")
        return
    trial = measure(over(case.layer))[0]
    if trial["status"] == "skipped":
        print(f"{case.layer}: left out; {trial['reason']}")
        return
    ratios = compare(lambda: ours(case), lambda: theirs(case, cores, preload), 20, MOST_LAUNCHES)
    report(f"{case.layer} / {program}", ratios["mean"], TARGET)


def in_turns(times: list[tuple[float, float]]) -> Ratio:
    """Of two round trips that took turns in one launch, so that they saw the same machine."""
    theirs = median(second for _, second in times) / 2
    return Ratio(theirs * median(first / second for first, second in times), theirs, 0, 0)


def in_one_launch(first: str, second: str, *options: str) -> Ratio:
    points = run_skampi(f"""set_min_repetitions(50) set_max_repetitions(50) set_buffer_mode("reuse")
        begin measurement "b" for turn = 1 to 25 do measure MPI_COMM_WORLD : {first}
        measure MPI_COMM_WORLD : {second} od end measurement""", *options)
    times = [point["time_us"] for point in points]
    return in_turns(list(zip(times[::2], times[1::2])))


def over_launches(launches: Sequence[Ratio]) -> Ratio:
    theirs = median(each.theirs for each in launches)
    return ratio_of_medians([theirs * each.ours / each.theirs for each in launches], [theirs])


def compare_with_bare_sockets(folder: Path) -> None:
    """Within one launch, which shows a cost that is too small for launches of sockperf to show."""
    plugin = build("bare_sockets.c", folder / "sockets.so", "-shared", "-fPIC")
    for protocol, wait in product(("tcp", "udp"), ("poll", "block")):
        layer = f"{protocol}:if=lo,wait={wait}"
        report(f"{layer} / bare calls", over_launches([in_one_launch(
            over(layer, SOCKPERF_BYTES), f'Bare_sockets("{protocol}", "{wait}")',
            "--plugin", str(plugin)) for _ in range(LAUNCHES_IN_TURNS // 2)]), TARGET)


def bare_calls(program: Path) -> Ratio:
    times = list(map(float, launch(program).split()))
    return in_turns(list(zip(times[::2], times[1::2])))


def compare_with_mpi(folder: Path) -> None:
    """A fixed cost weighs more where the round trip is short, so each state is shown by itself."""
    floor, plain = build("tested_loop.c", folder / "floor"), f"Pingpong({BYTES})"
    turns = [(in_one_launch(over("mpi"), plain), bare_calls(floor),
              in_one_launch(over("shm"), plain)) for _ in range(LAUNCHES_IN_TURNS)]
    split = SLOW_STATE * min(turn[0].theirs for turn in turns)
    for name, target, launches in zip(
            ("mpi / Pingpong", "its bare calls / blocking ones", "shm / Pingpong"),
            (TARGET_OF_MPI, TARGET_OF_MPI, 1), zip(*turns)):
        for state, is_slow in ("quick", False), ("slow", True):
            if len(own := [each for each in launches if (each.theirs > split) == is_slow]) > 5:
                report(f"{name}, {len(own)} {state}", over_launches(own), target)


def main() -> int:
    wanted = tuple(sys.argv[1:]) or ("",)
    cores = sorted(re.findall(r"Cpus_allowed_list:\s*(\S+)", launch("cat", "/proc/self/status")))
    with tempfile.TemporaryDirectory() as folder:
        preload = build_preload("no_sleep.c", Path(folder, "no_sleep.so"), "-Wl,--as-needed")
        for case in CASES:
            if case.layer.startswith(wanted):
                run_case(case, cores, preload)
        if "mpi".startswith(wanted) or "shm".startswith(wanted):
            compare_with_mpi(Path(folder))
        if "sockets".startswith(wanted):
            compare_with_bare_sockets(Path(folder))
    return 0


if __name__ == "__main__":
    sys.exit(main())
