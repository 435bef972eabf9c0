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
