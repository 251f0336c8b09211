"""The shipped parameter files run to their ends."""
import pytest
from ci_builds import without_sanitizers
from launching import ROOT

pytestmark = without_sanitizers

NAMES = ["quick", "pt2pt", "collectives", "nonblocking", "overlap", "pairs", "acceptance", "osu",
         "imb"]


def assert_every_block_has_points(run, ranks):
    blocks = {record["block"] for record in run.ok().records if record["type"] == "block"}
    empty = blocks - {point["block"] for point in run.points}
    assert empty <= ({"Allreduce, while half the ranks load the network"} if ranks < 4 else set())
    assert "nothing was measured" not in run.stderr


@pytest.mark.parametrize("name", NAMES)
def test_small_sizes_with_validation(skampi, name):
    """With a brief precision in place of each file's own."""
    text = (ROOT / f"params/{name}.ski").read_text()
    (skampi.folder / "include").symlink_to(ROOT / "params/include")
    size = "link_bytes=1kb" if name == "pairs" else f"largest={'1kb' if name == 'overlap' else 16}"
    run = skampi(text.replace("set_time_per_point(", "set_time_per_point(0.001 * "), "-D", size,
                 "--validate")
    assert_every_block_has_points(run, 2)


@pytest.mark.long
@pytest.mark.parametrize("name", NAMES)
def test_as_shipped(skampi, name):
    assert_every_block_has_points(skampi(ROOT / f"params/{name}.ski", timeout=600), 2)


def test_every_pair_of_nodes_is_measured_once(skampi):
    if skampi.build.is_open_mpi:
        pytest.skip("only MPICH can be told to take each rank for a node")
    run = skampi(ROOT / "params/pairs.ski", "--only", "Latency*", ranks=3,
                 env={"MPIR_CVAR_NOLOCAL": 1}).ok()
    assert [host["ranks"] for host in run.records[0]["hosts"]] == [[0], [1], [2]]
    assert [(*point["loop"].values(), point["leader"]) for point in run.points] == [
        (0, 1, 0), (0, 2, 0), (1, 2, 1)]
