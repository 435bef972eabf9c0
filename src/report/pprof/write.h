/* The pprof format: writes the archive of a snapshot as a gzipped pprof file. src/file/pprof/ reads such files. */
#pragma once

#include "src/profile/query/snapshot.h"

/* What ptop must be built with to write or read pprof files. For messages. */
#define PPROF_LIBRARIES "Jansson and protobuf-c (libjansson-dev, libprotobuf-c-dev, protobuf-c-compiler)"

void report_write_pprof(FILE *out, const struct snapshot *snapshot);
