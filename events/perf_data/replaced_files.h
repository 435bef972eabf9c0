/*
 * Detects files that were replaced during a recording. perf reads each path's build id when the recording ends, so for
 * a replaced file that is not the build id of the code that ran. The check examines the files, so it works only on the
 * machine that made the recording.
 */
#pragma once

#include "events/record/record.h"
#include "src/base/map.h"

struct replaced_files {
	struct map files;
	uint64_t written_ns;     /* when the recording ended, on CLOCK_REALTIME */
	uint64_t last_sample_ns; /* on the samples' clock; 0 if unknown */
};

void replaced_files_init(struct replaced_files *replaced_files, uint64_t written_ns, uint64_t last_sample_ns);
void replaced_files_deinit(struct replaced_files *replaced_files);

/* Returns whether the file of a map record was replaced or modified before the recording ended. */
bool replaced_files_have(struct replaced_files *replaced_files, const struct sideband_record *sideband);
