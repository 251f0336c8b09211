from pathlib import Path

import pytest
from io_cases import Files
from repeats import leave_out_repeats

# Tests, and those of their cases that CI leaves to `make test-long`.
REPEATS = {
    "every_combination": "openmpi-default",
    "every_pattern_and_code|a_full_disk": "openmpi-romio",
    "47_sample_calls|helpers_keep|io_option|a_signal": "asan",
    "failed_or_short_call|nothing_is_skipped": "^(openmpi|mpich)-(?!asan)",
    "a_job_that_dies": "^mpich-(?!asan)",
}


@pytest.fixture
def files(skampi):
    return Files(skampi)


@pytest.fixture(params=["default", "romio"])
def each_io(request, skampi):
    """Under OMPIO, Open MPI's ROMIO and MPICH's."""
    if request.param == "romio" and not skampi.build.is_open_mpi:
        pytest.skip("ROMIO is this library's default")
    return Files(skampi, ["--io", "romio"] if request.param == "romio" else [])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    leave_out_repeats(items, Path(__file__).parent, "one_build", REPEATS)


@pytest.fixture
def one_build(files):
    """For what does not depend on the MPI library: under all builds but one, the test is long."""
    return files
