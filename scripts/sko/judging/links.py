"""Node pairs: which links stand out as slow."""

from __future__ import annotations

from collections import Counter
from statistics import median
from typing import NamedTuple, Sequence

from sko.model import wording
from sko.model.results import Point
from sko.model.sweeps import PAIR

_SLOW = 1.25  # times the median link


class SlowLinks(NamedTuple):
    names: dict[int, str]  # of all nodes
    links: list[tuple[int, int, float]]  # the ends, and times the median link; slowest first
    nodes: list[str]  # most of their links are slow, so the fault is likely in the node

    def listed(self, most: int) -> str:
        return wording.listed([f"{self.names[a]} - {self.names[b]} ({factor:.1f}×)"
                               for a, b, factor in self.links], most)


def ends(point: Point) -> tuple[int, int]:
    loop = dict(point.loop)
    return int(loop[PAIR[0]]), int(loop[PAIR[1]])


def slow_links(points: Sequence[Point]) -> SlowLinks:
    """Those whose whole interval is well above the median link. A slow link may get no more than
    one sample in its time, so without an interval the time itself decides."""
    names, typical = _node_names(points), median(point.time for point in points)
    slow = [(*ends(point), point.time / typical) for point in points
            if len(points) > 2 and (point.interval or [point.time])[0] > _SLOW * typical > 0]
    slow.sort(key=lambda link: -link[2])
    links = Counter(node for point in points for node in ends(point))
    faults = Counter(node for link in slow for node in link[:2])
    return SlowLinks(names, slow, [names[node] for node, count in faults.items()
                                   if count > 1 and 2 * count > links[node]])


def _node_names(points: Sequence[Point]) -> dict[int, str]:
    names: dict[int, str] = {}
    for point in points:
        for node, host in zip(ends(point), point.hosts if len(point.hosts) == 2 else ("", "")):
            names[node] = host or names.get(node) or f"node {node}"
    uses = Counter(names.values())
    return {node: names[node] if uses[names[node]] == 1 else f"{names[node]} [{node}]"
            for node in sorted(names)}
