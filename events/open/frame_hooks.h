/*
 * What the BPF programs that read an interpreter's frames need beside the counters: an output event in each CPU's ring,
 * and one event for each tracepoint, as all counters of a tracepoint share their programs.
 */
#pragma once

#include "events/open/counter.h"

/* How the frames of interpreters get to the samples of a set of counters. A zeroed source reads none. */
struct frame_source {
	const struct frames_bpf *bpf; /* reads them inside each sample; may be NULL */
	uint64_t waking_events;       /* a mask of the events whose every sample wakes the thread that polls its ring */
};

/* Zeroed hooks are closed. */
struct frame_hooks {
	VECTOR(struct counter) counters;
};

/* Returns the program for an event's samples. */
uint32_t frame_hooks_program(const struct event *event);

/* Returns a mask of the programs that these events need. */
uint32_t frame_hooks_programs(const event_vector *events);

/* Returns a mask of the programs that read the frames of wakers and of system calls, as these events need them. */
uint32_t frame_hooks_steps(const event_vector *events);

/* Replaces any open hooks. What cannot be opened is left out, and its samples then have no frames. */
void frame_hooks_open(struct frame_hooks *hooks, struct frames_bpf *bpf, const event_vector *events,
                      const struct cpu_rings *rings, const id_vector *cpus);
void frame_hooks_close(struct frame_hooks *hooks);
