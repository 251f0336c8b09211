"""Tidy data: one row for each point of each launch."""

from __future__ import annotations

import csv
import io
import json
import math
from typing import Optional, Sequence, Union

from sko.model.results import Launch, Point, Run
from sko.model.wording import plain

Row = dict[str, Optional[Union[str, float]]]


def as_json(runs: Sequence[Run]) -> str:
    return "[\n" + ",\n".join(json.dumps(row, ensure_ascii=False, allow_nan=False)
                              for row in _rows(runs)) + "\n]\n"


def as_csv(runs: Sequence[Run]) -> str:
    rows = _rows(runs)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows([_inert(cell) for cell in row.values()] for row in rows)
    return text.getvalue()


def _inert(cell: Optional[Union[str, float]]) -> Optional[Union[str, float]]:
    """A spreadsheet would take such text for a formula; the apostrophe keeps it text."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell


def _rows(runs: Sequence[Run]) -> list[Row]:
    points = [(run, launch, point)
              for run in runs for launch in run.launches for point in launch.points]
    rows = [_row(launch, point) for _, launch, point in points]
    columns = dict.fromkeys(name for row in rows for name in row)
    # Later columns come last, for scripts that count them.
    return [{**{name: row.get(name) for name in columns}, **_later_columns(run, point)}
            for row, (run, _, point) in zip(rows, points)]


def _later_columns(run: Run, point: Point) -> Row:
    low, high = point.interval or (None, None)
    return {"time_ci95_low_us": low, "time_ci95_high_us": high, "series": run.label,
            "quantity": point.quantity.name.lower()}


def _row(launch: Launch, point: Point) -> Row:
    low, high = (point.interval if point.median is None else point.median_interval) or (None, None)
    return {
        "file": launch.source, "block": point.block.name, "occurrence": point.block.occurrence,
        "function": point.function or None, "bytes": point.bytes, "ranks": point.ranks,
        "hosts": " ".join(point.hosts) or None, "status": point.status,
        "reason": point.reason or None, "time_us": point.time if point.measured else None,
        "error_us": point.error, "median_us": point.median, "ci95_low_us": low,
        "ci95_high_us": high, "min_us": point.minimum, "p99_us": point.p99,
        "max_us": point.maximum, "samples": point.count, "notes": point.notes or None,
        **{f"loop_{name}": value for name, value in point.loop},
        **{f"metric_{name}": value for name, value in point.metrics.items()},
        **{f"control_{plain(name)}_{when}": reading if math.isfinite(reading) else None
           for name, pair in point.probes.items()
           for when, reading in zip(("before", "after"), pair)}}
