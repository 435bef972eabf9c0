/* Building blocks for workloads whose true profile is known by construction. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline))
#endif

/* A chain of dependent multiplies: its time follows n, whatever the code's alignment. */
#define SPIN(n)                                                                                                        \
	for (unsigned long i_ = 0, x_ = 1; i_ < (n); i_++) {                                                           \
		x_ *= x_ + 3;                                                                                          \
		__asm__ volatile("" : "+r"(x_));                                                                       \
	}

static inline double cpu_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* By the thread's own CPU time, so that a busy machine changes no share. */
#define FOR_CPU_SECONDS(seconds) for (const double end_ = cpu_seconds() + (seconds); cpu_seconds() < end_;)

/* From 8 to 23, by lot. Rounds of one length can fall into step with the samples, which then give any shares. */
static inline unsigned long round_length(void)
{
	static unsigned long long state;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return 8 + (unsigned long)(state >> 60);
}

#define BURN(seconds)                                                                                                  \
	FOR_CPU_SECONDS(seconds)                                                                                       \
	SPIN(200003)

/* Tells a test that waits for it that the workload is set up. */
static inline void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}
