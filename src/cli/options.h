/* The command line, over the defaults of the configuration file. */
#pragma once

#include <argp.h>

#include "src/cli/config_file.h"
#include "src/profile/metrics/metrics.h"
#include "src/profile/query/query.h"
#include "src/report/report.h"
#include "symbols/search.h"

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
	MODE_LIST,
	MODE_HELP,
	MODE_VERSION
};

struct options {
	enum run_mode mode;
	struct target_options target;

	const struct pmus *pmus;
	event_vector events;
	metric_vector metrics; /* all that are known */
	char *list_pattern;    /* NULL for none */
	struct rate rate;
	struct call_graph stacks;
	bool off_cpu;
	uint64_t branch_filter; /* 0 for no branches */
	bool companions;
	size_t ring_pages;     /* 0 for the default */
	uint64_t memory_bytes; /* 0 for the default */
	bool verbose;

	struct query query; /* as far as the command line alone decides it */
	struct sample_filter samples;
	struct search_paths search;
	char *order, *annotate;
	char *input, *baseline; /* files, or NULL */
	uint64_t interval_ns;
	bool has_format;
	bool has_window, window_is_interval, has_row_limit;
	uint32_t given; /* a mask of the settings that the command line has */

	bool batch, has_count;
	uint64_t count;
	const struct output_format *format;
	char *output; /* NULL for standard output */

	struct config_file config;
	uint32_t events_line, metrics_line, order_line; /* of that file, if it is where they come from */
	string_vector unused_names;                     /* of its events, if the command line has others */
};

/* What an option decides. Where the command line decides it, the configuration file does not. */
enum setting {
	SETTING_NONE, /* the option is not for the file */
	SETTING_EVENTS,
	SETTING_METRICS,
	SETTING_COMPANIONS,
	SETTING_RATE,
	SETTING_RINGS,
	SETTING_STACKS,
	SETTING_OFF_CPU,
	SETTING_BRANCHES,
	SETTING_CHILDREN,
	SETTING_INLINE,
	SETTING_KEYS,
	SETTING_ORDER,
	SETTING_INTERVAL,
	SETTING_WINDOW,
	SETTING_HIDDEN_CODE,
	SETTING_ROW_LIMIT,
	SETTING_PERCENT_LIMIT,
	SETTING_MEMORY,
	SETTING_SYMFS,
	SETTING_VMLINUX,
	SETTING_SOURCE_DIRS,
	SETTING_SYNTAX
};

struct option_spec {
	struct argp_option argp; /* `key` is the short option or 0; with no name it is a heading */
	const char *alias;
	bool (*apply)(struct options *options, const char *value, struct error *error);
	enum setting setting;
};

/* The one table of options: the parser, --help and the check of the man page read it. */
extern const struct option_spec option_specs[];
extern const size_t option_spec_count;

/* The options must not move, and `pmus` must outlive them. */
void options_init(struct options *options, const struct pmus *pmus);

/* The options point into `argv`. */
MUST_CHECK bool options_parse(struct options *options, int argc, char **argv, struct error *error);

/* Fails for options that contradict each other. */
MUST_CHECK bool options_check_together(const struct options *options, struct error *error);

void options_deinit(struct options *options);

size_t options_memory_budget(const struct options *options);
size_t options_usual_memory(size_t cpus);

void options_write_help(FILE *out);
