"""A layer's timeout and --timeout end a run in which nothing moves, and no other."""
import layers
import pytest
from ci_builds import under_one_plain_build

STORED = "route:timeout=1,file=site,forward=store"


@under_one_plain_build
@pytest.mark.parametrize("layer, comm", [
    ("mpi:timeout=1", "MPI_COMM_WORLD"), (STORED, "comm2(0, 2)"),
    *(pytest.param(f"{name}:timeout=1", "MPI_COMM_WORLD", marks=pytest.mark.long)
      for name in ("tcp", "ucx", "ofi"))])
def test_a_message_may_take_longer_than_both_timeouts(skampi, build, layer, comm):
    """The link from rank 0 to 1 needs over three seconds for it. Meanwhile nothing comes to rank 2,
    and rank 3 of the route has no part at all."""
    layers.skip_unless_built(build, layer.split(":")[0])
    (skampi.folder / "site").write_text(
        "cluster a 0-1 over tcp\ncluster b 1-3 over shm\ngateways 1")
    run = skampi.on_hosts(layers.over([layer], ["Conform_chain(layer, 8mb, 1)"], comm),
                          "--timeout", 2, *layers.plugin(build), hosts="h1,h2,h2,h2",
                          bed=["--rate", "20mbit"])
    assert run.ok().points[0]["min_us"] > 3e6
