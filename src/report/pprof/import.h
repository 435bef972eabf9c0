/* What the parts of the reader of pprof files share. */
#pragma once

#include "src/report/pprof/file.h"
#include "src/report/pprof/format.h"

/* The places that a location comes to, innermost first: one, or one more for each inlined function. */
struct imported_location {
	uint64_t id;
	uint32_t first, count;
};

struct import {
	struct pprof_file file;
	struct archive *archive;
	const char **strings; /* the file's table, kept in the archive */
	json_t *notes;        /* NULL if the file is another program's, or another has changed it */
	struct map locations; /* struct imported_location, with an id of 0 for a sample that has none */

	/* For each event, where a sample has its total, and its number of samples or else -1. */
	struct {
		int32_t total, samples;
	} values[MAX_EVENTS];

	uint64_t negative; /* the events that have values below zero */
	bool is_damaged;   /* stays set, so that it is checked once */
};

static inline const char *import_string(struct import *import, int64_t place)
{
	import->is_damaged |= (uint64_t)place >= import->file.tables->n_string_table;
	return (uint64_t)place < import->file.tables->n_string_table ? import->strings[place] : "";
}

/* DSOs, functions and places. */
void import_code(struct import *import);

/* Task labels, stacks and cells. */
MUST_CHECK bool import_samples(struct import *import, struct error *error);
