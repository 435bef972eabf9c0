/* The output formats of batch mode. */
#pragma once

#include "src/profile/query/snapshot.h"

struct output_format {
	const char *name;
	void (*write)(FILE *out, const struct snapshot *snapshot); /* NULL if ptop was built without its library */
	const char *library;
	size_t usual_rows;      /* 0 for all */
	bool for_programs;      /* nothing else may be mixed into it */
	enum calls_shape calls; /* what it needs of stacks */
	bool wants_archive;
	bool has_no_notices;    /* so they go to standard error */
	bool is_one_snapshot;   /* a file of it has no room for another */
	bool is_private;        /* it has command lines and kernel addresses, so its files are for their owner alone */
	const char *endings[3]; /* of the names of files that choose it */
};

/* Call before any thread starts. */
void report_set_up(void);

/* The first is the default. A NULL name ends them. */
extern const struct output_format report_formats[];

MUST_CHECK bool report_find_format(const char *name, const struct output_format **format, struct error *error);

/* The format that a file's name chooses, in any letter case, and where its ending starts. NULL if there is none. */
const struct output_format *report_format_of_name(const char *name, size_t *stem_length);

/* What is for programs is in UTF-8, whatever the user's locale is. */
void report_write(const struct output_format *format, FILE *out, const struct snapshot *snapshot);

void report_text(FILE *out, const struct snapshot *snapshot);
void report_json(FILE *out, const struct snapshot *snapshot);
void report_csv(FILE *out, const struct snapshot *snapshot); /* with the header if the query's serial is 0 */
void report_folded(FILE *out, const struct snapshot *snapshot);
void report_pprof(FILE *out, const struct snapshot *snapshot);
void report_svg(FILE *out, const struct snapshot *snapshot);

/* NULL if it cannot be read. The error then says only why. */
struct archive *report_read_pprof(int fd, struct error *error);
struct archive *report_read_folded(FILE *in, struct error *error);

/* Whether most lines of a file's start are folded stacks. `is_cut` says that the file goes on. */
bool report_is_folded(const char *text, bool is_cut);

/* Those that bear on its figures, on standard error. */
void report_notices(const struct snapshot *snapshot);

/* A line on standard error after "ptop: ". Outside text in it is escaped; line breaks stay. */
void report_message(const char *message);
