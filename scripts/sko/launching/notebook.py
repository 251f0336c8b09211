"""The folder of `sko tune`, which remembers its launches and what they took of the budget.

A tuning follows from its seed and from what its launches measured. So it goes on after an
interruption by starting over, and reading each launch that has been made instead of making it.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import random
import re
import time
from pathlib import Path
from statistics import fmean
from typing import Any, Iterator, Mapping, NamedTuple, Optional, Sequence

from sko.launching.launches import failure, progress
from sko.launching.process import STAYED, execute
from sko.model import wording
from sko.model.results import Launch, SkoError
from sko.reading.formats import read_file
from sko.tuning.gains import OutOfTime

STATE = "tune.json"
CUT_SHORT = "its share of the time was spent"
_RECENT = 4  # launches, from which the next one's duration is guessed
_TO_END = 10  # seconds after its last point, from which a launch is taken to hang in MPI_Finalize
_WAITS = (1, 1, 2, 5)  # so many times that for each try of a check, in case it is only slow


def digest(*things: object) -> str:
    return hashlib.sha256(ascii(things).encode()).hexdigest()[:10]


class Job(NamedTuple):
    name: str  # its path under launches/; it must differ for all that measure different things
    purpose: str  # for the line of progress
    command: Sequence[str]
    program: str = ""  # the parameter file, unless the command names one
    variables: Mapping[str, str] = {}
    must_end_within: float = 0  # seconds after its last point; with 0, its results are enough


class Notebook:
    def __init__(self, folder: Path, budget: float, timeout: Optional[float]) -> None:
        self.folder, self.budget = folder.absolute(), budget
        self._to_end = min(timeout or _TO_END, _TO_END)
        self.launches = self.folder / "launches"
        self.durations: list[float] = []
        self._state: dict[str, Any] = {}
        self._committed = False
        self._reused = 0
        # Launches that failed count as made only once a later one has run. Otherwise the end of
        # an allocation, or a node that is down, would be held against a candidate for ever.
        self._unsettled: dict[Path, str] = {}

    @contextlib.contextmanager
    def opened(self, experiment: str) -> Iterator[random.Random]:
        """`experiment` stands for the command line, which may hold secrets."""
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / STATE
        if not path.exists() and any(self.folder.iterdir()):
            raise SkoError(f"{self.folder} holds files that are no tuning's; name a new folder")
        with path.open("a", encoding="utf-8") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SkoError(f"another sko tune is at work in {self.folder}") from None
            except OSError:
                pass  # Lustre may be mounted without locks
            self._state = _read(path) if path.stat().st_size else {
                "format": 1, "experiment": experiment, "seed": random.getrandbits(48)}
            if self._state.get("format") != 1:
                raise SkoError(f"{path} is damaged, or not from this sko; name a new folder")
            if self._state.get("experiment") != experiment:
                raise self._other("its command or options were different")
            yield random.Random(self._state["seed"])

    def begin(self, job: Job) -> Launch:
        """Launches in every sitting, to see that the library and the machine are still the same."""
        launch, seconds = self._make(job, None)
        if launch.broken:
            raise self.failure(job, launch)
        setup = {**launch.setup, "the parameter file": digest(launch.program)}
        before = self._state.setdefault("setup", setup)
        if changed := [name for name in {**before, **setup} if before.get(name) != setup.get(name)]:
            raise self._other(f"it differed in {wording.listed(changed)}")
        self.durations.append(self._state.setdefault("seconds", seconds))
        return launch

    def check_sight(self, launcher: Sequence[str]) -> None:
        """On a node that cannot read the rules, the library crashes or hangs without a word."""
        self._announce("does every node see the folder?")
        log, start = self.launches / "sight.log", time.monotonic()
        execute([*launcher, "sh", "-c", '[ -r "$0" ] || echo "unseen on $(uname -n)"',
                 str(self.folder / STATE)], log, self.durations[0] + 60)
        self.durations.append(self._state.setdefault("sight", time.monotonic() - start))
        if blind := re.findall(r"unseen on ([\w.-]+)", log.read_text(errors="replace")):
            raise SkoError(f"{self.folder} is not there on {wording.listed(sorted(set(blind)))}. "
                           "Every rank reads the rules, so name a folder that all nodes share")

    def commit(self) -> None:
        """Ties the folder to this experiment. Until then, a corrected command may still use it."""
        if not (self.folder / STATE).stat().st_size:
            (self.folder / STATE).write_text(json.dumps(self._state) + "\n", encoding="utf-8")
        self._committed = True

    def launch(self, job: Job, until: Optional[float] = 1.0, in_part: bool = False) -> Launch:
        """Ends the launch when that share of the budget is spent, and raises OutOfTime; or, with
        `in_part`, gives what it has measured, as for any other failure. That is in `broken`."""
        receipt = self._output(job).with_suffix(".done")
        if in_part and not _read(receipt):
            self._salvage(job, receipt)
        if self._committed and (made := _read(receipt)):
            self._reused += 1
            self.durations.append(made["seconds"])
            launch = self._result(job, "")
            launch.broken = made["trouble"] or launch.broken
            return launch
        limit = None if until is None else self.left(until)
        if limit is not None and limit <= 0:
            raise OutOfTime
        launch, seconds = self._make(job, limit)
        self.durations.append(seconds)
        if launch.broken and limit is not None and seconds >= limit:
            if not in_part:
                raise OutOfTime
            launch.broken = CUT_SHORT
        self._unsettled[receipt] = _receipt(seconds, launch.broken)
        if launch.broken == CUT_SHORT:
            receipt.write_text(self._unsettled.pop(receipt), encoding="utf-8")
        elif not launch.broken:
            for path, text in self._unsettled.items():
                path.write_text(text, encoding="utf-8")
            self._unsettled.clear()
        return launch

    def check(self, job: Job) -> Launch:
        """Runs whatever the budget, and must end well. MPICH over UCX's TCP now and then hangs in
        MPI_Finalize whatever its settings, so that takes several tries to count."""
        for wait in _WAITS:
            launch = self.launch(job._replace(must_end_within=wait * self._to_end), None)
            if launch.broken != STAYED:
                break
        return launch

    def left(self, until: float = 1.0) -> float:
        return until * self.budget - sum(self.durations)

    def affords(self, launches: int) -> bool:
        return launches * fmean(self.durations[-_RECENT:]) <= self.left()

    def failure(self, job: Job, launch: Launch) -> SkoError:
        again = "\n  The same command goes on from here." if self._committed else ""
        return SkoError(f"{failure(self._output(job), launch.broken)}{again}")

    def text_of(self, job: Job, suffix: str) -> str:
        path = self._output(job).with_suffix(suffix)
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""

    def _output(self, job: Job) -> Path:
        return self.launches / f"{job.name}.sko"

    def _salvage(self, job: Job, receipt: Path) -> None:
        """Keeps what a launch had measured when it was interrupted."""
        if any(point.measured for point in self._result(job, "").points):
            start, end = (receipt.with_suffix(name).stat().st_mtime for name in (".ski", ".jsonl"))
            receipt.write_text(_receipt(max(end - start, 0), CUT_SHORT), encoding="utf-8")

    def _announce(self, purpose: str) -> None:
        if self._reused:
            progress(f"going on after {wording.counted(self._reused, 'launch')} made earlier")
            self._reused = 0
        progress(f"[{sum(self.durations) / 60:.1f} of {self.budget / 60:g} min] "
                 f"{wording.plain(purpose)}")

    def _make(self, job: Job, limit: Optional[float]) -> tuple[Launch, float]:
        self._announce(job.purpose)
        output = self._output(job)
        output.parent.mkdir(parents=True, exist_ok=True)
        for suffix in ".sko", ".jsonl", ".state":  # of a launch that was interrupted
            output.with_suffix(suffix).unlink(missing_ok=True)
        command = [*job.command, "-o", str(output)]
        if job.program:
            output.with_suffix(".ski").write_text(job.program, encoding="utf-8")
            command += ["-i", str(output.with_suffix(".ski"))]
        start = time.monotonic()
        trouble = execute(command, output.with_suffix(".log"), limit, job.variables,
                          lambda: _has_end(output.with_suffix(".jsonl")),
                          job.must_end_within or self._to_end)
        seconds = time.monotonic() - start
        if trouble == STAYED:
            progress(f"note: that launch was stopped, since {STAYED}")
            trouble = trouble if job.must_end_within else ""
        return self._result(job, trouble), seconds

    def _result(self, job: Job, trouble: str) -> Launch:
        record = self._output(job).with_suffix(".jsonl")
        if record.is_file():
            launch = read_file(record, with_samples=False)[0]
        else:
            launch = Launch(str(record), broken="it wrote no record; the command must end in "
                            "skampi and its options, and rank 0 must see the folder of -o")
        told = launch.broken if launch.broken.startswith("the run failed") else ""
        launch.broken = told or trouble or launch.broken or launch.damaged
        return launch

    def _other(self, how: str) -> SkoError:
        return SkoError(f"{self.folder} belongs to another tuning: {how}. Name a new folder, or "
                        "repeat that one; only --minutes and --timeout may change")


def _has_end(record: Path) -> bool:
    with contextlib.suppress(OSError), record.open("rb") as file:
        file.seek(max(record.stat().st_size - 4096, 0))
        return b'\n{"type":"end"' in file.read()
    return False


def _receipt(seconds: float, trouble: str) -> str:
    return json.dumps({"seconds": seconds, "trouble": trouble}) + "\n"


def _read(path: Path) -> dict[str, Any]:
    """Nothing, if it is absent or was cut off."""
    with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}
