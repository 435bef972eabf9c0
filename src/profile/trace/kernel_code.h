/*
 * The kernel's code as it was at any time of a trace. The kernel rewrites its own code, for static keys, tracepoints
 * and probes, and reports each change as a text poke.
 */
#pragma once

#include "events/trace/trace.h"
#include "src/base/map.h"
#include "symbols/kinds/kernel.h"

struct kernel_code {
	struct kernel *kernel;
	struct map pages;
};

void kernel_code_init(struct kernel_code *code, struct kernel *kernel);
void kernel_code_deinit(struct kernel_code *code);

/* Takes pokes in time order. No code will be read as of a time before `oldest_ns`. */
void kernel_code_poke(struct kernel_code *code, const struct trace_record *poke, uint64_t oldest_ns);

/* Call this when other code has come to lie in a range. */
void kernel_code_forget(struct kernel_code *code, uint64_t start, uint64_t end);

/* Returns how many of the bytes are known. */
size_t kernel_code_read(struct kernel_code *code, uint64_t time_ns, uint64_t address, uint8_t *bytes, size_t size);
