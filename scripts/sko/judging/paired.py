"""Compares two commands by launching them in shuffled pairs: a screen, then a confirmation.

Suspects are chosen on the screen's pairs and tested on fresh ones alone. So the test needs
correcting only for the suspects, and the luck that made a point a suspect does not count twice.
"""

from __future__ import annotations

import math
import random
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Callable, Optional

from sko.judging import matching
from sko.judging.cases import Match
from sko.judging.comparison import (IMPROVEMENT, INCONCLUSIVE, NO_CHANGE, REGRESSION, TAIL, Case,
                                    Change, Comparison, Reading, Rules, beyond_the_machine, tested,
                                    unless_plain_to_see, verdict_on)
from sko.model import probes, stats, wording
from sko.model.results import Key, Launch

SIDES = ("base", "new")
SCREEN_PAIRS, CONFIRM_PAIRS = 6, 40
_LOOKS = (0.35, 0.55, 0.75, 1.0)  # shares of the confirmation at which its evidence is tested
_BEHIND = {REGRESSION: 1.0, IMPROVEMENT: 0.0}  # standard deviations by which a suspect may lag

# Launches a side under a name, for all blocks or only those given.
Launcher = Callable[[str, str, Optional[frozenset[str]]], Launch]
Suspect = tuple[Key, str]  # a point, and one of its values
Pair = tuple[Reading, Reading, float]  # BASE, NEW, and the change that counts


def _suspect(case: Case) -> Suspect:
    return case.point.key, case.metric.name


@dataclass
class Experiment:
    launch: Launcher
    rules: Rules
    rng: random.Random
    progress: Callable[[str], None]
    base: list[Launch] = field(default_factory=list)
    new: list[Launch] = field(default_factory=list)
    gave_up: bool = False

    def run(self, screen: int = SCREEN_PAIRS, confirm: int = CONFIRM_PAIRS) -> Comparison:
        self._launch_pairs("screen", screen, None)
        screened = len(self.base)
        suspects = _share_out(self.rules.alpha / len(_LOOKS),
                              [case for case in self._cases() if not self._is_cleared(case)])
        level = min(suspects.values(), default=self.rules.alpha / len(_LOOKS))
        confirmed = self._confirm(suspects, screened, confirm)

        def judge(case: Case) -> Change:
            return confirmed.get(_suspect(case)) or unless_plain_to_see(
                self._judge(case, 0, suspects.get(_suspect(case), level)), case, level)

        matched = matching.match(self.base, self.new, self.rules)
        outcomes = [item.outcome(judge) if isinstance(item, Match) else item for item in matched]
        description = (f"{wording.counted(screened, 'pair')} of launches in random order left "
                       f"{wording.counted(len(suspects), 'suspect')}, tested on "
                       f"{wording.counted(len(self.base) - screened, 'further pair')}.")
        notes = matching.notes(self.base, self.new, matched)
        if self.gave_up and any(outcome.verdict == INCONCLUSIVE for outcome in outcomes):
            notes.append("It stopped early, since more pairs were unlikely to confirm a change. "
                         "With --strict it goes on, which may clear more points.")
        if suspects and 2.0**-confirm > level:
            notes.append(f"--confirm {confirm} cannot give a p-value below 2^-{confirm}, so only "
                         "large changes could show; small ones take --confirm "
                         f"{math.ceil(-math.log2(level))} at the very least.")
        return Comparison("pairs", description, self.rules, self.base, self.new, outcomes, notes)

    def _confirm(self, levels: dict[Suspect, float], screened: int,
                 most: int) -> dict[Suspect, Change]:
        suspects, told = set(levels), 0
        confirmed: dict[Suspect, Change] = {}
        looks = {math.ceil(most * share) for share in _LOOKS}
        for pairs in range(1, most + 1):
            if not suspects or self._broke():
                break
            if len(suspects) != told:
                self.progress(f"{wording.counted(told := len(suspects), 'suspect')} left")
            self._launch_pairs("confirm", 1, frozenset(key.identity.block for key, _ in suspects))
            # Each chance to confirm or to clear is a chance to err, so only the looks give one.
            if pairs in looks:
                shown, suspects = self._look(suspects, levels, screened)
                confirmed.update(shown)
            if self._is_futile(suspects, levels, screened, pairs, most):
                self.gave_up = True
                break
        return confirmed

    def _look(self, suspects: set[Suspect], levels: dict[Suspect, float],
              screened: int) -> tuple[dict[Suspect, Change], set[Suspect]]:
        """Those that are confirmed, and those that stay open."""
        confirmed, still_open = {}, set()
        for case in self._cases():
            suspect = _suspect(case)
            if suspect in suspects and max(case.base.keys() & case.new.keys(),
                                           default=0) >= screened:
                change = self._judge(case, screened, levels[suspect])
                if change.verdict in (REGRESSION, IMPROVEMENT):
                    confirmed[suspect] = change
                elif not self._is_cleared(case):
                    still_open.add(suspect)
        return confirmed, still_open

    def _is_futile(self, suspects: set[Suspect], levels: dict[Suspect, float], screened: int,
                   pairs: int, most: int) -> bool:
        # Giving up costs some chance of finding a change. Sharing out the level wins that back, but
        # only among many suspects. So few suspects get more patience.
        patience = 1 / len(levels)
        if self.rules.strict or not patience * _LOOKS[0] * most <= pairs < most:
            return False
        share = (screened + pairs) / (screened + most)
        cases = [case for case in self._cases() if _suspect(case) in suspects]
        return bool(cases) and not any(
            _is_on_course(case, share, levels[_suspect(case)], patience) for case in cases)

    def _launch_pairs(self, stage: str, count: int, blocks: Optional[frozenset[str]]) -> None:
        for _ in range(count):
            if self._broke():
                return
            name = f"{len(self.base) + 1:03}-{stage}"
            self.progress(f"pair {len(self.base) + 1} ({stage})")
            # A fair coin for each pair is what makes the test exact, however the machine drifts.
            for side in self.rng.sample(SIDES, 2):
                (self.base if side == "base" else self.new).append(self.launch(side, name, blocks))

    def _broke(self) -> bool:
        return bool(self.new and self.new[-1].broken)

    def _cases(self) -> list[Case]:
        return [case for item in matching.match(self.base, self.new, self.rules)
                if isinstance(item, Match) for case in item.cases]

    def _judge(self, case: Case, first_pair: int, level: float) -> Change:
        if not (pairs := _pairs(case, first_pair)):
            return case.overall(INCONCLUSIVE, "no pair of launches holds it")
        shift = _shift(pairs)
        fresh = first_pair > 0  # only the pairs after the screen may show a change
        change = tested(case, shift, _sides(pairs),
                        fresh and shift.p_towards(shift.estimate) <= level, shift.needed(level))
        # The part that the machine cannot explain proves a change, but understates its size.
        whole = [(base, new, new.cost - base.cost) for base, new, _ in pairs]
        if change.verdict in (REGRESSION, IMPROVEMENT) and whole != pairs:
            sized = tested(case, _shift(whole), _sides(whole), True, shift.needed(level))
            if sized.verdict == change.verdict:
                change = replace(sized, p_value=change.p_value)
        if change.detectable is None and (bound := self._bound_if_cleared(case, shift)) is not None:
            # The case was cleared early. A shift beyond the bound would have led to more pairs.
            change.detectable = case.ratio(max(case.margin, bound))
            change.reason = "too noisy" if change.verdict != NO_CHANGE else ""
        return change

    def _is_cleared(self, case: Case) -> bool:
        pairs = _pairs(case, 0)
        return bool(pairs) and self._bound_if_cleared(case, _shift(pairs)) is not None

    def _bound_if_cleared(self, case: Case, shift: stats.Shift) -> Optional[float]:
        """The upper bound of the change if the case needs no more launches, or else None."""
        if (bounds := shift.interval(TAIL)) is None:
            return None
        unchanged = -case.margin <= bounds[0] and bounds[1] <= case.margin
        harmless = abs(shift.estimate) <= case.margin and bounds[1] <= 2 * case.margin
        return bounds[1] if unchanged or (harmless and not self.rules.strict) else None


def _share_out(level: float, cases: list[Case]) -> dict[Suspect, float]:
    """Half of the level goes to all alike, and half mostly to those that looked worst. The screen
    may decide that, since it has no part in the tests (weighted Bonferroni)."""
    def worsening(case: Case) -> float:
        pairs = _pairs(case, 0)
        return _shift(pairs).estimate / case.margin if pairs and case.margin else 0.0

    weights = [1 / rank**2 for rank in range(1, len(cases) + 1)]
    total = sum(weights)
    return {_suspect(case): level / 2 * (1 / len(cases) + weight / total)
            for case, weight in zip(sorted(cases, key=worsening, reverse=True), weights)}


def _is_on_course(case: Case, share: float, level: float, patience: float) -> bool:
    """Whether its evidence, after this share of all pairs, is not far behind that of a change which
    would just be confirmed at the end (stochastic curtailment: Lan, Simon and Halperin, 1982)."""
    if not (pairs := _pairs(case, 0)):
        return True
    shift, normal = _shift(pairs), NormalDist()
    behind = _BEHIND[verdict_on(shift.estimate)] * (1 + patience) * math.sqrt(1 - share)
    bar = normal.cdf(normal.inv_cdf(level) * math.sqrt(share) + behind)
    return (abs(shift.estimate) > case.margin
            and shift.p_towards(shift.estimate) <= max(bar, shift.least_p))


def _shift(pairs: list[Pair]) -> stats.Shift:
    return stats.paired_shift([difference for _, _, difference in pairs])


def _sides(pairs: list[Pair]) -> tuple[list[Reading], list[Reading]]:
    return [base for base, _, _ in pairs], [new for _, new, _ in pairs]


def _pairs(case: Case, first: int) -> list[Pair]:
    """Pairs the launches that saw the same state of the machine.

    If the control probes differ between the two launches of a pair, the pair is split, and each
    half is paired with a split-off launch of the other side whose probes agree with its own. Halves
    that find none count only with the part of their change that the probes cannot explain.
    """
    launched = [(case.base[i], new) for i, new in case.new.items() if i >= first and i in case.base]
    alike = []
    spare_base: list[Reading] = []
    spare_new: list[Reading] = []
    for base, new in launched:
        if probes.alike(base.probes, new.probes):
            alike.append((base, new))
            continue
        if partner := _take_alike(spare_new, base):
            alike.append((base, partner))
        else:
            spare_base.append(base)
        if partner := _take_alike(spare_base, new):
            alike.append((partner, new))
        else:
            spare_new.append(new)
    # The order was random, so if the probes hardly ever agree, it is the commands that move them.
    if 4 * len(alike) < len(launched):
        return [(base, new, new.cost - base.cost) for base, new in launched]
    return [*((base, new, new.cost - base.cost) for base, new in alike),
            *((base, new, beyond) for base, new in zip(spare_base, spare_new)
              if (beyond := beyond_the_machine(base, new)))]


def _take_alike(spare: list[Reading], reading: Reading) -> Optional[Reading]:
    for index in reversed(range(len(spare))):
        if probes.alike(spare[index].probes, reading.probes):
            return spare.pop(index)
    return None
