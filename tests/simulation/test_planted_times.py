"""What a time includes and leaves out, with delays planted where a message takes 10 us."""
import pytest
from launching import BRIEF, block

BCAST = "measure MPI_COMM_WORLD : Bcast(1, MPI_INT, 0)\n"


def each_of(calls):
    return block("".join(f"measure MPI_COMM_WORLD : {call}\n" for call in calls))


def test_barrier_skew_is_not_charged_to_the_operation(simulate):
    real, barrier = simulate(2, block(BCAST + "choose_barrier_synchronization()" + BCAST),
                             faults=["skewed_exit"]).points
    assert barrier["time_us"] == pytest.approx(60, rel=0.01)  # the fault is there
    assert real["sync"] == "real" and real["time_us"] == pytest.approx(10, rel=0.01)


def test_each_measurement_means_what_it_says(simulate):
    """With 100 us planted in every send."""
    expected = {
        "Pingpong(8)": 220, "Pingpong_Send_Recv(2, MPI_INT, 0, 3)": 220, "Stream(8, 4)": 105,
        "Pingpong_Send_Iprobe_Recv(2, MPI_INT, 0, 3)": 220, "Stream_bidirectional(8, 4)": 105,
        "Pingpong_pairs(8)": 220, "Pingpong_posted_queue(8, 10)": 220, "Fan_in(8, 4)": 105,
        "Ring(8)": 110, "Halo(8, 2)": 210, "waitpattern_down(0.0001)": 200,
        "delayed_Gather(1, MPI_INT, 1, MPI_INT, 0, 0.0003, 1)": 310}
    points = simulate(2, each_of(expected), faults=["slow_send"]).points
    assert dict(zip(expected, (point["time_us"] for point in points))) == pytest.approx(
        expected, rel=0.01)
    rates = [point["metrics"].get("bandwidth_MBps") for point in points]
    assert rates[0] == pytest.approx(2 * 8 / points[0]["time_us"])
    assert rates[2] == pytest.approx(8 / points[2]["time_us"])
    assert rates[4] == pytest.approx(2 * 8 / points[4]["time_us"])
    assert points[2]["metrics"]["messages_per_s"] == pytest.approx(1e6 / points[2]["time_us"])
    assert points[10]["rank_times_us"] == pytest.approx([200, 100], rel=0.01)


def test_ranks_start_together_although_their_clocks_differ_and_drift(simulate, tmp_path):
    # Left alone, 1000 ppm would part them by 30 us between two points, and by more in the long one.
    text = block(f"""
        for i = 1 to 20 do measure comm(1) : waitpattern_up(0.003) {BCAST} od
        set_min_repetitions(3000) set_max_repetitions(3000) {BCAST}""")
    run = simulate(3, text, "-d", "4", faults=["fake_clock"],
                   env={"FAULT_OFFSET_S": 1000, "FAULT_DRIFT_PPM": 500})
    starts = [map(int, (tmp_path / f"bcasts.{rank}").read_text().split()) for rank in range(3)]
    gaps_ns = [max(times) - min(times) for times in zip(*starts)]
    assert len(gaps_ns) > 3000 and max(gaps_ns[1:]) < 200  # the first is a warm-up, and late
    assert {point["sync"] for point in run.points} == {"real"}
    alignments = (tmp_path / "proc0002.log").read_text().splitlines()
    assert 3 <= len(alignments) <= 12  # when stale, and not for each of the 21 points
    assert float(alignments[-1].split()[-2]) == pytest.approx(1001, abs=1)


@pytest.mark.parametrize("progress, overlap, together", [(0, 0, 2000), (1, 100, 1000)])
def test_overlap_tells_background_progress_from_none(simulate, progress, overlap, together):
    calls = ["Ibcast_overlap(1, MPI_INT, 0)", "Isend_overlap(1000)", "Exchange_overlap(1000)"]
    points = simulate(2, each_of(calls), faults=["progress_or_not", "timed_arithmetic"],
                      env={"FAULT_PROGRESS": progress}).points
    assert [point["metrics"]["overlap_percent"] for point in points] == pytest.approx(
        [overlap] * 3, abs=2)
    assert points[0]["rank_times_us"] == pytest.approx([together] * 2, rel=0.02)  # all compute


def test_a_one_sided_delay_is_timed_only_where_that_is_the_point(simulate):
    window, delay = "4, MPI_INT, MPI_INFO_NULL", 20000
    included = {
        f"Win_wait_delayed_complete({window}, 0, 1, {delay})": True,
        f"Win_wait_early_complete({window}, 0, 1, {delay})": False,
        f"Win_complete_n({window}, 0, 1, {delay})": False,
        f"Win_fence_close_delayed({window}, 1, {delay})": False,
        f"Win_lock_desync({window}, 0, MPI_LOCK_SHARED, 0, {delay})": False,
        f"Win_unlock({window}, 0, MPI_LOCK_SHARED, 1, 1, {delay})": False,
        f"Caching({window}, {delay})": False,
    }
    points = simulate(2, BRIEF + each_of(included)).points
    assert {call: point["time_us"] > delay / 2 for call, point in zip(included, points)} == included
