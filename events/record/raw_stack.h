/* What one sample holds of its call stack: return addresses, or the registers and the memory to find them in. */
#pragma once

#include "events/event.h"
#include "events/record/record.h"
#include "src/base/registers.h"

enum {
	MIN_COPY_BYTES = 512,
	MAX_COPY_BYTES = 65528 /* a record's size has 16 bits */
};

/* One block of memory, to free. */
struct raw_stack {
	uint32_t kernel_depth, user_depth; /* of the two chains in `words`, each innermost first */
	uint32_t copied;                   /* bytes of the user stack, from its pointer up; they follow the chains */
	bool is_cut;                       /* the stack or its chain goes on beyond what was taken */
	bool is_peek;                      /* it is only to find the function that waits, and makes no stack */
	bool has_skid;                     /* it is that of an interrupt, at another address than the sample's */
	bool is_deferred;                  /* its user chain is missing, and was to come with this cookie: */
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

/* Gives a deferred one its user chain. It may move. */
struct raw_stack *raw_stack_add_user_chain(struct raw_stack *raw_stack, struct cursor addresses);

/* The registers that unwinding needs here, for sample_regs_user; 0 if ptop cannot unwind on this machine. */
uint64_t raw_stack_register_mask(void);

/* The way of taking stacks that gives right callers on this machine most often. */
struct call_graph raw_stack_best_mode(void);
