/* execute.h: runs a checked program. */
#pragma once
#include "lang/machine.h"

int execute(const struct program *program, const struct host *host, struct error *error);

/* For the bodies of loops. `assign` takes the value over. */
int execute_statements(struct machine *machine, const struct node *parent);
void assign(struct machine *machine, int slot, struct value value);
