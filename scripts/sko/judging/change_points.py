"""Finds where one curve changes its level, and whether it does so in a step or in a drift.

It is cut at its most unusual stretch, if that is significant, and so is each piece in turn. Cuts
that lead the same way then become one drift where that fits as well.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from functools import lru_cache
from itertools import accumulate, groupby
from operator import mul, sub
from statistics import NormalDist, median
from typing import Callable, Iterator, Optional, Sequence

from sko.model.curves import FINEST, Change, Curve, moves, persistence, scatter
from sko.model.stats import middle_mean

FEWEST_NIGHTS = 8
_FALSE_ALARMS = 0.005  # the chance of any false change, among all curves that are tested
# A level needs so many nights. The last may have one fewer, and one between two others needs more.
_LASTING = 3
_SHORTEST_DRIFT = 6
_REACH = 40  # so many nights on each side of a cut are enough to place it
_TAILS = 4  # the degrees of freedom of Student's t, which stands for noise with outliers
_PRICE = 6.0  # of each further number in a fit, in squared deviations


def changes(curve: Curve, tests: int) -> list[Change]:
    """`tests` is how many curves share the chance of a false alarm."""
    nights, costs = curve
    if len(costs) < FEWEST_NIGHTS or not (cuts := _cuts(costs, 0, len(costs), tests)):
        return []
    edges = [0, *cuts, len(costs)]
    for i in range(1, len(edges) - 1):
        low, high = max(edges[i - 1], edges[i] - _REACH), min(edges[i + 1], edges[i] + _REACH)
        edges[i] = low + _best_cut(costs[low:high], edges[i] - low)
    found = [Change(nights[start], nights[end]) for start, end in _shapes(costs, edges)]
    while found:
        found = _measured(curve, found)
        worth = persistence(curve.without(found).centred().costs)
        weakest = min(found, key=lambda change: change.strength)
        if weakest.strength / worth >= threshold(tests, len(costs)):
            break
        found.remove(weakest)
    return found


@lru_cache(maxsize=None)
def threshold(tests: int, nights: int, inside: bool = False) -> float:
    """The strength that counts. A stretch with two free ends has more chances than a single cut."""
    chances = 2 * nights if inside else 3 * math.log(nights)
    return NormalDist().inv_cdf(_FALSE_ALARMS / 2 / tests / chances)**2


def least_step(deviations: Sequence[float], recent: int, tests: int) -> float:
    """About the smallest step that shows after `recent` nights, given these deviations."""
    count = len(deviations)
    after = max(2, min(recent, count // 2))
    needed, weight = threshold(tests, count), after * (count - after) / count
    square = max(_TAILS * math.expm1(needed / weight / (_TAILS + 1)),
                 (count - 2) * math.expm1(needed / (count - 2)) / weight)
    return (math.sqrt(square) + 0.7) * scatter(deviations, 0.8) / 1.28


def _cuts(costs: list[float], first: int, end: int, tests: int) -> list[int]:
    piece, best, chosen = costs[first:end], 1.0, None
    for low, high in _unusual_stretches(piece, end == len(costs)):
        excess = (strength(piece[low:high], piece[:low] + piece[high:])
                  / threshold(tests, len(costs), high < len(piece)))
        if excess >= best:
            best, chosen = excess, sorted({first, first + low, first + high, end})
    if chosen is None:
        return []
    return [cut for low, high in zip(chosen, chosen[1:])
            for cut in (low, *_cuts(costs, low, high, tests))][1:]


def _unusual_stretches(costs: list[float], is_latest: bool) -> Iterator[tuple[int, int]]:
    """The one that runs to the end, and the one that does not; neither if it is plainly noise."""
    count = len(costs)
    if count < 2 * _LASTING:
        return
    level, unit = median(costs), scatter(moves(costs))
    scores = [math.asinh((cost - level) / unit) for cost in costs]
    mean, steps = sum(scores) / count, moves(scores)
    sums = [0.0, *accumulate([score - mean for score in scores])]
    noise = math.sqrt(sum(map(mul, steps, steps)) / 2 / count)
    weights = _weights(count)

    last = count - _LASTING + is_latest
    heights = list(map(math.fabs, map(mul, sums, weights)))[_LASTING:last + 1]
    if max(heights) > 2.5 * noise:
        yield _LASTING + heights.index(max(heights)), count

    best, stretch, length = 3.5 * noise, None, _LASTING + 1
    while length <= count - 2 * _LASTING:
        heights = list(map(math.fabs, map(sub, sums[_LASTING + length:-_LASTING], sums[_LASTING:])))
        if (height := max(heights)) * weights[length] > best:
            low = _LASTING + heights.index(height)
            best, stretch = height * weights[length], (low, low + length)
        length = length * 7 // 4
    if stretch:
        low, high = stretch
        for _ in range(2):
            low = max(range(_LASTING, high),
                      key=lambda at: abs(sums[high] - sums[at]) * weights[high - at])
            high = max(range(low + 1, count - _LASTING + 1),
                       key=lambda at: abs(sums[at] - sums[low]) * weights[at - low])
        if high - low > _LASTING:
            yield low, high


@lru_cache(maxsize=None)
def _weights(count: int) -> list[float]:
    """They turn the sum of so many scores into a normal deviate."""
    return [0.0, *(math.sqrt(count / length / (count - length)) for length in range(1, count)), 0.0]


def strength(one: Sequence[float], other: Sequence[float]) -> float:
    """The evidence that two sets of nights differ, as the square of a normal deviate.

    Ranks hold under any noise, but can show little in a few nights. There the distance counts.
    """
    few, many = sorted((sorted(one), sorted(other)), key=len)
    count = len(few) + len(many)
    if len(few) < 2:
        return 0.0
    below = sum(bisect_left(many, cost) + bisect_right(many, cost) for cost in few)
    lead = (below / len(few) - len(many)) / count  # their mean rank, from -1 to 1
    # The tail of a sum of uniform numbers, which is far thinner than the normal curve's.
    by_ranks = (lead**2 - 2 * math.log1p(-lead**2)) * len(few) * count / len(many)

    level, own, quarter = median(many), median(few), (len(few) - 1) // 4
    # Some outliers are set aside, but fewer than it would take to fake the change.
    aside = min((len(few) - 1) // 2, count // 12)
    if few[quarter] <= many[-1 - aside] and few[-1 - quarter] >= many[aside]:
        return by_ranks
    distance = max(few[quarter] - level, level - few[-1 - quarter])
    squares = sorted([(cost - level)**2 for cost in many] + [(cost - own)**2 for cost in few])
    kept = count - aside
    square = distance**2 / max(sum(squares[:kept]) / (kept - 2), FINEST**2)
    weight = len(few) * len(many) / count
    by_distance = min(weight * (_TAILS + 1) * math.log1p(square / _TAILS),
                      (kept - 2) * math.log1p(weight * square / (kept - 2)))
    if few[0] <= many[-1] and few[-1] >= many[0]:  # there are so many ways to overlap
        by_distance -= 2 * math.log(math.comb(min(len(few), 8) + min(aside, 3), min(aside, 3)))
    return max(by_ranks, by_distance)


def strength_of(change: Change, curve: Curve) -> float:
    half = bisect_left(curve.nights, (change.start + change.end) / 2)
    return strength(curve.costs[:half], curve.costs[half:])


def misfit(deviations: Sequence[float], unit: float) -> list[float]:
    """Twice the negative logarithm of each one's likelihood."""
    scale = _TAILS * unit * unit
    return [(_TAILS + 1) * math.log1p(value * value / scale) for value in deviations]


def cut_misfits(costs: list[float], cut: int) -> list[float]:
    """For a step before each night, with the two levels that this cut gives."""
    before, after = ([cost - level for cost in costs]
                     for level in (middle_mean(costs[:cut]), middle_mean(costs[cut:])))
    unit = 0.85 * scatter(before[:cut] + after[cut:])
    return [0.0, *accumulate(map(sub, misfit(before, unit), misfit(after, unit)))][:-1]


def _best_cut(costs: list[float], cut: int) -> int:
    misfits = cut_misfits(costs, cut)
    return min(range(2, len(costs) - 1), key=misfits.__getitem__, default=cut)


def _shapes(costs: list[float], edges: list[int]) -> Iterator[tuple[int, int]]:
    """The start and the end of each change."""
    levels = [middle_mean(costs[low:high]) for low, high in zip(edges, edges[1:])]
    rises = [0.0, *moves(levels)]

    def explain(first: int, last: int) -> Iterator[tuple[int, int]]:
        low = edges[first - 1]
        cuts = [at - low for at in edges[first:last + 1]]
        if drift := as_drift(costs[low:edges[last + 1]], cuts):
            yield low + drift[0], low + drift[1]
            return
        largest = max(range(first, last + 1), key=lambda i: abs(rises[i]))
        yield from explain(first, largest - 1) if first < largest else ()
        yield edges[largest], edges[largest]
        yield from explain(largest + 1, last) if largest < last else ()

    for _, group in groupby(range(1, len(levels)), lambda i: rises[i] > 0):
        same_way = list(group)
        yield from explain(same_way[0], same_way[-1])


def as_drift(costs: list[float], cuts: list[int]) -> Optional[tuple[int, int]]:
    """The start and the end of a drift that explains the costs better than these steps."""
    count, edges = len(costs), [0, *cuts, len(costs)]
    if count <= _SHORTEST_DRIFT + 1 or (len(cuts) == 1 and _is_sheer(costs, cuts[0])):
        return None
    stairs = [level for low, high in zip(edges, edges[1:])
              for level in [middle_mean(costs[low:high])] * (high - low)]
    rest = list(map(sub, costs, stairs))
    limit = 2.5 * scatter(rest)
    held = [level + max(-limit, min(limit, value)) for level, value in zip(stairs, rest)]
    mean = sum(held) / count
    sums = [0.0, *accumulate([cost - mean for cost in held])]
    sums_of_sums: list[float] = [0.0, *accumulate(sums)]

    def explained(start: int, end: int) -> float:
        length = end - start + 1
        if start < 1 or end >= count or length < _SHORTEST_DRIFT:
            return 0.0
        shares = count - (start + end) / 2
        squares = count - end + (length - 1) * (2 * length - 1) / (6 * length)
        return (((sums_of_sums[end + 1] - sums_of_sums[start]) / length)**2
                / (squares - shares * shares / count))

    start, end = _climb(explained, count)
    by_steps = sum((sums[high] - sums[low])**2 / (high - low)
                   for low, high in zip(edges, edges[1:]))
    variance = max((sum((cost - mean)**2 for cost in held) - max(by_steps, explained(start, end)))
                   / (count - 2), FINEST**2)
    if (explained(start, end) - by_steps) / variance < _PRICE * (3 - 2 * len(cuts)):
        return None
    # A drift goes on until the costs show that it has ended.
    going_on = max(range(1, count), key=lambda at: explained(at, count - 1))
    if explained(start, end) - explained(going_on, count - 1) < _PRICE * variance:
        return going_on, count - 1
    return start, end


def _is_sheer(costs: list[float], cut: int) -> bool:
    """Whether a large change is complete within a few nights, which spares fitting a drift."""
    rise, near = (middle_mean(costs[cut:cut + reach]) - middle_mean(costs[max(cut - reach, 0):cut])
                  for reach in (len(costs), 3))
    return abs(rise) > 3 * scatter(moves(costs)) and near / rise > 0.8


def _climb(height: Callable[[int, int], float], count: int) -> tuple[int, int]:
    """The best pair of nights on a coarse grid, and then on finer ones around it."""
    stride = max(1, count // 10)
    pairs = [(start, end) for start in range(1, count, stride)
             for end in range(count - 1, start, -stride)]
    best = max(pairs, key=lambda pair: height(*pair))
    while stride > 1:
        stride = (stride + 1) // 2
        near = range(-2 * stride, 2 * stride + 1, stride)
        best = max(((best[0] + a, best[1] + b) for a in near for b in near),
                   key=lambda pair: height(*pair))
    return best


def _measured(curve: Curve, found: list[Change]) -> list[Change]:
    """Each between its neighbours."""
    for change, before, after in zip(found, [None, *found], [*found[1:], None]):
        change.first = min(before.end, change.start - 1) if before else 0
        change.beyond = max(after.start, change.end + 1) if after else curve.nights[-1] + 1
    sized = [change.measured_on(curve) for change in found]
    for change, before, after in zip(sized, [None, *sized], [*sized[1:], None]):
        # A drift may reach right up to its neighbour, which then needs some of its nights.
        if before and before.is_drift:
            change.first = min(change.first, max(before.first, change.start - 2 * FEWEST_NIGHTS))
        if after and after.is_drift:
            change.beyond = max(change.beyond, min(after.beyond, change.end + 2 * FEWEST_NIGHTS))
        drifts = [other for other in (before, after) if other and other.is_drift]
        own = curve.within(change.first, change.beyond).without(drifts)
        if drifts:
            again = change.measured_on(own)
            change.size, change.error = again.size, again.error
        change.strength = strength_of(change, own)
    return sized
