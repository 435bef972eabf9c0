/*
 * Merges archives into one, by their times of day. They may be of different runs, events and hosts. Slices that overlap
 * in time become one, in which the hosts' counts add up, and the time counts once.
 */
#pragma once

#include "src/profile/archive/merge_tables.h"

/* One slice of the result, until the merge is finished. */
struct merged_slice {
	struct archived_slice slice; /* its times are on CLOCK_REALTIME */
	const char *host;
};

/* It must not move. */
struct merger {
	struct archive *archive;
	struct merged_tables tables;
	VECTOR(struct merged_slice) slices;
	struct span joined; /* the slices in it have their cells in common */
	struct span inner;  /* the windows, without the edges that belong to slices which were left out */
	bool has_metrics;
};

/* What to take of an archive. */
struct merge_part {
	struct span window; /* on CLOCK_REALTIME; a slice is taken whole if more than its edge is in it */
	uint64_t grain_ns;  /* slices are merged up to this length */
	uint64_t run;       /* as in struct cell_mapping */
	bool with_history;
};

/* The result has the metrics of `like`, and its events first. If that is NULL, it has those of the archives. */
void merger_init(struct merger *merger, const struct archive *like);
void merger_add(struct merger *merger, const struct archive *from, const struct merge_part *part);

/*
 * With these two, the cells can be made fewer in between. The first returns them as an archive with one slice. The
 * second takes ownership of such an archive.
 */
struct archive *merger_take_cells(struct merger *merger);
void merger_return_cells(struct merger *merger, struct archive *cells);

/*
 * Frees the merger, and returns the archive. Its run time counts from `began_ns`, or from its first slice for 0. Slices
 * without events fill the gaps within `filled`, which is on CLOCK_REALTIME and may be empty.
 */
struct archive *merger_finish(struct merger *merger, uint64_t began_ns, struct span filled);

/* Makes the archive's run time count from this run time. Its times of day stay as they are. */
void archive_begin_at(struct archive *archive, uint64_t began_ns);

/* Returns the history of an archive. If it has none, that is made from its slices. */
struct history archive_history(const struct archive *archive);

/* Sets the new id of each event of `from`, as archive_adopt_event gives it. */
void archive_map_events(struct archive *archive, const struct archive *from, uint8_t events[MAX_EVENTS]);
