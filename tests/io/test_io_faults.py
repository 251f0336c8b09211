"""Whatever goes wrong, there is one message, no number, no hang and no file left."""
import signal
import subprocess
import tempfile
import time

import pytest
from io_cases import BYTES, ON_DISKS, RANK, bandwidth, program
from launching import ROOT, block, run_bounded

ONE_BLOCK = f"MPI_IO_write_once(100, {BYTES}, 0, 0x111)"
RING = f"MPI_IO_read_strided(300, 100, 100, {BYTES}, 0x114)"


def planted(routine, kind):
    return {"faults": ["faulty_file"], "env": {"FAULT_ROUTINE": routine, "FAULT_KIND": kind}}


def assert_fails(run, code, phrase):
    assert (run.returncode, run.rows) == (code, []), run.stderr
    assert run.stderr.count("error: ") == 1 and phrase in run.stderr, run.stderr


@pytest.mark.parametrize("call, routine, kind, phrase", [
    (ONE_BLOCK, "write_at", "short", "it moved 99 of 100 elements (on rank 1)"),
    (RING, "read_shared", "short", "MPI_File_read_shared failed on files/skampi_io_0-"),
    (f"MPI_IO_write_sequential(300, 100, {BYTES}, 0x214)", "write_ordered", "error",
     "MPI_File_write_ordered failed"),
    (f"MPI_IO_write_and_read(300, 100, {BYTES}, 0x111)", "sync", "error", "MPI_File_sync failed"),
    (f"MPI_IO_read_separate(8, 4, 4, {BYTES}, 0x111)", "open", "error",
     "MPI_File_open failed on files/skampi_io_1-"),
    (bandwidth("IO_write"), "close", "error", "MPI_File_close failed"),
    (bandwidth("IO_read"), "read_at", "short", "it moved 4095 of 4096"),
    (bandwidth("IO_write"), "write_at", "lost", "has 28672 of the 57344 bytes written"),
    (ONE_BLOCK, "write_at", "lost", "has 100 of the 200 bytes written"),
], ids=lambda value: value.split("(")[0][:24].replace(" ", "_"))
def test_failed_or_short_call_ends_the_run(files, call, routine, kind, phrase):
    assert_fails(files.run(program([call]), **planted(f"MPI_File_{routine}", kind)), 22, phrase)


def test_a_repetition_may_outlast_the_timeout_while_data_moves(one_build):
    large = {"share": "320mb", "transfer": "1mb"}
    calls = [bandwidth("IO_write", share="4mb", transfer="256kb"), bandwidth("IO_read", **large),
             f"MPI_IO_write_segmented(4mb, 256kb, 4mb, {BYTES}, 0x111)",
             f"MPI_IO_read_strided(4mb, 256kb, 256kb, {BYTES}, 0x111)"]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        points = one_build.measures(calls, place=f'set_io_working_dir("{memory}")', ranks=0,
                                    faults=["slow_disk"])
    assert all(point["time_us"] > 3000e6 for point in points)


def test_a_stuck_call_still_ends_the_job(one_build):
    options = planted("MPI_File_sync", "stalls")
    run = one_build.skampi(program([bandwidth("IO_write")]), "--timeout", "1", **options)
    assert run.returncode == 21 and "no progress for 1 s" in run.stderr


def test_short_system_call_is_continued(one_build):
    assert one_build.measures([bandwidth("IO_write", "posix")], "--validate",
                              **planted("pwrite", "short"))


@pytest.mark.parametrize("call, routine, offset", [
    (ONE_BLOCK, "write_at", 140), (RING, "read_shared", 140),
    (f"MPI_IO_read_file(100, {BYTES}, 0x111)", "read_at", 40),
    (f"MPI_IO_write_and_read(300, 100, {BYTES}, 0x111)", "write_at", 40),
    (bandwidth("IO_write"), "write_at", 28712), (bandwidth("IO_read_neighbour"), "read_at", 40),
], ids=lambda value: str(value).split("(")[0])
def test_one_flipped_bit_is_caught(one_build, call, routine, offset):
    run = one_build.run(program([call]), "--validate", **planted(f"MPI_File_{routine}", "flipped"))
    assert_fails(run, 20, f"first at offset {offset} of")


def measure(call):
    return f"measure MPI_COMM_WORLD : {call}"


@pytest.mark.parametrize("statement, code, phrase", [
    ('set_io_working_dir("nowhere")', 13, 'cannot use the directory "nowhere"'),
    ('set_io_datarep("xdr")', 13, '"external32", not "xdr"'),
    (measure(f"MPI_IO_read_strided(8, 4, 3, {BYTES}, 0x111)"), 13, "stride must be at least 4"),
    (measure(f"MPI_IO_write_segmented(8, 0, 8, {BYTES}, 0x111)"), 13, "blocklen must be at least"),
    (measure(f"MPI_IO_write_random({{8}}, {{8}}, {BYTES}, 0x111)"), 13, "each of the 2 ranks"),
    (measure(f"MPI_IO_write_once(8 + {RANK}, {BYTES}, 0, 0x111)"), 13, "must have the same"),
    (f"set_io_file_sync({RANK}) {measure(ONE_BLOCK)}", 13, "the same back end and I/O settings"),
    (measure('MPI_IO_write_file_once(1000, "posix", 1, 1)'), 13, "a multiple of 512"),
    (measure("MPI_IO_read_large_file_once(63)"), 13, "power must be at most 62"),
    (measure(bandwidth("IO_write", "psoix")), 13, 'no I/O back end "psoix"'),
    (measure(bandwidth("IO_write", pattern="")), 13, '"contiguous", "strided", "random"'),
    (measure(bandwidth("IO_write", share=5000)), 13, "must be a multiple of transfer"),
    (measure(bandwidth("IO_write", share="1048576gb")), 22, "are free"),
    ('set_io_working_dir("/proc") ' + measure(ONE_BLOCK), 22, "cannot create /proc/skampi_io_0-"),
    ('set_io_working_dir("/proc") print_file_info()', 22, "cannot create /proc/skampi_io_0-"),
], ids=lambda value: value[:20].replace(" ", "_") if isinstance(value, str) else "")
def test_bad_input_gets_one_message(one_build, statement, code, phrase):
    assert_fails(one_build.run(block(statement)), code, phrase)


@pytest.mark.parametrize("place, env, phrase", [
    ("", {"HOME": None}, "call set_io_working_dir"),
    (ON_DISKS, {"SKAMPI_LOCALDISK_DIR": None}, "SKAMPI_LOCALDISK_DIR is not set"),
    (ON_DISKS, {}, "disk1: No such file or directory (on rank 1)")], ids=["home", "unset", "disk"])
def test_missing_directory_is_named(one_build, place, env, phrase):
    if "HOME" in env and "Open MPI v5" in one_build.skampi.build.library:
        pytest.skip("Open MPI 5 does not start without a home")
    (one_build.skampi.folder / "disk1").rmdir()
    assert_fails(one_build.run(program([ONE_BLOCK], place=place), env=env), 22, phrase)


def test_a_colon_in_the_directory_works_or_is_explained(one_build):
    folder = one_build.skampi.folder / "12:30"
    folder.mkdir()
    run = one_build.run(program([ONE_BLOCK], place='set_io_working_dir("12:30")'), "--io", "romio")
    if not run.points:
        assert_fails(run, 22, "try a directory without one")
    assert not any(folder.iterdir())


def test_a_file_that_has_our_name_is_left_alone(one_build):
    one_build.skampi(program([f"MPI_IO_read_separate(8, 4, 4, {BYTES}, 0x111)"]),
                     **planted("", "squatter")).ok()
    assert [path.read_text() for path in one_build.folder.iterdir()] == ["precious"]


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


@pytest.mark.parametrize("call, routine, kind", [
    (RING, "MPI_File_read_shared", "killed"),
    (bandwidth("IO_write", files="per_rank"), "MPI_File_sync", "aborts"),
    (bandwidth("IO_write", "localdisk"), "fdatasync", "killed"),
], ids=["shared", "abort", "localdisk"])
def test_a_job_that_dies_leaves_no_file(files, call, routine, kind):
    options = planted(routine, kind)
    run = files.skampi(program([call]), "--threads", faults=options["faults"],
                       env={**files.env, **options["env"]})
    assert run.returncode and not run.points
    assert soon(lambda: not files.left()), files.left()


@pytest.mark.parametrize("number", [signal.SIGINT,
                                    pytest.param(signal.SIGTERM, marks=pytest.mark.long)])
def test_a_signal_to_the_launcher_leaves_no_file(files, number):
    build, folder = files.build, files.skampi.folder
    (folder / "test.ski").write_text(program([bandwidth("IO_write", files="per_rank")]))
    fault = build.compile("tests/faults/faulty_file.c")
    command = [*build.launcher(2), "env", f"LD_PRELOAD={fault}", build.program, "-i", "test.ski"]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL,
                          env=build.environment(planted("MPI_File_sync", "stalls")["env"])) as job:
        try:
            assert soon((folder / "stalled").exists) and files.left()
        finally:
            job.send_signal(number)
            job.wait(timeout=30)
    assert soon(lambda: not files.left()), files.left()


def on_hosts(files, text, script):
    """In the script, `job HOST,...` runs the text."""
    (files.skampi.folder / "test.ski").write_text(text)
    job = (f'job() {{ launch {files.build.mpirun} "$1" env SKAMPI_LOCALDISK_DIR=/run/local '
           f'{files.build.program} -i test.ski -o out.sko --threads --validate '
           f'{" ".join(files.options)}; }}\n')
    run = run_bounded([ROOT / "scripts/testbeds/hosts", "--hosts", "2", "bash", "-c", job + script],
                      cwd=files.skampi.folder, timeout=130,
                      env=files.build.environment({"OMPI_MCA_btl": None}))
    if run.returncode == 77:
        pytest.skip("this machine cannot make namespaces")
    return run


@pytest.mark.parametrize("calls", ["collective",
                                   pytest.param("independent", marks=pytest.mark.long)])
def test_a_full_disk_is_an_error(each_io, calls):
    """The time limit turns off the check for room that comes first."""
    text = program([bandwidth("IO_write", calls=calls, share="2mb", transfer="1mb")],
                   "set_io_time_limit(100)", 'set_io_working_dir("/run/local")')
    run = on_hosts(each_io, text,
                   'on h1 mount -o remount,size=3m /run/local; job h1,h1; echo "status $?"; '
                   'echo "left [$(on h1 ls -A /run/local)]"')
    assert "status 22\nleft []" in run.stdout, run.stdout + run.stderr
    assert "/run/local/skampi_io_0-" in run.stderr


@pytest.mark.parametrize("hosts", ["h1,h2", pytest.param("h1,h2,h2,h1", marks=pytest.mark.long)])
def test_neighbour_is_on_another_host(files, one_build, hosts):
    run = on_hosts(files, program([bandwidth("IO_read_neighbour", "localdisk", sharing)
                                   for sharing in ("shared", "per_rank")]), f"job {hosts}")
    assert run.returncode == 0, run.stderr
    assert (files.skampi.folder / "out.jsonl").read_text().count('"written_by":"another node"') == 2
