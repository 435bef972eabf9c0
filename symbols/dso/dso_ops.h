/*
 * What the implementation of a kind of DSO provides, and the calls by which it gives a DSO its symbols. Only
 * symbols/kinds/ and the download of debug files need this. All of it runs on the collector.
 */
#pragma once

#include "symbols/dso/dso_file.h"
#include "symbols/dso/loader.h"
#include "symbols/sym_location.h"

struct dso;
struct dso_pool;

/* Any operation may be NULL. */
struct dso_ops {
	/* Starts to read the symbols. Without it, a DSO counts as loaded at once. */
	void (*load)(struct dso *dso);

	/* Says how a worker gets at the DSO's file, or at the code of `function` if that is not NULL. */
	void (*describe_file)(const struct dso *dso, const struct sym_location *function, struct dso_file *file);

	/* The offset in the symbol table for one that a sample has, where the two can differ. */
	uint64_t (*table_offset)(const struct dso *dso, uint64_t offset);

	/* Between offsets in the symbol table and the addresses of the code, where its segments do not tell. */
	uint64_t (*address_of)(const struct dso *dso, uint64_t offset);
	uint64_t (*offset_of)(const struct dso *dso, uint64_t address);

	/* Why some of its code has no name, to free. Returns NULL to leave that to the usual explanation. */
	char *(*explain)(const struct dso *dso);

	void (*destroy)(void *data);

	bool ids_are_names; /* its functions take each other's addresses, so each goes by its name */
	bool is_growing;    /* symbols are added while it is sampled, and a function may be there several times */
	bool is_saved;      /* it has no names or lines but those that it was given */
};

struct dso_config {
	enum dso_kind kind;
	const struct dso_ops *ops; /* NULL for none */
	void *data;                /* the implementation's own */
	const char *path;          /* is copied */
	struct file_identity identity;
	enum dso_error error;
};

/* The pool owns it, and frees it in the first sweep for which it has not been marked. */
struct dso *dso_create(struct dso_pool *pool, const struct dso_config *config);

const struct dso_ops *dso_ops(const struct dso *dso);
void *dso_data(const struct dso *dso);

/* The start of a job for the DSO, which is not freed until that has finished. */
struct dso_job dso_job_for(struct dso *dso);

/* What it was loaded for: its identity, and the mapping and the task that its file was looked for through. */
const struct wanted_file *dso_wanted(const struct dso *dso);

/* When its symbols were last asked for. */
uint64_t dso_requested_ns(const struct dso *dso);

/* Ends the loading. Takes over the table, which replaces any earlier one and may be NULL for none. */
void dso_set_symbols(struct dso *dso, struct symtab *table, enum dso_error error);

/* For a growing DSO. Symbols must be added in the order of their starts. */
void dso_add_symbol(struct dso *dso, const struct symbol_source *symbol);
void dso_set_error(struct dso *dso, enum dso_error error);

/* Call when its symbols or lines have changed in any other way than by dso_set_symbols. */
void dso_note_renaming(struct dso *dso);

/* Remembers which file it has. If it is canonical, it takes over the descriptors. */
void dso_set_file(struct dso *dso, struct located_file *file);

/* DSOs with the same id are one to the user. The id starts as a hash of the name. */
void dso_set_id(struct dso *dso, uint64_t id);

/* Has it use the symbols of a DSO that holds the same code. */
void dso_set_canonical(struct dso *dso, struct dso *canonical);

/* For what has turned out to be no file. `name` must outlive it. */
void dso_set_kind(struct dso *dso, enum dso_kind kind, const char *name);
