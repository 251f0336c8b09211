"""A hang says where it is, and costs nothing that was measured before."""
import re

import pytest
from ci_builds import under_one_mpi, under_one_plain_build, without_sanitizers
from launching import BRIEF, block

HANGS = BRIEF + block("measure MPI_COMM_WORLD : Barrier()", "first") + block(
    "for n = 1 to 4 do measure comm(2) : Bcast(n, MPI_INT, 0) od", "second")


def places(run):
    found = re.findall(r'block "second", n=3: no progress for 1.5 s: rank (\d) on \S+ was (.*)',
                       run.stderr)
    assert len(dict(found)) == len(found)
    return dict(found)


@without_sanitizers
def test_hang_names_the_point_and_every_rank_and_can_be_resumed(skampi):
    run = skampi(HANGS, "--timeout", "1.5", ranks=3, faults=["stuck"], env={"FAULT_RANK": 1})
    assert run.returncode == 21
    assert places(run)["1"] == "inside the measured operation, in MPI_Bcast"
    assert "waiting for the others" in places(run)["0"] and "outside" in places(run)["2"]
    assert len(run.points) == len(run.rows) == 3
    assert run.records[-1]["exit_code"] == 21 and "n=3" in run.records[-1]["reason"]
    again = skampi(HANGS, "--resume", ranks=3).ok()
    assert again.points[0] == run.points[0] and len(again.points) == len(again.rows) == 5


@under_one_plain_build
def test_rank_that_stops_is_missed_by_the_others(skampi):
    run = skampi(HANGS, "--timeout", "1.5", "--threads", faults=["stuck"], env={"FAULT_STOP": 1})
    assert run.returncode != 0 and list(places(run)) == ["1"] and len(run.points) == 3


@under_one_plain_build
@pytest.mark.parametrize("call", ["waitpattern_up(0.1)", 'Link_Jitter("tcp", 8, 1.0)'])
def test_long_point_is_no_hang_even_for_ranks_outside_it(skampi, call):
    count = 10 if "wait" in call else 10**7
    run = skampi(f"set_min_repetitions({count}) set_max_repetitions({count})\n"
                 "set_time_per_point(2.5)" + block(f"measure comm(2) : {call}"),
                 "--timeout", "1.2", ranks=3).ok()
    assert run.records[-2]["duration_s"] > 1.5


@under_one_mpi
@pytest.mark.parametrize("value", ["soon", "-1", "0.001", "nan"])
def test_senseless_timeout_is_refused(skampi, value):
    done = skampi.command("-i", "quick", "--timeout", value, ranks=0)
    assert done.returncode == 1 and "--timeout takes" in done.stderr
