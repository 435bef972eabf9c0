/* Run times as local times of day, and how long a process has lived. */
#pragma once

#include "src/report/layout/units.h"

enum time_style {
	TIME_CLOCK,      /* 03:00:20 */
	TIME_DATE,       /* 2026-12-28 */
	TIME_SHORT_DATE, /* Dec28 */
	TIME_FULL,       /* 2026-12-28 03:00:20 +0100 */
	TIME_RFC_3339    /* 2026-12-28T03:00:20.250+01:00 */
};

/* Formats a run time, which may be negative. Gives "" if the profile does not say when it began. */
struct short_text time_of_day(const struct snapshot *snapshot, int64_t time_ns, enum time_style style);

/* Formats a time from microseconds to years: "20.1ms", "3m07s", "12d04h". */
struct short_text units_lifetime(uint64_t ns);
