/*
 * The queue in which a reader passes the collector the records that the histogram cannot count: switch records, and
 * samples with stacks, branches, data addresses or an interpreter's frames. It is separate from the sideband queue, so
 * that a flood of stacks never causes a sideband record to be dropped.
 */
#pragma once

#include "events/bpf/shared.h"
#include "events/reader/sample_batch.h"
#include "events/record/raw_stack.h"
#include "events/ring/id_table.h"
#include "events/ring/ring.h"

/* The reader calls these. They return false if there is no room. Samples leave some room free for switch records. */
MUST_CHECK bool sample_queue_push_sample(const struct ring *queue, const struct perf_event_header *record,
                                         const struct sample *sample);
MUST_CHECK bool sample_queue_push_unwound(const struct ring *queue, const struct perf_event_header *record,
                                          const struct sample *sample, const struct raw_frame *frames, size_t count);
MUST_CHECK bool sample_queue_push_switch(const struct ring *queue, const struct perf_event_header *record,
                                         const struct record_layout *layout);

/* Returns the runtime record in a sample of the BPF output event, and its header. It is empty if it is damaged. */
struct cursor sample_queue_runtime_record(const struct sample *sample, struct runtime_record *header);

/* A record of frames that has been taken from a queue, while its sample has not. */
struct held_frames {
	byte_vector record; /* empty for none */
	int32_t tid;
	uint64_t time_ns;
};

/* The collector calls this to move the queued records into the batch as entries. Each queue has its own `held`. */
void sample_queue_take(const struct ring *queue, const struct id_table *id_table, int32_t cpu, struct held_frames *held,
                       struct sample_batch *batch);

/*
 * Sets the key of a sample, with a slice and epoch of 0. It writes in place because copying a struct that was just
 * written field by field is slow.
 */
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

/* Adds a sample as an entry of its own, with its data address and, if `has_room`, its stack. */
void sample_queue_add_sample(struct sample_batch *batch, const struct sample *sample,
                             const struct record_layout *layout, bool has_room);

/* Adds an entry for each branch record of the sample. */
void sample_queue_add_branches(struct sample_batch *batch, const struct sample *sample,
                               const struct record_layout *layout);
