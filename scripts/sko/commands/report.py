"""write one self-contained HTML page"""

from __future__ import annotations

from pathlib import Path

from sko.commands.options import Options, Parser, add_runs, runs
from sko.writing import outputs
from sko.writing.report import report


def add_options(parser: Parser) -> None:
    add_runs(parser)
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, required=True)


def run(options: Options) -> int:
    outputs.check([options.output], options.runs)
    outputs.write(options.output, report(runs(options)).encode())
    return 0
