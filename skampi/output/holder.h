/* holder.h: who holds a claim, written so that another job can name it and look for its process. */
#pragma once
#include "base/text.h"

enum life { LIFE_UNKNOWN, ALIVE, DEAD };

/* Describes this process, in three lines. */
void holder_describe(struct text *out);
/* Known only where the holder's process numbers are this process's, too. */
enum life holder_life(const char *description);
/* As in "pid 412 on n07, batch job 8841, since 2026-03-02 08:15:00 UTC". */
void holder_name(const char *description, struct text *out);

/* Seconds since this host's boot, counting those in which it slept. */
double uptime(void);
