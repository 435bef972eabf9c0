/*
 * What a sample says beside its task and its code: what its thread waited for, which data it touched, or which
 * branch it took. Each distinct set of these attributes is kept once, and a cell has its number.
 */
#pragma once

#include "events/record/data_src.h"
#include "src/base/map.h"
#include "src/base/vector.h"
#include "src/profile/tasks/wait_kinds.h"

/* The first numbers are the kinds of wait, with no other attribute. They are never freed. */
#define NO_SAMPLE_ATTR ((uint32_t)WAIT_NONE)

struct sample_attr {
	enum wait_kind wait;
	struct mem_branch_info hardware;

	/* The data and the DSO that it is a variable of, or empty; or where a branch comes from and goes to. */
	const char *name, *other;
};

struct interned_attr {
	struct sample_attr attr;
	char *names;       /* the memory of its two names; NULL for a plain wait, and if the number is free */
	uint64_t names_id; /* the same for the same two names */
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

/* It copies the names. Without data or a branch they do not count, and may be NULL. */
uint32_t sample_attrs_intern(struct sample_attrs *attrs, struct sample_attr attr);

/* The one that stands for all of its kind, with its names given up to save memory. */
uint32_t sample_attrs_fold(struct sample_attrs *attrs, uint32_t number);

/* Whether it has data or a branch. */
static inline bool sample_attr_has_names(uint32_t number)
{
	return number >= WAIT_KIND_COUNT;
}

/* Valid until the next is added. */
static inline const struct sample_attr *sample_attr_at(const struct sample_attrs *attrs, uint32_t number)
{
	return &attrs->all.items[number].attr;
}

/* Keeps it through the next sweep. */
static inline void sample_attrs_mark(struct sample_attrs *attrs, uint32_t number)
{
	attrs->all.items[number].is_marked = true;
}

/* Frees those that are not marked, and clears the marks. */
void sample_attrs_sweep(struct sample_attrs *attrs);
