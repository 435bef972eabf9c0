/*
 * A raw stack is a sample's call stack before unwinding: return addresses, or the registers and the stack memory from
 * which to find them.
 */
#pragma once

#include "events/event.h"
#include "events/record/record.h"
#include "src/base/registers.h"

enum {
	MIN_COPY_BYTES = 512,
	MAX_COPY_BYTES = 65528 /* a record's size has 16 bits */
};

/* A raw stack is a single allocation, released with free(). */
struct raw_stack {
	/* The lengths of the kernel and user callchains in `words`. Each starts with the innermost frame. */
	uint32_t kernel_depth, user_depth;
	/* The number of bytes copied from the user stack pointer upwards. They follow the callchains in `words`. */
	uint32_t copied;
	bool is_cut;      /* the stack or callchain is truncated */
	bool is_top_only; /* it serves only to find the waiting function, and is not stored as a stack */
	bool has_skid;    /* it was taken by an interrupt, at another address than the sample's */
	bool is_deferred; /* the user callchain is missing, and comes in a later record with `cookie` */
	uint64_t cookie;
	struct registers registers;
	uint64_t words[];
};

static inline size_t raw_stack_size(const struct raw_stack *raw_stack)
{
	return raw_stack ? sizeof(*raw_stack) + (raw_stack->kernel_depth + raw_stack->user_depth) * sizeof(uint64_t) +
	                           raw_stack->copied
	                 : 0;
}

static inline const uint8_t *raw_stack_memory(const struct raw_stack *raw_stack)
{
	return (const uint8_t *)(raw_stack->words + raw_stack->kernel_depth + raw_stack->user_depth);
}

struct raw_stack *raw_stack_create(const struct sample *sample, const struct record_layout *layout);

/* Appends the user callchain to a deferred raw stack. Returns the raw stack, which may have moved. */
struct raw_stack *raw_stack_add_user_chain(struct raw_stack *raw_stack, struct cursor addresses);

/* Returns the sample_regs_user that unwinding needs on this machine, or 0 if ptop cannot unwind here. */
uint64_t raw_stack_register_mask(void);

/* Returns the call graph mode that most often gives correct callers on this machine. */
struct call_graph raw_stack_best_mode(void);
