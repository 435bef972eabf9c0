/*
 * The entries of an aggregate, one for each row that it may have, with their labels, their trends, and what they have
 * with all that they call.
 */
#pragma once

#include "src/profile/query/pattern.h"
#include "src/profile/query/snapshot.h"

/* One row to be. */
struct aggregate_entry {
	uint64_t key;           /* sieve_key of its cells */
	struct cell_key latest; /* its labels come from this one, which has its newest names; it has no stack */
	const char *name;       /* of its function once that has been needed, if the DSO keeps it; else NULL */
	uint32_t filter_number; /* of the groups, when that was last matched against their filter... */
	bool name_matches;      /* ...with this result */
	uint64_t inclusive;     /* of the sort event, with all that it calls */
	uint64_t included;      /* the number of the last cell that went into that */
	uint64_t trend_step;    /* the newest that has a point; each step has the one of its remainder */
	float trend[TREND_POINTS];
	struct mem_branch_stats *details; /* NULL unless that event has some */
	struct tally tallies[];           /* for each layer, one for each event */
};

/* What a frame came to the last time. */
struct known_frame {
	uint64_t context; /* sieve_key of the keys that are not of code, made odd; 0 if the frame has not been met */
	uint32_t entry;   /* its place plus one; 0 for none */
};

/* Of the timeline's grid. */
struct steps {
	uint64_t first, end;
};

struct entries {
	struct key_context *context; /* these two are the aggregate's */
	const struct query *query;
	struct map all; /* struct aggregate_entry */

	VECTOR(struct known_frame) frames; /* by number */
	uint64_t included_cells;

	/* The last filter that names were matched against. A pattern takes longer than all else in a refresh. */
	char filter[MAX_FILTER_LENGTH + 1];
	uint32_t filter_number;
};

void aggregate_entries_init(struct entries *entries, struct key_context *context, const struct query *query,
                            size_t tally_count);
void aggregate_entries_deinit(struct entries *entries);

/* Call for each cell that is added to an entry, which takes its labels from the first or from the newest. */
static inline void entries_note_cell(const struct entries *entries, struct aggregate_entry *entry,
                                     const struct cell_key *cell)
{
	if (!entry->latest.dso || (entries->query->keys & KEYS_RENAMED && cell->task != entry->latest.task &&
	                           cell->task->age_order > entry->latest.task->age_order)) {
		entry->latest = *cell;
		entry->latest.stack = NULL;
		entry->name = NULL;
		entry->filter_number = 0;
	}
}

/* Counts the cell once in each entry that is on its stack. `sym` is its own function, or NULL if that is in no row. */
void entries_add_inclusive(struct entries *entries, const struct cell *cell, const struct sym_location *sym);

static inline void entry_add_to_trend(struct aggregate_entry *entry, uint64_t step, uint64_t count)
{
	for (uint64_t next = MAX(entry->trend_step, minus_or_zero(step, TREND_POINTS)) + 1; next <= step; next++)
		entry->trend[next % TREND_POINTS] = 0;
	entry->trend_step = MAX(entry->trend_step, step);
	if (step + TREND_POINTS > entry->trend_step)
		entry->trend[step % TREND_POINTS] += (float)count;
}

/* Before the window moves back to end in the step `newest`: the trends keep their points of these steps alone. */
void entries_cut_trends(struct entries *entries, struct steps kept, uint64_t newest);

struct row_id entry_id(const struct entries *entries, const struct aggregate_entry *entry);

/* One of the fields of its keys. Text is borrowed, from the store or from the buffer. */
union label entry_label(const struct entries *entries, struct aggregate_entry *entry, enum field field,
                        struct label_buffer *buffer);

/* Call with the text of the pattern before matching names against it. */
void entries_set_filter(struct entries *entries, const char *filter);

/* For an entry that has its `name`: whether that or an alias matches. */
bool entry_name_matches(const struct entries *entries, struct aggregate_entry *entry, const struct pattern *pattern);

/* Another entry takes its index. */
void entries_remove(struct entries *entries, struct aggregate_entry *entry);

/* Call before a sweep, after which frames have other numbers. */
void entries_forget_frames(struct entries *entries);
