"""The one-sided measurements run, deliver the right data, and refuse what cannot work.

test_validate.py runs every sample call too, at several sizes and numbers of ranks.
"""
import re
import subprocess
import sys

import pytest
from ci_builds import once_per_mpi, under_one_mpi, under_one_plain_build, without_sanitizers
from launching import BARRIERS, BRIEF, ROOT, SHARED, block, needs_shared, run_bounded

pytestmark = once_per_mpi

KINDS = ["allocated", "created", "dynamic", "shared"]
SYNCS = ["flush", "flush_local", "flush_all", "flush_local_all", "lock", "lock_all", "fence",
         "pscw"]
INTS = "100, MPI_INT, MPI_INFO_NULL"


def measuring(calls):
    return BARRIERS + block("\n".join(f"measure MPI_COMM_WORLD : {call}" for call in calls))


def examples(build):
    """The sample call of every one-sided measurement."""
    sections = run_bounded([build.program, "--list", "?*"]).stdout.split("\n\n")
    text = "\n".join(part for part in sections if part.strip().startswith("One sided"))
    found = re.findall(r"measure comm\(\d\) : (.*)", text)
    assert len(found) > 90
    return found


def assert_all_measured(run, calls):
    points = run.ok().points
    assert len(points) == len(calls)
    assert [(call, point.get("reason")) for call, point in zip(calls, points)
            if point["status"] not in ("ok", "unconverged")] == []


def test_every_window_kind_works_with_every_synchronisation(skampi):
    starts = ["Put_all_to_all(1001, 3", "Get_neighbours(1001, 3",
              "Get_accumulate_bandwidth(3, MPI_DOUBLE, MPI_SUM, 2",
              "Compare_and_swap_bandwidth(MPI_INT, 2"]
    calls = [f'{start}, "{kind}", "{sync}")' for start in starts for kind in KINDS
             for sync in SYNCS]
    calls += [f'Window_{what}({size}, "{kind}")' for what in ("make", "lifetime")
              for size in (0, 9) for kind in KINDS]
    assert_all_measured(skampi(BRIEF + measuring(calls), "--validate"), calls)


def test_types_with_holes_and_a_lower_bound_arrive_in_place(skampi):
    types = ["mpi_type_vector(2, 2, 4, MPI_INT)", "mpi_type_indexed({1, 2}, {3, 6}, MPI_INT)",
             "mpi_type_indexed({1, 2}, {-3, 6}, MPI_INT)"]
    forms = ["Put_Exchange(5, {}, MPI_INFO_NULL, 3)", "Get_Pingpong(5, {}, MPI_INFO_NULL)",
             "onesided_allreduce(5, {}, MPI_INFO_NULL, MPI_MAX)",
             "Accumulate(5, {}, MPI_INFO_NULL, MPI_REPLACE)",
             'Get_accumulate_bandwidth(5, {}, MPI_SUM, 2, "allocated", "flush")']
    calls = [form.format(name) for form in forms for name in types]
    assert_all_measured(skampi(BRIEF + measuring(calls), "--validate"), calls)


def test_none_hangs_without_any_common_start(skampi):
    calls = examples(skampi.build)
    run = skampi(BRIEF + measuring(calls).replace(BARRIERS, "choose_no_synchronization()"))
    assert_all_measured(run, calls)


FETCHED = {"FLIP": "fetched"}
MPI_3 = '"allocated", "flush")'
ONE_OF_EACH_FAMILY = [
    (f"Win_fence_close({INTS}, 0, 1)", {}),
    (f"Win_complete({INTS}, 0, 1)", {}),
    (f"Win_unlock({INTS}, 0, MPI_LOCK_SHARED, 1, 1, 0)", {}),
    (f"Get_fence({INTS})", {}),
    ("Datatype_complex_once(1, MPI_INFO_NULL)", {}),
    ("Accumulate_activewait_twosided(1, MPI_INFO_NULL)", {}),
    (f"Accumulate_concurrent({INTS}, MPI_SUM, 0)", {}),
    ("onesided_borderexchange(200, MPI_INFO_NULL, 2, 1)", {}),
    ("Send(100, MPI_INT, 0)", {}),
    ('Window_lifetime(100, "allocated")', {}),
    (f"Put_bandwidth(100, 2, {MPI_3}", {}),
    (f"Fetch_and_op_latency(MPI_INT, MPI_SUM, {MPI_3}", FETCHED),
]
OTHER_PATHS = [
    (f"Win_free({INTS}, 1)", {}),
    (f"Pingpong_Put_Put({INTS}, 1)", {}),
    (f"Get_Pingpong({INTS})", {}),
    ("Datatype_simple_Get(1, MPI_INFO_NULL)", {}),
    ("Get_activewait(100, MPI_INFO_NULL)", {}),
    (f"onesided_alltoall({INTS}, 2)", {}),
    (f"Get_latency(100, {MPI_3}", {}),
    ('Put_busy_target(100, "dynamic", 1)', {}),
    (f"Fetch_and_op_latency(MPI_INT, MPI_SUM, {MPI_3}", {}),
    (f"Get_accumulate_latency(9, MPI_INT, MPI_SUM, {MPI_3}", {}),
    (f"Get_accumulate_latency(9, MPI_INT, MPI_SUM, {MPI_3}", FETCHED),
    (f"Compare_and_swap_latency(MPI_INT, {MPI_3}", {}),
    (f"Compare_and_swap_latency(MPI_INT, {MPI_3}", FETCHED),
]


@under_one_plain_build
@pytest.mark.parametrize("call, env", ONE_OF_EACH_FAMILY + [
    pytest.param(*case, marks=pytest.mark.long) for case in OTHER_PATHS])
def test_one_flipped_bit_is_caught(skampi, call, env):
    run = skampi(BRIEF + measuring([call]), "--validate", faults=["flip_window_bit"], env=env)
    assert run.returncode == 20, run.stderr
    assert run.stderr.count("wrong data on rank") == 1


def test_each_call_gets_the_assertions_that_are_true_of_it(skampi):
    cases = {
        "Win_post({}, all)": "post+NOCHECK+NOSTORE+NOPUT start+NOCHECK",
        "Win_start({}, MPI_MODE_NOCHECK)": "post+NOCHECK start+NOCHECK",
        "Win_start({}, 0)": "post start",
        "Win_start_delayed_post({}, all, 5, -1)": "post+NOSTORE+NOPUT start",
        "Win_complete({}, all, 0)": "post+NOCHECK+NOSTORE+NOPUT start+NOCHECK",
        "Win_complete({}, all, 1)": "post+NOCHECK+NOSTORE start+NOCHECK",
        "Win_complete_n({}, all, 1, 0)": "post+NOCHECK+NOSTORE start+NOCHECK",
        "Win_startcomplete({}, all, 1)": "post+NOSTORE start",
        "Win_lock({}, all, MPI_LOCK_SHARED, 1)": "lock+NOCHECK",
        "Win_unlock({}, all, MPI_LOCK_EXCLUSIVE, 1, 1, 0)": "lock+NOCHECK",
        "Win_fence_open({}, MPI_MODE_NOSTORE)": "fence+NOSTORE",
    }
    calls = [form.format(f"{size}, MPI_BYTE, MPI_INFO_NULL") for size, form in enumerate(cases, 1)]
    skampi("all = MPI_MODE_NOCHECK + MPI_MODE_NOSTORE + MPI_MODE_NOPUT\n" + BRIEF +
           measuring(calls), "--validate", faults=["log_window_assertions"]).ok()
    log = {tuple(line.split()) for line in (skampi.folder / "assertions.log").open()}
    assert {form: " ".join(sorted(call for window, call in log if window == str(size)))
            for size, form in enumerate(cases, 1)} == cases


def test_a_window_that_open_mpi_4_refuses_is_skipped_with_the_setting(skampi):
    if "v4." not in skampi.build.library or not skampi.build.is_open_mpi:
        pytest.skip("only Open MPI 4 refuses")
    calls = [f"Win_create({INTS})", 'Window_make(8, "created")', "Exchange(1, MPI_INT, 1)"]
    run = skampi(BRIEF + measuring(calls), ranks=1, env={"OMPI_MCA_osc": "sm,rdma"}).ok()
    assert [point["status"] == "skipped" for point in run.points] == [True, True, False]
    assert run.sko.count("OMPI_MCA_osc=sm,rdma,pt2pt") == 2


def test_a_swap_is_skipped_only_where_open_mpi_4_would_crash(skampi):
    calls = [f'Compare_and_swap_{what}, "{kind}", "flush")' for kind in KINDS
             for what in ("latency(MPI_LONG", "bandwidth(MPI_LONG, 2", "latency(MPI_INT")]
    program = BRIEF + measuring(calls)
    faulty = "Open MPI v4" in skampi.build.library
    run = skampi(program, "--validate", ranks=3, env={"OMPI_MCA_osc": None}).ok()
    assert [point["validated"] for point in run.points if point["status"] != "skipped"] == (
        [True] * (len(calls) - 2 * faulty))
    if faulty:
        assert all("OMPI_MCA_osc=sm,pt2pt" in point["reason"] for point in run.points[:2])
        assert_all_measured(skampi(program, "--validate", env={"OMPI_MCA_osc": "sm,pt2pt"}), calls)


@under_one_mpi
@pytest.mark.parametrize("call, words", [
    ('Put_latency(8, "alocated", "flush")', '"allocated", "created", "dynamic", "shared"'),
    ('Put_latency(8, "shared", "")', ", ".join(f'"{sync}"' for sync in SYNCS)),
    (f"Compare_and_swap_latency(MPI_DOUBLE, {MPI_3}", "takes an integer type"),
    (f"Win_lock({INTS}, 0, 77, 0)", "MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE"),
    ("Get_activewait(0, MPI_INFO_NULL)", "count must be at least 1"),
    ("Accumulate(1, MPI_DOUBLE, MPI_INFO_NULL, MPI_BXOR)", "with this operator"),
])
def test_a_bad_argument_gets_one_message(skampi, call, words):
    run = skampi(measuring([call]))
    assert (run.returncode, run.stderr.count(words)) == (13, 1), run.stderr


@under_one_mpi
def test_memory_that_mpi_allocates_counts_against_the_buffer(skampi):
    run = skampi(BRIEF + "set_skampi_buffer(64kb)" + block(
        f"for bytes = 1024 to ... step *2 do measure comm(2) : Put_bandwidth(bytes, 4, {MPI_3} od"))
    assert [row[1] for row in run.ok().rows] == ["1024", "2048", "4096", "8192"]


@under_one_mpi
def test_the_manuals_names_are_accepted(skampi):
    calls = [f"MPI_Put_callduration({INTS})", f"MPI_Put_Pingpong({INTS})",
             f"Combining_fence({INTS}, 2)", f"Combining_dedicated({INTS}, 2)",
             f"MPI_Win_create({INTS})", f"MPI_Accumulate({INTS}, MPI_SUM)",
             "MPI_Isend_callduration(100, MPI_INT)"]
    run = skampi(BRIEF + measuring(calls)).ok()
    assert [point["bytes"] for point in run.points] == [400, 400, 800, 800, 400, 400, 400]


@without_sanitizers
def test_the_shipped_files_measure_every_block(skampi):
    params = ROOT / "params"
    files = [params / "onesided.ski", *sorted(params.glob("include/*_onesided.inc"))]
    text = "".join(file.read_text() for file in files)
    run = skampi(BARRIERS + text, "-D", "largest=8", "-D", "seconds=0.001").ok()
    measured = {point["block"] for point in run.points if point["status"] != "skipped"}
    assert measured == set(re.findall(r'begin measurement "(.*)"', text))


@under_one_mpi
@needs_shared
def test_skampis_sample_calls_run(skampi):
    rows = [line.split("\t") for line in (SHARED / "spec/functions.tsv").read_text().splitlines()]
    first = [row[1] for row in rows].index("onesided_dummy")
    calls = [row[-1] for row in rows[first:]]
    assert len(calls) == 68
    assert_all_measured(skampi(BRIEF + "info = MPI_INFO_NULL\n" + measuring(calls)), calls)


@under_one_plain_build
@needs_shared
@pytest.mark.parametrize("unchanged", [False, pytest.param(True, marks=pytest.mark.long)])
def test_skampis_stock_file_gives_its_rows(skampi, unchanged):
    stock = SHARED / "skampi5/ski/skampi_onesided.ski"
    for part in stock.parent.glob("*.inc"):  # includes are found beside the top-level file
        (skampi.folder / part.name).symlink_to(part)
    hurried = BARRIERS + f'set_time_per_point(0.000001)\n@include "{stock}"\n'
    run = skampi(stock if unchanged else hurried, timeout=300).ok()
    rows = subprocess.run([sys.executable, ROOT / "tests/conformance/normalise"], input=run.sko,
                          capture_output=True, text=True, check=True, timeout=60).stdout
    assert rows == (SHARED / "skampi5/expected/skampi_onesided.txt").read_text()
