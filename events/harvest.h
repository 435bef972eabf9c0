/* What the readers have handed over and the collector has not yet worked through. */
#pragma once

#include "events/histogram.h"
#include "events/record.h"
#include "events/trace.h"

typedef VECTOR(struct histogram_entry) entry_vector;

/* Time slices lie on a grid; readers never count samples of two of them in one entry. */
struct grid {
	uint64_t origin_ns, step_ns;
};

/* A zeroed one is empty. */
struct harvest {
	entry_vector entries;
	change_vector changes;
	struct losses losses;
	size_t trace_bytes;
	bool is_ordered;      /* it has entries that must be taken in the order of their times */
	uint64_t complete_ns; /* nothing earlier is still to come */
	uint64_t sequence;    /* of the last change */
};

/* Takes over change.name. */
static inline void harvest_add_change(struct harvest *harvest, struct change change)
{
	change.sequence = ++harvest->sequence;
	vector_push(&harvest->changes, change);
}

/* Says that task and map records of this stretch, if there is one, may be missing. */
static inline void harvest_add_gap(struct harvest *harvest, struct span gap)
{
	if (!gap.to_ns)
		return;
	harvest_add_change(harvest, (struct change){ .kind = CHANGE_GAP_BEGIN, .time_ns = gap.from_ns });
	harvest_add_change(harvest, (struct change){ .kind = CHANGE_GAP_END, .time_ns = MAX(gap.from_ns, gap.to_ns) });
}

/* The same for switch records. */
static inline void harvest_add_switch_gap(struct harvest *harvest, struct span gap, bool is_loss)
{
	if (!gap.to_ns)
		return;
	harvest_add_change(harvest,
	                   (struct change){ .kind = CHANGE_WAITS_END, .time_ns = gap.from_ns, .is_loss = is_loss });
	harvest_add_change(harvest,
	                   (struct change){ .kind = CHANGE_WAITS_BEGIN, .time_ns = MAX(gap.from_ns, gap.to_ns) });
}

static inline void entries_deinit(entry_vector *entries)
{
	vector_for_each(entry, entries)
		free(entry->trace);
	vector_deinit(entries);
}

static inline void harvest_deinit(struct harvest *harvest)
{
	vector_for_each(change, &harvest->changes)
		free(change->name);
	vector_deinit(&harvest->changes);
	entries_deinit(&harvest->entries);
}
