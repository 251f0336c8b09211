"""Puts figures into a gnuplot script, and runs it."""

from __future__ import annotations

import math
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

from sko.drawing.figures import Figure
from sko.drawing.plotting import commands, quote
from sko.model.results import SkoError

FORMATS = ("png", "svg", "pdf")
_WIDTH, _HEIGHT = 640, 420
_MOST_PANELS = 400
SIGNATURE = "# Written by sko."


def script(figures: Sequence[Figure], form: str, output: str) -> str:
    """All figures in one file: a page each in a PDF, or else a grid of panels."""
    lines = [f"{SIGNATURE} Edit it, then run gnuplot on it.", "set encoding utf8"]
    columns = min(len(figures), 2) if len(figures) <= 24 else math.ceil(math.sqrt(len(figures)))
    rows = math.ceil(len(figures) / columns)
    if form != "pdf" and len(figures) > _MOST_PANELS:
        raise SkoError(f"{len(figures)} pictures do not fit one {form} file; "
                       "write a .pdf, or choose blocks with --only")
    # A name that starts with "|" would be a command.
    target = output if output.startswith("/") else f"./{output}"
    lines += [_terminal(form, columns, rows), f"set output {quote(target)}"]
    grid = form != "pdf" and len(figures) > 1
    if grid:
        lines.append(f"set multiplot layout {rows},{columns}")
    for index, figure in enumerate(figures):
        lines += ["", *commands(figure, f"$figure{index}")]
    return "\n".join([*lines, "", *(["unset multiplot"] if grid else []), "unset output", ""])


def draw(figures: Sequence[Figure], form: str) -> bytes:
    return _run(script(figures, form, "picture"), ["picture"])[0]


def draw_each(figures: Sequence[Figure]) -> list[bytes]:
    """An SVG for each figure."""
    lines = ["set encoding utf8", _terminal("svg", 1, 1)]
    for index, figure in enumerate(figures):
        lines += [f"set output '{index}'", *commands(figure, "$figure")]
    return _run("\n".join([*lines, "unset output", ""]), [str(i) for i in range(len(figures))])


def program() -> str:
    found = shutil.which("gnuplot")
    if found is None:
        raise SkoError("pictures need gnuplot 5, which is not on PATH; install it (Debian and "
                       "Ubuntu: apt install gnuplot-nox; Fedora and RHEL: dnf install gnuplot) or "
                       "load its module. `sko table` works without it")
    return os.path.abspath(found)


def _run(text: str, outputs: Sequence[str]) -> list[bytes]:
    with tempfile.TemporaryDirectory(prefix="sko-") as folder:
        Path(folder, "script").write_text(text, encoding="utf-8")
        done = subprocess.run([program(), "-d", "script"], cwd=folder, stdin=subprocess.DEVNULL,
                              capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode != 0:
            reason = (done.stderr.strip().splitlines() or ["no message"])[-1]
            raise SkoError(f"gnuplot failed: {reason}. It must be version 5 or later, with the "
                           "cairo terminals for .png and .pdf; .svg needs none")
        return [Path(folder, name).read_bytes() for name in outputs]


def _terminal(form: str, columns: int, rows: int) -> str:
    pixels = f"size {_WIDTH * columns},{_HEIGHT * rows}"
    kind = {"png": f"pngcairo {pixels} font 'sans,10'",
            "svg": f"svg {pixels} font 'sans-serif,13'",
            "pdf": "pdfcairo size 6.4in,4.2in font 'sans,12'"}[form]
    return f"set terminal {kind} noenhanced background '#ffffff'"
