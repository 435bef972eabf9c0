#include "src/cli/command_line.h"

#include "events/parse/branch_filter.h"
#include "src/base/text.h"
#include "src/cli/config_defaults.h"
#include "src/cli/foreign_options.h"
#include "src/cli/ids.h"
#include "src/cli/option_table.h"
#include "src/cli/record_options.h"
#include "src/report/output_format.h"
#include <sys/stat.h>

/* The argp key of an option without a letter is FIRST_LONG_KEY plus its index in the table. */
enum {
	FIRST_LONG_KEY = 0x100
};

/* All arguments are collected before any is applied, because they decide what the configuration file may set. */
struct argument {
	const struct option_spec *spec;
	const char *value;
};

struct parser {
	VECTOR(struct argument) arguments;
	char *const *command;
	const char *rejected; /* the word at which argp gave up, or NULL */
	int next;             /* the index of the first word that argp has not finished */
	uint32_t settings;
	bool command_is_bare, has_list_events, reads_config;
};

static int key_of(size_t index)
{
	return option_specs[index].argp.key ? option_specs[index].argp.key : FIRST_LONG_KEY + (int)index;
}

/*
 * A number after the value of -p or -t is another id, as from an unquoted $(pidof NAME). "-p sleep 5" is left alone:
 * that is what remains of "-p $(pidof NAME) sleep 5" if no process has the name.
 */
static bool take_further_id(struct parser *parser, const char *word)
{
	if (!parser->arguments.count || !ids_are_numbers(word))
		return false;

	const struct argument last = parser->arguments.items[parser->arguments.count - 1];
	if ((last.spec->argp.key != 'p' && last.spec->argp.key != 't') || strcmp(last.value, "sleep") == 0)
		return false;
	vector_push(&parser->arguments, (struct argument){ last.spec, word });
	return true;
}

/* A file after the value of -i is another input, as from -i *.pb.gz. A program there was meant as a command. */
static bool take_further_input(struct parser *parser, const char *word)
{
	const struct argument *const last =
		parser->arguments.count ? &parser->arguments.items[parser->arguments.count - 1] : NULL;
	struct stat status;

	if (!last || last->spec->argp.key != 'i' || stat(word, &status) ||
	    (!S_ISDIR(status.st_mode) && !output_format_of_path(word, &(size_t){ 0 })))
		return false;

	const struct argument next = { last->spec, word };
	vector_push(&parser->arguments, next);
	return true;
}

/* argp accepts an optional value only after an equals sign. This makes "--topdown 2" work too. */
static bool take_level(struct parser *parser, const char *word)
{
	struct argument *const last =
		parser->arguments.count ? &parser->arguments.items[parser->arguments.count - 1] : NULL;

	if (!last || last->spec->setting != SETTING_TOPDOWN || *last->value || !ids_are_numbers(word))
		return false;
	last->value = word;
	return true;
}

static error_t parse_one(int key, char *argument, struct argp_state *state)
{
	struct parser *const parser = state->input;

	if (key == ARGP_KEY_ERROR)
		parser->rejected = parser->next < state->argc ? state->argv[parser->next] : NULL;
	parser->next = MAX(state->next, 1);
	if (key == ARGP_KEY_ARG && !state->quoted &&
	    (take_further_id(parser, argument) || take_further_input(parser, argument) || take_level(parser, argument)))
		return 0;

	/* The pattern of --list-events may be any later word. */
	if (key == ARGP_KEY_ARG && parser->has_list_events) {
		vector_for_each(earlier, &parser->arguments) {
			if (strcmp(earlier->spec->argp.name, "list-events") == 0 && !*earlier->value) {
				earlier->value = argument;
				return 0;
			}
		}
	}
	if (key == ARGP_KEY_ARG) {
		parser->command = &state->argv[state->next - 1];
		parser->command_is_bare = !state->quoted;
		state->next = state->argc;
		return 0;
	}
	for (size_t i = 0; i < option_spec_count; i++) {
		const struct option_spec *const spec = &option_specs[i];

		if (!spec->apply || key != key_of(i))
			continue;
		vector_push(&parser->arguments, (struct argument){ spec, argument ? argument : "" });
		parser->settings |= BIT(spec->setting);
		parser->has_list_events |= strcmp(spec->argp.name, "list-events") == 0;
		parser->reads_config &= strcmp(spec->argp.name, "no-config") != 0 && key != 'h' && key != 'V';
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

/* Builds argp's description of the options from the table. The caller frees `*rows`. */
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

void command_line_write_help(FILE *out)
{
	AUTO_FREE struct argp_option *rows = NULL;
	const struct argp argp = make_argp(&rows);

	argp_help(&argp, out, ARGP_HELP_SHORT_USAGE | ARGP_HELP_DOC | ARGP_HELP_LONG, program_invocation_short_name);
}

static bool choose_format(struct options *options, struct error *error)
{
	size_t stem_length;
	const struct output_format *const named =
		options->output && !options->has_format ? output_format_of_path(options->output, &stem_length) : NULL;

	return !named || output_format_find(named->name, &options->format, error);
}

/* System calls have resources too, so -e syscalls -s resource needs no off-cpu. */
static bool has_event_for_resources(const struct options *options)
{
	return keys_event(options->query.keys & ~BIT(KEY_RESOURCE)) == COMPUTED_NONE &&
	       events_find_computed(&options->events, COMPUTED_SYSCALLS);
}

static bool apply_arguments(struct options *options, const struct parser *parser, struct error *error)
{
	if (parser->reads_config &&
	    (!config_file_read(&options->config, error) || !config_apply(options, parser->settings, error)))
		return false;
	options->target.command = parser->command;
	options->target.command_is_bare = parser->command_is_bare;
	options->given = parser->settings;
	vector_for_each(argument, &parser->arguments) {
		AUTO_FREE char *value = estrdup(argument->value);

		if (!argument->spec->apply(options, text_trim(value), error))
			return false;
	}
	if (!options->query.keys)
		options->query.keys =
			options->given & BIT(SETTING_BRANCHES) ? BIT(KEY_BRANCH) | BIT(KEY_DSO) : KEYS_SYMBOL;
	if (keys_sample_attr(options->query.keys) == SAMPLE_ATTR_BRANCH && !options->branch_filter)
		options->branch_filter = ALL_BRANCHES;
	if (keys_event(options->query.keys) && !has_event_for_resources(options))
		options->computed |= BIT(keys_event(options->query.keys));
	if (!choose_format(options, error) || !record_options_finish(options, error) ||
	    !range_options_finish(options, error))
		return false;
	if (options->window_is_interval)
		options->query.window_ns = options->interval_ns;

	/* --order with a metric implies --metric, unless an event has the same name. */
	struct metric *const order_metric = options->order ? metrics_find(&options->metrics, options->order) : NULL;
	if (order_metric && !events_find_name(&options->events, options->order))
		order_metric->state = METRIC_ASKED;
	return config_check_metrics(options, error) && options_check_together(options, error);
}

/* Adds a remedy, where one is known, to the message that argp has printed. */
static void advise(const char *word, bool is_last, struct error *error)
{
	const char *const advice = foreign_options_advise(word);
	const char *const letter = word[0] == '-' && word[1] != '-' ? word + strlen(word) - 1 : "";

	if (advice)
		error_set(error, ERROR_USAGE, "%s", advice);
	else if (is_last && (*letter == 'p' || strcmp(word, "--pid") == 0))
		ids_refuse_missing("-p", error);
	else if (is_last && (*letter == 't' || strcmp(word, "--tid") == 0))
		ids_refuse_missing("-t", error);
}

bool command_line_parse(struct options *options, int argc, char **argv, struct error *error)
{
	AUTO_FREE struct argp_option *rows = NULL;
	const struct argp argp = make_argp(&rows);
	struct parser parser = { .reads_config = true };

	/* For an option that does not exist or lacks its value, argp prints the message. */
	*error = (struct error){ .kind = ERROR_USAGE };

	const bool ok = !argp_parse(&argp, argc, argv, ARGP_IN_ORDER | ARGP_NO_EXIT | ARGP_NO_HELP, NULL, &parser) &&
	                apply_arguments(options, &parser, error);
	if (parser.rejected)
		advise(parser.rejected, parser.rejected == argv[argc - 1], error);
	vector_deinit(&parser.arguments);
	return ok;
}
