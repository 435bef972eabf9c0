/* The constants that the writer and the reader of saved profiles share. docs/profiles.md describes the format. */
#pragma once

#include "src/profile/archive/archive.h"
#include "src/report/pprof/pprof.pb-c.h"

/* Raise the version for any change that an earlier ptop would misread, and keep reading every earlier version. */
enum {
	SAVED_FORMAT_VERSION = 4
};

/* The start of the comment that holds ptop's notes. pprof leaves a comment that starts with # out of its reports. */
#define NOTES_PREFIX "#ptop "

/* The suffix in the name of the sample type that counts an event's samples. */
#define SAMPLES_SUFFIX "_samples"

/* LABEL_SPREAD says by how many parts in SPREAD_UNIT uneven periods raise the sum of the squared periods. */
#define SPREAD_UNIT 1e12

/* The rates of a recorder's history count so many for each occurrence a second. */
#define RATE_UNITS 1000.0

/* The labels of a sample, as X(constant, key, unit). A label with a unit is a number, and one without is a string. */
#define PPROF_LABELS(X)                                                                                                \
	X(LABEL_HOST, "host", NULL)                                                                                    \
	X(LABEL_PROCESS, "process", NULL)                                                                              \
	X(LABEL_THREAD, "thread", NULL)                                                                                \
	X(LABEL_CGROUP, "cgroup", NULL)                                                                                \
	X(LABEL_WAIT, "wait", NULL)                                                                                    \
	X(LABEL_REASON, "reason", NULL)                                                                                \
	X(LABEL_SYSCALL, "syscall", NULL)                                                                              \
	X(LABEL_ERROR, "error", NULL)                                                                                  \
	X(LABEL_RESOURCE, "resource", NULL)                                                                            \
	X(LABEL_WAKER, "waker", NULL)                                                                                  \
	X(LABEL_WAKER_COMM, "waker_comm", NULL)                                                                        \
	X(LABEL_WAKER_TID, "waker_tid", "id")                                                                          \
	X(LABEL_STACK, "stack", NULL)                                                                                  \
	X(LABEL_DATA, "data", NULL)                                                                                    \
	X(LABEL_OWNER, "data_dso", NULL)                                                                               \
	X(LABEL_LEVEL, "level", NULL)                                                                                  \
	X(LABEL_FROM, "from", NULL)                                                                                    \
	X(LABEL_TO, "to", NULL)                                                                                        \
	X(LABEL_LATENCY, "latency", "cycles")                                                                          \
	X(LABEL_MISPREDICTED, "mispredicted", "count")                                                                 \
	X(LABEL_PID, "pid", "id")                                                                                      \
	X(LABEL_TID, "tid", "id")                                                                                      \
	X(LABEL_CPU, "cpu", "id")                                                                                      \
	X(LABEL_TIME, "time", "nanoseconds")                                                                           \
	X(LABEL_TASK, "ptop.actor", "id")                                                                              \
	X(LABEL_BELOW, "ptop.below", "count")                                                                          \
	X(LABEL_COARSE, "ptop.coarse", "count")                                                                        \
	X(LABEL_SPREAD, "ptop.spread", "count")                                                                        \
	X(LABEL_ROLE, "ptop.role", "id")                                                                               \
	X(LABEL_DSO, "ptop.dso", "count")                                                                              \
	X(LABEL_CPU_APART, "ptop.cpu", "count")                                                                        \
	X(LABEL_EVENT, "ptop.event", "id")                                                                             \
	X(LABEL_SAMPLES, "ptop.samples", "count")                                                                      \
	X(LABEL_SUM, "ptop.sum", "count")                                                                              \
	X(LABEL_LONGEST, "ptop.longest", "nanoseconds")

enum pprof_label {
#define X(constant, key, unit) constant,
	PPROF_LABELS(X)
#undef X
	LABEL_COUNT
};

/* The labels from LABEL_SYSCALL on have the texts from TEXT_SYSCALL on, in the same order. */
static inline enum pprof_label pprof_label_of_text(enum attr_text text)
{
	_Static_assert(LABEL_WAKER_COMM - LABEL_SYSCALL == TEXT_COUNT - 1 - TEXT_SYSCALL, "each text has a label");
	return (enum pprof_label)(LABEL_SYSCALL + text - TEXT_SYSCALL);
}

static inline const char *pprof_label_key(enum pprof_label label)
{
#define X(constant, key, unit) key,
	static const char *const keys[] = { PPROF_LABELS(X) };
#undef X

	return keys[label];
}

/*
 * Adds a location to a running digest. The notes refer to mappings, functions and locations by id, and the digest shows
 * whether another tool has renumbered those. It is part of the format, so it does not use hash.h, which may change.
 */
static inline uint64_t pprof_digest(uint64_t digest, const Pprof__Location *location)
{
	const uint64_t words[] = { location->id, location->mapping_id, location->address, location->n_line,
		                   location->n_line ? location->line[0]->function_id : 0 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		digest = (digest ^ words[i]) * UINT64_C(0x100000001b3);
	return digest;
}

/* The names of enum values in the notes, indexed by value. NULL ends each list. */
extern const char *const pprof_dso_kinds[];
extern const char *const pprof_dso_errors[];
extern const char *const pprof_vendors[];
extern const char *const pprof_roles[];
extern const char *const pprof_mark_kinds[];
extern const char *const pprof_stack_modes[];
extern const char *const pprof_metric_states[];
extern const char *const pprof_sample_attr_kinds[];
