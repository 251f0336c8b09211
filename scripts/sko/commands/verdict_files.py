"""What the commands that judge share: their rules, and the files that CI publishes.

Each file that is asked for tells of this command, even if it fails or is killed, so that a green
report of an earlier one is never left behind.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from pathlib import Path
from typing import Callable, Sequence

from sko.commands.options import Options, Parser, between
from sko.judging.comparison import Comparison, Rules
from sko.judging.verdicts import Judgement
from sko.model.results import SkoError
from sko.writing import comparison, outputs, verdicts
from sko.writing.document import Part

# Each is given the judgement, --all, and a way to get the rest of the HTML page.
_FORMS: dict[str, Callable[[Judgement, bool, Callable[[], list[Part]]], str]] = {
    "junit": lambda judgement, *_: verdicts.as_junit(judgement),
    "markdown": lambda judgement, every, _: verdicts.as_markdown(judgement, every),
    "json": lambda judgement, *_: verdicts.as_json(judgement),
    "html": lambda judgement, _, appendix: verdicts.as_html(judgement, appendix())}


def add_options(parser: Parser) -> None:
    parser.epilog = ("Exit status: 0, no regression; 1, a regression, or missing or failed points; "
                     "2, unusable input or nothing to compare; 3, inconclusive points with "
                     "--strict.")
    parser.add_argument("--margin", metavar="PERCENT", default=Rules.margin * 100,
                        type=between(0, 1e4, "%"), help="smaller changes do not count (default: 5)")
    parser.add_argument("--floor", metavar="MICROSECONDS", type=between(0, 1e9),
                        default=Rules.floor,
                        help="smaller changes of a time do not count (default: %(default)s)")
    parser.add_argument("--alpha", metavar="P", type=between(1e-9, 0.5), default=Rules.alpha,
                        help="the chance of a false alarm in one comparison (default: %(default)s)")
    parser.add_argument("--strict", action="store_true", help="exit 3 if any point is inconclusive")
    parser.add_argument("--all", action="store_true", help="list every point")
    for form in _FORMS:
        parser.add_argument(f"--{form}", metavar="FILE", type=Path,
                            help="write the verdict in this form too")


def judge(options: Options, inputs: Sequence[Path], compare: Callable[[Rules], Comparison]) -> int:
    files = _files(options)
    outputs.check(list(files.values()), inputs)
    pending = comparison.no_judgement("The comparison is still going, or was killed")
    for form, path in files.items():
        if outputs.is_storage(path):
            outputs.write(path, _FORMS[form](pending, False, list).encode())
    result = compare(Rules(options.margin / 100, options.floor, options.alpha, options.strict))
    judgement = comparison.judgement(result)
    try:
        texts = {form: _FORMS[form](judgement, options.all, lambda: comparison.appendix(result))
                 for form in files}
        for form, path in files.items():
            outputs.write(path, texts[form].encode())
    finally:
        sys.stdout.write(verdicts.as_text(judgement, options.all))
    return judgement.exit_code


def tell_of_failure(arguments: Sequence[str], message: str) -> None:
    """Works from the bare arguments, since a mistake in them may be the failure."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for form in _FORMS:
        parser.add_argument(f"--{form}", nargs="?", type=Path)
    options, rest = parser.parse_known_args(arguments)
    # Further lines quote a launcher, whose words are not for publishing.
    failure = comparison.no_judgement(message.partition("\n")[0])
    for form, path in _files(options).items():
        with contextlib.suppress(SkoError, OSError):  # the first failure is the one to report
            outputs.check([path], [Path(word) for word in rest if os.path.exists(word)])
            outputs.write(path, _FORMS[form](failure, False, list).encode(errors="replace"))


def _files(options: Options) -> dict[str, Path]:
    return {form: path for form in _FORMS if (path := getattr(options, form))}
