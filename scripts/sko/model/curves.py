"""Costs over nights, and arithmetic on them that an outlier does not upset.

A cost is the logarithm of a value, with the sign that makes more worse. A night is its place in a
track, and a curve may lack some.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import dataclass
from operator import sub
from statistics import median
from typing import Iterable, NamedTuple, Sequence

from sko.model.stats import middle_mean

FINEST = 0.001  # no scatter counts as less, so that rounded values are not taken for exact ones
_OF_THE_MIDDLE = 1.15  # its error, over that of a mean


class Curve(NamedTuple):
    nights: list[int]
    costs: list[float]

    def within(self, first: int, end: int) -> Curve:
        low, high = bisect_left(self.nights, first), bisect_left(self.nights, end)
        return Curve(self.nights[low:high], self.costs[low:high])

    def centred(self) -> Curve:
        level = median(self.costs or [0.0])
        return Curve(self.nights, [cost - level for cost in self.costs])

    def at(self, nights: list[int]) -> list[float]:
        """0 for a night that it lacks."""
        if nights == self.nights:
            return self.costs
        known = dict(zip(self.nights, self.costs))
        return [known.get(night, 0.0) for night in nights]

    def less(self, other: Curve, factor: float = 1.0) -> Curve:
        return Curve(self.nights, [ours - factor * theirs
                                   for ours, theirs in zip(self.costs, other.at(self.nights))])

    def without(self, changes: Iterable[Change]) -> Curve:
        costs = self.costs
        for change in changes:
            size = change.size
            costs = [cost - size * share for cost, share in zip(costs, change.shares(self.nights))]
        return Curve(self.nights, costs)


@dataclass(eq=False)
class Change:
    """From one level to another: a step, or a drift at an even pace."""

    start: int  # the first night after the old level
    end: int  # the first night at the new level
    first: int = 0  # the nights from `first` up to `beyond` show the two levels
    beyond: int = 1 << 30
    size: float = 0.0
    error: float = math.inf  # of the size
    strength: float = 0.0  # the square of a normal deviate

    @property
    def is_drift(self) -> bool:
        return self.end > self.start

    def shares(self, nights: list[int]) -> list[float]:
        """How much of it has happened by each night."""
        low, high = bisect_left(nights, self.start), bisect_left(nights, self.end)
        length = self.end - self.start + 1
        return ([0.0] * low + [(night - self.start + 1) / length for night in nights[low:high]]
                + [1.0] * (len(nights) - high))

    def measured_on(self, curve: Curve) -> Change:
        """The same nights, with the size that this curve has there."""
        nights, costs = curve.within(self.first, self.beyond)
        shares = self.shares(nights)
        low, high = bisect_left(shares, 0.34), bisect_left(shares, 0.66)
        change = Change(self.start, self.end, self.first, self.beyond)
        if low and high < len(nights):
            span = middle_mean(shares[high:]) - middle_mean(shares[:low])
            change.size = (middle_mean(costs[high:]) - middle_mean(costs[:low])) / span
            rest = Curve(nights, costs).without([change]).centred().costs
            change.error = (_OF_THE_MIDDLE * scatter(rest) / span
                            * math.sqrt(1 / low + 1 / (len(nights) - high)))
        return change


def scatter(deviations: Iterable[float], share: float = 0.68) -> float:
    """The distance within which this share of them lie; by default, like a standard deviation."""
    distances = sorted(map(math.fabs, deviations))
    return max(distances[int(share * len(distances))], FINEST) if distances else math.inf


def moves(costs: Sequence[float]) -> list[float]:
    """From each night to the next. A step spoils only one of these."""
    return list(map(sub, costs[1:], costs))


def pooled(curves: Sequence[Curve]) -> Curve:
    """Their middle, night by night."""
    if all(curve.nights == curves[0].nights for curve in curves):
        outer = (len(curves) + 1) // 4
        inner, count = slice(outer, len(curves) - outer), len(curves) - 2 * outer
        return Curve(curves[0].nights, [sum(sorted(costs)[inner]) / count
                                        for costs in zip(*(curve.costs for curve in curves))])
    by_night: dict[int, list[float]] = {}
    for curve in curves:
        for night, cost in zip(*curve):
            by_night.setdefault(night, []).append(cost)
    nights = sorted(by_night)
    return Curve(nights, [middle_mean(by_night[night]) for night in nights])


def slope(curve: Curve, other: Curve) -> float:
    """How far the curve follows the other's moves, judged by the larger half of those."""
    ours, theirs = moves(curve.costs), moves(other.at(curve.nights))
    large = scatter(theirs, 0.5)
    ratios = [move / cause for move, cause in zip(ours, theirs) if abs(cause) >= large]
    return middle_mean(ratios) if len(ratios) > 3 else 0.0


def persistence(deviations: Sequence[float]) -> float:
    """How many nights it takes to say as much as one independent night would."""
    limit = 2 * scatter(deviations)
    held = [max(-limit, min(limit, value)) for value in deviations]
    total = sum(value * value for value in held)
    likeness = 1 - sum(move * move for move in moves(held)) / (2 * total) if total else 0.0
    likeness = min(max(likeness - 1 / math.sqrt(len(held)), 0.0), 0.8)
    return (1 + likeness) / (1 - likeness)
