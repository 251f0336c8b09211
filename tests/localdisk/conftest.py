from pathlib import Path

import pytest

from localdisk_bed import Bed, Layer
from repeats import leave_out_repeats

REPEATS = {
    "^(?!test_random_calls)": "asan",
    "placed_differently|test_random|ior_passes": "openmpi-striped",
    "case_passes": "openmpi-(?!log-(misuse|odd_memory_types|threads_share))",
    "damage_is_an_error": "-log-(?!flipped bit|last byte cut|data removed)",
    "memory_does_not_grow": "openmpi-|striped",
    "open_at_finalize": "striped",
    "a_lost_home|a_copy_in_and_out": "openmpi-",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    leave_out_repeats(items, Path(__file__).parent, "one_bed", REPEATS)


@pytest.fixture(scope="session")
def layer(build):
    if not hasattr(build, "layer"):
        build.layer = Layer(build)
    return build.layer


@pytest.fixture
def bed(layer, tmp_path):
    return Bed(layer, tmp_path)


@pytest.fixture
def one_bed(bed):
    """For what does not depend on the MPI library: under all builds but one, the test is long."""
    return bed


@pytest.fixture(params=["striped", "log"])
def layout(request, monkeypatch):
    monkeypatch.setenv("SKAMPI_LOCALDISK_LAYOUT", request.param)
    return request.param
