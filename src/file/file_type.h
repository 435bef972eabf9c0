/* Identifies the format of an input file from its first bytes, after any decompression. */
#pragma once

#include "src/base/util.h"

#define FILE_TYPE_HEAD_BYTES (64 * KIB)

/* In rising order of preference: of the members of an archive, the one with the highest type is opened. */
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
	const char *refusal; /* for an empty, text or foreign file: what it is and what to do; else NULL */
};

/* `head` has the first FILE_TYPE_HEAD_BYTES of the file, or all of a shorter file. */
struct file_identification file_type_identify(const uint8_t *head, size_t size);

/*
 * Returns false if a file's first bytes show that it is neither a format that ptop reads, nor compressed, nor an
 * archive.
 */
bool file_type_may_hold_profile(const uint8_t head[FILE_TYPE_HEAD_BYTES]);
