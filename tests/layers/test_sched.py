"""sched keeps the promises of skampi/link.h with every strategy, and schedules as it says."""
import layers
import pytest

LAYERS = ["sched:strategy=fifo(tcp)", "sched:strategy=aggregate(mpi)", "sched:strategy=split(shm)",
          "sched:strategy=fifo(shm+mpi)", "sched:strategy=aggregate(tcp+shm)",
          "sched:strategy=split(tcp+mpi+shm)", "sched(tcp:wait=block)",
          "sched:strategy=split(sched:strategy=fifo,packet=1kb(shm+tcp)+sched(mpi))"]


def test_two_ranks_conform(skampi, build):
    run = skampi(layers.suite(LAYERS, "4mb"), "--validate", *layers.plugin(build))
    layers.assert_conforms(run, LAYERS)
    assert "WARN" not in run.stdout + run.stderr
