/* One column of the table of rows or of an annotation: what it shows, and where. */
#pragma once

#include "events/event.h"

enum column_kind {
	COLUMN_SHARE,     /* of the sort event */
	COLUMN_INCLUSIVE, /* the share with all callees */
	COLUMN_BEFORE,    /* the share in the baseline */
	COLUMN_COST,      /* the count of the sort event that is compared with the baseline's */
	COLUMN_DELTA,     /* the change of a figure since the baseline */
	COLUMN_RELATIVE,  /* the change of the cost, in percent */
	COLUMN_BAR,       /* the share as a bar */
	COLUMN_ERROR,     /* the sampling error of the share */
	COLUMN_CPU,       /* time on or off a CPU, in percent of the window */
	COLUMN_WAIT,      /* time blocked or queued, in the same unit */
	COLUMN_TIMING,    /* an enum timing_figure */
	COLUMN_METRIC,
	COLUMN_TOPDOWN, /* the stacked bar of top-down analysis */
	COLUMN_BOTTLENECK,
	COLUMN_LATENCY,      /* of memory accesses */
	COLUMN_LEVELS,       /* the memory levels that served the accesses */
	COLUMN_MISPREDICTED, /* the percentage of mispredicted branches */
	COLUMN_SAMPLES,      /* of the sort event */
	COLUMN_EVENT,        /* an event's rate; in an annotation, the share of the function */
	COLUMN_TREND,        /* a sparkline of the latest slices */
	COLUMN_STATES,       /* when a task ran, was queued or was blocked */
	COLUMN_FIELD,        /* a label of the row, such as the symbol */
};

struct column {
	enum column_kind kind;
	uint32_t index;                  /* of the event, metric or delta in the snapshot's arrays; or the field */
	uint32_t id;                     /* the same as an id that is stable across snapshots, for struct order */
	char title[EVENT_NAME_SIZE + 8]; /* escaped */
	int32_t rank;                    /* when room is short, the column with the highest rank is dropped first */
	int32_t x, width;                /* in terminal cells */
	bool flush_left;
};

enum {
	UNLIMITED_WIDTH = 0 /* in place of a screen's width: keep every column */
};
