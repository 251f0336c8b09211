"""Simulated machines, each misleading in a way that real ones are."""

import math
import random

from sko.model.results import Block, Launch, Point

SIZES = [2**power for power in range(20)]
KINDS = ["two-humped", "drifting", "heavy-tailed"]


class Machine:
    def __init__(self, kind, seed, slowed=()):
        """The new side is 15% slower at the sizes `slowed`."""
        self.kind, self.slowed = kind, slowed
        self.rng = random.Random(f"{kind} {seed}")
        self.drift = 0.0

    def launch(self, side, name="", blocks=None):
        rng = self.rng
        slow = self.kind == "two-humped" and rng.random() < 0.2
        if self.kind == "drifting":
            self.drift += rng.gauss(0.005, 0.01)
        shared = rng.gauss(self.drift, 0.015)
        launch = Launch(name, detailed=True)
        for size in SIZES:
            before = slow
            if self.kind == "two-humped" and rng.random() < (0.04 if slow else 0.01):
                slow = not slow
            noise = rng.gauss(0, 0.02)
            if self.kind == "heavy-tailed" and rng.random() < 0.1:
                noise += rng.paretovariate(1.5) / 10
            factor = math.exp(shared + min(noise, 5)) * (3 if rng.choice([before, slow]) else 1)
            if side == "new" and size in self.slowed:
                factor *= 1.15
            loop = (("bytes", size),)
            probes = {"cache_line_us": tuple(rng.gauss(0.58 if state else 0.13, 0.005)
                                             for state in (before, slow)),
                      "compute_us": (10 * math.exp(rng.gauss(self.drift, 0.01)),) * 2}
            launch.add(Point(Block("latency"), loop, size, function="Pingpong",
                             time=(0.31 + size / 5000) * factor, probes=probes))
        return launch
