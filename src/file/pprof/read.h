/*
 * Reads a pprof file, gzipped or not, into an archive. A file that ptop saved has notes that describe the run. For
 * another program's file, the events and one time slice are derived from the sample types and the duration.
 */
#pragma once

#include "config.h"
#include "src/profile/archive/archive.h"
#include "src/report/pprof/write.h"

enum pprof_parts {
	PPROF_ALL,
	PPROF_NOTES /* only the run's facts, events, metrics and slices */
};

#ifdef HAVE_PPROF
/* Returns a new archive, or NULL on failure. The error gives the reason and does not name the file. */
struct archive *pprof_read(int fd, enum pprof_parts parts, struct error *error);
#else
static inline struct archive *pprof_read(UNUSED int fd, UNUSED enum pprof_parts parts, struct error *error)
{
	error_set(error, ERROR_SYSTEM, "this ptop cannot read profiles. Build it with " PPROF_LIBRARIES);
	return NULL;
}
#endif
