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
	MAX_COPY_BYTES = 65528, /* a record's size has 16 bits */
	MAX_WAKER_BYTES = 16384 /* less, as wake-ups can be very many and the kernel reserves this room for each */
};

enum {
	MAX_RAW_FRAMES = 512,
	SHORT_RULE_BITS = 40
};

/* A frame that a reader has unwound (events/reader/rule_cache.h). */
struct raw_frame {
	uint64_t address;                /* in a caller, of the last byte of its call */
	uint64_t rule : SHORT_RULE_BITS; /* what the reader took to lead to the next frame */
	uint64_t offset : 16;            /* of the frame's stack pointer from the sampled one */
};

/* A raw stack is a single allocation, released with free(). */
struct raw_stack {
	/* The lengths of the kernel and user callchains in `words`. Each starts with the innermost frame. */
	uint32_t kernel_depth, user_depth;
	/* The number of bytes copied from the user stack pointer upwards. They follow the callchains in `words`. */
	uint32_t copied;
	/* The size of the record of an interpreter's frames (src/runtimes/core/records.h), which comes last. */
	uint32_t frames_bytes;
	bool is_cut;      /* the stack or callchain is truncated */
	bool is_top_only; /* it serves only to find the function of the row, and is not stored as a stack */
	bool has_skid;    /* it was taken by an interrupt, at another address than the sample's */
	bool is_deferred; /* the user callchain is missing, and comes in a later record with `cookie` */
	bool is_unwound;  /* the copied bytes are no stack memory, but each a struct raw_frame */
	uint64_t cookie;
	struct registers registers;
	uint64_t words[];
};

static inline size_t raw_stack_size(const struct raw_stack *raw_stack)
{
	return raw_stack ? sizeof(*raw_stack) + (raw_stack->kernel_depth + raw_stack->user_depth) * sizeof(uint64_t) +
	                           raw_stack->copied + raw_stack->frames_bytes
	                 : 0;
}

static inline const uint8_t *raw_stack_memory(const struct raw_stack *raw_stack)
{
	return (const uint8_t *)(raw_stack->words + raw_stack->kernel_depth + raw_stack->user_depth);
}

static inline struct cursor raw_stack_frames(const struct raw_stack *raw_stack)
{
	return cursor_over(raw_stack_memory(raw_stack) + raw_stack->copied, raw_stack->frames_bytes);
}

/* Appends a record of frames to a raw stack that has none. NULL stands for an empty stack. Returns the new raw stack.
 */
struct raw_stack *raw_stack_add_frames(struct raw_stack *raw_stack, struct cursor frames);

struct raw_stack *raw_stack_create(const struct sample *sample, const struct record_layout *layout);

/* Sets the user registers that the sample has. `registers` must be zeroed. */
void raw_stack_read_registers(const struct sample *sample, const struct record_layout *layout,
                              struct registers *registers);

/* Shortens the stack memory of a sample so that it ends at this address, if that lies within it. */
void raw_stack_trim(struct sample *sample, const struct record_layout *layout, uint64_t end);

/* Appends the user callchain to a deferred raw stack. Returns the raw stack, which may have moved. */
struct raw_stack *raw_stack_add_user_chain(struct raw_stack *raw_stack, struct cursor addresses);

/* Returns the sample_regs_user that unwinding needs on this machine, or 0 if ptop cannot unwind here. */
uint64_t raw_stack_register_mask(void);

/* Returns the call graph mode that most often gives correct callers on this machine. */
struct call_graph raw_stack_best_mode(void);
