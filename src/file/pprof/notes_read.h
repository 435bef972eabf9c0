/*
 * Reads the notes of a profile that ptop saved into an archive. src/report/pprof/notes_write.c writes the notes. They
 * are untrusted: each function here returns false if they are damaged.
 */
#pragma once

#include <jansson.h>

#include "src/profile/archive/archive.h"

/* Fills in the run facts, events, metrics and slices, and the serial numbers of the task labels. */
MUST_CHECK bool pprof_notes_read_run(json_t *notes, struct archive *archive);

/* Adds the kind, load error, stamp and segments to each DSO. The archive must already have its DSOs. */
MUST_CHECK bool pprof_notes_read_dsos(json_t *notes, struct archive *archive);
