/*
 * The queue in which a reader passes on the records that cannot be counted: samples with stacks, and switch records.
 * It is apart from that of task and map records, so that a flood of stacks never costs one of those.
 */
#pragma once

#include "events/reader/sample_batch.h"
#include "events/ring/id_table.h"
#include "events/ring/ring.h"

/* Reader. Both give false if there is no room; samples leave some for switch records. */
MUST_CHECK bool sample_queue_push_sample(const struct ring *queue, const struct perf_event_header *record,
                                         const struct sample *sample);
MUST_CHECK bool sample_queue_push_switch(const struct ring *queue, const struct perf_event_header *record,
                                         const struct record_layout *layout);

/* Collector. Makes an entry of each record. */
void sample_queue_take(const struct ring *queue, const struct id_table *id_table, int32_t cpu,
                       struct sample_batch *batch);

/* With a slice and an epoch of 0. In place, as a CPU is slow to copy what it has just written field by field. */
static inline void sample_queue_set_key(struct histogram_key *key, const struct sample *sample,
                                        const struct record_layout *layout)
{
	*key = (struct histogram_key){ .ip = sample->ip,
		                       .cgroup = sample->cgroup,
		                       .pid = sample->pid,
		                       .tid = sample->tid,
		                       .origin = layout->origin,
		                       .cpu = (uint16_t)sample->cpu,
		                       .event = (uint8_t)layout->event,
		                       .mode = sample->mode & PERF_RECORD_MISC_CPUMODE_MASK };
}

/* Adds one sample as an entry of its own: with its stack if there is room for that, and its data address. */
void sample_queue_add_sample(struct sample_batch *batch, const struct sample *sample,
                             const struct record_layout *layout, bool has_room);

/* Adds an entry for each of its branches. */
void sample_queue_add_branches(struct sample_batch *batch, const struct sample *sample,
                               const struct record_layout *layout);
