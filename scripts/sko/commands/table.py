"""print tables, with bandwidth and intervals"""

from __future__ import annotations

import sys

from sko.commands.options import Options, Parser, add_runs, runs
from sko.judging.findings import findings
from sko.writing.document import Paragraph, Part, as_text
from sko.writing.findings import in_words
from sko.writing.tables import run_tables


def add_options(parser: Parser) -> None:
    add_runs(parser)
    parser.add_argument("--findings", action="store_true", help="add the report's findings")


def run(options: Options) -> int:
    shown = runs(options)
    parts: list[Part] = []
    for one in shown:
        if len(shown) > 1:
            parts.append(Paragraph(f"== {one.label} ==", "aside"))
        parts += run_tables(one)
        if options.findings:
            parts += in_words(findings(one))
    sys.stdout.write(as_text(parts))
    return 0
