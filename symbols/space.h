/* An address space: what is mapped where, and since when. */
#pragma once

#include "symbols/image.h"

struct mapping {
	uint64_t start, end;
	uint64_t bias;     /* an address minus this is its offset in the image */
	uint64_t since_ns; /* it says nothing about samples before that */
	struct image *image;
	bool is_checked; /* its image is known to be of this very file, though others may have its inode */
};

/* Sorted, without overlaps. A zeroed one is empty. */
typedef VECTOR(struct mapping) space;

/* Replaces what was there. Parts that already held the same code keep their time. */
void space_map(space *mappings, const struct mapping *mapping);

/* Maps only the parts where nothing is mapped. */
void space_fill(space *mappings, const struct mapping *mapping);

void space_unmap(space *mappings, uint64_t start, uint64_t end);

/* NULL if nothing is mapped there. */
struct mapping *space_find(const space *mappings, uint64_t address);

/* That one, or else the next above; NULL if there is none. */
struct mapping *space_find_from(const space *mappings, uint64_t address);

/* Whether any part of the range is mapped from a file. */
bool space_has_file(const space *mappings, uint64_t start, uint64_t end);

/* Keeps its images from being swept. */
void space_mark(const space *mappings);
