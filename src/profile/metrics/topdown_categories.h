/* The table of the categories of top-down analysis: their metrics, what they mean, and what helps against them. */
#pragma once

#include "events/topdown_models.h"

enum {
	MAX_TOPDOWN_LEVEL = 2
};

struct topdown_info {
	const char *name, *title; /* of its metric */
	const char *word;         /* for a row whose bottleneck it is */
	enum topdown_category parent;
	const char *help, *meaning, *advice;
};

extern const struct topdown_info topdown_infos[TOPDOWN_CATEGORIES];

/* Returns the category whose metric has the first `length` bytes of `name` as its name, or TOPDOWN_CATEGORIES. */
enum topdown_category topdown_category_find(const char *name, size_t length);

static inline uint32_t topdown_level_of(enum topdown_category category)
{
	return category < TOPDOWN_FIRST_OF_LEVEL_2 ? 1 : 2;
}

/* Returns the first of the two parts of a category of level 1. The second follows it. TOPDOWN_SMT has none. */
static inline enum topdown_category topdown_first_part(enum topdown_category category)
{
	return TOPDOWN_FIRST_OF_LEVEL_2 + 2 * (category - TOPDOWN_RETIRING);
}

/* The names under which --metric and the picker offer all categories of a level, by level. The first is NULL. */
extern const char *const topdown_level_names[MAX_TOPDOWN_LEVEL + 1];

/* Returns the level of such a name, or 0. */
uint32_t topdown_level_find(const char *name);
