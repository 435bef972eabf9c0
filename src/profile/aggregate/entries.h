/*
 * The entries of an aggregate: one for each row that it may have, like perf's hist_entry. This module keeps their
 * labels, their trends and their inclusive counts.
 */
#pragma once

#include "src/profile/keys/key_context.h"
#include "src/profile/query/pattern.h"
#include "src/profile/query/snapshot.h"

/* The sums of the cells that have the same row keys. */
struct aggregate_entry {
	uint64_t key;               /* keys_hash of the cells */
	struct cell_key label_cell; /* the cell that gives the labels, with the newest names and no stack */
	const char *name;           /* the function's name once looked up, if its address is stable; or NULL */
	uint32_t filter_number;     /* entries.filter_number when `name` was last matched */
	bool name_matches;          /* the result of that match */
	uint64_t inclusive;         /* the sort event's count including callees */
	uint64_t last_serial;       /* the serial number of the last cell added to `inclusive` */
	uint64_t trend_step;        /* the newest step with a point; step n is at n % TREND_POINTS */
	float trend[TREND_POINTS];
	struct mem_branch_stats *mem_branch; /* NULL unless the sort event has data or branches */
	struct timing_histogram *timing;     /* NULL unless a wait or a system call has ended */
	struct tally tallies[];              /* for each event set, one for each event */
};

/* Caches the entry that a stack frame counts towards. */
struct cached_frame {
	uint64_t context; /* keys_hash of the keys other than KEYS_CODE, made odd; 0 if nothing is cached */
	uint32_t entry;   /* the entry's index plus one; 0 if the frame is filtered out */
};

/* Steps of the timeline's grid, from `first` up to but excluding `end`. */
struct step_range {
	uint64_t first, end;
};

struct entries {
	struct key_context *context; /* `context` and `query` belong to the aggregate */
	const struct query *query;
	struct map all; /* struct aggregate_entry */

	VECTOR(struct cached_frame) frames; /* by frame number */
	uint64_t cell_serial;               /* counts the calls of entries_add_inclusive */

	/*
	 * The last filter, and a number that changes with it. Entries cache their match, as matching takes longer than
	 * all the rest of a refresh.
	 */
	char filter[MAX_FILTER_LENGTH + 1];
	uint32_t filter_number;
};

void aggregate_entries_init(struct entries *entries, struct key_context *context, const struct query *query,
                            size_t tally_count);
void aggregate_entries_deinit(struct entries *entries);

/*
 * Call for each cell that is added to an entry. The entry takes its labels from its first cell or, with KEYS_RENAMED,
 * from the one with the newest task label.
 */
static inline void entries_note_cell(const struct entries *entries, struct aggregate_entry *entry,
                                     const struct cell_key *cell)
{
	if (!entry->label_cell.dso || (entries->query->keys & KEYS_RENAMED && cell->task != entry->label_cell.task &&
	                               cell->task->age_order > entry->label_cell.task->age_order)) {
		entry->label_cell = *cell;
		entry->label_cell.stack = NULL;
		entry->name = NULL;
		entry->filter_number = 0;
	}
}

/*
 * Adds the cell once to the inclusive count of each entry on its stack. `sym` is the sampled function, or NULL if that
 * is filtered out.
 */
void entries_add_inclusive(struct entries *entries, const struct cell *cell, const struct sym_location *sym);

/* Adds a CELL_OF_TIMING. It cannot be removed again. */
void entries_add_timing(struct entries *entries, const struct cell *cell, const struct sym_location *sym);

static inline void entry_add_to_trend(struct aggregate_entry *entry, uint64_t step, uint64_t count)
{
	for (uint64_t next = MAX(entry->trend_step, minus_or_zero(step, TREND_POINTS)) + 1; next <= step; next++)
		entry->trend[next % TREND_POINTS] = 0;
	entry->trend_step = MAX(entry->trend_step, step);
	if (step + TREND_POINTS > entry->trend_step)
		entry->trend[step % TREND_POINTS] += (float)count;
}

/* Clears the trend points outside `kept`. Call before the window moves back to end in the step `newest`. */
void entries_cut_trends(struct entries *entries, struct step_range kept, uint64_t newest);

struct row_id entry_id(const struct entries *entries, const struct aggregate_entry *entry);

/* Returns one field of the entry. Text is borrowed, from the store or from the buffer. */
union label entry_label(const struct entries *entries, struct aggregate_entry *entry, enum field field,
                        struct label_buffer *buffer);

/* Call with the text of the pattern before matching names against it. */
void entries_set_filter(struct entries *entries, const char *filter);

/* Whether the entry's function name, which must be set, or one of its aliases matches. */
bool entry_name_matches(const struct entries *entries, struct aggregate_entry *entry, const struct pattern *pattern);

/* Frees an entry. Another entry takes its index. */
void entries_remove(struct entries *entries, struct aggregate_entry *entry);

/* Clears the frame cache. Call at each sweep, as entries move and frame numbers are reused. */
void entries_forget_frames(struct entries *entries);
