/* A notice tells the user something needed to read a profile correctly. It begins with the remedy, if there is one. */
#pragma once

#include "src/base/vector.h"

/* X(constant, code in JSON), in order of priority. */
#define NOTICE_KINDS(X)                                                                                                \
	X(NOTICE_ANNOTATION, "annotation")                                                                             \
	X(NOTICE_DAMAGED, "damaged")                                                                                   \
	X(NOTICE_GAP, "gap")                                                                                           \
	X(NOTICE_CLOCK, "clock")                                                                                       \
	X(NOTICE_WIDER, "wider-window")                                                                                \
	X(NOTICE_TARGET_EXITED, "target-exited")                                                                       \
	X(NOTICE_LAG, "lag")                                                                                           \
	X(NOTICE_LOST, "lost")                                                                                         \
	X(NOTICE_DROPPED, "dropped")                                                                                   \
	X(NOTICE_TASKS_LOST, "tasks-lost")                                                                             \
	X(NOTICE_THROTTLED, "throttled")                                                                               \
	X(NOTICE_TRACE, "trace")                                                                                       \
	X(NOTICE_UNRELIABLE, "unreliable")                                                                             \
	X(NOTICE_NOT_COUNTED, "not-counted")                                                                           \
	X(NOTICE_BASELINE, "baseline")                                                                                 \
	X(NOTICE_OTHER_VIEW, "other-view")                                                                             \
	X(NOTICE_CPUS_CHANGED, "cpus-changed")                                                                         \
	X(NOTICE_TRUNCATED, "truncated")                                                                               \
	X(NOTICE_RECORDING, "recording")                                                                               \
	X(NOTICE_NOT_ATTACHED, "not-attached")                                                                         \
	X(NOTICE_WAITS, "waits-unplaced")                                                                              \
	X(NOTICE_OWN_PROCESSES, "own-processes")                                                                       \
	X(NOTICE_USER_ONLY, "user-only")                                                                               \
	X(NOTICE_TARGET_MISSING, "target-missing")                                                                     \
	X(NOTICE_EARLIER_CHILDREN, "earlier-children") /* only in profiles of format 1 */                              \
	X(NOTICE_NO_SANDBOX, "no-sandbox")                                                                             \
	X(NOTICE_NO_BPF, "no-bpf")                                                                                     \
	X(NOTICE_IDLE, "idle")                                                                                         \
	X(NOTICE_UNSAMPLED, "unsampled")                                                                               \
	X(NOTICE_RATE_CLAMPED, "rate-clamped")                                                                         \
	X(NOTICE_SOME_CORES, "some-cores")                                                                             \
	X(NOTICE_NO_GUESTS, "no-guests")                                                                               \
	X(NOTICE_TOPDOWN, "topdown")                                                                                   \
	X(NOTICE_SUMMARY, "summary")                                                                                   \
	X(NOTICE_STACKS, "incomplete-stacks")                                                                          \
	X(NOTICE_SKID, "skid")                                                                                         \
	X(NOTICE_RUNTIME, "runtime")                                                                                   \
	X(NOTICE_GIL, "gil")                                                                                           \
	X(NOTICE_NO_LINES, "no-lines")                                                                                 \
	X(NOTICE_NO_SYMBOLS, "no-symbols")                                                                             \
	X(NOTICE_COUNT_ONLY, "count-only")                                                                             \
	X(NOTICE_NO_PMU, "no-pmu")

enum notice_kind {
#define X(constant, code) constant,
	NOTICE_KINDS(X)
#undef X
	NOTICE_KIND_COUNT
};

struct notice {
	enum notice_kind kind;
	char *text; /* may contain untrusted text, not escaped */
};

typedef VECTOR(struct notice) notice_vector;

const char *notice_code(enum notice_kind kind);

/* Adds a notice, keeping the list sorted by kind. */
void notices_add(notice_vector *notices, enum notice_kind kind, const char *format, ...) PRINTF(3, 4);

/*
 * As notices_add, for a text that is put together from a fact and its remedy, in that order. What follows the first
 * sentence is moved to the front, where a narrow screen does not cut it off. What follows a newline stays at the end.
 */
void notices_add_remedy_first(notice_vector *notices, enum notice_kind kind, const char *format, ...) PRINTF(3, 4);

void notices_add_all(notice_vector *notices, const notice_vector *more);
bool notices_have(const notice_vector *notices, enum notice_kind kind);
void notices_deinit(notice_vector *notices);
