/*
 * Reads a recording's metadata: from the header and the sections of a perf.data file, or from the first records of a
 * recording in pipe mode. The attrs go to events/perf_data/attrs.h, and the sections to events/perf_data/sections.h.
 */
#pragma once

#include "events/perf_data/sections.h"
#include "events/perf_data/stream.h"

struct perf_header {
	struct recorded_attrs attrs;
	struct perf_sections sections;
	char_vector kallsyms;  /* the recording's copy of /proc/kallsyms */
	uint64_t data_size;    /* SIZE_UNKNOWN for a pipe, and for a file that was never finished */
	bool is_unfinished;    /* sections at the end of the file are missing */
	bool has_too_many_ids; /* the id sections together exceed MAX_RECORDED_IDS */
};

/* Returns whether a file that starts with these bytes is any form of perf.data. There may be fewer than eight. */
bool perf_header_matches(const void *bytes, size_t size);

/*
 * Reads the header and the sections, and leaves the descriptor where the records begin. A file that cannot seek is
 * copied first, and `*fd` is then the copy. Call perf_header_deinit even after a failure.
 */
MUST_CHECK bool perf_header_read(struct perf_header *header, int *fd, struct error *error);
void perf_header_deinit(struct perf_header *header);

/* Adds the metadata in a record of enum tool_record. Records without metadata are ignored. */
void perf_header_take(struct perf_header *header, const struct perf_event_header *record);

/* Fails if the recording has too many attrs or counter ids. Call it once all attrs have been read. */
MUST_CHECK bool perf_header_check_limits(const struct perf_header *header, struct error *error);
