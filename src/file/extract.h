/* Finds the profile in a file that may be compressed, an archive, or both. libarchive is loaded for it. */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"
#include "src/file/file_type.h"

/* The most that is kept in memory. A recording goes to a temporary file, and may fill half of what is free there. */
#define MAX_EXTRACTED_BYTES (1024 * MIB)

struct extracted {
	struct file_identification facts;
	int fd;          /* at its start; -1 for a kind that cannot be read, and if `is_plain` */
	id_vector parts; /* descriptors of the other files of perf's directory */
	bool is_plain;   /* there was nothing to unpack but, at most, the gzip of a pprof file */
	char name[256];  /* in the archive */
};

/* `fd` can seek. The error says only what is wrong. `found` needs extracted_deinit in any case. */
MUST_CHECK bool extract_profile(int fd, struct extracted *found, struct error *error);
void extracted_deinit(struct extracted *found);

/* A copy that can seek, of a pipe or a device; -1 on failure. */
int extract_copy(int fd, struct error *error);
