"""What the conformance cases leave out, above all what SKaMPI 5 gets wrong."""
import pytest
from ci_builds import under_one_mpi
from launching import BRIEF, block

pytestmark = under_one_mpi

PRINTS = [
    ('print 4gb, " ", 9223372036854775807', "4294967296 9223372036854775807"),
    ('print 1e3, " ", 25E-2, " ", 0x1e3', "1000.000000 0.250000 483"),
    ("print 1.5 < 2, 2.0 == 2, 0.1 >= 0.2", "110"),
    ('print 8 / -2 * 2, " ", not 0 + 1, " ", 2 * -3 + 1', "-2 2 -5"),
    ('print min_int(-3.0, 0), " ", min_int(-2.5, 0), " ", round(-2.5)', "-3 -2 -2"),
    ('sqrt(4) print "unused"', "unused"),
    ("a = {1, 2} b = a int_array_set(b, 0, 7) print a, a", "[7, 2][7, 2]"),
    ("y = MPI_INT y = y print y", "MPI_INT"),
    ('k = MPI_LOCK_SHARED print k, " ", k - k', "MPI_LOCK_SHARED 0"),
    ("print MPI_REPLACE, MPI_INFO_NULL, info_create()", "MPI_REPLACEMPI_INFO_NULL<info>"),
    ("a = alloc_datatype_array(1) datatype_array_set(a, 0, mpi_type_contiguous(2, MPI_INT)) "
     "t = datatype_array_get(a, 0) a = 0 print mpi_type_contiguous(2, t)", "<datatype>"),
    ("for i = 1 to 3 do g = g + 1 od print g", "4"),
    ("for i = 1 to 9 step 4 do od print i", "13"),
    ("MPI_INT = 5 sqrt = 4 print MPI_INT + sqrt(sqrt)", "7.000000"),
    ("print log2(8) == 3, log10(1000) == 3", "11"),
    ("print round_to_fourbytes(5), round_to_fivebytes(4), round_to_fivebytes(5)", "859"),
    ('print modulo(-7, 3), atoi("12x"), atoi("x")', "-1120"),
    ("print dims_create(12, {0, 2})", "[6, 2]"),
]

LOOPS = [
    ("for v = -16 to -1 step *0.5", "-16 -8 -4 -2 -1"),
    ("for g = 1 to g", "1 2 3"),
    ("for g in [g, 2 * g]", "3 6"),
    ("for v = 1 to 20 step v", "1 2 4 8 16"),
    ("for v = 4 to 0 step *0.5", "4 2 1 0"),
    ("for v = 1 to 64 step *sqrt(2) multipleof 8", "0 8 16 24 32 48 64"),
    ("for v = 9223372036854775806 to ...", "9223372036854775806 9223372036854775807"),
    ("for v = 1gb to ... step *1gb", "1073741824 1152921504606846976"),
    ("for v in range(5, 3)", ""),
    ("for v in squares(3, 2)", ""),
    ("for u in range(0, 2) do for v in range(u, 2)", "0 1 1"),
    ("e = 9 for v in range(0, e) do e = 2 if 1 then", "0 1"),
]


def test_expressions_and_scopes(skampi):
    run = skampi("g = 3\n" + "".join(block(code) for code, _ in PRINTS), ranks=1).ok()
    assert run.printed() == [expected for _, expected in PRINTS]


def test_loops(skampi):
    def loop(header):
        variable = "g" if header.startswith("for g") else "v"
        if header.endswith("then"):
            return f"{header} print {variable} fi od"
        return f"{header} do print {variable} " + "od " * header.count("for ")

    program = "g = 3\n" + "".join(block(loop(header) + ' print "|"') for header, _ in LOOPS)
    values = " ".join(skampi(program, ranks=1).ok().printed()).split("|")
    assert [each.strip() for each in values[:-1]] == [expected for _, expected in LOOPS]


def test_each_loop_has_its_own_stop_flag(skampi):
    run = skampi(BRIEF + "set_skampi_buffer(1kb)" + block("""
        for outer = 1 to 2 do
          for n = 256 to ... step *2 do
            measure MPI_COMM_WORLD : Bcast(n, MPI_BYTE, 0)
            for i = 1 to 2 do print n od
          od
        od""")).ok()
    assert [point["loop"] for point in run.points] == [
        {"outer": outer, "n": n} for outer in (1, 2) for n in (256, 512)]
    assert run.printed() == 2 * ["256", "256", "512", "512", "1024", "1024"]


def test_open_loop_around_a_function_without_buffer_ends_at_overflow(skampi):
    run = skampi(BRIEF + block("for n = 1 to ... step *2 do measure comm(2) : Barrier() od")).ok()
    assert [point["loop"]["n"] for point in run.points] == [2**k for k in range(63)]


def test_skip_ends_an_open_loop_but_not_a_bounded_one(skampi, scripted):
    body = "for n = 2 to {} do measure MPI_COMM_WORLD : Even(n) od"
    run = skampi(BRIEF + block(body.format("...")) + block(body.format(4)), *scripted).ok()
    assert [(point["loop"]["n"], point["status"]) for point in run.points] == [
        (2, "ok"), (3, "skipped"), (2, "ok"), (3, "skipped"), (4, "ok")]
    assert run.sko.count("\n# skipped: it is odd\n") == 2


@pytest.mark.parametrize("comm", ["MPI_COMM_WORLD", "comm2(1, 0)"])
def test_autorefine_homes_in_on_a_jump_and_sorts_its_rows(skampi, scripted, comm):
    run = skampi(BRIEF + block(f"""
        autorefine n = 8 to 40 step 8 do measure {comm} : Fixed(1 + 9 * (n > 26)) od
        for k = 1 to 2 do print k od"""), *scripted).ok()
    in_order_taken = [point["loop"]["n"] for point in run.points]
    assert in_order_taken[:6] == [8, 16, 24, 32, 40, 20]  # 16-24 and 24-32 tie; the first wins
    assert len(in_order_taken) == 10 and {26, 28} < set(in_order_taken)
    assert [int(row[1]) for row in run.rows] == sorted(in_order_taken)
    assert run.printed() == ["1", "2"]


def test_autorefine_stops_when_no_candidate_is_left(skampi, scripted):
    headers = ["n = 5 to 5", "n = 1 to 3", "n = 32 to 8 step *0.5 multipleof 8", "n = 0.0 to 1"]
    run = skampi(BRIEF + "".join(
        block(f"autorefine {header} do measure comm(1) : Fixed(n) od") for header in headers),
        *scripted).ok()
    assert [float(row[1]) for row in run.rows] == [5, 1, 2, 3, 8, 16, 24, 32, 0, 0.25, 0.5, 1]


def test_every_loop_value_is_one_column(skampi):
    run = skampi(BRIEF + block("""
        for v in [comm2(1, 0), "two words", "", {1, 2}] do measure MPI_COMM_WORLD : Barrier() od
        print comm2(1, 0)""")).ok()
    assert [row[1:3] for row in run.rows] == [
        ["[1,0]", "0"], ["two_words", "0"], ['""', "0"], ["[1,2]", "0"]]
    assert run.points[1]["loop"] == {"v": "two words"}
    assert run.printed(0) == run.printed(1) == ["[1, 0]"]


def test_there_are_no_small_limits(skampi):
    nest = "".join(f"for v{i} = 1 to 1 do " for i in range(200))
    run = skampi(BRIEF + block("") * 2000 + block(
        nest + "measure MPI_COMM_WORLD : Barrier() " + "od " * 200
        + "for i = 1 to 20000 do print i od")).ok()
    assert run.sko.count("# end result") == 2001
    assert len(run.rows[0]) == 2 * 200 + 6
    assert len(run.printed(1)) == 20000


CLEAN = '# café\nn = 2\nbegin measurement "é"\n  print n, "a\nb"\nend measurement\n'.encode()


@pytest.mark.parametrize("saved", [
    CLEAN.replace(b"\n", b"\r\n"), CLEAN.replace(b"\n", b"\r"), b"\xef\xbb\xbf" + CLEAN,
    CLEAN.replace(b"  ", b"\t").rstrip(), CLEAN.replace("café".encode(), b"caf\xe9")],
    ids=["crlf", "cr", "bom", "tabs-no-newline", "latin-1-comment"])
def test_file_as_users_save_it_gives_the_same_result(skampi, saved):
    assert '# begin result "é"\n#P[0] 2a\nb\n# end result "é"' in skampi(saved, ranks=1).ok().sko


def test_file_of_comments_is_an_empty_run(skampi):
    run = skampi("# nothing").ok()
    assert "# Finished" in run.sko and [r["type"] for r in run.records] == ["run", "end"]


def test_nine_levels_of_include_work_and_ten_do_not(skampi, tmp_path):
    (tmp_path / "sub").mkdir()
    for level in range(1, 10):
        (tmp_path / f"sub/{level}.inc").write_text(f'@include "sub/{level + 1}.inc"')
    (tmp_path / "sub/10.inc").write_text("40 # no line end")
    assert skampi(block('print @include "sub/2.inc" + 2')).ok().printed(1) == ["42"]
    run = skampi(block('print @include "sub/1.inc"'))
    assert run.returncode == 3 and "sub/9.inc:1:1: error: includes nest deeper" in run.stderr
