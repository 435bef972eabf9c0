/*
 * Sample attributes are what a sample says besides its task and its code: what its thread waited for, which data it
 * touched, or which branch it took. Each distinct set of attributes is interned, and a cell holds the set's number.
 */
#pragma once

#include "events/record/data_src.h"
#include "src/base/map.h"
#include "src/base/vector.h"
#include "src/profile/tasks/wait_kinds.h"

/* Numbers below WAIT_KIND_COUNT are the plain kinds of wait, with no other attribute. They are never freed. */
#define NO_SAMPLE_ATTR ((uint32_t)WAIT_NONE)

struct sample_attr {
	enum wait_kind wait;
	struct mem_branch_info hardware;

	/* For data: the variable and its DSO, or the memory region and "". For a branch: its source and its target. */
	const char *name, *other;
};

struct interned_attr {
	struct sample_attr attr;
	char *names;       /* storage for both names; NULL for a plain wait or an unused number */
	uint64_t names_id; /* a hash of both names */
	bool is_marked;
};

struct sample_attrs {
	VECTOR(struct interned_attr) all;
	VECTOR(uint32_t) unused;
	struct map numbers;
	size_t bytes;
};

void sample_attrs_init(struct sample_attrs *attrs);
void sample_attrs_deinit(struct sample_attrs *attrs);

/* Returns the set's number, and copies the names. Without data or a branch, the names are ignored and may be NULL. */
uint32_t sample_attrs_intern(struct sample_attrs *attrs, struct sample_attr attr);

/* Returns the number of the set that replaces `number` when its names are dropped to save memory. */
uint32_t sample_attrs_fold(struct sample_attrs *attrs, uint32_t number);

/* Returns whether the set describes a data access or a branch. */
static inline bool sample_attr_has_names(uint32_t number)
{
	return number >= WAIT_KIND_COUNT;
}

/* The pointer is valid until the next set is interned. */
static inline const struct sample_attr *sample_attr_at(const struct sample_attrs *attrs, uint32_t number)
{
	return &attrs->all.items[number].attr;
}

/* Keeps the set through the next sweep. */
static inline void sample_attrs_mark(struct sample_attrs *attrs, uint32_t number)
{
	attrs->all.items[number].is_marked = true;
}

/* Frees the sets that are not marked, and clears the marks. */
void sample_attrs_sweep(struct sample_attrs *attrs);
