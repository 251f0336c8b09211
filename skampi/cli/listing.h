/* listing.h: the functions, measurements and layers as text for people, on stdout. */
#pragma once
#include "lang/library.h"

int catalogue_list(const struct library *library, const char *pattern, struct error *error);
void catalogue_print_reference(const struct library *library);
