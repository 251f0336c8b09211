"""verbs, rsocket and --fabric roce, on Soft-RoCE in the guest. A launch there takes seconds, so
one holds many blocks, and most mishaps are left to the long tests."""
from pathlib import Path

import guest
import layers
import pytest
from guest import Job
from launching import BRIEF, ROOT, block, run_bounded

SEND, WRITE, READ, UD = (f"verbs:op={op}" for op in ("send", "write", "read", "ud"))
LAYERS = [SEND, WRITE, READ, UD, "rsocket"]
CRAMPED = [f"{layer},depth=4,signal=3,inline=0,eager=64" for layer in LAYERS[:4]]
CRAMPED += ["rsocket:wait=block,if=dummy0"]
MTU = 1024
PORT = "rxe0:1"


@pytest.fixture(autouse=True)
def drivers(skampi):
    layers.skip_unless_built(skampi.build, "verbs")
    layers.skip_unless_built(skampi.build, "rsocket")


def validated(program, **options):
    return Job(program, ["--validate"], only="mpich", **options)


def conformance(names, largest, more="", seeds=(1,), **options):
    made = validated(layers.suite(names, largest, seeds) + more, **options)
    made.layers = names
    return made


def points_of(run, name):
    return [point for point in run.ok().points if point["block"] == name]


def assert_conforms_on_the_device(run, names):
    layers.assert_conforms(run, names)
    # A guest that stalls during a probe leaves that layer's path open.
    assert {point.get("path") for point in run.points} - {None, "unknown"} == {PORT}
    assert run.packets > len(names) * (4 << 20) / MTU  # each layer's probe alone


def calls(name, *measures):
    return block("\n".join(f"measure MPI_COMM_WORLD : {call}" for call in measures), name)


TUNED = "verbs:device=rxe0:1,gid=0,inline=4096,signal=1,eager=512"
WITHOUT_WRITES = conformance(
    [SEND, READ, UD, "rsocket"], "70kb",
    calls("plain", *(f'Link_Stream("{SEND}", {size}, 64)' for size in (220, 221, 5000)))
    + calls("tuned", f'Link_Stream("{TUNED}", 221, 64)')
    + calls("lacking", *(f'Link_Barrier("{layer}")' for layer in [
        "verbs:device=mlx5_9", "verbs:device=rxe0:2", "verbs:device=rxe0,gid=9",
        "rsocket:if=lo"])))
ONLY_WRITES = conformance([WRITE], "1mb")


@guest.jobs(others=WITHOUT_WRITES, write=ONLY_WRITES)
def test_two_ranks_conform(in_guest, job):
    assert_conforms_on_the_device(in_guest, job.layers)


@guest.jobs(write=ONLY_WRITES)
def test_op_write_sends_nothing(in_guest):
    assert in_guest.ok().counters["rdma_sends"] == 0 < in_guest.counters["rdma_recvs"]


@guest.jobs(others=WITHOUT_WRITES)
def test_sends_are_inline_signalled_and_granted_as_asked(in_guest):
    def share(point, counter):
        return point["metrics"][counter] / point["metrics"]["verbs_requests"]

    fitting, too_long, large = points_of(in_guest, "plain")
    tuned, = points_of(in_guest, "tuned")
    assert share(fitting, "verbs_inline_requests") > 0.9 > 0.1 > share(too_long,
                                                                       "verbs_inline_requests")
    assert share(fitting, "verbs_signalled_requests") < 0.05
    assert large["metrics"]["verbs_handshakes"] == 0
    assert share(tuned, "verbs_inline_requests") > 0.9
    assert share(tuned, "verbs_signalled_requests") == 1
    assert 221 <= int(tuned["notes"]["inline_bytes"]) < 4096  # the device's limit
    assert (fitting["notes"]["address"], tuned["notes"]["address"]) == ("GID 1", "GID 0")


@guest.jobs(others=WITHOUT_WRITES)
def test_what_the_host_lacks_is_skipped_by_name(in_guest):
    endings = ["called mlx5_9", "called rxe0:2", "has no GID 9", "lo belongs to no RDMA device"]
    for point, ending in zip(points_of(in_guest, "lacking"), endings, strict=True):
        assert point["status"] == "skipped" and point["reason"].endswith(ending)


@pytest.mark.skipif(Path("/dev/infiniband").exists(), reason="this machine has RDMA")
def test_without_a_device_points_are_skipped(skampi):
    run = skampi(BRIEF + layers.over([*LAYERS, "tcp"], ["Link_Pingpong(layer, 8)"])).ok()
    assert [point["status"] == "skipped" for point in run.points] == [True] * len(LAYERS) + [False]
    assert all("this host has no" in point["reason"] for point in run.points[:-1])


@pytest.mark.long
@guest.jobs(cramped=conformance(CRAMPED, "100kb", seeds=(2, 3), ranks=3, timeout=600),
            **{name: conformance([name], "64mb", timeout=600) for name in LAYERS})
def test_many_ranks_short_queues_and_large_messages_conform(in_guest, job):
    assert_conforms_on_the_device(in_guest, job.layers)


@pytest.mark.long
@guest.jobs(five=validated(BRIEF + layers.over(["rsocket", UD], ["Link_Alltoall(layer, 8)"]),
                           ranks=5, timeout=300))
def test_rsocket_with_four_peers_needs_a_sound_library(in_guest):
    rsocket, ud = in_guest.ok().points
    old = any(int(path.name.split(".")[4]) < 53
              for path in Path("/usr/lib").glob("*/librdmacm.so.1.*.*"))
    assert ("is unsafe with over 3 peers" in rsocket.get("reason", "")) == old
    assert ud["validated"]


# Each rank sees one of two devices, at the ends of a cable that loses packets.
LOSSY = dict(
    before="""sysctl -qw net.ipv6.conf.default.accept_dad=0
        ip link add end0 up type veth peer name end1; ip link set end1 up
        for n in 0 1; do
            tc qdisc add dev end$n root netem loss 1%; rdma link add lossy$n type rxe netdev end$n
        done""",
    wrapper=["unshare", "--mount", "sh", "-ec", """rank=${PMI_RANK-$OMPI_COMM_WORLD_RANK}
        name=$(ls /sys/class/infiniband_verbs | grep uverbs | tail -n $((2 - rank)) | head -n 1)
        mount -t tmpfs tmpfs /dev/infiniband
        mknod /dev/infiniband/$name c $(tr : ' ' </sys/class/infiniband_verbs/$name/dev)
        exec "$@" """, "sh"],
    after="""tc -s qdisc show dev end0
        rdma link delete lossy0; rdma link delete lossy1; ip link delete end0""")


@guest.jobs(ud=validated(BRIEF + layers.over([UD], [
    "Conform_both_ways(layer, 8kb, 1)", "Link_Stream(layer, 70000, 8)"]), **LOSSY))
def test_lost_datagrams_are_sent_again_and_counted(in_guest):
    assert "dropped 0," not in in_guest.ok().stdout and "dropped" in in_guest.stdout
    assert [point["status"] != "skipped" for point in in_guest.points] == [True, True]
    assert sum(point["metrics"]["verbs_resent_datagrams"] for point in in_guest.points) > 0


def mishaps(cases):
    made = {f"{name}-{layer}": validated(layers.mishap(name, layer)) for name, layer in cases}
    for key, one in made.items():
        one.mishap = key.split("-")[0]
    return guest.jobs(**made)


SAMPLE = [("Peer_dies", SEND), ("Peer_stops", "rsocket:wait=block")]


@mishaps(SAMPLE)
def test_a_failing_peer_ends_the_run(in_guest, job):
    layers.assert_survives(in_guest, job.mishap)


@pytest.mark.long
@mishaps((name, layer) for name in ("Peer_stops", "Peer_overflows", "Peer_dies")
         for layer in LAYERS if (name, layer) not in SAMPLE)
def test_every_failing_peer_ends_the_run(in_guest, job):
    layers.assert_survives(in_guest, job.mishap)


def with_little_locked_memory(layer, kib):
    return validated(BRIEF + layers.over([layer], ["Link_Pingpong(layer, 8mb)"]),
                     before=f"ulimit -l {kib}", prefix="setpriv --bounding-set -ipc_lock")


@pytest.mark.parametrize("job", [
    pytest.param(with_little_locked_memory(SEND, 4096), id="verbs"),
    pytest.param(with_little_locked_memory("rsocket:timeout=3", 64), id="rsocket",
                 marks=pytest.mark.long)])
def test_a_failed_registration_names_the_limit(in_guest):
    assert in_guest.returncode == 22 and in_guest.stderr.count(": error: ") == 1
    assert "ulimit -l" in in_guest.stderr


def over_roce(only="", **env):
    return Job(BRIEF + calls("b", "Pingpong_Send_Recv(70000, MPI_BYTE, 1, 1)",
                             'Link_Pingpong("mpi", 8)'),
               ["--fabric", "roce", "--validate"], env={**guest.ANY_NETWORK, **env}, only=only)


@guest.jobs(roce=over_roce())
def test_fabric_roce_puts_mpi_on_the_device(in_guest):
    assert [point["path"] for point in in_guest.ok().points] == [PORT, PORT]
    assert in_guest.packets > 2 * (4 << 20) / MTU


# Open MPI's own transports, and those of MPICH's UCX.
@pytest.mark.parametrize("job", [
    pytest.param(over_roce("mpich", OMPI_MCA_pml="ob1", UCX_TLS="posix,self"), id="shm"),
    pytest.param(over_roce(OMPI_MCA_pml="ob1", OMPI_MCA_btl="self,tcp", UCX_TLS="tcp,self",
                           UCX_NET_DEVICES="dummy0"), id="tcp", marks=pytest.mark.long)])
def test_a_users_setting_that_leaves_the_fabric_is_an_error(in_guest):
    assert in_guest.returncode == 22 and in_guest.packets < 1000
    assert "--fabric roce was asked for" in in_guest.stderr
    assert "your own setting was kept" in in_guest.stderr
    assert PORT not in [point.get("path") for point in in_guest.points]


def test_the_guest_says_what_it_lacks(tmp_path):
    (tmp_path / "apt-cache").symlink_to("/bin/true")
    done = run_bounded([ROOT / "scripts/testbeds/guest", "true"], cwd=tmp_path, env={
        "PATH": f"{tmp_path}:/usr/bin:/bin", "SKAMPI_GUEST_CACHE": tmp_path / "cache"})
    assert done.returncode == 77 and done.stderr.startswith("guest: ")
