"""A hang says where it is, and costs nothing that was measured before."""
import re
import signal
import subprocess
import time

import pytest
from ci_builds import under_one_mpi, under_one_plain_build, without_sanitizers
from launching import BRIEF, block
from patience import undisturbed

HANGS = BRIEF + block("measure MPI_COMM_WORLD : Barrier()", "first") + block(
    "for n = 1 to 4 do measure comm(2) : Bcast(n, MPI_INT, 0) od", "second")


def places(run):
    found = re.findall(r'block "second", n=3: no progress for 1.5 s: rank (\d) on \S+ was (.*)',
                       run.stderr)
    assert len(dict(found)) == len(found)
    return dict(found)


def sleepy(comm, *seconds):
    times = ", ".join(str(int(each * 1e6)) for each in seconds)
    return block(f"measure {comm} : Sleepy({{{times}}})")


@without_sanitizers
@undisturbed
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
@undisturbed
def test_rank_that_stops_is_missed_by_the_others(skampi):
    run = skampi(HANGS, "--timeout", "1.5", "--threads", faults=["stuck"], env={"FAULT_STOP": 1})
    assert run.returncode != 0 and list(places(run)) == ["1"] and len(run.points) == 3


@under_one_plain_build
@pytest.mark.parametrize("call", ["waitpattern_up(0.1)", 'Link_Jitter("tcp", 8, 1.0)'])
@undisturbed
def test_long_point_is_no_hang_even_for_ranks_outside_it(skampi, call):
    count = 10 if "wait" in call else 10**7
    run = skampi(f"set_min_repetitions({count}) set_max_repetitions({count})\n"
                 "set_time_per_point(2.5)" + block(f"measure comm(2) : {call}"),
                 "--timeout", "1.2", ranks=3).ok()
    assert run.records[-2]["duration_s"] > 1.5


@under_one_plain_build
@undisturbed
def test_end_of_a_slow_set_up_is_progress_for_all(skampi, scripted):
    run = skampi(BRIEF + sleepy("comm(1)", 1.1, 1.1, 0), *scripted, "--timeout", "1.5",
                 faults=["log_empty_sends"]).ok()
    assert "an empty message to rank 1" in run.stderr


@under_one_plain_build
def test_ordinary_points_send_nothing_to_ranks_outside_them(skampi, scripted):
    run = skampi(BRIEF + sleepy("comm(1)", 0.3), *scripted, faults=["log_empty_sends"]).ok()
    assert len(run.points) == 1 and "an empty message" not in run.stderr


@pytest.mark.long
@under_one_plain_build
def test_ranks_outside_a_point_leave_the_stuck_one_time_to_speak(skampi, scripted):
    run = skampi(sleepy("comm(1)", 0, *[1] * 8, 1000), *scripted, "--timeout", "40", timeout=120)
    assert run.returncode == 21
    assert re.search(r"rank 0 on \S+ was inside the measured operation", run.stderr)
    assert re.search(r"rank 1 on \S+ was waiting for the others", run.stderr)


@under_one_plain_build
@undisturbed
def test_suspended_job_goes_on(skampi, build, scripted):
    record = skampi.folder / "out.jsonl"
    record.unlink(missing_ok=True)
    command = [build.program, "-i", skampi.save(sleepy("comm(1)", 0.05)), "-o", "out.sko",
               "--timeout", "1", *scripted]
    with subprocess.Popen(command, cwd=skampi.folder, env=build.environment()) as job:
        try:
            while job.poll() is None and not record.exists():
                time.sleep(0.005)
            job.send_signal(signal.SIGSTOP)
            time.sleep(2.6)
            assert '"point"' not in record.read_text()
            job.send_signal(signal.SIGCONT)
            assert job.wait(timeout=30) == 0
        finally:
            job.kill()


@under_one_mpi
@pytest.mark.parametrize("value", ["soon", "-1", "0.001", "nan"])
def test_senseless_timeout_is_refused(skampi, value):
    done = skampi.command("-i", "quick", "--timeout", value, ranks=0)
    assert done.returncode == 1 and "--timeout takes" in done.stderr
