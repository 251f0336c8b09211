"""Reads .jsonl records, format 1 of docs/results.md."""

from __future__ import annotations

import json
import math
import re
from functools import lru_cache
from typing import Any, Optional

from sko import wording
from sko.model import Block, KeyMaker, Launch, Loop, Point, Probes, SkoError
from sko.wording import plain

FORMAT = 1
_SAMPLES = re.compile(r'"samples_us": ?\[[-+.,\deE ]*\]', re.ASCII)
Line = dict[str, Any]
_WRONG_SHAPE = (KeyError, TypeError, ValueError, AttributeError, IndexError, OverflowError,
                RecursionError)


def read_record(source: str, text: str, with_samples: bool = True) -> list[Launch]:
    """One launch for each `run` line, so that records may be concatenated."""
    readers = [_Reader(source, with_samples)]
    if not with_samples:
        text = _SAMPLES.sub('"samples_us":[]', text)  # most of a record, and of the time to read it
    for number, text_line in enumerate(text.split("\n"), start=1):
        if not text_line or text_line.isspace():
            continue
        try:
            line = json.loads(text_line)
            kind = line.get("type")
            if kind == "run" and (readers[-1].has_header or readers[-1].launch.points):
                readers.append(_Reader(source, with_samples))
            readers[-1].take(kind, line)
        except _WRONG_SHAPE:
            readers[-1].unread.append(str(number))
    return [reader.finish() for reader in readers]


class _Reader:
    def __init__(self, source: str, with_samples: bool) -> None:
        self.launch = Launch(source, is_record=True)
        self.with_samples = with_samples
        self.keys = KeyMaker()
        self.blocks: dict[tuple[str, object], Block] = {}
        self.unread: list[str] = []
        self.has_header = False
        self.has_end = False

    def take(self, kind: object, line: Line) -> None:
        if kind == "point":
            self.launch.points.append(self.point(line))
        elif kind == "block":
            self.launch.paths[self.block(line)] = _text(line.get("path") or "unknown")
        elif kind == "run":
            self.header(line)
        elif kind == "resume":
            self.resume(line)
        elif kind == "end":
            self.has_end = True
            if line.get("status", "ok") != "ok":
                self.launch.failed = True
                self.launch.broken = f"the run failed: {_text(line.get('reason', 'no reason'))}"

    def header(self, line: Line) -> None:
        if line.get("format", FORMAT) != FORMAT:
            raise SkoError(f"{self.launch.source}: this is format {line['format']!r}, and "
                           f"this sko reads format {FORMAT}; use the sko that came with the run")
        self.has_header = True
        self.launch.program = str(line.get("program") or "")
        self.launch.facts = {name: text for name, text in _facts(line).items() if text}
        self.launch.warnings = _warnings(line)

    def resume(self, line: Line) -> None:
        launch = self.launch
        launch.warnings += _warnings(line)
        for name, text in _facts(line).items():
            if name not in ("Clock", "Command", "Started") and text != launch.facts.get(name, ""):
                change = f"was resumed with a change in {name}: {text or 'none'}"
                launch.warnings.append(f"The run {change}.")
                launch.notes.append(f"{launch.source}: the run {change}")

    def block(self, line: Line) -> Block:
        identity = (line["block"], line.get("block_index"))
        if identity not in self.blocks:
            self.blocks[identity] = self.keys.block(plain(line["block"]))
        return self.blocks[identity]

    def point(self, line: Line) -> Point:
        get = line.get
        loop = _loop(tuple((get("loop") or {}).items()))
        point = Point(
            self.keys.key(self.block(line), loop), loop, max(0, int(get("bytes") or 0)),
            plain(get("status", "ok")), plain(get("reason") or ""), plain(get("function") or ""),
            dict(get("args") or {}), int(get("ranks") or 0) or None, int(get("leader") or 0),
            tuple(map(plain, get("hosts") or ())))
        if point.measured:
            time = _number(get("time_us"))
            if time is None:
                point.status, point.reason = "failed", "its time is not a number"
            else:
                point.time = time
                self.add_figures(point, line)
        return point

    def add_figures(self, point: Point, line: Line) -> None:
        get = line.get
        samples = get("samples_us") or ()
        point.count = len(samples)
        point.rank_columns = len(get("rank_times_us") or ())
        point.probes = _probes(get("control") or {})
        point.conditions = (plain(get("sync") or ""), plain(get("buffer_mode") or ""))
        point.coarse_clock = bool(get("coarse_clock"))
        point.path = plain(get("path") or "unknown")
        if not self.with_samples:
            return
        point.notes = _text(get("notes"))
        point.samples = [x for x in map(_number, samples) if x is not None]
        point.error, point.median, point.minimum, point.p99, point.maximum = (
            _number(get(name)) for name in ("error_us", "median_us", "min_us", "p99_us", "max_us"))
        low, high = map(_number, get("ci95_us") or (None, None))
        if low is not None and high is not None:
            point.interval = (low, high)
        point.metrics = {plain(name): figure for name, item in (get("metrics") or {}).items()
                         if (figure := _number(item)) is not None}

    def finish(self) -> Launch:
        launch = self.launch
        if self.unread:
            launch.notes.append(
                f"{launch.source}: left out {wording.counted(len(self.unread), 'line')}, cut off "
                f"or not in the record's format: line {wording.listed(self.unread)}")
        if self.has_header and not self.has_end:
            launch.broken = "the run was killed, or is still going"
        if launch.broken:
            launch.notes.append(f"{launch.source}: {launch.broken}")
        if "autorefine" in launch.program:
            _mark_refined(launch.points)
        return launch


def _mark_refined(points: list[Point]) -> None:
    """Refinement comes after its loop's own values, and falls between them."""
    spans: dict[tuple[Block, Loop], tuple[float, float]] = {}
    for point in points:
        if not point.loop or isinstance(value := point.loop[-1][1], str):
            continue
        sweep = (point.block, point.loop[:-1])
        low, high = spans.get(sweep, (value, value))
        point.refined = low < value < high
        spans[sweep] = (min(low, value), max(high, value))


def _number(item: object) -> Optional[float]:
    return float(item) if isinstance(item, (int, float)) and math.isfinite(item) else None


@lru_cache(maxsize=None)  # every launch repeats them
def _loop(items: tuple[tuple[str, object], ...]) -> Loop:
    return tuple((plain(name), item if isinstance(item, (int, float)) and math.isfinite(item)
                  else _text(item)) for name, item in items)


def _probes(control: Line) -> Probes:
    probes = {}
    for name, readings in control.items():
        if isinstance(readings, list) and len(readings) == 2:
            before, after = readings
            # A reading that ran out of time means a disturbed machine, not an absent probe.
            probes[name] = (float(before or math.inf), float(after or math.inf))
    return probes


def _text(item: object) -> str:
    if isinstance(item, dict):
        return ", ".join(f"{plain(name)}={_text(part)}" for name, part in sorted(item.items()))
    if isinstance(item, list):
        return " ".join(map(_text, item))
    return "" if item is None else plain(str(item))


def _facts(line: Line) -> dict[str, str]:
    mpi, clock = line.get("mpi") or {}, line.get("clock") or {}
    hosts = line.get("hosts") or []

    def of_hosts(key: str) -> str:
        return ", ".join(sorted({_text(host.get(key)) for host in hosts}))

    # MPICH goes on for a page about its compilers; the device is in its first four lines.
    library = [" ".join(part.split()) for part in str(mpi.get("library") or "").splitlines()]
    return {
        "MPI library": plain("; ".join(library[:4])),
        "MPI standard": _text(mpi.get("standard")),
        "MPI settings": _text(mpi.get("settings")),
        "MPI threads": "MPI_THREAD_MULTIPLE" if mpi.get("threads") else "",
        "Fabric": _text(line.get("fabric")),
        "Ranks": _text(line.get("ranks")),
        "Hosts": of_hosts("name"),
        "Processor": of_hosts("processor"),
        "Kernel": of_hosts("kernel"),
        "Binding": _text(line.get("binding")),
        "Clock": _text(clock),
        "Command": _text(line.get("command")),
        "Started": _text(line.get("started")),
        "skampi version": _text(line.get("version")),
    }


def _warnings(line: Line) -> list[str]:
    binding = line.get("binding") or {}
    warnings = []
    if binding.get("sharing"):
        warnings.append("Ranks shared cores, so the times include waiting for the scheduler.")
    elif binding.get("unbound"):
        warnings.append("Ranks were not bound to cores, so times may vary as they move.")
    return warnings
