"""What a run shows, in words. Nothing is claimed that the intervals do not support."""

from __future__ import annotations

import math
from typing import Iterator, Optional, Sequence

from sko import curve_shape, links, probes, sweeps, wording
from sko.curve_shape import high, low
from sko.document import Bullets, Heading, Paragraph, Part, Table
from sko.guidelines import broken_guidelines
from sko.model import Interval, Point, Run, by_block
from sko.wording import number, size

SizeCurve = tuple[str, list[Point]]
_SHOWN_FITS = 12


def findings(run: Run) -> list[Part]:
    measured = [point for point in run.points if point.measured]
    curves = list(_size_curves(measured))
    sections = (
        ("Conditions", [*_conditions(run)]),
        ("Slow links", [*_slow_links(measured)]),
        ("Protocol switches", [*_switches(curves)]),
        ("What MPI adds to the bare layer", [*_overheads(measured)]),
        ("Broken performance guidelines", [*broken_guidelines(measured), *_dips(curves)]))
    parts: list[Part] = []
    for title, items in sections:
        if items:
            parts += [Heading(title, 3), Bullets(items)]
    fits = _fit_table(curves)
    if fits.rows:
        parts += [Heading("Latency and bandwidth", 3), fits, Paragraph(
            "Fits of time = latency + size / bandwidth, one way for ping-pongs, with 95% "
            "intervals. A blank means that those sizes do not determine the figure.", "aside")]
    return parts or [Paragraph("Nothing stands out beyond the intervals.")]


def _size_curves(points: Sequence[Point]) -> Iterator[SizeCurve]:
    for block, members in by_block(points).items():
        if sweeps.is_pair_block(members):
            continue
        axis, found = sweeps.arrange(members)
        for sweep in found if axis == sweeps.SIZE else ():
            yield f"{block}, {sweep.label}" if sweep.label else str(block), curve_shape.usable(
                sweep.points)


def _conditions(run: Run) -> Iterator[str]:
    yield from dict.fromkeys(warning for launch in run.launches for warning in launch.warnings)
    points = [point for launch in run.launches for point in launch.points]
    if coarse := sum(point.coarse_clock for point in run.points):
        yield f"The clock is too coarse for {wording.counted(coarse, 'point')}."
    # The cache-line probe depends on which ranks take part, so only equal groups are compared.
    readings: dict[tuple[str, object], list[float]] = {}
    for point in points:
        for name, pair in point.probes.items():
            group = (point.ranks, point.leader, point.hosts)
            readings.setdefault((name, group), []).extend(filter(math.isfinite, pair))
    moved = {}
    for (name, _), values in readings.items():
        ordered = sorted(values)
        if len(ordered) >= 10:
            least, most = ordered[len(ordered) // 10], ordered[-1 - len(ordered) // 10]
            if most > probes.tolerance(name) * least:
                moved[name] = (least, most)
    for name, (least, most) in moved.items():
        yield (f"The machine changed while measuring: the probe {name}, which runs no MPI code, "
               f"moved between {number(least)} and {number(most)}. Steps in the curves may be "
               "the machine's.")


def _slow_links(points: Sequence[Point]) -> Iterator[str]:
    for block, members in by_block(points).items():
        for sweep in sweeps.split(members, sweeps.PAIR) if sweeps.is_pair_block(members) else ():
            if slow := links.describe_slow(sweep.points, 10):
                nodes = links.slow_nodes(sweep.points)
                yield (f"{block}{', ' if sweep.label else ''}{sweep.label}: slower than the median "
                       f"link are {slow}."
                       + (f" Most links of {wording.listed(nodes)} are slow." if nodes else ""))


def _switches(curves: Sequence[SizeCurve]) -> Iterator[str]:
    for name, points in curves:
        steps = [f"between {size(points[i].bytes)} and {size(points[i + 1].bytes)} "
                 f"({number(points[i].time)} to {number(points[i + 1].time)} µs)"
                 for i in curve_shape.jumps(points)]
        if steps:
            yield f"{name}: the time jumps {wording.listed(steps)}."


def _dips(curves: Sequence[SizeCurve]) -> Iterator[str]:
    for name, points in curves:
        dips = [f"{size(smaller.bytes)} ({number(smaller.time)} µs) against "
                f"{size(larger.bytes)} ({number(larger.time)} µs)"
                for smaller, larger in curve_shape.dips(points)]
        if dips:
            yield f"{name}: a smaller message is slower than a larger: {wording.listed(dips, 3)}."


def _overheads(points: Sequence[Point]) -> Iterator[str]:
    def beside_layer(point: Point) -> object:
        return point.block, point.function, tuple(v for v in point.loop if v[0] != "layer")

    through_mpi = {beside_layer(p): p for p in points if dict(p.loop).get("layer") == "mpi"}
    pairs: dict[tuple[str, str], list[tuple[Point, Point]]] = {}
    for bare in points:
        layer, mpi = dict(bare.loop).get("layer", "mpi"), through_mpi.get(beside_layer(bare))
        if layer != "mpi" and mpi and bare.time > 0 and _may_share_a_path(mpi, bare):
            name = ", ".join(dict.fromkeys(filter(None, (str(bare.block), bare.function))))
            pairs.setdefault((name, str(layer)), []).append((mpi, bare))
    for (name, layer), matched in pairs.items():
        by_size = {mpi.bytes: (mpi, bare) for mpi, bare in matched}
        ends = [text for at in sorted({min(by_size), max(by_size)})
                if (text := _overhead(*by_size[at]))]
        if ends:
            yield f"{name}, against {layer}: {'; '.join(ends)}."


def _may_share_a_path(mpi: Point, bare: Point) -> bool:
    return mpi.path == bare.path or "unknown" in (mpi.path, bare.path)


def _overhead(mpi: Point, bare: Point) -> str:
    if not probes.alike(mpi.probes, bare.probes):
        return ""
    what = "a round trip" if mpi.round_trip else "a message"
    if low(mpi) > high(bare):
        return (f"MPI adds {number(mpi.time - bare.time)} µs "
                f"({wording.percent(mpi.time / bare.time)}) to {what} of {size(mpi.bytes)}")
    if high(mpi) < low(bare):
        return (f"MPI takes {number(bare.time - mpi.time)} µs less for {what} of "
                f"{size(mpi.bytes)}, so it uses another path or protocol")
    return ""


def _fit_table(curves: Sequence[SizeCurve]) -> Table:
    def figure(found: Optional[tuple[float, Interval]]) -> list[str]:
        return [number(found[0]), wording.interval(found[1])] if found else ["", ""]

    rows = [[name, f"{size(fit.first.bytes)} to {size(fit.last.bytes)}",
             *figure(fit.latency), *figure(fit.bandwidth)]
            for name, points in curves for fit in curve_shape.fits(points)]
    return Table(["curve", "sizes", "latency (µs)", "interval", "bandwidth (MB/s)", "interval"],
                 rows, [0], f"{len(rows)} fits" if len(rows) > _SHOWN_FITS else "")
