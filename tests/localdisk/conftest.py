from pathlib import Path

import pytest

from localdisk_bed import Bed, Layer
from repeats import leave_out_repeats

# Tests, and those of their cases that CI leaves to `make test-long`.
REPEATS = {
    "^(?!test_random_calls|test_cases_pass)": "asan",
    "placed_differently|test_random|cases_pass|ior_passes": "openmpi-striped",
    "memory_does_not_grow": "openmpi-|striped",
    "open_at_finalize": "striped",
    "a_lost_home|a_copy_in_and_out": "openmpi-",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    leave_out_repeats(items, Path(__file__).parent, "one_bed", REPEATS)


@pytest.fixture
def bed(build, tmp_path):
    return Bed(Layer(build), tmp_path)


@pytest.fixture
def one_bed(bed):
    """For what does not depend on the MPI library: under all builds but one, the test is long."""
    return bed


@pytest.fixture(params=["striped", "log"])
def layout(request, monkeypatch):
    monkeypatch.setenv("SKAMPI_LOCALDISK_LAYOUT", request.param)
    return request.param
