"""On three hosts made of namespaces, each with a disk that the others cannot see."""
import re

import pytest
from launching import ROOT, run_bounded

HOSTS = ROOT / "scripts/testbeds/hosts"


def on_hosts(bed, layout, script):
    """In the script, `job HOST,... ARGUMENT...` launches localdisk_cases, and `copy` the tool."""
    program = bed.layer.program("localdisk_cases")
    job = (f'job() {{ hosts=$1; shift; launch {bed.build.mpirun} "$hosts" env '
           f'LD_PRELOAD={bed.layer.library} SKAMPI_LOCALDISK_DIR=/run/local '
           f'SKAMPI_LOCALDISK_LAYOUT={layout} {program} "$@"; }}\n'
           f'copy() {{ launch {bed.build.mpirun} h1,h2 env SKAMPI_LOCALDISK_DIR=/run/local '
           f'{bed.layer.tool} copy --force "$@"; }}\n')
    run = run_bounded([HOSTS, "--timeout", "60", "bash", "-ec", job + script], cwd=bed.work,
                      env=bed.build.environment({**bed.env, "OMPI_MCA_btl": None}), timeout=70)
    if run.returncode == 77:
        pytest.skip("this machine cannot make namespaces")
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def test_a_job_with_its_ranks_placed_differently_reads_every_byte(bed, layout):
    output = on_hosts(bed, layout, """
        job h1,h2,h3 write_blocks 1000003 4
        sent() { on $1 cat /sys/class/net/eth0/statistics/tx_bytes; }
        before=$(sent h2)
        job h3,h1,h1,h2 read_whole 12000036
        echo "h2 sent $(($(sent h2) - before))"
        for host in h1 h2 h3; do echo "holds $(on $host 'cat /run/local/*/*.data' | wc -c)"; done
    """)
    assert output.count("read every byte") == 4
    held = [int(number) for number in re.findall(r"holds (\d+)", output)]
    assert len(held) == 3 and all(3000000 < bytes_ < 5000000 for bytes_ in held)
    assert int(re.search(r"h2 sent (\d+)", output)[1]) > 3 * held[1]


def test_a_full_disk_names_its_node_and_spares_what_was_written(one_bed, layout):
    output = on_hosts(one_bed, layout, """
        on h2 mount -o remount,size=5m /run/local
        job h1,h2,h3 write_blocks 1000003 10 | tee log
        job h2,h3,h1 read_whole $(awk '/^written/ {bytes = $2} END {print bytes}' log) 1
    """)
    assert len(re.findall(r"failed \(full\): localdisk:f: node h2:/run/local: ", output)) == 3
    assert "written 9000027" in output and output.count("read every byte") == 3


def test_a_copy_onto_a_full_disk_keeps_the_old_file(one_bed):
    output = on_hosts(one_bed, "striped", """
        head -c 5M /dev/urandom >old; head -c 12M /dev/urandom >new
        copy old localdisk:f
        on h2 mount -o remount,size=5m /run/local
        copy new localdisk:f 2>&1 || echo "status $?"
        copy localdisk:f back; cmp old back
        echo "holds $(on h2 'ls /run/local/*' | wc -l)"
        on h1 'mount -o remount,size=5m /run/local; echo kept >/run/local/target'
        copy localdisk:f /run/local/target 2>&1 || echo "status $?"
        on h1 'cat /run/local/target*'
    """)
    assert output.count("No space left on device") == output.count("status 1") == 2
    assert "holds 3\n" in output and output.endswith("\nkept\n")
