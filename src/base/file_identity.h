/* Identifies a mapped file by its build id or its inode. A path is not enough, as a file can be replaced. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
	MAX_BUILD_ID = 20
};

struct build_id {
	uint8_t bytes[MAX_BUILD_ID]; /* zero past `size` */
	uint32_t size;
};

/* The sizes are not compared, because old versions of perf pad a short build id and do not record its length. */
static inline bool build_id_equals(const struct build_id *a, const struct build_id *b)
{
	return memcmp(a->bytes, b->bytes, MAX_BUILD_ID) == 0;
}

/*
 * The kernel reports either the build id or the device, inode and generation. Unreported members are zero. The struct
 * has no padding, so it can be compared as bytes.
 */
struct file_identity {
	struct build_id build_id;
	uint64_t device, inode, generation;
	/* The mapping's file offset if that distinguishes the libraries within one archive, and otherwise 0. */
	uint64_t offset;
};

/* An executable mapping as the kernel reports it, in a record or in /proc. */
struct mapped_range {
	uint64_t start, end, offset;
	struct file_identity file;
};
