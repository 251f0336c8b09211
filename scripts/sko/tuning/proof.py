"""Proves a set of rules on fresh launches, in shuffled pairs with the untouched default.

The search chose the rules, so its launches cannot testify for them. A round launches one file of
rules. As soon as one must be dropped or shortened, the smaller file gets a round of its own. That a
rule wins by the margin is shown on all rounds together. But it may have owed its gain to one that
went, so it must also be faster in the last round alone, from which all reported figures come.
"""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from itertools import groupby
from typing import Iterator, NamedTuple, Optional, Protocol

from sko.libraries.rules import ANY_SIZE, Rule
from sko.tuning.gains import Gain, OutOfTime, crosswise, shown_above
from sko.tuning.rounds import FEWEST_PAIRS, Round, Times, Turns
from sko.tuning.search import Spot

# After so many pairs in all rounds the rules are tested, at this level. The levels add up to the
# most that the chance of any rule can be, where nothing is better than the default.
_LOOKS = {FEWEST_PAIRS: 0.02, 6: 0.005, 8: 0.005, 12: 0.005, 16: 0.005}
MOST_PAIRS = max(_LOOKS)
_ON_COURSE = 0.02  # a rule whose p-value is larger would take many more pairs
_NEGLIGIBLE = 0.05  # the share of the whole gain that is not worth those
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
class Proof:
    prover: Prover
    spots: list[Spot]
    margin: float
    rng: random.Random
    rounds: list[Round] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    confirmed: set[Rule] = field(default_factory=set)
    seen: set[Spot] = field(default_factory=set)  # see Round.watch
    forgone: float = 0.0  # the worth of the rules that were not tried to the end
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
            self._launch_pair(this)
            pooled = {rule: self._pooled(this.covered[rule]) for rule in this.gains}
            if level := _LOOKS.get(self._pairs):
                self.confirmed |= shown_above(self.margin, pooled, level, len(self.dropped))
            if len(this.default) < FEWEST_PAIRS:
                continue
            in_doubt = any(not self._is_shown(this, rule) or this.slower_within(rule, self.margin)
                           for rule in this.gains)
            # Time is kept for the round that must follow if a rule goes.
            is_late = in_doubt and not self.prover.affords(2 * (1 + FEWEST_PAIRS))
            self.cut_short |= is_late
            is_last = is_late or len(this.default) == MOST_PAIRS
            blamed, hopeless = self._blamed(this), self._not_worth_it(this, pooled)
            kept = [piece for rule in this.rules for piece in self._survivors(
                this, rule, blamed.get(rule), is_last, rule in hopeless)]
            if kept != this.rules or is_last or not (in_doubt or this.suspects):
                return kept

    def _launch_pair(self, this: Round) -> None:
        turns, pair = this.turns(self.spots), len(this.default) + 1
        times = {tuned: self.prover.launch(this.rules, turns, pair, tuned)
                 for tuned in self.rng.sample((False, True), 2)}
        this.default.append(times[False])
        this.tuned.append(times[True])
        this.weigh(self.spots)

    def _pooled(self, spots: list[Spot]) -> Gain:
        """Files only shrink, so every earlier one gave these points the same choice."""
        return crosswise([(each.default, each.tuned) for each in self.rounds if each.holds(spots)],
                         spots)

    def _blamed(self, this: Round) -> dict[Rule, Spot]:
        slower = shown_above(0, this.watch(self.margin, self.seen), _LEVEL_OF_HARM)
        if len(this.default) == MOST_PAIRS:
            slower.update(spot for spot in this.suspects
                          if this.points[spot].interval[1] < -self.margin)
        return {rule: spot for spot in sorted(slower) for rule in _nearest(this.rules, spot)}

    def _not_worth_it(self, this: Round, pooled: dict[Rule, Gain]) -> set[Rule]:
        """The unconfirmed rules that have had their last look, or lag and would gain little."""
        worth = {rule: max(gain.estimate, 0) * len(this.covered[rule])
                 for rule, gain in pooled.items()}
        unconfirmed = sorted(worth.keys() - self.confirmed, key=lambda rule: (worth[rule], rule))
        if self._pairs >= MOST_PAIRS:
            return set(unconfirmed)
        hopeless = set()
        for rule in unconfirmed:
            if (pooled[rule].p_above(self.margin) > _ON_COURSE
                    and self.forgone + worth[rule] <= _NEGLIGIBLE * sum(worth.values())):
                self.forgone += worth[rule]
                hopeless.add(rule)
        return hopeless

    def _is_shown(self, this: Round, rule: Rule) -> bool:
        gain = this.gains[rule]
        return rule in self.confirmed and gain.estimate > self.margin and gain.interval[0] > 0

    def _survivors(self, this: Round, rule: Rule, blamed_for: Optional[Spot], is_last: bool,
                   is_hopeless: bool) -> Iterator[Rule]:
        """The rule itself while more pairs may decide."""
        gain = this.gains.get(rule)
        if gain is None:
            self.dropped.append(Dropped(rule, "its points were skipped", True))
        elif gain.estimate <= self.margin and (is_last or is_hopeless
                                               or gain.interval[1] <= self.margin):
            self.dropped.append(Dropped(rule, "it did not win by the margin",
                                        gain.interval[1] > self.margin))
        elif is_hopeless or (is_last and not self._is_shown(this, rule)):
            self.dropped.append(Dropped(rule, "its gain could not be told from noise", True))
        elif blamed_for:
            self.dropped.append(Dropped(rule, f"with it, {blamed_for} was slower"))
        elif rule in self.confirmed and any(is_last or this.points[spot].interval[1] < 0
                                            for spot in this.slower_within(rule, self.margin)):
            yield from self._without_losses(this, rule)
        else:
            yield rule

    def _without_losses(self, this: Round, rule: Rule) -> Iterator[Rule]:
        if rule.high == ANY_SIZE:
            self.dropped.append(Dropped(rule, "it was slower at some sizes"))
            return
        slower = this.slower_within(rule, self.margin)
        for loses, run in groupby(this.covered[rule], slower.__contains__):
            spots = list(run)
            piece = rule._replace(low=spots[0].bytes, high=spots[-1].bytes)
            if loses:
                self.dropped.append(Dropped(piece, "it was slower at these sizes"))
                continue
            # The whole has passed, but may have owed that to another piece.
            if self._pooled(spots).p_above(self.margin) <= _LOOKS[FEWEST_PAIRS]:
                self.confirmed.add(piece)
            yield piece


def _nearest(rules: list[Rule], spot: Spot) -> list[Rule]:
    """Those most likely to have slowed a point that none covers. A library builds collectives from
    others, and from smaller communicators, so any may have."""
    return ([rule for rule in rules if rule[:2] == spot[:2]]
            or [rule for rule in rules if rule.collective == spot.collective]
            or [rule for rule in rules if rule.ranks == spot.ranks] or rules)
