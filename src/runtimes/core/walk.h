/*
 * What the walks of all runtimes share. A walk is inline code that is compiled twice: into the BPF programs
 * (frames.bpf.c) and into ptop (remote.c). Each of these hosts defines the functions that are declared here.
 *
 * The BPF verifier must be able to follow a walk, so it takes one bounded step at a time and keeps its state in a
 * struct.
 */
#pragma once

#include <stdbool.h>

#include "src/runtimes/core/records.h"

#define WALK_INLINE static inline __attribute__((always_inline))

enum {
	DESCRIBED_SLOTS = 16384,
	THREAD_SLOTS = 1024
};

/* What walks remember from one sample to the next. Both tables are mere caches, so CPUs share them without a lock. */
struct walk_cache {
	uint64_t described[DESCRIBED_SLOTS]; /* the ids of code, each mixed with the period of its description */
	uint64_t threads[THREAD_SLOTS];      /* by tid: where the thread's state was last found */
};

/* The state that every walk has. */
struct walk_state {
	int32_t pid, tid; /* as the thread's own pid namespace numbers them */
	uint64_t time_ns;
	uint32_t is_whole; /* if not, only the innermost frame is wanted */
	uint32_t count;
	uint32_t has_description; /* the code buffer has one, which the host must send before the next step */

	/* These two are sent together. */
	struct frames_record record;
	struct runtime_frame frames[MAX_RUNTIME_FRAMES];
};

struct code_buffer {
	struct code_record record;
	uint8_t bytes[MAX_CODE_BYTES];
};

struct walk_host;

/* Reads the target's memory. Returns false unless all of it could be read. */
static inline bool host_read(struct walk_host *host, void *to, uint32_t size, uint64_t address);

/* Sends a record. Returns false if there is no room. */
static inline bool host_send(struct walk_host *host, void *record, uint32_t size);

static inline struct walk_cache *host_cache(struct walk_host *host);

/* May return NULL. */
static inline struct code_buffer *host_code_buffer(struct walk_host *host);

/* Returns the smaller of two numbers, in a way that keeps the bound visible to the verifier. */
WALK_INLINE uint64_t at_most(uint64_t value, uint64_t limit)
{
	__asm__ volatile("" : "+r"(value));
	if (value > limit)
		value = limit;
	__asm__ volatile("" : "+r"(value));
	return value;
}

WALK_INLINE uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 29;
}

WALK_INLINE void walk_begin(struct walk_state *state, const struct runtime_instance *instance)
{
	state->count = state->has_description = 0;
	state->record.header.kind = RUNTIME_RECORD_FRAMES;
	state->record.instance = instance->number;
	state->record.end = FRAMES_CUT;
	state->record.lock = 0;
}

/* Returns false, so that a step can end the walk with `return walk_stop(...)`. */
WALK_INLINE bool walk_stop(struct walk_state *state, enum frames_end end)
{
	state->record.end = end;
	return false;
}

WALK_INLINE void walk_add(struct walk_state *state, uint64_t code, int32_t position, bool is_boundary)
{
	struct runtime_frame *const frame = &state->frames[at_most(state->count, MAX_RUNTIME_FRAMES - 1)];

	if (state->count < MAX_RUNTIME_FRAMES) {
		*frame = (struct runtime_frame){ code, position, is_boundary };
		state->count++;
	}
}

WALK_INLINE void walk_send(struct walk_host *host, struct walk_state *state)
{
	const uint32_t size = (uint32_t)(sizeof(state->record) +
	                                 at_most(state->count, MAX_RUNTIME_FRAMES) * sizeof(struct runtime_frame));

	state->record.header.size = size;
	host_send(host, &state->record, size);
}

/* An id has two adjacent slots, so that two hot ids do not keep displacing each other. */
WALK_INLINE uint64_t *described_slots(struct walk_host *host, uint64_t id)
{
	return &host_cache(host)->described[id >> 32 & (DESCRIBED_SLOTS - 2)];
}

/* The periods of different code begin at different times, so that no sample has to describe all its frames. */
WALK_INLINE uint64_t described_value(const struct walk_state *state, uint64_t id)
{
	return id + ((state->time_ns + (uint32_t)id) >> DESCRIPTION_PERIOD_SHIFT);
}

WALK_INLINE bool walk_has_described(struct walk_host *host, const struct walk_state *state, uint64_t id)
{
	const uint64_t *const slots = described_slots(host, id), value = described_value(state, id);

	return slots[0] == value || slots[1] == value;
}

/* Finishes a description of `size` bytes. */
WALK_INLINE void walk_describe(struct walk_state *state, struct code_buffer *buffer, uint64_t id, uint64_t size)
{
	buffer->record = (struct code_record){
		{ RUNTIME_RECORD_CODE, (uint32_t)(sizeof(buffer->record) + size), 0 }, state->record.instance, 0, id
	};
	state->has_description = true;
}

/* Sends the description that the last step has made. If there is no room, a later walk makes it again. */
WALK_INLINE void walk_send_description(struct walk_host *host, struct walk_state *state)
{
	struct code_buffer *const buffer = host_code_buffer(host);

	state->has_description = false;
	if (!buffer || !host_send(host, buffer, (uint32_t)at_most(buffer->record.header.size, sizeof(*buffer))))
		return;

	uint64_t *const slots = described_slots(host, buffer->record.id);
	slots[1] = slots[0];
	slots[0] = described_value(state, buffer->record.id);
}
