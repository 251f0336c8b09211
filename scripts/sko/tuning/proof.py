"""Proves a set of rules on fresh launches, in shuffled pairs with the untouched default.

The search chose the rules, so its launches cannot testify for them. A round launches one file of
rules. As soon as one must be dropped or shortened, the smaller file gets a round of its own. That a
rule wins by the margin is shown on all rounds together. But it may have owed its gain to one that
went, so it must also be faster in the last round alone, from which all reported figures come.
"""

from __future__ import annotations

import math
import random
from dataclasses import dataclass, field
from itertools import groupby
from typing import Collection, Iterator, NamedTuple, Protocol

from sko.libraries.rules import ANY_SIZE, Rule
from sko.model.results import grouped
from sko.tuning.gains import Gain, OutOfTime, crosswise, shown_above
from sko.tuning.search import Spot

Times = dict[Spot, float]
Turns = dict[Spot, int]  # how often a launch measures each

# After so many pairs in all rounds the rules are tested, at this level. The levels add up to the
# most that the chance of any rule can be, where nothing is better than the default.
_LOOKS = {4: 0.02, 6: 0.005, 8: 0.005, 12: 0.005, 16: 0.005}
FEWEST_PAIRS, MOST_PAIRS = min(_LOOKS), max(_LOOKS)
_READINGS, _LEAST_TURNS = 20, 3  # of a rule or a suspect in one launch; of each of a rule's points
_ON_COURSE = 0.02  # a rule whose p-value is larger would take many more pairs
_NEGLIGIBLE = 0.05  # the share of the whole gain that is not worth those
_PAIRS_TO_CLEAR = 2  # a suspect
_LEVEL_OF_HARM = 0.02  # at which a suspect is blamed on the rules


class RuleFailed(Exception):
    """A launch crashed or hung at a point that this rule covers."""

    def __init__(self, rule: Rule, how: str) -> None:
        self.rule, self.how = rule, how


class Prover(Protocol):
    def launch(self, rules: list[Rule], turns: Turns, pair: int, tuned: bool) -> Times:
        """Measures the spots, with the rules or without. May raise OutOfTime or RuleFailed."""

    def affords(self, launches: int) -> bool:
        """Whether there is time for so many more like the last."""


class Dropped(NamedTuple):
    rule: Rule
    why: str
    unsure: bool = False  # more evidence might have kept it


@dataclass
class Round:
    rules: list[Rule]
    # Points of no rule that seemed slower, with the first pair that has no part in that suspicion.
    suspects: dict[Spot, int] = field(default_factory=dict)
    default: list[Times] = field(default_factory=list)
    tuned: list[Times] = field(default_factory=list)
    gains: dict[Rule, Gain] = field(default_factory=dict)
    points: dict[Spot, Gain] = field(default_factory=dict)
    covered: dict[Rule, list[Spot]] = field(default_factory=dict)

    def turns(self, spots: list[Spot]) -> Turns:
        """A reading is far cheaper than a launch, and much of the noise is each reading's own."""
        turns = {**dict.fromkeys(spots, 1), **dict.fromkeys(self.suspects, _READINGS)}
        for own in _covered(self.rules, spots).values():
            turns.update({spot: max(math.ceil(_READINGS / len(own)), _LEAST_TURNS) for spot in own})
        return turns

    def holds(self, spots: Collection[Spot]) -> bool:
        return all(spot in times for times in (*self.default, *self.tuned) for spot in spots)

    def weigh(self, spots: list[Spot]) -> None:
        sides = [(self.default, self.tuned)]
        self.points = {spot: crosswise(sides, [spot]) for spot in spots if self.holds([spot])}
        self.covered = _covered(self.rules, list(self.points))
        self.gains = {rule: crosswise(sides, own) for rule, own in self.covered.items() if own}

    def watch(self, margin: float, bar: float) -> dict[Spot, Gain]:
        """Picks and clears the suspects. Gives the loss of each in the pairs since it was picked.

        A point is a suspect if its gain's whole interval lies below the bar."""
        losses = {spot: crosswise([(self.tuned[first:], self.default[first:])], [spot])
                  for spot, first in self.suspects.items()
                  if spot in self.points and len(self.default) >= first + _PAIRS_TO_CLEAR}
        self.suspects = {spot: first for spot, first in self.suspects.items() if spot in self.points
                         and (spot not in losses or losses[spot].estimate > margin)}
        if len(self.default) == FEWEST_PAIRS:
            ruled = {spot for own in self.covered.values() for spot in own}
            for spot, gain in self.points.items():
                if spot not in ruled and gain.estimate < -margin and gain.interval[1] < bar:
                    self.suspects.setdefault(spot, FEWEST_PAIRS)
        return {spot: loss for spot, loss in losses.items() if spot in self.suspects}


@dataclass
class Proof:
    prover: Prover
    spots: list[Spot]
    margin: float
    rng: random.Random
    rounds: list[Round] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    confirmed: set[Rule] = field(default_factory=set)
    given_up: float = 0.0  # the worth of the rules that were not tried to the end
    cut_short: bool = False

    def run(self, rules: list[Rule]) -> Round:
        """The round that kept all of its rules, which may be none."""
        while rules:
            suspects = self.rounds[-1].suspects if self.rounds else {}
            self.rounds.append(this := Round(rules, dict.fromkeys(suspects, 0)))
            try:
                if (rules := self._round(this)) == this.rules:
                    return this
            except OutOfTime:
                self.cut_short = True
                self.dropped += [Dropped(rule, "time ran out before it was proved", True)
                                 for rule in rules]
                break
            except RuleFailed as failure:
                self.dropped.append(Dropped(failure.rule, f"a launch failed in it: {failure.how}"))
                rules = [rule for rule in rules if rule != failure.rule]
        return Round([])

    @property
    def _pairs(self) -> int:
        return sum(len(each.default) for each in self.rounds)

    def _round(self, this: Round) -> list[Rule]:
        """Launches pairs until the file is proved or must change, and gives what remains of it."""
        while True:
            turns, pair = this.turns(self.spots), len(this.default) + 1
            times = {tuned: self.prover.launch(this.rules, turns, pair, tuned)
                     for tuned in self.rng.sample((False, True), 2)}
            this.default.append(times[False])
            this.tuned.append(times[True])
            this.weigh(self.spots)
            pooled = {rule: crosswise([(each.default, each.tuned) for each in self.rounds
                                       if each.holds(this.covered[rule])], this.covered[rule])
                      for rule in this.gains}
            if level := _LOOKS.get(self._pairs):
                self.confirmed |= shown_above(self.margin, pooled, level, len(self.dropped))
            if pair < FEWEST_PAIRS:
                continue
            # Time is kept for the round that may have to follow.
            is_late = not self.prover.affords(2 * (1 + FEWEST_PAIRS))
            is_last = is_late or pair == MOST_PAIRS
            blamed = self._blamed(this, is_late)
            given_up = self._not_worth_it(this, pooled)
            kept = [piece for rule in this.rules
                    for piece in self._survivors(this, rule, blamed, is_last, rule in given_up)]
            is_settled = not this.suspects and all(
                self._is_shown(this, rule) and not self._losses(this, rule) for rule in this.gains)
            self.cut_short |= is_late and not is_settled
            if kept != this.rules or is_settled or is_last:
                return kept

    def _blamed(self, this: Round, is_late: bool) -> dict[Rule, Spot]:
        """Suspects that time does not allow to be tested count against the rules."""
        # A smaller file seldom slows what a larger one did not, so that takes plainer signs.
        is_first = self._pairs == len(this.default)
        losses = this.watch(self.margin, 0 if is_first else -self.margin)
        slower = set(this.suspects) if is_late else shown_above(0, losses, _LEVEL_OF_HARM)
        return {rule: spot for spot in sorted(slower) for rule in _nearest(this.rules, spot)}

    def _not_worth_it(self, this: Round, pooled: dict[Rule, Gain]) -> set[Rule]:
        """The unconfirmed rules that have had their last look, or lag and would gain little."""
        worth = {rule: max(gain.estimate, 0) * len(this.covered[rule])
                 for rule, gain in pooled.items()}
        unconfirmed = sorted(worth.keys() - self.confirmed, key=lambda rule: (worth[rule], rule))
        if self._pairs >= MOST_PAIRS:
            return set(unconfirmed)
        given_up = set()
        for rule in unconfirmed:
            if (pooled[rule].p_above(self.margin) > _ON_COURSE
                    and self.given_up + worth[rule] <= _NEGLIGIBLE * sum(worth.values())):
                self.given_up += worth[rule]
                given_up.add(rule)
        return given_up

    def _is_shown(self, this: Round, rule: Rule) -> bool:
        gain = this.gains[rule]
        return rule in self.confirmed and gain.estimate > self.margin and gain.interval[0] > 0

    def _losses(self, this: Round, rule: Rule) -> list[Spot]:
        return [spot for spot in this.covered[rule] if this.points[spot].estimate < -self.margin]

    def _survivors(self, this: Round, rule: Rule, blamed: dict[Rule, Spot], is_last: bool,
                   given_up: bool) -> Iterator[Rule]:
        """The rule itself while more pairs may decide."""
        gain = this.gains.get(rule)
        if gain is None:
            self.dropped.append(Dropped(rule, "its points were skipped", True))
        elif gain.estimate <= self.margin and (is_last or given_up
                                               or gain.interval[1] <= self.margin):
            self.dropped.append(Dropped(rule, "it did not win by the margin",
                                        gain.interval[1] > self.margin))
        elif given_up or (is_last and not self._is_shown(this, rule)):
            self.dropped.append(Dropped(rule, "its gain could not be told from noise", True))
        elif rule in blamed:
            self.dropped.append(Dropped(rule, f"with it, {blamed[rule]} was slower"))
        elif rule in self.confirmed and any(is_last or this.points[spot].interval[1] < 0
                                            for spot in self._losses(this, rule)):
            yield from self._without_losses(this, rule)
        else:
            yield rule

    def _without_losses(self, this: Round, rule: Rule) -> Iterator[Rule]:
        if rule.high == ANY_SIZE:
            self.dropped.append(Dropped(rule, "it was slower at some sizes"))
            return
        for loses, run in groupby(this.covered[rule], self._losses(this, rule).__contains__):
            spots = list(run)
            piece = rule._replace(low=spots[0].bytes, high=spots[-1].bytes)
            if loses:
                self.dropped.append(Dropped(piece, "it was slower at these sizes"))
            else:
                self.confirmed.add(piece)  # the whole won by the margin in spite of its losses
                yield piece


def _covered(rules: list[Rule], spots: list[Spot]) -> dict[Rule, list[Spot]]:
    series = grouped(sorted(spots), lambda spot: (spot.collective, spot.ranks))
    return {rule: [spot for spot in series.get((rule.collective, rule.ranks), ())
                   if spot.is_in(rule)] for rule in rules}


def _nearest(rules: list[Rule], spot: Spot) -> list[Rule]:
    """Those most likely to have slowed a point that none covers. A library builds collectives from
    others, and from smaller communicators, so any may have."""
    return ([rule for rule in rules if rule[:2] == spot[:2]]
            or [rule for rule in rules if rule.collective == spot.collective]
            or [rule for rule in rules if rule.ranks == spot.ranks] or rules)
