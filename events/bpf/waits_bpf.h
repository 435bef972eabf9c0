/*
 * Loads the BPF programs that report the target's context switches with their causes (struct cause_record), in place of
 * those of target_bpf_report_switches. Only one thread at a time may use this module.
 */
#pragma once

#include "events/bpf/causes.h"
#include "events/bpf/target_bpf.h"

struct waits_bpf;

/*
 * Loads and attaches the programs. Returns NULL on failure, and the error's message is then a clause that says why.
 * `target` must outlive the result, and can have only one at a time.
 */
struct waits_bpf *waits_bpf_create(const struct target_bpf *target, struct error *error);
void waits_bpf_destroy(struct waits_bpf *bpf);

/*
 * Sends a CPU's records to this PERF_COUNT_SW_BPF_OUTPUT event from now on. The records of a WAKER_TARGET that wakes a
 * thread go to the event that `has_stacks`, and all others to the other. Returns 0 or the errno.
 */
int waits_bpf_set_output(const struct waits_bpf *bpf, int32_t cpu, int output_fd, bool has_stacks);

/* Returns the name of a RESOURCE_NAMED, to free, or NULL if the kernel no longer has it. */
char *waits_bpf_resource_name(const struct waits_bpf *bpf, uint64_t resource);
