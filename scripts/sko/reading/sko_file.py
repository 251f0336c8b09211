"""Reads .sko files: ours, SKaMPI's, and those that people have cut and edited."""

from __future__ import annotations

import re
from typing import Optional

from sko.model import series, stats, wording
from sko.model.results import Block, Launch, Named, Point, Value
from sko.reading.common import interleaved, quantity_by_name

_MARKER = re.compile(r'#?\s*(begin|end)\s+result\s+"(.*)"$')
_SKIPPED = re.compile(r"#\s*skipped:\s*(.*)")
_STARTED = re.compile(r"#\s*Started at\s+(.*)")
_FINISHED = re.compile(r"#\s*Finished at\s")
_SIGNS = re.compile(r'^\s*#?\s*(SKaMPI Version|begin\s+result\s+")', re.MULTILINE)
_VARIABLE = re.compile(r"[^\W\d]\w*=")
_NUMBER = re.compile(r"[-+]?(\d{1,18}\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)
_INTEGER = re.compile(r"[-+]?\d{1,18}", re.ASCII)
_MOST_COLUMNS = 16  # by default, more ranks give so many quantiles
_NO_NUMBER = ("---", "nan", "-nan", "inf")


def looks_like(text: str) -> bool:
    return _SIGNS.search(text) is not None


def read(source: str, text: str, with_samples: bool = True) -> list[Launch]:
    reader = _Reader(source)
    lines = text.split("\n")
    for number, line in enumerate(lines, start=1):
        reader.take(number, wording.plain(line).strip(), terminated=number < len(lines))
    return [reader.finish()]


class _Reader:
    def __init__(self, source: str) -> None:
        self.launch = Launch(source)
        self.block: Optional[Block] = None
        self.inside = False
        self.previous: list[str] = []  # the columns of the block's last row
        self.unread: list[str] = []
        self.decimals = 0
        self.finished: Optional[bool] = None  # a fragment has neither a start nor an end

    def take(self, number: int, line: str, terminated: bool) -> None:
        if marker := _MARKER.match(line):
            self.inside = marker[1] == "begin"
            if self.inside:
                self.block, self.previous = self.launch.new_block(marker[2]), []
            elif self.previous:
                self.block = None  # an empty block stays, to claim rows that were moved below it
        elif skipped := _SKIPPED.match(line):
            skip = Point(self.current_block(number), (("skipped", "yes"),), 0, "skipped",
                         skipped[1])
            self.launch.add(skip)  # under a loop of its own, so that it takes no row's place
            skip.loop = ()
        elif started := _STARTED.match(line):
            self.launch.facts["Started"] = " ".join(started[1].split())
            self.finished = False
        elif _FINISHED.match(line):
            if self.finished:
                raise interleaved(self.launch.source, number)
            self.finished = True
        elif line and not line.startswith("#"):
            self.take_row(number, line.split(), terminated)

    def take_row(self, number: int, words: list[str], terminated: bool) -> None:
        loop, columns = _split_loop(words)
        if not terminated and (loop or _is_row(columns)) and self.is_cut(columns):
            self.launch.note(f"left out line {number}, which is cut off")
            self.launch.damaged = "its last line is cut off"
        elif not _is_row(columns):
            self.unread.append(str(number))
        else:
            block = self.current_block(number)
            self.previous = columns
            self.decimals = max(self.decimals, _decimals(columns[1]))
            self.launch.add(Point(
                block, loop, int(columns[0]), time=float(columns[1]),
                quantity=quantity_by_name(block.name),
                error=None if columns[2] in _NO_NUMBER else float(columns[2]),
                count=int(columns[3]), rank_columns=len(columns) - 4))

    def is_cut(self, columns: list[str]) -> bool:
        """A last row that only lacks its newline looks like the row before it."""
        if not _is_row(columns) or len(columns) < (len(self.previous) or 5):
            return True
        last = columns[-1]
        return len(columns) > 4 and last != "---" and _decimals(last) < _decimals(columns[1])

    def current_block(self, number: int) -> Block:
        if self.block is None:
            self.block, self.previous = self.launch.new_block("unnamed"), []
        if not self.inside and not self.previous:
            self.launch.note(f'the rows from line {number} on are outside any block; '
                             f'taken as "{self.block}"')
        return self.block

    def finish(self) -> Launch:
        launch = self.launch
        if self.unread:
            launch.note(f"left out {wording.counted(len(self.unread), 'line')} with no result "
                        f"row: line {wording.listed(self.unread)}")
            launch.damaged = "some lines could not be read"
        if self.inside:
            launch.broken = f'it ends inside block "{self.block}"'
        elif self.finished is False:
            launch.broken = 'it has no "Finished at" line, so the run failed or was killed'
        if launch.broken:
            launch.note(launch.broken)
        if self.decimals > 3:
            launch.note("times are read as microseconds, but their decimals suggest set_unit; "
                        "the .jsonl of the run has the true unit")
        if columns := max((point.rank_columns for point in launch.points), default=0):
            launch.setup[series.RANKS] = str(columns) if columns != _MOST_COLUMNS else "16 or more"
        for point in launch.points:
            if point.measured:
                _add_interval(point, self.decimals)
        return launch


def _add_interval(point: Point, decimals: int) -> None:
    point.resolution = 10.0**-decimals
    if point.count < 2:
        point.error = None
    if point.error is not None:
        # SKaMPI, known by its single decimal, prints about half of the true standard error.
        error = point.error * (2 if decimals <= 1 else 1)
        point.interval = stats.trimmed_mean_interval(point.time, error, point.count,
                                                     point.resolution / 2)


def _split_loop(words: list[str]) -> tuple[Named, list[str]]:
    loop = []
    start = 0
    while start + 1 < len(words) and _VARIABLE.fullmatch(words[start]):
        end = start + 2
        # SKaMPI prints a string with its blanks.
        while (end < len(words) and not _NUMBER.fullmatch(words[start + 1])
               and not _NUMBER.fullmatch(words[end]) and not _VARIABLE.fullmatch(words[end])):
            end += 1
        loop.append((words[start][:-1], _value(" ".join(words[start + 1:end]))))
        start = end
    return tuple(loop), words[start:]


def _value(text: str) -> Value:
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _NUMBER.fullmatch(text) else text


def _is_row(columns: list[str]) -> bool:
    return (len(columns) >= 4
            and all(_INTEGER.fullmatch(columns[i]) and columns[i][0] != "-" for i in (0, 3))
            and _NUMBER.fullmatch(columns[1]) is not None
            and all(word in _NO_NUMBER or _NUMBER.fullmatch(word) for word in columns[2:]))


def _decimals(number: str) -> int:
    return len(number.partition(".")[2])
