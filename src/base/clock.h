/*
 * Reads clocks. Times are nanoseconds of CLOCK_MONOTONIC, the clock that ptop also requests for the kernel's records.
 */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER UINT64_MAX

static inline uint64_t timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_read_ns(clockid_t clock)
{
	struct timespec time = { 0 }; /* the clock of a process goes with it */

	clock_gettime(clock, &time);
	return timespec_ns(time);
}

static inline uint64_t now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

static inline double seconds_of(uint64_t ns)
{
	return (double)ns / (double)SECOND;
}

/* Returns a - b, or 0 if b is greater. */
static inline uint64_t minus_or_zero(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}
