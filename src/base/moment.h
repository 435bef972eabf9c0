/* Parses a date and a time of day, as users type them. Times are nanoseconds of CLOCK_REALTIME. */
#pragma once

#include "src/base/error.h"

/*
 * Takes 03:00, 03:00:20, "yesterday 03:00", 2026-12-28, "2026-12-28 03:00", RFC 3339, -10m and now. Times are local
 * unless they have an offset. One without a date is the latest that has passed or, if `after_ns` is not 0, the first
 * after that.
 */
MUST_CHECK bool moment_parse(const char *text, uint64_t now, uint64_t after_ns, uint64_t *time_ns, struct error *error);

/* Returns by how many seconds local time is ahead of UTC. */
int64_t moment_utc_offset(uint64_t time_ns);
