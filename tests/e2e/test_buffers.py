"""Where messages lie, and sizes beyond 2^31."""
import re
from pathlib import Path

import pytest
from ci_builds import once_per_mpi, under_one_mpi, without_sanitizers
from launching import BRIEF, block

pytestmark = once_per_mpi

CALLS = {"new": "Pingpong(100)", "skampi": "Pingpong_Send_Recv(100, MPI_BYTE, 0, 1)"}


def sends(skampi, settings, call):
    run = skampi(settings + block(f"measure MPI_COMM_WORLD : {call}"), faults=["watch_sends"]).ok()
    lines = (skampi.folder / "sends").read_text().splitlines()
    return run.points[0], [tuple(map(int, line.split())) for line in lines]


@under_one_mpi
@pytest.mark.parametrize("settings, kind, mode", [
    ("", "new", "reuse"), ("", "skampi", "rotate"),
    ("switch_buffer_cycling_off()", "skampi", "reuse"),
    ('set_buffer_mode("rotate")', "new", "rotate"),
    ('set_buffer_mode("reuse")', "skampi", "reuse")])
def test_mode_decides_the_addresses_and_is_recorded(skampi, settings, kind, mode):
    point, seen = sends(skampi, "set_skampi_buffer(4kb) set_send_buffer_alignment(24)" + settings,
                        CALLS[kind])
    addresses = {address for address, _ in seen}
    assert point["buffer_mode"] == mode and (len(addresses) > 5) == (mode == "rotate")
    assert len(addresses) == 1 or mode == "rotate"
    assert {address % 48 for address in addresses} == {24} and {byte for _, byte in seen} == {0x55}
    assert max(addresses) + 200 - min(addresses) <= 4096 + 8 * 96


def test_rewritten_data_is_new_to_each_message(skampi):
    point, seen = sends(skampi, 'set_buffer_mode("rewrite")', CALLS["new"])
    last = {}
    for address, byte in seen[-8 * point["batch"]:]:
        assert last.get(address) != byte
        last[address] = byte
    assert point["buffer_mode"] == "rewrite" and len(last) == point["batch"]


def test_long_doubles_are_reduced_as_valid_numbers(skampi):
    run = skampi(BRIEF + block("""for t in [MPI_DOUBLE, MPI_LONG_DOUBLE] do
        measure MPI_COMM_WORLD : Allreduce(9, t, MPI_SUM) od""")).ok()
    assert [point["buffer_mode"] for point in run.points] == ["rotate", "rewrite"]


@under_one_mpi
def test_default_buffer_is_64_mib_and_a_miss_is_explained(skampi):
    run = skampi(BRIEF + block("""measure comm(1) : Bcast(32mb + 1, MPI_BYTE, 0)
                                  measure comm(1) : Bcast(32mb, MPI_BYTE, 0)
                                  measure comm(1) : Bcast(1gb * 1gb, MPI_DOUBLE, 0)""")).ok()
    assert [point["status"] == "skipped" for point in run.points] == [True, False, True]
    assert [row[0] for row in run.rows] == [str(32 << 20)]
    assert run.stderr.count("warning") == 1 and "67108866 bytes" in run.stderr
    assert "set_skampi_buffer" in run.stderr


def test_record_tells_of_every_point_that_the_buffer_cost(skampi):
    bcast = "measure MPI_COMM_WORLD : Bcast(n, MPI_BYTE, 0)"
    run = skampi(BRIEF + "set_skampi_buffer(3kb)" + "".join(block(body, name) for name, body in {
        "lone": "measure MPI_COMM_WORLD : Allreduce(256, MPI_INT, MPI_MAX)",
        "root": "measure MPI_COMM_WORLD : Gather(600, MPI_BYTE, 600, MPI_BYTE, 1)",
        "closed": f"for n = 1024 to 8192 step *2 do {bcast} od",
        "open": f"for n = 1024 to ... step *2 do {bcast} od",
        "open, empty": f"for n = 2048 to ... step *2 do {bcast} od",
        "just fits": "set_skampi_buffer(4kb) measure comm(2) : Allreduce(256, MPI_INT, MPI_MAX)",
    }.items())).ok()
    assert [(point["block"], re.findall(r"\d{4}", point["reason"])) for point in run.points
            if point["status"] == "skipped"] == [
        ("lone", ["4096", "3072"]), ("root", ["3600", "3072"]), ("closed", ["4096", "3072"]),
        ("open, empty", ["4096", "3072"])]
    assert len(run.rows) == 3 and "skipped" not in run.sko and "skipped 4 more" in run.stderr


def test_buffer_from_mpi_can_be_replaced_and_realigned(skampi):
    run = skampi(BRIEF + block("""set_skampi_buffer(1kb)
        set_skampi_buffer_mpi_alloc_mem(2kb, info_create()) set_recv_buffer_alignment(1000)
        measure MPI_COMM_WORLD : Allreduce(100, MPI_INT, MPI_SUM)"""), "--validate").ok()
    assert run.points[0]["validated"]


def needs_memory(gigabytes):
    available = int(re.search(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())[1])
    return pytest.mark.skipif(available < gigabytes << 20, reason=f"needs {gigabytes} GiB")


def measure_huge(skampi, buffer, call, ranks, narrowed=False):
    if skampi.build.sanitized:
        pytest.skip("too slow with the sanitizers")
    run = skampi(f'set_min_repetitions(1) set_max_repetitions(1) set_buffer_mode("reuse") '
                 f"set_skampi_buffer({buffer})" + block(f"measure MPI_COMM_WORLD : {call}"),
                 "--validate", ranks=ranks, timeout=400).ok()
    point, = run.points
    if float(run.records[0]["mpi"]["standard"]) < 4:
        assert point["status"] == "skipped" and "no large-count calls" in point["reason"]
    elif narrowed and re.match(r"MPICH.*\s4\.0\b", skampi.build.library):
        assert point["status"] == "skipped" and "cuts their counts" in point["reason"]
    else:
        assert point["validated"] and point["time_us"] > 0
    return point


@without_sanitizers
@pytest.mark.long
@needs_memory(6)
def test_count_beyond_int_is_right_or_skipped(skampi):
    assert measure_huge(skampi, "3gb", "Bcast(2gb + 8, MPI_BYTE, 0)", 2)["bytes"] == 2**31 + 8


@without_sanitizers
@pytest.mark.long
@needs_memory(12)
@pytest.mark.parametrize("call, ranks", [("Gatherv(1gb, MPI_BYTE, 1gb, MPI_BYTE, 0)", 3),
                                         ("Pingpong(2gb)", 2)])
def test_displacement_or_message_beyond_int_is_right_or_skipped(skampi, call, ranks):
    measure_huge(skampi, "4gb + 1kb", call, ranks)


@without_sanitizers
@pytest.mark.long
@needs_memory(12)
@pytest.mark.parametrize("call", ['Put_latency(2gb, "created", "flush")',
                                  "Get_fence(2gb, MPI_BYTE, MPI_INFO_NULL)",
                                  "Pingpong_persistent(2gb)", "Stream_persistent(2gb, 1)"])
def test_count_that_mpich_4_0_cuts_is_right_or_skipped(skampi, call):
    measure_huge(skampi, "4gb + 1kb", call, 2, narrowed=True)


def test_ranks_times_size_does_not_wrap(skampi):
    run = skampi(block("measure MPI_COMM_WORLD : Alltoall(512mb, MPI_INT, 512mb, MPI_INT)")).ok()
    assert not run.rows and f"a buffer of {2 * 2 * 2 * 2**31} bytes" in run.stderr
