"""The pictures of a comparison: each point's ratio, with the regressions ringed."""

from __future__ import annotations

from typing import Optional

from sko.drawing.figures import MOST_CURVES, MOST_ROWS, Curve, Dot, Figure, Ladder, charts
from sko.judging.comparison import REGRESSION, Outcome
from sko.model import sweeps, wording
from sko.model.results import Point

_LABEL = "time of NEW / BASE, with 90% interval"


def ratio_figures(title: str, outcomes: list[Outcome], colours: dict[str, int]) -> list[Figure]:
    """For one block. `colours` are those of NEW's curves in its other pictures."""
    changes = {outcome.point.key: outcome.changes[0] for outcome in outcomes}
    points = [outcome.point for outcome in outcomes]

    def dot(point: Point, axis: Optional[str]) -> Dot:
        change = changes[point.key]
        ratio = change.ratio or 1.0
        return Dot(sweeps.position(point, axis) if axis else 0, ratio,
                   *(change.interval or (ratio, ratio)))

    axis, found = (None, []) if sweeps.is_pair_block(points) else sweeps.arrange(points)
    if axis is None:
        worst = sorted(points, key=lambda point: -dot(point, None).y)[:MOST_ROWS]
        return [Ladder("ratio", title, _LABEL, [(wording.place(p), dot(p, None)) for p in worst])]
    alarms = {dot(point, axis) for point in points if changes[point.key].verdict == REGRESSION}
    drawn = charts("ratio", title, axis, _LABEL, [
        Curve(sweep.label, [dot(point, axis) for point in sweep.points],
              colours.get(wording.joined("NEW", sweep.label), i % MOST_CURVES))
        for i, sweep in enumerate(found)])
    for chart in drawn:
        chart.marks = [dot for curve in chart.curves for dot in curve.dots if dot in alarms]
    return list(drawn)
