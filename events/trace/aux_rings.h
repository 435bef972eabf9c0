/*
 * Takes a live hardware trace from the kernel. Each traced thread has an event on each CPU, which its children inherit.
 * The first event of a CPU owns a ring and an AUX area, and the others write to those. A thread can have only one
 * tracer, so these events stay open while counters are replaced. Only one thread at a time may use this module.
 */
#pragma once

#include "events/probe/features.h"
#include "events/ring/ring.h"
#include "events/trace/trace.h"

struct aux_ring {
	int32_t cpu;
	id_vector fds;
	id_vector awaiting_exec;           /* those of `fds` that the kernel will enable */
	int poke_fd;                       /* reports the kernel's changes to its code; -1 for none */
	struct perf_event_mmap_page *page; /* NULL until a thread is attached */
	size_t mapped_bytes;
	struct ring records;
	uint8_t *area;
};

/* A zeroed struct has no rings, and traces nothing. */
struct aux_rings {
	struct perf_event_attr attr;
	const char *filter; /* as the kernel takes it, or NULL */
	bool takes_pokes;
	bool is_enabled;
	VECTOR(struct aux_ring) rings;
};

/* `filter` must outlive the rings. */
void aux_rings_init(struct aux_rings *rings, const struct perf_event_attr *attr, const char *filter,
                    const id_vector *cpus, const struct features *features);
void aux_rings_deinit(struct aux_rings *rings);

/* Traces a thread once the rings are enabled, or with `from_exec` from its next exec. Returns 0 or the errno. */
MUST_CHECK int aux_rings_attach(struct aux_rings *rings, int32_t tid, bool from_exec);

void aux_rings_enable(struct aux_rings *rings, bool enable);

/* Appends what has been written since the last call, and makes room for more. */
void aux_rings_take(struct aux_rings *rings, trace_record_vector *records);
