/* Resolves an address to a DSO and an offset, with the mappings that were in place when the sample was taken. */
#pragma once

#include "src/profile/resolve/resolver.h"
#include "symbols/kinds/jit.h"

/* The histogram entry that is being resolved, and its process. */
struct resolve_context {
	struct resolver *resolver;
	struct process *process;
	const struct histogram_entry *entry;
	bool may_wait;           /* the entry may be parked for a worker; if not, whatever is missing stays unknown */
	bool may_wait_for_files; /* without `may_wait`, it may still be parked for the files of its stack */
};

static inline bool resolve_may_wait_for_files(const struct resolve_context *context)
{
	return context->may_wait ||
	       (context->may_wait_for_files && !workers_are_stuck(context->resolver->scanner.workers));
}

/* The code at one address. There are several parts only if generated code was replaced between the samples. */
struct code_parts {
	struct dso *dso;
	struct jit_part parts[MAX_JIT_PARTS];
	size_t count;
};

/* Returns the address's mapping, or NULL unless the mapping is known to have existed for all the entry's samples. */
struct mapping *resolve_mapping(const struct resolve_context *context, uint64_t address);

/*
 * Resolves an address for the samples from `first_ns` to the entry's last. Returns false if a worker has yet to find
 * out what the code is. `code` then has a placeholder.
 */
bool resolve_address(const struct resolve_context *context, enum cpu_mode mode, uint64_t address, uint64_t first_ns,
                     struct code_parts *code);

/* Like resolve_address, for an address whose mapping is known to hold generated code. */
bool resolve_generated(const struct resolve_context *context, uint64_t address, uint64_t first_ns,
                       struct code_parts *code);
