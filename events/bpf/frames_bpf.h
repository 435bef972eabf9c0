/*
 * Loads the BPF programs that read an interpreter's frames inside a sample, and keeps their maps. The programs
 * themselves are in src/runtimes/frames.bpf.c. Only one thread at a time may use this module.
 */
#pragma once

#include "events/bpf/target_bpf.h"
#include "src/base/cursor.h"

/*
 * The kinds of event, each of which takes another type of program. Those of the last two are not attached: they are
 * steps of the programs of waits_bpf.h and syscalls_bpf.h, and need Linux 5.15, or 6.0 on arm64.
 */
enum hook {
	HOOK_SAMPLE,
	HOOK_TRACEPOINT,
	HOOK_PROBE,
	HOOK_WAKER,
	HOOK_SYSCALL, /* see also syscalls_bpf_set_frames */
	HOOK_COUNT
};

/* Returns the number of the program that reads the whole stack, or only the innermost frame. */
static inline uint32_t frames_program(enum hook hook, bool is_whole)
{
	return 2 * (uint32_t)hook + is_whole;
}

struct frames_bpf;

/*
 * Loads nothing yet. The programs filter as `target` does. `object` must outlive the result, and so must `target` if
 * there is to be more than one load.
 */
struct frames_bpf *frames_bpf_create(struct cursor object, const struct target_bpf *target);
void frames_bpf_destroy(struct frames_bpf *bpf);

/* Returns the map through which HOOK_SYSCALL adds to a call's site, or -1 before the first successful load. */
int frames_bpf_sites_fd(const struct frames_bpf *bpf);

/* The remaining functions return 0 or the errno. */

/*
 * Loads those of a mask of programs that are not loaded yet. The other functions need one successful call of this. If
 * only steps fail to load, the other programs are loaded all the same.
 */
int frames_bpf_load(struct frames_bpf *bpf, uint32_t programs);

/* Makes a loaded program run for a counter's samples or, for a tracepoint, whenever that is hit. */
int frames_bpf_attach(const struct frames_bpf *bpf, uint32_t program, int counter_fd);

/* Makes the loaded programs in a mask the target's steps, and removes its other steps that read frames. */
int frames_bpf_set_steps(const struct frames_bpf *bpf, uint32_t programs);

/* Sends a CPU's records to this PERF_COUNT_SW_BPF_OUTPUT event from now on. */
int frames_bpf_set_output(const struct frames_bpf *bpf, int32_t cpu, int output_fd);

/* Sets the interpreter of a program. An `instance` of NULL removes it. */
int frames_bpf_set_instance(const struct frames_bpf *bpf, const void *key, const void *instance);
