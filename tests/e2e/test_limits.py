"""What would exhaust the node is skipped, and what would never end is refused, under a cap."""
import resource

import pytest
from ci_builds import under_one_mpi, under_one_plain_build
from launching import BRIEF, block

MIB = 1 << 20
ALLTOALL = BRIEF + "set_skampi_buffer(4096gb)" + block(
    "for n in [1mb, 40mb, 2mb] do measure MPI_COMM_WORLD : Alltoall(n, MPI_BYTE, n, MPI_BYTE) od")
SMALL_NODES = {
    "node": {"proc/meminfo": "MemTotal: 999999999 kB\nMemAvailable: 307200 kB\n"},
    "cgroup2": {"proc/self/cgroup": "0::/job/step\n", "sys/fs/cgroup/job/step/memory.max": "max\n",
                "sys/fs/cgroup/job/memory.max": f"{900 * MIB}\n",
                "sys/fs/cgroup/job/memory.current": f"{800 * MIB}\n",
                "sys/fs/cgroup/job/memory.stat":
                    f"anon 1\ninactive_file {50 * MIB}\nactive_file {150 * MIB}\n"},
    "cgroup1": {"proc/self/cgroup": "3:cpu:/\n2:memory:/job\n",
                "sys/fs/cgroup/memory/job/memory.limit_in_bytes": f"{400 * MIB}\n",
                "sys/fs/cgroup/memory/job/memory.usage_in_bytes": f"{100 * MIB}\n"},
}


def on_small_node(skampi, kind, program, *options):
    for name, text in SMALL_NODES[kind].items():
        (skampi.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (skampi.folder / name).write_text(text)
    return skampi('set_buffer_mode("reuse")' + program, *options, faults=["other_files"],
                  env={"FAULT_ROOT": skampi.folder}).ok()


@under_one_mpi
@pytest.mark.parametrize("kind", SMALL_NODES)
def test_point_that_fits_each_rank_but_not_their_node_is_skipped(skampi, kind):
    run = on_small_node(skampi, kind, ALLTOALL)
    assert [point["status"] == "skipped" for point in run.points] == [False, True, False]
    assert "312 MiB more memory on the node of rank 0, which can spare 240" in run.sko


@under_one_mpi
def test_memory_beside_the_buffer_counts_too(skampi):
    """The regions of each of these would fit."""
    as_bytes = "MPI_BYTE, MPI_BYTE, MPI_BYTE, 0x111"
    calls = ['Put_latency(50mb, "allocated", "flush")', 'Window_make(70mb, "shared")',
             "Pingpong_Bsend_Recv(25mb, MPI_BYTE, 0, 1)",
             'IO_read("posix", "per_rank", "contiguous", "independent", 70mb, 70mb)',
             f"MPI_IO_read_file(100mb, {as_bytes})",
             f"MPI_IO_read_separate(70mb, 70mb, 70mb, {as_bytes})",
             "Bcast(40kb, mpi_type_contiguous(1kb, MPI_BYTE), 0)"]
    run = on_small_node(skampi, "node", 'set_io_working_dir(".") set_skampi_buffer(1gb)' + "".join(
        block(f"measure MPI_COMM_WORLD : {call}") for call in calls), "--validate")
    assert ["more memory" in point.get("reason", "") for point in run.points] == [True] * len(calls)


@under_one_plain_build
def test_point_beyond_the_real_memory_is_skipped_untouched(skampi):
    settings = BRIEF + "set_skampi_buffer(16384gb) t = mpi_type_contiguous(1kb, MPI_BYTE)"
    run = skampi(settings + block(
        "for n in [1, 1gb, 2] do measure MPI_COMM_WORLD : Alltoall(n, t, n, t) od")).ok()
    assert [point["status"] == "skipped" for point in run.points] == [False, True, False]


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


ENDLESS = {
    "size": ("# " + "x" * 17 * MIB, 3, "limit of 16 MiB"),
    "brackets": ("x = " + "(" * 10**6, 4, "limit of 1000"),
    "operators": ("x = 1" + "+1" * 10**6, 4, "limit of 1000"),
    "statements": (block("if 1 then " * 10**5), 4, "limit of 1000"),
    "cycle": ('@include "test.ski"\n', 3, "test.ski"),
    "device": ('@include "/dev/zero"\n', 3, "/dev/zero"),
    "open loop": (block("for i = 1 to ... do od"), 13, "cannot end"),
    "long loop": (block("for i = 1 to 1000000gb do od"), 13, "20000000 steps"),
    "to and fro": (block("for i = 1 to 9 step 3 - 2 * i do od"), 13, "20000000 steps"),
}


@under_one_plain_build
@pytest.mark.parametrize("kind", ENDLESS)
def test_input_past_a_limit_is_refused_under_a_cap(skampi, build, kind):
    if build.sanitized:
        pytest.skip("the sanitizers need more address space than the cap allows")
    program, code, phrase = ENDLESS[kind]

    run = skampi(program, ranks=0, preexec_fn=capped)
    assert run.returncode == code and phrase in run.stderr and len(run.stderr) < 1000


@under_one_plain_build
def test_ten_thousand_blocks_run(skampi):
    run = skampi(BRIEF + "".join(f"v{i} = {i}" + block(f"print(v{i})", f"b{i}")
                                 for i in range(10000)), "--quiet").ok()
    assert run.printed(1) == [str(i) for i in range(10000)]
