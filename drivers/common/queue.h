/* queue.h: any struct with `first` and `last` is a queue of items that have a `next`. A zeroed one
 * is empty. The arguments are evaluated several times. */
#pragma once

#define QUEUE_PUSH(queue, item)                                                                    \
    ((item)->next = NULL, *((queue)->first ? &(queue)->last->next : &(queue)->first) = (item),     \
     (queue)->last = (item))

/* Takes out the item after `previous`; with NULL, the first. */
#define QUEUE_REMOVE(queue, previous, item)                                                        \
    (*((previous) ? &(previous)->next : &(queue)->first) = (item)->next,                           \
     (queue)->last = (queue)->last == (item) ? (previous) : (queue)->last)
