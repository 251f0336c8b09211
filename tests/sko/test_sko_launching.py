"""`sko repeat` and `sko ab`, with a shell script for a benchmark, so that the truth is known."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from sko_samples import SCRIPTS, sweep, write_record

BENCHMARK = """#!/bin/sh
echo "$*" >> calls
for output; do :; done
cp "$1" "${output%.sko}.jsonl"
echo some words
exit "${STATUS:-0}"
"""


@pytest.fixture(autouse=True)
def benchmark(tmp_path):
    (tmp_path / "bench").write_text(BENCHMARK)
    (tmp_path / "bench").chmod(0o755)
    write_record(tmp_path / "good", sweep("calm", sizes=[1]) + sweep("it's", sizes=[1, 2]))
    write_record(tmp_path / "slow", sweep("calm", sizes=[1])
                 + sweep("it's", lambda size: 2.001 * size, [1, 2]))
    write_record(tmp_path / "crashed", sweep("calm", sizes=[1]), end=None)


def test_repeat_fills_a_folder_and_never_mixes_two_series(sko, tmp_path):
    command = ("repeat", "-n", 3, "-o", "my runs", "--", "./bench", "good")
    assert sko(*command).status == 0
    assert "median of 3 launches" in sko("table", "my runs").out
    again = sko(*command)
    assert again.status == 2 and "already holds results" in again.err


@pytest.mark.parametrize("command, words", [
    (["env", "STATUS=22", "./bench", "good"], ["status 22", "some words"]),
    (["true"], ["wrote no results"]), (["./absent"], ["./absent: No such file"])])
def test_repeat_stops_at_a_failure_and_shows_it(sko, command, words):
    done = sko("repeat", "-n", 3, "-o", "runs", "--", *command)
    assert done.status == 2 and "launch 2" not in done.err
    assert all(word in done.err for word in words)


def test_ab_shuffles_and_confirms_only_the_suspect_block(sko, tmp_path):
    done = sko("ab", "--base", "./bench good", "--new", "X=1 ./bench slow\n", "-o", "ab",
               "--screen", 24, "--html", "ab/verdict.html")
    assert done.status == 1 and "REGRESSION: it's bytes=2 (2 B)." in done.out
    calls = (tmp_path / "calls").read_text().splitlines()
    assert {call.split()[0] for call in calls[::2]} == {"good", "slow"}
    assert not any("--only" in call for call in calls[:48])
    assert calls[48:] and all("--only it*s -o" in call for call in calls[48:])
    assert (tmp_path / "ab" / "verdict.html").is_file()


def test_ab_ends_after_a_screen_without_suspects(sko, tmp_path):
    assert sko("ab", "--base", "./bench good", "--new", "./bench good", "-o", "ab").status == 0
    assert len((tmp_path / "calls").read_text().splitlines()) == 12


@pytest.mark.parametrize("base, new, status, words", [
    ("./bench good", "./bench crashed", 1, "MISSING: it's"),
    ("./bench good", "STATUS=1 ./bench good", 1, "exited with status 1"),
    ("STATUS=1 ./bench good", "./bench good", 2, "exited with status 1"),
    ("./bench good", "./absent", 2, "not found")])
def test_ab_stops_at_a_launch_that_fails(sko, base, new, status, words):
    done = sko("ab", "--base", base, "--new", new, "-o", "ab")
    assert done.status == status and words in done.out + done.err
    assert "pair 2" not in done.err


@pytest.mark.parametrize("stop", [None, signal.SIGTERM, signal.SIGINT])
def test_a_launch_does_not_outlive_its_timeout_or_sko(tmp_path, stop):
    sleeper = ["sh", "-c", "echo $$ > new && mv new pid && exec sleep 60"]
    process = subprocess.Popen(
        [sys.executable, "-m", "sko", "repeat", "-n1", "-o", "runs", "--timeout",
         "30" if stop else "1", "--", *sleeper], cwd=tmp_path, stderr=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": str(SCRIPTS)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while not (tmp_path / "pid").exists() and process.poll() is None:
        time.sleep(0.05)
    if stop:
        process.send_signal(stop)
    errors = process.communicate(timeout=30)[1]
    assert process.returncode == (128 + stop if stop else 2)
    assert stop or b"did not end within 1 s" in errors
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()
