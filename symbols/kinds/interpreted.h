/*
 * The DSO of the functions that interpreters run, such as [python]. Functions are added as they are sampled, and their
 * offsets are source lines (symbols/sym_location.h). All such DSOs of one name have the same id, and a function's id is
 * made from its name, file and first line, so a function is one row in whichever DSO it is. Collector only.
 */
#pragma once

#include "symbols/dso/dso.h"

enum {
	MAX_SOURCE_LINE = 1 << 24
};

struct source_function {
	const char *name;
	const char *file;               /* NULL for none */
	uint32_t first_line, last_line; /* 1 <= first_line <= last_line <= MAX_SOURCE_LINE */
};

/* The process through which source files are opened. */
struct source_owner {
	int32_t pid;
	struct access access;
	uint64_t started_ns; /* in real time; a source file that is newer may not be the one that ran */
};

struct dso *interpreted_create(struct dso_pool *pool, const char *name);

void interpreted_set_owner(struct dso *dso, const struct source_owner *owner);

/* Returns the offset at which the function starts, and adds the function if it is new. */
uint64_t interpreted_add(struct dso *dso, const struct source_function *function);

/* Whether new functions should go into a new DSO, so that the sweep can prune this one. */
bool interpreted_is_full(const struct dso *dso);

/* Frees what only interpreted_add needs. It must not be called afterwards. */
void interpreted_close(struct dso *dso);
