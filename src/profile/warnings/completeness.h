/* How many stacks are complete, and why the others are not. */
#pragma once

#include "src/profile/query/snapshot.h"

struct stack_end_info {
	const char *code;  /* in JSON */
	const char *words; /* after a share */
};

extern const struct stack_end_info stack_end_infos[STACK_END_COUNT];

/* Adds notices that say what is missing from the snapshot's stacks and waits, and how to get it. */
void completeness_add_notices(struct snapshot *snapshot, bool sees_kernel);
