"""A point's record says what its time is, and of how many ranks."""
import pytest
from ci_builds import under_one_mpi
from launching import BARRIERS, BRIEF, block

INTS = "1, MPI_INT, MPI_INFO_NULL"
# Each call on five ranks: its quantity, and the ranks that take part.
LABELS = {
    "Pingpong(8)": ("round_trip", 2),
    "Pingpong_pairs(8)": ("round_trip", 4),
    "Pingpong_Send_Recv(1, MPI_INT, 0, 1)": ("round_trip", 2),
    "Par_Pingpong_Send_Recv(1, MPI_INT, 0, 1, 1, 2)": ("round_trip", 2),
    "Pingpong_Sendrecv(1, MPI_INT, 0, 1, MPI_INT, 0, 1)": ("operation", 2),
    f"Get_Pingpong({INTS})": ("round_trip", 5),
    "Stream(8, 2)": ("per_message", 2),
    "Fan_in(8, 2)": ("per_message", 5),
    "Ring(8)": ("operation", 5),
    "Isend_overlap(8)": ("operation", 2),
    'Put_latency(8, "created", "flush")': ("operation", 2),
    'Put_latency(8, "created", "fence")': ("operation", 5),
    'Put_pairs(8, 2, "created", "lock")': ("per_message", 4),
    "Barrier_under_load(2, 8)": ("operation", 3),
}


@under_one_mpi
def test_quantity_and_ranks(skampi):
    calls = "\n".join(f"measure MPI_COMM_WORLD : {call}" for call in LABELS)
    run = skampi(BRIEF + BARRIERS + "set_time_per_point(0.001)" + block(calls), ranks=5).ok()
    assert dict(zip(LABELS, ((p["quantity"], p["ranks"]) for p in run.points))) == LABELS
    assert {point.get("communicator_ranks", point["ranks"]) for point in run.points} == {5}


def test_loaded_collective_has_the_quiet_time_of_the_same_ranks(simulate):
    plain, loaded = simulate(12, BRIEF + block("""
        measure comm(4) : Allreduce(1, MPI_INT, MPI_SUM)
        measure MPI_COMM_WORLD : Allreduce_under_load(1, MPI_INT, MPI_SUM, 8, 1000)""")).points
    assert loaded["ranks"] == 4 and loaded["notes"]["load_ranks"] == "8"
    assert loaded["metrics"]["quiet_us"] == pytest.approx(plain["time_us"], rel=0.01)


@under_one_mpi
def test_slowdown_under_load_is_the_planted_one(skampi):
    call = "Bcast_under_load(1, MPI_INT, 0, 2, 8)"
    point, = skampi(BRIEF + BARRIERS + block(f"measure MPI_COMM_WORLD : {call}"), ranks=4,
                    faults=["counting_clock", "congestion"]).ok().points
    assert point["time_us"] == pytest.approx(300, rel=0.01)
    assert point["metrics"] == pytest.approx({"quiet_us": 100, "slowdown_ratio": 3}, rel=0.01)


def test_only_single_operations_have_a_99th_percentile(simulate):
    single, averaged = simulate(2, "set_min_repetitions(100) set_max_repetitions(100)" + block(
        "for n in [1, 2] do measure comm(2) : Pingpong_Send_Recv(1, MPI_INT, 0, n) od")).points
    assert single["p99_us"] == pytest.approx(single["time_us"], rel=0.01)
    assert averaged["p99_us"] is None


def test_points_that_autorefine_added_say_so(simulate):
    run = simulate(2, BRIEF + block("""
        autorefine n = 10 to 1000 step *10 do measure comm(2) : Bcast(n, MPI_BYTE, 0) od
        measure comm(2) : Barrier()"""))
    assert [point.get("refined") for point in run.points] == [None] * 3 + [True] * 3 + [None]
