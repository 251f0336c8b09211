"""The pictures of a tuning: speed-ups over the default, along the sizes."""

from __future__ import annotations

import math
from statistics import median
from typing import Iterator, Sequence

from sko.drawing.figures import MOST_ROWS, Curve, Dot, Figure, Ladder, Palette, charts
from sko.model import sweeps, wording
from sko.model.results import by_block, grouped
from sko.tuning.gains import Gain, by_pair
from sko.tuning.rounds import Round
from sko.tuning.search import Search
from sko.tuning.varying import DEFAULT, OVERALL, Place, Setting, Variation, label

_PROVED, _SCREENED = "speed-up, with 95% interval", "speed-up, with its range"


def of_proof(final: Round) -> Iterator[Figure]:
    """For each collective that has rules. The points that they cover are ringed."""
    def dot(size: int, gain: Gain) -> Dot:
        return Dot(size, *map(math.exp, (gain.estimate, *gain.interval)))

    for collective, rules in grouped(final.rules, lambda rule: rule.collective).items():
        ruled = {dot(spot.bytes, final.points[spot]) for rule in rules
                 for spot in final.covered[rule]}
        curves = {f"{ranks} ranks": [dot(spot.bytes, gain) for spot, gain in final.points.items()
                                     if spot[:2] == (collective, ranks)]
                  for ranks in sorted({rule.ranks for rule in rules})}
        for chart in charts("ratio", collective, sweeps.SIZE, _PROVED, _curves(curves)):
            chart.marks = [dot for curve in chart.curves for dot in curve.dots if dot in ruled]
            yield chart


def of_search(search: Search) -> Iterator[Figure]:
    """Every algorithm, on the most ranks."""
    for collective, spots in grouped(search.gains, lambda spot: spot.collective).items():
        ranks = max(spot.ranks for spot in spots)
        curves: dict[str, list[Dot]] = {}
        for spot in (spot for spot in spots if spot.ranks == ranks):
            for choice, gains in search.gains[spot].items():
                curves.setdefault(str(choice), []).append(_ranged(spot.bytes, gains))
        title = f"{collective} on {ranks} ranks"
        if len({dot.x for dots in curves.values() for dot in dots}) > 1:
            yield from charts("ratio", title, sweeps.SIZE, _SCREENED, _curves(curves))
        else:
            yield _ladder(title, [(name, dots[0]) for name, dots in curves.items()])


def of_screen(variation: Variation) -> Iterator[Figure]:
    def dot(x: float, setting: Setting, place: Place) -> Dot:
        return _ranged(x, by_pair(variation.screen[DEFAULT], variation.screen[setting], [place]))

    settings = [setting for setting in variation.screen
                if setting and setting not in variation.failed]
    if not settings:
        return
    yield _ladder("All points", [(label(setting), dot(0, setting, OVERALL))
                                 for setting in settings])
    for block, points in by_block(variation.points.values()).items():
        axis, found = sweeps.arrange(points)
        if axis is None:
            continue
        for sweep in found:
            curves = {label(setting): [dot(sweeps.position(point, axis), setting, point.key)
                                       for point in sweep.points] for setting in settings}
            yield from charts("ratio", wording.joined(str(block), sweep.label), axis, _SCREENED,
                              _curves(curves))


def _ranged(x: float, gains: Sequence[float]) -> Dot:
    return Dot(x, *map(math.exp, (median(gains), min(gains), max(gains))))


def _curves(dots: dict[str, list[Dot]]) -> list[Curve]:
    colours = Palette(dots).colours(list(dots))
    return [Curve(name, sorted(of_curve), colours[name]) for name, of_curve in dots.items()]


def _ladder(title: str, rows: list[tuple[str, Dot]]) -> Ladder:
    return Ladder("ratio", title, _SCREENED, sorted(rows, key=lambda row: -row[1].y)[:MOST_ROWS])
