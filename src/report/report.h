/* The output formats of batch mode. */
#pragma once

#include "src/profile/snapshot.h"

struct format {
	const char *name;
	void (*write)(FILE *out, const struct snapshot *snapshot); /* NULL if ptop was built without its library */
	const char *library;
	size_t usual_rows;      /* 0 for all */
	bool for_programs;      /* nothing else may be mixed into it */
	enum calls_shape calls; /* what it needs of stacks */
};

/* The first is the default. A NULL name ends them. */
extern const struct format report_formats[];

MUST_CHECK bool report_find_format(const char *name, const struct format **format, struct error *error);

void report_text(FILE *out, const struct snapshot *snapshot);
void report_json(FILE *out, const struct snapshot *snapshot);
void report_folded(FILE *out, const struct snapshot *snapshot);

/* A line on standard error after "ptop: ". Outside text in it is escaped; line breaks stay. */
void report_message(const char *message);
