/* The pprof format: writes the archive of a snapshot as a gzipped pprof file. src/file/pprof/ reads such files. */
#pragma once

#include "config.h"
#include "src/profile/query/snapshot.h"

/* What ptop must be built with to write or read pprof files. For messages. */
#define PPROF_LIBRARIES "Jansson and protobuf-c (libjansson-dev, libprotobuf-c-dev, protobuf-c-compiler)"

void report_write_pprof(FILE *out, const struct snapshot *snapshot);

#ifdef HAVE_PPROF
void pprof_write_archive(FILE *out, const struct archive *archive);
#else
static inline void pprof_write_archive(UNUSED FILE *out, UNUSED const struct archive *archive)
{
}
#endif
