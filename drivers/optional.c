/* The drivers that need a library. Each is built as a plug-in of its own, by rules.mk. */
#include <skampi/driver.h>

DRIVER(udp_async, .name = "udp-async", .package = "liburing-dev");
DRIVER(verbs, .package = "libibverbs-dev");
DRIVER(rsocket, .package = "librdmacm-dev");
DRIVER(ucx, .package = "libucx-dev");
DRIVER(ofi, .package = "libfabric-dev");
