/*
 * The options of a run, as plain data. option_table.c has the function that stores each option, and command_line.c
 * applies the configuration file and the arguments. After that the options are read-only.
 */
#pragma once

#include "src/cli/config_file.h"
#include "src/profile/metrics/metrics.h"
#include "src/profile/query/query.h"
#include "src/report/output_format.h"
#include "symbols/search.h"

struct target_options {
	bool all;
	id_vector cpus; /* empty for all */
	id_vector pids, tids;
	string_vector names; /* of processes, from -p */
	char *user, *cgroup;
	char *const *command; /* NULL for none */
	bool command_is_bare; /* no "--" precedes the command, so the word may have been meant as something else */
	bool inherit;
};

static inline bool target_options_have_tasks(const struct target_options *target)
{
	return target->pids.count || target->tids.count || target->names.count;
}

#define DEFAULT_KEEP_NS (SECOND * 86400 * 14)
#define DEFAULT_KEEP_BYTES (1024 * MIB)

struct record_options {
	char *folder; /* NULL without --record */
	uint64_t keep_ns, keep_bytes;
	bool has_keep;
	char *push_url, *push_auth; /* or NULL */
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
	metric_vector metrics; /* the built-in metrics and the user's own */
	char *list_pattern;    /* NULL for none */
	struct rate rate;
	struct call_graph stacks;
	uint32_t computed;      /* the events to add, as a mask of enum computed_event */
	uint64_t branch_filter; /* 0 for no branches */
	char *addr_filter;      /* NULL for none */
	uint32_t topdown_level; /* 0 for no top-down analysis */
	bool runtimes;          /* false with --no-runtimes */
	bool companions;        /* false with --no-metrics */
	size_t ring_pages;      /* 0 for the default */
	uint64_t memory_bytes;  /* 0 for the default */
	bool verbose;

	struct query query; /* the parts of the first query that the options alone decide */
	struct sample_filter samples;
	struct search_paths search;
	char *order, *annotate;
	string_vector inputs; /* the paths of -i */
	char *baseline;       /* or NULL */
	char *from, *to;      /* as given, or NULL */
	struct span range;    /* those on CLOCK_REALTIME; from 0 and to NEVER by default */
	struct record_options record;
	uint64_t interval_ns;
	bool has_format;
	bool has_window, window_is_interval, has_row_limit;
	uint32_t given; /* BIT(setting) for each setting that the command line has */

	bool has_fail_if;
	double fail_if_percent;

	bool batch, has_count;
	uint64_t count; /* of snapshots (-n); 0 for no limit */
	const struct output_format *format;
	char *output; /* NULL for standard output */

	struct config_file config;
	uint32_t events_line, metrics_line, order_line; /* the lines of `config` that set these, or 0 */
	string_vector overridden_events;                /* the names of the events in `config` that -e overrides */
};

/*
 * What an option sets. If the command line has any option of a setting, the configuration file's options of that
 * setting are ignored.
 */
enum setting {
	SETTING_NONE, /* the option is not allowed in the configuration file */
	SETTING_EVENTS,
	SETTING_METRICS,
	SETTING_COMPANIONS,
	SETTING_TOPDOWN,
	SETTING_RUNTIMES,
	SETTING_RATE,
	SETTING_RINGS,
	SETTING_STACKS,
	SETTING_OFF_CPU,
	SETTING_WALL,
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

/* Sets the defaults. The options must not move, and `pmus` must outlive them. */
void options_init(struct options *options, const struct pmus *pmus);

static inline bool options_have_range(const struct options *options)
{
	return options->from || options->to;
}

/* Fails for options that contradict each other. */
MUST_CHECK bool options_check_together(const struct options *options, struct error *error);

void options_deinit(struct options *options);

/* Returns the bytes that --memory allows, or the default for this machine. */
size_t options_memory_budget(const struct options *options);
size_t options_default_memory(size_t cpus);
