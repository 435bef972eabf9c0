/*
 * Loads the BPF programs for one target, and connects them to counters. They filter the samples of whole CPUs down to
 * the target's, follow its forks, and report its switches and wake-ups. One thread at a time uses this.
 */
#pragma once

#include "events/bpf/shared.h"
#include "src/base/error.h"
#include "src/base/util.h"

struct target_bpf;

/* NULL if this build, this kernel or this user cannot have it. The error then says which, in part of a sentence. */
struct target_bpf *target_bpf_create(struct target_settings settings, struct error *error);
void target_bpf_destroy(struct target_bpf *bpf);

/* Whether the target is less than all tasks. Then the programs report switches too, and not wake-ups alone. */
bool target_bpf_filters(const struct target_bpf *bpf);

/* These return 0 or the errno. */

/* Makes a thread a target, with all that it starts from now on if the settings say so. */
int target_bpf_mark(struct target_bpf *bpf, int32_t tid);
/* Has a counter write only the target's samples. It must be no tracepoint. */
int target_bpf_filter(const struct target_bpf *bpf, int counter_fd);
/* Has the switch records of a CPU written to this PERF_COUNT_SW_BPF_OUTPUT event from now on. */
int target_bpf_set_output(const struct target_bpf *bpf, int32_t cpu, int output_fd);
/* Starts or stops the reports. They cost every switch on the machine a little. */
int target_bpf_report_switches(struct target_bpf *bpf, bool reports);
