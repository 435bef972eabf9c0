/* Copies cells from several archives into one, with the code, stacks and tasks that they refer to, each only once. */
#pragma once

#include "src/profile/archive/archive.h"

/* What has been copied, by hashes of its content. */
struct merged_tables {
	struct archive *archive;
	struct map dsos, functions, locations, stacks, tasks;
};

/* How to take the cells of one archive. */
struct cell_mapping {
	const uint32_t *slices; /* the new index for each of its slices, or UINT32_MAX to leave that one out */
	const uint8_t *events;  /* likewise for its events, with MAX_EVENTS */
	uint64_t run;           /* tells its tasks from those of other runs; 0 if their ids do that already */
};

/* The archive's own tables must be empty. */
void merged_tables_init(struct merged_tables *tables, struct archive *archive);
void merged_tables_deinit(struct merged_tables *tables);

void merged_tables_add(struct merged_tables *tables, const struct archive *from, const struct cell_mapping *mapping);
