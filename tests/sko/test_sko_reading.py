import json
import os
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings, strategies as st
from sko_samples import SCRIPTS, point, sweep, unmeasured, write_record

from sko.model.results import SkoError
from sko.reading import record, sko_file

SHARED = SCRIPTS.parents[1] / "shared" / "skampi5"
SKO = """# SKaMPI Version 5.0.4 rev. 355

# begin result "Größe"
type= MPI_INT count= 16       64     2.500     0.010       12     2.400     2.500
type= MPI_INT count= 32      128     3.250     0.020       12    ---        3.250
# skipped: needs 4 ranks
# end result "Größe"

# begin result "Größe"
       0     0.750     0.000        1     0.750     0.700
# end result "Größe"
"""


def save(path, text):
    path.write_bytes(text.encode())
    return path


def test_rows_loops_skips_and_repeated_names_are_read(exported, tmp_path):
    rows = exported(save(tmp_path / "a.sko", SKO))
    assert [(r["block"], r["occurrence"], r["loop_type"], r["loop_count"], r["bytes"], r["time_us"])
            for r in rows] == [("Größe", 1, "MPI_INT", 16, 64, 2.5),
                               ("Größe", 1, "MPI_INT", 32, 128, 3.25),
                               ("Größe", 1, None, None, 0, None),
                               ("Größe", 2, None, None, 0, 0.75)]
    assert (rows[2]["status"], rows[2]["reason"]) == ("skipped", "needs 4 ranks")
    assert rows[0]["ci95_high_us"] == pytest.approx(2.5 + 2.571 * 0.01 + 0.0005)
    assert rows[3]["ci95_high_us"] is None


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text,
    lambda text: text.replace("     ", "\t"), str.rstrip, lambda text: text.replace("\n", "  \n\n"),
    lambda text: text.replace("# begin", "  begin").replace("# end", "  end")])
def test_a_file_as_people_save_it_reads_the_same(sko, tmp_path, change):
    clean = sko("table", save(tmp_path / "a.sko", SKO))
    assert sko("table", save(tmp_path / "a.sko", change(SKO))) == clean


def test_a_file_cut_anywhere_gives_no_wrong_number():
    whole = [(p.key, p.time, p.count) for p in sko_file.read("a", SKO)[0].points if p.measured]
    for length in range(len(SKO)):
        found = [(p.key, p.time, p.count) for p in sko_file.read("a", SKO[:length])[0].points
                 if p.measured]
        assert found == whole[:len(found)]


def test_what_is_left_out_is_said(sko, tmp_path):
    text = '# begin result "a"\nhello\nn= 1 4 2.5 0.1 8 2.5 2.5\nn= 2 8 3'
    done = sko("table", save(tmp_path / "a.sko", text))
    assert done.status == 0
    assert "line 4, which is cut off" in done.err
    assert "no result row: line 2" in done.err
    assert 'ends inside block "a"' in done.err


def test_a_fragment_without_header_or_final_newline_keeps_its_last_row(exported, tmp_path):
    rows = exported(save(tmp_path / "a.sko", "n= 1 4 2.5 0.1 8 2.5 2.5\nn= 2 8 3.5 0.1 8 3.5 3.5"))
    assert [(row["block"], row["time_us"]) for row in rows] == [("unnamed", 2.5), ("unnamed", 3.5)]


def test_rows_moved_below_their_block_still_belong_to_it(exported, tmp_path):
    text = '# begin result "Pingpong"\n# end result "Pingpong"\nn= 1 1000 4.0 0.1 8 4.0 4.0\n'
    [row] = exported(save(tmp_path / "a.sko", text))
    assert (row["block"], row["metric_bandwidth_MBps"]) == ("Pingpong", 500)


@pytest.mark.skipif(not SHARED.is_dir(), reason="SKaMPI's own result files are not here")
@pytest.mark.parametrize("name", ["demo.sko", "griffon_pt2pt.sko"])
def test_skampis_own_files_are_read_whole(exported, name):
    lines = [line.split() for line in (SHARED / name).read_text().splitlines()]
    times = [float(words[3]) for words in lines if words and words[0].endswith("=")]
    assert [row["time_us"] for row in exported(SHARED / name)] == times


@pytest.mark.parametrize("printed, function", [("2.500", "Pingpong"), ("5.000", None)])
def test_the_record_beside_a_sko_is_used_unless_they_disagree(exported, tmp_path, printed,
                                                              function):
    write_record(tmp_path / "a.jsonl", [point("b", 2.5, size=8)])
    text = f'# begin result "b"\nbytes= 8 8 {printed} 0.010 8 1.000 1.000\n# end result "b"\n'
    [row] = exported(save(tmp_path / "a.sko", text))
    assert (row["time_us"], row["function"]) == (float(printed), function)


def test_a_killed_record_keeps_its_points_and_unknown_lines_are_ignored(sko, tmp_path):
    path = write_record(tmp_path / "a.jsonl", [{"type": "later"}, *sweep(sizes=[1, 2])], end=None)
    save(path, path.read_text()[:-40])
    done = sko("table", path)
    assert "1 B" in done.out and "2 B" not in done.out
    assert "left out 1 line" in done.err and "line 4" in done.err and "killed" in done.err


def test_a_run_that_was_resumed_elsewhere_says_so(sko, tmp_path):
    first = {"type": "run", "hosts": [{"name": "n1", "kernel": "6.1"}], "started": "Monday"}
    then = {"type": "resume", "hosts": [{"name": "n2", "kernel": "6.1"}], "started": "Tuesday",
            "binding": {"sharing": 2}}
    lines = [first, point("a", 1), then, point("b", 1), {"type": "end"}]
    save(tmp_path / "a.jsonl", "\n".join(map(json.dumps, lines)))
    done = sko("table", "a.jsonl", "--findings")
    assert "a change in Hosts: n2" in done.err and "Ranks shared cores" in done.out
    assert "Kernel" not in done.err and "Tuesday" not in done.err


@pytest.mark.parametrize("content, message", [
    ("", "holds no results"), ("some prose\n", "holds no results"),
    ('{"type":"run","format":2}\n', "this is format 2"), (None, "No such file")])
def test_unusable_input_gets_one_message(sko, tmp_path, content, message):
    if content is not None:
        save(tmp_path / "a.sko", content)
    done = sko("table", "a.sko")
    assert (done.status, done.out) == (2, "")
    assert done.err.startswith("sko: error: a.sko") and message in done.err


JSON = st.recursive(st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
                    lambda inner: st.lists(inner, max_size=2)
                    | st.dictionaries(st.text(max_size=2), inner, max_size=2), max_leaves=3)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.sampled_from([*point("b", 1.0), "control", "metrics", "hosts", "args"]), JSON)
def test_a_damaged_line_costs_only_itself(key, value):
    lines = [{**point("bad", 1.0, size=1), key: value}, point("good", 2.0, size=1)]
    if key != "type":
        [launch] = record.read("a", "\n".join(map(json.dumps, lines)))
        assert launch.points[-1].time == 2.0
        assert len(launch.points) == 2 or "line 1" in launch.notes[0]


def test_the_table_shows_sizes_intervals_metrics_and_reasons(sko, tmp_path):
    lines = [point("lat", 4.0, size=2048, metrics={"overlap_percent": 12.5},
                   notes={"cache": "cold"}),
             unmeasured("lat", 2**20, "skipped", "no room")]
    out = sko("table", write_record(tmp_path / "a.jsonl", lines)).out.splitlines()
    assert out[0] == "lat: Pingpong, 2 ranks"
    assert "overlap (%)" in out[1] and "bandwidth (MB/s)" in out[1]
    assert out[2].split() == "2 KiB 4.000 3.960 to 4.040 12.50 1024 8 cache=cold".split()
    assert out[3].split() == "1 MiB skipped: no room".split()


def test_a_folder_shows_the_median_launch_and_the_interval_between_launches(sko, tmp_path):
    for time in range(1, 10):
        write_record(tmp_path / "runs" / f"{time}.jsonl", [point("b", float(time))])
    assert "5.000  2.000 to 8.000" in sko("table", "runs").out


def test_csv_keeps_formulas_as_text(sko, tmp_path):
    path = write_record(tmp_path / "a.jsonl", [point("=1+1", 2.0, {"x": "@a", "y": -1})])
    row = sko("export", path, "--format", "csv").out.splitlines()[1]
    assert ",'=1+1," in row and ",'@a,-1," in row


def test_it_runs_as_a_program_in_an_ascii_locale(tmp_path):
    environment = {**os.environ, "PYTHONPATH": str(SCRIPTS), "PYTHONIOENCODING": "ascii"}
    done = subprocess.run([sys.executable, "-m", "sko", "table", save(tmp_path / "a.sko", SKO)],
                          env=environment, capture_output=True, timeout=60, check=True)
    assert "Größe" in done.stdout.decode()


def test_the_interval_is_that_of_the_time_beside_it(sko, exported, tmp_path):
    """The median of these samples, and its interval, lie above their trimmed mean."""
    line = {**point("b", 0.499, error_us=0.01), "median_us": 0.51, "ci95_us": [0.5, 0.521]}
    path = write_record(tmp_path / "a.jsonl", [line])
    assert "0.499  0.467 to 0.531" in sko("table", path).out  # 3.182 errors, for 8 samples
    [row] = exported(path)
    assert (row["median_us"], row["ci95_low_us"]) == (0.51, 0.5)
    assert row["time_ci95_low_us"] == pytest.approx(0.46718)


def test_every_time_of_the_example_runs_lies_in_the_middle_of_its_interval(exported):
    rows = [row for row in exported(SCRIPTS.parent / "results" / "examples") if row["samples"] > 5]
    assert len(rows) > 90
    for row in rows:
        middle = (row["time_ci95_low_us"] + row["time_ci95_high_us"]) / 2
        assert row["time_us"] == pytest.approx(middle) or row["time_ci95_low_us"] == 0


@pytest.mark.parametrize("other, names", [
    ({"mpi": {"library": "Test MPI 1.0", "settings": {"OMPI_MCA_pml": "ucx"}}},
     ["OMPI_MCA_pml unset", "OMPI_MCA_pml=ucx"]),
    ({"mpi": {"library": "Other MPI 2, built on Monday"}}, ["Test MPI 1.0", "Other MPI 2"]),
    ({"fabric": "tcp"}, ["fabric not given", "fabric tcp"]),
    ({"ranks": 16}, ["2 ranks", "16 ranks"]),
    ({"hosts": [{"processor": "Test CPU"}] * 2}, ["1 node", "2 nodes"])])
def test_launches_that_differ_are_separate_series(sko, tmp_path, other, names):
    for number in range(3):
        write_record(tmp_path / "runs" / f"a{number}.jsonl", [point("b", 1.0)])
        write_record(tmp_path / "runs" / f"b{number}.jsonl", [point("b", 9.0)], **other)
    out = sko("table", "runs").out
    assert re.findall("== runs, (.*) ==", out) == names
    assert re.findall(r"(\S+)  \S+ to (\S+)", out) == [("1.000", "1.000"), ("9.000", "9.000")]


def test_hidden_values_still_keep_their_launches_apart(sko, tmp_path):
    for value in ("apple", "pear"):
        write_record(tmp_path / "runs" / f"{value}.jsonl", [point("b", 1.0)],
                     mpi={"settings": {"UCX_FRUIT": value, "FI_CXI_COLL_JOB_ID": "7"}})
    out = sko("table", "runs").out
    assert out.count("== runs, UCX_FRUIT=(set, #") == 2 and "apple" not in out


@pytest.mark.parametrize("keys, shown", [
    ({"args": {"root": 1}}, "root=1"), ({"notes": {"cache": "warm"}}, "cache=warm"),
    ({"path": "eth0"}, "eth0"), ({"sync": "barrier", "dropped": 30}, "started from barriers")])
def test_points_that_were_measured_differently_are_separate_rows(sko, tmp_path, keys, shown):
    usual = {"args": {"root": 0}, "notes": {"cache": "cold"}, "path": "mlx5_0:1", "sync": "real"}
    write_record(tmp_path / "runs" / "1.jsonl", [point("b", 1.0, **usual)])
    write_record(tmp_path / "runs" / "2.jsonl", [point("b", 9.0, **{**usual, **keys})])
    first, second = sko("table", "runs").out.splitlines()[2:4]
    assert "1.000" in first and "9.000" in second and shown in second


def test_sko_files_of_different_ranks_are_not_pooled(sko, tmp_path):
    (tmp_path / "runs").mkdir()
    for ranks in (2, 3):
        save(tmp_path / "runs" / f"{ranks}.sko", f"n= 1 4 {ranks}.0 0.0 8{' 1.0' * ranks}\n")
    assert re.findall("== runs, (.*) ==", sko("table", "runs").out) == ["2 ranks", "3 ranks"]


def test_an_older_record_of_a_loaded_collective_names_the_ranks_that_took_part(exported, tmp_path):
    line = point("b", 1.0, function="Allreduce_under_load", ranks=16, args={"loaders": 8})
    lines = [line, {**line, "ranks": 8, "communicator_ranks": 16, "quantity": "operation"}]
    assert [row["ranks"] for row in exported(write_record(tmp_path / "a.jsonl", lines))] == [8, 8]


def job():
    return [*({**line, "block_index": index} for index in (0, 1) for line in (
        *sweep(f"b{index}", sizes=[1, 2]), {"type": "block", "block": f"b{index}"})),
        {"type": "end", "status": "ok"}]


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.integers(0, len(job()) - 1), st.randoms(use_true_random=True))
def test_a_record_that_two_jobs_wrote_is_refused(wiped, rng):
    """The second job empties the file, and then both append to it."""
    jobs, lines = [job()[wiped:], job()], [{"type": "run"}]
    while any(jobs):
        lines.append(rng.choice([rest for rest in jobs if rest]).pop(0))
    with pytest.raises(SkoError, match=r"a:\d+: two jobs wrote to this file"):
        record.read("a", "\n".join(map(json.dumps, lines)))


def test_records_one_after_another_are_launches_even_if_one_was_killed():
    lines = [{"type": "run"}, *job()[:4], {"type": "run"}, *job(), {"type": "run"}, *job()]
    assert [len(launch.points) for launch in record.read("a", "\n".join(map(json.dumps, lines)))
            ] == [3, 4, 4]


def test_a_row_of_only_some_launches_says_what_its_interval_is(sko, tmp_path):
    for number in range(6):
        sizes = [1, 2, 4][:3 if number == 0 else 2 if number < 3 else 1]
        write_record(tmp_path / "runs" / f"{number}.jsonl", sweep(sizes=sizes))
    every, some, one = sko("table", "runs").out.splitlines()[2:5]
    assert "launches" not in every
    assert some.endswith("3 of 6 launches, with their range")
    assert one.endswith("1 of 6 launches, with the interval within it")
