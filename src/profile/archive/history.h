/*
 * What a recorder keeps for the timeline, beside the slices: how high each event's rate was in each interval, and why
 * there are gaps. It outlasts the merging of slices, so that a short spike stays in sight. Times are on CLOCK_REALTIME.
 */
#pragma once

#include "events/reader/histogram.h"
#include "src/base/vector.h"

enum {
	MAX_PEAKS = 8640, /* of one event in a file, apart from gaps: a day at the default interval */
	MAX_MARKS = 256
};

struct peak {
	struct span span;
	float rate; /* the count a second, in the busiest interval of the span */
	uint8_t event;
	bool has_losses;
};

enum mark_kind {
	MARK_RESTART, /* the recorder did not run */
	MARK_REBOOT,
	MARK_SUSPEND,
	MARK_CLOCK /* it was set from one time to the other, which may be earlier */
};

struct mark {
	enum mark_kind kind;
	uint64_t from_ns, to_ns;
};

typedef VECTOR(struct mark) mark_vector;

/* A zeroed history is empty. */
struct history {
	VECTOR(struct peak) peaks;
	mark_vector marks;
};

void history_deinit(struct history *history);

/* Appends another history. `events` has the new id for each of its events, or MAX_EVENTS to leave that one out. */
void history_append(struct history *history, const struct history *more, const uint8_t events[MAX_EVENTS]);

/* Merges neighbouring peaks and drops the oldest marks, as far as the limits demand. */
void history_limit(struct history *history);
