/* A file that is accepted for a job must give every pair of its ranks a path over real networks. */
#include "../../drivers/route/drawing.h"
#include "../../drivers/route/parser.h"
#include "../../drivers/route/paths.h"
#include "fuzz.h"

static void try_job(const struct description *description, int size)
{
    static const char *const hosts[] = { "n01", "n01", "n02.example", "gate", "N10", "n11", "n11" };
    static struct search search;
    struct map *map = calloc(1, map_bytes(size));
    struct mistake mistake = { 0 };
    bool drawn = map_draw(description, size, hosts, map, &mistake) == 0;
    require(drawn == !mistake.what[0]);
    for (int from = 0; drawn && from < size; from++) {
        search_from(&search, map, from);
        for (int to = from + 1; to < size; to++) {
            int path[MAX_PATH], length = search_path(&search, to, path);
            require(length >= 2 && path[0] == from && path[length - 1] == to);
            for (int i = 1; i < length; i++)
                require(map_network_between(map, path[i - 1], path[i]) != NO_NETWORK &&
                        (i == length - 1 || map->seats[path[i]].is_gateway));
        }
    }
    free(map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct description description;
    struct mistake mistake = { 0 };
    if (description_parse((const char *)data, size, &description, &mistake) == 0) {
        require(description_implied_size(&description) >= 0);
        try_job(&description, 3);
        try_job(&description, 7);
    } else {
        require(mistake.what[0] && mistake.line >= 0);
    }
    description_free(&description);
    return 0;
}
