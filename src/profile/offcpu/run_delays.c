#include "src/profile/offcpu/run_delays.h"

#include "src/base/file.h"

/* The thread of a younger wait is not polled until the next round. */
#define MIN_POLL_AGE_NS (10 * MILLISECOND)

/* Limits on the files of blocked threads that are read in one round. */
enum {
	MAX_FIRST_READINGS = 1024,
	MAX_STATE_POLLS = 128
};

void run_delays_init(struct run_delays *delays)
{
	*delays = (struct run_delays){ 0 };
	map_init(&delays->threads, sizeof(int32_t), sizeof(struct thread_delay));
}

void run_delays_deinit(struct run_delays *delays)
{
	map_for_each(struct thread_delay, thread, &delays->threads) {
		vector_for_each(wait, &thread->held)
			free(wait->start.raw_stack);
		vector_deinit(&thread->held);
	}
	map_deinit(&delays->threads);
}

static struct thread_delay *thread_of(struct run_delays *delays, int32_t pid, int32_t tid)
{
	struct thread_delay *const thread = map_insert(&delays->threads, &tid, NULL);

	thread->pid = pid;
	return thread;
}

void run_delays_start_thread(struct run_delays *delays, int32_t pid, int32_t tid)
{
	struct thread_delay *const thread = thread_of(delays, pid, tid);

	*thread = (struct thread_delay){ .tid = tid, .pid = pid, .has_reading = true, .held = thread->held };
}

/* A guessed wake-up time that is not yet in any slice is replaced, because the reading gives a better estimate. */
void run_delays_take(struct run_delays *delays, const struct wait *wait, wait_vector *ended)
{
	struct thread_delay *const thread = thread_of(delays, wait->start.key.pid, wait->tid);

	if (wait->found.kind == WAIT_CPU || (wait->queued_ns && wait->queued_ns < wait->since_ns)) {
		thread->explained_ns += minus_or_zero(wait->until_ns, wait->queued_ns);
		vector_push(ended, *wait);
	} else {
		vector_push(&thread->held, *wait);
	}
}

static uint64_t length_of(const struct wait *wait)
{
	return minus_or_zero(wait->until_ns, wait->since_ns);
}

static int compare_lengths(const void *a, const void *b)
{
	return COMPARE(length_of(a), length_of(b));
}

/*
 * Time in the run queue does not depend on the length of the sleep, so each wait gets an equal share, up to its own
 * length.
 */
static void share_out(struct thread_delay *thread, uint64_t total_ns, wait_vector *ended)
{
	size_t left = thread->held.count;

	vector_sort(&thread->held, compare_lengths);
	vector_for_each(wait, &thread->held) {
		const uint64_t part_ns = MIN(total_ns / left, length_of(wait));

		left--;
		wait->queued_ns = wait->until_ns - part_ns;
		total_ns -= part_ns;
		thread->explained_ns += part_ns;
		vector_push(ended, *wait);
	}
	vector_deinit(&thread->held);
}

void run_delays_apply(struct run_delays *delays, int32_t pid, int32_t tid, uint64_t reading_ns, wait_vector *ended)
{
	struct thread_delay *const thread = thread_of(delays, pid, tid);
	const uint64_t total_ns = thread->has_reading
	                                  ? minus_or_zero(reading_ns, thread->reading_ns + thread->explained_ns)
	                                  : thread->usual_ns * thread->held.count;

	if (thread->held.count)
		thread->usual_ns = total_ns / thread->held.count;
	share_out(thread, total_ns, ended);
	thread->has_reading = true;
	thread->reading_ns = reading_ns;
	thread->explained_ns = 0;
}

void run_delays_release(struct run_delays *delays, uint64_t before_ns, wait_vector *ended)
{
	map_for_each(struct thread_delay, thread, &delays->threads)
		if (thread->held.count && thread->held.items->since_ns < before_ns)
			share_out(thread, thread->usual_ns * thread->held.count, ended);
}

void run_delays_forget_readings(struct run_delays *delays)
{
	map_for_each(struct thread_delay, thread, &delays->threads)
		thread->has_reading = false;
}

void run_delays_remove(struct run_delays *delays, int32_t tid)
{
	map_remove(&delays->threads, &tid);
}

static void add_entry(struct sample_batch *batch, int32_t pid, int32_t tid, enum entry_kind kind, uint64_t time_ns,
                      uint64_t value)
{
	vector_push(&batch->entries, (struct histogram_entry){ .key = { .pid = pid, .tid = tid },
	                                                       .first_ns = time_ns,
	                                                       .last_ns = time_ns,
	                                                       .weight.sum = value,
	                                                       .kind = kind });
	batch->is_ordered = true;
}

static void read_delay(struct sample_batch *batch, int32_t pid, int32_t tid)
{
	AUTO_FREE char *text = file_read("/proc/%d/task/%d/schedstat", pid, tid);
	const char *const second = text ? strchr(text, ' ') : NULL;

	if (second)
		add_entry(batch, pid, tid, ENTRY_RUN_DELAY, now_ns(), strtoull(second, NULL, 10));
}

/* The run delay grows only when a thread gets a CPU, so a thread that is starved for long shows only in its state. */
static void read_state(struct sample_batch *batch, int32_t pid, int32_t tid)
{
	const uint64_t time_ns = now_ns();
	AUTO_FREE char *stat = file_read("/proc/%d/task/%d/stat", pid, tid);
	const char *const after_name = stat ? strrchr(stat, ')') : NULL;

	if (after_name)
		add_entry(batch, pid, tid, strncmp(after_name, ") R", 3) == 0 ? ENTRY_IS_RUNNABLE : ENTRY_IS_ASLEEP,
		          time_ns, 0);
}

void run_delays_read(struct run_delays *delays, const struct map *open, struct sample_batch *batch)
{
	const uint64_t old_ns = minus_or_zero(now_ns(), MIN_POLL_AGE_NS);
	size_t readings = 0, polls = 0;

	map_for_each(const struct thread_delay, thread, &delays->threads)
		if (thread->held.count)
			read_delay(batch, thread->pid, thread->tid);
	for (size_t i = 0, first = delays->next_poll; i < open->count; i++) {
		const struct wait *const wait = map_at(open, (first + i) % open->count);
		const struct thread_delay *const thread = map_find(&delays->threads, &wait->tid);

		if (!(thread && (thread->has_reading || thread->held.count)) && readings++ < MAX_FIRST_READINGS)
			read_delay(batch, wait->start.key.pid, wait->tid);
		if (wait->queued_ns || !wait->since_ns || wait->began_ns > old_ns || polls++ >= MAX_STATE_POLLS)
			continue;
		read_state(batch, wait->start.key.pid, wait->tid);
		delays->next_poll = (first + i + 1) % open->count;
	}
}
