# The drivers that need a library become plug-ins, so that it is loaded only when they are named.
# Each is built if its header is there; WITH_X=0 leaves it out, and WITH_X=1 insists.

HASH := \#
# SimGrid simulates none of their devices.
SIMULATED := $(filter smpicc,$(notdir $(MPICC)))
has_header = $(if $(SIMULATED),,$(shell echo '$(HASH)include <$1>' | $(CC) $(CPPFLAGS) -E -x c - >/dev/null 2>&1 && echo 1))

# optional_driver(name, switch, header, package, libraries, the built-in sources that it shares)
define optional_driver
OPTIONAL_SOURCES += $(wildcard drivers/$1/*.c)
$2_FOUND := $$(if $$(filter 0,$$($2)),,$$(call has_header,$3))
$$(if $$(filter 1,$$($2)),$$(if $$($2_FOUND),,$$(error $2=1, but $3 is missing; install $4)))
$$(if $$($2_FOUND),DRIVER_PLUGINS,LEFT_OUT) += $(if $(wildcard drivers/$1/*.c),$(BUILD)/lib/skampi/$1.so)
$(BUILD)/lib/skampi/$1.so: $(wildcard drivers/$1/*.[ch]) $6 $(wildcard skampi/include/skampi/*.h) \
                           $(BUILD)/obj/flags
	@mkdir -p $$(@D)
	$$(MPICC) $$(ALL_CFLAGS) -shared -fPIC $$(LDFLAGS) $$(filter %.c,$$^) -o $$@ $5
endef

COMMON := $(wildcard drivers/common/*)
OPTIONAL_SOURCES += $(filter %.c,$(COMMON))
STREAM_SOCKETS := $(filter-out %/tcp.c,$(wildcard drivers/sockets/*))
UDP_PROTOCOL := $(filter-out %/udp.c,$(wildcard drivers/udp/*))

$(eval $(call optional_driver,udp-async,WITH_URING,liburing.h,liburing-dev,-luring,$(UDP_PROTOCOL)))

$(eval $(call optional_driver,verbs,WITH_VERBS,infiniband/verbs.h,libibverbs-dev,-libverbs))
$(eval $(call optional_driver,rsocket,WITH_RDMACM,rdma/rsocket.h,librdmacm-dev,-lrdmacm -ldl,$(STREAM_SOCKETS)))
$(eval $(call optional_driver,ucx,WITH_UCX,ucp/api/ucp.h,libucx-dev,-lucp -lucs,$(COMMON)))
$(eval $(call optional_driver,ofi,WITH_OFI,rdma/fabric.h,libfabric-dev,-lfabric -lrt,$(COMMON)))

.PHONY: drivers
drivers: $(DRIVER_PLUGINS)
	@rm -f $(LEFT_OUT)
