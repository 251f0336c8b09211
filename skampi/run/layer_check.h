/* layer_check.h: finds a wrong layer before anything is measured, where the text reveals its name:
 * as a literal, in the list of a loop, by -D, or in a variable that is assigned only once. */
#pragma once
#include "lang/tree.h"

int check_layers(const struct program *program, struct error *error);
