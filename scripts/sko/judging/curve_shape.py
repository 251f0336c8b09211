"""What the shape of time over size shows: jumps, dips, and the straight stretches between."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Optional, Sequence

from sko.model import probes, stats
from sko.model.results import Interval, Point

MARGIN = 1.1  # one time must exceed another by this factor, beyond both intervals
_JUMP, _JUMP_BETWEEN_NEAR_SIZES = 0.2, 0.1  # of the time before it
_WIDEST_JUMP = 4.1  # between sizes further apart, a jump cannot be told from a bend
_WORST_RESIDUAL = 0.15


@dataclass
class Fit:
    first: Point
    last: Point
    latency: Optional[tuple[float, Interval]]  # µs, one way for a ping-pong
    bandwidth: Optional[tuple[float, Interval]]  # MB/s
    residual: float


def usable(points: Sequence[Point]) -> list[Point]:
    """One point for each size, of those that have an interval."""
    return list({p.bytes: p for p in points if p.interval and p.time > 0}.values())


def low(point: Point) -> float:
    return point.interval[0] if point.interval else -math.inf


def high(point: Point) -> float:
    return point.interval[1] if point.interval else math.inf


def jumps(points: Sequence[Point]) -> list[int]:
    """Each i where the time rises from point i to the next by more than the size explains.

    The rise must outrun the slope on either side, so a bend is none, and must last, so an
    outlier is none.
    """
    def slope(i: int) -> float:
        return (points[i + 1].time - points[i].time) / (points[i + 1].bytes - points[i].bytes)

    found = []
    for i in range(1, len(points) - 2):
        earlier, before, after, later = points[i - 1:i + 3]
        growth = max(slope(i - 1), slope(i + 1), 0) * (after.bytes - before.bytes)
        rise = min(low(after), low(later)) - max(high(earlier), high(before)) - growth
        least = _JUMP_BETWEEN_NEAR_SIZES if after.bytes < 1.1 * before.bytes else _JUMP
        if (rise > least * before.time and after.bytes <= _WIDEST_JUMP * before.bytes
                and probes.alike(before.probes, after.probes)):
            found.append(i)
    return found


def dips(points: Sequence[Point]) -> list[tuple[Point, Point]]:
    """Each size that is slower than the next two larger ones, with the first of them."""
    return [(point, points[i + 1]) for i, point in enumerate(points[:-1])
            # The very first point may just be cold, and 0 bytes often takes another path.
            if i > 0 and all(low(point) > MARGIN * high(larger)
                             and probes.alike(point.probes, larger.probes)
                             for larger in points[i + 1:i + 3])]


def fits(points: Sequence[Point]) -> list[Fit]:
    """time = latency + size / bandwidth, for each stretch between jumps where that holds."""
    if any(point.function == "Link_Segments" for point in points):
        return []  # its size is one segment's, and its time that of all
    starts = [0, *(i + 1 for i in jumps(points)), len(points)]
    return [fit for start, end in zip(starts, starts[1:])
            for fit in _straight_stretches(points[start:end]) if fit.latency or fit.bandwidth]


def _straight_stretches(points: Sequence[Point], depth: int = 2) -> list[Fit]:
    """Caches bend a curve without a jump, so a stretch that no line fits is cut in two."""
    if len(points) < 3:
        return []
    whole = _fit(points)
    if whole.residual <= _WORST_RESIDUAL:
        return [whole]
    if len(points) < 6 or depth == 0:
        return []
    cut = min(range(3, len(points) - 2, 1 + len(points) // 32),
              key=lambda i: max(_fit(points[:i]).residual, _fit(points[i:]).residual))
    return [fit for half in (points[:cut], points[cut:])
            for fit in _straight_stretches(half, depth - 1)]


def _fit(points: Sequence[Point]) -> Fit:
    """Least squares on relative errors; otherwise the largest size would decide alone."""
    ways = 2 if points[0].round_trip else 1
    data = [(p.bytes, p.time / ways, (ways / p.time)**2) for p in points]
    weight = sum(w for _, _, w in data)
    mean_x = sum(w * x for x, _, w in data) / weight
    mean_y = sum(w * y for _, y, w in data) / weight
    spread = sum(w * (x - mean_x)**2 for x, _, w in data)
    slope = sum(w * (x - mean_x) * (y - mean_y) for x, y, w in data) / spread
    intercept = mean_y - slope * mean_x
    residuals = [(y - intercept - slope * x) / y for x, y, _ in data]
    scatter = math.sqrt(sum(r * r for r in residuals) / (len(data) - 2))
    reach = stats.student_975(len(data) - 2) * scatter
    intercept_reach = reach * math.sqrt(1 / weight + mean_x**2 / spread)
    slope_reach = reach / math.sqrt(spread)
    latency = bandwidth = None
    if intercept > 2 * intercept_reach:
        latency = (intercept, (intercept - intercept_reach, intercept + intercept_reach))
    if slope > 2 * slope_reach and slope * (data[-1][0] - data[0][0]) > 0.1 * data[0][1]:
        bandwidth = (1 / slope, (1 / (slope + slope_reach), 1 / (slope - slope_reach)))
    return Fit(points[0], points[-1], latency, bandwidth, max(abs(r) for r in residuals))
