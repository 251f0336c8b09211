"""find faster algorithms or settings for the MPI library, and prove them"""

from __future__ import annotations

import argparse
import csv
import math
import random
import re
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Collection, NamedTuple, Sequence

from sko.commands.options import Options, Parser, between, count
from sko.launching.collectives import Collectives
from sko.launching.launches import around_skampi, progress
from sko.launching.notebook import Job, Notebook, digest
from sko.launching.variables import Variables
from sko.libraries import safety
from sko.libraries.finding import PROBE, library_of
from sko.libraries.library import Library
from sko.model import series, wording
from sko.model.results import Launch, Run, SkoError, grouped
from sko.tuning.outcome import Outcome
from sko.tuning.proof import Proof
from sko.tuning.search import Search, grid
from sko.tuning.varying import DEFAULT, Variation, label
from sko.writing import tuning, variation
from sko.writing.document import Heading, Paragraph, Part, as_html, as_text
from sko.writing.report import facts_table

_SIZES = (8, 2 << 20)
_PATIENCE = 60  # seconds without progress, after which an algorithm is taken to hang
_UNBOUNDED = ("a rule cannot depend on the size, so it would also hold for sizes that were not "
              "measured; to accept that, add --all-sizes")
_MOST_CANDIDATES = 256
_FAILED_VALIDATION = 1


class _Result(NamedTuple):
    first: Launch
    files: dict[str, str]
    summary: list[Part]
    appendix: list[Part]
    invalid: str


def add_options(parser: Parser) -> None:
    parser.epilog = ("Exit status: 0, done, with or without rules; 1, the tuned library failed "
                     "validation; 2, unusable input, or a launch failed.")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True,
                        help="a new folder that all nodes see, or that of a tuning to go on with")
    parser.add_argument("--minutes", metavar="N", type=between(0.001, 1e6), default=30,
                        help="for all launches together (default: %(default)s)")
    parser.add_argument("--only", metavar="GLOB", action="append", default=[],
                        help="tune these collectives, or with --vary these blocks; may be repeated")
    parser.add_argument("--vary", metavar="NAME=A,B,...", action="append", type=_values, default=[],
                        help="try these values of an environment variable on the command's own "
                        "parameter file, in place of the algorithms; may be repeated")
    parser.add_argument("--ranks", metavar="N,...", type=_counts,
                        help="the communicator sizes (default: all ranks, and powers of two below)")
    parser.add_argument("--bytes", metavar="MIN:MAX", type=_sizes,
                        help="the message sizes (default: 8:2M)")
    parser.add_argument("--all-sizes", action="store_true",
                        help="also write rules that cannot depend on the size, and so hold beyond "
                        "the sizes measured")
    parser.add_argument("--valid-handles", action="store_true",
                        help="your programs pass a real datatype, or MPI_DATATYPE_NULL, even where "
                        "MPI ignores it; Open MPI can then have rules for more collectives")
    parser.add_argument("--margin", metavar="PERCENT", type=between(0, 1e4, "%"), default=5,
                        help="smaller gains and losses do not count (default: %(default)s)")
    parser.add_argument("--timeout", metavar="SECONDS", type=between(0.1, 1e7),
                        help="a launch without progress for so long has hung "
                        f"(default: {_PATIENCE}; with --vary, skampi's own)")
    parser.add_argument("command", metavar="COMMAND", nargs="+",
                        help="after --, as in: -- mpirun -n 64 skampi")


def run(options: Options) -> int:
    _check(options)
    notebook = Notebook(options.output, options.minutes * 60, options.timeout)
    experiment = digest(options.command, options.only, options.vary, options.ranks, options.bytes,
                        options.all_sizes, options.valid_handles, float(options.margin))
    with notebook.opened(experiment) as rng:
        result = (_vary if options.vary else _tune)(options, notebook, rng)
        # env.sh comes last, since it names the others.
        for name in sorted(result.files, key=lambda name: name == "env.sh"):
            (notebook.folder / name).write_text(result.files[name], encoding="utf-8",
                                                errors="surrogateescape")
        cost = (f"It took {wording.counted(len(notebook.durations), 'launch')} and "
                f"{sum(notebook.durations) / 60:.1f} minutes.")
        result.summary.extend(Paragraph(warning, "aside") for warning in result.first.warnings)
        report = notebook.folder / "report.html"
        report.write_text(as_html("MPI tuning", [
            *result.summary, *result.appendix, Heading("Machine and library"),
            facts_table([Run("", [result.first], [])]), Paragraph(cost, "aside")]),
            encoding="utf-8")
    print(as_text([*result.summary, Paragraph(f"{cost} The report is {report}", "aside")]), end="")
    return _FAILED_VALIDATION if result.invalid else 0


def _tune(options: Options, notebook: Notebook, rng: random.Random) -> _Result:
    command = [*options.command, "--timeout", f"{options.timeout or _PATIENCE:g}"]
    first = notebook.begin(Job("library", "asking the library for its algorithms", command, PROBE))
    library = library_of(first, options.valid_handles)
    library.check_folder(notebook.folder)
    collectives, left_out = _collectives(library, options.only or ["*"], options.all_sizes)
    spots = grid(collectives, _rank_counts(int(first.setup[series.RANKS]), options.ranks),
                 *(options.bytes or _SIZES))
    if first.setup[series.NODES] != "1" and (launcher_words := around_skampi(command)[0]):
        notebook.check_sight(launcher_words)
    notebook.commit()
    for note in (*(f"No rule for {why}" for why in left_out), *library.notes, *first.warnings):
        progress(f"note: {note}")
    margin = math.log1p(options.margin / 100)
    launcher = Collectives(notebook, command, library)
    search = Search(library, launcher, margin, rng)
    rules = search.run(spots)
    proof = Proof(launcher, sorted({*spots, *search.gains}), margin, rng)
    outcome = Outcome(spots, left_out, search, proof, proof.run(rules), launcher.cut_short)
    if rules := outcome.final.rules:
        job = Job(f"safety-{digest(rules)}", "safety check of the rules",
                  [*command, "--validate"], safety.program(rules, options.valid_handles),
                  launcher.variables(rules))
        outcome.invalid = _trouble(notebook, job, safety.verdict(
            rules, notebook.check(job), options.valid_handles))
    files = library.files([] if outcome.invalid else rules, notebook.folder)
    for stale in set(library.FILE_NAMES) - set(files):
        (notebook.folder / stale).unlink(missing_ok=True)
    return _Result(first, files, tuning.summary(outcome, notebook.folder),
                   tuning.appendix(outcome), outcome.invalid)


def _vary(options: Options, notebook: Notebook, rng: random.Random) -> _Result:
    command = [*options.command, *(word for glob in options.only for word in ("--only", glob)),
               *(["--timeout", f"{options.timeout:g}"] if options.timeout else [])]
    candidates = list(product(*([(name, value) for value in values]
                                for name, values in options.vary)))
    first = notebook.begin(Job("first", "the default, to learn the points", command))
    launcher = Variables(notebook, command, candidates)
    varied = Variation(launcher, math.log1p(options.margin / 100), rng,
                       launcher.check_arrival(options.command, first))
    notebook.commit()
    varied.run(first, candidates)
    if len(varied.failed) == len(candidates):
        raise SkoError(f"the launch failed with every value; with {label(candidates[0])}, "
                       f"{varied.failed[candidates[0]]}. The logs are in {notebook.launches}")
    invalid = ""
    if chosen := varied.recommended():
        job = Job(f"safety-{digest(chosen)}", f"checking the data under {label(chosen)}",
                  [*command, "--validate"], variables=dict(chosen))
        invalid = _trouble(notebook, job, notebook.check(job).broken)
    return _Result(first, {"env.sh": variation.env_file(DEFAULT if invalid else chosen)},
                   variation.summary(varied, invalid, notebook.folder), variation.appendix(varied),
                   invalid)


def _trouble(notebook: Notebook, job: Job, what: str) -> str:
    return what and f"{what} (see {notebook.launches / job.name}.log)"


def _collectives(library: Library, globs: Sequence[str],
                 all_sizes: bool) -> tuple[list[str], list[str]]:
    """Of those that the globs name: the ones to tune, and why the others can have no rule."""
    known = sorted([*library.collectives, *library.left_out])
    obstacles = [*library.left_out.items(),
                 *((name, _UNBOUNDED) for name in library.unbounded() if not all_sizes)]

    def why_not(names: Collection[str]) -> list[str]:
        alike = grouped(sorted(item for item in obstacles if item[0] in names), lambda i: i[1])
        return [f"{', '.join(dict(items))}: {why}." for why, items in alike.items()]

    named: set[str] = set()
    for glob in globs:
        matches = [name for name in known if fnmatchcase(name.lower(), glob.lower())]
        if not matches:
            raise SkoError(f"--only {glob} matches none of {', '.join(known)}")
        if dict(obstacles).keys() >= set(matches):
            raise SkoError("\n  ".join([f"--only {glob} leaves nothing to tune",
                                        *why_not(matches)]))
        named.update(matches)
    return sorted(named.difference(dict(obstacles))), why_not(named)


def _rank_counts(world: int, asked: Sequence[int]) -> Sequence[int]:
    if world < 2:
        raise SkoError("the command starts one rank; start it as your jobs are started, as in: "
                       "-- mpirun -n 64 skampi")
    if asked and not 2 <= asked[0] <= asked[-1] <= world:
        raise SkoError(f"--ranks must lie from 2 to the {world} that the command starts")
    return asked or sorted({world, *(2**power for power in range(1, world.bit_length()))})


def _check(options: Options) -> None:
    own = {word.partition("=")[0] for word in around_skampi(options.command)[1]}
    if taken := sorted(own & {"-o", "--json", "--resume", "--validate"}):
        raise SkoError(f"leave {taken[0]} out of the command, since sko tune decides that")
    if not options.vary and (taken := sorted(own & {"-i", "-D", "--only", "--timeout"})):
        raise SkoError(f"skampi's {taken[0]} goes with --vary. To tune the algorithms, sko tune "
                       "writes the parameter files, and takes --only and --timeout before the --")
    if options.vary and (options.ranks or options.bytes or options.all_sizes
                         or options.valid_handles):
        raise SkoError("--ranks, --bytes, --all-sizes and --valid-handles are for tuning the "
                       "algorithms; with --vary, the command says what is measured")
    if len(dict(options.vary)) < len(options.vary):
        raise SkoError("--vary names a variable twice; give all its values in one list")
    if (candidates := math.prod(len(values) for _, values in options.vary)) > _MOST_CANDIDATES:
        raise SkoError(f"--vary makes {candidates} combinations, and {_MOST_CANDIDATES} is the "
                       "most; vary fewer variables at a time")


def _values(text: str) -> tuple[str, list[str]]:
    name, _, listed = text.partition("=")
    if text.isprintable() and re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
        values = next(csv.reader([listed], skipinitialspace=True))
        if values and all(values):
            return name, list(dict.fromkeys(values))
    raise argparse.ArgumentTypeError(
        f"{wording.plain(text)} is not a variable with its values, such as UCX_RNDV_THRESH=8k,64k; "
        "put a value that holds commas between double quotes")


def _counts(text: str) -> list[int]:
    return sorted(set(map(count, text.split(","))))


def _sizes(text: str) -> tuple[int, int]:
    ends = [re.fullmatch(r"([0-9]{1,10})(|K|M|G)(?:I?B)?", end) for end in text.upper().split(":")]
    sizes = [int(end[1]) * 1024**["", "K", "M", "G"].index(end[2]) for end in ends if end]
    if len(ends) != 2 or len(sizes) != 2 or not 1 <= sizes[0] <= sizes[1] <= 128 << 20:
        raise argparse.ArgumentTypeError(f"{text} is not a range within 1:128M, such as 1K:4M")
    return sizes[0], sizes[1]
