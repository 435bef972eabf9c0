/*
 * The interface between a DSO and the implementation of its kind: the operations that a kind provides, and the calls by
 * which it gives a DSO its symbols. Only symbols/ and tests include this. All of it runs on the collector.
 */
#pragma once

#include "symbols/dso/dso_file.h"
#include "symbols/dso/loader.h"
#include "symbols/sym_location.h"

struct dso;
struct dso_pool;

/* Any operation may be NULL. */
struct dso_ops {
	/*
	 * Starts to read the symbols, and must lead to dso_set_symbols. A DSO without this operation is loaded from the
	 * start.
	 */
	void (*load)(struct dso *dso);

	/* Fills in how a worker reads the DSO's file, or the code of `function` if that is not NULL. */
	void (*describe_file)(const struct dso *dso, const struct sym_location *function, struct dso_file *file);

	/* Translates a sample's offset into an offset in the symbol table, for kinds where the two can differ. */
	uint64_t (*table_offset)(const struct dso *dso, uint64_t offset);

	/* These translate between symbol table offsets and code addresses, for kinds that have no segments. */
	uint64_t (*address_of)(const struct dso *dso, uint64_t offset);
	uint64_t (*offset_of)(const struct dso *dso, uint64_t address);

	/* Returns why some of the DSO's code has no name, as a string to free, or NULL for the usual explanation. */
	char *(*explain)(const struct dso *dso);

	/* Whether it is known already that none of the code can be read. */
	bool (*lacks_code)(const struct dso *dso);

	void (*destroy)(void *data);

	bool ids_are_names; /* functions reuse addresses, so a symbol's id is a hash of its name */
	bool is_growing;    /* symbols are added during sampling, and a function may appear several times */
	bool is_saved;      /* the DSO has only the names and lines that it was given; none are read */
};

struct dso_config {
	enum dso_kind kind;
	const struct dso_ops *ops; /* NULL for none */
	void *data;                /* the implementation's own */
	const char *path;          /* is copied */
	struct file_identity identity;
	enum dso_error error;
};

/* Creates a DSO. The pool owns it, and frees it in the first sweep for which it has not been marked. */
struct dso *dso_create(struct dso_pool *pool, const struct dso_config *config);

const struct dso_ops *dso_ops(const struct dso *dso);
void *dso_data(const struct dso *dso);

/* Returns the initial value of a job's first member. The DSO is not freed between loader_submit and loader_finish. */
struct dso_job dso_job_for(struct dso *dso);

/* Returns the identity of the DSO's file, with the mapping and the task through which the file was looked for. */
const struct wanted_file *dso_wanted(const struct dso *dso);

/* Returns the time of the last dso_load. */
uint64_t dso_requested_ns(const struct dso *dso);

/* Puts the DSO into DSO_LOADED. Takes over the table, which replaces any earlier one and may be NULL for none. */
void dso_set_symbols(struct dso *dso, struct symtab *table, enum dso_error error);

/* Adds one symbol to a loaded DSO. Symbols must be added in the order of their starts. */
void dso_add_symbol(struct dso *dso, const struct symbol_source *symbol);
void dso_set_error(struct dso *dso, enum dso_error error);

/*
 * Invalidates the ids that dso_resolve_cached has returned. Call it when the DSO's symbols or lines have changed other
 * than by dso_set_symbols.
 */
void dso_note_renaming(struct dso *dso);

/* Records which file the DSO was read from. A canonical DSO also takes over the open files. */
void dso_set_file(struct dso *dso, struct located_file *file);

/* DSOs with the same id are one to the user. The id starts as a hash of the name. */
void dso_set_id(struct dso *dso, uint64_t id);

/* Makes the DSO use the symbols of another that holds the same code. */
void dso_set_canonical(struct dso *dso, struct dso *canonical);

/* Changes the kind of a DSO that has turned out not to be a file. `name` must outlive the DSO. */
void dso_set_kind(struct dso *dso, enum dso_kind kind, const char *name);
