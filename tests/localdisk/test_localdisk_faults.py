"""Damage and bad settings are errors that name the node, on every rank; never wrong data."""
import os
import shutil

import pytest

BYTES = 6000000


def data_file(bed, rank):
    return max(bed.folder(rank).glob("*/*.data"), key=lambda path: path.stat().st_size)


def flip_bit(path, position):
    data = bytearray(path.read_bytes())
    data[position] ^= 0x80
    path.write_bytes(data)


def cut(path, bytes_):
    os.truncate(path, path.stat().st_size - bytes_)


def replace_in_manifest(data, old, new):
    manifest = data.with_name("manifest")
    manifest.write_text(manifest.read_text().replace(old, new))


DAMAGE = {
    "flipped bit": (lambda data: flip_bit(data, 1000007), "wrong checksum at byte 999424"),
    "last byte cut": (lambda data: cut(data, 1), "cut short"),
    "checksums cut": (lambda data: cut(data.with_suffix(".sums"), 8), "cut short"),
    "length changed": (lambda data: flip_bit(data.with_suffix(".sums"), 8), "wrong header"),
    "data removed": (lambda data: data.unlink(), "is missing"),
    "piece removed": (lambda data: shutil.rmtree(data.parent), "its piece is missing"),
    "manifest edited": (lambda data: replace_in_manifest(data, "2097152", "1048576"),
                        "manifest is damaged"),
    "newer format": (lambda data: replace_in_manifest(data, "localdisk 1", "localdisk 2"),
                     "has format 2"),
}


def failures(output):
    return [line for line in output.splitlines() if " failed" in line]


def assert_all_ranks_blame(output, folder, reason):
    assert "read every byte" not in output
    assert len(failures(output)) == 2, output
    assert all(f":{folder}: " in line and reason in line for line in failures(output)), output


def test_damage_is_an_error_that_names_the_node(one_bed, layout):
    one_bed.passes("localdisk_cases", "write_blocks", BYTES // 4, 2)
    disk = one_bed.folder(1)
    whole = disk.rename(one_bed.work / "whole")
    # The layouts differ only in how they reach an object's data.
    of_data = ["flipped bit", "last byte cut", "data removed"]
    for damage in DAMAGE if layout == "striped" else of_data:
        plant, reason = DAMAGE[damage]
        shutil.copytree(whole, disk)
        plant(data_file(one_bed, 1))
        assert_all_ranks_blame(one_bed.passes("localdisk_cases", "read_whole", BYTES), disk, reason)
        shutil.rmtree(disk)


def test_a_lost_home_is_named_and_the_rest_can_be_deleted(bed, layout):
    bed.passes("localdisk_cases", "write_blocks", BYTES // 4, 2)
    shutil.rmtree(data_file(bed, 0).parent)
    output = bed.passes("localdisk_cases", "read_whole", BYTES)
    assert_all_ranks_blame(output, bed.folder(0), "its piece is missing")
    foreign = data_file(bed, 1).with_name("notes.txt")
    foreign.write_text("not the layer's")
    assert bed.tool("delete", "localdisk:f").returncode == 0
    assert bed.stored() == [foreign.parent, foreign]


def test_a_damaged_index_is_an_error(one_bed):
    one_bed.env["SKAMPI_LOCALDISK_LAYOUT"] = "log"
    one_bed.passes("localdisk_cases", "write_blocks", 1000, 2)
    flip_bit(next(one_bed.folder(0).glob("*/*-index-*.data")), 0)
    output = one_bed.passes("localdisk_cases", "read_whole", 4000)
    assert_all_ranks_blame(output, one_bed.folder(0), "wrong checksum")


def test_a_job_that_lacks_a_node_is_told_which(one_bed, layout):
    one_bed.passes("localdisk_cases", "write_blocks", 1000, 1)
    output = one_bed.passes("localdisk_cases", "read_whole", 2000, ranks=1)
    assert f"{one_bed.folder(1)}: its piece is missing, or the node is not in this job" in output


def test_a_missing_folder_fails_every_rank_and_leaves_nothing(bed):
    bed.folder(1).rmdir()
    output = bed.passes("localdisk_cases", "write_blocks", 1000, 1)
    assert_all_ranks_blame(output, bed.folder(1), "SKAMPI_LOCALDISK_DIR")
    assert bed.stored() == []


@pytest.mark.parametrize("variable,value,advice", [
    ("SKAMPI_LOCALDISK_DIR", "", "is not set"),
    ("SKAMPI_LOCALDISK_LAYOUT", "raid", "use striped or log"),
    ("SKAMPI_LOCALDISK_STRIPE_SIZE", "1m", "use a number of bytes"),
])
def test_a_bad_setting_is_named(one_bed, variable, value, advice):
    one_bed.env[variable] = value
    lines = failures(one_bed.passes("localdisk_cases", "write_blocks", 1000, 1))
    assert len(lines) == 2 and all(variable in line and advice in line for line in lines)
    assert one_bed.stored() == []
