"""Finds the rules worth proving: sweeps the algorithms, drops losers, and narrows each crossover.

Every time is set against the default's in the same turn of the same launch, so that what differs
between launches cancels.
"""

from __future__ import annotations

import math
import random
from dataclasses import dataclass, field
from itertools import groupby
from statistics import fmean
from typing import Iterator, NamedTuple, Optional, Protocol, Sequence

from sko.libraries.library import Library
from sko.libraries.rules import ANY_SIZE, Choice, Rule, nearest_size
from sko.model import stats, wording
from sko.model.results import grouped

_CLEAR_LOSS, _NARROW_LOSS = math.log(1.5), math.log(1.2)  # behind the best at that size
_TURNS, _LAST_TURNS = 4, 6  # of each launch that decides something
_STEADY = 0.02  # the p-value that a rule's readings must reach
_GRID_STEP = 4


class Spot(NamedTuple):
    collective: str
    ranks: int
    bytes: int

    def __str__(self) -> str:
        size = f" of {wording.size(self.bytes)}" if self.bytes else ""
        return f"{self.collective}{size} on {self.ranks} ranks"

    def is_in(self, rule: Rule) -> bool:
        return self[:2] == (rule.collective, rule.ranks) and rule.low <= self.bytes <= rule.high


class Trial(NamedTuple):
    turn: int
    spot: Spot
    choice: Optional[Choice]  # None is the default


class Sweeper(Protocol):
    @property
    def failed(self) -> dict[tuple[str, Choice], str]:
        """What has crashed or hung, by collective, and how."""

    def sweep(self, stage: str, trials: list[Trial], until: float) -> dict[Trial, float]:
        """The times of those trials that ran before this share of the budget was spent."""


Wanted = dict[Spot, list[Choice]]
Plan = list[tuple[Spot, Optional[Choice]]]  # of one collective and rank count, by rising size


def grid(collectives: Sequence[str], rank_counts: Sequence[int], least: int,
         most: int) -> list[Spot]:
    """The most ranks come first, since the end is what a short budget cuts off."""
    sizes = [least * _GRID_STEP**power for power in range(64) if least * _GRID_STEP**power < most]
    return [Spot(collective, ranks, size)
            for ranks in sorted(rank_counts, reverse=True) for collective in collectives
            for size in ([0] if collective == "Barrier" else sorted(
                {nearest_size(collective, ranks, size, least, most) for size in (*sizes, most)}))]


def _between(low: Spot, high: Spot, parts: int) -> list[Spot]:
    """The sizes that cut the gap into so many equal factors."""
    sizes = (nearest_size(*low[:2], low.bytes * (high.bytes / low.bytes)**(part / parts))
             for part in range(1, parts))
    return [low._replace(bytes=size) for size in sorted({*sizes}) if low.bytes < size < high.bytes]


@dataclass
class Search:
    library: Library
    sweeper: Sweeper
    margin: float
    rng: random.Random
    gains: dict[Spot, dict[Choice, list[float]]] = field(default_factory=dict)
    unsteady: list[Rule] = field(default_factory=list)  # they won in some turns only

    def run(self, spots: list[Spot]) -> list[Rule]:
        self._measure("every algorithm", {spot: self._openers(spot) for spot in spots}, 1, 0.2)
        self._measure("those in the running", self._with_midpoints({
            spot: [variant for choice in choices
                   for variant in (choice, *self.library.variants(*spot[:2], choice))]
            for spot, choices in self._running(_CLEAR_LOSS, -math.inf, 1).items()}), 2, 0.35)
        self._measure("the leaders", self._running(_NARROW_LOSS, 0, 0), _TURNS, 0.45)
        self._measure("crossovers", self._crossovers(), _TURNS, 0.5)
        self._measure("the winners again", self._winning(), _LAST_TURNS, 0.55)
        rules = self._all_rules()
        self.unsteady = [rule for rule in rules if not self._is_steady(rule)]
        return [rule for rule in rules if rule not in self.unsteady]

    def typical(self, spot: Spot) -> dict[Choice, float]:
        return {choice: stats.middle_mean(gains) for choice, gains in self.gains[spot].items()
                if (spot.collective, choice) not in self.sweeper.failed}

    def _openers(self, spot: Spot) -> list[Choice]:
        """With one variant each, since a pipeline without segments would lose for no good cause."""
        openers = []
        for choice in self.library.choices(*spot[:2]):
            variants = self.library.variants(*spot[:2], choice)
            openers += [choice, *variants[len(variants) // 2:][:1]]
        return openers

    def _measure(self, stage: str, wanted: Wanted, turns: int, until: float) -> None:
        trials = []
        for turn in range(1, turns + 1):
            for (collective, ranks), spots in grouped(wanted, lambda spot: spot[:2]).items():
                pairs = [(spot, choice) for spot in spots for choice in dict.fromkeys(wanted[spot])
                         if self.library.applies(collective, ranks, spot.bytes, choice)
                         and (collective, choice) not in self.sweeper.failed]
                groups = list(grouped(pairs, lambda pair: pair[1]).values())
                trials += [Trial(turn, spot, None) for spot in dict(pairs)]
                trials += [Trial(turn, *pair) for group in self.rng.sample(groups, len(groups))
                           for pair in group]
        times = self.sweeper.sweep(stage, trials, until)
        for trial, time in times.items():
            if trial.choice and (default := times.get(trial._replace(choice=None))):
                self.gains.setdefault(trial.spot, {}).setdefault(trial.choice, []).append(
                    math.log(default / time))

    def _series(self) -> list[list[Spot]]:
        return [sorted(spots) for spots in grouped(self.gains, lambda spot: spot[:2]).values()]

    def _running(self, behind: float, least: float, reach: int) -> Wanted:
        """The choices that gain more than `least` and are near the best, within `reach` sizes.
        One good reading is enough, since the other may have been disturbed."""
        def near_best(spot: Spot) -> list[Choice]:
            typical = self.typical(spot)
            bar = max(least, max([0.0, *typical.values()]) - behind)
            return [choice for choice, gain in typical.items()
                    if gain > bar or max(self.gains[spot][choice]) > bar + self.margin]

        wanted = {}
        for series in self._series():
            # Where one rule must serve all sizes, a choice must be known at all of them.
            span = reach if self.library.by_size(series[0].collective) else len(series)
            for index, spot in enumerate(series):
                wanted[spot] = [choice for other in series[max(index - span, 0):index + span + 1]
                                for choice in near_best(other)]
        return wanted

    def _with_midpoints(self, wanted: Wanted) -> Wanted:
        """A library changes its own choice at powers of two, and may be poor at just one."""
        midpoints = {spot: [*wanted[low], *wanted[high]] for series in self._series()
                     for low, high in zip(series, series[1:]) if high.bytes > 2.5 * low.bytes
                     for spot in _between(low, high, 2)}
        return dict(sorted({**wanted, **midpoints}.items(),
                           key=lambda item: (-item[0].ranks, item[0])))

    def _crossovers(self) -> Wanted:
        plans = [self._plan(series) for series in self._series()
                 if self.library.by_size(series[0].collective)]
        return {spot: list(filter(None, (before, after))) for plan in plans
                for (low, before), (high, after) in zip(plan, plan[1:]) if before != after
                for spot in _between(low, high, 4)}

    def _winning(self) -> Wanted:
        """The choices of the rules so far, wherever they gain, and each size's best two."""
        chosen = grouped(self._all_rules(), lambda rule: (rule.collective, rule.ranks))

        def wanted(spot: Spot) -> list[Choice]:
            typical, winners = self.typical(spot), self._winners(spot)
            return [*(rule.choice for rule in chosen.get((spot.collective, spot.ranks), ())
                      if spot.is_in(rule) or typical.get(rule.choice, 0) > 0),
                    *sorted(winners, key=winners.__getitem__)[-2:]]

        return {spot: wanted(spot) for series in self._series() for spot in series}

    def _all_rules(self) -> list[Rule]:
        return [rule for series in self._series() for rule in self._rules(series)]

    def _winners(self, spot: Spot) -> dict[Choice, float]:
        return {choice: gain for choice, gain in self.typical(spot).items()
                if gain > self.margin and len(self.gains[spot][choice]) > 1}

    def _plan(self, series: list[Spot]) -> Plan:
        """The choices that gain most in all. Each rule costs a margin, so that noise between
        near equals does not cut a range into pieces."""
        paths: dict[Optional[Choice], tuple[float, Plan]] = {None: (0.0, [])}  # by the last choice
        for spot in series:
            best_total, best_plan = max(paths.values(), key=lambda path: path[0])
            longer: dict[Optional[Choice], tuple[float, Plan]] = {
                None: (best_total, [*best_plan, (spot, None)])}
            for choice, gain in self._winners(spot).items():
                total, plan = best_total - self.margin, best_plan
                if choice in paths and paths[choice][0] >= total:
                    total, plan = paths[choice]
                longer[choice] = (total + gain, [*plan, (spot, choice)])
            paths = longer
        return max(paths.values(), key=lambda path: path[0])[1]

    def _rules(self, series: list[Spot]) -> Iterator[Rule]:
        collective, ranks, _ = series[0]
        if not self.library.by_size(collective):
            if only := self._for_all_sizes(series):
                yield Rule(collective, ranks, 0, ANY_SIZE, only)
            return
        runs = [(choice, [spot for spot, _ in run])
                for choice, run in groupby(self._plan(series), lambda step: step[1])]
        for index, (choice, spots) in enumerate(runs):
            if choice:
                high = spots[-1].bytes
                # No gap is left before the next rule, if this choice wins at both of its ends.
                for follower, (first, *_) in runs[index + 1:index + 2]:
                    if follower and choice in self._winners(first):
                        high = first.bytes - 1
                yield Rule(collective, ranks, spots[0].bytes, high, choice)

    def _for_all_sizes(self, series: list[Spot]) -> Optional[Choice]:
        """It would also rule larger messages than any measured, so it must win at the largest."""
        typical = [self.typical(spot) for spot in series]
        means = {choice: fmean(gains[choice] for gains in typical)
                 for choice in self._winners(series[-1])
                 if all(gains.get(choice, -math.inf) >= -self.margin for gains in typical)}
        return max(((mean, choice) for choice, mean in means.items() if mean > self.margin),
                   default=(0.0, None))[1]

    def _is_steady(self, rule: Rule) -> bool:
        """Whether its own readings clearly exceed the margin. The others would prolong the
        proof, and then fail it."""
        shift = stats.paired_shift([gain - self.margin for spot, gains in self.gains.items()
                                    if spot.is_in(rule) for gain in gains[rule.choice]])
        return shift.p_towards(1) <= max(shift.least_p, _STEADY)
