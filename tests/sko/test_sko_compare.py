import sys
from xml.etree import ElementTree

import pytest
from sko_samples import HOSTILE_NAMES, SIZES, point, sweep, unmeasured, write_record


@pytest.mark.parametrize("count", [5, 10])
def test_one_slow_size_is_named(verdict, launches, count):
    done = verdict(launches("a", count), launches("b", count, lambda s: 1.3 if s == 4096 else 1))
    assert (done.status, done.counts) == (1, {"regression": 1, "no change": 22})
    assert "REGRESSION: latency bytes=4096 (4 KiB)." in done.out
    assert "smallest that these data could have shown" in done.out
    assert done.json["points"][12]["ratio"] == pytest.approx(1.3, abs=0.02)


@pytest.mark.parametrize("counts", [(4, 7), (7, 4)])
@pytest.mark.parametrize("factor, found", [(1.3, "regression"), (0.7, "improvement")])
def test_a_wide_gap_counts_either_way_with_unequal_sides(verdict, launches, counts, factor, found):
    """One deal in 330 is too likely for the rank test over 23 points, so the gap decides."""
    done = verdict(launches("a", counts[0]),
                   launches("b", counts[1], lambda size: factor if size == 4096 else 1))
    assert done.counts == {found: 1, "no change": 22}


@pytest.mark.parametrize("factor, options, status, found", [
    (1.03, [], 0, "no change"), (1.03, ["--margin", "1%"], 1, "regression"),
    (0.8, [], 0, "improvement"), (1.3, ["--floor", "1000"], 0, "no change")])
def test_significance_alone_is_not_enough(verdict, launches, factor, options, status, found):
    done = verdict(launches("a", 10, noise=0.003), launches("b", 10, lambda s: factor, 0.003),
                   *options)
    assert (done.status, done.counts) == (status, {found: 23})


def test_too_few_launches_are_inconclusive_which_only_strict_minds(verdict, launches):
    sides = launches("a", 3), launches("b", 3, lambda size: 1.2)
    assert (verdict(*sides).status, verdict(*sides, "--strict").status) == (0, 3)
    assert "fewer than 5 launches" in verdict(*sides).out


@pytest.mark.parametrize("count", [1, 10])
def test_a_changed_machine_is_not_blamed_on_the_library(verdict, launches, count):
    done = verdict(launches("a", count), launches("b", count, lambda size: 2.8, probe=0.58))
    assert (done.status, done.counts) == (0, {"inconclusive": 23})
    assert "the machine changed: cache_line_us read 0.13" in done.out


def test_one_launch_a_side_is_a_threshold_and_says_so(verdict, launches):
    done = verdict(launches("a", 1, noise=0), launches("b", 1, lambda s: 1 + (s == 8) * 0.06, 0))
    assert (done.status, done.counts) == (1, {"regression": 1, "no change": 22})
    assert "no statistical test" in done.out


def test_the_last_digit_of_an_old_sko_is_no_regression(verdict, tmp_path):
    for name, time in (("a", "0.3"), ("b", "0.4"), ("c", "0.5")):
        (tmp_path / f"{name}.sko").write_text(f"n= 1 4 {time} 0.0 8 {time} {time}\n")
    assert (verdict("a.sko", "b.sko").status, verdict("a.sko", "c.sko").status) == (0, 1)


@pytest.mark.parametrize("base, new, options, found", [
    ("0.4", "0.3", [], "no change"), ("0.5", "0.3", [], "improvement"),
    ("2.000", "1.200", ["--floor", "1"], "no change"),
    ("2.000", "0.900", ["--floor", "1"], "improvement")])
def test_the_floor_holds_for_improvements_too(verdict, tmp_path, base, new, options, found):
    for name, time in (("a", base), ("b", new)):
        (tmp_path / f"{name}.sko").write_text(f"n= 1 4 {time} 0.0 8 {time} {time}\n")
    assert verdict("a.sko", "b.sko", *options).counts == {found: 1}


@pytest.mark.parametrize("count", [1, 6])
def test_a_rise_from_zero_shows_the_new_time(verdict, tmp_path, count):
    for name, time in (("a", "0.0"), ("b", "0.5")):
        (tmp_path / name).mkdir()
        for number in range(count):
            (tmp_path / name / f"{number}.sko").write_text(f"n= 1 4 {time} 0.0 8 {time} {time}\n")
    [entry] = verdict("a", "b").json["points"]
    assert (entry["verdict"], entry["new_us"]) == ("regression", pytest.approx(0.5))


def test_a_sko_compares_with_a_record(verdict, tmp_path):
    (tmp_path / "a.sko").write_text('# begin result "b"\nx= 0.500000 t= a_b 4 2.000 0.0 8\n')
    write_record(tmp_path / "b.jsonl", [point("b", 3.0, {"x": 0.5, "t": "a b"}, 4)])
    assert verdict("a.sko", "b.jsonl").counts == {"regression": 1}


@pytest.mark.parametrize("last, found, why", [
    ([], "missing", "not in NEW"), ([unmeasured("latency", 4, "skipped", "no room")], "missing",
                                    "no room"),
    ([unmeasured("latency", 4, "failed", "wrong data")], "failed", "wrong data")])
def test_points_that_new_lost_fail_the_comparison(verdict, tmp_path, last, found, why):
    done = verdict(write_record(tmp_path / "a.jsonl", sweep(sizes=[1, 2, 4])),
                   write_record(tmp_path / "b.jsonl", sweep(sizes=[1, 2]) + last))
    assert (done.status, done.counts) == (1, {found: 1, "no change": 2})
    assert why in done.out


def test_one_killed_launch_among_many_is_reported(verdict, launches, tmp_path):
    sides = launches("a", 6), launches("b", 6)
    write_record(tmp_path / "b" / "0.jsonl", sweep(sizes=SIZES[:-1]), end=None)
    done = verdict(*sides)
    assert (done.status, done.counts["missing"]) == (1, 1)


def test_sizes_that_autorefine_chose_are_not_missing(verdict, tmp_path):
    sides = [write_record(tmp_path / f"{extra}.jsonl", sweep(sizes=[1, 64, extra]),
                          program="autorefine") for extra in (8, 16)]
    done = verdict(*sides)
    assert (done.status, done.counts) == (0, {"not comparable": 2, "no change": 2})


@pytest.mark.parametrize("keys", [{"block": "other"}, {"ranks": 4}, {"function": "Bcast"}])
def test_unlike_runs_leave_nothing_to_compare(verdict, launches, keys):
    done = verdict(launches("a", 1), launches("b", 1, **keys))
    assert done.status == 2 and "Nothing to compare" in done.out


def test_differences_of_library_hosts_and_fabric_are_reported(verdict, launches):
    header = {"mpi": {"library": "Other MPI"}, "hosts": [{"name": "cn9"}], "fabric": "tcp"}
    out = verdict(launches("a", 1), launches("b", 1, header=header)).out
    assert "MPI library: BASE has Test MPI 1.0; NEW has Other MPI" in out
    assert "Hosts: BASE has cn00; NEW has cn9" in out
    assert "Fabric: BASE has none; NEW has tcp" in out


def test_names_stay_text_in_junit_markdown_and_json(verdict, tmp_path):
    names = [*HOSTILE_NAMES, "\x1b[31m\ud800"]
    sides = [write_record(tmp_path / f"{time}.jsonl", [point(name, time) for name in names])
             for time in (1, 2)]
    done = verdict(*sides, "--junit", "a.xml", "--markdown", "a.md")
    shown = [name.replace("\n", " ") for name in HOSTILE_NAMES] + [" [31m "]
    suite = ElementTree.parse(tmp_path / "a.xml").find("testsuite")
    assert [case.get("classname") for case in suite.iter("testcase")] == shown
    assert suite.get("failures") == suite.get("tests") == str(len(names))
    assert [entry["block"] for entry in done.json["points"]] == shown
    markdown = (tmp_path / "a.md").read_text()
    assert "<script>" not in markdown and r"| a\|b |" in markdown and r"\`touch" in markdown


def test_ten_times_the_points_take_ten_times_the_steps(sko, launches):
    """Counts lines executed, which unlike seconds are the same on every machine."""
    def steps(points):
        sides = [launches(f"{side}{points}", 5, lambda size: 2 if (side, size) == ("b", 1) else 1,
                          sizes=range(1, points + 1)) for side in "ab"]
        count = 0

        def trace(frame, event, argument):
            nonlocal count
            count += 1
            return trace

        tracer = sys.gettrace()
        sys.settrace(trace)
        try:
            assert sko("compare", *sides, "--junit", "a.xml", "--json", "a.json").status == 1
        finally:
            sys.settrace(tracer)
        return count

    assert 7 < steps(1000) / steps(100) < 11
