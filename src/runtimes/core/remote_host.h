/* Makes a struct remote the host of a walk (walk.h). Only remote.c and the `walk` operations of runtimes include this.
 */
#pragma once

#include "src/runtimes/core/runtime.h"
#include "src/runtimes/core/walk.h"

enum {
	/* A system call costs far more than its bytes, and what is read next often lies close by. */
	REMOTE_BLOCK_BYTES = 4096,
	REMOTE_BLOCKS = 16,
	NAMESPACE_SLOTS = 64
};

/* The ids that a thread has in its own pid namespace. */
struct own_ids {
	int32_t tid, own_pid, own_tid;
	uint64_t read_ns;
};

struct remote {
	memory_reader *read;
	void *context;
	int32_t tid;
	bool has_gone;
	byte_vector *descriptions;
	struct walk_state state;
	struct own_ids ids[NAMESPACE_SLOTS];

	/* The blocks of memory that this walk has read. The oldest is replaced. */
	size_t block_count;
	uint64_t block_addresses[REMOTE_BLOCKS];
	uint8_t blocks[REMOTE_BLOCKS][REMOTE_BLOCK_BYTES];

	struct walk_cache cache;
	struct code_buffer code;
};

/* Returns a copy of the aligned block at this address, or NULL. */
static inline const uint8_t *remote_block(struct remote *remote, uint64_t address)
{
	const size_t oldest = remote->block_count % REMOTE_BLOCKS;

	for (size_t i = 0; i < MIN(remote->block_count, (size_t)REMOTE_BLOCKS); i++)
		if (remote->block_addresses[i] == address)
			return remote->blocks[i];
	remote->block_addresses[oldest] = UINT64_MAX;
	if (remote->read(remote->context, remote->tid, address, remote->blocks[oldest], REMOTE_BLOCK_BYTES) !=
	    REMOTE_BLOCK_BYTES)
		return NULL;
	remote->block_addresses[oldest] = address;
	remote->block_count++;
	return remote->blocks[oldest];
}

static inline bool host_read(struct walk_host *host, void *to, uint32_t size, uint64_t address)
{
	for (uint8_t *next = to; size;) {
		const uint32_t within = address % REMOTE_BLOCK_BYTES, part = MIN(size, REMOTE_BLOCK_BYTES - within);
		const uint8_t *const block = remote_block((struct remote *)host, address - within);

		if (!block)
			return false;
		next = mempcpy(next, block + within, part);
		address += part;
		size -= part;
	}
	return true;
}

/* The record of frames is not sent, but returned by remote_walk. */
static inline bool host_send(struct walk_host *host, void *record, uint32_t size)
{
	struct remote *const remote = (struct remote *)host;

	if (record != &remote->state.record)
		vector_append(remote->descriptions, record, size);
	return true;
}

static inline struct walk_cache *host_cache(struct walk_host *host)
{
	return &((struct remote *)host)->cache;
}

static inline struct code_buffer *host_code_buffer(struct walk_host *host)
{
	return &((struct remote *)host)->code;
}
