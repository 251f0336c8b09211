"""The check before rules are handed over: unusual but correct calls, at the edges of each rule."""

from __future__ import annotations

from typing import Iterator, NamedTuple, Sequence

from sko.libraries.rules import ANY_SIZE, REDUCTIONS, ROOTED, Rule, nearest_size, unit
from sko.model.results import Launch

_BESIDE_THE_RULES = " (that size has no rule, so the library may fail there without the files too)"
_IGNORING = ("Allgather", "Allgatherv", "Alltoall", "Alltoallv", "Gather", "Scatter")
# The cases of the measurement Corner_case: the collectives that have each, and what it means.
_CORNERS = {
    "plain": (("Barrier", "Bcast", *_IGNORING, *REDUCTIONS), "ordinary arguments"),
    "in_place": ((*_IGNORING, *REDUCTIONS), "MPI_IN_PLACE"),
    "ordered": (REDUCTIONS, "an operation that is not commutative"),
    "ordered_in_place": (REDUCTIONS, "MPI_IN_PLACE and an operation that is not commutative"),
    "one_element": (REDUCTIONS, "fewer elements than ranks"),
    "pairs": (REDUCTIONS, "MPI_MAXLOC"),
    "rounding": (("Allreduce",), "sums that must round alike on all ranks"),
    "uneven": (("Allgatherv", "Alltoallv", "Reduce_scatter"), "counts of 0 on some ranks"),
    "uneven_in_place": (("Allgatherv", "Reduce_scatter"), "MPI_IN_PLACE and uneven counts"),
    "mixed_types": (("Bcast", *_IGNORING), "different datatypes on different ranks"),
    "zeros": (_IGNORING, "0 and MPI_DATATYPE_NULL for ignored arguments"),
    "junk": (_IGNORING, "arbitrary counts for ignored arguments"),
    "null_handles": (_IGNORING, "0 for an ignored datatype"),
}


class _Case(NamedTuple):
    ranks: int
    collective: str
    size: int
    corner: str
    root: int

    def __str__(self) -> str:
        return (f"{self.collective} of {self.size} bytes on {self.ranks} ranks, with "
                f"{_CORNERS[self.corner][1]}")


def program(rules: Sequence[Rule], valid_handles: bool = False) -> str:
    """To be launched with --validate, under the rules."""
    cases = _cases(rules, valid_handles)
    lines = [f"set_skampi_buffer({max(map(_room, cases), default=0) + 2 ** 20})",
             'set_buffer_mode("reuse") set_buffer_memory("host") choose_barrier_synchronization()',
             "set_min_repetitions(1) set_max_repetitions(1) set_time_per_point(0.000001)",
             *(f"ranks_{ranks} = comm({ranks})" for ranks in sorted({r.ranks for r in rules})),
             'begin measurement "corner cases"',
             *(f'  measure ranks_{case.ranks} : Corner_case("{case.collective}", "{case.corner}", '
               f"{case.size}, {case.root})" for case in cases),
             "end measurement"]
    return "\n".join(lines) + "\n"


def verdict(rules: Sequence[Rule], launch: Launch, valid_handles: bool = False) -> str:
    """What went wrong; nothing only if every case is known to have been right."""
    if "--validate" not in launch.facts.get("Command", "").split():
        return "the launch did not run with --validate"
    points = iter(launch.points)
    for case in _cases(rules, valid_handles):
        point = next(points, None)
        if point is None or not point.measured:
            reason = point.reason if point else launch.broken or launch.damaged or "it did not run"
            return f"{case}: {reason}" + ("" if _is_ruled(case, rules) else _BESIDE_THE_RULES)
        if point.ranks != case.ranks:
            return f"{case}: the launch has only {point.ranks} ranks"
    return launch.broken or launch.damaged


def _is_ruled(case: _Case, rules: Sequence[Rule]) -> bool:
    return any((rule.collective, rule.ranks) == (case.collective, case.ranks)
               and rule.low <= case.size <= rule.high for rule in rules)


def _cases(rules: Sequence[Rule], valid_handles: bool) -> list[_Case]:
    return list(dict.fromkeys(case for rule in sorted(rules) for case in _cases_of(rule)
                              if not (valid_handles and case.corner == "null_handles")))


def _cases_of(rule: Rule) -> Iterator[_Case]:
    for size in _sizes(rule):
        ruled = rule.low <= size <= rule.high
        # Left to itself, MPICH 4.0 crashes in a large Reduce in place to any other root than 0.
        roots = {0, 1, rule.ranks - 1} if ruled and rule.collective in ROOTED else {0}
        for corner, (collectives, _) in _CORNERS.items():
            if (rule.collective in collectives and (size or corner == "plain")
                    and not _default_may_fail(corner, size, ruled)):
                yield from (_Case(rule.ranks, rule.collective, size, corner, root)
                            for root in sorted(roots))


def _default_may_fail(corner: str, size: int, ruled: bool) -> bool:
    """Faults of the libraries' own choices, for which the rules must not be blamed."""
    in_open_mpi = corner == "mixed_types" and not ruled
    in_mpich = corner == "uneven_in_place" and size >= 2 ** 19
    return in_open_mpi or in_mpich


def _sizes(rule: Rule) -> list[int]:
    """Both sides of each threshold, and the next size within, as counts of 2^k hide faults."""
    if rule.collective == "Barrier":
        return [0]
    step = unit(rule.collective)
    first = -(-rule.low // step)
    if rule.high == ANY_SIZE:
        counts = {first + 125, first + min(2 ** 17, 2 ** 24 // rule.ranks) // step + 1}
    else:
        counts = {rule.high // step, rule.high // step + 1,
                  nearest_size(*rule[:2], rule.high, rule.low, rule.high) // step}
    return [count * step for count in sorted({max(first - 1, 0), first, first + 1, *counts})]


def _room(case: _Case) -> int:
    """Types with holes, and uneven blocks, take up to twice their size."""
    one_block = case.collective in ("Allreduce", "Bcast", "Exscan", "Reduce", "Reduce_scatter",
                                    "Scan")
    return 4 * (case.size + 8) * (1 if one_block else case.ranks)
