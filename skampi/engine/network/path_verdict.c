#include "engine/network/path_verdict.h"

static bool took_part(const struct reading *reading)
{
    return reading->during >= NEXT_TO_NOTHING && reading->after < NEXT_TO_NOTHING / 2 &&
           !reading->device->subordinate;
}

unsigned name_carriers(const struct reading *readings, size_t count, struct text *names)
{
    unsigned kinds = 0;
    for (size_t i = 0; i < count; i++)
        kinds |= (unsigned)took_part(&readings[i]) << readings[i].device->kind;
    /* IPoIB is counted again by its port, and RoCE in software by its interface. */
    if (kinds & 1U << DEVICE_IPOIB)
        kinds &= ~(1U << DEVICE_IB);
    if (kinds & 1U << DEVICE_ROCE)
        kinds &= ~(1U << DEVICE_ETHERNET | 1U << DEVICE_LOOPBACK);
    double total = 0;
    for (size_t i = 0; i < count; i++)
        if (took_part(&readings[i]) && kinds & 1U << readings[i].device->kind)
            total += readings[i].during;
    if (total < NEARLY_ALL)
        return 0;
    for (size_t i = 0; i < count; i++)
        if (took_part(&readings[i]) && kinds & 1U << readings[i].device->kind)
            text_format(names, "%s%s", names->length ? "+" : "", readings[i].device->name);
    return kinds;
}

bool is_all_still(const struct reading *readings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (readings[i].device->active &&
            (readings[i].during < 0 || readings[i].during >= NEXT_TO_NOTHING))
            return false;
    return count > 0;
}
