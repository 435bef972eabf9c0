/*
 * A wait is one interval that a thread spends off its CPU. It is a plain record that the modules of this folder share.
 * Its times are clock times.
 */
#pragma once

#include "src/profile/store/slice.h"
#include "src/profile/tasks/wait_kinds.h"

/* How far a worker has got with reading the frames of a blocked interpreter (blocked_frames.h). */
enum frames_state {
	FRAMES_UNASKED,
	FRAMES_ASKED,
	FRAMES_READ,
	FRAMES_SETTLED /* the wait has its frames, or will get none */
};

struct wait {
	int32_t tid;
	bool is_resolved;
	bool end_may_be_lost;         /* the wait was open during a gap in the switch records */
	bool may_be_running;          /* /proc showed the thread as runnable, which includes running */
	uint64_t began_ns;            /* 0 if the wait began before switch records did */
	enum wait_kind kind;          /* WAIT_NONE if the stack decides the kind */
	uint64_t since_ns;            /* the time before this is already in the slices; 0 until the wait has begun */
	uint64_t queued_ns;           /* when the thread entered the run queue; 0 while it is blocked */
	uint64_t asleep_ns;           /* when /proc last showed the thread blocked; 0 if never */
	uint64_t until_ns;            /* when the wait ended */
	struct histogram_entry start; /* where the wait began; owns its raw stack until the wait is resolved */
	enum frames_state frames_state;
	uint64_t frames_ns; /* when the frames were asked for and, later, when they had been read */
	struct raw_stack
		*frames; /* owned: what the worker has read, until the wait is known to have lasted that long */
	enum wait_kind frames_kind;
	struct cell_key key;
	struct stack *kernel_frames; /* set while only the kind is unresolved: the frames that will decide it */
};

typedef VECTOR(struct wait) wait_vector;
