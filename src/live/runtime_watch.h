/*
 * Looks out for interpreters among the targets, and keeps the capture reading their frames for as long as there are
 * any. Until the first is found, it loads no BPF program and starts no thread. Only the collector uses this module.
 */
#pragma once

#include "events/ring/exec_watch.h"
#include "src/live/capture.h"
#include "src/live/exec_reads.h"
#include "src/live/frame_readers.h"
#include "src/runtimes/runtimes.h"

struct published_instance {
	uint32_t number;
	struct program_key key;
};

/* It must not move, and must outlive the workers. */
struct runtime_watch {
	struct capture *capture;
	struct runtimes runtimes;
	struct exec_watch execs;
	struct exec_reads *exec_reads; /* is told of all records of the exec watch; may be NULL */
	bool has_tried_execs;
	uint64_t pause_ns, paused_until_ns; /* the exec watch rests after records that were of no interest */
	uint64_t short_pauses,
		lasting_exits;         /* how many more pauses may be short, and the count that this has taken in */
	struct frame_readers *readers; /* NULL unless frames are read without BPF */
	VECTOR(struct published_instance) published; /* what the BPF programs have been told */
	uint64_t published_changes;
	uint64_t frames_ns, tops_ns, goroutines_ns; /* when each enum runtime_need was last needed; 0 for never */
};

/* Returns the needs of the runtimes that the targets seem to run already, which the first counters should serve. */
uint32_t runtime_watch_expects(const struct target *target, const char *command);

/* Also probes the processes that runtime_watch_expects has seen, and waits briefly, so that no sample comes too early.
 */
void runtime_watch_init(struct runtime_watch *watch, struct capture *capture, struct workers *workers,
                        struct dso_pool *dsos, struct exec_reads *exec_reads);
void runtime_watch_deinit(struct runtime_watch *watch);

/* Returns a mask of the enum runtime_need that the counters should serve. */
uint32_t runtime_watch_needs(struct runtime_watch *watch);

/* Call this when new counters are in place, and when the table of interpreters may have changed. */
void runtime_watch_follow(struct runtime_watch *watch, struct reader_pool *pool);

/* Returns the descriptor to poll for new programs, or -1. `deadline_ns` is lowered to the end of a pause. */
int runtime_watch_fd(const struct runtime_watch *watch, uint64_t *deadline_ns);

/* Call this when that descriptor is readable, with the task table's count. Returns whether an interpreter may have
 * started or forked. */
bool runtime_watch_take_execs(struct runtime_watch *watch, uint64_t lasting_exits);
