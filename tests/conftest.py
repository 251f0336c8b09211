"""A test that takes `build` or `skampi` runs once for each build that SKAMPI_BUILDS names."""
import os

import pytest
from guest import Guest
from launching import Build, Skampi

BUILDS = [Build(folder) for folder in os.environ.get("SKAMPI_BUILDS", "build").split()]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        mark = item.get_closest_marker("ci_builds")
        if (mark and "build" in item.fixturenames
                and set(mark.args) <= {build.name for build in BUILDS}
                and item.callspec.params["build"].name not in mark.args):
            item.add_marker(pytest.mark.long)


@pytest.fixture(scope="session", params=BUILDS, ids=lambda build: build.name)
def build(request, tmp_path_factory):
    return request.param.load(tmp_path_factory.mktemp(request.param.name))


@pytest.fixture
def skampi(build, tmp_path):
    return Skampi(build, tmp_path)


@pytest.fixture
def scripted(build):
    """The options that load tests/support/scripted.c."""
    return "--plugin", build.compile("tests/support/scripted.c")


@pytest.fixture(scope="session")
def booted_guest(request, tmp_path_factory):
    return Guest(request.session.items, tmp_path_factory.mktemp("guest"))


@pytest.fixture
def in_guest(booted_guest, job, build):
    """The outcome of a job on Soft-RoCE; see tests/support/guest.py."""
    return booted_guest.result(job, build)
