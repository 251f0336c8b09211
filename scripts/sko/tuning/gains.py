"""How much faster one setting was than another, and when that counts as shown.

A gain is the logarithm of a speed-up, and so is the margin.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Collection, Iterable, Mapping, Sequence, TypeVar

from sko.model import stats
from sko.model.results import Interval

Place = TypeVar("Place")
Claim = TypeVar("Claim")
Side = Sequence[Mapping[Place, float]]  # the times of each of its launches

LEAST_TIME = 0.01  # µs; stands in for less, since 0 has no logarithm


class OutOfTime(Exception):
    """The budget does not allow the launch that was asked for."""


@dataclass(frozen=True)
class Gain:
    """Of a second side over a first, at the geometric mean of some places."""

    shift: stats.Shift

    @property
    def estimate(self) -> float:
        return self.shift.estimate

    @property
    def interval(self) -> Interval:
        """Of 95%."""
        return self.shift.interval(0.025) or (-math.inf, math.inf)

    def p_above(self, bound: float) -> float:
        beyond = [difference - bound for difference in self.shift.differences]
        return replace(self.shift, differences=beyond).p_towards(1)


def by_pair(first: Side[Place], second: Side[Place], places: Collection[Place]) -> list[float]:
    return [before - after for before, after in zip(_costs(first, places), _costs(second, places))]


def paired(first: Side[Place], second: Side[Place], places: Collection[Place]) -> Gain:
    return Gain(stats.paired_shift(by_pair(first, second, places)))


def crosswise(rounds: Iterable[tuple[Side[Place], Side[Place]]], places: Collection[Place]) -> Gain:
    """Sets each launch against all of the other side in its round. Four a side then say as much
    as six pairs do."""
    return Gain(stats.stratified_shift([(_costs(second, places), _costs(first, places))
                                        for first, second in rounds]))


def shown_above(bound: float, claims: Mapping[Claim, Gain], level: float,
                withdrawn: int = 0) -> set[Claim]:
    """The claims whose gain exceeds the bound, allowing for how many claims there were."""
    p_values = {claim: gain.p_above(bound) for claim, gain in claims.items()}
    cut = stats.discovery_threshold(list(p_values.values()), max(len(claims) + withdrawn, 1), level)
    return {claim for claim, p_value in p_values.items() if p_value <= cut}


def _costs(side: Side[Place], places: Collection[Place]) -> list[float]:
    return [fmean(math.log(times[place]) for place in places) for times in side]
