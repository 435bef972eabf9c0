/*
 * A sample batch holds the samples, sideband records and losses that the readers have handed over, or that were read
 * from a recording, until the collector processes them.
 */
#pragma once

#include "events/reader/histogram.h"
#include "events/record/raw_stack.h"
#include "events/record/record.h"
#include "events/trace/trace.h"

typedef VECTOR(struct histogram_entry) entry_vector;

/* The boundaries of the time slices. A histogram entry never has samples from two slices. */
struct grid {
	uint64_t origin_ns, step_ns;
};

/* Lost samples, and the interval in which they were lost. */
struct timed_losses {
	struct span span;
	struct losses losses;
};

/* A zeroed batch is empty. */
struct sample_batch {
	entry_vector entries;
	sideband_vector sideband;
	char_vector names; /* storage for the names in `sideband`; may also hold stale names */
	VECTOR(struct timed_losses) losses;
	trace_record_vector traces;
	size_t trace_bytes;                 /* the memory that they take */
	byte_vector descriptions;           /* records of RUNTIME_RECORD_CODE, one after another */
	size_t name_bytes, raw_stack_bytes; /* the sizes of the names in `sideband` and of the stacks in `entries` */
	bool is_ordered;                    /* some entries must be processed in time order */
	uint64_t complete_ns;               /* every record before this time has been delivered */
};

/* Adds a sideband record and copies its name. Records with equal times are applied in the order of addition. */
void sample_batch_add_sideband(struct sample_batch *batch, struct sideband_record sideband);

/* Gives one of the batch's entries, which is a single sample, the record of its interpreter's frames. */
void sample_batch_add_frames(struct sample_batch *batch, struct histogram_entry *entry, struct cursor frames);

/* Adds a sum of system calls as an entry of this event. */
void sample_batch_add_syscalls(struct sample_batch *batch, uint32_t event, const struct syscall_count *count);

/* Takes the record and what it owns. */
void sample_batch_add_trace(struct sample_batch *batch, struct trace_record record);

void sample_batch_add_losses(struct sample_batch *batch, struct span span, const struct losses *losses);

/* Marks that sideband records may be missing during `gap`. An empty span is ignored. */
void sample_batch_add_gap(struct sample_batch *batch, struct span gap);

/* Like sample_batch_add_gap, but for switch records. `is_loss` is as in struct sideband_record. */
void sample_batch_add_switch_gap(struct sample_batch *batch, struct span gap, bool is_loss);

/*
 * Removes the descriptions, and the entries and records up to `complete_ns`. The caller must have taken over their raw
 * stacks and bytes.
 */
void sample_batch_drop_complete(struct sample_batch *batch);

void sample_batch_deinit(struct sample_batch *batch);
void entries_deinit(entry_vector *entries);
