#include "engine/link/end.h"
#include "engine/network/devices.h"
#include <stdio.h>

int link_interface(struct link *link, struct link_interface *out)
{
    const char *wanted = link_text(link, "if");
    bool remote = false;
    for (int slot = 0; slot < link->peer_count; slot++)
        remote |= !link->peers[slot].same_host;
    struct devices devices = devices_find();
    const struct device *device = *wanted  ? devices_named(&devices, wanted)
                                  : remote ? devices_main(&devices, DEVICE_ETHERNET)
                                           : devices_main(&devices, DEVICE_LOOPBACK);
    if (!device && remote && !*wanted)
        device = devices_main(&devices, DEVICE_IPOIB);
    bool usable = device && device->active && device->address.s_addr;
    if (usable) {
        *out = (struct link_interface){ .address = device->address, .mtu = device->mtu };
        snprintf(out->name, sizeof out->name, "%.15s", device->name);
        link_note(link, "interface", "%s", out->name);
    }
    devices_free(&devices);
    if (usable)
        return 0;
    return link_lack(link, "this host has no interface %s%sthat is up with an IPv4 address", wanted,
                     *wanted ? " " : "");
}
