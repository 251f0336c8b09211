"""What single functions must give."""
import pytest
from ci_builds import once_per_mpi
from launching import BRIEF, block

pytestmark = once_per_mpi


def test_communicators_hold_the_right_ranks_in_order(skampi, scripted):
    expected = {
        "comm(2)": "[0, 1]", "comm(9)": "[0, 1, 2]", "comm_from_to(1, 2)": "[1]",
        "comm2(2, 1)": "[2, 1]", "comm2(1, 1)": "[1]", "comm4(2, 1, 2, 7)": "[2, 1]",
        "comm_first_half(MPI_COMM_WORLD)": "MPI_COMM_NULL", "comm_node_pair(0, 0)": "[0, 1]",
        "comm_second_half(MPI_COMM_WORLD)": "[1, 2]", "copy_comm(comm2(1, 0))": "[1, 0]",
        "topology_cartesian(MPI_COMM_WORLD, {2, 1}, {0, 1}, 0)": "[0, 1]",
        "neighbours(topology_graph2(MPI_COMM_WORLD, {1, 2, 1, 1, 0, 1}, 0), 1)": "[2, 1, 0]"}
    run = skampi(block("".join(f"print {call}\n" for call in expected)), *scripted, ranks=3).ok()
    assert run.printed(1) == list(expected.values())


def test_random_choices_vary(skampi):
    run = skampi(block("""for i = 1 to 40 do print comm_rand(2) od
                          for i = 1 to 100 do print get_random_int(-1, 1) od
                          print comm2_max_latency_with_root(), get_env("SOME_FOLDER")"""),
                 env={"SOME_FOLDER": "/a"}).ok()
    first, second = run.printed(0), run.printed(1)
    assert set(first[:40]) == {"[0, 1]", "[1, 0]"} and second[:40] == first[:40]
    assert set(first[40:-1]) == {"-1", "0", "1"} and second[40:] != first[40:]
    assert first[-1] == "[0, 1]/a/"


def test_datatypes_report_their_extent_and_stay_inside_their_regions(skampi):
    extents = {
        "mpi_type_vector(2, 2, 4, MPI_INT)": 24, "mpi_type_hvector(2, 1, -16, MPI_INT)": 20,
        "mpi_type_indexed({1, 2}, {4000, 3990}, MPI_INT)": 44,
        "mpi_type_hindexed({1, 2}, {-4096, -4080}, MPI_INT)": 24,
        "mpi_type_struct({1, 1}, {0, 8}, {MPI_INT, MPI_DOUBLE})": 16, "MPI_DOUBLE_INT": 16,
        "mpi_type_create_subarray({4, 4}, {2, 2}, {1, 1}, MPI_INT)": 64}
    calls = ["Bcast(3, t, 1)", "Alltoallw(3, t, 3, t)", "Pack(3, t)", "Unpack(3, t)",
             "Pingpong_Sendrecv(3, t, 0, 9, MPI_INT, 1, 1)", "Gatherv(3, t, 3, t, 0)"]
    run = skampi(BRIEF + "set_skampi_buffer(4kb)" + block(
        f"for t in [{', '.join(extents)}] do "
        + " ".join(f"measure MPI_COMM_WORLD : {call}" for call in calls) + " od"),
        "--validate").ok()
    assert [(point["bytes"], point["validated"]) for point in run.points] == [
        (3 * extent, True) for extent in extents.values() for _ in calls]


def test_sizes_and_idle_ranks(skampi):
    calls = {
        "myalltoallv(10, MPI_INT, 10, MPI_INT, 1, 3)": (144, "ttt"),
        "Scatter(2, MPI_INT, 1, mpi_type_vector(2, 1, 2, MPI_INT), 0)": (12, "ttt"),
        "Pingpong_Bsend_Recv(100000, MPI_INT, 0, 2)": (400000, "tt-"),
        "Pingpong_Sendrecv(1, MPI_INT, 0, 900, MPI_INT, 0, 1)": (4, "tt-"),
        "Pingpong_Send_Recv(1, MPI_INT, 0, -1)": (4, "---"),
        "Gather_ISWA(1, MPI_INT, 1, MPI_INT, 2)": (4, "ttt"), "MPI_Wtime()": (0, "ttt")}
    run = skampi(BRIEF + block("".join(f"measure MPI_COMM_WORLD : {call}\n" for call in calls)),
                 "--validate", ranks=3).ok()
    assert [(int(row[0]), "".join("-" if time == "---" else "t" for time in row[4:]))
            for row in run.rows] == list(calls.values())


def test_parallel_pingpong_pairs_ranks_across_nodes(skampi):
    program = BRIEF + block("""
        measure MPI_COMM_WORLD : Par_Pingpong_Send_Recv(1, MPI_INT, 0, 1, 2, 2)
        measure MPI_COMM_WORLD : Par_Pingpong_Send_Recv(1, MPI_INT, 0, 1, 1, 2)""")
    run = skampi(program, "--validate", ranks=4).ok()
    assert [[time is not None for time in point["rank_times_us"]] for point in run.points] == [
        [True] * 4, [True, False] * 2]


def test_rotating_root_visits_each_rank_in_turn(skampi):
    skampi(block("measure MPI_COMM_WORLD : Bcast_rotating_root(1, MPI_INT)"),
           faults=["watch_sends"]).ok()
    roots = "".join((skampi.folder / "roots").read_text().split())
    assert len(roots) > 8 and "00" not in roots and "11" not in roots


def test_threads_are_skipped_unless_asked_for(skampi):
    point, = skampi(block("measure MPI_COMM_WORLD : Pingpong_threads(8, 2)")).ok().points
    assert point["status"] == "skipped" and "--threads" in point["reason"]


def test_start_up_figures(skampi):
    init, before, _, after = skampi(BRIEF + block("""
        measure MPI_COMM_WORLD : Init() measure MPI_COMM_WORLD : Memory()
        measure MPI_COMM_WORLD : Bcast(30mb, MPI_BYTE, 0)
        a = alloc_int_array(4000000) measure MPI_COMM_WORLD : Memory()""")).ok().points
    assert len(init["samples_us"]) == 1 and init["status"] == "ok" and init["time_us"] > 100
    grown = after["metrics"]["memory_MB"] - before["metrics"]["memory_MB"]
    assert grown == pytest.approx(4 * 24, abs=30)  # the array's items count; the buffer does not
