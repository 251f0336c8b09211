"""Which files a run may replace, and that one job at a time writes them."""
import json
import os
import re
import signal
import socket
import subprocess
import time

import pytest
from ci_builds import once_per_mpi, under_one_mpi
from launching import BRIEF, block, run_bounded

pytestmark = under_one_mpi

# A job with a gate waits inside the second block's first repetition.
PROGRAM = BRIEF + "".join(
    block(f"measure MPI_COMM_WORLD : Bcast({n}, MPI_INT, 0)", f"b{n}") for n in (2, 3, 4))
ROWS = '# SKaMPI Version 5.0.4 rev. 355\n\n# begin result "old"\n'
RECORD = '{"type":"run","format":1,"version":"0.1"}\n'
CONTAINER = ["unshare", "--map-root-user", "--pid", "--mount-proc", "--fork", "--kill-child"]
STATE = "skampi state 1 0-0-1\n"


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes()
            for path in folder.iterdir() if not path.name.startswith("gate")}


def blocks_in(record):
    lines = [json.loads(line) for line in record.read_text().splitlines()]
    assert lines[-1]["status"] == "ok"
    return [line["block"] for line in lines if line["type"] == "point"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


class Jobs:
    """Jobs in one folder, which run side by side."""

    def __init__(self, build, folder):
        self.build, self.folder, self.started = build, folder, []
        (folder / "test.ski").write_text(PROGRAM)

    def command(self, arguments, host=None, ranks=0, **variables):
        if host and run_bounded(["unshare", "--map-root-user", "--uts", "true"]).returncode:
            pytest.skip("this machine lets us make no namespaces")
        elsewhere = ["unshare", "--map-root-user", "--uts", "sh", "-c",
                     f'hostname {host} && exec "$@"', "sh"] if host else []
        return [*elsewhere, *(self.build.launcher(ranks) if ranks else []), "env",
                f"LD_PRELOAD={self.build.compile('tests/faults/cluster_disk.c')}",
                *(f"{name}={value}" for name, value in variables.items()),
                self.build.program, "-i", "test.ski", *arguments.split()]

    def run(self, arguments, **options):
        return run_bounded(self.command(arguments, **options), cwd=self.folder,
                           env=self.build.environment())

    def start(self, arguments, **options):
        self.started.append(subprocess.Popen(
            self.command(arguments, FAULT_GATE="gate", FAULT_BEAT=1, **options), cwd=self.folder,
            env=self.build.environment(), stdin=subprocess.DEVNULL, stderr=subprocess.PIPE,
            text=True))
        return self.started[-1]

    def hold(self, arguments, **options):
        """Returns once the job waits at the gate."""
        (self.folder / "gate.reached").unlink(missing_ok=True)
        job = self.start(arguments, **options)
        wait_until(lambda: (self.folder / "gate.reached").exists() or job.poll() is not None)
        assert job.poll() is None, job.stderr.read()
        return job

    def crash(self, job):
        """Kills it and its janitor, as the crash of a node would."""
        for child in open(f"/proc/{job.pid}/task/{job.pid}/children").read().split():
            os.kill(int(child), signal.SIGKILL)
        job.kill()
        job.wait()
        assert self.claims()

    def finish(self, job):
        (self.folder / "gate").touch()
        stderr = job.communicate(timeout=60)[1]
        return job.returncode, stderr

    def claims(self):
        return sorted(path.name for path in self.folder.glob(".*"))


@pytest.fixture
def jobs(build, tmp_path):
    jobs = Jobs(build, tmp_path)
    yield jobs
    for job in jobs.started:
        job.terminate()
        job.send_signal(signal.SIGCONT)
        job.wait(timeout=60)
        job.stderr.close()


def lay_out(folder, files):
    """A text that begins with -> is a symbolic link."""
    for name, text in files.items():
        if text.startswith("->"):
            (folder / name).symlink_to(text[2:])
        else:
            (folder / name).write_bytes(text.encode())


@pytest.mark.parametrize("arguments, files, phrase", [
    ("-o other.ski", {"other.ski": "# SKaMPI Version 5\n#P[0]\n" + PROGRAM}, "something else"),
    ("-o notes", {"notes": "# only a comment\n"}, "notes would be overwritten"),
    ("-o results", {"results.jsonl": '{"type":"run","id":7}\n'}, "results.jsonl would be"),
    ("-o results", {"results.jsonl": RECORD, "results.sko": ROWS}, "belongs to results.sko"),
    ("-o r.sko", {"r.jsonl": RECORD, "r": ROWS}, "belongs to r\n"),
    ("-o r --json j", {"r.state": STATE, "r.sko": ROWS}, "r.state would be overwritten"),
    ("-o r.jsonl", {"r.sko": RECORD}, "but it holds a record"),
    ("-o r.jsonl --resume", {"r.jsonl": ROWS, "r.jsonl.jsonl": RECORD}, "rename its .jsonl.jsonl"),
    ("--json old.sko", {"old.sko": ROWS}, "but it holds the text of a .sko"),
    ("-o r.sko -d 1", {"r.state": "mine\n"}, "r.state would be overwritten"),
    ("-o r.sko", {"r.sko": "->data", "data": "\0\0\1"}, "something else"),
    ("-o r.sko", {"r.sko": "->new", "r.jsonl": "->new"}, "would both go"),
    ("-o r.sko --json r.state", {}, "would both go"),
    ("-o r.jsonl --json j", {}, "both -o r.jsonl and --json"),
    ("-o r.sko -d 1", {"proc0000.log": "mine\n"}, "would overwrite proc0000.log"),
    ("-o r.sko", {".r.sko.claim": "mine\n"}, "is in the way"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_other_files_are_refused_and_nothing_changes(jobs, tmp_path, arguments, files, phrase):
    lay_out(tmp_path, files)
    before = contents(tmp_path), jobs.claims()
    done = jobs.run(arguments)
    assert done.returncode in (1, 4, 11) and done.stderr.count(phrase) == 1, done.stderr
    assert (contents(tmp_path), jobs.claims()) == before


@pytest.mark.parametrize("rows, record", [
    ("", "\n"),
    ("\ufeff" + ROWS.replace("\n", "\r\n"), "\ufeff" + json.dumps(json.loads(RECORD)) + "\r\n"),
    (ROWS[:5], RECORD[:5]),
    ("#P[0] hello\n#> x = 1\n", RECORD),
    ("# by hand" + "." * 999 + '\n   begin result "a"\n   n= 1 4 6.0\n', RECORD),
], ids=["empty", "windows", "cut", "printed", "edited"])
def test_earlier_results_are_replaced_under_the_records_name(jobs, tmp_path, rows, record):
    lay_out(tmp_path, {"r.sko": rows, "r.jsonl": record, "r.state": STATE,
                       "proc0000.log": "# skampi trace\nold\n"})
    done = jobs.run("-o r.jsonl -d 1")
    assert done.returncode == 0 and "Wrote r.sko and r.jsonl" in done.stderr
    assert sorted(os.listdir(tmp_path)) == ["proc0000.log", "r.jsonl", "r.sko", "test.ski"]
    assert blocks_in(tmp_path / "r.jsonl") == ["b2", "b3", "b4"]
    assert (tmp_path / "r.sko").read_text().startswith(ROWS[:33] + "# Started")
    assert "old" not in (tmp_path / "proc0000.log").read_text()


def test_links_are_followed_but_a_second_name_keeps_its_content(jobs, tmp_path):
    lay_out(tmp_path, {"kept.sko": ROWS, "r.jsonl": "->new"})
    os.link(tmp_path / "kept.sko", tmp_path / "r.sko")
    (tmp_path / "r.sko").chmod(0o600)
    assert jobs.run("-o r.sko").returncode == 0
    assert (tmp_path / "kept.sko").read_text() == ROWS and "b4" in (tmp_path / "r.sko").read_text()
    assert (tmp_path / "r.sko").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "r.jsonl").is_symlink() and len(blocks_in(tmp_path / "new")) == 3


def test_streams_need_no_claim(jobs, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        done = jobs.run("-o /dev/stdout --json pipe")
        assert done.returncode == 0 and "# Finished" in done.stdout and '"end"' in pipe.read()
    assert sorted(os.listdir(tmp_path)) == ["pipe", "test.ski"]


@once_per_mpi
def test_second_job_is_refused_and_told_of_the_first(jobs, build, tmp_path):
    first = jobs.hold("-o r.sko -d 1", ranks=2, SLURM_JOB_ID=8841)
    before = contents(tmp_path)
    done = jobs.run("-o r.sko --resume -d 1", ranks=2)
    holder = rf"another job is writing r.sko: pid \d+ on {socket.gethostname()}, batch job 8841, "
    assert done.returncode == 4 and len(re.findall(holder + r"since 2\d+-", done.stderr)) == 1
    assert contents(tmp_path) == before
    table = run_bounded([build.folder / "bin/sko", "table", tmp_path])
    assert table.returncode == 0 and "b2" in table.stdout
    assert jobs.finish(first)[0] == 0 and not jobs.claims()
    assert blocks_in(tmp_path / "r.jsonl") == ["b2", "b3", "b4"]


def test_claim_holds_under_any_name_on_any_host_and_without_locks(jobs, tmp_path):
    lay_out(tmp_path, {"here": "->.", "link.sko": "->r.sko"})
    first = jobs.hold("-o r.sko", FAULT_LOCKS=2)
    for arguments, options in [("-o r.jsonl", {"host": "n2", "FAULT_LOCKS": 1}),
                               ("-o here/r", {"host": "n2", "FAULT_LOCKS": 2}),
                               ("-o link.sko", {}), ("-o other.sko --json r.jsonl", {})]:
        done = jobs.run(arguments, **options)
        assert done.returncode == 4 and f"pid {first.pid} on " in done.stderr
    first.send_signal(signal.SIGSTOP)
    assert jobs.run("-o r.sko", FAULT_WATCH=1).returncode == 4
    first.send_signal(signal.SIGCONT)
    assert jobs.finish(first)[0] == 0 and blocks_in(tmp_path / "r.jsonl") == ["b2", "b3", "b4"]
    assert not jobs.claims() and not list(tmp_path.glob("other*"))


def test_killed_job_leaves_no_claim_and_a_crashed_ones_is_taken_over(jobs, tmp_path):
    jobs.hold("-o r.sko").kill()
    wait_until(lambda: not jobs.claims())
    for reused in False, True:
        crashed = jobs.hold("-o r.sko --resume")
        jobs.crash(crashed)
        for holder in tmp_path.glob(".*.claim/*/holder") if reused else []:
            holder.write_text(holder.read_text().replace(f"\n{crashed.pid} ", f"\n{os.getpid()} "))
    inode = (tmp_path / "r.jsonl").stat().st_ino
    assert jobs.run("-o r.sko --resume").returncode == 0 and not jobs.claims()
    assert blocks_in(tmp_path / "r.jsonl") == ["b2", "b3", "b4"]
    # A job that had watched for a heartbeat would have made a file of its own.
    assert (tmp_path / "r.jsonl").stat().st_ino == inode


def test_one_of_many_newcomers_takes_over(jobs, tmp_path):
    jobs.crash(jobs.hold("-o r.sko", host="n2"))
    newcomers = [jobs.start("-o r.sko --resume", FAULT_WATCH=1) for _ in range(4)]
    wait_until(lambda: sum(job.poll() is not None for job in newcomers) >= 3)
    assert sorted(jobs.finish(job)[0] for job in newcomers) == [0, 4, 4, 4]
    assert blocks_in(tmp_path / "r.jsonl") == ["b2", "b3", "b4"] and not jobs.claims()


def test_job_in_another_container_on_this_host_is_watched_and_not_looked_for(jobs):
    """Its process number means nothing here, though the host's name is the same."""
    first = jobs.hold("-o r.sko")
    if run_bounded([*CONTAINER, "true"]).returncode:
        pytest.skip("this machine lets us make no namespaces")
    done = run_bounded([*CONTAINER, *jobs.command("-o r.sko")], cwd=jobs.folder,
                       env=jobs.build.environment())
    assert done.returncode == 4 and f"pid {first.pid} on " in done.stderr


def test_claim_that_cannot_be_read_is_not_taken_for_dead(jobs, tmp_path):
    (tmp_path / ".r.sko.claim/job-1/holder").mkdir(parents=True)  # reading a folder fails
    done = jobs.run("-o r.sko")
    assert done.returncode == 4 and ".r.sko.claim/job-1 cannot be read" in done.stderr


def test_job_that_was_taken_for_dead_writes_no_more(jobs, tmp_path):
    sleeper = jobs.hold("-o r.sko", host="n2")
    sleeper.send_signal(signal.SIGSTOP)
    successor = jobs.hold("-o r.sko --resume", FAULT_WATCH=1)
    successor.send_signal(signal.SIGSTOP)
    before = contents(tmp_path), jobs.claims()
    sleeper.send_signal(signal.SIGCONT)
    status, stderr = jobs.finish(sleeper)
    assert status == 22 and stderr.count("has lost its claim on r.sko") == 1
    assert (contents(tmp_path), jobs.claims()) == before
    successor.send_signal(signal.SIGCONT)
    assert jobs.finish(successor)[0] == 0 and blocks_in(tmp_path / "r.jsonl") == ["b2", "b3", "b4"]


def test_state_calls_a_block_done_only_after_a_sync(jobs, tmp_path):
    (tmp_path / "test.ski").write_text(BRIEF + 300 * block("measure MPI_COMM_WORLD : Barrier()"))
    assert jobs.run("-o out.sko", FAULT_LOG="log", FAULT_SYNC_MS=20).returncode == 0
    unsynced, done, marks = set(), 0, 0
    calls = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    for call, name, *text in calls:
        if call == "sync":
            unsynced.discard(name)
        elif call == "replace":
            unsynced.add(tmp_path.name)
        elif name != "out.state":
            unsynced.add(name)
        elif call == "remove" or text[0] != "unsynced":
            assert not unsynced
            done += call == "write"
        marks += (call, name) == ("write", "out.state")
    assert calls[-1] == ["remove", "out.state"] and marks == 300
    # Three syncs for each block that is called done may take 0.1 s and a tenth of the run.
    seconds = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[-1])["duration_s"]
    assert 1 <= done <= 1 + (0.1 + seconds / 10) / 0.06


def test_failed_sync_is_an_error_and_calls_nothing_done(jobs, tmp_path):
    done = jobs.run("-o r.sko", FAULT_SYNC_MS=-1)
    assert done.returncode == 22 and done.stderr.count("cannot write r.jsonl: Input/output") == 1
    assert len((tmp_path / "r.state").read_text().splitlines()) == 1 and not jobs.claims()


def test_unsynced_blocks_outlast_a_kill_but_are_not_believed_after_a_crash(jobs, tmp_path):
    jobs.crash(jobs.hold("-o r.sko"))
    head, mark = (tmp_path / "r.state").read_text().splitlines()
    kept = {"r.state": f"{head}\nunsynced {mark}\n", "r.jsonl": (tmp_path / "r.jsonl").read_text()}
    lay_out(tmp_path, kept)
    assert jobs.run("-o r.sko --resume").returncode == 0
    assert (tmp_path / "r.jsonl").read_text().startswith(kept["r.jsonl"] + '{"type":"resume"')
    lay_out(tmp_path, {**kept, "r.jsonl": kept["r.jsonl"][:-50] + 50 * "\0"})
    assert jobs.run("-o r.sko --resume").returncode == 0
    assert blocks_in(tmp_path / "r.jsonl") == ["b2", "b3", "b4"]
