/* What ptop asks the kernel for. Every attr is disabled. */
#pragma once

#include "events/event.h"
#include "events/probe/features.h"

/* It samples the event or, if that only counts, counts it. `encoding` is one of the event's. */
struct perf_event_attr attr_for_event(const struct event *event, const struct encoding *encoding,
                                      const struct features *features);

/* How much of the user stack each of its samples has room for. */
uint32_t attr_copied_bytes(const struct event *event, const struct features *features);

/* A dummy event that reports switches. */
struct perf_event_attr attr_for_switches(const struct features *features);

/* The event that the BPF programs write their switch records to. */
struct perf_event_attr attr_for_bpf_output(const struct features *features);
/* The dummy event that reports tasks and mappings. */
struct perf_event_attr attr_for_tracking(const struct features *features);

/* A dummy event that only owns a ring. */
struct perf_event_attr attr_for_ring(const struct features *features);

/* One line for -v, to free. */
char *attr_describe(const struct perf_event_attr *attr);
