"""skampi-localdisk copies files in and out, and loses none."""
import os
import random

import pytest

from localdisk_bed import pattern


def test_a_copy_in_and_out_is_the_original(bed, layout):
    original = random.Random(1).randbytes(9 * 2**20 + 17)
    (bed.work / "mój plik").write_bytes(original)
    assert bed.tool("copy", "mój plik", "localdisk:run 1/dane").returncode == 0
    for rank in (0, 1):
        assert sum(path.stat().st_size for path in bed.folder(rank).glob("*/*.data")) >= 2**22
    assert bed.tool("copy", "localdisk:run 1/dane", "back").returncode == 0
    assert (bed.work / "back").read_bytes() == original


@pytest.mark.parametrize("size", [0, 8 * 2**20])
def test_an_mpi_program_reads_what_was_copied_in(one_bed, size):
    (one_bed.work / "source").write_bytes(pattern(size))
    assert one_bed.tool("copy", "source", "localdisk:f").returncode == 0
    assert one_bed.passes("localdisk_cases", "read_whole", size).count("read every byte") == 2


def test_only_force_replaces_a_target(one_bed):
    work = one_bed.work
    (work / "long").write_bytes(b"the longer one")
    (work / "short").write_bytes(b"short")
    assert one_bed.tool("copy", "long", "localdisk:f").returncode == 0
    for arguments in (["short", "localdisk:f"], ["localdisk:f", "short"]):
        run = one_bed.tool("copy", *arguments)
        assert run.returncode == 1 and run.stderr.count("give --force") == 1
    assert one_bed.tool("copy", "--force", "short", "localdisk:f").returncode == 0
    assert one_bed.tool("copy", "--force", "localdisk:f", "long").returncode == 0
    assert (work / "long").read_bytes() == b"short"


def test_a_failed_copy_keeps_the_old_target(one_bed):
    work = one_bed.work
    one_bed.passes("localdisk_cases", "write_blocks", 3000000, 1)
    stored = one_bed.stored()
    for source in ("absent", "."):
        run = one_bed.tool("copy", "--force", source, "localdisk:f")
        assert run.returncode == 1 and run.stderr.count("cannot") == 1
        assert one_bed.stored() == stored
    with next(one_bed.folder(1).glob("*/*.data")).open("r+b") as stripe:
        stripe.write(b"\0")
    (work / "target").write_text("old")
    run = one_bed.tool("copy", "--force", "localdisk:f", "target")
    assert run.returncode == 1 and f"{one_bed.folder(1)}: " in run.stderr
    assert [path.read_text() for path in work.glob("target*")] == ["old"]


def files_in_pieces(bed):
    """The ids of the files that the disks hold objects of."""
    return {path.name[:16] for path in bed.stored() if path.suffix == ".data"}


def test_a_killed_copy_leaves_the_old_file_or_the_new_one(one_bed, layout):
    work = one_bed.work
    old, new = pattern(5 << 20), pattern(6 << 20)[7:]
    (work / "old").write_bytes(old)
    (work / "new").write_bytes(new)

    def stored():
        assert one_bed.tool("copy", "--force", "localdisk:f", "back").returncode == 0
        return (work / "back").read_bytes()

    assert one_bed.tool("copy", "old", "localdisk:f").returncode == 0
    one_bed.env.update(FAULT_ROUTINE="fdatasync", FAULT_KIND="killed")
    for fault, content in ("faulty_file", old), ("dies_in_rename", new):
        assert one_bed.tool("copy", "--force", "new", "localdisk:f", fault=fault).returncode
        assert len(files_in_pieces(one_bed)) == 2 and stored() == content
    assert one_bed.tool("copy", "--force", "old", "localdisk:f").returncode == 0
    assert len(files_in_pieces(one_bed)) == 1 and stored() == old


def test_a_file_with_a_node_outside_the_job_is_not_replaced(one_bed):
    one_bed.passes("localdisk_cases", "write_blocks", 1000, 1)
    stored = one_bed.stored()
    run = one_bed.tool("copy", "--force", __file__, "localdisk:f", ranks=1)
    assert run.returncode == 1 and "delete it first" in run.stderr and one_bed.stored() == stored


def test_modes_are_kept_and_a_private_file_stays_private(one_bed):
    one_bed.env["SKAMPI_LOCALDISK_LAYOUT"] = "log"
    for name, mode in ("private", 0o600), ("script", 0o700), ("plain", 0o644), ("group", 0o660):
        (one_bed.work / name).write_text(name)
        (one_bed.work / name).chmod(mode)

    def copy(source, target):
        assert one_bed.tool("copy", "--force", source, target).returncode == 0
        if target != "localdisk:f":
            return (one_bed.work / target).stat().st_mode & 0o777
        return {path.stat().st_mode & 0o077 for path in one_bed.stored() if path.is_file()}

    umask = os.umask(0o022)
    try:
        assert copy("plain", "localdisk:f") == {0o044}
    finally:
        os.umask(umask)
    assert copy("localdisk:f", "private") == 0o600 and copy("localdisk:f", "group") == 0o660
    assert copy("script", "localdisk:f") == {0}
    assert copy("localdisk:f", "fresh") == copy("localdisk:f", "plain") == 0o600


@pytest.mark.parametrize("arguments", [[], ["copy", "a", "b"], ["delete", "ordinary"]])
def test_a_wrong_command_prints_the_usage_once(one_bed, arguments):
    run = one_bed.tool(*arguments)
    assert run.returncode == 2 and run.stderr.count("usage:") == 1
