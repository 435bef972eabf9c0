/* What /proc tells of a thread that was blocked before its switches were recorded. It can block: use a worker. */
#pragma once

#include "events/record/raw_stack.h"
#include "src/profile/tasks/wait_kinds.h"

struct sleeper {
	enum wait_kind kind;         /* WAIT_CPU if it is runnable, whether or not it runs; WAIT_NONE if it has gone */
	uint16_t cpu;                /* that it last ran on */
	struct raw_stack *raw_stack; /* NULL if its registers are closed to us; owned */
};

struct sleeper_request {
	bool is_wanted;
	uint64_t within_cgroup; /* the id of one that it must be in or below; 0 for any */
	uint32_t copy_bytes;    /* of its stack */
	bool copies_top_only;   /* as a source does */
};

struct sleeper sleeper_read(int32_t pid, int32_t tid, const struct sleeper_request *request);

/* Whether a task whose cgroup has this path is wanted. `id` gets that cgroup's, or 0. */
bool sleeper_is_in_cgroup(const char *path, const struct sleeper_request *request, uint64_t *id);
