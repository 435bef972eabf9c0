/* Finds the profile in a file that may be compressed, a tar or zip archive, or both. libarchive is loaded on demand. */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"
#include "src/file/file_type.h"

/*
 * The limit for data that is extracted to memory. A perf.data goes to a temporary file instead, and may fill half of
 * the free space there.
 */
#define MAX_EXTRACTED_BYTES (1024 * MIB)

struct extracted {
	struct file_identification type;
	int fd;          /* the extracted profile, at offset 0; -1 if ptop cannot read its type, or if `is_plain` */
	id_vector parts; /* descriptors of the data.N files of a perf record --threads directory */
	bool is_plain;   /* the input needs no extraction; it may be gzipped, which the pprof reader handles */
	char name[256];  /* of the member in the archive; empty if there is no archive */
};

/*
 * `fd` must be seekable. The error does not name the file. `found` needs extracted_deinit whether or not this succeeds.
 */
MUST_CHECK bool extract_profile(int fd, struct extracted *found, struct error *error);
void extracted_deinit(struct extracted *found);

/*
 * Copies a pipe or a device into a seekable file in memory. Returns its descriptor, or -1 on failure. If the first
 * bytes show that the input holds no profile, only those are copied: the caller then refuses the copy as it would such
 * a file, without waiting for the end of the input.
 */
int extract_copy(int fd, struct error *error);
