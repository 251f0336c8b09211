"""Distribution-free statistics, small enough to need no library.

The two rank tests share one shape. Each makes a sorted list of differences; their median
estimates the shift (Hodges and Lehmann); the number above zero is the test statistic; and that
number's null distribution picks the ends of the interval from the same list.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Optional, Sequence

from sko.model.results import Interval

FEWEST_FOR_INTERVAL = 6
# Beyond so many differences the normal curve stands in; its tails err on the safe side.
_MOST_FOR_EXACT = 900
_STUDENT_975 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


def student_975(freedom: int) -> float:
    """The 97.5% quantile of Student's t, to 0.1%."""
    if freedom <= len(_STUDENT_975):
        return _STUDENT_975[freedom - 1]
    return 1.95996 + 2.3724 / freedom + 2.8227 / freedom**2 + 2.56 / freedom**3


def middle_mean(values: Sequence[float]) -> float:
    """The mean of the middle half. Of three values, that is the median."""
    outside = (len(values) + 1) // 4
    return sum(sorted(values)[outside:len(values) - outside]) / (len(values) - 2 * outside)


def trimmed_mean_interval(mean: float, error: float, count: int,
                          rounding: float = 0.0) -> Optional[Interval]:
    """The 95% interval of the mean of the middle half of `count` samples (Yuen, 1974)."""
    if count < FEWEST_FOR_INTERVAL:
        return None
    half = student_975(count - 2 * (count // 4) - 1) * error + rounding
    return max(mean - half, 0.0), mean + half


def median_interval(values: Sequence[float]) -> Optional[Interval]:
    """The order statistics that hold the median with a probability of 95% or more."""
    count, ordered = len(values), sorted(values)
    if count < FEWEST_FOR_INTERVAL:
        return None
    below = accumulate(math.comb(count, k) for k in range(count))
    outside = next(k for k, ways in enumerate(below) if ways * 40 > 2**count) - 1
    return ordered[outside], ordered[-1 - outside]


@dataclass(frozen=True)
class Shift:
    """How far one sample lies above another."""

    differences: list[float]
    cumulative: Sequence[float]  # [k]: the chance, with no shift, of k or fewer on one side

    @property
    def estimate(self) -> float:
        middle = len(self.differences) // 2
        return (self.differences[middle] + self.differences[-1 - middle]) / 2

    @property
    def least_p(self) -> float:
        """The best that so few samples can do."""
        return self.cumulative[0]

    def p_towards(self, sign: float) -> float:
        """The one-sided p-value for a shift of this sign. A tie counts against the shift."""
        if sign > 0:
            return self.cumulative[bisect_right(self.differences, 0.0)]
        return self.cumulative[len(self.differences) - bisect_left(self.differences, 0.0)]

    def interval(self, tail: float) -> Optional[Interval]:
        """Bounds, each wrong with probability `tail` at most; None if the data are too few."""
        outside = bisect_right(self.cumulative, tail) - 1
        if outside < 0:
            return None
        return self.differences[outside], self.differences[-1 - outside]

    def needed(self, level: float) -> Optional[float]:
        """The shift at which data with this scatter would just be significant."""
        bounds = self.interval(level)
        return None if bounds is None else self.estimate - bounds[0]


def paired_shift(differences: Sequence[float]) -> Shift:
    """Wilcoxon's signed-rank test."""
    averages = [(a + b) / 2 for i, a in enumerate(differences) for b in differences[i:]]
    return Shift(sorted(averages), _signed_rank_null(len(differences)))


def stratified_shift(strata: Sequence[tuple[Sequence[float], Sequence[float]]]) -> Shift:
    """Mann and Whitney's test, summed over strata of (base values, new values)."""
    differences = [b - a for base, new in strata for a in base for b in new]
    sizes = sorted((min(len(a), len(b)), max(len(a), len(b))) for a, b in strata)
    return Shift(sorted(differences), _rank_sum_null(tuple(sizes)))


def crosswise_shift(differences: Sequence[float], base: int, new: int) -> Shift:
    """Mann and Whitney's test, given the difference of each new value from each base value."""
    return Shift(sorted(differences), _rank_sum_null(((min(base, new), max(base, new)),)))


def discovery_threshold(p_values: Sequence[float], tests: int, rate: float) -> float:
    """Benjamini and Hochberg's cut-off; tests not among `p_values` count as p = 1."""
    found = max((k for k, p in enumerate(sorted(p_values), start=1) if p <= rate * k / tests),
                default=1)
    return rate * found / tests


@lru_cache(maxsize=None)
def _signed_rank_null(count: int) -> Sequence[float]:
    most = count * (count + 1) // 2
    if most > _MOST_FOR_EXACT:
        return _normal_null(most, most * (2 * count + 1) / 12)
    ways = [1] + [0] * most
    for rank in range(1, count + 1):
        ways[rank:] = [a + b for a, b in zip(ways[rank:], ways)]
    return _cumulative(ways)


@lru_cache(maxsize=4096)
def _rank_sum_null(sizes: tuple[tuple[int, int], ...]) -> Sequence[float]:
    most = sum(m * n for m, n in sizes)
    if most > _MOST_FOR_EXACT:
        return _normal_null(most, sum(m * n * (m + n + 1) / 12 for m, n in sizes))
    # The generating function is a product of (1 - q^(n+i)) / (1 - q^i), for i up to m.
    ways = [1] + [0] * most
    for m, n in sizes:
        for i in range(1, m + 1):
            ways[n + i:] = [a - b for a, b in zip(ways[n + i:], ways)]
            for start in range(i):
                ways[start::i] = accumulate(ways[start::i])
    return _cumulative(ways)


def _cumulative(ways: list[int]) -> list[float]:
    total = sum(ways)
    return [count / total for count in accumulate(ways)]


def _normal_null(most: int, variance: float) -> list[float]:
    scale = math.sqrt(2 * variance)
    return [math.erfc((most / 2 - k - 0.5) / scale) / 2 for k in range(most)] + [1.0]
