"""The files, read as the libraries read them; env.sh; and what is refused."""
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rule_sets import exported_by, install

from sko.libraries.finding import library_of
from sko.libraries.rules import ANY_SIZE, Choice, Rule
from sko.model.results import Block, Launch, Point, SkoError
from sko.tuning.search import grid

OWN = {"comm_type=intra": {"comm_size<8": {"algorithm=MPIR_few": {}},
                           "comm_size=any": {"algorithm=MPIR_many": {}}},
       "comm_type=inter": {"algorithm=MPIR_inter": {}}}
BCAST = Rule("Bcast", 4, 1024, 2047, Choice("binomial"))


def launch_of(library="Open MPI v5.0.8, package: Open MPI", **setup):
    return Launch("probe", setup={"MPI library": library, **setup})


@pytest.fixture(scope="module")
def mpich(tmp_path_factory):
    """A library with little in it but its trees and the names of four algorithms."""
    trees = [{"collective=bcast": OWN, "collective=allgather": OWN, "collective=gather": OWN},
             {"collective=bcast": {"composition=MPIDI_split": {}}}]
    launch = launch_of("MPICH Version: 4.0.2; MPICH Release date: Thu Apr 7")
    launch.library_path = tmp_path_factory.mktemp("mpich") / "libmpich.so"
    launch.library_path.write_text("\0".join([
        "\x7fELF", *map(json.dumps, trees), "algorithm=MPIR_Bcast_intra_binomial",
        "algorithm=MPIR_Allgather_intra_ring", "algorithm=MPIR_Allgather_intra_brucks",
        "algorithm=MPIR_Reduce_scatter_intra_pairwise", ""]))
    return library_of(launch)


def test_the_search_measures_mpich_only_where_a_rule_would_act(mpich):
    """Its pairwise Reduce_scatter keeps the default for unequal blocks, unless it is forced."""
    pairwise, spots = Choice("pairwise"), grid(["Reduce_scatter"], [3, 7], 1024, 65536)
    assert all(mpich.applies(*spot, pairwise) for spot in spots)
    assert not mpich.applies("Reduce_scatter", 3, 1024, pairwise)


def rule_lists(collective, algorithms):
    names = st.sampled_from(algorithms)

    @st.composite
    def lists(draw):
        rules = []
        for ranks in draw(st.sets(st.integers(2, 9), min_size=1, max_size=4)):
            edges = sorted(draw(st.sets(st.integers(0, 12), min_size=2)))
            rules += [Rule(collective, ranks, low, end - 1, Choice(draw(names)))
                      for index, (low, end) in enumerate(zip(edges, edges[1:]))
                      if index == 0 or draw(st.booleans())]
        return draw(st.permutations(rules))

    return lists()


def due(rules):
    return {(ranks, size): next((rule.choice.algorithm for rule in rules
                                 if rule.ranks == ranks and rule.low <= size <= rule.high), None)
            for ranks in range(1, 12) for size in range(14)}


def open_mpi_finds(text, heading, columns, ranks, size):
    """The last entry that is not above the value, or else the first."""
    words = iter(re.sub("#.*", "", text).split()[heading:])
    blocks = [(int(next(words)), [[next(words) for _ in range(columns)]
                                  for _ in range(int(next(words)))])
              for _ in range(int(next(words)))]
    assert next(words, None) is None and all(rows[0][0] == "0" for _, rows in blocks)
    rows = [rows for index, (least, rows) in enumerate(blocks) if least <= ranks or not index][-1]
    return [row[1] for row in rows if int(row[0]) <= size][-1]


def mpich_finds(tree, **call):
    for key, branch in tree.items():
        name, relation, value = re.fullmatch(r"(\w+)(<=|<|=)(.*)", key).groups()
        if name in ("algorithm", "composition"):
            return value.split("_")[-1]
        if value in ("any", call[name]) or relation != "=" and (
                call[name] < int(value) + (relation == "<=" or call.get("in_call", 0))):
            return mpich_finds(branch, **{**call, "in_call": call.get("in_call") or "msg" in name})
    return None


QUICK = settings(max_examples=15, deadline=None, derandomize=True, database=None)


@QUICK
@given(rule_lists("Reduce_scatter_block", ["basic_linear", "butterfly"]))
def test_open_mpi_finds_each_rule_and_elsewhere_its_default(rules):
    text = library_of(launch_of()).files(rules, Path("."))["tuned.rules"]
    numbers = {None: "0", "basic_linear": "1", "butterfly": "4"}
    for (ranks, size), algorithm in due(rules).items():
        assert open_mpi_finds(text, 2, 4, ranks, size * ranks) == numbers[algorithm]


@QUICK
@given(rule_lists("Bcast", ["binomial", "knomial"]))
def test_han_keeps_every_call_that_has_no_rule(rules):
    text = library_of(launch_of()).files(rules, Path("."))["han.rules"]
    for (ranks, size), algorithm in due(rules).items():
        assert open_mpi_finds(text, 4, 2, ranks, size) == ("tuned" if algorithm else "han")


@QUICK
@given(rules=rule_lists("Allgather", ["ring", "brucks"]))
def test_mpich_finds_each_rule_and_elsewhere_its_default(mpich, rules):
    rules.append(Rule("Allgather", 8, 13, 13, Choice("ring")))  # where "comm_size<8" can go wrong
    tree = json.loads(mpich.files(rules, Path("."))["collectives.json"])
    assert tree["collective=gather"] == OWN
    for (ranks, size), algorithm in due(rules).items():
        call = {"collective": "allgather", "comm_size": ranks, "total_msg_size": size * ranks}
        assert mpich_finds(tree, **call, comm_type="inter") == "inter"
        assert mpich_finds(tree, **call, comm_type="intra") == (
            algorithm or ("few" if ranks < 8 else "many"))


def test_mpich_is_offered_only_what_its_build_has(mpich):
    assert mpich.choices("Bcast", 4) == [Choice("binomial")]


def test_a_size_beyond_mpichs_int_gets_no_rule(mpich):
    assert mpich.applies("Allgather", 1024, 2 ** 21 - 1, Choice("ring"))
    assert not mpich.applies("Allgather", 1024, 2 ** 21, Choice("ring"))


@pytest.mark.parametrize("rule", [
    Rule("Allreduce", 4, 1024, 2047, Choice("ring")),
    Rule("Bcast", 4, 1024, 2047, Choice("pipeline", segment=8192)),
    Rule("Scatter", 4, 1024, ANY_SIZE, Choice("basic_linear")),
    Rule("Alltoall", 4, 1024, 2047, Choice("two_proc")), BCAST._replace(low=2047)], ids=str)
def test_an_unsafe_or_overlapping_rule_is_never_written(rule):
    with pytest.raises(ValueError):
        library_of(launch_of(), valid_handles=True).files([BCAST, rule], Path("."))


def test_collectives_that_would_crash_on_a_null_handle_need_the_users_word():
    library = library_of(launch_of())
    assert "Allgather" not in library.collectives
    assert "--valid-handles" in library.left_out["Allgather"]


def test_env_sh_sets_nothing_for_the_defaults(mpich, tmp_path):
    assert install(mpich, [], tmp_path) == {}
    assert [path.name for path in tmp_path.iterdir()] == ["env.sh"]


def test_env_sh_keeps_any_path_intact_and_sets_nothing_once_a_file_is_gone(mpich, tmp_path):
    folder = tmp_path / "é 'a' \"$(touch b)\" `c` \\n *"
    mpich.check_folder(folder)
    assert install(mpich, [BCAST], folder) == mpich.environment([BCAST], folder) == {
        "MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE": f"{folder}/collectives.json",
        "MPIR_CVAR_CH4_COLL_SELECTION_TUNING_JSON_FILE": f"{folder}/ch4.json"}
    (folder / "ch4.json").unlink()
    exported, said = exported_by(folder / "env.sh")
    assert exported == {} and f"no rules in {folder}, so MPI keeps its defaults" in said


@pytest.mark.parametrize("name", ["a$b", 'a"b', "a\nb"])
def test_a_path_that_open_mpi_would_hand_to_a_shell_is_refused(name):
    with pytest.raises(SkoError, match="name another folder"):
        library_of(launch_of()).check_folder(Path(name))


@pytest.mark.parametrize("text, name", [
    ("Intel(R) MPI Library 2021.11 for Linux* OS", "Intel(R) MPI Library 2021.11 for Linux* OS"),
    ("Open MPI v4.0.3, package: Debian OpenMPI", "Open MPI v4.0.3"),
    ("MVAPICH Version: 4.1; MVAPICH Release date: 2025", "MVAPICH Version: 4.1")])
def test_another_library_is_named_and_sent_to_vary(text, name):
    with pytest.raises(SkoError, match=f"skampi runs with {re.escape(name)}, and .* --vary"):
        library_of(launch_of(text))


@pytest.mark.parametrize("text, variable", [
    ("Open MPI v4.1.4", "OMPI_MCA_coll_tuned_dynamic_rules_filename"),
    ("Open MPI v4.1.4", "OMPI_MCA_coll_tuned_bcast_algorithm"),
    ("MPICH Version: 5.0.1", "MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE"),
    ("MPICH Version: 5.0.1", "MPIR_CVAR_REDUCE_SCATTER_INTRA_ALGORITHM")])
def test_a_library_that_is_tuned_already_is_refused(text, variable):
    with pytest.raises(SkoError, match=f"tuned already, by {variable}=x"):
        library_of(launch_of(text, **{variable: "x"}))


def test_a_component_that_would_take_the_collectives_is_named_and_left_on():
    launch = launch_of()
    for name, value in ("hcoll", 1), ("ucc", 0):
        loop = ("control", f"coll_{name}_enable"), ("value", value)
        launch.add(Point(Block("library"), loop, 0))
    library = library_of(launch)
    assert len(library.notes) == 1 and "hcoll is on" in library.notes[0]
    assert "hcoll" not in library.files([BCAST], Path("."))["env.sh"]
