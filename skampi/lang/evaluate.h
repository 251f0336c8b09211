/* evaluate.h: expressions and calls. On success the caller owns the values that these set. */
#pragma once
#include "lang/machine.h"

int evaluate_as(struct machine *machine, const struct node *node, enum role role,
                struct value *out);
int evaluate_arguments(struct machine *machine, const struct node *call, struct value *args);
int evaluate_call(struct machine *machine, const struct node *call, struct iteration *iteration,
                  struct value *out);
void release_arguments(const struct node *call, struct value *args);
