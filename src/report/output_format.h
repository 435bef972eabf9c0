/*
 * The table of the output formats of batch mode (--format). Each row names the function that writes a snapshot, in
 * format/ or pprof/, and says what the snapshot must contain for that function.
 */
#pragma once

#include "src/profile/query/snapshot.h"

struct output_format {
	const char *name;
	void (*write)(FILE *out, const struct snapshot *snapshot); /* NULL if ptop was built without `library` */
	const char *library;
	size_t default_rows;      /* the row limit without -E; 0 for all rows */
	bool is_machine_readable; /* the output is always UTF-8, and the workload's must not be mixed into it */
	enum calls_shape calls;   /* the form in which `write` needs the call stacks */
	bool wants_archive;       /* `write` needs snapshot->archive */
	bool has_no_notices;      /* the format has no room for notices, so they go to standard error */
	bool is_one_snapshot;     /* a file holds only one snapshot */
	bool is_private;          /* files hold command lines and kernel addresses, so only their owner may read them */
	const char *suffixes[3];  /* an -o file name with one of these selects the format */
};

/* The first row is the default format. A row with a NULL name ends the table. */
extern const struct output_format output_formats[];

/* Configures the libraries that the formats use. Call it before any thread starts. */
void output_formats_set_up(void);

/* Looks a format up by name, in any letter case. Fails also if ptop was built without the format's library. */
MUST_CHECK bool output_format_find(const char *name, const struct output_format **format, struct error *error);

/*
 * Returns the format that the suffix of `path` selects, in any letter case, or NULL. Sets `stem_length` to the length
 * of the path without that suffix.
 */
const struct output_format *output_format_of_path(const char *path, size_t *stem_length);

/* Writes a snapshot. A machine-readable format is written in UTF-8, whatever the user's locale is. */
void output_format_write(const struct output_format *format, FILE *out, const struct snapshot *snapshot);
