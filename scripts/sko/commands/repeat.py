"""launch a command several times, adding -o to it"""

from __future__ import annotations

from sko.commands.options import Options, Parser, add_launching, count
from sko.launching.launches import repeat


def add_options(parser: Parser) -> None:
    parser.add_argument("-n", "--launches", metavar="N", type=count, required=True)
    add_launching(parser)
    parser.add_argument("command", metavar="COMMAND", nargs="+",
                        help="after --, as in: -- mpirun -n 2 skampi -i quick")


def run(options: Options) -> int:
    repeat(options.command, options.launches, options.output, options.timeout)
    return 0
