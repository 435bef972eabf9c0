#include "src/cli/options.h"

#include "events/parse/branch_filter.h"
#include "src/base/text.h"
#include "src/cli/config_defaults.h"

#define DEFAULT_MEMORY_BYTES (32 * MIB)
#define MEMORY_BYTES_PER_CPU (512 * KIB)
#define DEFAULT_WINDOW_NS (5 * SECOND)

/* The argp key of an option without a letter is this plus its place in the table. */
enum {
	FIRST_LONG_KEY = 0x100
};

/* The command line is read whole before any of it is applied, as it decides what the configuration file may set. */
struct argument {
	const struct option_spec *spec;
	const char *value;
};

struct parsing {
	VECTOR(struct argument) arguments;
	char *const *command;
	uint32_t settings;
	bool lists, reads_config;
};

static int key_of(size_t index)
{
	return option_specs[index].argp.key ? option_specs[index].argp.key : FIRST_LONG_KEY + (int)index;
}

static error_t parse_one(int key, char *argument, struct argp_state *state)
{
	struct parsing *const parsing = state->input;

	/* argp takes an optional value only after an equals sign. */
	if (key == ARGP_KEY_ARG && parsing->lists) {
		vector_for_each(earlier, &parsing->arguments) {
			if (earlier->spec->argp.flags & OPTION_ARG_OPTIONAL && !*earlier->value) {
				earlier->value = argument;
				return 0;
			}
		}
	}
	if (key == ARGP_KEY_ARG) {
		parsing->command = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	}
	for (size_t i = 0; i < option_spec_count; i++) {
		const struct option_spec *const spec = &option_specs[i];

		if (!spec->apply || key != key_of(i))
			continue;
		vector_push(&parsing->arguments, (struct argument){ spec, argument ? argument : "" });
		parsing->settings |= BIT(spec->setting);
		parsing->lists |= strcmp(spec->argp.name, "list-events") == 0;
		parsing->reads_config &= strcmp(spec->argp.name, "no-config") != 0 && key != 'h' && key != 'V';
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

/* `*rows` is for the caller to free. */
static struct argp make_argp(struct argp_option **rows)
{
	struct argp_option *row = *rows = ecalloc(2 * option_spec_count + 1, sizeof(**rows));

	for (size_t i = 0; i < option_spec_count; i++) {
		*row = option_specs[i].argp;
		row->key = option_specs[i].apply ? key_of(i) : 0;
		row++;
		if (option_specs[i].alias)
			*row++ = (struct argp_option){ .name = option_specs[i].alias, .flags = OPTION_ALIAS };
	}
	return (struct argp){
		.options = *rows,
		.parser = parse_one,
		.args_doc = "[-- COMMAND [ARG...]]",
		.doc = "Show live which functions, threads and libraries use the machine."
		       "\vPress ? on the screen for the keys. The manual page has the name of this command.",
	};
}

void options_write_help(FILE *out)
{
	AUTO_FREE struct argp_option *rows = NULL;
	const struct argp argp = make_argp(&rows);

	argp_help(&argp, out, ARGP_HELP_SHORT_USAGE | ARGP_HELP_DOC | ARGP_HELP_LONG, program_invocation_short_name);
}

/* A profile has been measured already, so the configuration file's ways of measuring are passed over. */
static bool check_files(const struct options *options, struct error *error)
{
	const struct target_options *const target = &options->target;
	const uint32_t measuring = BIT(SETTING_EVENTS) | BIT(SETTING_RATE) | BIT(SETTING_RINGS) | BIT(SETTING_OFF_CPU) |
	                           BIT(SETTING_BRANCHES);
	const bool is_series = options->has_count && options->count != 1;

	if (options->input && (target->all || target->cpus.count || target->pids.count || target->tids.count ||
	                       target->user || target->cgroup || target->command))
		return FAIL(
			error, ERROR_USAGE,
			"-i opens a profile, and takes no other target. Narrow it with --comms, --dsos or --filter");
	if (options->input && options->given & measuring)
		return FAIL(
			error, ERROR_USAGE,
			"-i opens a profile, which has been measured already. Choose one of its events with --order");
	if (options->input && options->baseline && strcmp(options->input, "-") == 0 &&
	    strcmp(options->baseline, "-") == 0)
		return FAIL(error, ERROR_USAGE, "-i and --baseline cannot both read standard input");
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
	if (target->pids.count || target->tids.count)
		chosen[count++] = target->pids.count ? "-p" : "-t";
	if (target->user)
		chosen[count++] = "-u";
	if (target->cgroup)
		chosen[count++] = "-G";

	/* perf users write -a -G, which says nothing that -G alone does not. */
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
		.query = { .window_ns = DEFAULT_WINDOW_NS, .samples = &options->samples },
		.interval_ns = SECOND,
		.format = report_formats,
	};
	metrics_add_builtins(&options->metrics);
}

static bool choose_format(struct options *options, struct error *error)
{
	size_t stem_length;
	const struct output_format *const named =
		options->output && !options->has_format ? report_format_of_name(options->output, &stem_length) : NULL;

	return !named || report_find_format(named->name, &options->format, error);
}

static bool apply_all(struct options *options, const struct parsing *parsing, struct error *error)
{
	if (parsing->reads_config &&
	    (!config_file_read(&options->config, error) || !config_apply(options, parsing->settings, error)))
		return false;
	options->target.command = parsing->command;
	options->given = parsing->settings;
	vector_for_each(argument, &parsing->arguments) {
		AUTO_FREE char *value = estrdup(argument->value);

		if (!argument->spec->apply(options, text_trim(value), error))
			return false;
	}
	if (!options->query.keys)
		options->query.keys =
			options->given & BIT(SETTING_BRANCHES) ? BIT(KEY_BRANCH) | BIT(KEY_DSO) : KEYS_SYMBOL;
	if (options->query.keys & BIT(KEY_BRANCH) && !options->branch_filter)
		options->branch_filter = ALL_BRANCHES;
	options->off_cpu |= (options->query.keys & BIT(KEY_WAIT)) != 0;
	if (!choose_format(options, error))
		return false;
	if (options->window_is_interval)
		options->query.window_ns = options->interval_ns;

	/* To order by a metric is to ask for it, unless an event has that name. */
	struct metric *const ordering = options->order ? metrics_find(&options->metrics, options->order) : NULL;
	if (ordering && !events_find_name(&options->events, options->order))
		ordering->state = METRIC_ASKED;
	return config_check_metrics(options, error) && options_check_together(options, error);
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	AUTO_FREE struct argp_option *rows = NULL;
	const struct argp argp = make_argp(&rows);
	struct parsing parsing = { .reads_config = true };

	/* For an option that does not exist or lacks its value, argp has printed the message. */
	*error = (struct error){ .kind = ERROR_USAGE };

	const bool ok = !argp_parse(&argp, argc, argv, ARGP_IN_ORDER | ARGP_NO_EXIT | ARGP_NO_HELP, NULL, &parsing) &&
	                apply_all(options, &parsing, error);
	vector_deinit(&parsing.arguments);
	return ok;
}

size_t options_usual_memory(size_t cpus)
{
	return DEFAULT_MEMORY_BYTES + cpus * MEMORY_BYTES_PER_CPU;
}

size_t options_memory_budget(const struct options *options)
{
	return options->memory_bytes ? (size_t)options->memory_bytes
	                             : options_usual_memory((size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1));
}

void options_deinit(struct options *options)
{
	vector_deinit(&options->target.cpus);
	vector_deinit(&options->target.pids);
	vector_deinit(&options->target.tids);
	vector_deinit(&options->events);
	vector_deinit(&options->metrics);
	config_file_deinit(&options->config);
	string_vector_deinit(&options->unused_names);
	free(options->list_pattern);
	string_vector_deinit(&options->samples.comms);
	string_vector_deinit(&options->samples.dsos);
	string_vector_deinit(&options->samples.symbols);
	free(options->target.user);
	free(options->target.cgroup);
	free(options->order);
	free(options->annotate);
	free(options->input);
	free(options->baseline);
	free(options->output);
}
