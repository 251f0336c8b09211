#include "adapter.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096, LARGEST_MESSAGE = 1 << 30, GID_INDICES = 256 };

int adapter_refused(struct link *link, const char *what, int cause)
{
    link_fail(link, "cannot %s: %s", what, strerror(cause));
    if (cause != ENOMEM && cause != EPERM && cause != EAGAIN)
        return -1;
    return link_hint(link, "RDMA locks its memory; raise ulimit -l for the ranks, on every host");
}

/* 0 if the port will not do. InfiniBand goes before RoCE. */
static int port_merit(struct ibv_context *context, int port)
{
    struct ibv_port_attr state;
    if (ibv_query_port(context, port, &state) || state.state != IBV_PORT_ACTIVE)
        return 0;
    return state.link_layer == IBV_LINK_LAYER_ETHERNET ? 1 : 2;
}

/* By its name, or by that of its adapter. */
static bool is_wanted(const struct link *link, struct ibv_device *device, int port)
{
    const char *wanted = link_text(link, "device"), *adapter = ibv_get_device_name(device);
    char name[IBV_SYSFS_NAME_MAX + 16];
    snprintf(name, sizeof name, "%s:%d", adapter, port);
    return !*wanted || strcmp(wanted, adapter) == 0 || strcmp(wanted, name) == 0;
}

/* Keeps the device open if one of its ports is better than the best so far. */
static void consider_device(struct link *link, struct ibv_device *device, int *best)
{
    struct adapter *a = link->state;
    struct ibv_context *context = ibv_open_device(device);
    struct ibv_device_attr limits;
    int ports = context && ibv_query_device(context, &limits) == 0 ? limits.phys_port_cnt : 0;
    for (int port = 1; port <= ports; port++) {
        int merit = is_wanted(link, device, port) ? port_merit(context, port) : 0;
        if (merit <= *best)
            continue;
        if (a->context && a->context != context)
            ibv_close_device(a->context);
        *best = merit;
        a->context = context;
        a->limits = limits;
        a->port = port;
    }
    if (context && context != a->context)
        ibv_close_device(context);
}

static int choose_port(struct link *link)
{
    const char *name = link_text(link, "device");
    struct ibv_device **devices = ibv_get_device_list(NULL);
    int best = 0;
    for (struct ibv_device **device = devices; device && *device; device++)
        if ((*device)->transport_type == IBV_TRANSPORT_IB)
            consider_device(link, *device, &best);
    if (devices)
        ibv_free_device_list(devices);
    if (best)
        return 0;
    return link_lack(link, "this host has no active InfiniBand or RoCE port%s%s",
                     *name ? " called " : "", name);
}

/* From sysfs, since ibv_query_gid_ex is too young for many clusters. */
static bool is_roce_v2(const struct adapter *a, int index)
{
    char path[IBV_SYSFS_PATH_MAX + 64], type[16] = "";
    snprintf(path, sizeof path, "%s/ports/%d/gid_attrs/types/%d", a->context->device->ibdev_path,
             a->port, index);
    FILE *file = fopen(path, "r");
    bool is_v2 = file && fgets(type, sizeof type, file) && strstr(type, "v2");
    if (file)
        fclose(file);
    return is_v2;
}

/* 0 for an empty entry. Version 2 goes before 1; then IPv4, routable IPv6, link-local. */
static int gid_merit(const struct adapter *a, int index)
{
    union ibv_gid gid;
    struct in6_addr address;
    if (ibv_query_gid(a->context, a->port, index, &gid) || !gid.global.interface_id)
        return 0;
    memcpy(&address, gid.raw, sizeof address);
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&address);
    bool is_local =
        is_ipv4 ? gid.raw[12] == 169 && gid.raw[13] == 254 : IN6_IS_ADDR_LINKLOCAL(&address);
    return 3 * is_roce_v2(a, index) + (is_local ? 1 : 2 + is_ipv4);
}

static int choose_gid(struct link *link, int entries)
{
    struct adapter *a = link->state;
    int64_t wanted = a->address.is_roce || *link_text(link, "gid") ? link_number(link, "gid") : 0;
    int best = 0;
    for (int index = 0; index < entries && index < GID_INDICES; index++) {
        int merit = wanted < 0 || wanted == index ? gid_merit(a, index) : 0;
        a->gid_index = merit > best ? index : a->gid_index;
        best = larger(merit, best);
    }
    if (best && ibv_query_gid(a->context, a->port, a->gid_index, &a->address.gid) == 0)
        return 0;
    return link_lack(link, "%s:%d has no GID%s%s", ibv_get_device_name(a->context->device), a->port,
                     *link_text(link, "gid") ? " " : "", link_text(link, "gid"));
}

int adapter_open(struct link *link)
{
    struct adapter *a = link->state;
    struct ibv_port_attr port;
    if (choose_port(link))
        return -1;
    int cause = ibv_query_port(a->context, a->port, &port);
    if (cause)
        return adapter_refused(link, "ask about the port", cause);
    bool is_roce = port.link_layer == IBV_LINK_LAYER_ETHERNET;
    size_t reads = smaller(a->limits.max_qp_rd_atom, a->limits.max_res_rd_atom / link->peer_count);
    a->address = (struct port_address){
        .largest_message = smaller(port.max_msg_sz, LARGEST_MESSAGE),
        .lid = port.lid,
        .mtu = port.active_mtu,
        .reads = clamp(reads, 1, UINT8_MAX),
        .is_roce = is_roce,
        .needs_gid = is_roce || port.flags & IBV_QPF_GRH_REQUIRED || *link_text(link, "gid"),
    };
    if (choose_gid(link, port.gid_tbl_len))
        return -1;
    link_note(link, "port", "%s:%d", ibv_get_device_name(a->context->device), a->port);
    link_note(link, "mtu", "%zu", mtu_bytes(port.active_mtu));
    link_note(link, "address", "%s %d", a->address.needs_gid ? "GID" : "LID",
              a->address.needs_gid ? a->gid_index : port.lid);
    a->inline_bytes = link_number(link, "inline");
    a->domain = ibv_alloc_pd(a->context);
    return a->domain ? 0 : adapter_refused(link, "make a protection domain", errno);
}

void adapter_close(struct link *link)
{
    struct adapter *a = link->state;
    for (size_t i = 0; i < a->pins.count; i++)
        ibv_dereg_mr(a->pins.items[i].handle);
    if (a->buffers_region)
        ibv_dereg_mr(a->buffers_region);
    if (a->completions)
        ibv_destroy_cq(a->completions);
    if (a->domain)
        ibv_dealloc_pd(a->domain);
    if (a->context)
        ibv_close_device(a->context);
    free(a->buffers);
}

static struct ibv_mr *enrol(struct link *link, void *memory, size_t size)
{
    const struct adapter *a = link->state;
    int access = IBV_ACCESS_LOCAL_WRITE | (a->op == OP_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
                 (a->op == OP_READ ? IBV_ACCESS_REMOTE_READ : 0);
#ifdef IBV_ACCESS_OPTIONAL_FIRST
    access |= IBV_ACCESS_RELAXED_ORDERING; /* safe, as nothing is read before its completion */
#endif
    struct ibv_mr *region = ibv_reg_mr(a->domain, memory, size, access);
    if (!region)
        fail_to_pin(link, size, strerror(errno));
    return region;
}

int adapter_make_buffers(struct link *link, size_t size)
{
    struct adapter *a = link->state;
    a->buffers = aligned_alloc(PAGE, round_up(size, PAGE));
    if (!a->buffers)
        return link_fail(link, "there is no memory for %zu bytes of buffers", size);
    a->buffers_region = enrol(link, a->buffers, size);
    return a->buffers_region ? 0 : -1;
}

int adapter_pin(struct link *link, void *memory, size_t size)
{
    struct ibv_mr *region = enrol(link, memory, size);
    if (region)
        pins_add(link, &((struct adapter *)link->state)->pins, memory, size, region);
    return region ? 0 : -1;
}

void adapter_unpin(struct link *link, void *memory)
{
    struct ibv_mr *region = pins_take(&((struct adapter *)link->state)->pins, memory);
    if (region)
        ibv_dereg_mr(region);
}

const struct ibv_mr *adapter_region(struct link *link, const void *memory, size_t size)
{
    const struct ibv_mr *region = pins_find(&((struct adapter *)link->state)->pins, memory, size);
    if (region)
        return region;
    link_fail(link, "a message of %zu bytes lies in memory that was not pinned", size);
    link_hint(link, "the measurement must call link_pin first");
    return NULL;
}
