"""What a result is, whichever file it came from. All times are microseconds."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Iterable, NamedTuple, Optional, Union

Value = Union[int, float, str]
Loop = tuple[tuple[str, Value], ...]
Interval = tuple[float, float]
Probes = dict[str, tuple[float, float]]


class SkoError(Exception):
    """Input that cannot be used. The message says where, what, and what to do."""


class Block(NamedTuple):
    name: str
    occurrence: int = 1  # names may repeat

    def __str__(self) -> str:
        return self.name if self.occurrence == 1 else f"{self.name} ({self.occurrence})"


class Key(NamedTuple):
    """Finds a point again in another launch, from what both file formats hold."""

    block: Block
    loop: Loop
    ordinal: int  # tells apart several `measure` statements under the same loop values


@dataclass
class Point:
    key: Key
    loop: Loop
    bytes: int
    status: str = "ok"
    reason: str = ""
    function: str = ""  # a .sko does not say
    args: dict[str, object] = field(default_factory=dict)
    ranks: Optional[int] = None
    leader: int = 0
    hosts: tuple[str, ...] = ()
    time: float = math.nan
    error: Optional[float] = None
    median: Optional[float] = None
    interval: Optional[Interval] = None
    minimum: Optional[float] = None
    p99: Optional[float] = None
    maximum: Optional[float] = None
    count: int = 0
    samples: list[float] = field(default_factory=list)
    rank_columns: int = 0
    resolution: float = 0.0  # the last digit that a .sko printed
    conditions: tuple[str, str] = ("", "")  # how repetitions started; the buffer mode
    coarse_clock: bool = False
    path: str = "unknown"  # the devices that carried its bytes
    refined: bool = False  # chosen by `autorefine`, so another launch may well lack it
    metrics: dict[str, float] = field(default_factory=dict)
    notes: str = ""  # what else the measurement says of it
    probes: Probes = field(default_factory=dict)
    launches: int = 1

    @property
    def block(self) -> Block:
        return self.key.block

    @property
    def measured(self) -> bool:
        return self.status in ("ok", "unconverged")

    @property
    def round_trip(self) -> bool:
        name = (self.function or self.block.name).lower()
        # Despite its name, Pingpong_Sendrecv times one exchange in both directions at once.
        return ("pingpong" in name and "sendrecv" not in name) or name.startswith("link_segments")

    @property
    def band(self) -> Optional[Interval]:
        """The interval, widened to hold `time`: a record's interval belongs to the median."""
        if self.interval is None:
            return None
        return min(self.interval[0], self.time), max(self.interval[1], self.time)


@dataclass
class Launch:
    """One execution of the benchmark: one independent sample of every point."""

    source: str
    is_record: bool = False
    points: list[Point] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)  # about the machine and the library
    warnings: list[str] = field(default_factory=list)  # conditions that spoil timings
    program: str = ""
    paths: dict[Block, str] = field(default_factory=dict)
    broken: str = ""  # why it did not reach its end
    failed: bool = False  # it said so itself, or by its exit status
    notes: list[str] = field(default_factory=list)  # what the reader left out
    only: Optional[frozenset[str]] = None  # the blocks that it was asked to run, if not all

    def ran(self, block: Block) -> bool:
        return self.only is None or block.name in self.only


@dataclass
class Run:
    """Launches of one command, shown as one."""

    label: str
    launches: list[Launch]
    points: list[Point]

    @property
    def notes(self) -> list[str]:
        return [note for launch in self.launches for note in launch.notes]


class KeyMaker:
    """Numbers repeated blocks and points as a reader meets them."""

    def __init__(self) -> None:
        self._blocks: Counter[str] = Counter()
        self._points: dict[tuple[Block, Loop], int] = {}

    def block(self, name: str) -> Block:
        self._blocks[name] += 1
        return Block(name, self._blocks[name])

    def key(self, block: Block, loop: Loop) -> Key:
        printed = _printed_loop(loop)
        ordinal = self._points[block, printed] = self._points.get((block, printed), 0) + 1
        return Key(block, printed, ordinal)


@lru_cache(maxsize=None)
def _printed_loop(loop: Loop) -> Loop:
    return tuple((name, _as_printed(value)) for name, value in loop)


def _as_printed(value: Value) -> Value:
    """A loop value as it survives a .sko, so that both formats give the same key."""
    if isinstance(value, str):
        return int(value) if value.isdecimal() and len(value) < 19 else value.replace(" ", "_")
    return round(value, 6)


def by_block(points: Iterable[Point]) -> dict[Block, list[Point]]:
    blocks: dict[Block, list[Point]] = {}
    for point in points:
        blocks.setdefault(point.block, []).append(point)
    return blocks


def facts_of(launches: Iterable[Launch]) -> dict[str, list[str]]:
    """The distinct values of each fact."""
    facts: dict[str, dict[str, None]] = {}
    for launch in launches:
        for name, value in launch.facts.items():
            facts.setdefault(name, {})[value] = None
    return {name: list(values) for name, values in facts.items()}
