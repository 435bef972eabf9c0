/* What a file holds, by its first bytes once it is unpacked. */
#pragma once

#include "src/base/util.h"

#define INPUT_HEAD_BYTES (64 * KIB)

/* The more likely it is to be what the user is after, the later. */
enum input_kind {
	INPUT_UNKNOWN,
	INPUT_EMPTY,
	INPUT_TEXT,
	INPUT_FOREIGN, /* a profile that ptop does not read */
	INPUT_FOLDED,
	INPUT_PPROF,
	INPUT_PERF
};

struct input_facts {
	enum input_kind kind;
	const char *refusal; /* for the three after INPUT_UNKNOWN: what it is, and what to do; else NULL */
};

struct input_facts input_identify(const uint8_t *head, size_t size);
