/*
 * Loads the BPF programs for one target, and connects them to counters. The programs filter CPU-wide samples down to
 * the target's, follow its forks, and report its context switches and wake-ups. Only one thread at a time may use this
 * module.
 */
#pragma once

#include "events/bpf/shared.h"
#include "src/base/cursor.h"
#include "src/base/error.h"
#include "src/base/util.h"

struct bpf_object;
struct target_bpf;

/* Returns NULL if this build, kernel or user cannot use BPF. The error's message is then a clause that says why. */
struct target_bpf *target_bpf_create(struct target_settings settings, struct error *error);
void target_bpf_destroy(struct target_bpf *bpf);

/* Returns whether the target is only some tasks. The programs then report context switches as well as wake-ups. */
bool target_bpf_filters(const struct target_bpf *bpf);

/*
 * Opens an object file whose programs use target.bpf.h, so that they have the same target. Returns NULL with errno set
 * on failure.
 */
struct bpf_object *target_bpf_open_beside(const struct target_bpf *bpf, struct cursor file);

/* The remaining functions return 0 or the errno. */

/* Makes a thread a target. With `inherit`, the threads and processes that it starts later are targets too. */
int target_bpf_mark(struct target_bpf *bpf, int32_t tid);

/* Makes a counter write only the target's samples. The counter must not be a tracepoint. */
int target_bpf_filter(const struct target_bpf *bpf, int counter_fd);

/* Sends a CPU's switch records to this PERF_COUNT_SW_BPF_OUTPUT event from now on. */
int target_bpf_set_output(const struct target_bpf *bpf, int32_t cpu, int output_fd);

/* Puts a program into the slot that tail calls to this step reach, or with -1 empties the slot. */
int target_bpf_set_step(const struct target_bpf *bpf, enum bpf_step step, int program_fd);

/* Starts or stops the switch and wake-up reports, which add a little to every context switch on the machine. */
int target_bpf_report_switches(struct target_bpf *bpf, bool reports);
