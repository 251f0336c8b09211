"""MPICH 4 and 5: its trees of conditions, which are JSON.

A file replaces a whole tree, so the rules go into the trees that the library was built with. One
tree chooses algorithms. Before it, that of the device ch4 may split a call into steps within and
between nodes; it is told to leave the ruled calls whole.
"""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, Callable, Mapping, Optional

from sko.libraries.library import (Algorithm, Arranged, Collective, Knob, Library, is_power_of_two,
                                   refuse_if_tuned)
from sko.libraries.rules import Choice, Step, unit
from sko.model.results import SkoError

Tree = dict[str, Any]
Guard = tuple[str, str]  # the condition that leaves a call to the default, and its opposite

_ALGORITHMS_FILE, _DEVICE_FILE = "collectives.json", "ch4.json"
_PAGE = 4096


def _k(control: str) -> Knob:
    return Knob(f"MPIR_CVAR_{control}_KVAL", (2, 4, 8))


def _chunks(collective: str, *sizes: int) -> Knob:
    return Knob(f"MPIR_CVAR_{collective}_TREE_PIPELINE_CHUNK_SIZE", sizes)


# Only algorithms that are right for every call that their guards let through; docs/tuning.md says
# why each of the others is missing.
_GATHERING = [Algorithm("brucks"), Algorithm("recursive_doubling", is_power_of_two)]
_SCATTERING = [Algorithm("pairwise"), Algorithm("recursive_doubling"),
               Algorithm("recursive_halving")]
_TABLE = {
    "Allgather": Collective([*_GATHERING, Algorithm("ring")], times_ranks=True),
    "Allgatherv": Collective(_GATHERING, times_ranks=True),
    "Allreduce": Collective([
        Algorithm("recursive_doubling"), Algorithm("reduce_scatter_allgather", shares_out=True),
        Algorithm("ring", shares_out=True),
        Algorithm("recursive_multiplying", fan_out=_k("ALLREDUCE_RECURSIVE_MULTIPLYING")),
        Algorithm("tree", segment=_chunks("ALLREDUCE", 0, 32768), fan_out=_k("ALLREDUCE_TREE")),
        Algorithm("recexch", fan_out=_k("ALLREDUCE_RECEXCH")),
        Algorithm("k_reduce_scatter_allgather", shares_out=True, fan_out=_k("ALLREDUCE_RECEXCH"))]),
    "Alltoall": Collective([Algorithm("brucks"), Algorithm("pairwise"), Algorithm("scattered")]),
    "Barrier": Collective([
        Algorithm("dissemination"), Algorithm("k_dissemination", fan_out=_k("BARRIER_DISSEM")),
        Algorithm("recexch", fan_out=_k("BARRIER_RECEXCH"))], by_size=False),
    "Bcast": Collective([
        Algorithm("binomial"), Algorithm("scatter_recursive_doubling_allgather", is_power_of_two),
        Algorithm("scatter_ring_allgather"), Algorithm("tree", fan_out=_k("BCAST_TREE")),
        Algorithm("pipelined_tree", segment=_chunks("BCAST", 8192, 32768, 131072),
                  fan_out=Knob("MPIR_CVAR_BCAST_TREE_KVAL", (2, 1, 4)))]),
    "Reduce": Collective([Algorithm("binomial"),
                          Algorithm("reduce_scatter_gather", shares_out=True)]),
    "Reduce_scatter": Collective(_SCATTERING),
    "Reduce_scatter_block": Collective(_SCATTERING, times_ranks=True),
    "Scan": Collective([Algorithm("recursive_doubling")], by_size=False),
}
_LEFT_OUT = dict.fromkeys(("Alltoallv", "Exscan", "Gather", "Scatter"),
                          "MPICH has only one algorithm")
_BY_AVERAGE_SIZE = ("Allreduce", "Alltoall", "Bcast", "Reduce")

# The device's way of doing each in one step; it splits no others.
_WHOLE = {"Allreduce": "beta", "Barrier": "beta", "Bcast": "gamma", "Reduce": "gamma",
          "Scan": "beta"}

# A parameter that the file leaves out is undefined, so these repeat the variables' defaults.
_PARAMETERS = {"Allreduce_intra_tree": ("tree_type=knomial_1", "buffer_per_child=0"),
               "Bcast_intra_tree": ("tree_type=kary", "is_non_blocking=1"),
               "Bcast_intra_pipelined_tree": ("tree_type=kary", "is_non_blocking=1",
                                              "recv_pre_posted=0")}

_NOT_IN_PLACE = ("is_sendbuf_inplace=yes", "is_sendbuf_inplace=no")
_BUILT_IN = ("is_op_built_in=no", "is_op_built_in=yes")
_ENOUGH_ELEMENTS = ("count<pow2", "count=any")
_COMMUTATIVE = ("is_commutative=no", "is_commutative=yes")
_EQUAL_BLOCKS = ("is_block_regular=no", "is_block_regular=yes")


class Mpich(Library):
    FILE_NAMES = ("env.sh", _ALGORITHMS_FILE, _DEVICE_FILE)
    LARGEST = 2 ** 31

    def __init__(self, version: str, setup: Mapping[str, str], path: Path) -> None:
        name = f"MPICH {version}"
        refuse_if_tuned(name, setup, r"(MPIR_CVAR|MPIR_PARAM|MPICH)_((CH4_)?COLL_SELECTION_TUNING_"
                                     f"JSON_FILE|({'|'.join(_TABLE).upper()})_INTRA_ALGORITHM)")
        try:
            code = path.read_bytes()
        except OSError as error:
            raise SkoError(f"{path}: cannot read {name} for its default rules: {error.strerror}; "
                           "run sko tune on a node that has it") from error
        trees = re.findall(rb'\{"collective=[^\0]*', code)
        self.algorithms = _tree_with(b'"algorithm=MPIR_', trees)
        self.device = _tree_with(b'"composition=MPIDI_', trees)
        if not self.algorithms:
            raise SkoError(f"{path} does not hold the default rules of {name}, so none can be "
                           "added; --vary can still tune its variables")
        built = set(re.findall(rb"algorithm=MPIR_(\w+)\0", code))
        takes_knobs = not version.startswith("4.")
        super().__init__(name, {collective: row._replace(algorithms=[
            algorithm for algorithm in row.algorithms
            if f"{collective}_intra_{algorithm.name}".encode() in built
            and (takes_knobs or not algorithm.fan_out.control)])
            for collective, row in _TABLE.items()}, _LEFT_OUT)

    def applies(self, collective: str, ranks: int, size: int, choice: Choice) -> bool:
        is_left_to_default = (_EQUAL_BLOCKS in self._guards(collective, choice)
                              and size % (ranks * unit(collective)) != 0)
        return not is_left_to_default and super().applies(collective, ranks, size, choice)

    def variables(self, name: str) -> tuple[str, dict[str, str]]:
        device = "CH4_" if name == _DEVICE_FILE else ""
        return f"MPIR_CVAR_{device}COLL_SELECTION_TUNING_JSON_FILE", {}

    def rule_files(self, rules: Arranged) -> dict[str, str]:
        files = {_ALGORITHMS_FILE: self._patched(self.algorithms, rules, self._algorithm_leaf)}
        split = {name: own for name, own in rules.items() if self.device and name in _WHOLE}
        if split:
            files[_DEVICE_FILE] = self._patched(self.device, split, lambda collective, _: {
                f"composition=MPIDI_{collective}_intra_composition_{_WHOLE[collective]}": {}})
        return files

    def _algorithm_leaf(self, collective: str, choice: Choice) -> Tree:
        name = f"{collective}_intra_{choice.algorithm}"
        parameters = list(_PARAMETERS.get(name, ()))
        if choice.fan_out:
            parameters.append(f"k={choice.fan_out}")
        if self._algorithm(collective, choice).segment.control:
            parameters.append(f"chunk_size={choice.segment}")
        if "recexch" in name or "k_reduce_scatter" in name:
            parameters.append("single_phase_recv=0")
        return {f"algorithm=MPIR_{name}": {parameter: {} for parameter in parameters}}

    def _patched(self, built_in: Tree, rules: Arranged,
                 leaf: Callable[[str, Choice], Tree]) -> str:
        tree = dict(built_in)
        for collective, ruled in rules.items():
            key = f"collective={collective.lower()}"
            default = _movable(built_in[key])
            by_ranks: Tree = {}
            for ranks, steps in ruled.items():
                by_ranks.setdefault(f"comm_size<={ranks - 1}", default)
                by_ranks[f"comm_size<={ranks}"] = self._by_size(collective, ranks, steps, default,
                                                                leaf)
            tree[key] = {"comm_type=intra": {**by_ranks, "comm_size=any": default},
                         "comm_type=inter": default}
        text = json.dumps(tree, indent=1) + "\n"
        # MPICH maps the file, and counts on a zero byte after it in the last page.
        return text if len(text) % _PAGE else text + "\n"

    def _by_size(self, collective: str, ranks: int, steps: list[Step], default: Tree,
                 leaf: Callable[[str, Choice], Tree]) -> Tree:
        def branch(choice: Optional[Choice]) -> Tree:
            if not choice:
                return default
            return _guarded(leaf(collective, choice), self._guards(collective, choice), default)

        size = "avg_msg_size" if collective in _BY_AVERAGE_SIZE else "total_msg_size"
        tree = {f"{size}<={following.start * self.factor(collective, ranks) - 1}":
                branch(step.choice) for step, following in zip(steps, steps[1:])}
        last = branch(steps[-1].choice)
        # Before the size, which comes from the send arguments.
        guards = [_NOT_IN_PLACE] if collective == "Alltoall" else []
        return _guarded({**tree, f"{size}=any": last} if tree else last, guards, default)

    def _guards(self, collective: str, choice: Choice) -> list[Guard]:
        """Nothing falls back in a tree: a call that an algorithm cannot take aborts."""
        if collective in ("Allreduce", "Reduce"):
            if choice.algorithm in ("recursive_doubling", "binomial"):
                return []
            shares_out = self._algorithm(collective, choice).shares_out
            return [_BUILT_IN, _ENOUGH_ELEMENTS] if shares_out else [_BUILT_IN]
        if collective.startswith("Reduce_scatter") and choice.algorithm != "recursive_doubling":
            # In place, it copies a block onto itself if the blocks before that are smaller.
            overlaps = (collective, choice.algorithm) == ("Reduce_scatter", "pairwise")
            return [_COMMUTATIVE, _EQUAL_BLOCKS] if overlaps else [_COMMUTATIVE]
        return []


def _tree_with(mark: bytes, texts: list[bytes]) -> Tree:
    return next((json.loads(text) for text in texts if mark in text), {})


def _guarded(tree: Tree, guards: list[Guard], default: Tree) -> Tree:
    for unfit, fit in reversed(guards):
        tree = {unfit: default, fit: tree}
    return tree


def _movable(tree: Tree) -> Tree:
    """The same decisions, at any depth. MPICH settles the leading conditions on a communicator as
    it makes one; in those left for each call, it takes "comm_size<8" to include 8."""
    moved, leading = {}, True
    for key, branch in tree.items():
        leading = leading and key.startswith(("comm_", "is_node_consecutive"))
        if leading:
            key = re.sub(r"^comm_size<(\d+)", lambda less: f"comm_size<={int(less[1]) - 1}", key)
        moved[key] = _movable(branch) if leading else branch
    return moved
