/*
 * Builds the notes of a saved profile: a JSON object with everything in an archive that pprof has no field for. The
 * notes are stored as one comment of the pprof file.
 */
#pragma once

#include <jansson.h>

#include "src/profile/archive/archive.h"

/*
 * Returns a new reference. `functions` has, for each pprof function in the order of their ids, its index among the
 * archive's functions. `digest` is the pprof_digest of all locations.
 */
json_t *pprof_notes_create(const struct archive *archive, const uint32_t *functions, size_t function_count,
                           uint64_t digest);
