#include "src/cli/option_table.h"

#include <inttypes.h>
#include <strings.h>
#include <sys/stat.h>

#include "events/parse/branch_filter.h"
#include "events/parse/grammar.h"
#include "events/parse/tracepoints.h"
#include "events/record/raw_stack.h"
#include "src/base/cpus.h"
#include "src/base/quantity.h"
#include "src/base/text.h"
#include "src/cli/ids.h"
#include "src/cli/record_options.h"
#include "src/profile/query/pattern.h"
#include "src/report/output_format.h"
#include "symbols/annotate/listing.h"

#define MIN_TIME_NS (10 * MILLISECOND)
#define MAX_TIME_NS (10000000 * SECOND)
#define MAX_RISE_PERCENT 1e9
#define MAX_RING_BYTES (1024 * MIB)
#define MIN_MEMORY_BYTES MIB

/* OPTION starts the definition of an option's function. SWITCH defines one for an option without a value. */
#define OPTION(function) static bool function(struct options *options, const char *value, struct error *error)

#define SWITCH(function, statement)                                                                                    \
	OPTION(function)                                                                                               \
	{                                                                                                              \
		(void)value;                                                                                           \
		(void)error;                                                                                           \
		statement;                                                                                             \
		return true;                                                                                           \
	}

SWITCH(set_all, options->target.all = true)
SWITCH(set_no_inherit, options->target.inherit = false)
SWITCH(set_no_metrics, options->companions = false)
SWITCH(set_no_runtimes, options->runtimes = false)
SWITCH(set_zero, options->has_window = options->window_is_interval = true)
SWITCH(set_hide_kernel, options->samples.hide_kernel = true)
SWITCH(set_hide_user, options->samples.hide_user = true)
SWITCH(set_verbose, options->verbose = true)
SWITCH(set_no_config, (void)options) /* command_line.c acts on it before any option is applied */
SWITCH(set_batch, options->batch = true)
SWITCH(set_off_cpu, options->computed |= BIT(COMPUTED_OFF_CPU))
SWITCH(set_wall, options->computed |= BIT(COMPUTED_WALL))
SWITCH(set_inline, options->query.calls.with_inlined = true)
SWITCH(set_children, (options->query.hides_callers = false, options->query.order.kind = BY_INCLUSIVE))
SWITCH(set_no_children, (options->query.hides_callers = true, options->query.order.kind = BY_SHARE))
SWITCH(set_stacks, options->stacks = options->stacks.mode ? options->stacks : raw_stack_best_mode())
SWITCH(set_help, options->mode = MODE_HELP)
SWITCH(set_version, options->mode = MODE_VERSION)

static bool refuse(const char *option, const char *wanted, const char *value, struct error *error)
{
	return FAIL(error, ERROR_USAGE, "%s takes %s, not '%.200s'", option, wanted, value);
}

static bool set_once(char **field, const char *option, const char *value, struct error *error)
{
	if (!*value)
		return refuse(option, "a name", value, error);
	if (*field)
		return FAIL(error, ERROR_USAGE, "%s is given twice, as '%s' and '%s'. It takes one name", option,
		            *field, value);
	*field = estrdup(value);
	return true;
}

static bool refuse_count(const char *option, const char *wanted, const char *value, struct error *error)
{
	refuse(option, wanted, value, error);
	error_append(error, "%s", quantity_explain_count(value));
	return false;
}

static bool add_names(string_vector *names, const char *option, const char *value, struct error *error)
{
	const size_t before = names->count;

	text_split(value, ",\n", names);
	return names->count > before || refuse(option, "a list of names", value, error);
}

/* Parses a decimal number from `low` to `high`, which `unit` may follow. */
static bool read_decimal(const char *value, const char *unit, double low, double high, double *number)
{
	char *rest;

	*number = strtod(value, &rest);
	if (rest == value)
		return false;
	rest += strspn(rest, " ");
	return (!*rest || strcasecmp(rest, unit) == 0) && *number >= low && *number <= high;
}

static bool read_time(const char *value, uint64_t *ns)
{
	if (!quantity_parse_time(value, ns) || *ns < MIN_TIME_NS || *ns > MAX_TIME_NS)
		return false;
	*ns = (*ns + 500) / 1000 * 1000;
	return true;
}

OPTION(set_cpus)
{
	return cpus_parse(value, &options->target.cpus, error);
}

OPTION(set_pids)
{
	return ids_parse("-p", value, &options->target.pids, &options->target.names, error);
}

OPTION(set_tids)
{
	return ids_parse("-t", value, &options->target.tids, NULL, error);
}

OPTION(set_user)
{
	return set_once(&options->target.user, "-u", value, error);
}

OPTION(set_cgroup)
{
	return set_once(&options->target.cgroup, "-G", value, error);
}

OPTION(set_input)
{
	if (*value)
		vector_push(&options->inputs, estrdup(value));
	return *value || refuse("-i", "a name", value, error);
}

OPTION(set_from)
{
	return *value ? set_once(&options->from, "--from", value, error) : refuse("--from", "a time", value, error);
}

OPTION(set_to)
{
	return *value ? set_once(&options->to, "--to", value, error) : refuse("--to", "a time", value, error);
}

OPTION(set_record)
{
	return set_once(&options->record.folder, "--record", value, error);
}

OPTION(set_keep)
{
	return record_options_set_keep(&options->record, value, error);
}

/* The URL is not repeated in a message, as it may have a password. */
OPTION(set_push)
{
	return options->record.push_url ? FAIL(error, ERROR_USAGE, "--push is given twice. It takes one URL")
	                                : set_once(&options->record.push_url, "--push", value, error);
}

OPTION(set_push_auth)
{
	return set_once(&options->record.push_auth, "--push-auth", value, error);
}

OPTION(set_baseline)
{
	options->query.baseline.kind = BASELINE_FILE;
	return set_once(&options->baseline, "--baseline", value, error);
}

OPTION(set_fail_if)
{
	options->batch = options->has_fail_if = true;
	return read_decimal(value, "%", 0, MAX_RISE_PERCENT, &options->fail_if_percent) ||
	       refuse("--fail-if", "the rise in cost that is allowed, such as +10%", value, error);
}

OPTION(set_events)
{
	return events_parse(options->pmus, value, &options->events, error);
}

OPTION(set_event_filter)
{
	return tracepoints_filter_last(&options->events, value, error);
}

OPTION(set_metric)
{
	options->topdown_level = MAX(options->topdown_level, topdown_level_find(value));
	return topdown_level_find(value) || metrics_ask(&options->metrics, value, error);
}

/* The words are for the configuration file. */
OPTION(set_topdown)
{
	static const char *const levels[][5] = { { "0", "no", "false", "off" },
		                                 { "1", "yes", "true", "on", "" },
		                                 { "2" } };

	for (options->topdown_level = 0; options->topdown_level < ARRAY_SIZE(levels); options->topdown_level++)
		for (size_t i = 0; i < ARRAY_SIZE(levels[0]) && levels[options->topdown_level][i]; i++)
			if (strcasecmp(value, levels[options->topdown_level][i]) == 0)
				return true;
	return refuse("--topdown", "the level 1 or 2", value, error);
}

OPTION(set_list)
{
	options->mode = MODE_LIST;
	if (strlen(value) > MAX_FILTER_LENGTH)
		return FAIL(error, ERROR_USAGE, "the pattern is longer than the limit of %d bytes", MAX_FILTER_LENGTH);
	return !*value || set_once(&options->list_pattern, "--list-events", value, error);
}

OPTION(set_frequency)
{
	uint64_t *const frequency = &options->rate.frequency;

	*frequency = FREQUENCY_MAX;
	return strcasecmp(value, "max") == 0 || (quantity_parse_rate(value, frequency) && *frequency) ||
	       refuse_count("-F", "a number of samples a second, such as 99 or 4k, or max", value, error);
}

OPTION(set_period)
{
	uint64_t *const period = &options->rate.period;

	return (quantity_parse_count(value, period) && *period && *period <= INT64_MAX) ||
	       refuse_count("-c", "a number of occurrences for each sample, such as 1000 or 1M", value, error);
}

OPTION(set_ring)
{
	const uint64_t page = (uint64_t)getpagesize();
	uint64_t pages = 0, bytes;

	if (!text_to_number(value, &pages) && quantity_parse_size(value, &bytes))
		pages = bytes / page + (bytes % page != 0);
	if (!pages || pages > MAX_RING_BYTES / page)
		return refuse("-m", "a number of pages, or a size such as 512K, up to 1G", value, error);
	for (options->ring_pages = 1; options->ring_pages < pages;)
		options->ring_pages *= 2;
	return true;
}

OPTION(set_call_graph)
{
	string_vector parts = { 0 };
	uint64_t bytes = MAX_COPY_BYTES;

	text_split(value, ",", &parts);

	const bool is_dwarf = parts.count && strcasecmp(parts.items[0], "dwarf") == 0;
	const bool is_fp = parts.count == 1 && strcasecmp(parts.items[0], "fp") == 0;
	const bool ok =
		is_dwarf ? parts.count == 1 || (parts.count == 2 && quantity_parse_size(parts.items[1], &bytes) &&
	                                        bytes >= MIN_COPY_BYTES && bytes <= 64 * KIB)
			 : is_fp || strcasecmp(value, "none") == 0;

	string_vector_deinit(&parts);
	options->stacks = is_dwarf ? (struct call_graph){ STACKS_COPIED, (uint32_t)MIN(roundup(bytes, sizeof(uint64_t)),
		                                                                       MAX_COPY_BYTES) }
	                           : (struct call_graph){ is_fp ? STACKS_FP : STACKS_NONE, 0 };
	if (!ok)
		return refuse("--call-graph", "fp, dwarf, dwarf with a size from 512 to 64K as in dwarf,16K, or none",
		              value, error);
	return !is_dwarf || raw_stack_register_mask() ||
	       FAIL(error, ERROR_SYSTEM, "ptop unwinds stacks only on x86-64 and arm64. Use --call-graph fp");
}

OPTION(set_branches)
{
	return branch_filter_parse(value, &options->branch_filter, error);
}

OPTION(set_addr_filter)
{
	return set_once(&options->addr_filter, "--addr-filter", value, error);
}

OPTION(set_keys)
{
	return keys_parse(value, &options->query.keys, error);
}

OPTION(set_order)
{
	return set_once(&options->order, "--order", value, error);
}

OPTION(set_interval)
{
	return read_time(value, &options->interval_ns) ||
	       refuse("-d", "a time from 10ms to 115d, such as 0.5, 500ms or 2m", value, error);
}

OPTION(set_window)
{
	options->has_window = true;
	options->query.window_ns = NEVER;
	return strcasecmp(value, "all") == 0 || read_time(value, &options->query.window_ns) ||
	       refuse("--window", "a time from 10ms to 115d, such as 30s or 5m, or all", value, error);
}

OPTION(set_filter)
{
	struct pattern pattern;

	if (strlen(value) > MAX_FILTER_LENGTH)
		return FAIL(error, ERROR_USAGE, "the filter is longer than the limit of %d bytes", MAX_FILTER_LENGTH);
	text_copy(options->query.filter, sizeof(options->query.filter), value);

	const bool valid = pattern_init(&pattern, value, error);
	pattern_deinit(&pattern);
	return valid;
}

OPTION(set_comms)
{
	return add_names(&options->samples.comms, "--comms", value, error);
}

OPTION(set_dsos)
{
	return add_names(&options->samples.dsos, "--dsos", value, error);
}

OPTION(set_symbols)
{
	return add_names(&options->samples.symbols, "--symbols", value, error);
}

OPTION(set_entries)
{
	uint64_t rows;

	if (!quantity_parse_count(value, &rows))
		return refuse_count("-E", "a number of rows, or 0 for all", value, error);
	options->has_row_limit = true;
	options->query.row_limit = (size_t)rows;
	return true;
}

OPTION(set_percent_limit)
{
	return read_decimal(value, "%", 0, 100, &options->query.percent_limit) ||
	       refuse("--percent-limit", "a percentage from 0 to 100, such as 0.5", value, error);
}

OPTION(set_memory)
{
	return (quantity_parse_size(value, &options->memory_bytes) && options->memory_bytes >= MIN_MEMORY_BYTES) ||
	       refuse("--memory", "a size of at least 1M, such as 64M or 1.5G", value, error);
}

static bool set_path(char path[SEARCH_PATH_SIZE], const char *option, mode_t kind, const char *value,
                     struct error *error)
{
	struct stat status;

	if (strlen(value) >= SEARCH_PATH_SIZE)
		return FAIL(error, ERROR_USAGE, "the path of %s is longer than the limit of %d bytes", option,
		            SEARCH_PATH_SIZE - 1);
	if (stat(value, &status))
		return FAIL(error, ERROR_SYSTEM, "cannot find '%s', which %s names: %m", value, option);
	text_copy(path, SEARCH_PATH_SIZE, value);
	return (status.st_mode & S_IFMT) == kind ||
	       refuse(option, kind == S_IFDIR ? "a folder" : "a file", value, error);
}

OPTION(set_symfs)
{
	return set_path(options->search.symfs, "--symfs", S_IFDIR, value, error);
}

OPTION(set_vmlinux)
{
	return set_path(options->search.vmlinux, "-k", S_IFREG, value, error);
}

OPTION(set_source_dir)
{
	for (size_t i = 0; i < MAX_SOURCE_DIRS; i++)
		if (!*options->search.source_dirs[i])
			return set_path(options->search.source_dirs[i], "--source-dir", S_IFDIR, value, error);
	return FAIL(error, ERROR_USAGE, "--source-dir is given more often than the limit of %d times", MAX_SOURCE_DIRS);
}

OPTION(set_syntax)
{
	options->query.annotate.syntax = strcasecmp(value, "intel") == 0 ? SYNTAX_INTEL : SYNTAX_ATT;
	return options->query.annotate.syntax == SYNTAX_INTEL || strcasecmp(value, "att") == 0 ||
	       refuse("-M", "att or intel", value, error);
}

OPTION(set_annotate)
{
	if (!set_once(&options->annotate, "--annotate", value, error))
		return false;
	options->batch = options->query.annotate.is_wanted = true;
	options->query.annotate.name = options->annotate;
	return true;
}

OPTION(set_count)
{
	options->has_count = true;
	return quantity_parse_count(value, &options->count) ||
	       refuse_count("-n", "a number of snapshots, or 0 for no limit", value, error);
}

OPTION(set_format)
{
	options->batch = options->has_format = true;
	return output_format_find(value, &options->format, error);
}

OPTION(set_output)
{
	options->batch = true;
	free(options->output);
	options->output = strcmp(value, "-") == 0 ? NULL : estrdup(value);
	return *value || refuse("-o", "a file name", value, error);
}

/* clang-format off */
#define HEADING(text) { { .doc = (text) }, NULL, NULL, SETTING_NONE }
#define ROW(letter, long_name, value, alias, function, text) \
	{ { .name = (long_name), .key = (letter), .arg = (value), .doc = (text) }, alias, function, SETTING_NONE }

/* An option that the configuration file may set too. */
#define DEFAULT(letter, long_name, value, setting, function, text) \
	{ { .name = (long_name), .key = (letter), .arg = (value), .doc = (text) }, NULL, function, SETTING_##setting }

const struct option_spec option_specs[] = {
	HEADING("What to profile:"),
	ROW('a', "all-cpus", NULL, NULL, set_all, "All CPUs (the default); with a command, for as long as it runs"),
	ROW('C', "cpu", "CPUS", NULL, set_cpus, "These CPUs, as in 0-3,8"),
	ROW('p', "pid", "PIDS", NULL, set_pids, "These processes, by id or name, with their descendants"),
	ROW('t', "tid", "TIDS", NULL, set_tids, "These threads"),
	ROW('u', "uid", "USER", "user", set_user, "The processes of this user"),
	ROW('G', "cgroup", "CGROUP", NULL, set_cgroup, "The tasks in this cgroup and below it"),
	ROW('i', "input", "FILE", NULL, set_input, "Open a folder or saved profiles, a pprof file, folded stacks or a perf.data; - is standard input"),
	ROW(0, "from", "TIME", NULL, set_from, "With -i, start at a time such as 03:00, '2026-12-28 03:00' or -10m"),
	ROW(0, "to", "TIME", NULL, set_to, "With -i, end at this time"),
	ROW(0, "no-inherit", NULL, NULL, set_no_inherit, "Leave out the threads and children that targets start"),

	HEADING("What to measure:"),
	DEFAULT('e', "event", "EVENTS", EVENTS, set_events,
		"Events such as cpu-clock,page-faults; the first sorts the table"),
	DEFAULT(0, "event-filter", "EXPR", EVENTS, set_event_filter,
		"Kernel-side filter for the tracepoint before it, as in 'fd == 1'"),
	DEFAULT(0, "metric", "NAME[=EXPR]", METRICS, set_metric,
		"A ratio column, as in ipc or 'fps=[page-faults]/seconds'"),
	{ { .name = "topdown", .arg = "LEVEL", .flags = OPTION_ARG_OPTIONAL,
	    .doc = "Each row's bottleneck, by top-down analysis; level 2 goes deeper" }, NULL, set_topdown, SETTING_TOPDOWN },
	DEFAULT('F', "freq", "HZ", RATE, set_frequency, "Samples a second of each event, as in 4k, or max (997)"),
	DEFAULT('c', "count", "PERIOD", RATE, set_period, "One sample for every PERIOD occurrences"),
	DEFAULT('m', "mmap-pages", "PAGES", RINGS, set_ring, "Size of each CPU's ring, in pages or as in 2M (512K, or more for stacks)"),
	DEFAULT('g', "stacks", NULL, STACKS, set_stacks, "Call stacks, right with or without frame pointers"),
	DEFAULT(0, "call-graph", "MODE", STACKS, set_call_graph,
		"fp (cheap, needs frame pointers), dwarf[,BYTES] (as -g; 64K) or none"),
	DEFAULT(0, "off-cpu", NULL, OFF_CPU, set_off_cpu, "Add the time that threads are blocked"),
	DEFAULT(0, "wall", NULL, WALL, set_wall, "Add each row's share of the elapsed time, in which serial work stands out"),
	DEFAULT('j', "branch-filter", "FILTER", BRANCHES, set_branches, "Sample taken branches: any, any_call, any_ret, cond, u, k and so on"),
	ROW(0, "addr-filter", "CODE", NULL, set_addr_filter, "Trace only these functions or files, with -e intel_pt// or -e cs_etm//"),
	DEFAULT(0, "no-metrics", NULL, COMPANIONS, set_no_metrics, "Add no events and no ratios that were not asked for"),
	DEFAULT(0, "no-runtimes", NULL, RUNTIMES, set_no_runtimes, "Show the native code of Python, Java and Node, and read no memory"),
	{ { .name = "list-events", .arg = "REGEX", .flags = OPTION_ARG_OPTIONAL,
	    .doc = "List the events and metrics that this machine has" }, NULL, set_list, SETTING_NONE },

	HEADING("What to show:"),
	DEFAULT('s', "sort", "KEYS", KEYS, set_keys,
		"Rows by symbol, thread, dso, process, comm, cpu, socket, cgroup, host, line, inline, wait, reason, resource, "
		"waker, syscall, data or branch"),
	DEFAULT(0, "order", "COLUMN", ORDER, set_order, "Sort by this metric, by this event and give shares of it, by time, mean, p99, max or errors, or by delta"),
	DEFAULT('d', "delay", "SECONDS", INTERVAL, set_interval, "Time between refreshes or snapshots, as in 500ms (1)"),
	DEFAULT(0, "window", "SECONDS", WINDOW, set_window, "Time that the screen covers, as in 5m, or all (5)"),
	DEFAULT('z', "zero", NULL, WINDOW, set_zero, "The screen covers one interval"),
	ROW(0, "filter", "REGEX", NULL, set_filter, "Only rows that match; case-blind unless it has a capital"),
	ROW(0, "comms", "NAMES", NULL, set_comms, "Only samples of threads with these names"),
	ROW(0, "dsos", "NAMES", NULL, set_dsos, "Only samples in these files"),
	ROW(0, "symbols", "NAMES", NULL, set_symbols, "Only samples in these functions"),
	DEFAULT('K', "hide_kernel_symbols", NULL, HIDDEN_CODE, set_hide_kernel, "Hide kernel code"),
	DEFAULT('U', "hide_user_symbols", NULL, HIDDEN_CODE, set_hide_user, "Hide user code"),
	DEFAULT('E', "entries", "N", ROW_LIMIT, set_entries, "At most N rows; 0 for all"),
	DEFAULT(0, "percent-limit", "P", PERCENT_LIMIT, set_percent_limit,
		"Only rows with a share of at least P percent"),
	DEFAULT(0, "children", NULL, CHILDREN, set_children, "With stacks, sort by the time of a row and all that it calls"),
	DEFAULT(0, "no-children", NULL, CHILDREN, set_no_children, "With stacks, no rows for code that only calls"),
	DEFAULT(0, "inline", NULL, INLINE, set_inline, "Show inlined functions in stacks"),
	ROW(0, "baseline", "FILE", NULL, set_baseline, "Compare with a saved profile, a folder or a perf.data"),
	DEFAULT(0, "memory", "SIZE", MEMORY, set_memory, "Budget for profile data (32M, and 512K for each CPU)"),

	HEADING("Code and source:"),
	DEFAULT(0, "symfs", "DIR", SYMFS, set_symfs, "Look for binaries and debug files below DIR too"),
	DEFAULT('k', "vmlinux", "VMLINUX", VMLINUX, set_vmlinux, "The running kernel, for its lines and code"),
	DEFAULT(0, "source-dir", "DIR", SOURCE_DIRS, set_source_dir, "Look for source files below DIR first"),
	DEFAULT('M', "disassembler-style", "SYNTAX", SYNTAX, set_syntax, "att or intel"),

	HEADING("Batch mode:"),
	ROW('b', "batch", NULL, "stdio", set_batch, "Print snapshots instead of the screen"),
	ROW('n', "iterations", "N", NULL, set_count, "N snapshots, each of its own interval; 0 for no limit"),
	ROW(0, "format", "FORMAT", NULL, set_format, "text, json, csv, folded, pprof or svg"),
	ROW('o', "output", "FILE", NULL, set_output, "Write to FILE, in the format of its ending; with -n, pprof and svg take strftime's %"),
	ROW(0, "annotate", "SYMBOL", NULL, set_annotate, "Add this function's lines and instructions"),
	ROW(0, "fail-if", "+P%", NULL, set_fail_if, "Exit with 3 if the cost is significantly and more than P% above the baseline's"),

	HEADING("The recorder:"),
	ROW(0, "record", "DIR", NULL, set_record, "Keep recording into this folder, with stacks, at 97 Hz and every 10 s"),
	ROW(0, "keep", "LIMIT", NULL, set_keep, "How much to keep: an age, a size, or both (14d,1G)"),
	ROW(0, "push", "URL", NULL, set_push, "Send each interval to this Pyroscope server too"),
	ROW(0, "push-auth", "FILE", NULL, set_push_auth, "The file with that server's credentials and tenant"),
	HEADING("Other:"),
	ROW(0, "no-config", NULL, NULL, set_no_config, "Do not read $XDG_CONFIG_HOME/ptop/config"),
	ROW('v', "verbose", NULL, NULL, set_verbose, "Print each perf_event_attr, and each fallback taken"),
	ROW('h', "help", NULL, NULL, set_help, "Show this help"),
	ROW('V', "version", NULL, NULL, set_version, "Show the version"),
};
/* clang-format on */

const size_t option_spec_count = ARRAY_SIZE(option_specs);
