/* One stretch of time that a thread spends off its CPU. */
#pragma once

#include "src/profile/store/slice.h"
#include "src/profile/tasks/wait_kinds.h"

struct wait {
	int32_t tid;
	bool is_resolved;
	bool is_doubted;             /* its end may have been lost */
	bool is_presumed;            /* /proc called the thread runnable, which it also is while it runs */
	uint64_t began_ns;           /* 0 if before records did */
	enum wait_kind kind;         /* WAIT_NONE where its stack has to tell */
	uint64_t since_ns;           /* its time before this is in the slices; 0 until it has begun */
	uint64_t queued_ns;          /* from when it is a wait for a CPU; 0 while the thread is blocked */
	uint64_t asleep_ns;          /* when /proc last showed it blocked; 0 if it has not */
	uint64_t until_ns;           /* once it has ended */
	struct histogram_entry site; /* where it began; that has its trace until it is placed */
	struct cell_key key;
	struct stack *kernel_frames; /* the kernel frames that will tell its kind, once all else is known; or NULL */
};

typedef VECTOR(struct wait) wait_vector;
