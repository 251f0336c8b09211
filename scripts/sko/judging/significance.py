"""When a difference between unpaired launches counts, given how many values are tested."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from typing import Optional, Sequence

from sko.judging.comparison import WORSE, Reading
from sko.model import stats
from sko.model.stats import Shift

Stratum = tuple[dict[int, Reading], dict[int, Reading]]  # the launches of BASE, and those of NEW


@dataclass
class Evidence:
    strata: list[Stratum]
    shift: Shift
    margin: float


def costs(strata: Sequence[Stratum]) -> list[tuple[list[float], list[float]]]:
    return [([read.cost for read in base.values()], [read.cost for read in new.values()])
            for base, new in strata]


class RankRule:
    """The rank test's p-value, corrected by Benjamini and Hochberg's procedure."""

    def __init__(self, evidence: Sequence[Evidence], way: int, alpha: float) -> None:
        self.way = way
        # Shifts within the margin are no discoveries, and must not ease the way for others.
        candidates = [item.shift.p_towards(way) for item in evidence
                      if item.shift.estimate * way > item.margin]
        self.level = stats.discovery_threshold(candidates, max(len(evidence), 1), alpha)

    def passes(self, shift: Shift) -> bool:
        return shift.p_towards(self.way) <= self.level

    def needed(self, shift: Shift) -> Optional[float]:
        return shift.needed(self.level)


class GapRule:
    """Significance for a point whose new values all lie beyond its base values, by a wide gap.

    With few launches and many points, no rank p-value is small enough. But a point shows such a
    gap under just one way of dealing the launches to the sides, so the chance that any point shows
    one as wide is bounded by summing over those deals (the maximum statistic of Westfall and
    Young, without the resampling).
    """

    def __init__(self, evidence: Sequence[Evidence], way: int, alpha: float) -> None:
        self.way, self.alpha = way, alpha
        self.gaps: list[float] = []
        self.chances: list[float] = []
        deals, chance = set(), 0.0
        for gap, least_p, index in sorted(
                ((self._gap(item), item.shift.least_p, index) for index, item in enumerate(evidence)
                 if item.shift.least_p <= alpha), reverse=True):
            if chance > alpha:
                break  # no narrower gap can be significant
            if (deal := self._deal(evidence[index].strata)) not in deals:
                deals.add(deal)
                chance += least_p
                self.gaps.append(gap)
                self.chances.append(chance)
        self.gaps.append(0.0)

    def _gap(self, item: Evidence) -> float:
        """The gap between the sides under the one deal that would separate them this way."""
        gaps = []
        for base, new in costs(item.strata):
            ordered, below = sorted(base + new), len(base if self.way == WORSE else new)
            gaps.append(ordered[below] - ordered[below - 1])
        return min(gaps)

    def _deal(self, strata: Sequence[Stratum]) -> object:
        deal = []
        for base, new in strata:
            ordered = sorted((self.way * reading.cost, side, number)
                             for side, readings in enumerate((base, new))
                             for number, reading in readings.items())
            deal += [(side, number, rank < len(base))
                     for rank, (_, side, number) in enumerate(ordered)]
        return frozenset(deal)

    def _gap_to_beat(self, budget: float) -> float:
        return self.gaps[bisect_right(self.chances, budget)]

    def passes(self, shift: Shift) -> bool:
        gap = shift.differences[0] if self.way == WORSE else -shift.differences[-1]
        return shift.least_p <= self.alpha and gap > self._gap_to_beat(self.alpha)

    def needed(self, shift: Shift) -> Optional[float]:
        if shift.least_p > self.alpha:
            return None
        own = 0.0 if self.passes(shift) else shift.least_p
        return shift.estimate - shift.differences[0] + self._gap_to_beat(self.alpha - own)
