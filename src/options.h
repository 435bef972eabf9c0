/* The command line. */
#pragma once

#include <argp.h>

#include "events/event.h"
#include "src/profile/query.h"
#include "src/report/report.h"

struct target_options {
	bool all;
	id_vector cpus; /* empty for all */
	id_vector pids, tids;
	char *user, *cgroup;
	char *const *command; /* NULL for none */
	bool inherit;
};

enum run_mode {
	MODE_PROFILE,
	MODE_HELP,
	MODE_VERSION
};

struct options {
	enum run_mode mode;
	struct target_options target;

	event_vector events;
	struct rate rate;
	bool companions;
	size_t ring_pages;     /* 0 for the default */
	uint64_t memory_bytes; /* 0 for the default */
	bool verbose;

	struct query query; /* as far as the command line alone decides it */
	struct sample_filter samples;
	char *order;
	uint64_t interval_ns;
	bool window_is_interval, has_row_limit;

	bool batch, has_count;
	uint64_t count;
	const struct format *format;
	char *output; /* NULL for standard output */
};

struct option_spec {
	struct argp_option argp; /* `key` is the short option or 0; with no name it is a heading */
	const char *alias;
	bool (*apply)(struct options *options, const char *value, struct error *error);
};

/* The one table of options: the parser, --help and the check of the man page read it. */
extern const struct option_spec option_specs[];
extern const size_t option_spec_count;

/* Needs options_deinit whether or not it succeeds. The options must not move, and point into `argv`. */
MUST_CHECK bool options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_deinit(struct options *options);

void options_write_help(FILE *out);
