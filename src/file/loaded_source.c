#include "src/file/loaded_source.h"

#include "src/base/thread.h"
#include "src/cli/sort_option.h"
#include "src/report/layout/time_of_day.h"

static bool check_keys(const struct loaded_profile *loaded, const struct query *query, struct error *error)
{
	const bool is_of_data = query_sample_attr(query) == SAMPLE_ATTR_DATA,
		   is_of_calls = keys_event(query->keys) == COMPUTED_SYSCALLS;

	if (query->keys & KEYS_CAUSE)
		return query_has_causes(query, query_sort_event(query, &loaded->archive->events)) ||
		       FAIL(error, ERROR_SYSTEM, "%s has no %s. Take a profile with %s %s", loaded->name,
		            is_of_calls ? "system calls" : "waits", OWN_NAME, is_of_calls ? "-s syscall" : "--off-cpu");
	return query_row_events(query, &loaded->archive->events) ||
	       FAIL(error, ERROR_SYSTEM, "%s has no %s. Record them with %s, or %s %s", loaded->name,
	            is_of_data ? "data addresses" : "branches",
	            is_of_data ? "perf mem record, perf record -d -e page-faults" : "perf record -b", OWN_NAME,
	            is_of_data ? "-s data" : "-j any");
}

static bool bind_metrics(struct archive *archive, const struct pmus *pmus, struct error *error)
{
	metrics_bind(&archive->metrics, pmus, &archive->events);
	vector_for_each(metric, &archive->metrics) {
		if (metric->state == METRIC_ASKED && !metric->is_bound) {
			metric->state = metric_is_of_cpu(metric) ? METRIC_HIDDEN : METRIC_AUTOMATIC;
			return FAIL(error, ERROR_SYSTEM,
			            "the metric '%s' needs events that the profile does not have%s%s", metric->name,
			            *metric->formula ? ": " : ". Take one with --topdown=2", metric->formula);
		}
	}
	return true;
}

static bool show_topdown(struct archive *archive, uint32_t level, struct error *error)
{
	const struct metric *const slots = metrics_find(&archive->metrics, topdown_infos[TOPDOWN_SLOTS].name);

	if (slots && slots->has_conflict)
		return FAIL(error, ERROR_SYSTEM,
		            "these profiles are of different CPUs, so they have no top-down analysis in common. Open "
		            "those of one");
	if (level > metrics_defined_topdown_level(&archive->metrics))
		return FAIL(error, ERROR_SYSTEM, "the profile has no top-down analysis%s. Take one with --topdown%s",
		            level > 1 ? " of level 2" : "", level > 1 ? "=2" : "");
	metrics_set_topdown_level(&archive->metrics, level);
	return true;
}

/* Profiles that are merged may lack what each had alone. */
static void drop_unbound_requests(struct archive *archive, const struct pmus *pmus)
{
	struct error ignored;

	while (!bind_metrics(archive, pmus, &ignored))
		continue;
}

/* A metric that only the configuration file requests is optional here, as a file cannot open more events. */
bool loaded_source_choose_metrics(struct loaded_profile *loaded, const struct options *options, struct error *error)
{
	metric_vector *const metrics = &loaded->archive->metrics;
	const bool is_topdown_given = options->given & (BIT(SETTING_TOPDOWN) | BIT(SETTING_METRICS));

	drop_unbound_requests(loaded->archive, options->pmus);
	if (options->topdown_level && is_topdown_given && !show_topdown(loaded->archive, options->topdown_level, error))
		return false;
	if (!options->topdown_level && options->given & (BIT(SETTING_TOPDOWN) | BIT(SETTING_COMPANIONS)))
		metrics_set_topdown_level(metrics, 0);
	vector_for_each(wanted, &options->metrics) {
		struct metric *const known = metrics_find(metrics, wanted->name);
		const bool is_asked = wanted->state == METRIC_ASKED && !options->metrics_line;

		if (known && wanted->is_on_command_line)
			*known = *wanted;
		else if (known && is_asked)
			known->state = METRIC_ASKED;
		else if (!known)
			vector_push(metrics, *wanted);
		if (!known && !is_asked && wanted->state == METRIC_ASKED)
			metrics->items[metrics->count - 1].state = METRIC_AUTOMATIC;
	}
	vector_for_each(metric, metrics)
		if (!options->companions && metric->state == METRIC_AUTOMATIC)
			metric->state = METRIC_HIDDEN;
	return bind_metrics(loaded->archive, options->pmus, error);
}

bool loaded_source_edit(struct source *source, const struct edit *edit, struct error *error)
{
	struct archive *const archive = loaded_source_profile(source)->archive;
	const uint32_t level = topdown_level_find(edit->text);

	if (edit->kind == EDIT_HIDE_METRIC)
		return metrics_hide(&archive->metrics, edit->text, error);
	if (edit->kind != EDIT_SHOW_METRIC)
		return FAIL(error, ERROR_USAGE, "A saved profile has the events and stacks that it was saved with.");
	vector_for_each(metric, &archive->metrics)
		metric->is_on_command_line = false;

	const bool is_shown =
		(level ? show_topdown(archive, level, error) : metrics_ask(&archive->metrics, edit->text, error)) &&
		bind_metrics(archive, source->config.options->pmus, error);

	drop_unbound_requests(archive, source->config.options->pmus);
	return is_shown;
}

struct choices *loaded_source_list_choices(struct source *source)
{
	struct choices *const choices = ecalloc(1, sizeof(*choices));

	choices->catalog = ecalloc(1, sizeof(*choices->catalog));
	metric_choices_add_topdown(&choices->metrics,
	                           metrics_defined_topdown_level(&loaded_source_profile(source)->archive->metrics));
	vector_for_each(metric, &loaded_source_profile(source)->archive->metrics)
		metric_choices_add(&choices->metrics, metric, metric->is_bound);
	return choices;
}

/* While code is being read for an annotation, the screen is refreshed to show the progress. */
bool loaded_source_advance(struct source *source, UNUSED const struct query *query, bool jobs_have_finished)
{
	return jobs_have_finished || !annotation_cache_is_idle(dso_cache_annotations(source->profile->store.dsos));
}

void loaded_source_describe(struct source *source, struct snapshot *snapshot, uint64_t end_ns)
{
	const struct loaded_profile *const loaded = loaded_source_profile(source);
	const struct run_info *const facts = &loaded->archive->info;

	snapshot->target = snapshot_copy_text(snapshot, *facts->target ? facts->target : loaded->name);
	snapshot->file = snapshot_copy_text(snapshot, loaded->name);
	snapshot->state = source->config.is_interactive || snapshot->to_ns >= end_ns ? RUN_ENDED : RUN_SAMPLING;
	snapshot->began_ns = facts->began_ns;
	snapshot->began_is_guess = facts->began_is_guess;
	id_vector_assign(&snapshot->cpus, &facts->cpus);
	notices_add_all(&snapshot->notices, &facts->notices);
	if (snapshot->archive)
		snapshot_finish_archive(snapshot, facts->host, facts->interval_ns);
	vector_for_each(notice, &facts->notices)
		if (snapshot->archive && notice->kind == NOTICE_TRUNCATED)
			notices_add(&snapshot->archive->info.notices, notice->kind, "%s", notice->text);
}

void loaded_source_wait(struct source *source, uint64_t deadline_ns)
{
	poll_until(&(struct pollfd){ .fd = source->config.wakeup_fd, .events = POLLIN }, 1, deadline_ns);
}

bool loaded_source_find_range(const struct options *options, const char *name, struct span covered, struct span *range,
                              struct error *error)
{
	*range =
		(struct span){ MAX(covered.from_ns, options->range.from_ns), MIN(covered.to_ns, options->range.to_ns) };
	if (range->from_ns < range->to_ns)
		return true;

	const bool is_later = options->range.from_ns >= covered.to_ns;
	return FAIL(error, ERROR_SYSTEM, "%s has nothing %s %s. It covers %s", name, is_later ? "after" : "before",
	            calendar_time(is_later ? options->range.from_ns : options->range.to_ns, TIME_FULL).text,
	            calendar_range(covered.from_ns, covered.to_ns).text);
}

void loaded_source_set_range(struct source *source, struct span range, uint64_t own_interval_ns)
{
	const struct options *const options = source->config.options;

	source->first_ns = range.from_ns;
	source->interval_ns = options->given & BIT(SETTING_INTERVAL) ? options->interval_ns : own_interval_ns;
	if (!(options->given & BIT(SETTING_WINDOW)))
		source->query.window_ns = NEVER;
	if (options_have_range(options)) {
		source->query.from_ns = range.from_ns;
		source->query.to_ns = range.to_ns;
		source->query.window_ns = range.to_ns - range.from_ns;
	}
}

bool loaded_source_apply_options(struct source *source, struct error *error)
{
	const struct options *const options = source->config.options;
	struct loaded_profile *const loaded = loaded_source_profile(source);
	const struct archive *const archive = loaded->archive;

	source->query.sort_event = archive->info.event;
	if (!check_keys(loaded, &source->query, error) || !loaded_source_choose_metrics(loaded, options, error) ||
	    !sort_option_apply(options, &archive->events, &archive->metrics, &source->query, error))
		return false;
	source->has_stacks = archive->events.items[source->query.sort_event].stacks.mode != STACKS_NONE;
	return true;
}
