"""The lint of the folders' order, on a copy of the tree with one planted fault."""

import shutil

import pytest
from launching import ROOT, run_bounded


@pytest.mark.parametrize("file, line, words", [
    ("skampi/engine/sync/start.c", '#include "engine/point/plan.h"', "comes later in the order"),
    ("skampi/engine/world/clock.c", "int a = trial_stop(0);", "uses skampi/engine/point/trial"),
    ("skampi/engine/point/point.c", '#include "engine/point/steps.h"', "a cycle"),
    ("drivers/udp/channel.c", '#include "sockets.h"', "a cycle"),
    ("skampi/run/session.h", "void free_name(struct point_name *name);", "naming.c defines"),
    ("scripts/sko/model/stats.py", "from sko.reading import record", "comes later in the order")])
def test_a_use_against_the_order_is_named(tmp_path, file, line, words):
    for folder in ("skampi", "drivers", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    with open(tmp_path / file, "a") as source:
        source.write(line + "\n")
    done = run_bounded([tmp_path / "scripts/check-layers"])
    assert done.returncode == 1 and words in done.stderr
