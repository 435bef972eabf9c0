/*
 * Reads an interpreter's frames without BPF. Each ring has a thread on its own CPU, which every sample wakes. So it
 * takes the CPU from the sampled thread, whose frames then hold still while they are read. A read that begins late is
 * not made.
 *
 * Reading a target's memory can hang, so these threads are not the rings' readers, and nothing waits for them to end.
 * Only the collector calls this module.
 */
#pragma once

#include "events/reader/reader_pool.h"
#include "src/runtimes/interpreters.h"

struct frame_readers;

/* `rings` and `pool` must outlive the result. */
struct frame_readers *frame_readers_create(const struct cpu_rings *rings, struct reader_pool *pool);
void frame_readers_destroy(struct frame_readers *readers);

/* Starts a thread for each ring that has none. The pool must have a reader for each. */
void frame_readers_extend(struct frame_readers *readers);

/* Sets the processes whose frames are read. */
void frame_readers_set_processes(struct frame_readers *readers, const struct interpreters *interpreters);

/* Gives the samples in the batch the frames that have been read for them. */
void frame_readers_deliver(struct frame_readers *readers, struct sample_batch *batch);
