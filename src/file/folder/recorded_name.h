/*
 * The name of a file that a recorder has written, as in 20261228T030000.000Z_60000ms_9f3a1c2e_1234-1239.pb.gz: its
 * start, its length, the id of its recorder, and the serial numbers of its first and last interval. A file has all that
 * is in the files whose numbers lie within its own, whatever the clock has done.
 */
#pragma once

#include "events/reader/histogram.h"

/* The file that has the recorder's id, and that the running recorder has locked. */
#define RECORDER_LOCK_NAME "ptop.lock"

enum {
	RECORDED_NAME_SIZE = 112
};

struct recorded_name {
	struct span span; /* on CLOCK_REALTIME; the name has whole milliseconds */
	uint64_t recorder;
	uint64_t first, last;
};

void recorded_name_format(const struct recorded_name *name, char text[RECORDED_NAME_SIZE]);

/* Takes only what recorded_name_format gives. */
MUST_CHECK bool recorded_name_parse(const char *text, struct recorded_name *name);
