"""The search and the proofs of `sko tune`, on made-up machines whose true times are known."""

import math
import random
from itertools import cycle
from statistics import fmean, geometric_mean

import pytest

from sko.libraries.open_mpi import OpenMpi
from sko.libraries.rules import ANY_SIZE, Choice, Rule
from sko.model.results import Launch, Point
from sko.model.stats import middle_mean
from sko.tuning.gains import OutOfTime
from sko.tuning.outcome import Outcome
from sko.tuning.proof import Proof, RuleFailed
from sko.tuning.search import Search, Spot, grid
from sko.tuning.varying import DEFAULT, OVERALL, Variation
from sko.writing import tuning, variation
from sko.writing.document import as_text

MARGIN = math.log(1.05)
LIBRARY = OpenMpi("4.1.4", {}, {}, False)
SPOTS = grid(["Reduce"], [8], 8, 2 << 20)


class Machine:
    """`truth(spot, choice)` is a time. Launches differ from each other, and so do points."""

    def __init__(self, truth, seed=0, noise=0.02, launches=math.inf, under_rules=None, drift=None):
        self.drift = noise if drift is None else drift
        self.truth, self.rng, self.noise, self.left = truth, random.Random(seed), noise, launches
        self.under_rules = under_rules or (lambda rules, spot, choice: truth(spot, choice))
        self.failed, self.sweeps, self.files = {}, [], []

    def blurred(self, times):
        state = self.rng.gauss(0, self.drift)
        return {key: time * math.exp(self.rng.gauss(state, self.noise))
                for key, time in times.items()}

    def sweep(self, stage, trials, until):
        self.sweeps.append(trials)
        return self.blurred({trial: self.truth(*trial[1:]) for trial in trials})

    def launch(self, rules, turns, pair, tuned):
        self.left -= 1
        if self.left < 0:
            raise OutOfTime
        self.files.append(rules if tuned else None)
        times = {spot: self.under_rules(rules, spot, ruling(rules, spot)) if tuned
                 else self.truth(spot, None) for spot in turns}
        readings = self.blurred({(spot, turn): times[spot] for spot in turns
                                 for turn in range(turns[spot])})
        return {spot: middle_mean([readings[spot, turn] for turn in range(turns[spot])])
                for spot in turns}

    def affords(self, launches):
        return launches <= self.left

    def tune(self, spots=SPOTS):
        search = Search(LIBRARY, self, MARGIN, self.rng)
        rules = search.run(spots)
        proof = Proof(self, sorted(search.gains), MARGIN, self.rng)
        return Outcome(spots, [], search, proof, proof.run(rules), [])


def ruling(rules, spot):
    return next((rule.choice for rule in rules if spot.is_in(rule)), None)


def words(outcome, folder):
    return as_text(tuning.summary(outcome, folder))


def lines_that_cross(seed):
    """Each choice has a latency and a bandwidth, of which the better comes with the worse."""
    rng = random.Random(seed)
    slopes = {None: 1.0}
    for first in LIBRARY.choices("Reduce", 8):
        slope = rng.uniform(0.3, 2)
        for choice in (first, *LIBRARY.variants("Reduce", 8, first)):
            slopes[choice] = slope * rng.uniform(0.85, 1.15)
    slopes[Choice("rabenseifner")] = rng.uniform(0.3, 0.6)
    return slopes, lambda spot, choice: 4000 / slopes[choice] + spot.bytes * slopes[choice]


@pytest.mark.parametrize("seed", range(6))
def test_gains_nine_tenths_of_what_there_is_and_loses_nowhere(seed):
    choices, truth = lines_that_cross(seed)
    machine = Machine(truth, seed)
    rules = machine.tune().final.rules
    fine = [Spot("Reduce", 8, 8 * round(2**(step / 4))) for step in range(73)]
    ours = [math.log(truth(spot, None) / truth(spot, ruling(rules, spot))) for spot in fine]
    best = [math.log(truth(spot, None) / min(truth(spot, choice) for choice in choices if not choice
                                             or LIBRARY.applies("Reduce", 8, spot.bytes, choice)))
            for spot in fine]
    assert fmean(ours) >= 0.9 * fmean(best) and min(ours) >= -MARGIN
    assert machine.files[-8:].count(rules) == 4 and len(machine.sweeps) == 5
    LIBRARY.files(rules, "/folder")  # which refuses rules that overlap, or are unsafe


def patchy(seed):
    """Most choices are the default or worse; a few gain, by amounts that wander with the size."""
    rng, gains = random.Random(seed), {}

    def truth(spot, choice):
        if not choice:
            return 100
        if (key := (spot[:2], choice)) not in gains:
            kind, level = rng.random(), rng.expovariate(5)
            gains[key] = [0 if kind < 0.45 else -level if kind < 0.8 else rng.gauss(level, 0.15)
                          for _ in range(2)]
        share = math.log2(spot.bytes / 16384) / 3
        return 100 / math.exp(gains[key][0] * (1 - share) + gains[key][1] * share)

    return truth


def test_noisy_readings_cost_more_turns_and_not_more_launches():
    """A loop over these choices takes some 280 launches. The search and the checks take eight."""
    spots = grid(["Allreduce", "Bcast", "Reduce", "Reduce_scatter_block"], [2, 3, 4], 16384, 131072)
    launches, shares = [], []
    for seed in range(5):
        machine = Machine(truth := patchy(seed), seed, noise=0.07, drift=0.005)
        rules = machine.tune(spots).final.rules
        launches.append(len(machine.files))
        ours = [truth(spot, ruling(rules, spot)) for spot in spots]
        best = [min(truth(spot, choice) for first in LIBRARY.choices(*spot[:2])
                    for choice in (None, first, *LIBRARY.variants(*spot[:2], first))
                    if not choice or LIBRARY.applies(*spot, choice)) for spot in spots]
        shares.append(math.log(geometric_mean(ours) / 100, geometric_mean(best) / 100))
    assert fmean(launches) <= 20 and fmean(shares) >= 0.9


def test_narrows_a_crossover_finds_the_segment_and_drops_losers_early():
    winner = Choice("in-order_binary", 8192)

    def truth(spot, choice):
        if choice and choice.segment:
            return (50 if choice == winner else 70) if spot.bytes >= 50000 else 110
        return 400 if choice else 100

    machine = Machine(truth)
    (rule,) = machine.tune().final.rules
    assert rule.choice == winner and 50000 <= rule.low < 50000 * 1.2 and rule.high == 2 << 20
    assert not any(trial.choice == Choice("linear") for trials in machine.sweeps[1:]
                   for trial in trials)


def test_a_loss_between_two_sizes_of_the_grid_gets_no_rule():
    def truth(spot, choice):
        return 100 if choice != Choice("linear") else 300 if 3500 < spot.bytes < 5000 else 50

    rules = Machine(truth).tune().final.rules
    assert [bool(ruling(rules, Spot("Reduce", 8, size))) for size in (2048, 4096, 8192)] == [
        True, False, True]


def test_one_disturbed_reading_does_not_pass_for_a_default_that_is_best():
    machine = Machine(lambda _, choice: 100 if choice != Choice("linear")
                      else 120 if len(machine.sweeps) == 1 else 60)
    assert [rule.choice for rule in machine.tune(SPOTS[:1]).final.rules] == [Choice("linear")]


@pytest.mark.parametrize("worst, rules", [
    (100, [Rule("Scan", 8, 0, ANY_SIZE, Choice("linear"))]), (120, [])])
def test_a_rule_for_all_sizes_must_lose_at_none(worst, rules, tmp_path):
    def truth(spot, choice):
        return 100 if choice != Choice("linear") else worst if spot.bytes == 32 else 50

    outcome = Machine(truth, noise=0.005).tune(grid(["Scan"], [8], 8, 2 << 20))
    assert outcome.final.rules == rules
    for text in words(outcome, tmp_path), LIBRARY.files(rules, tmp_path)["env.sh"]:
        assert ("Scan also hold for sizes that were not measured" in text) == bool(rules)


def test_equal_algorithms_get_no_rule_and_noise_is_called_noise(tmp_path):
    noisy = [Machine(lambda *_: 100, seed, 0.3).tune() for seed in range(20)]
    assert sum(bool(outcome.final.rules) for outcome in noisy) <= 1
    assert "Too little evidence" in words(noisy[0], tmp_path)
    assert "already best" in words(Machine(lambda *_: 100, noise=0.005).tune(), tmp_path)


SMALL, LARGE = (Rule("Reduce", 8, *sizes, Choice("linear")) for sizes in ((8, 128), (2048, 32768)))


def halved(spot, choice):
    return 50 if choice else 100


def crashes_in_small(rules, spot, choice):
    if SMALL in rules:
        raise RuleFailed(SMALL, "it was ended by signal 11")
    return halved(spot, choice)


@pytest.mark.parametrize("under_rules, kept", [
    (None, [SMALL, LARGE]),
    (lambda rules, spot, choice: 97 if spot.is_in(SMALL) else halved(spot, choice), [LARGE]),
    (lambda rules, spot, choice: 120 if choice and spot.bytes > 8192 else halved(spot, choice),
     [SMALL, LARGE._replace(high=8192)]),
    (lambda rules, spot, choice: 120 if spot.bytes == 512 else halved(spot, choice), []),
    (crashes_in_small, [LARGE])],
    ids=["both win", "below the margin", "a point loses", "harm elsewhere", "crash"])
def test_what_is_kept_was_launched_as_it_is(under_rules, kept):
    machine = Machine(halved, under_rules=under_rules)
    final = Proof(machine, SPOTS, MARGIN, machine.rng).run([SMALL, LARGE])
    assert final.rules == kept
    assert not kept or machine.files.count(kept) == len(final.tuned) >= 4
    assert all(1.8 < math.exp(gain.estimate) < 2.2 for gain in final.gains.values())
    assert {file is None for file in machine.files[::2]} == {True, False}


def test_a_rule_that_owed_its_gain_to_a_dropped_one_is_not_kept_on_its_old_proof():
    erratic = cycle([70] * 3 + [115] * 3)  # for its three points, launch after launch

    def under_rules(rules, spot, choice):
        return 100 if not spot.is_in(SMALL) else 50 if LARGE in rules else next(erratic)

    machine = Machine(halved, noise=0.001, under_rules=under_rules)
    proof = Proof(machine, SPOTS, MARGIN, machine.rng)
    assert not proof.run([SMALL, LARGE]).rules and "noise" in proof.dropped[-1].why


def test_a_point_that_was_slower_by_chance_is_cleared_and_costs_no_rule():
    def under_rules(rules, spot, choice):
        return 120 if spot.bytes == 512 and len(machine.files) <= 8 else halved(spot, choice)

    machine = Machine(halved, under_rules=under_rules)
    final = Proof(machine, SPOTS, MARGIN, machine.rng).run([SMALL, LARGE])
    assert (final.rules, len(final.tuned), final.suspects) == ([SMALL, LARGE], 6, {})


@pytest.mark.parametrize("time_with_large, kept", [(5, [LARGE]), (80, [SMALL, LARGE])])
def test_a_rule_in_doubt_gets_more_pairs_only_if_it_holds_much_of_the_gain(time_with_large, kept):
    def under_rules(rules, spot, choice):
        time_with_small = 99 if len(machine.files) <= 2 else 88
        return 100 if not choice else time_with_large if spot.is_in(LARGE) else time_with_small

    machine = Machine(halved, noise=0.002, under_rules=under_rules)
    assert Proof(machine, SPOTS, MARGIN, machine.rng).run([SMALL, LARGE]).rules == kept


def kept_of(rules, under_rules, spots, **options):
    """What remains of the rules on each of 20 machines."""
    machines = [Machine(halved, seed, under_rules=under_rules, **options) for seed in range(20)]
    return [Proof(machine, spots, MARGIN, machine.rng).run(rules).rules for machine in machines]


def test_harm_shows_as_well_at_a_point_whose_own_rule_was_dropped():
    def under_rules(rules, spot, choice):
        return 112 if spot.bytes == 2048 else halved(spot, choice)

    kept = kept_of([SMALL, LARGE._replace(high=2048)], under_rules, SPOTS[:5], drift=0.01)
    assert sum(map(bool, kept)) <= 1


@pytest.mark.parametrize("slowed", [115, 200])
def test_one_disturbed_launch_of_the_default_hides_no_loss(slowed):
    machine = Machine(lambda spot, _: 300 if len(machine.files) <= 2 else 100,
                      under_rules=lambda _, spot, choice: slowed if spot.bytes == 512
                      else halved(spot, choice))
    assert not Proof(machine, SPOTS, MARGIN, machine.rng).run([SMALL, LARGE]).rules


def test_each_piece_of_a_rule_must_win_by_the_margin_itself():
    def under_rules(rules, spot, choice):
        return {512: 140, 2048: 100 / 1.04}.get(spot.bytes, 20) if choice else 100

    kept = kept_of([SMALL._replace(high=2048)], under_rules, SPOTS[:5])
    assert kept.count([SMALL]) >= 18


@pytest.mark.parametrize("launches, kept", [(10, []), (12, [SMALL, LARGE])])
def test_short_time_goes_to_clearing_a_suspect_and_blames_no_rule(launches, kept):
    def under_rules(rules, spot, choice):
        return 120 if spot.bytes == 512 and len(machine.files) <= 8 else halved(spot, choice)

    machine = Machine(halved, launches=launches, under_rules=under_rules)
    proof = Proof(machine, SPOTS, MARGIN, machine.rng)
    assert proof.run([SMALL, LARGE]).rules == kept
    assert all(dropped.unsure for dropped in proof.dropped) and proof.cut_short != bool(kept)


@pytest.mark.parametrize("ranks, least, most", [(96, 1024, 65536), (48, 512, 512), (3, 8, 4096)])
def test_equal_blocks_do_not_leave_the_sizes_asked_for(ranks, least, most):
    assert all(least <= spot.bytes <= most
               for spot in grid(["Reduce_scatter"], [ranks], least, most))


def test_the_proof_allows_for_how_many_rules_it_tests():
    spots = [Spot("Reduce", ranks, 8) for ranks in range(2, 42)]
    rules = [Rule(*spot, 8, Choice("linear")) for spot in spots]
    machines = [Machine(lambda *_: 100, seed, 1.0) for seed in range(10)]
    assert sum(bool(Proof(m, spots, MARGIN, m.rng).run(rules).rules) for m in machines) <= 1


def test_no_time_for_the_proof_means_no_rules(tmp_path):
    outcome = Machine(halved, launches=7).tune()
    assert not outcome.final.rules
    assert all(text in words(outcome, tmp_path) for text in ("Too little evidence", "--minutes"))


class Variables:
    """`truth(value, size)` is a time, or None for a crash."""

    def __init__(self, truth, values="abc", seed=0, noise=0.01, sizes=range(1, 5)):
        self.truth, self.rng, self.noise, self.sizes = truth, random.Random(seed), noise, sizes
        self.launched = []
        self.result = Variation(self, MARGIN, self.rng)
        self.result.run(self.launch(DEFAULT, "first"), [(("X", value),) for value in values])

    def launch(self, setting, name):
        value, launch = dict(setting).get("X"), Launch(name)
        self.launched.append(value)
        block, state = launch.new_block("b"), self.rng.gauss(0, self.noise)
        for size in self.sizes:
            if (time := self.truth(value, size)) is None:
                launch.broken = "it was ended by signal 11"
                break
            launch.add(Point(block, (("n", size),), size,
                             time=time * math.exp(self.rng.gauss(state, self.noise))))
        return launch

    def affords(self, launches):
        return True


def test_vary_names_the_best_of_each_point_the_best_of_all_and_its_cost(tmp_path):
    times = {None: (10, 10, 10, 10), "a": (2, 2, 10, 15), "b": (10, 8, 5, 10), "c": (90,) * 4,
             "d": (1, None)}
    machine = Variables(lambda value, size: times[value][size - 1], "abcd")
    result = machine.result
    assert [dict(result.best_at(key)).get("X") for key in result.points] == ["a", "a", "b", None]
    assert result.ranking()[0] == (("X", "a"),) and result.recommended() == (("X", "b"),)
    assert math.exp(result.gain((("X", "b"),), OVERALL).estimate) == pytest.approx(2.5**0.25, 0.03)
    assert (machine.launched.count("c"), machine.launched.count("d")) == (1, 1)
    text = as_text(variation.summary(result, "", tmp_path))
    costs = text.partition("What X=a costs")[2].partition("\n\n")[0].splitlines()[2:]
    assert [(row.split()[1], row.split()[4], round(float(row.split()[5]), 1)) for row in costs] == [
        ("n=3", "X=b", 2.0), ("n=4", "default", 1.5)]
    assert text.startswith("Set X=b.") and "X=d was left out: it was ended by signal 11" in text


def test_vary_sets_nothing_where_every_winner_also_loses():
    result = Variables(lambda value, size: 10 if not value else 12 if size == 1 else 5).result
    assert result.wins and result.recommended() == DEFAULT


@pytest.mark.parametrize("noise", [0.04, 0.4])
def test_vary_rarely_finds_anything_in_a_variable_that_nothing_reads(noise):
    results = [Variables(lambda *_: 10, seed=seed, noise=noise, sizes=range(1, 13)).result
               for seed in range(20)]
    assert sum(bool(result.fresh) for result in results) > 10  # the screen was fooled
    assert sum(bool(result.wins) for result in results) <= 1


@pytest.mark.parametrize("arguments, message", [
    ("--vary X -- true", "not a variable with its values"),
    ("--vary X=a,,b -- true", "not a variable with its values"),
    ("--vary X=a --vary X=b -- true", "names a variable twice"),
    ("--vary X=a --bytes 8:1K -- true", "for tuning the algorithms"),
    (" ".join(f"--vary X{n}=a,b" for n in range(9)) + " -- true", "512 combinations"),
    ("--bytes 1M:1K -- true", "not a range"),
    ("-- env ./skampi -i quick", "-i goes with --vary"),
    ("-- ./skampi --timeout=900", "--timeout before the --"),
    ("--vary X=a -- ./skampi -o x", "leave -o out"),
    ("-- true", "it wrote no record"),
    ("-o . -- true", "holds files that are no tuning's")])
def test_bad_commands_get_one_message(sko, tmp_path, arguments, message):
    (tmp_path / "skampi").symlink_to("/bin/false")
    done = sko("tune", "-o", "tuned", *arguments.split())
    assert done.status == 2 and message in done.err and done.err.count("error") == 1
