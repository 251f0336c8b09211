/* framing.h: messages for wires of bytes; each is led by its size and flow. Nothing is read unless
 * a receive waits, so a sender that runs ahead is held back by the wire and not by our memory. */
#pragma once
#include "engine/link/end.h"

/* Gives the driver its `post_send` and `poll`. */
void framing_start(struct end *end);
