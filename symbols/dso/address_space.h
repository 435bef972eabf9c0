/* An address space: what is mapped where, and since when. */
#pragma once

#include "symbols/dso/dso.h"

struct mapping {
	uint64_t start, end;
	uint64_t bias;     /* an address minus this is its offset in the DSO */
	uint64_t since_ns; /* it says nothing about samples before that */
	struct dso *dso;
	bool is_checked; /* its DSO is known to be of this very file, though others may have its inode */
};

/* Sorted, without overlaps. A zeroed one is empty. */
typedef VECTOR(struct mapping) address_space;

/* Replaces what was there. Parts that already held the same code keep their time. */
void address_space_map(address_space *mappings, const struct mapping *mapping);

/* Maps only the parts where nothing is mapped. */
void address_space_fill(address_space *mappings, const struct mapping *mapping);

void address_space_unmap(address_space *mappings, uint64_t start, uint64_t end);

/* NULL if nothing is mapped there. */
struct mapping *address_space_find(const address_space *mappings, uint64_t address);

/* That one, or else the next above; NULL if there is none. */
struct mapping *address_space_find_from(const address_space *mappings, uint64_t address);

/* Whether any part of the range is mapped from a file. */
bool address_space_has_file(const address_space *mappings, uint64_t start, uint64_t end);

/* Keeps its DSOs from being swept. */
void address_space_mark(const address_space *mappings);
