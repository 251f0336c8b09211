"""Words the outcome of `sko tune`, for the terminal and for report.html."""

from __future__ import annotations

import math
import shlex
from pathlib import Path
from typing import Iterable, Sequence

from sko.drawing import tuning as drawing
from sko.drawing.figures import Figure
from sko.libraries.rules import ANY_SIZE, Rule
from sko.model import wording
from sko.model.results import SkoError
from sko.tuning.gains import Gain
from sko.tuning.outcome import Outcome
from sko.tuning.rounds import Round
from sko.writing.document import Bullets, Heading, Paragraph, Part, Table
from sko.writing.report import pictures

GAIN_COLUMNS = ("speed-up", "95% interval")
MORE_TIME = "Time ran out: the same command with more --minutes goes on from here."
_RULE_COLUMNS = ("collective", "ranks", "sizes", "algorithm")


def factor(gain: float) -> str:
    return f"{math.exp(gain):.2f}"


def cells(gain: Gain) -> list[str]:
    return [factor(gain.estimate), " to ".join(map(factor, gain.interval))]


def share(margin: float) -> str:
    return f"{math.expm1(margin) * 100:.3g}%"


def how_to_use(folder: Path) -> Paragraph:
    return Paragraph(f"Switch on with:  . {shlex.quote(str(folder / 'env.sh'))}")


def drawn(heading: str, figures: Iterable[Figure]) -> list[Part]:
    """Compute nodes often lack gnuplot, and that must not cost the tuning."""
    try:
        flat = list(figures)
        return [Heading(heading), *pictures([flat])] if flat else []
    except SkoError as error:
        return [Heading(heading), Paragraph(f"Not drawn: {error}", "aside")]


def listing(heading: str, items: Sequence[str]) -> list[Part]:
    return [Heading(heading), Bullets(items)] if items else []


def summary(outcome: Outcome, folder: Path) -> list[Part]:
    parts: list[Part] = [_headline(outcome)]
    final = outcome.final
    if final.rules and not outcome.invalid:
        parts += [how_to_use(folder), Heading("Rules"), Table(
            [*_RULE_COLUMNS, *GAIN_COLUMNS],
            [[*_rule(rule), *cells(final.gains[rule])] for rule in sorted(final.rules)], (0, 2, 3)),
            Paragraph(_evidence(final, outcome.proof.margin), "aside"),
            *listing("Tell those who use them", outcome.search.library.cautions(final.rules))]
    return [*parts, *listing("Not settled", _gaps(outcome)),
            *listing("Not tuned", outcome.left_out)]


def appendix(outcome: Outcome) -> list[Part]:
    final = outcome.final
    parts = drawn("With the rules", drawing.of_proof(final))
    if final.points:
        algorithms = {spot: str(rule.choice) for rule, spots in final.covered.items()
                      for spot in spots}
        parts.append(Table(["point", "algorithm", *GAIN_COLUMNS],
                           [[str(spot), algorithms.get(spot, "default"), *cells(gain)]
                            for spot, gain in sorted(final.points.items())], (0, 1),
                           f"All {len(final.points)} points of the proof"))
    dropped = [[*_rule(rule), why] for rule, why, _ in outcome.proof.dropped] + [
        [*_rule(rule), "it won in only some turns of the search"]
        for rule in outcome.search.unsteady]
    if dropped:
        parts += [Heading("Rules that were dropped"),
                  Table([*_RULE_COLUMNS, "why"], dropped, (0, 2, 3, 4))]
    return [*parts, *drawn("The search", drawing.of_search(outcome.search))]


def _headline(outcome: Outcome) -> Paragraph:
    name, margin = outcome.search.library.name, share(outcome.proof.margin)
    if outcome.invalid:
        return Paragraph(f"{name} failed validation under the rules, so env.sh sets nothing: "
                         f"{outcome.invalid}", "bad")
    if gains := sorted(gain.estimate for gain in outcome.final.gains.values()):
        span = " to ".join(dict.fromkeys(map(factor, (gains[0], gains[-1]))))
        return Paragraph(f"Proved {wording.counted(len(gains), 'rule')} for {name}, with a "
                         f"speed-up of {span}.", "good")
    if outcome.cut_short or outcome.unsure or not outcome.search.gains:
        return Paragraph(f"Too little evidence to say whether any algorithm beats the defaults of "
                         f"{name} by {margin}, so env.sh sets nothing.", "unsure")
    if outcome.proof.dropped:
        return Paragraph(f"No rule for {name} passed the proof, so env.sh sets nothing.", "good")
    return Paragraph(f"The defaults of {name} are already best: no safe algorithm beat them by "
                     f"{margin} at {wording.counted(len(outcome.search.gains), 'point')}. env.sh "
                     "sets nothing.", "good")


def _rule(rule: Rule) -> list[str]:
    sizes = "all" if rule.high == ANY_SIZE else " to ".join(
        dict.fromkeys(map(wording.size, (rule.low, rule.high))))
    return [rule.collective, str(rule.ranks), sizes, str(rule.choice)]


def _evidence(final: Round, margin: float) -> str:
    return (f"The speed-up is the default's time over the tuned time, from {len(final.default)} "
            f"pairs of launches with and without this very file. None of the {len(final.points)} "
            f"points was shown to be slower by {share(margin)}, and the safety check passed.")


def _gaps(outcome: Outcome) -> list[str]:
    search = outcome.search
    gaps = [f"{choice} was left out, since it failed in {how}."
            for (_, choice), how in search.sweeper.failed.items()]
    if unmeasured := [str(spot) for spot in outcome.spots if spot not in search.gains]:
        gaps.append(f"No other algorithm was measured at {wording.listed(unmeasured, 3)}.")
    if doubted := sorted(outcome.final.suspects):
        gaps.append(f"No rule covers {wording.listed([str(spot) for spot in doubted], 3)}, which "
                    "read slower, but no more so than noise can explain.")
    if outcome.unsure:
        gaps.append(f"{wording.counted(outcome.unsure, 'further rule')} in report.html looked "
                    "faster, but could not be proved.")
    return [*gaps, *([MORE_TIME] if outcome.cut_short else []), *search.library.notes]
