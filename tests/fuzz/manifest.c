/* Each input is tried as it is, and with the right checksum after it. */
#include "../../io/localdisk/manifest.h"
#include "../../io/localdisk/checksum.h"
#include "fuzz.h"
#include <inttypes.h>

static void load(const void *bytes, size_t size)
{
    struct manifest manifest;
    served.bytes = bytes;
    served.size = size;
    if (localdisk_manifest_load("folder", MANIFEST, &manifest) == 0)
        require(manifest.stripe_bytes > 0 && manifest.lanes >= 0 && manifest.lanes <= MAX_LANES &&
                manifest.pieces > 0 && memchr(manifest.layout, 0, sizeof manifest.layout) &&
                memchr(manifest.home_node, 0, sizeof manifest.home_node));
    served.bytes = NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char text[BLOCK_BYTES] = "";
    load(data, size);
    if (size + 32 < sizeof text) {
        memcpy(text, data, size);
        size += snprintf(text + size, 32, "checksum %016" PRIx64 "\n", localdisk_checksum(text));
        load(text, size);
    }
    return 0;
}
