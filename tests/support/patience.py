"""For tests that read a real clock."""
import functools
import os
import time

import pytest

PAUSES = [0, 0, 1, 2, 4, 8]


def undisturbed(test):
    """Needs two cores. A shared machine can spoil every launch for some seconds, so the test gets
    further tries at growing distances; a fault of ours spoils them all."""
    @functools.wraps(test)
    def patient(**arguments):
        for seconds in PAUSES:
            try:
                return test(**arguments)
            except AssertionError:
                time.sleep(seconds)
        return test(**arguments)

    return pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")(patient)
