#include "engine/memory/layout.h"
#include "unit.h"

TEST(every_slot_is_aligned_apart_and_inside_the_pool)
{
    for (int trial = 0; trial < 200000; trial++) {
        struct demand d = { below(3) * below(500), below(3) * below(500), 1 + below(70),
                            1 + below(70), below(2) };
        int64_t size = layout_need(&d) > 0 ? layout_need(&d) + below(2) * below(5000) : 0;
        uintptr_t pool = 4096 + below(4096);
        struct layout l = layout_place(pool, size, &d);
        int64_t last = (l.slots - 1) * l.stride;
        assert_true(layout_fits(size, &d) && l.slots >= 1 && l.send >= 0);
        assert_true(l.recv > l.send && l.recv >= l.send + d.send);
        assert_true(l.send + l.stride >= l.recv + d.recv);
        assert_true(last + l.recv + d.recv <= layout_pool_size(size, &d));
        assert_int_equal((pool + last + l.send) % (2 * d.send_alignment), d.send_alignment);
        assert_int_equal((pool + last + l.recv) % (2 * d.recv_alignment), d.recv_alignment);
    }
}

TEST(the_fit_is_skampis_to_the_byte)
{
    assert_true(layout_fits(1000, &(struct demand){ 300, 200, 32, 32, true }));
    assert_false(layout_fits(1000, &(struct demand){ 300, 201, 32, 32, true }));
    assert_true(layout_fits(1000, &(struct demand){ 1128, 0, 32, 32, false }));
    assert_false(layout_fits(1000, &(struct demand){ 1129, 0, 32, 32, false }));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_slot_is_aligned_apart_and_inside_the_pool),
        cmocka_unit_test(the_fit_is_skampis_to_the_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
