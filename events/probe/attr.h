/* Builds the perf_event_attr of every event that ptop opens. Each attr is returned with `disabled` set. */
#pragma once

#include "events/event.h"
#include "events/probe/features.h"

/* Returns the attr that samples the event, or counts it if it is counts_only. `encoding` is one of the event's. */
struct perf_event_attr attr_for_event(const struct event *event, const struct encoding *encoding,
                                      const struct features *features);

/* Returns how many bytes of the user stack each of the event's samples has room for. */
uint32_t attr_copied_bytes(const struct event *event, const struct features *features);

/* Returns the attr of a dummy event that reports context switches. */
struct perf_event_attr attr_for_switches(const struct features *features);

/* Returns the attr of the event that the BPF programs write their switch records to. */
struct perf_event_attr attr_for_bpf_output(const struct features *features);

/* As attr_for_bpf_output, with the user stack of a wait event's waker, or of a thread in a system call. */
struct perf_event_attr attr_for_callers(const struct event *event, const struct features *features);

/* Returns the attr of one of the two tracepoints that stand in for BPF for the event syscalls. */
struct perf_event_attr attr_for_syscall_tracepoint(const struct event *event, uint64_t id, bool is_exit,
                                                   const struct features *features);

/* Returns the attr of the tracking event, a dummy event that reports tasks and mappings. */
struct perf_event_attr attr_for_tracking(const struct features *features);

/* Returns the attr of a dummy event that only owns a ring. */
struct perf_event_attr attr_for_ring(const struct features *features);

/* Returns one line that describes the attr, for -v. The caller frees it. */
char *attr_describe(const struct perf_event_attr *attr);
