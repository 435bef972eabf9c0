#include "src/profile/loaded_profile.h"

#include "src/base/text.h"
#include "src/profile/archive/restore.h"
#include "src/profile/rows/diff.h"

struct loaded_profile *loaded_profile_create(struct archive *archive, const struct load_config *load)
{
	struct loaded_profile *const loaded = ecalloc(1, sizeof(*loaded));
	const struct profile_config config = {
		.filter = &loaded->filter,
		.events = &archive->events,
		.metrics = &archive->metrics,
		.sockets = &archive->info.sockets,
		.host = archive->info.host,
		.trace = load->trace,
		.spans_runs = load->spans_runs,
		.memory_budget = load->memory_budget,
		.unasked_keys = load->unasked_keys,
		.is_offline = load->recorded,
		.grid = { 0, archive->info.step_ns },
		.samples_have_cgroup = true,
		.sees_kernel = archive->info.sees_kernel,
		.counters.clocks_count_idle = archive->info.clocks_count_idle,
	};

	loaded->archive = archive;
	loaded->name = estrdup(load->name);
	loaded->filter.kind = archive->info.has_targets ? FILTER_TASKS : FILTER_NONE;
	profile_init(&loaded->profile, &config,
	             dso_cache_create(load->workers, load->search, &load->origin, load->recorded), load->workers, NULL);
	archive_restore(archive, &loaded->profile.store);
	if (archive->info.is_whole_run)
		store_set_whole_run(&loaded->profile.store, loaded->profile.store.timeline.closed_ns);
	return loaded;
}

void loaded_profile_destroy(struct loaded_profile *loaded)
{
	if (!loaded)
		return;
	profile_deinit(&loaded->profile);
	archive_destroy(loaded->archive);
	free(loaded->name);
	free(loaded);
}

/* Returns the event of the baseline that stands for an operand, which `theirs` has bound if it has that too. */
static const struct event *find_operand(const event_vector *own, const struct profile_config *other,
                                        const struct metric *theirs, const char *name)
{
	for (size_t i = 0; theirs->is_bound && i < theirs->expression.operand_count; i++)
		if (!metric_is_of_cpu(theirs) && strcmp(expression_operand(&theirs->expression, i), name) == 0)
			return diff_find_event(own, events_find_id(other->events, theirs->events[i]));
	return events_find_name(own, name);
}

/* The baseline may be of another CPU, and so keeps its own formulas of top-down analysis and its constants. */
void loaded_profile_adopt_metrics(struct loaded_profile *loaded, const struct profile_config *other)
{
	metric_vector *const metrics = &loaded->archive->metrics;
	metric_vector own = *metrics;

	*metrics = (metric_vector){ 0 };
	vector_append(metrics, other->metrics->items, other->metrics->count);
	vector_for_each(metric, metrics) {
		const struct metric *const known = metrics_find(&own, metric->name);

		if (metric_is_of_cpu(metric))
			text_copy(metric->formula, sizeof(metric->formula),
			          known && metric_is_of_cpu(known) ? known->formula : "");
	}
	vector_deinit(&own);
	metrics_link(metrics);
	for (size_t id = 0; id < other->metrics->count; id++) {
		struct metric *const metric = &metrics->items[id];

		metric->is_bound &= !metric->expression.is_undefined;
		for (size_t i = 0; metric->is_bound && i < metric->expression.operand_count; i++) {
			const struct event *const event =
				find_operand(&loaded->archive->events, other, &other->metrics->items[id],
			                     expression_operand(&metric->expression, i));

			metric->is_bound = event;
			metric->events[i] = event ? event->id : 0;
		}
	}
}
