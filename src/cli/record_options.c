#include "src/cli/record_options.h"

#include <ctype.h>

#include "events/parse/grammar.h"
#include "events/record/raw_stack.h"
#include "src/base/moment.h"
#include "src/base/quantity.h"
#include "src/base/text.h"

#define DEFAULT_INTERVAL_NS (10 * SECOND)
#define MIN_INTERVAL_NS (100 * MILLISECOND)
#define MAX_INTERVAL_NS (3600 * SECOND)
#define MIN_KEEP_BYTES (16 * KIB)

enum {
	DEFAULT_RECORD_FREQUENCY = 97
};

/* Only here does letter case matter: 10m is minutes, and 10M megabytes. */
static bool set_limit(struct record_options *record, const char *text, struct error *error)
{
	const char last = text[strlen(text) - 1];
	uint64_t value;

	if (isdigit((unsigned char)last))
		return FAIL(error, ERROR_USAGE, "--keep %.40s could be an age or a size. Add a unit, as in 14d or 1G",
		            text);
	if (last != 'M' && quantity_parse_time(text, &value))
		return (record->keep_ns = value) >= SECOND ||
		       FAIL(error, ERROR_USAGE, "--keep takes an age of at least 1s");
	if (quantity_parse_size(text, &value))
		return (record->keep_bytes = value) >= MIN_KEEP_BYTES ||
		       FAIL(error, ERROR_USAGE, "--keep takes a size of at least 16K");
	return FAIL(error, ERROR_USAGE,
	            "--keep takes an age such as 14d or 90m, or a size such as 1G or 500M, not '%.200s'", text);
}

bool record_options_set_keep(struct record_options *record, const char *value, struct error *error)
{
	string_vector parts = { 0 };

	text_split(value, ",", &parts);

	bool ok = parts.count || FAIL(error, ERROR_USAGE, "--keep takes an age such as 14d, or a size such as 1G");
	vector_for_each(part, &parts)
		ok = ok && set_limit(record, *part, error);
	string_vector_deinit(&parts);
	record->has_keep = true;
	return ok;
}

/* Returns an option that was given and is for showing a profile, or NULL. */
static const char *find_shown(const struct options *options)
{
	const struct sample_filter *const filter = &options->samples;

	if (options->inputs.count || options->baseline || options_have_range(options))
		return options->inputs.count ? "-i" : options->baseline ? "--baseline" : "--from or --to";
	if (options->output || options->has_format || options->has_count || options->annotate)
		return options->output       ? "-o"
		       : options->has_format ? "--format"
		       : options->has_count  ? "-n"
		                             : "--annotate";
	return *options->query.filter || filter->comms.count || filter->dsos.count || filter->symbols.count ||
	                       options->given & BIT(SETTING_HIDDEN_CODE)
	               ? "filter"
	               : NULL;
}

/* One clock with stacks is what explains a slow hour, and it holds none of the CPU's counters for months. */
static bool set_defaults(struct options *options, struct error *error)
{
	options->batch = true;
	options->companions = false;
	if (!(options->given & BIT(SETTING_INTERVAL)))
		options->interval_ns = DEFAULT_INTERVAL_NS;
	if (!options->rate.frequency && !options->rate.period)
		options->rate.frequency = DEFAULT_RECORD_FREQUENCY;
	if (!(options->given & BIT(SETTING_STACKS)) && !options->stacks.mode)
		options->stacks = raw_stack_best_mode();
	if (options->interval_ns < MIN_INTERVAL_NS || options->interval_ns > MAX_INTERVAL_NS)
		return FAIL(error, ERROR_USAGE, "with --record, -d takes a time from 100ms to 1h");
	return output_format_find("pprof", &options->format, error) &&
	       (options->events.count || events_parse(options->pmus, "cpu-clock", &options->events, error));
}

bool record_options_finish(struct options *options, struct error *error)
{
	const struct record_options *const record = &options->record;

	if (record->push_auth && !record->push_url)
		return FAIL(error, ERROR_USAGE, "--push-auth has the credentials for --push. Add --push URL");
	if (!record->folder)
		return !(record->has_keep || record->push_url) ||
		       FAIL(error, ERROR_USAGE, "%s is for the recorder. Add --record DIR",
		            record->has_keep ? "--keep" : "--push");
	if (find_shown(options))
		return FAIL(error, ERROR_USAGE,
		            "--record keeps all samples and shows nothing, so it takes no %s. Look at the folder with: "
		            "%s -i %s",
		            find_shown(options), OWN_NAME, record->folder);
	return set_defaults(options, error);
}

bool range_options_finish(struct options *options, struct error *error)
{
	const uint64_t now = clock_read_ns(CLOCK_REALTIME);
	struct span *const range = &options->range;

	if (!options_have_range(options))
		return true;
	if (!options->inputs.count && !options->baseline)
		return FAIL(error, ERROR_USAGE,
		            "--from and --to choose a stretch of what was recorded. Name that with -i");
	if (options->from && !moment_parse(options->from, now, 0, &range->from_ns, error)) {
		error_prefix(error, "--from: ");
		return false;
	}
	if (options->to && !moment_parse(options->to, now, options->from && *options->from != '-' ? range->from_ns : 0,
	                                 &range->to_ns, error)) {
		error_prefix(error, "--to: ");
		return false;
	}
	return range->from_ns < range->to_ns || FAIL(error, ERROR_USAGE, "--to must be later than --from");
}
