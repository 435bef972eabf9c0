/* Run times as local times of day, and how long a process has lived. */
#pragma once

#include "src/report/layout/units.h"

enum time_style {
	TIME_CLOCK,      /* 03:00:20 */
	TIME_MINUTE,     /* 03:00 */
	TIME_DATE,       /* 2026-12-28 */
	TIME_SHORT_DATE, /* Dec28 */
	TIME_FULL,       /* 2026-12-28 03:00:20 +0100 */
	TIME_RFC_3339    /* 2026-12-28T03:00:20.250+01:00 */
};

/* Formats a run time, which may be negative. Gives "" if the profile does not say when it began. */
struct short_text time_of_day(const struct snapshot *snapshot, int64_t time_ns, enum time_style style);

/* These take times on CLOCK_REALTIME. A range reads "2026-12-28 03:00:00 to 03:10:00". */
struct range_text {
	char text[64];
};
struct short_text calendar_time(uint64_t calendar_ns, enum time_style style);
struct range_text calendar_range(uint64_t from_ns, uint64_t to_ns);

/* For the screen: "Dec28 03:00:00 to 03:10:00", or "Dec14 03:00 to Dec28 03:10". */
struct range_text calendar_short_range(uint64_t from_ns, uint64_t to_ns);

/* Formats a time from microseconds to years: "20.1ms", "3m07s", "12d04h". */
struct short_text units_lifetime(uint64_t ns);
