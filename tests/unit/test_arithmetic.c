#include "unit.h"
#include <skampi/arithmetic.h>

TEST(extremes_keep_the_whole_range_of_their_type)
{
    assert_true(smaller(SIZE_MAX, (size_t)1) == 1 && larger(SIZE_MAX, (size_t)1) == SIZE_MAX);
    assert_true(smaller(INT64_MIN, 0) == INT64_MIN && larger(INT64_MAX, -1) == INT64_MAX);
    assert_true(smaller(0.25, 1) == 0.25 && larger(-0.25, -1) == -0.25);
    assert_true(clamp(-5, 1, 3) == 1 && clamp(2, 1, 3) == 2 && clamp(5, 1, 3) == 3);
}

TEST(an_argument_is_evaluated_once)
{
    int next = 0;
    assert_int_equal(smaller(next++, 5), 0);
    assert_int_equal(next, 1);
}

TEST(rounding_up_gives_the_first_multiple_that_is_not_less)
{
    for (int i = 0; i < 1000; i++) {
        int64_t value = below(1000), unit = 1 + below(50), rounded = round_up(value, unit);
        assert_true(rounded % unit == 0 && rounded >= value && rounded - unit < value);
    }
    assert_true(divide_up(INT64_MAX, 2) == INT64_MAX / 2 + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(extremes_keep_the_whole_range_of_their_type),
        cmocka_unit_test(an_argument_is_evaluated_once),
        cmocka_unit_test(rounding_up_gives_the_first_multiple_that_is_not_less),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
