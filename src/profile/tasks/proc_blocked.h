/*
 * Reads from /proc where a thread is blocked, for threads that blocked before switch records began. These functions can
 * block, so call them on a worker.
 */
#pragma once

#include "events/record/raw_stack.h"
#include "src/profile/tasks/wait_kinds.h"
#include "src/profile/tasks/wait_reasons.h"

struct blocked_state {
	enum wait_kind kind;         /* WAIT_CPU if the thread is runnable or running; WAIT_NONE if it has exited */
	uint16_t cpu;                /* the CPU that the thread last ran on */
	struct raw_stack *raw_stack; /* owned; NULL if ptop may not read the thread's registers */
	enum wait_reason reason;     /* by the kernel's functions alone */
	struct wait_cause cause;
	char *resource; /* owned: the name of a RESOURCE_NAMED, which has no id yet; or NULL */
};

static inline void blocked_state_deinit(struct blocked_state *state)
{
	free(state->raw_stack);
	free(state->resource);
}

struct blocked_request {
	bool is_wanted;
	uint64_t within_cgroup; /* only threads in or below the cgroup with this id are read; 0 for any */
	uint32_t copy_bytes;    /* how much of the thread's stack to copy */
	bool copies_top_only;   /* as in struct record_layout */
};

struct blocked_state proc_blocked_read(int32_t pid, int32_t tid, const struct blocked_request *request);

/* Returns whether the cgroup at `path` is within the requested one. Sets `id` to the id of `path`, or to 0. */
bool proc_blocked_in_cgroup(const char *path, const struct blocked_request *request, uint64_t *id);
