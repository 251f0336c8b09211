"""The interpreter beside models written from docs/language.md, on generated input."""
import math

from ci_builds import under_one_mpi
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from launching import block

pytestmark = under_one_mpi

few_launches = settings(max_examples=6, deadline=None, derandomize=True, database=None,
                        suppress_health_check=list(HealthCheck))

LEVELS = {"or": 1, "and": 2, "|": 3, "&": 4, "==": 5, "<>": 5, "<": 6, ">=": 6, "+": 7, "-": 7,
          "*": 8, "/": 8, "%": 8}
trees = st.recursive(st.integers(0, 30), lambda inner: st.tuples(
    st.sampled_from(sorted(LEVELS)), inner, inner), max_leaves=8)


def value_of(tree):
    if isinstance(tree, int):
        return tree
    op, a, b = tree[0], value_of(tree[1]), value_of(tree[2])
    if op in "/%":
        quotient = abs(a) // abs(b) * (1 if a * b > 0 else -1)
        return quotient if op == "/" else a - b * quotient
    return int({"or": bool(a or b), "and": bool(a and b), "|": a | b, "&": a & b, "==": a == b,
                "<>": a != b, "<": a < b, ">=": a >= b, "+": a + b, "-": a - b, "*": a * b}[op])


def text_of(tree, level=0):
    """With only the parentheses that precedence needs."""
    if isinstance(tree, int):
        return str(tree)
    own = LEVELS[tree[0]]
    text = f"{text_of(tree[1], own)} {tree[0]} {text_of(tree[2], own + 1)}"
    return f"({text})" if own < level else text


def has_value(tree):
    try:
        return value_of(tree) is not None
    except ZeroDivisionError:
        return False


@few_launches
@given(st.lists(trees.filter(has_value), min_size=40, max_size=40))
def test_expressions_match_the_model(skampi, expressions):
    run = skampi(block("\n".join(f"print {text_of(tree)}" for tree in expressions)), ranks=1).ok()
    assert run.printed() == [str(value_of(tree)) for tree in expressions]


def values_of(first, last, factor, multiple):
    hidden, values = first, []
    while True:
        visible = (math.ceil(hidden / multiple - 0.5) * multiple if multiple
                   else math.floor(hidden + 0.5))
        if visible > last if factor > 1 else visible < last:
            return values
        if values[-1:] != [visible]:
            values.append(visible)
        hidden *= factor


loops = st.tuples(st.integers(1, 500), st.integers(1, 5000),
                  st.sampled_from([2, 3, 1.1, 1.5, math.sqrt(2), 0.5, 0.9]), st.integers(0, 9))


@few_launches
@given(st.lists(loops, min_size=40, max_size=40))
def test_multiplying_loops_match_the_model(skampi, headers):
    run = skampi("".join(block(
        f"for v = {first} to {last} step *{factor!r} {f'multipleof {multiple}' * bool(multiple)} "
        'do print v od print "end"') for first, last, factor, multiple in headers), ranks=1).ok()
    assert run.printed() == [str(v) for header in headers for v in values_of(*header) + ["end"]]


WORDS = ('begin end measurement measure for autorefine to step multipleof in do od if then else fi '
         'print flush not x = 1 2.5 "s" ( ) [ ] { } , : ... * - comm Barrier MPI_INT range').split()


@settings(few_launches, max_examples=60)
@given(st.lists(st.sampled_from(WORDS), max_size=12))
def test_any_words_get_a_verdict_and_never_a_crash(skampi, words):
    (skampi.folder / "words.ski").write_text("x = 1\n" + block(" ".join(words)))
    done = skampi.command("-n", "-i", "words.ski", ranks=0)
    assert done.returncode in (0, 4, 5, 6, 7, 9, 10, 13, 14)
    assert done.stderr.count(": error: ") == done.stderr.count("\nhint: ") == (done.returncode != 0)


block_names = st.binary(max_size=12).map(lambda name: name.translate(None, b'\0\r"'))


@few_launches
@given(st.lists(block_names, min_size=30, max_size=30))
def test_any_bytes_in_a_name_give_valid_json(skampi, names):
    run = skampi(b"".join(b'begin measurement "%s" end measurement\n' % name for name in names),
                 ranks=1).ok()
    recorded = [record["block"] for record in run.records if record["type"] == "block"]
    assert [name.replace("\ufffd", "") for name in recorded] == [
        name.decode(errors="ignore") for name in names]
