"""The layers on UCX and on libfabric: over shared memory, TCP and Soft-RoCE."""
import re

import guest
import layers
import pytest
from launching import BRIEF, block

long, ci_builds = pytest.mark.long, pytest.mark.ci_builds

# What each must say that it used. Nothing here may name an interface but loopback.
SERVED = {
    "ucx": ("ucx_transports", r"(\w+/memory ?)+"),
    "ucx:transports=tcp": ("ucx_transports", "tcp/lo"),
    "ofi": ("ofi_provider", "shm"),
    "ofi:provider=tcp": ("ofi_domain", "lo"),
}
LAYERS = list(SERVED)
ON_ROCE = ["ucx:transports=rc", "ofi:provider=verbs"]
PINGPONG = ["Link_Pingpong(layer, 8)"]


@pytest.fixture(autouse=True)
def both_are_built(build):
    for name in "ucx", "ofi":
        if not (build.folder / f"lib/skampi/{name}.so").exists():
            pytest.skip(f"{name} is left out of this build")


def notes_of(run, layer):
    return next(point["notes"] for point in run.points if point["block"] == layer)


def assert_silent(run):
    assert run.stdout == "" and not re.search("UCX|libfabric", run.stderr)


@ci_builds("openmpi", "mpich-asan")
def test_two_ranks_conform_silently_and_say_what_served(skampi, build):
    run = skampi(layers.suite(LAYERS), "--validate", *layers.plugin(build))
    layers.assert_conforms(run, LAYERS)
    assert_silent(run)
    for layer, (note, pattern) in SERVED.items():
        assert re.fullmatch(pattern, notes_of(run, layer)[note])
        assert "ucx_warning" not in notes_of(run, layer)


@pytest.mark.parametrize("names, ranks, comm, seeds", [
    pytest.param(LAYERS, 4, "comm_from_to(1, 4)", [1], marks=ci_builds("mpich")),
    pytest.param([*LAYERS, "ucx:transports=posix", "ucx:device=lo", "ofi:if=lo"], 5,
                 "MPI_COMM_WORLD", range(1, 6), marks=long)])
def test_several_ranks_conform(skampi, build, names, ranks, comm, seeds):
    run = skampi(layers.suite(names, "300kb", seeds, comm), "--validate", *layers.plugin(build),
                 ranks=ranks, timeout=200)
    layers.assert_conforms(run, names)
    assert_silent(run)


@long
def test_hosts_are_joined_by_their_link(skampi, build):
    names = ["ucx", "ofi"]
    run = skampi.on_hosts(layers.suite(names, "1mb") + layers.over(["ofi:provider=shm"], PINGPONG),
                          "--validate", *layers.plugin(build))
    layers.assert_conforms(run, names)
    assert "tcp/eth0" in notes_of(run, "ucx")["ucx_transports"]
    assert notes_of(run, "ofi")["ofi_domain"] == "eth0"
    assert [each["path"] for each in run.records if each["type"] == "block"][:2] == ["eth0"] * 2
    assert run.points[-1]["status"] == "skipped"


# A killed rank would leave the file of libfabric's shm provider behind.
MISHAPS = [(name, layer) for name in ("Peer_stops", "Peer_dies", "Peer_overflows")
           for layer in LAYERS if (name, layer) != ("Peer_dies", "ofi")]
SAMPLE = {("Peer_stops", "ucx:transports=tcp"): ci_builds("mpich-asan"),
          ("Peer_stops", "ofi"): ci_builds("mpich"),
          ("Peer_dies", "ucx"): ci_builds("openmpi"),
          ("Peer_dies", "ofi:provider=tcp"): ci_builds("mpich"),
          ("Peer_overflows", "ucx"): ci_builds("mpich-asan"),
          ("Peer_overflows", "ofi"): ci_builds("mpich-asan")}


@pytest.mark.parametrize("name, layer", [
    pytest.param(*case, marks=SAMPLE.get(case, long)) for case in MISHAPS])
def test_a_failing_peer_ends_the_run(skampi, build, name, layer):
    run = skampi(layers.mishap(name, layer), *layers.plugin(build))
    layers.assert_survives(run, name)
    assert ("met a receive of 32" in run.stderr) == (name == "Peer_overflows")


@ci_builds("openmpi", "mpich-asan")
def test_what_is_lacking_is_skipped_and_signals_and_munmap_stay(skampi, build):
    lacking = {"ucx:transports=nosuch": "nosuch", "ucx:device=nosuch": "nosuch",
               "ucx:transports=self": "no way from rank 0 to rank 1",
               "ofi:provider=nosuch": "no provider nosuch",
               "ofi:provider=tcp,domain=nosuch": "no provider tcp that joins",
               "ofi:provider=tcp,if=nosuch": "no interface nosuch"}
    names = [*lacking, "ucx"]
    footprint = block("print(footprint())")
    run = skampi(BRIEF + footprint + layers.over(names, PINGPONG) + footprint,
                 "--plugin", build.compile("tests/layers/footprint.c"),
                 env={"UCX_TLS": "posix,self"}).ok()
    assert [point["status"] == "skipped" for point in run.points] == [True] * len(lacking) + [False]
    for point, reason in zip(run.points, lacking.values()):
        assert reason in point["reason"]
    assert run.stdout == ""
    assert "cma/memory" in notes_of(run, "ucx")["ucx_transports"]  # UCX_TLS steers only MPI
    before, after = run.printed(1)  # rank 0 loads the libraries while it checks the file
    assert before == after


def on_roce(layer, largest, **more):
    quiet_mpi = {"UCX_WARN_UNUSED_ENV_VARS": "n"}  # it has no use for the guest's settings
    return guest.Job(layers.suite([layer], largest), ["--validate"], env=quiet_mpi, **more)


def assert_conforms_on_roce(run, least_bytes):
    (layer,) = {point["block"] for point in run.ok().points}
    layers.assert_conforms(run, [layer])
    notes = notes_of(run, layer)
    assert "rc_verbs/rxe0" in notes.get("ucx_transports", "") or (
        "verbs" in notes["ofi_provider"] and notes["ofi_domain"] == "rxe0")
    assert run.packets > least_bytes / 4096  # the largest MTU
    assert run.stdout == ""


@guest.jobs(ucx=on_roce(ON_ROCE[0], "300kb", only="mpich"),
            ofi=on_roce(ON_ROCE[1], "300kb", only="openmpi"))
def test_soft_roce_conforms(in_guest):
    assert_conforms_on_roce(in_guest, 3 << 20)


@long
@guest.jobs(**{f"{layer[:3]}-{ranks}": on_roce(layer, largest, ranks=ranks, timeout=600)
               for layer in ON_ROCE for ranks, largest in [(2, "64mb"), (3, "300kb")]})
def test_soft_roce_conforms_at_length(in_guest, job):
    assert_conforms_on_roce(in_guest, 64 << 20 if job.ranks == 2 else 3 << 20)


@long
@guest.jobs(**{f"{name}-{layer[:3]}": guest.Job(layers.mishap(name, layer).replace("=1", "=9"))
               for name in ("Peer_stops", "Peer_dies", "Peer_overflows") for layer in ON_ROCE})
def test_a_failing_peer_ends_the_run_on_soft_roce(in_guest, job):
    layers.assert_survives(in_guest, re.search(r"Peer_\w+", job.program)[0])


@long
@guest.jobs(**{layer[:3]: guest.Job(BRIEF + layers.over([layer], ["Link_Register(layer, 400mb)"]),
                                    before="ulimit -l 300000",
                                    prefix="setpriv --bounding-set -ipc_lock")
               for layer in ON_ROCE})
def test_a_failed_registration_names_the_limit(in_guest):
    assert in_guest.returncode == 22 and in_guest.stderr.count(": error: ") == 1
    assert "cannot register" in in_guest.stderr and "ulimit -l" in in_guest.stderr


def test_messages_beyond_the_largest_go_in_pieces(skampi, build):
    layers.skip_unless_built(skampi.build, "ofi")
    names = ["ofi:piece=4kb", "ofi:provider=tcp,piece=16kb"]
    run = skampi(layers.suite(names, "300kb", seeds=(1, 2)), "--validate", *layers.plugin(build))
    layers.assert_conforms(run, names)
