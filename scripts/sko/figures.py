"""Chooses the pictures that suit a block's data. Drawing them is gnuplot.py's job."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Callable, NamedTuple, Optional, Sequence, Union

from sko import links, sweeps, tables, wording
from sko.model import Block, Point, Run, by_block
from sko.sweeps import RANKS, SIZE, Sweep

KINDS = ("time", "bandwidth", "metric", "scaling", "ratio", "distribution", "heatmap")
MOST_CURVES = 8  # as many as there are colours
MOST_ROWS = 16
_MOST_STEPS = 400


class Dot(NamedTuple):
    x: float
    y: float
    low: float
    high: float


@dataclass
class Curve:
    label: str
    dots: list[Dot]


@dataclass
class Chart:
    kind: str
    title: str
    x_label: str
    y_label: str
    curves: list[Curve]
    marks: list[Dot] = field(default_factory=list)  # ringed


@dataclass
class Ladder:
    """Values that lie along no axis, one to a row."""

    kind: str
    title: str
    value_label: str
    rows: list[tuple[str, Dot]]


@dataclass
class HeatMap:
    kind: str
    title: str
    value_label: str
    nodes: list[str]
    cells: dict[tuple[int, int], float]
    slow: list[tuple[int, int]]
    caption: str


Figure = Union[Chart, Ladder, HeatMap]
Measure = Callable[[Point], Optional[tuple[float, float, float]]]  # a value and its bounds
Sides = list[tuple[str, list[Point]]]  # one block's measured points in each run


def figures_of(runs: Sequence[Run], every_kind: bool = False) -> dict[Block, list[Figure]]:
    """`every_kind` adds the distributions that are otherwise drawn only for latencies."""
    blocks: dict[Block, Sides] = {}
    for run in runs:
        for block, points in by_block(p for p in run.points if p.measured).items():
            blocks.setdefault(block, []).append((run.label if len(runs) > 1 else "", points))
    return {block: _block_figures(str(block), sides, every_kind) for block, sides in blocks.items()}


def _block_figures(title: str, sides: Sides, every_kind: bool) -> list[Figure]:
    points = [point for _, side in sides for point in side]
    if sweeps.is_pair_block(points):
        return [_heat_map(_join(title, run, sweep.label), sweep.points)
                for run, side in sides for sweep in sweeps.split(side, sweeps.PAIR)]
    arranged = [(run, *sweeps.arrange(side)) for run, side in sides]
    axis = arranged[0][1]
    if any(other != axis for _, other, _ in arranged):
        return [figure for side in sides for figure in _block_figures(title, [side], every_kind)]
    figures = _scaling(title, sides)
    scaled = bool(figures)
    if axis is None:
        starts = [(_join(run, _row_label(p, side)), p) for run, side in sides for p in side]
        if len(starts) > 1 or len(points[0].samples) < 2 or every_kind:
            figures += _ladders("time", title, tables.time_label(points), starts, _time)
        for kind, label, measure in _metrics(points):
            if len(starts) > 1 or kind == "metric":
                figures += _ladders(kind, title, label, starts, measure)
    else:
        lines = [Sweep(_join(run, sweep.label), sweep.points)
                 for run, _, found in arranged for sweep in found]
        first_kind = "scaling" if axis == RANKS else "time"
        for kind, label, measure in [(first_kind, tables.time_label(points), _time),
                                     *_metrics(points)]:
            if kind != "bandwidth" or len({point.bytes for point in points}) > 1 or not all(
                    point.round_trip for point in points):
                figures += charts(kind, title, axis, label, _curves(lines, axis, measure))
        if len(sides) > 1 and not scaled:
            figures += _ratios(title, axis, [(run, found) for run, _, found in arranged])
        starts = [(_join(line.label, wording.place(line.points[0]) if axis != SIZE
                         else wording.size(line.points[0].bytes)), line.points[0])
                  for line in lines]
    if every_kind or (len(starts) <= MOST_CURVES and (axis is None or points[0].round_trip)):
        curves = [Curve(label, _steps(p.samples)) for label, p in starts if len(p.samples) > 1]
        figures += charts("distribution", title, tables.time_label(points),
                          "samples at or below (%)", curves)
    return figures


def charts(kind: str, title: str, x_label: str, y_label: str, curves: list[Curve]) -> list[Figure]:
    curves = [curve for curve in curves if curve.dots]
    return [Chart(kind, title, x_label, y_label, curves[first:first + MOST_CURVES])
            for first in range(0, len(curves), MOST_CURVES)]


def _join(*labels: str) -> str:
    return ", ".join(label for label in labels if label)


def _row_label(point: Point, block: list[Point]) -> str:
    named = point.key.ordinal == 1 and point.function != block[-1].function
    return f"{wording.place(point)} {point.function if named else ''}".strip()


def _time(point: Point) -> tuple[float, float, float]:
    return (point.time, *(point.band or (point.time, point.time)))


def _is_worth_a_picture(point: Point, metric: str) -> bool:
    """A layer's bare totals grow with the number of samples, and many of its shares stay 0."""
    has_unit = "_per_" in metric or metric.endswith(("_us", "_MBps", "_percent", "_share"))
    return not point.function.startswith("Link_") or (has_unit and point.metrics[metric] != 0)


def _metrics(points: list[Point]) -> list[tuple[str, str, Measure]]:
    def measure_of(name: str) -> Measure:
        def measure(point: Point) -> Optional[tuple[float, float, float]]:
            if name not in point.metrics:
                return None
            value, band = point.metrics[name], point.band
            if band and band[0] > 0 and name.endswith(("_MBps", "_per_s")):
                return value, value * point.time / band[1], value * point.time / band[0]
            return value, value, value
        return measure

    names = dict.fromkeys(name for point in points for name in point.metrics
                          if _is_worth_a_picture(point, name))
    return [("bandwidth" if name.endswith("_MBps") else "metric", wording.metric(name),
             measure_of(name)) for name in names if name != "one_way_us"]


def _curves(lines: Sequence[Sweep], axis: str, measure: Measure) -> list[Curve]:
    return [Curve(line.label, [Dot(sweeps.position(point, axis), *value) for point in line.points
                               if (value := measure(point))]) for line in lines]


def _ladders(kind: str, title: str, label: str, points: list[tuple[str, Point]],
             measure: Measure) -> list[Figure]:
    rows = [(name, Dot(0, *value)) for name, point in points if (value := measure(point))]
    return [Ladder(kind, title, label, rows[first:first + MOST_ROWS])
            for first in range(0, len(rows), MOST_ROWS)]


def _ratios(title: str, axis: str, runs: list[tuple[str, list[Sweep]]]) -> list[Figure]:
    base_label, base_sweeps = runs[0]
    base = {point.key: point for sweep in base_sweeps for point in sweep.points}

    def ratio(point: Point) -> Optional[tuple[float, float, float]]:
        other = base.get(point.key)
        if other is None or other.bytes != point.bytes or min(_time(other)) <= 0:
            return None
        (time, low, high), (base_time, base_low, base_high) = _time(point), _time(other)
        return time / base_time, low / base_high, high / base_low

    lines = [Sweep(_join(run, sweep.label), sweep.points)
             for run, found in runs[1:] for sweep in found]
    return charts("ratio", title, axis, f"time / time of {base_label}", _curves(lines, axis, ratio))


def _scaling(title: str, sides: Sides) -> list[Figure]:
    """Runs on different numbers of ranks: a curve for each of a few points that they share."""
    if len(sides) < 2 or len({side[0].ranks for _, side in sides} - {None}) < len(sides):
        return []
    shared: dict[object, list[Point]] = {}
    for _, side in sides:
        for point in side:
            shared.setdefault(point.key, []).append(point)
    lines = [Sweep(wording.place(group[0]), sorted(group, key=lambda point: point.ranks or 0))
             for group in shared.values() if len({point.ranks for point in group}) > 1]
    if len(lines) > 5:
        lines = [lines[i * (len(lines) - 1) // 4] for i in range(5)]
    return charts("scaling", title, RANKS, "time (µs)", _curves(lines, RANKS, _time))


def _steps(samples: list[float]) -> list[Dot]:
    """The empirical distribution, thinned in its body but with every sample of its far tail."""
    ordered, count = sorted(samples), len(samples)
    kept = sorted({*range(0, count, 1 + count // _MOST_STEPS), *range(max(0, count - 50), count)})
    shares = [(ordered[0], 0.0)] + [(ordered[i], 100 * (i + 1) / count) for i in kept]
    return [Dot(time, share, share, share) for time, share in shares]


def _heat_map(title: str, points: list[Point]) -> HeatMap:
    names = links.node_names(points)
    index = {node: i for i, node in enumerate(names)}

    def both_ways(point: Point) -> list[tuple[int, int]]:
        a, b = links.ends(point)
        return [(index[a], index[b]), (index[b], index[a])]

    cells = {both_ways(point)[1]: point.time for point in points}
    cells.update({both_ways(point)[0]: point.time for point in points})
    slow = [cell for point, _ in links.slow_links(points) for cell in both_ways(point)]
    caption = f"slow: {links.describe_slow(points, 2)}" if slow else "no link stands out"
    if nodes := links.slow_nodes(points):
        caption = f"{len(slow) // 2} slow links, among them most of {wording.listed(nodes, 3)}"
    return HeatMap("heatmap", title, tables.time_label(points), list(names.values()), cells,
                   slow, caption)
