"""Groups the changes of a track's lines into events, and dates each event from all its lines."""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Iterable, Iterator, Optional, Sequence

from sko.judging import change_points
from sko.judging.night_noise import Line
from sko.model import curves, stats
from sko.model.curves import Change, Curve
from sko.model.results import Interval, grouped

_NARROW, _WIDE = 4, 6  # so many neighbouring points are also searched together
_SAME_EVENT = 14.0  # how much worse than its own a line may fit the event's date, in squares
_PLAUSIBLE = 7.0  # and how much worse than the best a date may be, if it is not to be ruled out
_OF_A_DRIFT = 2.0  # its size is that much less certain, since its two ends are uncertain too


@dataclass(eq=False)
class Event:
    change: Change  # of its typical line
    interval: Interval  # 95%, of that size
    earliest: int  # the nights on which it can have started
    latest: int
    members: dict[Line, Change]
    curve: Curve  # by which it was dated

    @property
    def is_worse(self) -> bool:
        return self.change.size > 0


@dataclass(eq=False)
class _Finding:
    lines: Sequence[Line]
    curve: Curve  # theirs together, without its other changes
    change: Change

    def __post_init__(self) -> None:
        rest = self.curve.without([self.change]).centred().costs
        self.unit = curves.scatter(rest)
        self.misfit = sum(change_points.misfit(rest, self.unit))


def find(lines: Sequence[Line], tests: int, hints: Sequence[float]) -> list[Event]:
    """`hints` favour the nights on which something is known to have changed. Afterwards, each
    line's `changes` are those of its events, and those too small to count."""
    findings = sorted(_findings(lines, tests), key=lambda finding: -finding.change.strength)
    neighbours: dict[Line, list[Line]] = {line: [] for line in lines}
    for row in sweeps(lines):
        for one, other in zip(row, row[1:]):
            neighbours[one].append(other)
            neighbours[other].append(one)
    events: list[Event] = []
    while findings:
        seed = findings[0].change
        taken = [finding for finding in findings if _fits(finding, seed)]
        event = _event(lines, taken, seed, neighbours, hints)
        if event:  # its date is now better known, and may suit further findings
            more = [finding for finding in findings
                    if finding not in taken and _fits(finding, event.change)]
            taken += more
            event = _event(lines, taken, event.change, neighbours, hints) if more else event
        if event and _is_significant(event, tests):
            if host := next((other for other in events if _is_part_of(event, other)), None):
                event.members = {line: replace(own, start=host.change.start, end=host.change.end)
                                 for line, own in event.members.items()}
                both = {**event.members, **host.members}
                host.members = {line: both[line] for line in lines if line in both}
            else:
                events.append(event)
            for line, change in event.members.items():
                line.changes = [*_others(line, taken), change]
        done = set(taken)
        findings = [finding for finding in findings if finding not in done]
    return sorted(events, key=lambda event: event.change.start)


def _is_significant(event: Event, tests: int) -> bool:
    """It may have ended up with other members and another date than were found."""
    return (change_points.strength_of(event.change, event.curve)
            > 0.75 * change_points.threshold(tests, len(event.curve.nights)))


def _is_part_of(event: Event, other: Event) -> bool:
    """Among many lines, outliers put a few at a date of their own, close to the true one."""
    slack = 3 * (10 * len(event.members) <= len(other.members))
    return (event.is_worse == other.is_worse and event.change.is_drift == other.change.is_drift
            and event.earliest - slack <= other.change.start <= event.latest + slack)


def sweeps(lines: Sequence[Line]) -> list[list[Line]]:
    """The lines of each sweep, in its order."""
    def sweep(line: Line) -> object:
        point = line.timeline.point
        return (point.block, point.function, point.conditions, point.ordinal, point.loop[:-1],
                line.timeline.metric)

    return list(grouped(lines, sweep).values())


def _findings(lines: Sequence[Line], tests: int) -> Iterator[_Finding]:
    for line in lines:
        line.changes = change_points.changes(line.steady, tests)
        yield from _large([line], line.steady, line.changes)
    # Together, neighbours may show what is too faint in each.
    noises = [line.steady.without(line.changes).centred() for line in lines]
    places = {line: place for place, line in enumerate(lines)}
    for window in _windows(lines):
        curve = curves.pooled([noises[places[line]] for line in window])
        yield from _large(window, curve, change_points.changes(curve, tests))
        if len(window) == _NARROW:
            # The points beside it know its noise best, but may share its change.
            low, high = places[window[0]], places[window[-1]] + 1
            before, after = noises[max(low - 3, 0):low], noises[high:high + 3]
            calm = _calmest(curve, map(curves.pooled, filter(None, (
                before, after, before[1:] + after[:2]))))
            if _unrest(calm) < 0.85 * _unrest(curve):
                yield from _large(window, calm, change_points.changes(calm, tests))


def _windows(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """One begins at every second line of a sweep, and one ends with it."""
    return (row[min(first, len(row) - width):][:width]
            for row in sweeps(lines) for width in (_NARROW, _WIDE) if len(row) >= width
            for first in range(0, len(row) - width + 2, 2))


def _large(lines: Sequence[Line], curve: Curve, found: list[Change]) -> Iterator[_Finding]:
    return (_Finding(lines, curve.within(change.first, change.beyond).without(
        other for other in found if other is not change), change)
        for change in found if abs(change.size) > 0.8 * min(line.margin for line in lines))


def _calmest(curve: Curve, noises: Iterable[Curve]) -> Curve:
    return min((curve, *(curve.less(noise, curves.slope(curve, noise)) for noise in noises)),
               key=_unrest)


def _unrest(curve: Curve) -> float:
    return stats.middle_mean(list(map(math.fabs, curves.moves(curve.costs))) or [0.0])


def _fits(finding: _Finding, seed: Change) -> bool:
    own = finding.change
    if own.size * seed.size < 0 or not (own.first < seed.end and seed.start < own.beyond):
        return False
    if (own.start, own.end) == (seed.start, seed.end):
        return True
    limit = _SAME_EVENT + 0.1 * own.strength * (own.is_drift or seed.is_drift)
    between = finding.curve.within(min(own.end, seed.end), max(own.start, seed.start)).nights
    if len(between) * change_points.misfit([own.size], finding.unit)[0] > 8 * limit:
        return False  # too far to be worth trying
    moved = replace(own, start=seed.start, end=seed.end).measured_on(finding.curve)
    rest = finding.curve.without([moved]).centred().costs
    return sum(change_points.misfit(rest, finding.unit)) - finding.misfit < limit


def _others(line: Line, taken: Sequence[_Finding]) -> list[Change]:
    return [change for change in line.changes
            if not any(change is finding.change for finding in taken)]


def _event(lines: Sequence[Line], taken: list[_Finding], seed: Change,
           neighbours: dict[Line, list[Line]], hints: Sequence[float]) -> Optional[Event]:
    ours = {finding.change for finding in taken}
    found_in = {line for finding in taken for line in finding.lines}
    change, earliest, latest = seed, seed.start, seed.start
    for _ in range(2):  # a better date shows the members better, and they the date
        if not (members := _members(found_in, change, ours, neighbours)):
            return None
        curve = _less_witnesses(curves.pooled([_alone(line, line.plain, change, ours).centred()
                                               for line in members]), change, lines, members)
        before = change.start, change.end
        change, earliest, latest = _dated(curve, change, hints)
        if (change.start, change.end) == before:
            break
    # The members' own share in the common noise has made their steady curves change too little.
    lost = change.size - stats.middle_mean([own.size for own in members.values()])
    counting = {line: replace(change, size=members[line].size + lost) for line in lines
                if line in members and abs(members[line].size + lost) > line.margin}
    if not counting or change.size * seed.size <= 0 or math.isinf(change.error):
        return None
    rest = curve.without([change]).centred().costs
    half = (stats.student_975(max(1, len(rest) // 2 - 1)) * change.error
            * math.sqrt(curves.persistence(rest)) * (_OF_A_DRIFT if change.is_drift else 1))
    change.size = stats.middle_mean([own.size for own in counting.values()])
    return Event(change, (change.size - half, change.size + half), earliest, latest, counting,
                 curve)


def _alone(line: Line, curve: Curve, change: Change, ours: set[Change]) -> Curve:
    return curve.within(change.first, change.beyond).without(
        other for other in line.changes if other not in ours)


def _members(found_in: set[Line], change: Change, ours: set[Change],
             neighbours: dict[Line, list[Line]]) -> dict[Line, Change]:
    """The lines that change with it. On a given night that takes less proof than a search does."""
    members: dict[Line, Change] = {}
    waiting, seen = list(found_in), set(found_in)
    way = math.copysign(1, change.size)
    while waiting:
        line = waiting.pop()
        own = change.measured_on(_alone(line, line.steady, change, ours))
        if way * own.size <= max(0.7 * line.margin, (2 if line in found_in else 3) * own.error):
            continue
        # If most points change, the others seem to change the other way.
        if change.measured_on(_alone(line, line.plain, change, ours)).size / own.size > 1 / 3:
            members[line] = own
            waiting += (other for other in neighbours[line] if other not in seen)
            seen.update(neighbours[line])
    return members


def _less_witnesses(curve: Curve, change: Change, lines: Sequence[Line],
                    members: dict[Line, Change]) -> Curve:
    """Takes out the noise that unchanged points beside the members had too."""
    places = [i for i, line in enumerate(lines) if line in members]
    before, after = ([line.plain.within(change.first, change.beyond).without(line.changes).centred()
                      for line in side if len(line.plain.nights) >= change_points.FEWEST_NIGHTS]
                     for side in (lines[:places[0]][:-9:-1], lines[places[-1] + 1:][:8]))
    noises = map(curves.pooled, filter(None, (before[:3], after[:3], before[:1] + after[:1],
                                              before[:3] + after[:3], before + after)))
    # A change too small to be found in them must not be taken out of the members.
    return _calmest(curve, (noise.without([own] * (abs(own.size) > 2.5 * own.error))
                            for noise in noises for own in [change.measured_on(noise)]))


def _dated(curve: Curve, seed: Change, hints: Sequence[float]) -> tuple[Change, int, int]:
    """The change that suits the curve best, and the earliest and the latest start that suit it."""
    nights, costs = curve
    cut = bisect_left(nights, (seed.start + seed.end) / 2)
    if not 1 < cut < len(nights) - 1:
        return seed.measured_on(curve), seed.start, seed.start
    for _ in range(2):
        misfits = [misfit - hints[night]
                   for misfit, night in zip(change_points.cut_misfits(costs, cut), nights)]
        cut = min(range(2, len(nights) - 1), key=misfits.__getitem__)
    # The median of the dates, weighted by their likelihood, errs less than the likeliest.
    weights = list(accumulate(math.exp((misfits[cut] - misfit) / 2) for misfit in misfits[2:-1]))
    cut = 2 + bisect_left(weights, weights[-1] / 2)
    if drift := change_points.as_drift(costs, [cut]):
        start, end = (nights[at] for at in drift)
        return replace(seed, start=start, end=end).measured_on(curve), start, start
    limit = max(min(misfits[2:-1]) + _PLAUSIBLE, misfits[cut])
    plausible = [at for at in range(1, len(nights)) if misfits[at] <= limit]
    return (replace(seed, start=nights[cut], end=nights[cut]).measured_on(curve),
            nights[plausible[0] - 1] + 1, nights[plausible[-1]])
