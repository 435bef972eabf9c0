/* The state of unwinding HotSpot's frames of one stack, and what the steps out of all kinds of frame have in common. */
#pragma once

#include "src/runtimes/java/blobs.h"
#include "src/runtimes/java/entries.h"
#include "src/runtimes/java/x86_code.h"

#define WORD_BYTES UINT64_C(8)

/* What is kept of one process. */
struct jvm {
	struct java_layout layout;
	struct java_blobs blobs;
	struct java_methods methods;
	struct java_entries entries;
	uint64_t call_stub_return; /* where a method that native code has called returns to */
	uint64_t batch_ns;
};

struct java_frame {
	uint64_t pc, sp, fp;
};

struct java_walk {
	struct jvm *jvm;
	struct java_reader reader; /* is passed on by value, so that a failure does not last */
	struct java_times times;
	struct stack_copy *copy;
	const uint64_t *registers; /* NULL except in the first frame */
	struct java_frame frame;
	bool is_interrupted;
	enum unwind_end end; /* why the walk ends, once a step has returned false */
};

/* These return false, or NULL, if the walk cannot go on with what they were asked for. */

bool java_walk_end(struct java_walk *walk, enum unwind_end end);
bool java_walk_read_stack(struct java_walk *walk, uint64_t address, uint64_t *word);
bool java_walk_read_code(const struct java_walk *walk, uint64_t pc, struct java_code *code);
struct cursor java_walk_bytes(const struct java_walk *walk, uint64_t address, uint64_t size);
struct java_blob *java_walk_blob(const struct java_walk *walk, uint64_t address);

/* Adds a frame. `method` may be NULL, and a negative `bci` is not known. */
bool java_walk_add(struct java_walk *walk, const struct java_method *method, int64_t bci);

/* Whether generated code can be returned to at this address. */
bool java_walk_is_return(const struct java_walk *walk, uint64_t pc);

/* Goes on to a caller in generated code. It changes nothing if the frame cannot be one. */
bool java_walk_return(struct java_walk *walk, struct java_frame caller);

/* These read the caller of a frame that ends at `end`, and of one that rbp points into. */
bool java_walk_caller_at(struct java_walk *walk, uint64_t end, bool has_saved_fp, struct java_frame *caller);
bool java_walk_caller_by_fp(struct java_walk *walk, struct java_frame *caller);

/* Goes on from code without a frame that has its return address on top of the stack or, for a moment, in rax. */
bool java_walk_return_early(struct java_walk *walk, uint64_t caller_sp);
