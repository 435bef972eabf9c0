/* Names the ways in which a stack can end, and warns when many stacks are incomplete. */
#pragma once

#include "src/profile/query/snapshot.h"

struct stack_end_info {
	const char *name; /* the name in JSON and in saved profiles */
	const char *text; /* the text that follows a percentage */
};

extern const struct stack_end_info stack_end_infos[STACK_END_COUNT];

/* Adds notices that say what is missing from the stacks and the off-CPU data, and how to get it. */
void warn_incomplete_stacks(struct snapshot *snapshot, bool sees_kernel, bool is_of_wakers);
