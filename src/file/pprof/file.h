/*
 * Reads a pprof file, gzipped or not, into memory within fixed limits. The tables are decoded. The samples, which are
 * most of a file, stay encoded until each is needed.
 */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"
#include "src/report/pprof/pprof.pb-c.h"

enum {
	MAX_PPROF_ITEMS = 16000000
};

struct pprof_file {
	Pprof__Profile *tables;
	byte_vector samples; /* encoded Sample messages, each after its length as a uint32_t */
	ProtobufCAllocator allocator;
	size_t allocated;
};

/*
 * The struct must not move, and needs pprof_file_deinit whether or not this succeeds. The error does not name the file.
 */
MUST_CHECK bool pprof_file_read(struct pprof_file *file, int fd, struct error *error);
void pprof_file_deinit(struct pprof_file *file);
