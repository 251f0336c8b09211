"""The statistics against brute force, and against values computed with SciPy 1.10."""

import itertools
import math
import random

import pytest
from hypothesis import given, settings, strategies as st

from sko.model import stats

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)


@seeded
@given(st.lists(st.integers(-999, 999).filter(bool), min_size=1, max_size=9, unique_by=abs))
def test_the_paired_p_value_is_the_share_of_sign_flips_as_extreme(differences):
    ranked = list(enumerate(sorted(differences, key=abs), start=1))
    observed = sum(rank for rank, difference in ranked if difference > 0)
    sums = [sum(flips) for flips in itertools.product(*((0, rank) for rank, _ in ranked))]
    shift = stats.paired_shift(differences)
    assert shift.p_towards(+1) == sum(total >= observed for total in sums) / len(sums)
    assert shift.p_towards(-1) == sum(total <= observed for total in sums) / len(sums)
    assert shift.least_p == 2.0**-len(differences)


@seeded
@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 4)), min_size=1, max_size=2),
       st.integers())
def test_the_stratified_p_value_is_the_share_of_relabellings_as_extreme(sizes, seed):
    rng = random.Random(seed)
    strata = [tuple([rng.random() for _ in range(n)] for n in pair) for pair in sizes]

    def wins(base, new):
        return sum(b > a for a in base for b in new)

    deals = [[wins(chosen, set(base + new) - set(chosen))
              for chosen in itertools.combinations(base + new, len(base))] for base, new in strata]
    totals = [sum(deal) for deal in itertools.product(*deals)]
    observed = sum(wins(*stratum) for stratum in strata)
    assert stats.stratified_shift(strata).p_towards(+1) == pytest.approx(
        sum(total >= observed for total in totals) / len(totals))


def wave(count, step, offset):
    return [math.sin(step * i) + offset for i in range(1, count + 1)]


@pytest.mark.parametrize("count, signed_rank, rank_sum", [
    (12, 0.116699219, 0.0989040573),
    (25, 0.0313132107, 0.0517524652),
    (60, 0.000623157796, 0.00374559509)])
def test_p_values_match_scipy(count, signed_rank, rank_sum):
    assert stats.paired_shift(wave(count, 1, 0.3)).p_towards(+1) == pytest.approx(signed_rank)
    assert stats.stratified_shift([(wave(count, 2, 0), wave(count, 1, 0.3))]).p_towards(
        +1) == pytest.approx(rank_sum)


@pytest.mark.parametrize("freedom, quantile", [
    (1, 12.7062), (7, 2.3646), (11, 2.201), (60, 2.0003)])
def test_students_quantiles_match_the_tables(freedom, quantile):
    assert stats.student_975(freedom) == pytest.approx(quantile, rel=1e-3)


@pytest.mark.parametrize("count, bounds", [(5, None), (6, (1, 6)), (17, (5, 13)), (100, (40, 61))])
def test_the_medians_interval_matches_the_tables(count, bounds):
    assert stats.median_interval(range(1, count + 1)) == bounds


def test_ties_are_no_evidence():
    assert stats.paired_shift([0.0] * 20).p_towards(+1) == 1
    assert stats.stratified_shift([([1.0] * 9, [1.0] * 9)]).p_towards(-1) == 1


def test_the_discovery_threshold_steps_up_past_a_failure():
    # 0.025 fails its own 2/10 of 0.1, but 0.028 passes 3/10 of it.
    assert stats.discovery_threshold([0.001, 0.028, 0.025, 0.5], 10, 0.1) == pytest.approx(0.03)


def test_90_percent_intervals_cover_the_shift_of_heavy_tailed_data():
    rng = random.Random(1)

    def noise():
        return rng.paretovariate(1.2)

    paired = [stats.paired_shift([2 + noise() - noise() for _ in range(15)]) for _ in range(1000)]
    apart = [stats.stratified_shift([([noise() for _ in range(9)],
                                      [2 + noise() for _ in range(9)])]) for _ in range(1000)]
    for shifts in (paired, apart):
        intervals = [shift.interval(0.05) for shift in shifts]
        assert 880 <= sum(low <= 2 <= high for low, high in intervals) <= 935
