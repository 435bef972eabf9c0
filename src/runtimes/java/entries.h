/* Finds the parts of HotSpot's interpreter that enter a method, in which its frame does not exist yet. */
#pragma once

#include "src/base/vector.h"
#include "src/runtimes/java/layout.h"

struct java_entry {
	uint64_t start;
	uint64_t frame_start; /* the instruction that pushes rbp, or `end` if the method runs without a frame */
	uint64_t end;
};

struct java_entries {
	VECTOR(struct java_entry) sorted;
};

/* Reads them unless that has been done. The interpreter must be complete, as it is once it has run. */
bool java_entries_read(struct java_entries *entries, struct java_reader reader);
void java_entries_deinit(struct java_entries *entries);

/* Returns the entry that has this address, or NULL. */
const struct java_entry *java_entries_find(const struct java_entries *entries, uint64_t address);
