"""A rule gives one algorithm to a collective, for one number of ranks and a range of sizes.

A size is the `bytes` of the collective's measurement: what one rank sends to one other, or the
whole message of a reduction. Each library's module turns it into the size that the library goes by.
"""

from __future__ import annotations

from typing import Iterable, NamedTuple, Optional

from sko.model import wording
from sko.model.results import grouped

ANY_SIZE = 2 ** 62

REDUCTIONS = ("Allreduce", "Exscan", "Reduce", "Reduce_scatter", "Reduce_scatter_block", "Scan")
ROOTED = ("Bcast", "Gather", "Reduce", "Scatter")


class Choice(NamedTuple):
    algorithm: str
    segment: int = 0  # bytes
    fan_out: int = 0

    def __str__(self) -> str:
        return (self.algorithm + (f", segment {wording.size(self.segment)}" if self.segment else "")
                + (f", fan-out {self.fan_out}" if self.fan_out else ""))


class Rule(NamedTuple):
    collective: str
    ranks: int
    low: int
    high: int  # inclusive
    choice: Choice


class Step(NamedTuple):
    """From this size up to the next step's."""

    start: int
    choice: Optional[Choice]  # None for the library's own


def unit(collective: str) -> int:
    """Every size that `call` takes is a multiple of this."""
    return 8 if collective in REDUCTIONS else 1


def nearest_size(collective: str, ranks: int, size: float, least: int = 0,
                 most: int = ANY_SIZE) -> int:
    """One that `call` takes. Reduce_scatter gets equal blocks, which some algorithms need, if such
    a size is near and within the bounds."""
    step = unit(collective)
    if collective == "Reduce_scatter" and size >= (row := ranks * step):
        below = int(size // row) * row
        if within := [equal for equal in (below, below + row) if least <= equal <= most]:
            return min(within, key=lambda equal: abs(equal - size))
    return max(round(size / step), 1) * step


def call(collective: str, size: int) -> str:
    """The measurement, as a parameter file calls it."""
    if collective == "Barrier":
        return "Barrier()"
    if collective in REDUCTIONS:
        arguments = [f"{size // unit(collective)}, MPI_DOUBLE, MPI_SUM"]
    else:
        arguments = [f"{size}, MPI_BYTE"] * (1 if collective == "Bcast" else 2)
    root = ["0"] if collective in (*ROOTED, "Reduce_scatter") else []
    return f"{collective}({', '.join(arguments + root)})"


def arranged(rules: Iterable[Rule]) -> dict[str, dict[int, list[Step]]]:
    """By collective and number of ranks, all in rising order. The steps begin at 0 bytes."""
    return {collective: {ranks: _steps(alike)
                         for ranks, alike in grouped(own, lambda rule: rule.ranks).items()}
            for collective, own in grouped(sorted(rules), lambda rule: rule.collective).items()}


def _steps(rules: list[Rule]) -> list[Step]:
    steps, free = [], 0
    for rule in rules:
        if not free <= rule.low <= rule.high:
            raise ValueError(f"{rule} is empty, or overlaps another")
        if rule.low > free:
            steps.append(Step(free, None))
        steps.append(Step(rule.low, rule.choice))
        free = rule.high + 1
    return steps if free > ANY_SIZE else [*steps, Step(free, None)]
