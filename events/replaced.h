/*
 * perf reads the build id of each path when the recording ends. If a file was replaced meanwhile, that is not the id of
 * what ran before. This tells such mappings, from the files as they are on the machine that recorded them.
 */
#pragma once

#include "events/record.h"
#include "src/base/map.h"

struct replacements {
	struct map files;
	uint64_t written_ns;     /* when the recording ended, on the calendar's clock */
	uint64_t last_sample_ns; /* on the samples' clock; 0 if that is not known */
};

void replacements_init(struct replacements *replacements, uint64_t written_ns, uint64_t last_sample_ns);
void replacements_deinit(struct replacements *replacements);

/* Whether the path of a map record had become another file, or been written to, by the end of the recording. */
bool replacements_have(struct replacements *replacements, const struct change *change);
