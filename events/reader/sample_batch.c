#include "events/reader/sample_batch.h"

#include <limits.h>

#include "src/base/clock.h"

static const char *store_name(char_vector *names, const char *name, size_t size)
{
	char *const kept = memcpy(names->items + names->count, name, size);

	kept[size - 1] = '\0';
	names->count += size;
	return kept;
}

/* Moves the names to a new, larger block. They share one block because a fork storm has thousands per second. */
static void make_room_for_name(struct sample_batch *batch, size_t size)
{
	char_vector names = { 0 };

	vector_reserve(&names, MAX(2 * (batch->name_bytes + size), 16 * KIB));
	vector_for_each(record, &batch->sideband)
		record->name = record->name ? store_name(&names, record->name, strlen(record->name) + 1) : NULL;
	vector_deinit(&batch->names);
	batch->names = names;
}

void sample_batch_add_sideband(struct sample_batch *batch, struct sideband_record sideband)
{
	const size_t size =
		sideband.name ? strnlen(sideband.name, PATH_MAX) + 1 : 0; /* the kernel's names are no longer */

	if (size > batch->names.capacity - batch->names.count)
		make_room_for_name(batch, size);
	if (size)
		sideband.name = store_name(&batch->names, sideband.name, size);
	batch->name_bytes += size;
	vector_push(&batch->sideband, sideband);
}

void sample_batch_add_frames(struct sample_batch *batch, struct histogram_entry *entry, struct cursor frames)
{
	batch->raw_stack_bytes -= raw_stack_size(entry->raw_stack);
	entry->raw_stack = raw_stack_add_frames(entry->raw_stack, frames);
	batch->raw_stack_bytes += raw_stack_size(entry->raw_stack);
}

void sample_batch_add_syscalls(struct sample_batch *batch, uint32_t event, const struct syscall_count *count)
{
	vector_push(&batch->entries,
	            (struct histogram_entry){ .key = { .ip = count->site,
	                                               .cgroup = count->cgroup,
	                                               .pid = count->pid,
	                                               .tid = count->tid,
	                                               .cpu = count->cpu,
	                                               .event = (uint8_t)event },
	                                      .first_ns = count->last_ns,
	                                      .last_ns = count->last_ns,
	                                      .kind = ENTRY_SYSCALLS,
	                                      .syscalls = { count->resource, count->count, count->total_ns,
	                                                    count->longest_ns, count->syscall, count->error,
	                                                    count->resource_kind } });
	batch->is_ordered = true;
}

void sample_batch_add_trace(struct sample_batch *batch, struct trace_record record)
{
	vector_push(&batch->traces, record);
	batch->trace_bytes += sizeof(record) + record.size;
}

/* Losses that are close in time are merged, and so are all losses beyond a limit. */
void sample_batch_add_losses(struct sample_batch *batch, struct span span, const struct losses *losses)
{
	enum {
		MAX_LOSSES = 4096
	};
	struct timed_losses *const last = batch->losses.count ? &batch->losses.items[batch->losses.count - 1] : NULL;

	if (!losses->lost && !losses->dropped && !losses->throttled)
		return;
	if (!last || (batch->losses.count < MAX_LOSSES &&
	              (span.from_ns < last->span.from_ns || span.to_ns > last->span.from_ns + MILLISECOND))) {
		vector_push(&batch->losses, (struct timed_losses){ span, *losses });
		return;
	}
	span_include(&last->span, span);
	losses_add(&last->losses, losses);
}

void sample_batch_add_gap(struct sample_batch *batch, struct span gap)
{
	if (!gap.to_ns)
		return;
	sample_batch_add_sideband(batch,
	                          (struct sideband_record){ .kind = SIDEBAND_GAP_BEGIN, .time_ns = gap.from_ns });
	sample_batch_add_sideband(
		batch, (struct sideband_record){ .kind = SIDEBAND_GAP_END, .time_ns = MAX(gap.from_ns, gap.to_ns) });
}

void sample_batch_add_switch_gap(struct sample_batch *batch, struct span gap, bool is_loss)
{
	if (!gap.to_ns)
		return;
	sample_batch_add_sideband(
		batch,
		(struct sideband_record){ .kind = SIDEBAND_WAITS_END, .time_ns = gap.from_ns, .is_loss = is_loss });
	sample_batch_add_sideband(batch, (struct sideband_record){ .kind = SIDEBAND_WAITS_BEGIN,
	                                                           .time_ns = MAX(gap.from_ns, gap.to_ns) });
}

void sample_batch_drop_complete(struct sample_batch *batch)
{
	size_t entries = 0, records = 0, traces = 0;

	vector_for_each(trace, &batch->traces)
		if (trace->time_ns > batch->complete_ns)
			batch->traces.items[traces++] = *trace;
		else
			batch->trace_bytes -= sizeof(*trace) + trace->size;
	batch->traces.count = traces;
	vector_for_each(entry, &batch->entries)
		if (entry->last_ns > batch->complete_ns)
			batch->entries.items[entries++] = *entry;
	vector_for_each(record, &batch->sideband)
		if (record->time_ns > batch->complete_ns)
			batch->sideband.items[records++] = *record;
	batch->descriptions.count = 0;
	batch->entries.count = entries;
	batch->sideband.count = records;
	batch->names.count = records ? batch->names.count : 0;
	batch->name_bytes = 0;
	vector_for_each(record, &batch->sideband)
		batch->name_bytes += record->name ? strlen(record->name) + 1 : 0;
	batch->is_ordered &= entries > 0;
}

void entries_deinit(entry_vector *entries)
{
	vector_for_each(entry, entries)
		free(entry->raw_stack);
	vector_deinit(entries);
}

void sample_batch_deinit(struct sample_batch *batch)
{
	vector_deinit(&batch->descriptions);
	vector_deinit(&batch->losses);
	trace_records_deinit(&batch->traces);
	vector_deinit(&batch->names);
	vector_deinit(&batch->sideband);
	entries_deinit(&batch->entries);
}
