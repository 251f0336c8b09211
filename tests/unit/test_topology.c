#include "../../drivers/route/drawing.h"
#include "../../drivers/route/host_pattern.h"
#include "../../drivers/route/parser.h"
#include "../../drivers/route/paths.h"
#include "unit.h"
#include <skampi/arithmetic.h>
#include <stdio.h>
#include <string.h>

enum { MAX_RANKS = 12, FAR = 1000 };

static const char *const hosts[MAX_RANKS] = { "n01.site", "n01.site", "n02.site", "n10.site",
                                              "gate",     "gate",     "m1",       "m1",
                                              "m2",       "m2",       "m10",      "m10" };
static struct mistake mistake;

/* NULL after a mistake; otherwise to be freed. */
static struct map *draw_bytes(const char *bytes, size_t length, int size)
{
    struct description description;
    struct map *map = calloc(1, map_bytes(size));
    if (description_parse(bytes, length, &description, &mistake) ||
        map_draw(&description, size, hosts, map, &mistake)) {
        free(map);
        map = NULL;
    }
    description_free(&description);
    return map;
}

static struct map *draw(const char *text, int size)
{
    return draw_bytes(text, strlen(text), size);
}

static const char *path_between(const struct map *map, int from, int to)
{
    static char text[MAX_RANKS + 1];
    struct search search;
    int path[MAX_PATH];
    search_from(&search, map, from);
    int length = search_path(&search, to, path);
    for (int i = 0; i < length; i++)
        text[i] = (char)('0' + path[i]);
    text[length] = '\0';
    return text;
}

TEST(each_kind_of_member_has_its_ranks)
{
    static const char *const rows[][2] = {
        { "3", "...x...." },
        { "1-2, 5", ".xx..x.." },
        { "6-", "......xx" },
        { "all", "xxxxxxxx" },
        { "part(1/3)", "xxx....." },
        { "part(3/3)", "......xx" },
        { "host(n*)", "xxxx...." },
        { "host(n[02-10])", "..xx...." },
        { "first(host(gate))", "....x..." },
        { "last( a )", "...x...." },
        { "b first(a)", "x...xxxx" },
        { "last(gateways)", "..x....." },
    };
    for (size_t i = 0; i < LENGTH_OF(rows); i++) {
        char text[200], got[9] = "";
        snprintf(text, sizeof text,
                 "cluster a 0-3\ncluster b 4-\ngateways 1 2\nnetwork n %s over x\ngateways "
                 "7\nnetwork rest all over y",
                 rows[i][0]);
        struct map *map = draw(text, 8);
        assert_non_null(map);
        for (int rank = 0; map && rank < 8; rank++)
            got[rank] = map->seats[rank].networks >> 3 & 1 ? 'x' : '.';
        assert_string_equal(got, rows[i][1]);
        free(map);
    }
}

TEST(host_patterns_count_as_slurm_does)
{
    static const char *const matching[][2] = {
        { "n[01-16]", "n07" },
        { "n[1-16]", "n7" },
        { "n[1-16]", "n16.site" },
        { "n[1,3-4]-ib", "n4-ib" },
        { "N?.site", "n1.SITE" },
        { "r[1-2]n[08-10]", "r2n10" },
        { "*", "" },
        { "n[1-3]0", "n20" },
    };
    static const char *const others[][2] = {
        { "n[01-16]", "n7" },
        { "n[1-16]", "n07" },
        { "n[1-16]", "n17" },
        { "n[1,3-4]", "n2" },
        { "n1", "n10" },
        { "n?", "n" },
        { "n1.a", "n1.a.b" },
        { "*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa" },
    };
    static const char *const invalid[] = { "",      "n[", "n[]", "n[a-c]",       "n[2-1]",
                                           "n[1,]", "n]", "a,b", "n[1234567890]" };
    for (size_t i = 0; i < LENGTH_OF(matching); i++)
        assert_true(host_pattern_is_valid(matching[i][0]) &&
                    host_pattern_matches(matching[i][0], matching[i][1]));
    for (size_t i = 0; i < LENGTH_OF(others); i++)
        assert_false(host_pattern_matches(others[i][0], others[i][1]));
    for (size_t i = 0; i < LENGTH_OF(invalid); i++)
        assert_false(host_pattern_is_valid(invalid[i]));
}

TEST(line_ends_and_a_byte_order_mark_change_nothing)
{
    struct map *clean =
        draw("cluster a 0 over x\ncluster \xc3\xa9 1\nnetwork n all over y:k=v\n", 2);
    struct map *saved = draw("\xef\xbb\xbf# \xff\r\ncluster\ta 0 over x \r\n\rcluster \xc3\xa9 "
                             "1#\r network n all\tover\ty:k=v",
                             2);
    assert_non_null(clean);
    assert_non_null(saved);
    assert_memory_equal(clean, saved, map_bytes(2));
    free(clean);
    free(saved);
}

TEST(the_node_comes_first_and_then_the_order_of_lines)
{
    struct map *map = draw("network fast 0-2 over x\ncluster a 0-4 over y\ncluster b 5\nnetwork "
                           "slow all over z\nnodes over shm",
                           6);
    assert_int_equal(map_network_between(map, 0, 1), 4);
    assert_int_equal(map_network_between(map, 0, 2), 0);
    assert_int_equal(map_network_between(map, 0, 3), 1);
    assert_int_equal(map_network_between(map, 4, 5), 3); /* one host, but two clusters */
    free(map);
}

TEST(pairs_are_dealt_among_equal_gateways_and_avoid_later_networks)
{
    struct map *map = draw(
        "cluster a 0-4 over x\ncluster b 2-3 5 over x\nnetwork slow 4 5 over x\ngateways 2-4", 6);
    assert_string_equal(path_between(map, 0, 5), "035");
    assert_string_equal(path_between(map, 1, 5), "125");
    free(map);
}

struct site {
    int size, hops[MAX_RANKS][MAX_RANKS];
    bool is_gateway[MAX_RANKS], direct[MAX_RANKS][MAX_RANKS];
    char text[1000];
};

#define SAY(site, ...) sprintf((site)->text + strlen((site)->text), __VA_ARGS__)

static void invent_network(struct site *s, int number)
{
    bool on[MAX_RANKS] = { false };
    SAY(s, "network n%d", number);
    for (int i = 0; i < 4; i++) {
        int rank = (int)below(s->size);
        on[rank] = true;
        SAY(s, " %d", rank);
    }
    SAY(s, " over x\n");
    for (int a = 0; a < s->size; a++)
        for (int b = 0; b < s->size; b++)
            s->direct[a][b] |= on[a] && on[b];
}

/* Returns whether all pairs are joined, by Floyd and Warshall's algorithm. */
static bool invent(struct site *s)
{
    *s = (struct site){ .size = 2 + (int)below(9), .text = "cluster c all\n" };
    for (int number = (int)below(12); number >= 0; number--)
        invent_network(s, number);
    for (int a = 0; a < s->size; a++) {
        if ((s->is_gateway[a] = below(3)))
            SAY(s, "gateways %d\n", a);
        for (int b = 0; b < s->size; b++)
            s->hops[a][b] = a == b ? 0 : s->direct[a][b] ? 1 : FAR;
    }
    for (int via = 0; via < s->size; via++)
        for (int a = 0; a < s->size && s->is_gateway[via]; a++)
            for (int b = 0; b < s->size; b++)
                s->hops[a][b] = (int)fmin(s->hops[a][b], s->hops[a][via] + s->hops[via][b]);
    bool joined = true;
    for (int a = 0; a < s->size; a++)
        for (int b = 0; b < s->size; b++)
            joined &= s->hops[a][b] < FAR;
    return joined;
}

static void assert_shortest(const struct site *s, const char *path, int from, int to)
{
    int hops = s->hops[from][to];
    assert_int_equal(strlen(path), hops + 1);
    assert_true(path[0] - '0' == from && path[hops] - '0' == to);
    for (int i = 0; i < hops; i++)
        assert_true(s->direct[path[i] - '0'][path[i + 1] - '0'] &&
                    (i == 0 || s->is_gateway[path[i] - '0']));
}

TEST(paths_are_shortest_and_missing_ones_are_found)
{
    int joined = 0, trials = 3000;
    for (int trial = 0; trial < trials; trial++) {
        struct site s;
        bool expected = invent(&s);
        struct map *map = draw(s.text, s.size);
        assert_int_equal(map != NULL, expected);
        assert_true(map || strstr(mistake.what, "no path"));
        for (int from = 0; map && from < s.size; from++)
            for (int to = from + 1; to < s.size; to++)
                assert_shortest(&s, path_between(map, from, to), from, to);
        joined += expected;
        free(map);
    }
    assert_in_range(joined, trials / 4, trials * 3 / 4);
}

TEST(damaged_files_give_a_map_or_a_mistake)
{
    static const char good[] =
        "format 1\ncluster a host(n[01-10]) 4-5 over x\ncluster b part(2/2) over y\n"
        "gateways last(a),first(6-)\nnodes over z # c\nnetwork n gateways over w";
    int drawn = 0;
    for (int trial = 0; trial < 20000; trial++) {
        size_t length = below(4) ? sizeof good - 1 : (size_t)below(sizeof good);
        char *bytes = memcpy(malloc(length + !length), good, length); /* with no end mark */
        for (int changes = (int)below(4); changes > 0 && length; changes--)
            bytes[below((int64_t)length)] = below(4) ? good[below(sizeof good)] : (char)below(256);
        mistake = (struct mistake){ 0 };
        struct map *map = draw_bytes(bytes, length, MAX_RANKS);
        assert_true(map || (*mistake.what && *mistake.advice && mistake.line <= 9));
        drawn += map != NULL;
        free(map);
        free(bytes);
    }
    assert_in_range(drawn, 2000, 18000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_member_has_its_ranks),
        cmocka_unit_test(host_patterns_count_as_slurm_does),
        cmocka_unit_test(line_ends_and_a_byte_order_mark_change_nothing),
        cmocka_unit_test(the_node_comes_first_and_then_the_order_of_lines),
        cmocka_unit_test(pairs_are_dealt_among_equal_gateways_and_avoid_later_networks),
        cmocka_unit_test(paths_are_shortest_and_missing_ones_are_found),
        cmocka_unit_test(damaged_files_give_a_map_or_a_mistake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
