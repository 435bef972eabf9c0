/*
 * Finds the goroutine that a thread works for while it is on its own stack (that of its g0) or on its signal stack, and
 * copies that goroutine's stack. The kernel copies only the stack that the thread is on.
 */
#pragma once

#include "src/runtimes/core/walk.h"
#include "src/runtimes/go/layout.h"

/* The verifier does not know that the last read ends with the copy, so there is room for a page more. */
struct goroutine_buffer {
	struct goroutine_record record;
	uint8_t bytes[GO_MAX_COPY_BYTES + GO_PAGE_BYTES];
};

/* How a struct g begins, in every version. */
struct go_g {
	uint64_t stack_start, stack_end;
	uint64_t guards[2], panic, defer;
	uint64_t m;
	uint64_t sched_sp, sched_pc, sched_g;
};

/* Returns 0 if the word cannot be read. */
WALK_INLINE uint64_t go_word(struct walk_host *host, uint64_t address)
{
	uint64_t word;

	return host_read(host, &word, sizeof(word), address) ? word : 0;
}

/* Returns the g that a thread has in its thread-local storage, or 0. */
WALK_INLINE uint64_t go_current_g(struct walk_host *host, const struct go_instance *go, uint64_t thread_pointer)
{
	const uint64_t offset = go->tls_offset_address ? go_word(host, go->tls_offset_address) : go->tls_offset;

	return offset ? go_word(host, thread_pointer + offset) : 0;
}

/* Whether this is the g0, the gsignal or the goroutine of a thread. It is read into `g`. */
WALK_INLINE bool go_is_of_thread(struct walk_host *host, const struct go_instance *go, uint64_t address, struct go_g *g)
{
	return address && host_read(host, g, sizeof(*g), address) &&
	       (address == go_word(host, g->m) || address == go_word(host, g->m + go->offsets.m_gsignal) ||
	        address == go_word(host, g->m + go->offsets.m_curg));
}

/* Returns where the copy begins if the stack pointer is unknown. The pages below may never have been touched. */
WALK_INLINE uint64_t go_lowest_in_memory(struct walk_host *host, const struct go_g *g)
{
	uint64_t lowest = g->stack_end;
	uint8_t byte;

	for (uint32_t i = 0; i < GO_MAX_COPY_BYTES / GO_PAGE_BYTES && lowest > g->stack_start; i++) {
		if (!host_read(host, &byte, sizeof(byte), lowest - 1))
			break;
		lowest = (lowest - 1) / GO_PAGE_BYTES * GO_PAGE_BYTES;
	}
	return lowest > g->stack_start ? lowest : g->stack_start;
}

/* Copies up to the end of the stack, the limit, or a page that is not in memory. Returns the size. */
WALK_INLINE uint64_t go_copy_stack(struct walk_host *host, struct goroutine_buffer *buffer)
{
	const uint64_t start = buffer->record.copy_address;
	const uint64_t wanted = at_most(buffer->record.stack_end - start, GO_MAX_COPY_BYTES);
	uint64_t size = 0;

	for (uint32_t i = 0; i <= GO_MAX_COPY_BYTES / GO_PAGE_BYTES && size < wanted; i++) {
		const uint64_t part = at_most(wanted - size, GO_PAGE_BYTES - (start + size) % GO_PAGE_BYTES);

		if (!host_read(host, buffer->bytes + at_most(size, GO_MAX_COPY_BYTES),
		               (uint32_t)at_most(part, GO_PAGE_BYTES), start + size))
			break;
		size += part;
	}
	buffer->record.frames.end = size < wanted                              ? FRAMES_BROKEN
	                            : start + size == buffer->record.stack_end ? FRAMES_COMPLETE
	                                                                       : FRAMES_CUT;
	return size;
}

/*
 * Fills in all of the record but its `instance` and `stack_start`. Returns its size, or 0 if the thread is on a
 * goroutine's stack, works for none, or has structures that do not point to each other. `sp` is the thread's stack
 * pointer, or 0 if that is unknown.
 */
WALK_INLINE uint32_t go_walk(struct walk_host *host, const struct go_instance *go, uint64_t current, uint64_t sp,
                             struct goroutine_buffer *buffer)
{
	struct goroutine_record *const record = &buffer->record;
	struct go_g g;

	if (!go_is_of_thread(host, go, current, &g))
		return 0;

	const uint64_t m = g.m;
	const bool has_saved = current == go_word(host, m);
	record->system_sp = g.sched_sp;
	record->g = go_word(host, m + go->offsets.m_curg);

	/* The current g stays the goroutine in the vdso, and at the start and the end of a signal handler. */
	if (current == record->g && (!sp || sp - g.stack_start < g.stack_end - g.stack_start))
		return 0;
	if (!record->g || !host_read(host, &g, sizeof(g), record->g) || g.m != m || g.sched_g != record->g ||
	    g.stack_start >= g.stack_end)
		return 0;

	/* Only a switch to the g0 saves the goroutine's context in `sched`. */
	if (has_saved && (g.sched_sp < g.stack_start || g.sched_sp >= g.stack_end))
		return 0;
	record->stack_end = g.stack_end;
	record->sp = has_saved ? g.sched_sp : 0;
	record->pc = g.sched_pc;
	record->copy_address = has_saved ? g.sched_sp : go_lowest_in_memory(host, &g);
	record->frames.lock = 0;
	record->frames.header.kind = RUNTIME_RECORD_FRAMES;
	record->frames.header.size = (uint32_t)(sizeof(*record) + go_copy_stack(host, buffer));

	/* The collector may have moved the stack meanwhile, from another thread. */
	if (!host_read(host, &g, sizeof(g), record->g) || g.stack_end != record->stack_end)
		return 0;
	return record->frames.header.size;
}
