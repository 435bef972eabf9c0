/*
 * A wait is one interval that a thread spends off its CPU. It is a plain record that the modules of this folder share.
 * Its times are clock times.
 */
#pragma once

#include "src/profile/resolve/caller.h"

/* How far a worker has got with reading the frames of a blocked interpreter (blocked_frames.h). */
enum frames_state {
	FRAMES_UNASKED,
	FRAMES_ASKED,
	FRAMES_READ,
	FRAMES_SETTLED /* the wait has its frames, or will get none */
};

/* Who has woken a thread. */
struct waking {
	struct waker waker;
	struct histogram_entry sample; /* the waker's; owns its raw stack until that is resolved */
	struct cell_key key;           /* the waker's code and stack; its task is NULL if they are not known */
};

struct wait {
	int32_t tid;
	bool is_resolved;
	bool end_may_be_lost; /* the wait was open during a gap in the switch records */
	bool may_be_running;  /* /proc showed the thread as runnable, which includes running */
	bool has_resumed;     /* a record has shown the end of the wait */
	bool has_rival;       /* that record says who had the CPU, if anyone */
	bool awaits_holder;   /* lock_holders_apply has to wait for its stacks, or for those of an earlier wait */
	uint64_t began_ns;    /* 0 if the wait began before switch records did */
	uint64_t from_ns;     /* the first value of `since_ns` */
	uint64_t since_ns;    /* the time before this is already in the slices; 0 until the wait has begun */
	uint64_t queued_ns;   /* when the thread entered the run queue; 0 while it is blocked */
	uint64_t asleep_ns;   /* when /proc last showed the thread blocked; 0 if never */
	uint64_t until_ns;    /* when the wait ended */
	struct histogram_entry start; /* where the wait began; owns its raw stack until the wait is resolved */
	struct wait_cause cause;      /* if it is not known, it has NO_SYSCALL and is otherwise zeroed */
	struct wait_frames found;     /* its kind is WAIT_NONE while the stack has yet to decide it */
	enum frames_state frames_state;
	uint64_t frames_ns; /* when the frames were asked for and, later, when they had been read */
	struct raw_stack
		*frames; /* owned: what the worker has read, until the wait is known to have lasted that long */
	enum wait_kind frames_kind;
	enum wait_reason frames_reason;
	struct cell_key key; /* once resolved, its attributes are those of the blocked time, without the waker */
	struct waking waking;
	struct waker rival;      /* who had the CPU while the thread was queued */
	uint32_t provisional[2]; /* the attributes of the blocked and of the queued time in the slices; 0 for none */
};

typedef VECTOR(struct wait) wait_vector;
