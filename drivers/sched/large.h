/* large.h: the records of large messages. They are reused, so the timed region seldom allocates. */
#pragma once
#include "state.h"

struct large *large_new(struct link *link);
void large_cut(struct link *link, struct large *large, const size_t *shares);
/* Finishing the last piece ends the message. */
void piece_finish(struct link *link, struct piece *piece);
