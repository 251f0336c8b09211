/* content.h: tells what an existing file holds, so that only earlier results get replaced. */
#pragma once

enum content {
    CONTENT_NONE, /* the file is absent or empty, or no regular file */
    CONTENT_ROWS, /* a .sko, ours or SKaMPI's */
    CONTENT_RECORD,
    CONTENT_STATE,
    CONTENT_OTHER,
};

/* A file that was cut off, or saved with CRLF or a byte-order mark, is still known. One that cannot
 * be read is CONTENT_OTHER. Takes NULL. */
enum content content_of(const char *path);
