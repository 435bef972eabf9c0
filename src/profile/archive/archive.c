#include "src/profile/archive/archive.h"
#include "src/base/hash.h"

const struct pmu *archive_core_pmu(uint32_t core_type)
{
	static const struct pmu cores[MAX_CORE_TYPES] = { { .kind = PMU_CORE } };

	return &cores[core_type % MAX_CORE_TYPES];
}

const struct pmu *archive_uncore_pmu(void)
{
	static const struct pmu package = { .kind = PMU_UNCORE };

	return &package;
}

void archive_destroy(struct archive *archive)
{
	if (!archive)
		return;
	vector_for_each(slice, &archive->slices)
		slice_stats_deinit(&slice->stats);
	vector_deinit(&archive->info.cpus);
	vector_deinit(&archive->info.sockets);
	notices_deinit(&archive->info.notices);
	history_deinit(&archive->info.history);
	vector_deinit(&archive->events);
	vector_deinit(&archive->metrics);
	vector_deinit(&archive->dsos);
	vector_deinit(&archive->segments);
	vector_deinit(&archive->functions);
	vector_deinit(&archive->locations);
	vector_deinit(&archive->frames);
	vector_deinit(&archive->stacks);
	vector_deinit(&archive->task_labels);
	vector_deinit(&archive->slices);
	vector_deinit(&archive->cells);
	strings_deinit(&archive->strings);
	free(archive);
}

uint32_t archive_adopt_event(struct archive *archive, const struct event *event)
{
	vector_for_each(known, &archive->events) {
		if (strcmp(known->name, event->name) == 0 && strcmp(known->filter, event->filter) == 0) {
			known->rate = known->asked_rate = event->rate;
			known->stacks = event->stacks.mode ? event->stacks : known->stacks;
			return known->id;
		}
	}

	const uint32_t id = (uint32_t)archive->events.count;
	if (id < MAX_EVENTS) {
		vector_push(&archive->events, *event);
		archive->events.items[id].id = id;
	}
	return id;
}

void archive_adopt_metric(struct archive *archive, const struct metric *metric)
{
	struct metric *const known = metrics_find(&archive->metrics, metric->name);
	struct metric copy = *metric;

	copy.title = strings_intern(&archive->strings, metric->title);
	copy.is_bound = false;
	if (known && metric_is_of_cpu(known) && metric_is_of_cpu(metric)) {
		copy.has_conflict |= known->has_conflict ||
		                     (*known->formula && *copy.formula && strcmp(known->formula, copy.formula) != 0);
		if (copy.has_conflict)
			*copy.formula = '\0';
		else if (!*copy.formula)
			return;
	}
	if (known)
		*known = copy;
	else
		vector_push(&archive->metrics, copy);
}

void archive_adopt_metrics(struct archive *archive, const struct archive *from)
{
	vector_for_each(metric, &from->metrics)
		archive_adopt_metric(archive, metric);
}

uint64_t archived_dso_id(const struct archived_dso *dso)
{
	const uint64_t id = hash_string((uint64_t)dso->kind << 1 | dso->has_bounds, basename(dso->path));

	if (dso->kind != DSO_FILE && dso->kind != DSO_VDSO)
		return id;
	return dso->build_id.size ? hash_bytes(id, dso->build_id.bytes, dso->build_id.size)
	                          : hash_string(hash_word(id, dso->stamp), dso->path);
}
