/* prefix.h: where the program is installed. A build folder is laid out like an installation, so
 * this serves both, wherever they are moved. */
#pragma once
#include "base/text.h"

/* Adds the prefix, a slash and `path`. */
void add_installed_path(struct text *out, const char *path);
