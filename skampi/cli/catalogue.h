/* catalogue.h: the registered functions as the language's library. */
#pragma once
#include "lang/library.h"
#include "run/options.h"

/* Loads the plug-ins first. A signature's target is its struct entry. */
int catalogue_build(const struct words *plugins, struct library *library, struct error *error);
