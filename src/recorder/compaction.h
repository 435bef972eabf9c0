/*
 * Merges the files of each period that has ended into one file of the next level. That keeps all totals and the
 * history, and as much detail as a small file can hold. The merged files stay until retention.h removes them.
 */
#pragma once

#include "src/profile/archive/merge.h"
#include "src/recorder/directory.h"

/* A zeroed one is ready once the first three members are set. */
struct compaction {
	struct directory *directory;
	uint64_t interval_ns, keep_ns;
	uint64_t merged[LEVEL_COUNT]; /* the last interval that each level has taken in */
};

/* A file that cannot be read is left out, with a message. Fails if a file cannot be written. */
MUST_CHECK bool compaction_run(struct compaction *compaction, struct error *error);

/* Adds a file of the recorder's to a merge, and finishes that as a file of any level above the first. */
void compaction_add(struct merger *merger, const struct archive *archive);
struct archive *compaction_finish(struct merger *merger);
