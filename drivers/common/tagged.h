/* tagged.h: what the drivers share whose library matches tags, and connects only when it first has
 * something to send. */
#pragma once
#include <skampi/driver.h>
#include <string.h>

/* The token is mixed into every tag, so the library's own matching turns a stranger's message away,
 * at no cost. Sender and flow take the lowest bits, since some providers have fewer than 64. */
static inline uint64_t tag_of(const struct link *link, int sender, int flow)
{
    uint64_t secret;
    memcpy(&secret, link->token, sizeof secret);
    return secret ^ ((uint64_t)sender * LINK_FLOWS + (uint64_t)flow);
}

/* Collective. Has any rank a peer on another host? */
bool spans_hosts(const struct link *link);

/* Collective, even after a failure. Ends `connect`, whose status so far it takes and returns.
 * A message goes each way between all peers, so that no measurement pays for connecting. */
int greet_peers(struct link *link, int status);

/* The library has refused a message that is too long for this receive. Returns -1. */
int fail_for_room(struct link *link, const struct transfer *receive);
