/* What tells one mapped file from another. A path never does. */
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

/* An old perf pads a short id, and does not say how long it was. */
static inline bool build_id_equals(const struct build_id *a, const struct build_id *b)
{
	return memcmp(a->bytes, b->bytes, MAX_BUILD_ID) == 0;
}

/* The kernel gives either the build id or the rest; what it does not give is zero. There is no padding. */
struct file_identity {
	struct build_id build_id;
	uint64_t device, inode, generation;
	uint64_t offset; /* of a mapping, where ptop tells apart the libraries within one archive; else 0 */
};

/* An executable mapping as the kernel reports it, in a record or in /proc. */
struct mapped_range {
	uint64_t start, end, offset;
	struct file_identity file;
};
