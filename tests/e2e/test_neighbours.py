"""A point's time does not depend on what was measured before it."""
import re

import pytest
from ci_builds import under_one_plain_build, without_sanitizers
from launching import BARRIERS, BRIEF, block, needs_two_cores

PINGPONG = "measure MPI_COMM_WORLD : Pingpong_Send_Recv(1, MPI_INT, 0, 1)"
# Each statement, and its time in microseconds on the machine of lingering_state.c.
TRUE_TIMES = [
    (PINGPONG, 1.02),
    ("measure MPI_COMM_WORLD : Allreduce(100, MPI_INT, MPI_LAND)", 1.53),
    ("measure MPI_COMM_WORLD : Allreduce(300, MPI_FLOAT, MPI_MAX)", 1.53),
    ("measure MPI_COMM_WORLD : Allreduce(1, MPI_FLOAT, MPI_MAX)", 1.02),
    ("measure MPI_COMM_WORLD : Ibarrier()", 0.02),
    (PINGPONG, 1.02),
    ("measure MPI_COMM_WORLD : Comm_dup()", 0.02),
    (PINGPONG, 1.02),
    ("c = copy_comm(MPI_COMM_WORLD) " + PINGPONG, 1.02),
]


def run_on_lingering_machine(skampi, body):
    return skampi(BRIEF + BARRIERS + block(body), faults=["lingering_state"]).ok()


@without_sanitizers
@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
def test_times_are_true_in_either_order(skampi, order):
    statements, times = zip(*TRUE_TIMES[::order])
    run = run_on_lingering_machine(skampi, "\n".join(statements))
    assert [point["time_us"] for point in run.points] == pytest.approx(times)


@under_one_plain_build
def test_a_sweep_pauses_only_where_it_helps(skampi):
    run = run_on_lingering_machine(skampi, f"""for n = 1 to 9 do {PINGPONG} od
        for n = 1 to 1024 step *2 do measure MPI_COMM_WORLD : Allreduce(n, MPI_INT, MPI_SUM) od
        for n = 1 to 9 do {PINGPONG} od""")
    assert run.stderr.count("rank 0 paused") == 2  # before the first point, and the last loop


@needs_two_cores
@under_one_plain_build
def test_a_pause_costs_the_partner_none_of_its_time_per_point(skampi):
    run = skampi(BARRIERS + "set_time_per_point(0.02)" + block(f"""
        measure MPI_COMM_WORLD : Allreduce(100, MPI_INT, MPI_LAND) {PINGPONG}"""),
                 faults=["lingering_state"], env={"FAULT_SLOW_RANK": 1}).ok()
    assert run.stderr.count("rank 1 paused") > run.stderr.count("rank 0 paused")
    assert (run.points[1]["status"], len(run.points[1]["samples_us"])) == ("ok", 8)


def test_wait_for_the_common_start_owes_nothing_to_a_wider_point(simulate):
    narrow = ("init_time_accounting() measure pair : Barrier() print_time_accounting_info()")
    waits = [re.search(r"wait +([\d.]+)", simulate(16, "pair = comm(2)" + block(body)).sko)[1]
             for body in (narrow, "measure MPI_COMM_WORLD : Barrier() " + narrow)]
    assert float(waits[0]) > 0 and float(waits[1]) == pytest.approx(float(waits[0]), rel=0.02)


@under_one_plain_build
def test_open_loop_of_a_block_left_out_ends_where_its_set_up_skips(skampi, scripted):
    program = (block("for n = 2 to ... do set_unit(n) measure comm(2) : Even(n) od", "first")
               + block("measure comm(2) : Fixed(1e6)", "second"))
    assert skampi(program, *scripted, "--only", "second").ok().rows[0][1].startswith("3.0")
