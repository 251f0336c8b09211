"""A build's layer, and a folder for each rank to run programs on."""
import os

from launching import run_bounded


def pattern(size):
    """What localdisk_cases writes."""
    return (bytes(range(1, 252)) * (size // 251 + 1))[:size]


def output_of(*command):
    done = run_bounded(command, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Layer:
    def __init__(self, build):
        self.build = build
        self.library = build.folder / "lib/libskampi-localdisk.so"
        self.tool = build.folder / "bin/skampi-localdisk"
        self.flags = ["-g", "-fsanitize=address,undefined"] if build.sanitized else []
        self.core_objects = sorted(build.folder.glob("localdisk/*.o"))

    def program(self, name):
        # The linker ignores LD_RUN_PATH, which may lead to MPI, once it is given a path.
        run_path = ":".join([str(self.library.parent), *filter(None, [os.getenv("LD_RUN_PATH")])])
        libraries = {
            "localdisk_core": self.core_objects,
            "localdisk_linked": [self.library, f"-Wl,-rpath,{run_path}"],
        }
        return self.build.compile(f"tests/localdisk/{name}.c", *self.flags, "-O0", "-pthread",
                                  *libraries.get(name, []), shared=False)


class Bed:
    def __init__(self, layer, work):
        self.layer, self.build, self.work = layer, layer.build, work.resolve()
        # hwloc's plug-ins leak, and are unloaded before the sanitizer could learn their names.
        self.env = {"SKAMPI_LOCALDISK_DIR": self.folder("%r"), "HWLOC_PLUGINS_PATH": self.work}
        for rank in range(3):
            self.folder(rank).mkdir()

    def folder(self, rank):
        return self.work / f"disk{rank}"

    def stored(self):
        return sorted(self.work.glob("disk*/**/*"))

    def run(self, *command, ranks=2, preload=True, fault=None):
        faults = [self.build.compile(f"tests/faults/{fault}.c")] if fault else []
        return self.build.launch(command, ranks=ranks, env=self.env, cwd=self.work, timeout=300,
                                 preload=[self.layer.library] if preload else faults)

    def passes(self, program, *arguments, **options):
        run = self.run(self.layer.program(program), *arguments, **options)
        assert run.returncode == 0 and "passed" in run.stdout, run.stdout + run.stderr
        return run.stdout

    def tool(self, *arguments, **options):
        return self.run(self.layer.tool, *arguments, preload=False, **options)
