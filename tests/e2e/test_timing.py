"""Times beside a truth that a preloaded library plants."""
import os
import statistics

import pytest
from ci_builds import without_sanitizers
from launching import BRIEF, block
from patience import undisturbed

pytestmark = without_sanitizers

MANY = "set_min_repetitions(101) set_max_repetitions(101)\n"
BCAST = "measure MPI_COMM_WORLD : Bcast(1, MPI_INT, 0)\n"


@undisturbed
def test_planted_delay_is_read_back_within_two_percent(skampi):
    point, = skampi(MANY + block(BCAST), faults=["slow_bcast"]).ok().points
    assert point["sync"] == "real"
    assert point["time_us"] == pytest.approx(200, rel=0.05 if skampi.build.sanitized else 0.02)


@undisturbed
def test_barrier_skew_is_not_charged_to_the_operation(skampi):
    real, barrier = skampi(MANY + block(BCAST + "choose_barrier_synchronization()" + BCAST),
                           faults=["skewed_exit"]).ok().points
    assert barrier["time_us"] > 45  # the fault is there
    assert real["sync"] == "real" and real["time_us"] < 10


@undisturbed
def test_each_measurement_means_what_it_says(skampi):
    """With 100 us planted in every send."""
    expected = {
        "Pingpong(8)": 200, "Pingpong_Send_Recv(2, MPI_INT, 0, 3)": 200, "Stream(8, 4)": 100,
        "Pingpong_Send_Iprobe_Recv(2, MPI_INT, 0, 3)": 200, "Stream_bidirectional(8, 4)": 100,
        "Pingpong_pairs(8)": 200, "Pingpong_posted_queue(8, 10)": 200, "Fan_in(8, 4)": 100,
        "Ring(8)": 100, "Halo(8, 2)": 200, "waitpattern_down(0.0001)": 200,
        "delayed_Gather(1, MPI_INT, 1, MPI_INT, 0, 0.0003, 1)": 300}
    program = block("".join(f"measure MPI_COMM_WORLD : {call}\n" for call in expected))
    points = skampi("set_min_repetitions(25)" + program, faults=["slow_send"]).ok().points
    medians = [point["median_us"] for point in points]
    assert medians == pytest.approx(list(expected.values()), rel=0.15)
    rates = [point["metrics"].get("bandwidth_MBps") for point in points]
    assert rates[0] == pytest.approx(2 * 8 / points[0]["time_us"])
    assert rates[2] == pytest.approx(8 / points[2]["time_us"])
    assert rates[4] == pytest.approx(2 * 8 / points[4]["time_us"])
    assert points[2]["metrics"]["messages_per_s"] == pytest.approx(1e6 / points[2]["time_us"])
    assert points[10]["rank_times_us"] == pytest.approx([200, 100], rel=0.15)


@undisturbed
def test_ranks_start_together_although_their_clocks_differ_and_drift(skampi, tmp_path):
    # Left alone, 1000 ppm would part them by 30 us between two points, and by more in the long one.
    run = skampi(block(f"""for i = 1 to 20 do measure comm(1) : waitpattern_up(0.003) {BCAST} od
                           set_min_repetitions(60000) set_max_repetitions(60000) {BCAST}"""),
                 "-d", "4", faults=["fake_clock"],
                 env={"FAULT_OFFSET_S": 1000, "FAULT_DRIFT_PPM": 1000}).ok()
    starts = [map(int, (tmp_path / f"bcasts.{rank}").read_text().split()) for rank in (0, 1)]
    gaps = [abs(first - second) for first, second in zip(*starts)]
    assert statistics.median(gaps[:1000]) < 2000 and statistics.median(gaps[-20000:]) < 2000
    assert {point["sync"] for point in run.points} == {"real"}
    alignments = (tmp_path / "proc0001.log").read_text().splitlines()
    assert 3 <= len(alignments) <= 12  # when stale, and not for each of the 21 points
    assert float(alignments[-1].split()[-2]) == pytest.approx(-999, abs=20)


@undisturbed
def test_short_operations_are_batched_and_a_coarse_clock_is_flagged(skampi):
    program = block("measure MPI_COMM_WORLD : Pingpong(8) " + BCAST)
    fine = skampi(program).ok()
    assert fine.points[0]["batch"] > 1 and not any(p["coarse_clock"] for p in fine.points)
    coarse = skampi(program, faults=["fake_clock"], env={"FAULT_STEP_NS": 20000}).ok()
    assert coarse.records[0]["clock"]["resolution_ns"] == 20000
    assert coarse.records[0]["clock"]["coarse"] and coarse.stderr.count("too coarse") == 1
    batched, single = coarse.points
    assert batched["batch"] * batched["median_us"] > 50 * 20 and not batched["coarse_clock"]
    assert single["coarse_clock"]


def test_ranks_that_share_a_core_use_barriers_and_say_so(skampi):
    one_core = {min(os.sched_getaffinity(0))}
    run = skampi(BRIEF + block(BCAST), bind=False,
                 preexec_fn=lambda: os.sched_setaffinity(0, one_core)).ok()
    assert run.stderr.count("2 of 2 ranks share cores") == 1
    assert run.points[0]["sync"] == "barrier" and "cache_line_us" not in run.points[0]["control"]


@undisturbed
def test_late_starts_are_dropped_until_barriers_take_over(skampi):
    run = skampi(block(BCAST), faults=["always_late"]).ok()
    assert run.points[0]["dropped"] > 20 and run.points[0]["sync"] == "barrier"
    assert run.stderr.count("kept missing their start times") == 1


@undisturbed
def test_control_probes_surround_each_point(skampi):
    points = skampi(block("for i = 1 to 10 do measure comm2(1, 0) : Barrier() od")).ok().points
    for probe in ("compute_us", "cache_line_us"):
        readings = [reading for point in points for reading in point["control"][probe] if reading]
        assert len(readings) > 10 and 0 < statistics.median(readings) < 40


@undisturbed
@pytest.mark.parametrize("progress, low, high", [(0, 0, 15), (1, 85, 100)])
def test_overlap_tells_background_progress_from_none(skampi, progress, low, high):
    program = "set_min_repetitions(25)" + block("""
        measure MPI_COMM_WORLD : Ibcast_overlap(1, MPI_INT, 0)
        measure MPI_COMM_WORLD : Isend_overlap(1000)
        measure MPI_COMM_WORLD : Exchange_overlap(1000)""")
    run = skampi(program, faults=["progress_or_not"], env={"FAULT_PROGRESS": progress}).ok()
    for point in run.points:
        assert low <= point["metrics"]["overlap_percent"] <= high, point["metrics"]
    assert min(run.points[0]["rank_times_us"]) > (900 if progress else 1700)  # all ranks compute
