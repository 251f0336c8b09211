"""SKaMPI's own files, and the language's conformance cases."""
import csv
import os
import subprocess

import pytest
from ci_builds import once_per_mpi, under_one_plain_build, without_sanitizers
from launching import BRIEF, ROOT, SHARED, block, needs_shared, run_bounded

pytestmark = without_sanitizers

STOCK = SHARED / "skampi5"
CASES = ROOT / "tests" / "conformance"


def normalised(sko):
    return subprocess.run([CASES / "normalise"], input=sko, text=True, capture_output=True,
                          check=True, timeout=60).stdout


@under_one_plain_build
def test_conformance_cases_pass(build):
    cases = SHARED / "conformance" if SHARED.is_dir() else CASES
    yielding = "".join(f" -genv LD_PRELOAD {library}" for library in build.yielding())
    env = build.environment({"MPIRUN": build.mpirun + yielding, "YIELD_EVERY": 100})
    done = run_bounded([cases / "run", build.program], timeout=300, env=env)
    assert done.stdout.endswith(f"{len(list(cases.glob('*.ski')))} passed, 0 failed\n"), done.stdout


@needs_shared
@pytest.mark.alone
@pytest.mark.parametrize("name", ["skampi_pt2pt", "skampi_coll", "skampi_misc"])
def test_stock_file_gives_the_rows_that_skampi_gives(skampi, name):
    run = skampi(STOCK / "ski" / f"{name}.ski", timeout=120).ok()
    assert normalised(run.sko) == (STOCK / "expected" / f"{name}.txt").read_text()


@needs_shared
def test_procnames_names_each_rank(skampi):
    run = skampi(STOCK / "ski" / "procnames.ski").ok()
    assert run.printed(1)[0].startswith("# rank      1: ")


@needs_shared
@pytest.mark.alone
def test_stock_collectives_do_not_crawl_when_ranks_share_cores(skampi):
    if not skampi.build.is_open_mpi or skampi.build.sanitized:
        pytest.skip("MPICH never yields its core, so each call costs a scheduler slice")
    two_cores = set(sorted(os.sched_getaffinity(0))[:2])
    run = skampi(STOCK / "ski" / "skampi_coll.ski", ranks=4, bind=False, timeout=30,
                 preexec_fn=lambda: os.sched_setaffinity(0, two_cores)).ok()
    assert run.sko.count("# end result") == 57


def sample_calls(ranks):
    with open(SHARED / "spec" / "functions.tsv", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert len(rows) == 185
    return [row for row in rows if ranks in (int(row["min_ranks"]), 3)
            and ranks >= int(row["min_ranks"])]


@once_per_mpi
@needs_shared
@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_every_sample_call_of_the_catalogue_runs(skampi, ranks):
    rows = sample_calls(ranks)
    forms = {"helper": "{}", "iterator": "for i in {} do print i od",
             "measure": BRIEF + "measure MPI_COMM_WORLD : {}"}
    program = "info = info_create()\n" + "".join(
        block(forms[row["kind"]].format(row["example_call"]), row["name"]) for row in rows)
    run = skampi(program, ranks=ranks, timeout=200).ok()
    measured = [point["block"] for point in run.points if "time_us" in point]
    assert measured == [row["name"] for row in rows if row["kind"] == "measure"]
    assert run.sko.count("# end result") == len(rows)
