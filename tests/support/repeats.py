"""Leaving to `make test-long` the cases that repeat what CI runs under another build or layout."""
import re

import pytest


def leave_out_repeats(items, folder, one_build_fixture, repeats):
    """A test with that fixture runs under one plain build. `repeats` maps a regular expression for
    the names of tests to one for the ids of their cases that are long too."""
    mine = [item for item in items if folder in item.path.parents]
    chosen = max((item.callspec.params["build"].name for item in mine), default="",
                 key=lambda name: ("asan" not in name, "mpich" in name))
    for item in mine:
        elsewhere = item.callspec.params["build"].name != chosen
        if (elsewhere and one_build_fixture in item.fixturenames) or any(
                re.search(test, item.originalname) and re.search(case, item.callspec.id)
                for test, case in repeats.items()):
            item.add_marker(pytest.mark.long)
