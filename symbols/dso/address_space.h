/* The address space of a process or of the kernel: which DSO is mapped at each address, and since when. */
#pragma once

#include "symbols/dso/dso.h"

struct mapping {
	uint64_t start, end;
	uint64_t bias;     /* an address minus this is its offset in the DSO */
	uint64_t since_ns; /* the mapping does not apply to samples before this time */
	struct dso *dso;
	bool is_checked; /* the DSO is known to be this very file, and not another with its inode number */
};

/* The mappings are sorted and do not overlap. A zeroed address space is empty. */
typedef VECTOR(struct mapping) address_space;

/* Adds a mapping, which replaces any that it overlaps. Parts that already held the same code keep their `since_ns`. */
void address_space_map(address_space *mappings, const struct mapping *mapping);

/* Adds only the parts of a mapping where nothing is mapped yet. */
void address_space_fill(address_space *mappings, const struct mapping *mapping);

void address_space_unmap(address_space *mappings, uint64_t start, uint64_t end);

/* Returns the mapping that contains the address, or NULL. */
struct mapping *address_space_find(const address_space *mappings, uint64_t address);

/* Returns the mapping that contains the address, or else the next above it; NULL if there is none. */
struct mapping *address_space_find_from(const address_space *mappings, uint64_t address);

/* Whether any part of the range is mapped from a file. */
bool address_space_has_file(const address_space *mappings, uint64_t start, uint64_t end);

/* Calls dso_mark_whole for every mapped DSO. */
void address_space_mark(const address_space *mappings);
