/* What a file holds, by its first bytes once it is unpacked. */
#pragma once

#include "src/base/util.h"

#define FILE_TYPE_HEAD_BYTES (64 * KIB)

/* The more likely it is to be what the user is after, the later. */
enum file_type {
	FILE_TYPE_UNKNOWN,
	FILE_TYPE_EMPTY,
	FILE_TYPE_TEXT,
	FILE_TYPE_FOREIGN, /* a profile that ptop does not read */
	FILE_TYPE_FOLDED,
	FILE_TYPE_PPROF,
	FILE_TYPE_PERF
};

struct file_identification {
	enum file_type kind;
	const char *refusal; /* for the three after FILE_TYPE_UNKNOWN: what it is, and what to do; else NULL */
};

struct file_identification file_type_identify(const uint8_t *head, size_t size);
