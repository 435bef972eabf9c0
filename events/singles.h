/*
 * The queue in which a reader passes on the records that cannot be counted: samples with stacks, and switch records.
 * It is apart from that of task and map records, so that a flood of stacks never costs one of those.
 */
#pragma once

#include "events/harvest.h"
#include "events/ring.h"
#include "events/sources.h"

/* Reader. Both give false if there is no room; samples leave some for switch records. */
MUST_CHECK bool singles_push_sample(const struct ring *queue, const struct perf_event_header *record,
                                    const struct sample *sample);
MUST_CHECK bool singles_push_switch(const struct ring *queue, const struct perf_event_header *record,
                                    const struct source *source);

/* Collector. Makes an entry of each record. */
void singles_take(const struct ring *queue, const struct sources *sources, int32_t cpu, struct harvest *harvest);

/* With a slice and an epoch of 0. In place, as a CPU is slow to copy what it has just written field by field. */
static inline void singles_set_key(struct histogram_key *key, const struct sample *sample, const struct source *source)
{
	*key = (struct histogram_key){ .ip = sample->ip,
		                       .cgroup = sample->cgroup,
		                       .pid = sample->pid,
		                       .tid = sample->tid,
		                       .origin = source->origin,
		                       .cpu = (uint16_t)sample->cpu,
		                       .event = (uint8_t)source->event,
		                       .mode = sample->mode & PERF_RECORD_MISC_CPUMODE_MASK };
}

/* Adds one sample as an entry of its own: with its stack if there is room for that, and its data address. */
void singles_add_sample(struct harvest *harvest, const struct sample *sample, const struct source *source,
                        bool has_room);

/* Adds an entry for each of its branches. */
void singles_add_branches(struct harvest *harvest, const struct sample *sample, const struct source *source);
