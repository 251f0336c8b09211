"""Ranks that would wait for each other for ever are told at once, with the place in the file."""
import random
import re

import pytest
from ci_builds import once_per_mpi, under_one_mpi
from launching import BARRIERS, BRIEF, block

START = BRIEF + BARRIERS + "me = get_comm_rank(MPI_COMM_WORLD)\n"
PAIRS = "a = comm(2) b = comm(2) c = comm2(1, 2) "
PARTY = "only some ranks of this communicator"
CASES = {
    "two communicators of the same ranks":
        ("if me == 1 then a = b fi measure a : Barrier()", PARTY),
    "overlapping communicators": ("if me then a = c fi measure a : Barrier()", PARTY),
    "one member passes null":
        ("if me == 1 then a = MPI_COMM_NULL fi measure a : Barrier()", PARTY),
    "two measurements":
        ("if me then measure a : Barrier() else measure a : Comm_dup() fi", PARTY),
    "one member calls": ("if me == 1 then d = copy_comm(a) fi measure a : Barrier()", PARTY),
    "two calls": ("if me then d = copy_comm(a) else d = comm_first_half(a) fi", PARTY),
    "a call on two communicators": ("if me == 1 then a = b fi d = copy_comm(a)", PARTY),
    "one member fails before a call": ("x = 1 / me d = copy_comm(a)", "division by zero"),
    "two operators": ("o = MPI_SUM if me then o = MPI_MAX fi measure a : Scan(1, MPI_INT, o)",
                      "the ranks differ"),
    "two kinds of epoch": ('s = "fence" if me then s = "lock" fi '
                           'measure a : Put_latency(1, "created", s)', "the ranks differ"),
}


@under_one_mpi
@pytest.mark.parametrize("case", CASES)
def test_disagreement_is_told_with_its_line(skampi, case):
    statement, words = CASES[case]
    run = skampi(START + block(PAIRS + "measure c : Barrier()\n" + statement), ranks=3, timeout=30)
    assert run.returncode == 13 and len(run.rows) == 1, run.stderr
    (line, message), = re.findall(r"test\.ski:(\d+):\d+: error: (.*)", run.stderr)
    assert line == "6" and words in message


@once_per_mpi
def test_members_alone_may_make_calls_in_any_order_that_can_finish(skampi):
    run = skampi(START + block(PAIRS + """
        if me > 0 then d = copy_comm(c) e = comm_first_half(d) fi
        if me < 2 then a = copy_comm(a) else a = MPI_COMM_SELF fi
        if me then measure a : Barrier() else measure a : Barrier() fi"""), ranks=3).ok()
    assert [(point["leader"], point["ranks"]) for point in run.points] == [(0, 2), (2, 1)]


@pytest.mark.parametrize("ranks", [5, 6, 8, 13])
def test_any_partition_of_any_world_is_accepted(simulate, ranks):
    chance = random.Random(ranks)
    cuts = [0, *sorted(chance.sample(range(1, ranks), 3)), ranks]
    spans = list(zip(cuts, cuts[1:]))
    choice = "".join(f"part = comm_from_to({first}, {end}) "
                     "if not is_mpi_comm_null(part) then own = copy_comm(part) fi\n"
                     for first, end in spans)
    run = simulate(ranks, BRIEF + block(choice + "measure own : Barrier()"))
    assert [(point["leader"], point["leader"] + point["ranks"]) for point in run.points] == spans
