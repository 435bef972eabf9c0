/* Finds the DSO and the offset that an address had when a sample was taken. */
#pragma once

#include "src/profile/resolve/resolver.h"
#include "symbols/kinds/jit.h"

/* One entry that is being resolved. */
struct resolve_context {
	struct resolver *resolver;
	struct process *process;
	const struct histogram_entry *entry;
	bool may_wait; /* for a worker; if not, what is missing stays unknown */
};

/* The code at one address. There are several parts only where generated code was replaced during the samples. */
struct code_parts {
	struct dso *dso;
	struct jit_part parts[MAX_JIT_PARTS];
	size_t count;
};

/* NULL unless the address is known to have been mapped all through the entry's time. */
struct mapping *resolve_mapping(const struct resolve_context *context, uint64_t address);

/* For samples from `first_ns` to the entry's last. False if a worker has yet to tell what the code is. */
bool resolve_address(const struct resolve_context *context, enum cpu_mode mode, uint64_t address, uint64_t first_ns,
                     struct code_parts *code);

/* The same for an address whose mapping is known to hold generated code. */
bool resolve_generated(const struct resolve_context *context, uint64_t address, uint64_t first_ns,
                       struct code_parts *code);
