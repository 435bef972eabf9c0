#include "src/live/frame_readers.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "src/base/clock.h"
#include "src/base/thread.h"

/* A thread that is preempted at once runs no further. The time is that of the interrupt and of the switch. */
#define USUAL_DELAY_FACTOR 3
#define MIN_ALLOWED_DELAY_NS (60 * (MILLISECOND / 1000))
#define MAX_ALLOWED_DELAY_NS MILLISECOND

#define SHORTEST_SLICE_NS (MILLISECOND / 10)
#define MAX_RESULT_BYTES (8 * MIB)
#define STACK_SIZE (256 * KIB)

struct known_process {
	int32_t pid;
	struct remote_thread thread;
};

/* It is followed by the record of frames. */
struct result {
	uint64_t time_ns;
	int32_t tid;
	uint32_t size;
};

/* The collector and the threads share this. The last of them to leave frees it. */
struct frame_readers {
	const struct cpu_rings *rings; /* only the collector uses these three */
	struct reader_pool *pool;
	size_t started;
	int stop_fd;

	/* The lock guards the rest. A thread also holds it while it touches its ring, which is valid until
	 * `is_stopped`. */
	pthread_mutex_t lock;
	size_t users;
	bool is_stopped;
	struct map processes; /* struct known_process */
	byte_vector results, descriptions;
};

struct frame_reader {
	struct frame_readers *shared;
	const struct cpu_ring *ring;
	int32_t cpu;
	int ring_fd, reader_fd; /* copies of the ring's descriptor and of its reader's wakeup */
	size_t wake_bytes;
	uint64_t next;           /* the ring's head at the last look */
	uint64_t least_delay_ns; /* from a sample to the start of its read */
	struct remote *remote;
	byte_vector record, descriptions;
	struct ring_scratch scratch;
};

/* What is to be read for one sample. */
struct request {
	struct remote_thread thread;
	uint64_t time_ns;
	bool is_whole;
};

struct frame_readers *frame_readers_create(const struct cpu_rings *rings, struct reader_pool *pool)
{
	struct frame_readers *const readers = emalloc(sizeof(*readers));
	struct error ignored;

	*readers =
		(struct frame_readers){ .rings = rings, .pool = pool, .lock = PTHREAD_MUTEX_INITIALIZER, .users = 1 };
	map_init(&readers->processes, sizeof(int32_t), sizeof(struct known_process));
	if (wakeup_open(&readers->stop_fd, &ignored))
		frame_readers_extend(readers);
	return readers;
}

static void leave(struct frame_readers *readers)
{
	pthread_mutex_lock(&readers->lock);

	const bool is_last = !--readers->users;
	pthread_mutex_unlock(&readers->lock);
	if (!is_last)
		return;
	close_fd(&readers->stop_fd);
	map_deinit(&readers->processes);
	vector_deinit(&readers->results);
	vector_deinit(&readers->descriptions);
	pthread_mutex_destroy(&readers->lock);
	free(readers);
}

void frame_readers_destroy(struct frame_readers *readers)
{
	if (!readers)
		return;
	pthread_mutex_lock(&readers->lock);
	readers->is_stopped = true;
	pthread_mutex_unlock(&readers->lock);
	wakeup_signal(readers->stop_fd);
	for (size_t i = 0; i < readers->started; i++)
		reader_pool_relieve(readers->pool, i, false);
	leave(readers);
}

/*
 * Looks at the ring's new records without consuming them. Only its last sample can still be current. The ring's reader
 * may consume it meanwhile, but the kernel overwrites it only after a whole turn of the ring.
 */
static bool find_request(struct frame_reader *reader, struct request *request)
{
	const struct cpu_ring *const ring = reader->ring;
	struct ring_view view = ring_begin(&ring->ring);
	const struct known_process *process = NULL;
	bool damaged = false;

	view.next = MAX(view.next, reader->next);
	reader->next = view.end;
	for (const struct perf_event_header *record; (record = ring_peek(&view, &reader->scratch, &damaged));) {
		const struct record_layout *const layout =
			record->type == PERF_RECORD_SAMPLE ? id_table_find(&ring->id_table, record_id(record)) : NULL;
		struct sample sample;

		if (layout && layout->awaits_frames && record_to_sample(record, layout, &sample)) {
			const bool is_whole = record_layout_keeps_stacks(layout);

			process = is_whole || sample.mode == MODE_USER
			                  ? map_find(&reader->shared->processes, &sample.pid)
			                  : NULL;
			*request = (struct request){ .thread.tid = sample.tid,
				                     .time_ns = sample.time_ns,
				                     .is_whole = is_whole };
		}
		ring_advance(&view, record);
	}
	if (ring_used(&ring->ring) > reader->wake_bytes)
		wakeup_signal(reader->reader_fd);
	if (process) {
		const int32_t tid = request->thread.tid;

		request->thread = process->thread;
		request->thread.tid = tid;
	}
	return process;
}

/* The limit follows the shortest delay so far, as that depends on the machine. */
static bool is_in_time(struct frame_reader *reader, uint64_t delay_ns)
{
	reader->least_delay_ns = MIN(reader->least_delay_ns, delay_ns);
	return delay_ns <=
	       CLAMP(USUAL_DELAY_FACTOR * reader->least_delay_ns, MIN_ALLOWED_DELAY_NS, MAX_ALLOWED_DELAY_NS);
}

/* A whole stack takes long enough to read for an idle CPU to pull the thread over, so it is checked afterwards. */
static void read_frames(struct frame_reader *reader, const struct request *request)
{
	struct frame_readers *const shared = reader->shared;
	const struct cursor frames =
		remote_walk(reader->remote, &request->thread, request->is_whole, &reader->descriptions);
	const struct result result = { request->time_ns, request->thread.tid, (uint32_t)frames.left };

	vector_splice(&reader->record, 0, reader->record.count, &result, sizeof(result));
	vector_append(&reader->record, frames.next, frames.left);

	const bool is_valid =
		!request->is_whole || remote_is_unchanged(reader->remote, &request->thread, &reader->descriptions);
	pthread_mutex_lock(&shared->lock);
	if (shared->results.count + shared->descriptions.count < MAX_RESULT_BYTES) {
		vector_append(&shared->results, reader->record.items, is_valid ? reader->record.count : 0);
		vector_append(&shared->descriptions, reader->descriptions.items, reader->descriptions.count);
	}
	pthread_mutex_unlock(&shared->lock);
	reader->descriptions.count = 0;
}

/*
 * A waking thread preempts the running one if it has a higher priority or, from Linux 6.12 on, a shorter slice. Any
 * user may ask for the slice. Returns false if the thread may not run on its CPU.
 */
static bool take_cpu(int32_t cpu)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attr = { .size = sizeof(attr), .policy = SCHED_OTHER, .runtime_ns = SHORTEST_SLICE_NS };
	cpu_set_t *const cpus = or_out_of_memory(CPU_ALLOC((size_t)cpu + 1));
	const size_t size = CPU_ALLOC_SIZE((size_t)cpu + 1);

	setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MIN);
	attr.nice = getpriority(PRIO_PROCESS, (id_t)gettid());
	syscall(SYS_sched_setattr, 0, &attr, 0);
	CPU_ZERO_S(size, cpus);
	CPU_SET_S((size_t)cpu, size, cpus);

	const bool is_there = sched_setaffinity(0, size, cpus) == 0;
	CPU_FREE(cpus);
	return is_there;
}

static void free_reader(struct frame_reader *reader)
{
	close_fd(&reader->ring_fd);
	close_fd(&reader->reader_fd);
	remote_destroy(reader->remote);
	vector_deinit(&reader->record);
	vector_deinit(&reader->descriptions);
	leave(reader->shared);
	free(reader);
}

/* The thread loses its CPU when that goes offline, and takes it again at the first sample after its return. */
static void *run(void *argument)
{
	struct frame_reader *const reader = argument;
	struct frame_readers *const shared = reader->shared;
	struct pollfd fds[] = { { .fd = shared->stop_fd, .events = POLLIN },
		                { .fd = reader->ring_fd, .events = POLLIN } };

	take_cpu(reader->cpu);
	for (bool is_stopped = false; !is_stopped;) {
		struct request request;

		poll_until(fds, ARRAY_SIZE(fds), NEVER);
		if (fds[1].revents & ~POLLIN)
			fds[1].fd = -1;
		pthread_mutex_lock(&shared->lock);
		is_stopped = shared->is_stopped;

		const bool has_request = !is_stopped && find_request(reader, &request);
		pthread_mutex_unlock(&shared->lock);
		if (has_request && sched_getcpu() != reader->cpu)
			take_cpu(reader->cpu);
		else if (has_request && is_in_time(reader, now_ns() - request.time_ns))
			read_frames(reader, &request);
	}
	free_reader(reader);
	return NULL;
}

void frame_readers_extend(struct frame_readers *readers)
{
	for (; readers->started < readers->rings->rings.count && readers->stop_fd >= 0; readers->started++) {
		const struct cpu_ring *const ring = readers->rings->rings.items[readers->started];
		struct frame_reader *const reader = ecalloc(1, sizeof(*reader));
		struct error ignored;
		pthread_t thread;

		reader->shared = readers;
		reader->ring = ring;
		reader->cpu = ring->cpu;
		reader->ring_fd = fcntl(ring->fd, F_DUPFD_CLOEXEC, 0);
		reader->reader_fd =
			fcntl(reader_pool_relieve(readers->pool, readers->started, true), F_DUPFD_CLOEXEC, 0);
		reader->wake_bytes = MIN(ring->ring.size / 4, readers->rings->wake_bytes);
		reader->least_delay_ns = MIN_ALLOWED_DELAY_NS;
		reader->remote = remote_create(NULL, NULL);
		pthread_mutex_lock(&readers->lock);
		readers->users++;
		pthread_mutex_unlock(&readers->lock);
		if (reader->ring_fd >= 0 && reader->reader_fd >= 0 &&
		    thread_start(&thread, "ptop-frames", STACK_SIZE, run, reader, &ignored)) {
			pthread_detach(thread);
			continue;
		}
		reader_pool_relieve(readers->pool, readers->started, false);
		free_reader(reader);
	}
}

void frame_readers_set_processes(struct frame_readers *readers, const struct interpreters *interpreters)
{
	struct map processes;

	map_init(&processes, sizeof(int32_t), sizeof(struct known_process));
	map_for_each(const struct probed_process, process, &interpreters->processes) {
		const struct interpreter *const interpreter = interpreters_of_number(interpreters, process->number);

		if (interpreter && interpreter->runtime->ops->walk)
			((struct known_process *)map_insert(&processes, &process->pid, NULL))->thread =
				interpreter_thread(interpreter, process->pid, 0);
	}
	pthread_mutex_lock(&readers->lock);
	map_deinit(&readers->processes);
	readers->processes = processes;
	pthread_mutex_unlock(&readers->lock);
}

struct sample_index {
	uint64_t time_ns, tid;
	struct histogram_entry *entry;
};

/* The results for samples that are not in the batch yet are kept. */
void frame_readers_deliver(struct frame_readers *readers, struct sample_batch *batch)
{
	byte_vector results;
	struct map samples;
	size_t kept = 0;

	pthread_mutex_lock(&readers->lock);
	vector_append(&batch->descriptions, readers->descriptions.items, readers->descriptions.count);
	readers->descriptions.count = 0;
	results = readers->results;
	readers->results = (byte_vector){ 0 };
	pthread_mutex_unlock(&readers->lock);

	map_init(&samples, offsetof(struct sample_index, entry), sizeof(struct sample_index));
	for (struct histogram_entry *entry = batch->entries.items;
	     results.count && entry < batch->entries.items + batch->entries.count; entry++)
		if (entry->kind == ENTRY_SAMPLES && entry->weight.samples == 1 &&
		    entry->hardware.kind != SAMPLE_ATTR_BRANCH)
			((struct sample_index *)map_insert(
				 &samples, &(struct sample_index){ entry->last_ns, (uint32_t)entry->key.tid, NULL },
				 NULL))
				->entry = entry;
	for (struct cursor rest = cursor_over(results.items, results.count); rest.left;) {
		const uint8_t *const start = rest.next;
		struct result result;

		cursor_read(&rest, &result, sizeof(result));

		const struct cursor frames = cursor_split(&rest, result.size);
		const struct sample_index *const sample =
			map_find(&samples, &(struct sample_index){ result.time_ns, (uint32_t)result.tid, NULL });
		if (sample)
			sample_batch_add_frames(batch, sample->entry, frames);
		if (!sample && result.time_ns > batch->complete_ns) {
			memmove(results.items + kept, start, sizeof(result) + result.size);
			kept += sizeof(result) + result.size;
		}
	}
	map_deinit(&samples);

	pthread_mutex_lock(&readers->lock);
	vector_append(&readers->results, results.items, kept);
	pthread_mutex_unlock(&readers->lock);
	vector_deinit(&results);
}
