/* Gives a listing its source lines, with their text where the files can be found. Workers only. */
#pragma once

#include "symbols/annotate/listing.h"
#include "symbols/dwarf/lines.h"
#include "symbols/find/locate.h"

#define MAX_SOURCE_BYTES (64 * MIB)

struct source_search {
	const struct search_paths *paths;
	const struct located_file *file; /* for its root and its access */
	uint64_t built_ns;               /* when the binary was written, in real time; 0 if that is not known */
};

/* Each instruction has a srcline, whose text is interned in the listing. Returns whether any has a line. */
bool source_add_lines(struct listing *listing, const struct srcline *srclines, const struct source_search *search);

/* Fills in the listing of an interpreted function, whose `address` and `size` are set. `file` may be NULL. */
void source_list_function(struct listing *listing, const char *file, const struct source_search *search);

/* Returns the text of a source file, with a line end after it, to free; NULL if it cannot be read. */
char *source_read(const char *path, const struct source_search *search, size_t *size, uint64_t *written_ns);
