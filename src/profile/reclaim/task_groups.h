/*
 * Merges rare tasks for a summary. Threads merge with those of their process that have the same name but for a number,
 * and processes with those of the same name, cgroup and host. A merged task keeps the name, and has no id.
 */
#pragma once

#include "src/profile/reclaim/fold_stacks.h"

struct task_groups {
	struct store *store;
	struct map labels; /* of the groups, by a hash */
	struct map sums;
};

void task_groups_init(struct task_groups *groups, struct store *store);
void task_groups_deinit(struct task_groups *groups);

/* `least` is the weight below which a stack is rare. A task must have much more, as it multiplies the stacks. */
void task_groups_merge(struct task_groups *groups, uint64_t least, cell_weigher *weigh, const void *context);
