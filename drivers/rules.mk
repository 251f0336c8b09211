# The drivers that need a library become plug-ins, so that it is loaded only when they are named.
# Each is built if its header is there; WITH_X=0 leaves it out, and WITH_X=1 insists.

HASH := \#
# SimGrid simulates none of their devices.
SIMULATED := $(filter smpicc,$(notdir $(MPICC)))
has_header = $(if $(SIMULATED),,$(shell echo '$(HASH)include <$1>' | $(CC) $(CPPFLAGS) -E -x c - >/dev/null 2>&1 && echo 1))

# optional_driver(name, switch, header, package, libraries, the sources that it shares with others)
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

OPTIONAL_SOURCES += $(wildcard drivers/common/*.c)
shared_sources = $(addprefix drivers/,$(foreach name,$1,$(name).c $(name).h))

$(eval $(call optional_driver,udp-async,WITH_URING,liburing.h,liburing-dev,-luring,$(call shared_sources,udp/channel udp/sockets)))
$(eval $(call optional_driver,verbs,WITH_VERBS,infiniband/verbs.h,libibverbs-dev,-libverbs,$(call shared_sources,common/pins udp/channel) drivers/common/queue.h))
$(eval $(call optional_driver,rsocket,WITH_RDMACM,rdma/rsocket.h,librdmacm-dev,-lrdmacm -ldl,$(call shared_sources,sockets/stream sockets/connecting)))
$(eval $(call optional_driver,ucx,WITH_UCX,ucp/api/ucp.h,libucx-dev,-lucp -lucs,$(call shared_sources,common/pins common/tagged)))
$(eval $(call optional_driver,ofi,WITH_OFI,rdma/fabric.h,libfabric-dev,-lfabric -lrt,$(call shared_sources,common/pins common/tagged)))

.PHONY: drivers
drivers: $(DRIVER_PLUGINS)
	@rm -f $(LEFT_OUT)
