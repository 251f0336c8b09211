"""What a tuning of collectives came to."""

from __future__ import annotations

from dataclasses import dataclass

from sko.tuning.proof import Proof
from sko.tuning.rounds import Round
from sko.tuning.search import Search, Spot


@dataclass
class Outcome:
    spots: list[Spot]  # those that were asked for
    left_out: list[str]  # why collectives that were asked for can have no rule
    search: Search
    proof: Proof
    final: Round
    stages_cut_short: list[str]
    invalid: str = ""  # how the library failed the safety check under the final rules

    @property
    def cut_short(self) -> bool:
        return bool(self.stages_cut_short) or self.proof.cut_short

    @property
    def unsure(self) -> int:
        """Rules that more evidence might have kept."""
        return len(self.search.unsteady) + sum(dropped.unsure for dropped in self.proof.dropped)
