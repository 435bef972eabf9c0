/* What the writer and the reader of saved profiles agree on. docs/profiles.md describes it. */
#pragma once

#include <jansson.h>

#include "src/profile/archive/archive.h"
#include "src/report/pprof/pprof.pb-c.h"

/* Raise it for any change that an earlier ptop would misread, and go on reading every earlier one. */
enum {
	SAVED_FORMAT_VERSION = 2
};

/* pprof leaves a comment that starts with # out of its reports. */
#define NOTES_PREFIX "#ptop "

/* Of the sample type that counts an event's samples. */
#define SAMPLES_SUFFIX "_samples"

/* The unit of the label that says by how much uneven periods raise the sum of their squares. */
#define SPREAD_UNIT 1e12

/* X(constant, key, unit). A label with a unit is a number. */
#define PPROF_LABELS(X)                                                                                                \
	X(LABEL_HOST, "host", NULL)                                                                                    \
	X(LABEL_PROCESS, "process", NULL)                                                                              \
	X(LABEL_THREAD, "thread", NULL)                                                                                \
	X(LABEL_CGROUP, "cgroup", NULL)                                                                                \
	X(LABEL_WAIT, "wait", NULL)                                                                                    \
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
	X(LABEL_EVENT, "ptop.event", "id")                                                                             \
	X(LABEL_SAMPLES, "ptop.samples", "count")                                                                      \
	X(LABEL_SUM, "ptop.sum", "count")

enum pprof_label {
#define X(constant, key, unit) constant,
	PPROF_LABELS(X)
#undef X
	LABEL_COUNT
};

static inline const char *pprof_label_key(enum pprof_label label)
{
#define X(constant, key, unit) key,
	static const char *const keys[] = { PPROF_LABELS(X) };
#undef X

	return keys[label];
}

/*
 * The notes refer to mappings, functions and locations by id. This tells whether another tool has renumbered them. It
 * is part of the format, so it does not use hash.h, which may change.
 */
static inline uint64_t pprof_digest(uint64_t digest, const Pprof__Location *location)
{
	const uint64_t words[] = { location->id, location->mapping_id, location->address, location->n_line,
		                   location->n_line ? location->line[0]->function_id : 0 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		digest = (digest ^ words[i]) * UINT64_C(0x100000001b3);
	return digest;
}

/* The names that enums have in the notes, in their order. A NULL ends each list. */
extern const char *const pprof_dso_kinds[];
extern const char *const pprof_dso_errors[];
extern const char *const pprof_vendors[];
extern const char *const pprof_roles[];
extern const char *const pprof_stack_modes[];
extern const char *const pprof_metric_states[];
extern const char *const pprof_sample_attr_kinds[];

/* All of the archive that pprof has no place for. `functions` has the archive's function for each of pprof's. */
json_t *pprof_notes_make(const struct archive *archive, const uint32_t *functions, size_t function_count,
                         uint64_t digest);

/* Fills in the facts, events, metrics and slices, and the task labels' serial numbers. False if the notes are damaged.
 */
MUST_CHECK bool pprof_notes_read_run(json_t *notes, struct archive *archive);

/* Adds to the DSOs, which are there, what the notes say of them. */
MUST_CHECK bool pprof_notes_read_dsos(json_t *notes, struct archive *archive);
