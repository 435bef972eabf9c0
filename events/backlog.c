#include "events/backlog.h"

#include "events/singles.h"
#include "src/base/clock.h"

typedef VECTOR(uint64_t) time_vector;

enum {
	USUAL_NAME_BYTES = 64
};

void backlog_init(struct backlog *backlog)
{
	*backlog = (struct backlog){ 0 };
	histogram_init(&backlog->shard);
}

void backlog_deinit(struct backlog *backlog)
{
	harvest_deinit(&backlog->harvest);
	vector_deinit(&backlog->samples);
	histogram_deinit(&backlog->shard);
}

void backlog_add(struct backlog *backlog, const struct sample *sample, const struct source *source)
{
	span_include(&backlog->span, (struct span){ sample->time_ns, sample->time_ns });
	backlog->last_ns = sample->time_ns;
	if (source_has_singles(source)) {
		singles_add_sample(&backlog->harvest, sample, source, true);
		return;
	}
	vector_push(&backlog->samples,
	            (struct held_sample){ singles_key(sample, source), sample->time_ns, sample->period });
}

size_t backlog_bytes(const struct backlog *backlog)
{
	const struct harvest *const harvest = &backlog->harvest;

	return backlog->samples.count * sizeof(struct held_sample) +
	       harvest->entries.count * sizeof(struct histogram_entry) + harvest->trace_bytes +
	       harvest->changes.count * (sizeof(struct change) + USUAL_NAME_BYTES);
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

uint64_t backlog_middle_ns(const struct backlog *backlog)
{
	enum {
		STRIDE = 61
	};
	time_vector times = { 0 };

	for (size_t i = 0; i < backlog->harvest.changes.count; i += STRIDE)
		vector_push(&times, backlog->harvest.changes.items[i].time_ns);
	for (size_t i = 0; i < backlog->samples.count; i += STRIDE)
		vector_push(&times, backlog->samples.items[i].time_ns);
	for (size_t i = 0; i < backlog->harvest.entries.count; i += STRIDE)
		vector_push(&times, backlog->harvest.entries.items[i].last_ns);
	vector_sort(&times, compare_times);

	const uint64_t middle_ns = times.count ? times.items[times.count / 2] : 0;
	vector_deinit(&times);
	return middle_ns;
}

/* How many of the sorted times are no later than this one. */
static uint32_t count_until(const time_vector *times, uint64_t time_ns)
{
	size_t low = 0, high = times->count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (times->items[middle] <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return (uint32_t)low;
}

static void empty_shard(struct backlog *backlog)
{
	struct histogram_page *const page = histogram_publish(&backlog->shard) ? histogram_take(&backlog->shard) : NULL;

	if (!page)
		return;
	vector_append(&backlog->harvest.entries, page->entries, page->count);
	histogram_return(&backlog->shard, page);
}

/* Samples need no sorting: those that lie between the same two changes mean the same. */
void backlog_count(struct backlog *backlog, uint64_t until_ns, struct grid grid)
{
	time_vector changes = { 0 };
	size_t kept = 0;

	vector_for_each(change, &backlog->harvest.changes)
		vector_push(&changes, change->time_ns);
	vector_sort(&changes, compare_times);
	vector_for_each(sample, &backlog->samples) {
		if (sample->time_ns > until_ns) {
			backlog->samples.items[kept++] = *sample;
			continue;
		}
		sample->key.slice = (uint32_t)(minus_or_zero(sample->time_ns, grid.origin_ns) / grid.step_ns);
		sample->key.epoch = count_until(&changes, sample->time_ns);
		while (!histogram_add(&backlog->shard, &sample->key, sample->time_ns, sample->period))
			empty_shard(backlog);
	}
	empty_shard(backlog);
	backlog->samples.count = kept;
	backlog->harvest.complete_ns = until_ns;
	vector_deinit(&changes);
}
