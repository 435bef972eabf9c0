/* Gives a listing its source lines, with their text where the files can be found. Workers only. */
#pragma once

#include "symbols/annotate/listing.h"
#include "symbols/dwarf/lines.h"

#define MAX_SOURCE_BYTES (64 * MIB)

struct source_search {
	const struct search_paths *paths;
	const struct located_file *file; /* for its root and its access */
	uint64_t built_ns;               /* when the binary was written, in real time; 0 if that is not known */
};

/* `load_bias` is the listing's addresses minus those in the debug information. Returns whether any line was found. */
bool source_add_lines(struct listing *listing, struct line_reader *reader, uint64_t load_bias,
                      const struct source_search *search);
