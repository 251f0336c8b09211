"""Parameter files for the I/O tests, and ways to run them."""
import os

from launching import BARRIERS, block

ONCE = BARRIERS + "set_min_repetitions(1) set_max_repetitions(1) set_time_per_point(0.000001)\n"
HERE = 'set_io_working_dir("files")\n'
ON_DISKS = 'set_io_working_dir("localdisk:")\n'
BYTES = "MPI_BYTE, MPI_BYTE, MPI_BYTE"
CODES = [0x111, 0x112, 0x114, 0x121, 0x122, 0x124, 0x211, 0x212, 0x214, 0x221, 0x222, 0x224]
RANK = "get_comm_rank(MPI_COMM_WORLD)"
OWN_VIEW = f"mpi_type_create_subarray({{6 * get_np()}}, {{6}}, {{6 * {RANK}}}, MPI_INT)"
EVERY_OTHER = "mpi_type_vector(3, 1, 2, MPI_INT)"


def program(calls, settings="", place=HERE):
    return ONCE + place + settings + "".join(
        block(f"measure MPI_COMM_WORLD : {call}", str(index)) for index, call in enumerate(calls))


def per_rank(expression):
    return f"int_array_allgather(MPI_COMM_WORLD, {expression})"


def block_transfers(code):
    """Every pattern in every scheme that it has for the shared pointer, with short last blocks."""
    ints = "MPI_INT, MPI_INT, MPI_INT"
    shapes = [
        ("once", f"100, {ints}, 0"), ("once", f"100, {BYTES}, 1"),
        ("once", f"7, {EVERY_OTHER}, MPI_INT, mpi_type_contiguous(3, MPI_INT), 0"),
        ("segmented", f"25, 10, 25, {ints}"), ("segmented", f"25, 10, 40, {ints}"),
        ("segmented", f"8, 10, 8, {BYTES}"),
        ("strided", f"25, 10, 10, {ints}"), ("strided", f"25, 10, 16, {BYTES}"),
        ("random", f"{per_rank(f'25 - 7 * {RANK}')}, {per_rank(f'4 + 3 * {RANK}')}, {ints}"),
        ("separate", f"25, 10, 10, {ints}"), ("separate", f"25, 10, 16, {ints}")]
    shapes.append(("sequential", f"25, 10, {ints}") if code & 0x004 else
                  ("noncontiguous", f"27, 6, MPI_INT, MPI_INT, {OWN_VIEW}"))
    calls = [f"MPI_IO_{verb}_{pattern}({arguments}, {code:#x})"
             for pattern, arguments in shapes for verb in ("write", "read")]
    calls.append(f"MPI_IO_write_and_read(25, 10, {ints}, {code:#x})")
    if not code & 0x004:
        calls += [f"MPI_IO_read_file(25, {ints}, {code:#x})",
                  f"MPI_IO_read_file(24, MPI_INT, MPI_INT, {OWN_VIEW}, {code:#x})",
                  f"MPI_IO_read_and_distribute(25, 2, {EVERY_OTHER}, MPI_INT, MPI_INT, {code:#x})"]
    return calls


def bandwidth(function, backend="mpi", files="shared", pattern="contiguous", calls="independent",
              share=28672, transfer=4096):
    return f'{function}("{backend}", "{files}", "{pattern}", "{calls}", {share}, {transfer})'


class Files:
    """Runs with the folder "files" as working directory, and a local disk for each rank."""

    def __init__(self, skampi, options=()):
        self.skampi, self.options, self.build = skampi, options, skampi.build
        self.folder = skampi.folder / "files"
        self.folder.mkdir(exist_ok=True)
        for rank in range(3):
            (skampi.folder / f"disk{rank}").mkdir(exist_ok=True)
        self.env = {"SKAMPI_LOCALDISK_DIR": skampi.folder / "disk%r", "HOME": self.folder}

    def left(self):
        return [name for folder in (self.folder, *self.skampi.folder.glob("disk*"))
                for name in os.listdir(folder)]

    def run(self, text, *arguments, env=None, **options):
        before = self.left()
        run = self.skampi(text, "--quiet", *self.options, *arguments,
                          env={**self.env, **(env or {})}, **options)
        assert self.left() == before, run.stderr
        return run

    def measures(self, calls, *arguments, settings="", place=HERE, **options):
        """The points, all of which must have been measured."""
        points = self.run(program(calls, settings, place), *arguments, **options).ok().points
        assert len(points) == len(calls)
        assert [(call, point.get("reason")) for call, point in zip(calls, points)
                if not point.get("time_us")] == []
        return points

    def watched(self, rank):
        """What watch_file saw: for each open, the list of it and of the calls that followed."""
        opens = []
        for line in (self.skampi.folder / f"calls.{rank}").read_text().splitlines():
            name, *numbers = line.split()
            opens += [[]] if name == "open" else []
            opens[-1].append((name, *map(int, numbers)))
        return opens
