#include "src/cli/options.h"

#include "src/base/text.h"

#define DEFAULT_MEMORY_BYTES (32 * MIB)
#define MEMORY_BYTES_PER_CPU (512 * KIB)
#define DEFAULT_WINDOW_NS (5 * SECOND)

/*
 * Checks -i, --baseline and -o. With -i, options that choose how to measure are an error on the command line, and are
 * ignored in the configuration file.
 */
static bool check_files(const struct options *options, struct error *error)
{
	const struct target_options *const target = &options->target;
	const uint32_t measuring = BIT(SETTING_EVENTS) | BIT(SETTING_RATE) | BIT(SETTING_RINGS) | BIT(SETTING_OFF_CPU) |
	                           BIT(SETTING_BRANCHES);
	const bool is_series = options->has_count && options->count != 1;

	if (options->inputs.count && (target->all || target->cpus.count || target_options_have_tasks(target) ||
	                              target->user || target->cgroup || target->command))
		return FAIL(
			error, ERROR_USAGE,
			"-i opens a profile, and takes no other target. Narrow it with --comms, --dsos or --filter");
	if (options->inputs.count && (options->given & measuring || options->addr_filter))
		return FAIL(
			error, ERROR_USAGE,
			"-i opens a profile, which has been measured already. Choose one of its events with --order");
	if (options->inputs.count > 1 && text_find(&options->inputs, "-"))
		return FAIL(error, ERROR_USAGE, "-i reads standard input alone, and not beside other files");
	if (options->baseline && text_find(&options->inputs, "-") && strcmp(options->baseline, "-") == 0)
		return FAIL(error, ERROR_USAGE, "-i and --baseline cannot both read standard input");
	if (options->has_fail_if && !options->baseline)
		return FAIL(
			error, ERROR_USAGE,
			"--fail-if compares with a baseline. Save one with -o old.pb.gz, and add --baseline old.pb.gz");
	if (options->format->is_one_snapshot && is_series && !(options->output && strchr(options->output, '%')))
		return FAIL(error, ERROR_USAGE,
		            "a file in the format %s holds one snapshot. With -n, give each its own, as in -o "
		            "ptop-%%Y%%m%%d-%%H%%M%%S",
		            options->format->name);
	return true;
}

bool options_check_together(const struct options *options, struct error *error)
{
	const struct target_options *const target = &options->target;
	const char *chosen[4];
	size_t count = 0;

	if (target->all)
		chosen[count++] = "-a";
	if (target_options_have_tasks(target))
		chosen[count++] = target->pids.count || target->names.count ? "-p" : "-t";
	if (target->user)
		chosen[count++] = "-u";
	if (target->cgroup)
		chosen[count++] = "-G";

	/* -a with -G is accepted, as perf users write that. It means the same as -G alone. */
	if (count > 1 && !(count == 2 && target->all && target->cgroup))
		return FAIL(error, ERROR_USAGE, "%s and %s choose different targets. Give one of them", chosen[0],
		            chosen[1]);
	if (options->mode == MODE_LIST && target->command)
		return FAIL(error, ERROR_USAGE,
		            "--list-events takes one regular expression. For either of two, write 'a|b'");
	if (options->rate.frequency && options->rate.period)
		return FAIL(error, ERROR_USAGE,
		            "-F and -c both set the rate. Give one of them, or a rate for each event, "
		            "as in -e cpu-clock@f99,page-faults@101");
	if (options->samples.hide_kernel && options->samples.hide_user)
		return FAIL(error, ERROR_USAGE, "-K and -U together hide everything. Give one of them");
	return check_files(options, error);
}

void options_init(struct options *options, const struct pmus *pmus)
{
	*options = (struct options){
		.target.inherit = true,
		.pmus = pmus,
		.companions = true,
		.runtimes = true,
		.query = { .window_ns = DEFAULT_WINDOW_NS, .sample_filter = &options->samples },
		.range.to_ns = NEVER,
		.record = { .keep_ns = DEFAULT_KEEP_NS, .keep_bytes = DEFAULT_KEEP_BYTES },
		.interval_ns = SECOND,
		.format = output_formats,
	};
	metrics_add_builtins(&options->metrics);
}

size_t options_default_memory(size_t cpus)
{
	return DEFAULT_MEMORY_BYTES + cpus * MEMORY_BYTES_PER_CPU;
}

size_t options_memory_budget(const struct options *options)
{
	return options->memory_bytes ? (size_t)options->memory_bytes
	                             : options_default_memory((size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1));
}

void options_deinit(struct options *options)
{
	vector_deinit(&options->target.cpus);
	vector_deinit(&options->target.pids);
	vector_deinit(&options->target.tids);
	string_vector_deinit(&options->target.names);
	vector_deinit(&options->events);
	vector_deinit(&options->metrics);
	config_file_deinit(&options->config);
	string_vector_deinit(&options->overridden_events);
	free(options->list_pattern);
	string_vector_deinit(&options->samples.comms);
	string_vector_deinit(&options->samples.dsos);
	string_vector_deinit(&options->samples.symbols);
	free(options->target.user);
	free(options->target.cgroup);
	free(options->order);
	free(options->addr_filter);
	free(options->annotate);
	string_vector_deinit(&options->inputs);
	free(options->from);
	free(options->to);
	free(options->record.folder);
	free(options->record.push_url);
	free(options->record.push_auth);
	free(options->baseline);
	free(options->output);
}
