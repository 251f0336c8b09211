"""The formats that sko reads. A new one is a module with `looks_like` and `read`, and a row."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, NamedTuple

from sko.model import wording
from sko.model.results import Launch
from sko.reading import record, sko_file


class Format(NamedTuple):
    suffix: str
    looks_like: Callable[[str], bool]  # given the start of a file
    # Given a name for messages, the text, and whether samples are wanted, which is slower.
    read: Callable[[str, str, bool], list[Launch]]


# Where a launch left several files of one name, the earlier row says more.
FORMATS = (RECORD := Format(".jsonl", record.looks_like, record.read),
           SKO := Format(".sko", sko_file.looks_like, sko_file.read))
SUFFIXES = tuple(row.suffix for row in FORMATS)
_START = 1 << 16


def read_file(path: Path, with_samples: bool = True) -> list[Launch]:
    """The content decides, and then the name. Anything else may be rows cut from a .sko."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    rows = [*(row for row in FORMATS if row.looks_like(text[:_START])),
            *(row for row in FORMATS if row.suffix == path.suffix), SKO]
    return rows[0].read(wording.plain(str(path)), text, with_samples)


def holds_results(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(_START)
    return any(row.looks_like(start) for row in FORMATS)
