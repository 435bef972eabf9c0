#include "events/backlog.h"

#include <assert.h>

#include "events/singles.h"
#include "src/base/clock.h"

typedef VECTOR(uint64_t) time_vector;

void backlog_init(struct backlog *backlog, size_t most_counted_bytes)
{
	*backlog = (struct backlog){ .most_counted = most_counted_bytes / sizeof(struct histogram_entry) };
	deferred_init(&backlog->deferred);
	map_init(&backlog->counted, sizeof(struct histogram_key), sizeof(struct histogram_entry));
}

void backlog_deinit(struct backlog *backlog)
{
	harvest_deinit(&backlog->harvest);
	vector_deinit(&backlog->samples);
	deferred_deinit(&backlog->deferred);
	map_deinit(&backlog->counted);
}

void backlog_add(struct backlog *backlog, const struct sample *sample, const struct source *source)
{
	span_include(&backlog->span, (struct span){ sample->time_ns, sample->time_ns });
	backlog->last_ns = sample->time_ns;
	if (source_has_singles(source)) {
		singles_add_sample(&backlog->harvest, sample, source, true);

		const struct trace *const trace =
			backlog->harvest.entries.items[backlog->harvest.entries.count - 1].trace;
		if (trace && trace->is_deferred)
			deferred_take_last(&backlog->deferred, &backlog->harvest);
		return;
	}
	vector_reserve(&backlog->samples, 1);

	struct held_sample *const held = &backlog->samples.items[backlog->samples.count++];
	singles_set_key(&held->key, sample, source);
	held->time_ns = sample->time_ns;
	held->period = sample->period;
}

size_t backlog_bytes(const struct backlog *backlog)
{
	const struct harvest *const harvest = &backlog->harvest;

	return backlog->samples.count * sizeof(struct held_sample) +
	       harvest->entries.count * sizeof(struct histogram_entry) + harvest->trace_bytes +
	       harvest->changes.count * sizeof(struct change) + harvest->name_bytes + backlog->deferred.bytes;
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

	const uint64_t middle_ns = times.count ? times.items[times.count / 2] : backlog->span.to_ns;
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

/* There may be megabytes of them, so the harvest takes over their array. */
static void hand_over(struct backlog *backlog)
{
	entry_vector *const entries = &backlog->harvest.entries;
	entry_vector all = { backlog->counted.entries, backlog->counted.count, backlog->counted.capacity };

	if (!all.count)
		return;
	vector_append(&all, entries->items, entries->count);
	vector_deinit(entries);
	*entries = all;
	backlog->counted.entries = NULL;
	map_deinit(&backlog->counted);
}

static void count_samples(struct backlog *backlog, const struct held_sample *samples, size_t count)
{
	void *entries[MAP_BATCH];

	for (size_t taken; (taken = MIN(count, (size_t)MAP_BATCH)); samples += taken, count -= taken) {
		map_insert_batch(&backlog->counted, samples, sizeof(*samples), taken, entries);
		for (size_t i = 0; i < taken; i++)
			entry_count(entries[i], samples[i].time_ns, samples[i].period);
	}
}

/* Samples need no sorting: those that lie between the same two changes mean the same. */
void backlog_count(struct backlog *backlog, uint64_t until_ns, struct grid grid, bool is_last)
{
	struct held_sample *const samples = backlog->samples.items;
	time_vector changes = { 0 };
	size_t kept = 0;

	assert(grid.step_ns > 0);
	deferred_release(&backlog->deferred, until_ns, &backlog->harvest);
	if (until_ns >= backlog->counted_until_ns || grid.step_ns != backlog->counted_step_ns)
		hand_over(backlog);
	vector_for_each(change, &backlog->harvest.changes)
		if (change->time_ns <= until_ns)
			vector_push(&changes, change->time_ns);
	vector_sort(&changes, compare_times);
	for (size_t i = 0, first = 0; i <= backlog->samples.count; i++) {
		if (i < backlog->samples.count && samples[i].time_ns <= until_ns) {
			const uint64_t time_ns = minus_or_zero(samples[i].time_ns, grid.origin_ns);

			samples[i].key.slice = time_ns < grid.step_ns ? 0 : (uint32_t)(time_ns / grid.step_ns);
			samples[i].key.epoch = count_until(&changes, samples[i].time_ns);
			continue;
		}
		count_samples(backlog, samples + first, i - first);
		first = i + 1;
		if (i < backlog->samples.count)
			samples[kept++] = samples[i];
	}
	if (is_last || changes.count || backlog->counted.count > backlog->most_counted)
		hand_over(backlog);
	backlog->counted_until_ns = until_ns + grid.step_ns - minus_or_zero(until_ns, grid.origin_ns) % grid.step_ns;
	backlog->counted_step_ns = grid.step_ns;
	backlog->samples.count = kept;
	backlog->harvest.complete_ns = until_ns;
	vector_deinit(&changes);
}
