/*
 * Loads the BPF programs that count and time the target's system calls in the kernel, and collects their sums. Only one
 * thread at a time may use this module.
 */
#pragma once

#include "events/bpf/causes.h"
#include "events/bpf/frames_bpf.h"
#include "events/bpf/target_bpf.h"
#include "src/base/vector.h"

typedef VECTOR(struct syscall_count) syscall_count_vector;

struct syscalls_bpf;

struct syscalls_settings {
	uint64_t origin_ns, step_ns; /* the grid of the time slices; with a step of 0, nothing is counted */
	uint32_t max_samples;        /* how many samples a CPU may write in 16 ms */
};

/*
 * Loads and attaches the programs, which count nothing until they are configured. Returns NULL on failure, and the
 * error's message is then a clause that says why. `target` must outlive the result, and can have only one at a time.
 */
struct syscalls_bpf *syscalls_bpf_create(const struct target_bpf *target, struct error *error);
void syscalls_bpf_destroy(struct syscalls_bpf *bpf);

void syscalls_bpf_configure(struct syscalls_bpf *bpf, struct syscalls_settings settings);

/* Sends a CPU's samples (struct syscall_sample) to this PERF_COUNT_SW_BPF_OUTPUT event. Returns 0 or the errno. */
int syscalls_bpf_set_output(const struct syscalls_bpf *bpf, int32_t cpu, int output_fd);

/*
 * Makes the place in interpreted code part of a call's site whenever `frames` has HOOK_SYSCALL among its steps. Call
 * this once `frames` has loaded any program. Only the first success takes time, in which the kernel waits for an RCU
 * grace period; `frames` must be the same in later calls. Returns 0 or the errno.
 */
int syscalls_bpf_set_frames(struct syscalls_bpf *bpf, const struct frames_bpf *frames);

/*
 * Appends the sums of the calls that have ended since the last time, and returns how many calls could not be counted.
 * Each of their sites has been sampled within the last second, as far as `max_samples` allowed. If a program is
 * held up in the middle of a sum for a millisecond, the sums are left for the next time.
 */
uint64_t syscalls_bpf_take(struct syscalls_bpf *bpf, syscall_count_vector *counts);

/* Returns the name of a RESOURCE_NAMED, to free, or NULL if the kernel no longer has it. */
char *syscalls_bpf_resource_name(const struct syscalls_bpf *bpf, uint64_t resource);
