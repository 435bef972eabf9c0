/*
 * Estimates when threads were woken, where no BPF program reports it.
 *
 * The scheduler adds up how long each thread has waited for a CPU: its run delay, which any user may read in
 * /proc/PID/task/TID/schedstat. What that has grown by, less the preemptions that switch records show, is time from
 * wake-ups to running. So a thread's blocked waits are held from their end until the next reading, and then share that
 * time. Their sum is right; which of them had it is a guess.
 */
#pragma once

#include "events/reader/sample_batch.h"
#include "src/profile/resolve/wait.h"

struct thread_delay {
	int32_t tid, pid;
	bool has_reading;
	uint64_t reading_ns;   /* the last */
	uint64_t explained_ns; /* what ended waits have counted as time in the queue since then */
	uint64_t usual_ns;     /* for each wake-up, as of the last reading */
	wait_vector held;
};

struct run_delays {
	struct map threads; /* struct thread_delay */
	size_t next_look;   /* among the open waits */
};

void run_delays_init(struct run_delays *delays);
void run_delays_deinit(struct run_delays *delays);

/* A thread that has just been started has no delay yet. */
void run_delays_start_thread(struct run_delays *delays, int32_t pid, int32_t tid);
/* Takes a wait that has ended. If it is final as it is, it goes on into `ended` at once. */
void run_delays_take(struct run_delays *delays, const struct wait *wait, wait_vector *ended);
/* Applies a reading, and moves the thread's held waits into `ended`. */
void run_delays_apply(struct run_delays *delays, int32_t pid, int32_t tid, uint64_t reading_ns, wait_vector *ended);
/* Moves the held waits that reach back before this time into `ended`, with their threads' usual delays. */
void run_delays_release(struct run_delays *delays, uint64_t before_ns, wait_vector *ended);
/* Call after switch records were missing: the next readings cover waits that are not known. */
void run_delays_forget_readings(struct run_delays *delays);
/* Call for a thread that has gone and has no held waits. */
void run_delays_remove(struct run_delays *delays, int32_t tid);

/*
 * Reads /proc, and adds to the batch what it says: the delays of the threads that have held waits, and the states of
 * some that seem blocked. Those files never wait for a task or a file system. `open` is the map of struct wait.
 */
void run_delays_read(struct run_delays *delays, const struct map *open, struct sample_batch *batch);
