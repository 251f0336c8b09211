"""Topology files: where they are found, and what is said about each kind of mistake."""
import shutil

import layers
import pytest
from ci_builds import once_per_mpi, under_one_mpi, under_one_plain_build
from launching import BRIEF, ROOT, block, read_run

GOOD = "cluster a 0-1 over shm\n"
PROGRAM = BRIEF + layers.over(["route:file=site"], ["Link_Pingpong(layer, 8)"])

# The file, then the line, the message and the advice.
MISTAKES = [
    ("", 0, "names no cluster", "cluster NAME MEMBER"),
    (GOOD.encode("utf-16"), 0, "zero bytes", "UTF-8"),
    (GOOD + "#" * 65536, 0, "limit of 64 KiB", "ranges"),
    ("format 2\n" + GOOD, 1, "format 2 is unknown", "newer"),
    (GOOD + "format 1", 2, "no format line", "at the top"),
    ("# c\r\n\r\nclustre a 0", 3, "clustre is no statement", "begins with cluster"),
    ("cluster over tcp", 1, "has no name", "cluster NAME"),
    ("cluster 0-1 over tcp", 1, "0-1 is no name", "a letter"),
    (f"cluster {'a' * 64} 0", 1, "is no name", "63 bytes"),
    (GOOD + "network a 0 over tcp", 2, "named on line 1 already", "name of its own"),
    ("cluster a over tcp", 1, "no members", "MEMBER"),
    ("cluster a 0-1 tcp", 1, "tcp is no member", "earlier line"),
    ("cluster a 0..1", 1, "0..1 is no rank", "0-7"),
    ("cluster a 0-4294967297", 1, "is no rank", "999999"),
    ("cluster a 3-1", 1, "3-1 is empty", "lower rank first"),
    ("cluster a part(3/2)", 1, "is no part", "part(2/3)"),
    ("cluster a host(n[1-)", 1, "no host pattern", "[01-16,20]"),
    ("cluster a first(0-1", 1, "first(0-1 is no member", "first(...)"),
    ("cluster a 0-1 over", 1, "no layer follows", "over LAYER"),
    (f"cluster a 0-1 over {'x' * 256}", 1, "limit of 255", "shorten"),
    (GOOD + "network n a", 2, "names no layer", "over LAYER"),
    (GOOD + "network n gateways over tcp", 2, "no gateways have been named", "before this one"),
    (GOOD + "gateways 0 over tcp", 2, "take no layer", "network NAME gateways"),
    (GOOD + "nodes a over shm", 2, "takes no members", "nodes over LAYER"),
    (GOOD + "nodes over shm\n" * 2, 3, "second nodes line", "keep one"),
    (GOOD + "gateways 0\n" * 64, 65, "limit of 64 statements", "many members"),
    ("cluster a 0-1024 over tcp\ngateways a", 2, "limit of 1024", "first(host"),
    (GOOD + "network n a over tcpp", 2, "no layer called tcpp", "tcp"),
    ("cluster a all over tcp:wait=long", 1, "one of poll|block", "spin"),
    ("cluster a all over route:file=site", 1, "limit of 8", ""),
    ("cluster a 0 2 over tcp", 0, "rank 1 is in no cluster", "add it"),
    (GOOD + "cluster b 1-2 over tcp", 2, "rank 1 is in cluster a already", "only a gateway"),
    (GOOD + "cluster b 1\ngateways 1", 2, "belong to earlier clusters", "network"),
    ("cluster a 0-1", 1, "no path leads from rank 0 in a to rank 1 in a", "over LAYER"),
    (GOOD + "cluster b 2\nnetwork n 1 2 over tcp", 2, "rank 0 in a to rank 2 in b", "gateways"),
    ("cluster a host(a*)\ncluster b host(b*)", 2, "no path leads from a to b", "add a network"),
]


def assert_blames(run, line, message, advice):
    error, _, hint = run.stderr.partition("hint: ")
    assert run.returncode == 13 and run.stderr.count(": error: ") == 1, run.stderr
    assert (f" site:{line}: " if line else " site: ") in error, run.stderr
    assert message in error and advice in hint, run.stderr


@under_one_mpi
def test_each_mistake_is_explained_without_a_launcher(skampi):
    for text, *expected in MISTAKES:
        (skampi.folder / "site").write_bytes(text if isinstance(text, bytes) else text.encode())
        assert_blames(skampi.command("-n", "-i", skampi.save(PROGRAM), ranks=0), *expected)


@pytest.mark.parametrize("layer, message", [
    ("route", "needs a topology"), ("route:file=absent", "cannot read absent: No such file"),
    ("route:file=.", "Is a directory")])
@under_one_mpi
def test_a_file_must_be_named_and_readable(skampi, layer, message):
    program = layers.over([layer], ["Link_Barrier(layer)"])
    done = skampi.command("-n", "-i", skampi.save(program), ranks=0)
    assert done.returncode == 13 and message in done.stderr


@pytest.mark.parametrize("text, line, message, advice", [
    ("cluster a host(*)\ncluster b host(no-such-host)", 2, "matches no host", "correct"),
    pytest.param("cluster a 0-2 over tcp", 1, "more ranks than this job's 2", "start more",
                 marks=pytest.mark.long),
    pytest.param("cluster a first(host(*))\ncluster b last(all)", 2, "no path", "gateways",
                 marks=pytest.mark.long)])
@once_per_mpi
def test_what_only_the_job_reveals_comes_before_measuring(skampi, text, line, message, advice):
    (skampi.folder / "site").write_text(text)
    run = skampi(block("measure MPI_COMM_WORLD : Barrier()") + PROGRAM)
    assert_blames(run, line, message, advice)
    assert not (skampi.folder / "out.sko").exists()


@under_one_mpi
def test_a_function_rejects_a_wrong_topology_on_every_rank(skampi):
    (skampi.folder / "site").write_text("cluster a 0")
    assert_blames(skampi('c = comm_cluster("route:file=site")'), 0, "is in no cluster", "add it")


@under_one_mpi
def test_a_file_as_an_editor_saves_it_is_found_beside_the_parameter_file(skampi):
    folder = skampi.folder / "données"
    folder.mkdir()
    (folder / "run.ski").write_text(PROGRAM)
    (folder / "site").write_bytes("\ufeffcluster\tBordeaux 0 # côté\r\ncluster Besançon\t1\r\n"
                                  "network réseau Bordeaux, Besançon over tcp\t".encode())
    point, = skampi(folder / "run.ski").ok().points
    assert point["notes"]["route"] == "0 (réseau) 1"


@pytest.mark.parametrize("ranks", [2, 3] + [pytest.param(n, marks=pytest.mark.long)
                                            for n in (4, 5, 8)])
@under_one_plain_build
def test_the_shipped_file_finds_its_topology_wherever_it_is_installed(skampi, build, ranks):
    prefix = skampi.folder / "prefix"
    shutil.copytree(ROOT / "params", prefix / "share/skampi/params")
    shutil.copytree(build.folder / "bin", prefix / "bin")
    done = build.launch([prefix / "bin/skampi", "-i", "cluster_of_clusters", "-o", "out.sko",
                         "--validate", "-D", "largest=16", "-D", "seconds=0.0001"],
                        ranks=ranks, cwd=skampi.folder)
    run = read_run(done, skampi.folder / "out.sko").ok()
    assert len({point["block"] for point in run.points if point["status"] != "skipped"}) == (
        5 if ranks > 2 else 4)
    relayed = [point["metrics"]["route_relayed_bytes"] for point in run.points
               if point["block"] == "Ping-pong from end to end"]
    assert relayed and all(bool(count) == (ranks > 2) for count in relayed)
