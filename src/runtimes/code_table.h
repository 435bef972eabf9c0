/*
 * Turns the ids of code in records of frames into functions and lines. A walk describes code when it first meets it,
 * and again every few seconds, so the table forgets whatever has not been described for long. Collector only.
 */
#pragma once

#include "src/runtimes/interpreters.h"

/* The DSO for the functions of all processes that have the same runtime, files and rights. */
struct owned_dso {
	uint64_t owner_id;
	const struct runtime *runtime;
	struct dso *dso;
	uint64_t used_ns;
};

/* It must not move, and must outlive the workers. */
struct code_table {
	const struct interpreters *interpreters;
	struct dso_pool *pool;
	struct map codes;
	size_t bytes;
	VECTOR(struct owned_dso) dsos;
	VECTOR(uint64_t) unqualified; /* the ids of codes whose source no job has been asked to read */
	uint64_t time_ns;             /* of the last descriptions or sweep */
};

void code_table_init(struct code_table *table, const struct interpreters *interpreters, struct dso_pool *pool);
void code_table_deinit(struct code_table *table);

/* Takes records of RUNTIME_RECORD_CODE that follow one another. */
void code_table_add(struct code_table *table, struct cursor records);

enum code_lookup {
	LOOKUP_FOUND,
	LOOKUP_HIDDEN, /* the frame belongs in no stack */
	LOOKUP_PENDING /* a worker has yet to complete the name */
};

/* Finds the function and line of a frame. Unknown code is found too: in the DSO, but in no function. */
enum code_lookup code_table_find(struct code_table *table, const struct interpreter *interpreter,
                                 const struct runtime_frame *frame, bool may_wait, struct dso_offset *found);

/* Returns the location of unknown code or, with a `label`, of a made-up function that has no source. */
struct dso_offset code_table_label(struct code_table *table, const struct interpreter *interpreter, const char *label);

/* Forgets old code, and marks the DSOs that may get more samples. Call it before dso_pool_begin_sweep. */
void code_table_sweep(struct code_table *table);
