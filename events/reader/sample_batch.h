/* What the readers have handed over and the collector has not yet worked through. */
#pragma once

#include "events/reader/histogram.h"
#include "events/record/raw_stack.h"
#include "events/record/record.h"

typedef VECTOR(struct histogram_entry) entry_vector;

/* Time slices lie on a grid; readers never count samples of two of them in one entry. */
struct grid {
	uint64_t origin_ns, step_ns;
};

/* Samples that were lost, and the stretch in which they would have been. */
struct timed_losses {
	struct span span;
	struct losses losses;
};

/* A zeroed one is empty. */
struct sample_batch {
	entry_vector entries;
	sideband_vector sideband;
	char_vector names; /* of those, and of some that have been applied */
	VECTOR(struct timed_losses) losses;
	size_t name_bytes, raw_stack_bytes; /* of its changes and its entries */
	bool is_ordered;                    /* it has entries that must be taken in the order of their times */
	uint64_t complete_ns;               /* nothing earlier is still to come */
};

/* Copies change.name. Changes of the same time are applied in the order in which they were added. */
void sample_batch_add_sideband(struct sample_batch *batch, struct sideband_record sideband);

void sample_batch_add_losses(struct sample_batch *batch, struct span span, const struct losses *losses);
/* Says that task and map records of this stretch, if there is one, may be missing. */
void sample_batch_add_gap(struct sample_batch *batch, struct span gap);

/* The same for switch records. */
void sample_batch_add_switch_gap(struct sample_batch *batch, struct span gap, bool is_loss);

/* Forgets all up to `complete_ns`. The caller has taken over the traces. */
void sample_batch_drop_complete(struct sample_batch *batch);

void sample_batch_deinit(struct sample_batch *batch);
void entries_deinit(entry_vector *entries);
