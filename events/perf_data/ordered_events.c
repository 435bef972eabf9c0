#include "events/perf_data/ordered_events.h"

#include <assert.h>

#include "events/reader/sample_queue.h"
#include "src/base/clock.h"

struct timestamp {
	uint64_t ns;
};

typedef VECTOR(struct timestamp) time_vector;

void ordered_events_init(struct ordered_events *ordered_events, size_t max_counted_bytes)
{
	*ordered_events = (struct ordered_events){ .max_counted = max_counted_bytes / sizeof(struct histogram_entry) };
	deferred_chains_init(&ordered_events->deferred);
	map_init(&ordered_events->counted, sizeof(struct histogram_key), sizeof(struct histogram_entry));
}

void ordered_events_deinit(struct ordered_events *ordered_events)
{
	sample_batch_deinit(&ordered_events->batch);
	vector_deinit(&ordered_events->samples);
	deferred_chains_deinit(&ordered_events->deferred);
	map_deinit(&ordered_events->counted);
}

void ordered_events_add(struct ordered_events *ordered_events, const struct sample *sample,
                        const struct record_layout *layout)
{
	span_include(&ordered_events->span, (struct span){ sample->time_ns, sample->time_ns });
	ordered_events->last_ns = sample->time_ns;
	if (record_layout_needs_queue(layout)) {
		sample_queue_add_sample(&ordered_events->batch, sample, layout, true);

		const struct raw_stack *const raw_stack =
			ordered_events->batch.entries.items[ordered_events->batch.entries.count - 1].raw_stack;
		if (raw_stack && raw_stack->is_deferred)
			deferred_chains_take_last(&ordered_events->deferred, &ordered_events->batch);
		return;
	}
	vector_reserve(&ordered_events->samples, 1);

	struct buffered_sample *const buffered = &ordered_events->samples.items[ordered_events->samples.count++];
	sample_queue_set_key(&buffered->key, sample, layout);
	buffered->time_ns = sample->time_ns;
	buffered->period = sample->period;
}

/* The span includes the sample, because the slices are fitted to the span. */
void ordered_events_add_branches(struct ordered_events *ordered_events, const struct sample *sample,
                                 const struct record_layout *layout)
{
	span_include(&ordered_events->span, (struct span){ sample->time_ns, sample->time_ns });
	sample_queue_add_branches(&ordered_events->batch, sample, layout);
}

size_t ordered_events_bytes(const struct ordered_events *ordered_events)
{
	const struct sample_batch *const batch = &ordered_events->batch;

	return ordered_events->samples.count * sizeof(struct buffered_sample) +
	       batch->entries.count * sizeof(struct histogram_entry) + batch->raw_stack_bytes +
	       batch->sideband.count * sizeof(struct sideband_record) + batch->name_bytes +
	       ordered_events->deferred.bytes + batch->trace_bytes;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct timestamp *)a)->ns, ((const struct timestamp *)b)->ns);
}

uint64_t ordered_events_middle_ns(const struct ordered_events *ordered_events)
{
	enum {
		STRIDE = 61
	};
	time_vector times = { 0 };

	for (size_t i = 0; i < ordered_events->batch.sideband.count; i += STRIDE)
		vector_push(&times, (struct timestamp){ ordered_events->batch.sideband.items[i].time_ns });
	for (size_t i = 0; i < ordered_events->samples.count; i += STRIDE)
		vector_push(&times, (struct timestamp){ ordered_events->samples.items[i].time_ns });
	for (size_t i = 0; i < ordered_events->batch.entries.count; i += STRIDE)
		vector_push(&times, (struct timestamp){ ordered_events->batch.entries.items[i].last_ns });
	for (size_t i = 0; i < ordered_events->batch.traces.count; i += STRIDE)
		vector_push(&times, (struct timestamp){ ordered_events->batch.traces.items[i].time_ns });
	vector_sort(&times, compare_times);

	const uint64_t middle_ns = times.count ? times.items[times.count / 2].ns : ordered_events->span.to_ns;
	vector_deinit(&times);
	return middle_ns;
}

/* Moves the counted entries into the batch. They may take megabytes, so the batch takes over the map's array. */
static void hand_over(struct ordered_events *ordered_events)
{
	entry_vector *const entries = &ordered_events->batch.entries;
	entry_vector all = { ordered_events->counted.entries, ordered_events->counted.count,
		             ordered_events->counted.capacity };

	if (!all.count)
		return;
	vector_append(&all, entries->items, entries->count);
	vector_deinit(entries);
	*entries = all;
	ordered_events->counted.entries = NULL;
	map_deinit(&ordered_events->counted);
}

static void count_samples(struct ordered_events *ordered_events, const struct buffered_sample *samples, size_t count)
{
	void *entries[MAP_BATCH];

	for (size_t taken; (taken = MIN(count, (size_t)MAP_BATCH)); samples += taken, count -= taken) {
		map_insert_batch(&ordered_events->counted, samples, sizeof(*samples), taken, entries);
		for (size_t i = 0; i < taken; i++)
			histogram_entry_add_sample(entries[i], samples[i].time_ns, samples[i].period);
	}
}

/* Samples need no sorting: all samples between the same two sideband records are resolved alike. */
void ordered_events_count(struct ordered_events *ordered_events, uint64_t until_ns, struct grid grid, bool is_last)
{
	struct buffered_sample *const samples = ordered_events->samples.items;
	time_vector sideband_times = { 0 };
	size_t kept = 0;

	assert(grid.step_ns > 0);
	deferred_chains_release(&ordered_events->deferred, until_ns, &ordered_events->batch);
	if (until_ns >= ordered_events->counted_until_ns || grid.step_ns != ordered_events->counted_step_ns)
		hand_over(ordered_events);
	vector_for_each(record, &ordered_events->batch.sideband)
		if (record->time_ns <= until_ns)
			vector_push(&sideband_times, (struct timestamp){ record->time_ns });
	vector_sort(&sideband_times, compare_times);
	for (size_t i = 0, first = 0; i <= ordered_events->samples.count; i++) {
		if (i < ordered_events->samples.count && samples[i].time_ns <= until_ns) {
			const uint64_t time_ns = minus_or_zero(samples[i].time_ns, grid.origin_ns);

			samples[i].key.slice = time_ns < grid.step_ns ? 0 : (uint32_t)(time_ns / grid.step_ns);
			samples[i].key.epoch = (uint32_t)vector_upper_bound(&sideband_times, ns, samples[i].time_ns);
			continue;
		}
		count_samples(ordered_events, samples + first, i - first);
		first = i + 1;
		if (i < ordered_events->samples.count)
			samples[kept++] = samples[i];
	}
	if (is_last || sideband_times.count || ordered_events->counted.count > ordered_events->max_counted)
		hand_over(ordered_events);
	ordered_events->counted_until_ns =
		until_ns + grid.step_ns - minus_or_zero(until_ns, grid.origin_ns) % grid.step_ns;
	ordered_events->counted_step_ns = grid.step_ns;
	ordered_events->samples.count = kept;
	ordered_events->batch.complete_ns = until_ns;
	vector_deinit(&sideband_times);
}
