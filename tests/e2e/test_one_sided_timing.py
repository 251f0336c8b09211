"""What lies inside and outside the timed region of the one-sided measurements."""
import pytest
from ci_builds import without_sanitizers
from launching import BARRIERS, block

pytestmark = without_sanitizers

# The digits, in base 4, of a time under tests/faults/slow_window_calls.c.
CALLS = ("make free fence put get atomic flush lock unlock post start complete wait test commit"
         .split())
B = "4, MPI_INT, MPI_INFO_NULL"
HALO = "200, MPI_INFO_NULL, 0, 1"

# What ranks 0 and 1 time; None if the rank reports nothing.
TIMED = {
    f"onesided_dummy({B})": ("", None),
    f"Win_create({B})": ("make", "make"),
    f"Win_free({B}, 1)": ("free", "free"),
    f"Win_fence_open({B}, 0)": ("fence", "fence"),
    f"Win_fence_close({B}, 0, 1)": ("fence", "fence"),
    f"Win_fence_close_collective({B}, 0, 1)": ("fence", "fence"),
    f"Caching({B}, 0)": ("fence", None),
    f"Win_post({B}, 0)": ("post", "post"),
    f"Win_start({B}, 0)": ("start", None),
    f"Win_complete({B}, 0, 1)": ("complete", None),
    f"Win_complete_n({B}, 0, 2, 0)": ("complete", None),
    f"Win_startcomplete({B}, 0, 1)": ("put start complete", None),
    f"Win_wait_early_complete({B}, 0, 1, 0)": ("wait", None),
    f"Win_test({B}, 0, 1)": ("test", None),
    f"Win_test_delayed({B}, 0, 1, 1000)": ("test", None),
    f"Win_lock({B}, 0, MPI_LOCK_SHARED, 1)": ("lock", None),
    f"Win_unlock({B}, 0, MPI_LOCK_SHARED, 1, 1, 0)": ("unlock", None),
    f"Put({B})": ("put", None),
    f"Get_fence({B})": ("fence get", "fence"),
    f"Accumulate({B}, MPI_SUM)": ("atomic complete", "wait"),
    f"Put_passive({B})": ("put unlock", None),
    f"Combining_Put_dedicated({B}, 3)": ("put put put complete", "wait"),
    f"Combining_Put_fence({B}, 3)": ("fence", "fence"),
    f"Put_fence_bidirectional({B})": ("fence put", "fence put"),
    f"Pingpong_Put_Put({B}, 5)": ("fence fence put", "fence fence put"),
    f"Get_Pingpong({B})": ("fence fence get", "fence fence get"),
    "Datatype_complex_everytime(1, MPI_INFO_NULL)": ("fence put", None),
    "Put_activewait_get(4, MPI_INFO_NULL)": ("put get flush flush", None),
    "Put_activewait_twosided(4, MPI_INFO_NULL)": ("put flush", None),
    "Get_activewait(4, MPI_INFO_NULL)": ("get flush", None),
    f"Put_Shift({B}, -7)": ("fence fence put", "fence fence put"),
    f"onesided_bcast({B}, 1)": ("fence fence put put", None),
    f"onesided_alltoall({B}, 1)": ("fence fence put put", "fence fence put put"),
    f"Put_Exchange_passive({B}, 2)": ("put put lock lock unlock unlock",) * 2,
    f"Accumulate_concurrent({B}, MPI_SUM, 1)": ("wait", None),
    f"onesided_borderexchange({HALO})": ("get get post start complete wait",) * 2,
    f"onesided_borderexchange_fence({HALO})": ("fence fence get get",) * 2,
    "onesided_borderexchange(17, MPI_INFO_NULL, 2, 1)": ("", ""),
    'Window_make(8, "allocated")': ("make", "make"),
    'Window_lifetime(8, "created")': ("make free fence fence put",) * 2,
    'Put_latency(8, "allocated", "flush")': ("put flush", None),
    'Put_latency(8, "allocated", "flush_local")': ("put flush", None),
    'Get_latency(8, "dynamic", "flush_all")': ("get flush", None),
    'Put_latency(8, "created", "lock")': ("put lock unlock", None),
    'Put_latency(8, "shared", "lock_all")': ("put lock unlock", None),
    'Put_latency(8, "allocated", "fence")': ("fence put", "fence"),
    'Put_latency(8, "allocated", "pscw")': ("put start complete", "post wait"),
    'Fetch_and_op_latency(MPI_INT, MPI_SUM, "allocated", "flush")': ("atomic flush", None),
    'Put_neighbours(8, 1, "allocated", "flush")': ("put put flush",) * 2,
    'Put_busy_target(8, "allocated", 0)': ("put flush", None),
}


def calls_in(microseconds):
    if microseconds == "---":
        return None
    tenths = round(float(microseconds) / 1e5)
    return " ".join(call for place, call in enumerate(CALLS)
                    for _ in range(tenths >> 2 * place & 3))


def with_slow_calls(skampi, calls):
    body = "\n".join(f"measure MPI_COMM_WORLD : {call}" for call in calls)
    settings = BARRIERS + "set_min_repetitions(5) set_max_repetitions(5)\n"
    return skampi(settings + block(body), faults=["slow_window_calls"]).ok()


def test_only_the_stated_calls_are_timed(skampi):
    rows = with_slow_calls(skampi, TIMED).rows
    assert {call: tuple(map(calls_in, row[-2:])) for call, row in zip(TIMED, rows)} == TIMED


def test_rates_count_every_transfer_of_an_epoch(skampi):
    one_way, both_ways = with_slow_calls(skampi, [
        f'Put_{name}(1000, 8, "allocated", "flush")' for name in ("bandwidth", "bidirectional")
    ]).points
    epoch = (8 * 4 ** CALLS.index("put") + 4 ** CALLS.index("flush")) / 10
    for point, transfers in (one_way, 8), (both_ways, 16):
        assert point["time_us"] == pytest.approx(epoch / 8 * 1e6, rel=1e-3)
        assert point["metrics"] == pytest.approx(
            {"messages_per_s": transfers / epoch, "bandwidth_MBps": transfers / epoch / 1000},
            rel=1e-3)


def test_the_delay_before_a_test_of_the_window_is_not_timed(skampi):
    """The simulator, which tries the other delays, lacks this call."""
    point, = skampi(BARRIERS + block(
        f"measure comm(2) : Win_test_delayed({B}, 0, 0, 2000)"),
        faults=["counting_clock"]).ok().points
    assert point["max_us"] < 1
