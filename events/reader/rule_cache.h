/*
 * Lets readers unwind a stack where it lies in the kernel's ring, so that neither the copying nor the unwinding is left
 * to the one collector. The cache has the rules of the addresses that the collector has unwound before. A stack with
 * any other address is queued as a copy.
 *
 * The collector writes and readers read, without locks. An entry can be stale, as a process can map other code, so the
 * collector checks the rule of each frame.
 */
#pragma once

#include <stdatomic.h>

#include "events/record/raw_stack.h"

/* The usual kind of unwinding rule, for the stack pointer, the frame pointer and the return address alone. */
struct short_rule {
	bool is_outermost;
	bool is_from_fp; /* the frame ends at the frame pointer plus `frame_words`, and not the stack pointer */
	int32_t frame_words;
	int32_t fp_words, link_words; /* how far below the frame's end each is saved; 0 if it is not */
};

/* Returns the rule in SHORT_RULE_BITS bits, or 0 if it does not fit. */
uint64_t short_rule_pack(struct short_rule rule);

/* A zeroed cache is valid, and keeps nothing. */
struct rule_cache {
	_Atomic uint64_t *entries;
	size_t size;
};

void rule_cache_init(struct rule_cache *cache, size_t cpus);
void rule_cache_deinit(struct rule_cache *cache);

/* Returns the number of frames, or 0 unless the cached rules lead to the outermost one. */
size_t rule_cache_unwind(const struct rule_cache *cache, int32_t pid, const struct registers *registers,
                         struct cursor memory, struct raw_frame frames[MAX_RAW_FRAMES]);

/*
 * Adds the packed rules of a copied stack's frames, if those rules alone lead to its end. Only the `rule` of the frames
 * has to be set.
 */
void rule_cache_add(struct rule_cache *cache, int32_t pid, const struct raw_stack *stack, struct raw_frame *frames,
                    size_t count);

void rule_cache_remove(struct rule_cache *cache, int32_t pid, uint64_t address, bool is_innermost);
