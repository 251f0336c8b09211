/* datagrams.h: messages over one UD queue pair, by the protocol of the UDP layers. They are cut to
 * the MTU and copied at both ends. A datagram's immediate data is its sender's slot. */
#pragma once
#include "adapter.h"

extern const struct protocol datagram_protocol;
