#include "engine/sync/clock_model.h"
#include "unit.h"

struct fake_clock {
    int64_t offset;
    double drift;
    struct clock_model model;
};

enum { RANKS = 1000, NOISE = 50 };

static int64_t reading(const struct fake_clock *clock, int64_t truth)
{
    return truth + clock->offset + llround(clock->drift * (double)truth);
}

static void sweep(struct fake_clock *clocks, int64_t truth)
{
    model_update(&clocks[0].model, (struct fix){ truth, 0 });
    for (int span = tree_first_span(RANKS); span > 0; span /= 2) {
        for (int rank = 0; rank < RANKS; rank++) {
            int teacher = tree_partner(rank, RANKS, span);
            if (teacher >= rank)
                continue;
            int64_t told =
                model_to_global(&clocks[teacher].model, reading(&clocks[teacher], truth));
            int64_t own = reading(&clocks[rank], truth), noise = below(2 * NOISE + 1) - NOISE;
            model_update(&clocks[rank].model, (struct fix){ own, told - own + noise });
        }
    }
}

TEST(a_thousand_drifting_clocks_agree_until_their_models_expire)
{
    static struct fake_clock clocks[RANKS];
    for (int rank = 1; rank < RANKS; rank++)
        clocks[rank] = (struct fake_clock){ .offset = below(1000000000000),
                                            .drift = (uniform() - 0.5) * 1e-3 };
    int64_t now = 10000000;
    int sweeps = 1;
    for (sweep(clocks, 0); now < 20000000000; sweeps++) {
        sweep(clocks, now);
        now = model_expiry(&clocks[0].model);
        for (const struct fake_clock *clock = clocks; clock < clocks + RANKS; clock++) {
            /* Without the drift it would be up to a millisecond. */
            assert_near(model_to_global(&clock->model, reading(clock, now)), now, 1500);
            assert_near(model_to_local(&clock->model, now), reading(clock, now), 1500);
        }
    }
    assert_in_range(sweeps, 10, 20);
}

TEST(a_fix_just_after_another_does_not_spoil_the_slope)
{
    struct clock_model model = { 0 };
    model_update(&model, (struct fix){ 0, 0 });
    model_update(&model, (struct fix){ 100000000, 10000 });
    model_update(&model, (struct fix){ 100001000, 10090 });
    assert_near(model.drift, 1e-4, 1e-9);
}

TEST(every_rank_learns_once_from_one_that_knows_in_log_p_rounds)
{
    for (int size = 1; size <= 300; size++) {
        int learnt_in[300] = { -1 }, rounds = 0;
        for (int span = tree_first_span(size); span > 0; span /= 2) {
            rounds++;
            for (int rank = 0; rank < size; rank++) {
                int partner = tree_partner(rank, size, span);
                assert_int_equal(tree_partner(partner, size, span), rank);
                if (partner >= rank)
                    continue;
                assert_true(learnt_in[partner] && learnt_in[partner] < rounds && !learnt_in[rank]);
                learnt_in[rank] = rounds;
            }
        }
        assert_int_equal(rounds, ceil(log2(size)));
        for (int rank = 0; rank < size; rank++)
            assert_true(learnt_in[rank]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thousand_drifting_clocks_agree_until_their_models_expire),
        cmocka_unit_test(a_fix_just_after_another_does_not_spoil_the_slope),
        cmocka_unit_test(every_rank_learns_once_from_one_that_knows_in_log_p_rounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
