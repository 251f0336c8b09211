/* listeners.h: keeping strangers away from the TCP ports that a driver's library opens.
 * Such a library asks for no token, and UCX lets any caller write to our memory. So once the peers
 * are connected, the kernel is told to drop all that comes from anyone else. This takes a filter on
 * the listeners and on strangers' sockets; the peers' sockets have none, and lose no time. */
#pragma once
#include "engine/link/sockets.h"
#include <skampi/link.h>

struct sockets listeners_now(void);
/* Those that were opened after `before`, which it frees. */
struct sockets listeners_since(struct sockets before);

/* Collective, once every rank has reached all its peers. */
void listeners_shut(struct link *link, const struct sockets *listeners);
