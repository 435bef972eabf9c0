/*
 * perf reads the build id of each path when the recording ends. If a file was replaced meanwhile, that is not the id of
 * what ran before. This tells such mappings, from the files as they are on the machine that recorded them.
 */
#pragma once

#include "events/record/record.h"
#include "src/base/map.h"

struct replaced_files {
	struct map files;
	uint64_t written_ns;     /* when the recording ended, on the calendar's clock */
	uint64_t last_sample_ns; /* on the samples' clock; 0 if that is not known */
};

void replaced_files_init(struct replaced_files *replaced_files, uint64_t written_ns, uint64_t last_sample_ns);
void replaced_files_deinit(struct replaced_files *replaced_files);

/* Whether the path of a map record had become another file, or been written to, by the end of the recording. */
bool replaced_files_have(struct replaced_files *replaced_files, const struct sideband_record *sideband);
