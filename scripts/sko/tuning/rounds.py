"""The launches of one file of rules beside the default, and what they show at each point."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Collection

from sko.libraries.rules import Rule
from sko.model.results import grouped
from sko.tuning.gains import Gain, crosswise
from sko.tuning.search import Spot

Times = dict[Spot, float]
Turns = dict[Spot, int]  # how often a launch measures each

FEWEST_PAIRS = 4  # that give an interval
_READINGS, _LEAST_TURNS = 20, 3  # of a rule or a suspect in one launch; of each of a rule's points
_SUSPECTS_SHARE = 2  # their readings, as a multiple of the number of points
_PAIRS_TO_CLEAR = 2  # a suspect
_GROSS_LOSS = math.log(1.25)  # beyond the margin; one disturbed launch must not excuse it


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
        turns = dict.fromkeys(spots, 1)
        for spot in self.suspects:  # many of them must not make a launch many times as long
            turns[spot] = min(max(_SUSPECTS_SHARE * len(spots) // len(self.suspects), _LEAST_TURNS),
                              _READINGS)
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

    def slower_within(self, rule: Rule, margin: float) -> list[Spot]:
        return [spot for spot in self.covered[rule] if self.points[spot].estimate < -margin]

    def watch(self, margin: float, seen: set[Spot]) -> dict[Spot, Gain]:
        """Clears and picks the suspects. Gives the loss of each in the pairs since it was picked.

        `seen` gathers the points that have been judged outside a rule. At its first look, any
        point that reads slower is a suspect. Later it takes plainer signs, or chance would never
        let the proof end."""
        losses = {spot: crosswise([(self.tuned[first:], self.default[first:])], [spot])
                  for spot, first in self.suspects.items()
                  if spot in self.points and len(self.default) >= first + _PAIRS_TO_CLEAR}
        cleared = {spot for spot, loss in losses.items() if loss.estimate <= margin}
        self.suspects = {spot: first for spot, first in self.suspects.items()
                         if spot in self.points and spot not in cleared}
        for spot in sorted(self.points.keys() - {s for own in self.covered.values() for s in own}):
            gain = self.points[spot]
            is_gross = len(self.default) == FEWEST_PAIRS and gain.estimate < -margin - _GROSS_LOSS
            if is_gross or (gain.interval[1] if spot in seen else gain.estimate) < -margin:
                self.suspects.setdefault(spot, len(self.default))
            seen.add(spot)
        return {spot: loss for spot, loss in losses.items() if spot not in cleared}


def _covered(rules: list[Rule], spots: list[Spot]) -> dict[Rule, list[Spot]]:
    series = grouped(sorted(spots), lambda spot: (spot.collective, spot.ranks))
    return {rule: [spot for spot in series.get((rule.collective, rule.ranks), ())
                   if spot.is_in(rule)] for rule in rules}
