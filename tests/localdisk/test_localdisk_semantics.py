"""The layer behaves as MPI-IO does, in both layouts."""
import re
import shutil

import pytest

from launching import ROOT
from localdisk_bed import output_of


def test_random_calls_give_the_same_bytes_as_the_mpi_librarys_own_io(bed, layout):
    bed.passes("localdisk_random", 1 if layout == "log" else 4, 3, "ordinary", "all")


def test_random_calls_with_ranks_that_share_a_folder(one_bed, layout):
    one_bed.env["SKAMPI_LOCALDISK_DIR"] = one_bed.folder(0)
    one_bed.passes("localdisk_random", 21, 3, "ordinary", "all")


def test_random_collective_calls_work_without_threads(bed, layout):
    bed.env["SKAMPI_LOCALDISK_THREADS"] = "0"
    bed.passes("localdisk_random", 31, 3, "ordinary", "collective")


@pytest.mark.long
@pytest.mark.parametrize("ranks,seeds", [(1, 40), (2, 20), (3, 2)])
def test_many_more_random_calls(bed, layout, ranks, seeds):
    bed.passes("localdisk_random", 1000 * ranks, seeds, "ordinary", "all", ranks=ranks)


CASES = ["grow_from_self", "race_to_create", "ends_and_holes", "odd_memory_types",
         "shared_pointer_hands_out_each_place_once", "atomic_writes_do_not_mix",
         "a_barrier_orders_writes", "threads_share_a_handle", "misuse"]


def test_cases_pass_and_leave_nothing_behind(bed, layout):
    bed.env["SKAMPI_LOCALDISK_STRIPE_SIZE"] = "10000"
    bed.passes("localdisk_cases", ",".join(CASES))
    assert bed.stored() == []


def test_independent_access_without_threads_is_refused_with_the_reason(bed):
    bed.env["SKAMPI_LOCALDISK_THREADS"] = "0"
    output = bed.passes("localdisk_cases", "independent_access_is_refused")
    assert output.count("needs MPI_THREAD_MULTIPLE") == 2


def test_one_rank_of_a_later_job_reads_and_deletes_all_nodes_pieces(one_bed, layout):
    one_bed.passes("localdisk_cases", "write_blocks", 1500000, 2)
    assert all(any(one_bed.folder(rank).iterdir()) for rank in (0, 1))
    one_bed.passes("localdisk_cases", "read_and_delete_alone", 6000000)
    assert one_bed.stored() == []


@pytest.mark.parametrize("case", ["never_close", "close_in_finalize"])
def test_a_file_that_is_open_at_finalize_keeps_its_data(bed, layout, case):
    bed.passes("localdisk_cases", case, 3000000)
    assert bed.passes("localdisk_cases", "read_whole", 6000000).count("read every byte") == 2


def growth_mib(bed, *case):
    if bed.build.sanitized:
        pytest.skip("the sanitizer holds on to freed memory")
    output = bed.passes("localdisk_cases", *case)
    return max(int(kib) for kib in re.findall(r"grew by (\d+) KiB", output)) / 1024


@pytest.mark.parametrize("extents", [400000, pytest.param(1500000, marks=pytest.mark.long)])
def test_memory_does_not_grow_with_the_number_of_extents(bed, layout, extents):
    # Holding both ranks' extents would take 64 MB at the smaller number.
    assert growth_mib(bed, "many_extents", extents) < 40


@pytest.mark.long
def test_one_call_moves_more_than_2_gib_in_bounded_memory(bed, layout):
    assert growth_mib(bed, "huge_transfer") < 40


def symbols(*arguments):
    listing = output_of("nm", "--defined-only", "--extern-only", *arguments)
    return set(re.findall(r"^\w+ \w (\w+)", listing, re.MULTILINE))


def test_every_file_routine_of_the_library_is_wrapped(bed):
    header = output_of(bed.build.mpicc, "-E", "-x", "c", "-include", "mpi.h", "/dev/null")
    declared = set(re.findall(r"\b(MPI_File_[a-z_0-9]+) *\(", header))
    served_by_the_dummy = {name for name in declared
                           if re.search("errhandler|c2f|f2c|f08|toint|fromint", name)}
    assert "MPI_File_write_at" in declared
    assert declared - served_by_the_dummy - symbols("-D", bed.layer.library) == set()


def test_the_core_keeps_to_its_prefix(bed):
    defined = symbols(*bed.layer.core_objects)
    assert {name.split("_")[0] for name in defined if not name.startswith("__")} == {"localdisk"}


@pytest.mark.long
def test_the_layer_builds_without_the_rest(one_bed):
    alone = shutil.copytree(ROOT / "io/localdisk", one_bed.work / "alone")
    output_of("make", "-j2", "-C", alone, f"MPICC={one_bed.build.mpicc}", "BUILD=built",
              "CFLAGS=-Werror")
    assert "MPI_File_open" in symbols("-D", alone / "built/lib/libskampi-localdisk.so")


def test_linking_the_library_does_what_preloading_does(bed):
    bed.passes("localdisk_linked", preload=False)
    assert [path.read_text() for path in bed.folder(0).glob("*/*-stripe-*.data")] == ["ab"]


def test_dropping_the_cache_reports_what_the_kernel_still_holds(one_bed, layout):
    output = one_bed.passes("localdisk_core", preload=False)
    files = [path for path in one_bed.stored() if path.is_file()]
    resident = output_of("fincore", "--bytes", "--noheadings", "--output", "RES", *files)
    kind = output_of("stat", "-f", "-c", "%T", files[0]).strip()
    if kind == "tmpfs":
        assert f"cached {sum(path.stat().st_size for path in files)}\n" in output
    else:
        assert "cached 0\n" in output and set(resident.split()) == {"0"}


def test_discarding_removes_every_piece(one_bed, layout):
    one_bed.passes("localdisk_core", "discard", preload=False)
    assert one_bed.stored() == []


def mpi_library_of(program):
    return re.findall(r"libmpi(?:ch)?\.so\S* => (\S+)", output_of("ldd", program))


@pytest.mark.skipif(not shutil.which("ior"), reason="ior is not on PATH")
@pytest.mark.parametrize("options", [[], ["-c"], ["-F"]], ids=["independent", "collective", "own"])
def test_ior_passes_its_write_and_read_checks(bed, layout, options):
    ior = shutil.which("ior")
    if mpi_library_of(ior) != mpi_library_of(bed.build.program) or bed.build.sanitized:
        pytest.skip("ior was not built like this build")
    run = bed.run(ior, *"-a MPIIO -o localdisk:f -w -W -r -R -C -s 3".split(), *options)
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"^read +\d", run.stdout, re.MULTILINE)
    assert not re.search("warning|error", run.stdout + run.stderr, re.IGNORECASE)
    assert bed.stored() == []
