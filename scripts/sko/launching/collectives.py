"""The launches that tune collectives: writes their parameter files, and reads their times."""

from __future__ import annotations

from itertools import count, groupby
from pathlib import Path
from typing import Iterator, Optional, Sequence

from sko.launching.launches import progress
from sko.launching.notebook import CUT_SHORT, Job, Notebook, digest
from sko.libraries.library import Library
from sko.libraries.rules import Choice, Rule, call
from sko.model import stats, wording
from sko.model.results import Launch, grouped
from sko.tuning.gains import LEAST_TIME, OutOfTime
from sko.tuning.proof import MOST_PAIRS, RuleFailed
from sko.tuning.rounds import FEWEST_PAIRS, Times, Turns
from sko.tuning.search import Trial

_LEAST_SECONDS, _MOST_SECONDS = 0.002, 0.05  # for a point
_LARGEST_BUFFER = 512 << 20
_DEFAULT = "default"


class Collectives:
    """The Sweeper of a search, and the Prover of its proof."""

    def __init__(self, notebook: Notebook, command: Sequence[str], library: Library) -> None:
        self.notebook, self.command, self.library = notebook, command, library
        self.failed: dict[tuple[str, Choice], str] = {}
        self.cut_short: list[str] = []  # stages
        self._stages = 0
        self._folders: dict[str, Path] = {}  # for each file of rules

    def sweep(self, stage: str, trials: list[Trial], until: float) -> dict[Trial, float]:
        times: dict[Trial, float] = {}
        self._stages += 1
        attempts = count(1)
        while trials:
            job = Job(f"search/{self._stages:02}-{next(attempts)}-{digest(trials)}",
                      f"search: {stage}, {wording.counted(len(trials), 'point')}", self.command,
                      self._program(trials, _for_a_point(self.notebook.left(until), len(trials))))
            try:
                launch = self.notebook.launch(job, until, in_part=True)
            except OutOfTime:
                self.cut_short.append(stage)
                break
            measured, rest = _read(launch, trials)
            times.update(measured)
            if rest and launch.broken != CUT_SHORT:
                # Each launch begins with the default, so one that cannot start blames no candidate.
                if len(rest) == len(trials):
                    raise self.notebook.failure(job, launch)
                self._blame(rest[0], launch.broken)
            trials = [trial for trial in rest
                      if (trial.spot.collective, trial.choice) not in self.failed]
            if trials and trials[0].choice:
                trials.insert(0, trials[0]._replace(choice=None))
        return times

    def launch(self, rules: list[Rule], turns: Turns, pair: int, tuned: bool) -> Times:
        trials = [Trial(turn, spot, None) for turn in range(1, max(turns.values()) + 1)
                  for spot, most in turns.items() if turn <= most]
        folder = self._folder(rules)
        # All launches of a file give a point the same time, even if the budget is raised.
        if not (kept := folder / "seconds").exists() or not kept.stat().st_size:
            share = self.notebook.left() / (2 * (MOST_PAIRS + FEWEST_PAIRS))
            kept.write_text(f"{_for_a_point(share, len(trials)):.4f}\n", encoding="utf-8")
        seconds = float(kept.read_text(encoding="utf-8"))
        side = "tuned" if tuned else _DEFAULT
        job = Job(f"{folder.name}/{side}/{pair:02}-{digest(trials)}",
                  f"proof of {wording.counted(len(rules), 'rule')}: pair {pair}, {side}",
                  self.command, self._program(trials, seconds),
                  self.library.environment(rules, folder) if tuned else {})
        launch = self.notebook.launch(job)
        times, unreached = _read(launch, trials)
        if unreached:
            for rule in rules if tuned and launch.detailed else ():
                if unreached[0].spot.is_in(rule):
                    raise RuleFailed(rule, launch.broken)
            raise self.notebook.failure(job, launch)
        if launch.broken:  # if the rules are to blame, the safety check shows it
            progress(f"note: {launch.source} has every point, but then {launch.broken}")
        return {spot: stats.middle_mean([times[trial] for trial in own])
                for spot, own in grouped(times, lambda trial: trial.spot).items()}

    def affords(self, launches: int) -> bool:
        return self.notebook.affords(launches)

    def variables(self, rules: list[Rule]) -> dict[str, str]:
        """Those under which these rules were proved."""
        return self.library.environment(rules, self._folder(rules))

    def _blame(self, trial: Trial, how: str) -> None:
        if trial.choice:
            self.failed[trial.spot.collective, trial.choice] = f"{trial.spot}: {how}"
            progress(f"left out {trial.choice}, which failed in {trial.spot}: {how}")

    def _folder(self, rules: list[Rule]) -> Path:
        if (name := digest(rules)) not in self._folders:
            folder = self.notebook.launches / f"proof-{len(self._folders) + 1}-{name}"
            folder.mkdir(parents=True, exist_ok=True)
            for file, text in self.library.files(rules, folder).items():
                (folder / file).write_text(text, encoding="utf-8", errors="surrogateescape")
            self._folders[name] = folder
        return self._folders[name]

    def _program(self, trials: list[Trial], seconds: float) -> str:
        buffer = min(max(2 * spot.ranks * spot.bytes + 4096 for _, spot, _ in trials),
                     _LARGEST_BUFFER)
        lines = ["# Written by sko tune.",
                 f"set_precision(0.02) set_time_per_point({seconds:.4f})",
                 f'set_buffer_mode("reuse") set_skampi_buffer({buffer})']
        for (turn, collective, ranks), series in groupby(trials, lambda t: (t.turn, *t.spot[:2])):
            lines += [f'begin measurement "{collective}"', f"members = comm({ranks})",
                      f"for turn in [{turn}] do for ranks in [{ranks}] do",
                      *self._statements(collective, list(series)), "od od", "end measurement"]
        return "\n".join([*lines, ""])

    def _statements(self, collective: str, trials: list[Trial]) -> Iterator[str]:
        """A loop for each point, since one that does not fit the buffer would end a longer one."""
        for choice, same in groupby(trials, lambda trial: trial.choice):
            yield f'  for choice in ["{_label(choice)}"] do'
            yield f"    {self.library.select(collective, choice)}"
            for _, spot, _ in same:
                yield (f"    for bytes in [{spot.bytes}] do measure members : "
                       f"{call(collective, spot.bytes)} od")
            yield "  od"


def _for_a_point(seconds: float, points: int) -> float:
    """Half is left for starting, warming up, and operations that outlast a point's time."""
    return min(max(seconds / points / 2, _LEAST_SECONDS), _MOST_SECONDS)


def _label(choice: Optional[Choice]) -> str:
    return str(choice) if choice else _DEFAULT


def _read(launch: Launch, trials: list[Trial]) -> tuple[dict[Trial, float], list[Trial]]:
    """The times of those that were measured, and those that the launch did not get through."""
    points = {(point.block.name, *(value for _, value in point.loop)): point
              for point in launch.points if point.status != "failed"}
    times, unreached = {}, []
    for trial in trials:
        turn, (collective, ranks, size), choice = trial
        point = points.get((collective, turn, ranks, _label(choice), size))
        if point and point.measured:
            times[trial] = max(point.time, LEAST_TIME)
        elif not point and launch.broken:
            unreached.append(trial)
    return times, unreached
