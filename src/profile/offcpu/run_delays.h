/*
 * Estimates when threads were woken, for runs in which no BPF program reports wake-ups.
 *
 * The scheduler adds up how long each thread has waited for a CPU. Any user may read this run delay from
 * /proc/PID/task/TID/schedstat. Its growth, less the preemptions that switch records show, is the time from wake-ups to
 * running. So a thread's blocked waits are held from their end until the next reading, and that time is then divided
 * among them. The sum is exact, but each wait's share is a guess.
 */
#pragma once

#include "events/reader/sample_batch.h"
#include "src/profile/offcpu/wait.h"

struct thread_delay {
	int32_t tid, pid;
	bool has_reading;
	uint64_t reading_ns;   /* the run delay at the last reading */
	uint64_t explained_ns; /* the run-queue time that ended waits have accounted for since that reading */
	uint64_t usual_ns;     /* the mean delay of a wake-up, as of the last reading */
	wait_vector held;
};

struct run_delays {
	struct map threads; /* struct thread_delay, by tid */
	size_t next_poll;   /* the index of the open wait whose thread's state is polled next */
};

void run_delays_init(struct run_delays *delays);
void run_delays_deinit(struct run_delays *delays);

/* Notes that a thread has just started, so that its run delay is known to be 0. */
void run_delays_start_thread(struct run_delays *delays, int32_t pid, int32_t tid);

/* Holds a wait that has ended until the next reading. A wait that needs no estimate goes straight into `ended`. */
void run_delays_take(struct run_delays *delays, const struct wait *wait, wait_vector *ended);

/* Applies a reading, and moves the thread's held waits into `ended`. */
void run_delays_apply(struct run_delays *delays, int32_t pid, int32_t tid, uint64_t reading_ns, wait_vector *ended);

/* Moves held waits that reach back before `before_ns` into `ended`, each with its thread's usual delay. */
void run_delays_release(struct run_delays *delays, uint64_t before_ns, wait_vector *ended);

/* Call this after a gap in the switch records, because the next readings would cover unknown waits. */
void run_delays_forget_readings(struct run_delays *delays);

/* Forgets a thread that has exited and has no held waits. */
void run_delays_remove(struct run_delays *delays, int32_t tid);

/*
 * Reads from /proc the run delays of the threads that have held waits, and the states of some threads that seem
 * blocked, and adds them to the batch as entries. Reading these files never waits for a task or a file system. `open`
 * is offcpu's map of struct wait.
 */
void run_delays_read(struct run_delays *delays, const struct map *open, struct sample_batch *batch);
