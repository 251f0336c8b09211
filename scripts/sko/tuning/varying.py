"""Finds the best values of environment variables: a screen, then a proof on fresh launches.

Each round launches the default and the candidates in random order. What the screen suggests is a
claim, and only later rounds can confirm it.
"""

from __future__ import annotations

import math
import random
from dataclasses import dataclass, field
from statistics import geometric_mean, median
from typing import Collection, Iterable, NamedTuple, Optional, Protocol

from sko.model import stats, wording
from sko.model.results import Key, Launch, Point, SkoError
from sko.tuning.gains import LEAST_TIME, Gain, OutOfTime, by_pair, paired, shown_above

Setting = tuple[tuple[str, str], ...]  # a value for each variable
DEFAULT: Setting = ()
Place = Optional[Key]
OVERALL: Place = None  # the geometric mean of all points
Times = dict[Place, float]

# After each round of the screen, a candidate goes if it is this far behind the best everywhere.
_SCREEN = (math.log(1.5), math.log(1.2), math.inf)
# After so many further rounds the claims are tested, at this level. The levels add up to the most
# that the chance of any false claim can be, where no setting is better than another.
LOOKS = ((stats.FEWEST_FOR_INTERVAL, 0.02), (10, 0.01), (16, 0.01))


def label(setting: Setting) -> str:
    return " ".join(f"{name}={value}" for name, value in setting) or "default"


class Launcher(Protocol):
    def launch(self, setting: Setting, name: str) -> Launch:
        """A candidate's failure is in `broken`. May raise OutOfTime."""

    def affords(self, launches: int) -> bool:
        """Whether there is time for so many more like the last."""


class Claim(NamedTuple):
    setting: Setting
    place: Place


@dataclass
class Variation:
    launcher: Launcher
    margin: float
    rng: random.Random
    failed: dict[Setting, str] = field(default_factory=dict)
    points: dict[Key, Point] = field(default_factory=dict)
    screen: dict[Setting, list[Times]] = field(default_factory=dict)
    fresh: dict[Setting, list[Times]] = field(default_factory=dict)
    wins: dict[Claim, Gain] = field(default_factory=dict)  # those confirmed
    unsure: list[Claim] = field(default_factory=list)  # neither confirmed nor refuted
    cut_short: bool = False

    def run(self, first: Launch, candidates: list[Setting]) -> None:
        """`first` is a launch of the default, and says which points there are."""
        self._keep_points(first, _times(first))
        try:
            self._screen(candidates)
            self._confirm(self._claims())
        except OutOfTime:
            self.cut_short = True

    def gain(self, setting: Setting, place: Place, over: Setting = DEFAULT) -> Gain:
        return paired(self.fresh[over], self.fresh[setting], [place])

    def screened(self, setting: Setting, place: Place) -> float:
        return median(by_pair(self.screen[DEFAULT], self.screen[setting], [place]))

    def best_at(self, place: Place) -> Setting:
        return max((claim.setting for claim in self.wins if claim.place == place),
                   key=lambda setting: self.wins[Claim(setting, place)].estimate, default=DEFAULT)

    def ranking(self) -> list[Setting]:
        """Those that won somewhere and beat the default overall, the best first."""
        overall = {claim.setting: self.gain(claim.setting, OVERALL).estimate for claim in self.wins}
        return sorted((setting for setting in overall if overall[setting] > 0),
                      key=overall.__getitem__, reverse=True)

    def losses(self, setting: Setting, against: Optional[Setting] = None) -> list[Key]:
        """Where it is slower by the margin than that other, or else than each point's best."""
        return [key for key in self.points if self.gain(
            setting, key, self.best_at(key) if against is None else against).estimate
            < -self.margin]

    def recommended(self) -> Setting:
        return next((setting for setting in self.ranking() if not self.losses(setting, DEFAULT)),
                    DEFAULT)

    def _screen(self, candidates: list[Setting]) -> None:
        for number, behind in enumerate(_SCREEN, start=1):
            self._round(self.screen, candidates, f"screen-{number}")
            gains = {place: {setting: self.screened(setting, place) for setting in candidates
                             if setting not in self.failed} for place in (OVERALL, *self.points)}
            near = {setting for at_place in gains.values() for setting, gain in at_place.items()
                    if gain > max(0, *at_place.values()) - behind}
            candidates = [setting for setting in candidates if setting in near]

    def _claims(self) -> list[Claim]:
        """Few nominees keep the rounds short, so one more must beat those so far by the margin."""
        finalists = [setting for setting, rounds in self.screen.items()
                     if setting and len(rounds) == len(_SCREEN) and setting not in self.failed]
        nominees: list[Setting] = []
        places = (OVERALL, *self.points)
        for place in places if finalists else ():
            best = max(finalists, key=lambda setting: self.screened(setting, place))
            so_far = max(self.screened(setting, place) for setting in (DEFAULT, *nominees))
            if self.screened(best, place) > so_far + self.margin:
                nominees.append(best)
        # The best of those that harm no point is the likeliest to be recommended.
        harmless = [setting for setting in finalists
                    if all(self.screened(setting, place) >= -self.margin for place in places)]
        nominees += sorted(harmless, key=lambda setting: self.screened(setting, OVERALL))[-1:]
        return [Claim(setting, place) for setting in dict.fromkeys(nominees) for place in places
                if self.screened(setting, place) > self.margin]

    def _confirm(self, claims: list[Claim]) -> None:
        self.unsure = claims
        confirmed: set[Claim] = set()
        nominees = list(dict.fromkeys(claim.setting for claim in claims))
        for rounds, level in LOOKS if claims else ():
            done = len(self.fresh.get(DEFAULT, ()))
            if done and not self.launcher.affords((rounds - done) * (len(nominees) + 1)):
                raise OutOfTime
            for number in range(done + 1, rounds + 1):
                self._round(self.fresh, nominees, f"proof-{number:02}")
            gains = {claim: self.gain(*claim) for claim in claims if self._stands(claim)}
            confirmed |= shown_above(self.margin, gains, level)
            ahead = {claim: gain for claim, gain in gains.items() if gain.estimate > self.margin}
            self.wins = {claim: gain for claim, gain in ahead.items() if claim in confirmed}
            self.unsure = [claim for claim, gain in gains.items()
                           if claim not in self.wins and gain.interval[1] > self.margin]
            if len(ahead) == len(self.wins) and not any(
                    self.gain(setting, key).interval[1] > -self.margin
                    for setting in self.ranking() for key in self.losses(setting, DEFAULT)):
                return
            hopeful = {claim.setting for claim in ahead}
            nominees = [setting for setting in nominees if setting in hopeful]
            claims = [claim for claim in claims if claim.setting in hopeful]

    def _round(self, rounds: dict[Setting, list[Times]], candidates: Iterable[Setting],
               name: str) -> None:
        """Only a whole round is kept, so that launches pair by their places in the lists."""
        settings = [DEFAULT, *(setting for setting in candidates if setting not in self.failed)]
        if len(settings) == 1:
            return
        launches = {setting: self.launcher.launch(setting, name)
                    for setting in self.rng.sample(settings, len(settings))}
        times = {setting: _times(launch) for setting, launch in launches.items()}
        self._keep_points(launches[DEFAULT], self.points.keys() & times[DEFAULT].keys())
        for setting in settings:
            missing = [wording.name(point) for key, point in self.points.items()
                       if key not in times[setting]]
            if launches[setting].broken or missing:
                self.failed[setting] = (launches[setting].broken
                                        or f"it did not measure {wording.listed(missing, 2)}")
            else:
                overall = geometric_mean(times[setting][key] for key in self.points)
                rounds.setdefault(setting, []).append({**times[setting], OVERALL: overall})
        self.wins = {claim: gain for claim, gain in self.wins.items() if self._stands(claim)}

    def _keep_points(self, launch: Launch, keys: Collection[Place]) -> None:
        self.points = {point.key: point for point in launch.points if point.key in keys}
        if not self.points:
            raise SkoError(f"{launch.source}: no point was measured, so there is nothing to tune")

    def _stands(self, claim: Claim) -> bool:
        return claim.setting not in self.failed and (claim.place is OVERALL
                                                     or claim.place in self.points)


def _times(launch: Launch) -> Times:
    # A point that a time limit cuts short moves more or less, and counts by the byte.
    return {point.key: max(point.time, LEAST_TIME) / (point.size_varies and point.bytes or 1)
            for point in launch.points if point.measured and not point.refined}
