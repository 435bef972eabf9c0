#include "events/reader/reader.h"

#include "events/reader/sample_queue.h"
#include "src/base/clock.h"
#include "src/base/thread.h"

#define SIDEBAND_QUEUE_SIZE (128 * KIB)
#define MIN_SAMPLE_QUEUE_SIZE (512 * KIB)
#define MAX_SAMPLE_QUEUE_SIZE (2 * MIB)
#define STACK_SIZE (256 * KIB)

/* The size of the largest sideband record: a mapping with a path of PATH_MAX. */
#define MAX_SIDEBAND_SIZE (4 * KIB + 256)

/*
 * While the collector has no room, records wait in the kernel's ring. They are dropped once that ring is half full and
 * the reader has been stalled for this long.
 */
#define MAX_STALL_NS (50 * MILLISECOND)
#define RETRY_NS (MAX_STALL_NS / 2)

/* The first sideband record after this long without one is handed over at once, as the collector may be asleep. */
#define SIDEBAND_QUIET_NS SECOND

enum {
	EPOCHS = 256
};

struct reader {
	struct reader_config config;
	pthread_t thread;
	bool started;
	int wakeup_fd;

	/* Only the reader's thread uses these members. */
	uint64_t answered_ns, last_sideband_ns, last_record_ns, stalled_since_ns;
	/* By hashed pid, so that one process's forks and mappings do not split the histogram entries of others. */
	uint32_t epochs[EPOCHS];
	uint32_t kernel_epoch;
	uint64_t full_at, full_until_ns; /* the ring's head and the time when it was last found full, or 0 */
	struct span last_overflow;
	int32_t frames_tid;   /* whose frames the last record had, or 0 */
	uint64_t stack_start; /* from that record */
	struct ring_scratch scratch;

	/* The reader and the collector share these members. */
	struct histogram_shard shard;
	struct ring sideband_queue, sample_queue;
	_Atomic uint64_t sideband_queue_head, sideband_queue_tail, sample_queue_head, sample_queue_tail;
	_Atomic uint64_t asked_ns;
	atomic_bool holding; /* the reader has taken records from the ring and not yet published them */
	atomic_bool waiting; /* the reader wants to be woken when the collector has made room */
	atomic_bool stopping;
	_Atomic uint64_t top_pids[PID_SET_WORDS];
	atomic_bool is_relieved; /* another thread polls the ring */

	/* Only the collector uses these members. */
	uint64_t taken_ns, idle_ns;
	struct held_frames held;
};

struct reader *reader_create(const struct reader_config *config, struct error *error)
{
	struct reader *const reader = ecalloc(1, sizeof(*reader));
	const size_t sample_queue_size = CLAMP(config->ring.size / 2, MIN_SAMPLE_QUEUE_SIZE, MAX_SAMPLE_QUEUE_SIZE);

	reader->config = *config;
	reader->last_record_ns = reader->taken_ns = config->grid.origin_ns;
	reader->sideband_queue = (struct ring){ &reader->sideband_queue_head, &reader->sideband_queue_tail,
		                                ecalloc(SIDEBAND_QUEUE_SIZE, 1), SIDEBAND_QUEUE_SIZE };
	reader->sample_queue = (struct ring){ &reader->sample_queue_head, &reader->sample_queue_tail,
		                              ecalloc(sample_queue_size, 1), sample_queue_size };
	histogram_init(&reader->shard);
	if (wakeup_open(&reader->wakeup_fd, error))
		return reader;
	reader_destroy(reader);
	return NULL;
}

void reader_destroy(struct reader *reader)
{
	if (!reader)
		return;
	if (reader->started) {
		atomic_store(&reader->stopping, true);
		wakeup_signal(reader->wakeup_fd);
		pthread_join(reader->thread, NULL);
	}
	close_fd(&reader->wakeup_fd);
	histogram_deinit(&reader->shard);
	vector_deinit(&reader->held.record);
	free(reader->sideband_queue.data);
	free(reader->sample_queue.data);
	free(reader);
}

static struct reader_report *report_of(struct reader *reader)
{
	return &reader->shard.active->report;
}

static bool count_sample(struct reader *reader, const struct record_layout *layout, const struct sample *sample)
{
	const struct grid *const grid = &reader->config.grid;
	struct histogram_key key;

	sample_queue_set_key(&key, sample, layout);
	key.slice = (uint32_t)(minus_or_zero(sample->time_ns, grid->origin_ns) / grid->step_ns);
	key.epoch = reader->epochs[(uint32_t)sample->pid % EPOCHS] + reader->kernel_epoch;
	key.cpu = (uint16_t)reader->config.cpu;
	key.lost_stack = record_layout_keeps_stacks(layout);
	return histogram_add(&reader->shard, &key, sample->time_ns, sample->period);
}

static bool is_half_full(const struct reader *reader)
{
	return ring_used(&reader->config.ring) > reader->config.ring.size / 2;
}

/* Relaxed: a sample that just misses a change is only counted without its top, or queued needlessly. */
static bool needs_top(const struct reader *reader, const struct record_layout *layout, int32_t pid)
{
	return layout->stack_bytes &&
	       atomic_load_explicit(&reader->top_pids[pid_set_word(pid)], memory_order_relaxed) & pid_set_bit(pid);
}

/* Like stacks, these records are given up once the kernel's ring is half full. */
static bool take_runtime_record(struct reader *reader, const struct perf_event_header *record,
                                const struct sample *sample)
{
	const bool is_queued = sample_queue_push_sample(&reader->sample_queue, record, sample);
	struct runtime_record header;

	sample_queue_runtime_record(sample, &header);
	reader->stack_start = header.stack_start;
	reader->frames_tid = is_queued && header.kind == RUNTIME_RECORD_FRAMES ? sample->tid : 0;
	return is_queued || is_half_full(reader);
}

/*
 * Queues a sample of a waker or of a system call. Those that BPF writes give only a function to what is counted anyway,
 * so they are given up once the kernel's ring is half full.
 */
static bool take_caller(struct reader *reader, const struct record_layout *layout,
                        const struct perf_event_header *record, struct sample *sample)
{
	if (reader->frames_tid && reader->frames_tid == sample->tid)
		raw_stack_trim(sample, layout, reader->stack_start);
	if (!sample_queue_push_sample(&reader->sample_queue, record, sample))
		return layout->is_bpf_output && is_half_full(reader);
	reader->frames_tid = 0;
	return true;
}

/* A runtime's unwinder needs the copy itself. Returns false if the sample has not been queued. */
static __attribute__((noinline)) bool queue_unwound(struct reader *reader, const struct record_layout *layout,
                                                    const struct perf_event_header *record, const struct sample *sample)
{
	struct registers registers = { 0 };
	struct raw_frame frames[MAX_RAW_FRAMES];

	if (!reader->config.rules || !record_layout_has_stacks(layout) || layout->copies_top_only || layout->has_skid ||
	    needs_top(reader, layout, sample->pid))
		return false;
	raw_stack_read_registers(sample, layout, &registers);

	const size_t count = rule_cache_unwind(reader->config.rules, sample->pid, &registers, sample->memory, frames);
	return count && sample_queue_push_unwound(&reader->sample_queue, record, sample, frames, count);
}

/*
 * Counts or queues a sample. Returns false if there is no room. Stacks are given up first: once the kernel's ring is
 * half full, a sample that does not fit in the queue is counted without its stack.
 */
static bool take_sample(struct reader *reader, const struct record_layout *layout,
                        const struct perf_event_header *record, struct sample *sample)
{
	if (layout->is_bpf_output && !record_layout_has_stacks(layout))
		return layout->is_runtime_output ? take_runtime_record(reader, record, sample)
		                                 : ring_push(&reader->sample_queue, record);
	if (layout->unwanted_modes & BIT(sample->mode))
		return true;
	if (layout->is_bpf_output || layout->syscall_records)
		return take_caller(reader, layout, record, sample);

	const bool has_frames = reader->frames_tid && reader->frames_tid == sample->tid;
	if (!((has_frames || needs_top(reader, layout, sample->pid)) && sample->mode == MODE_USER) &&
	    !record_layout_needs_queue(layout))
		return count_sample(reader, layout, sample);
	if (has_frames)
		raw_stack_trim(sample, layout, reader->stack_start);
	if ((sample->memory.left && queue_unwound(reader, layout, record, sample)) ||
	    sample_queue_push_sample(&reader->sample_queue, record, sample)) {
		reader->frames_tid = 0;
		return true;
	}
	return is_half_full(reader) && (layout->is_wait || count_sample(reader, layout, sample));
}

static struct losses *losses_at(struct reader *reader, uint64_t time_ns)
{
	span_include(&report_of(reader)->losses_span, (struct span){ time_ns, time_ns });
	return &report_of(reader)->losses;
}

static void note_overflow(struct reader *reader, uint64_t until_ns)
{
	reader->last_overflow = (struct span){ reader->last_record_ns, MAX(until_ns, reader->last_record_ns) };
	span_include(&report_of(reader)->overflow, reader->last_overflow);
}

/* The kernel writes a LOST record with the next record that fits, possibly long after the overflow was noticed. */
static void note_lost(struct reader *reader, uint64_t count, uint64_t time_ns)
{
	if (!reader->last_overflow.to_ns || reader->last_overflow.from_ns != reader->last_record_ns)
		note_overflow(reader, time_ns);
	report_of(reader)->lost_records += count;
	span_include(&report_of(reader)->lost_span, reader->last_overflow);
}

/* Handles a record that is not a sample. Returns false if the record must be queued and there is no room. */
static bool note_record(struct reader *reader, const struct record_layout *layout,
                        const struct perf_event_header *record, uint64_t time_ns)
{
	if (record_is_sideband(record)) {
		if (record->type == PERF_RECORD_KSYMBOL)
			reader->kernel_epoch++;
		else
			reader->epochs[(uint32_t)record_pid(record) % EPOCHS]++;
		return ring_push(&reader->sideband_queue, record);
	}
	if (record_is_switch(record))
		return sample_queue_push_switch(&reader->sample_queue, record, layout);
	if (record->type == PERF_RECORD_LOST) {
		note_lost(reader, record_lost_count(record), time_ns);
	} else if (record->type == PERF_RECORD_LOST_SAMPLES) {
		losses_at(reader, time_ns)->lost += record_lost_count(record);
	} else if (record->type == PERF_RECORD_THROTTLE) {
		losses_at(reader, time_ns)->throttled++;
		losses_at(reader, time_ns)->throttles[layout->event % MAX_EVENTS]++;
	}
	return true;
}

/* Accounts for a dropped record. `layout` is NULL if the record's id is unknown. */
static void drop_record(struct reader *reader, const struct record_layout *layout,
                        const struct perf_event_header *record, uint64_t time_ns)
{
	if (record->type == PERF_RECORD_SAMPLE && !(layout && layout->is_bpf_output))
		losses_at(reader, time_ns)->dropped++;
	else if (record->type == PERF_RECORD_SAMPLE || record_is_switch(record))
		span_include(&report_of(reader)->switch_gap, (struct span){ time_ns, time_ns });
	else
		span_include(&report_of(reader)->gap, (struct span){ time_ns, time_ns });
}

enum outcome {
	CONSUMED,
	TOO_NEW,
	NO_ROOM
};

static enum outcome consume(struct reader *reader, const struct perf_event_header *record, uint64_t until_ns,
                            bool may_drop)
{
	const struct record_layout *const layout = id_table_find(reader->config.id_table, record_id(record));
	const bool is_sample = record->type == PERF_RECORD_SAMPLE;
	struct sample sample;

	if (!layout || (is_sample && !record_to_sample(record, layout, &sample))) {
		drop_record(reader, layout, record, reader->last_record_ns);
		return CONSUMED;
	}

	const uint64_t time_ns = is_sample ? sample.time_ns : record_time_ns(record, layout);
	if (time_ns > until_ns)
		return TOO_NEW;
	if (!(is_sample ? take_sample(reader, layout, record, &sample)
	                : note_record(reader, layout, record, time_ns))) {
		if (!may_drop)
			return NO_ROOM;
		drop_record(reader, layout, record, time_ns);
	}
	reader->last_record_ns = MAX(reader->last_record_ns, time_ns);
	return CONSUMED;
}

static bool is_full(const struct reader *reader, size_t used)
{
	const size_t size = reader->config.ring.size;

	return size - used < MIN(MAX_SIDEBAND_SIZE, size / 8) + atomic_load(&reader->config.id_table->max_stack_bytes);
}

/* Consumes the ring's records up to `until_ns`. Returns false if it stopped for lack of room. */
static bool drain(struct reader *reader, uint64_t until_ns, uint64_t now)
{
	const struct ring *const ring = &reader->config.ring;
	struct ring_view view = ring_begin(ring);
	const size_t used = (size_t)(view.end - view.next);
	const bool may_drop =
		reader->stalled_since_ns && now - reader->stalled_since_ns > MAX_STALL_NS && used > ring->size / 2;
	enum outcome outcome = CONSUMED;
	bool damaged = false;

	if (!used)
		return true;

	/* Relaxed: the release in ring_commit orders this store before the ring looks empty. */
	atomic_store_explicit(&reader->holding, true, memory_order_relaxed);
	/* The kernel reports a loss only with its next record, which may come late. A full ring shows it now. */
	if (is_full(reader, used)) {
		reader->full_at = view.end;
		reader->full_until_ns = now;
	}
	for (const struct perf_event_header *record; (record = ring_peek(&view, &reader->scratch, &damaged));) {
		outcome = consume(reader, record, until_ns, may_drop);
		if (outcome != CONSUMED)
			break;
		ring_advance(&view, record);
		if (view.next == reader->full_at)
			note_overflow(reader, reader->full_until_ns);
	}
	ring_commit(&view);
	if (damaged)
		span_include(&report_of(reader)->gap, (struct span){ reader->last_record_ns, now });
	return outcome != NO_ROOM;
}

static bool publish(struct reader *reader, uint64_t drained_ns)
{
	report_of(reader)->drained_ns = drained_ns;
	if (!histogram_publish(&reader->shard))
		return false;

	/* Release: a collector that sees this finds the page. */
	atomic_store_explicit(&reader->holding, false, memory_order_release);
	return true;
}

bool reader_step(struct reader *reader, uint64_t now)
{
	/* Relaxed: the time is the whole message. */
	const uint64_t asked_ns = atomic_load_explicit(&reader->asked_ns, memory_order_relaxed);
	const bool flushing = asked_ns > reader->answered_ns;
	const uint64_t until_ns = flushing ? asked_ns : now;
	const bool drained = drain(reader, until_ns, now);
	const bool has_update =
		ring_used(&reader->sideband_queue) && reader->last_sideband_ns + SIDEBAND_QUIET_NS < now;
	const bool filling = reader->shard.active->count > HISTOGRAM_PAGE_ENTRIES / 2 ||
	                     ring_used(&reader->sideband_queue) > SIDEBAND_QUEUE_SIZE / 2 ||
	                     ring_used(&reader->sample_queue) > reader->sample_queue.size / 4;

	if (ring_used(&reader->sideband_queue))
		reader->last_sideband_ns = now;
	if (drained && !flushing && !filling && !has_update) {
		reader->stalled_since_ns = 0;
		return true;
	}

	const bool published = publish(reader, drained ? until_ns : minus_or_zero(reader->last_record_ns, 1));
	if (published)
		reader->stalled_since_ns = 0;
	else if (!reader->stalled_since_ns)
		reader->stalled_since_ns = now;
	if (published && drained && flushing)
		reader->answered_ns = asked_ns;
	wakeup_signal(reader->config.collector_fd);
	return drained && (published || !flushing);
}

static void *run(void *argument)
{
	struct reader *const reader = argument;
	struct pollfd fds[] = { { .fd = reader->wakeup_fd, .events = POLLIN },
		                { .fd = reader->config.ring_fd, .events = POLLIN } };

	for (bool done = true; !atomic_load(&reader->stopping);) {
		fds[1].revents = 0;
		poll_until(fds, ARRAY_SIZE(fds) - atomic_load(&reader->is_relieved),
		           done ? NEVER : now_ns() + RETRY_NS);
		if (fds[0].revents)
			wakeup_clear(reader->wakeup_fd);
		if (fds[1].revents & ~POLLIN)
			fds[1].fd = -1; /* it would report POLLHUP forever; flushes still drain the ring */
		done = reader_step(reader, now_ns());
		if (done)
			continue;

		/* Set the flag and step again, so that room which the collector makes meanwhile is not missed. */
		atomic_store(&reader->waiting, true);
		done = reader_step(reader, now_ns());
	}
	return NULL;
}

bool reader_start(struct reader *reader, struct error *error)
{
	reader->started = thread_start(&reader->thread, "ptop-reader", STACK_SIZE, run, reader, error);
	return reader->started;
}

int reader_relieve(struct reader *reader, bool is_relieved)
{
	atomic_store(&reader->is_relieved, is_relieved);
	wakeup_signal(reader->wakeup_fd);
	return reader->wakeup_fd;
}

void reader_set_top_pids(struct reader *reader, const struct pid_set *pids)
{
	for (size_t i = 0; i < PID_SET_WORDS; i++)
		atomic_store_explicit(&reader->top_pids[i], pids->words[i], memory_order_relaxed);
}

void reader_ask_flush(struct reader *reader, uint64_t until_ns)
{
	/*
	 * The reader of an idle CPU is not woken. A reader sets `holding` before it empties the ring and clears it
	 * after it publishes. So if the ring is empty and then `holding` is clear, the next reader_take gets
	 * everything.
	 */
	if (!ring_used(&reader->config.ring) && !atomic_load_explicit(&reader->holding, memory_order_acquire)) {
		reader->idle_ns = until_ns;
		return;
	}
	atomic_store_explicit(&reader->asked_ns, until_ns, memory_order_relaxed);
	wakeup_signal(reader->wakeup_fd);
}

static void take_sideband_records(struct reader *reader, struct sample_batch *batch)
{
	struct ring_view view = ring_begin(&reader->sideband_queue);
	struct ring_scratch scratch;
	struct sideband_record sideband;
	bool damaged = false; /* stays false: the reader has checked every size */

	for (const struct perf_event_header *record; (record = ring_peek(&view, &scratch, &damaged));) {
		if (record_to_sideband(record, id_table_find(reader->config.id_table, record_id(record)), &sideband))
			sample_batch_add_sideband(batch, sideband);
		ring_advance(&view, record);
	}
	ring_commit(&view);
}

static void take_page(struct reader *reader, struct histogram_page *page, struct sample_batch *batch,
                      struct reader_report *report)
{
	vector_append(&batch->entries, page->entries, page->count);
	losses_add(&report->losses, &page->report.losses);
	span_include(&report->losses_span, page->report.losses_span);
	report->lost_records += page->report.lost_records;
	span_include(&report->lost_span, page->report.lost_span);
	span_include(&report->overflow, page->report.overflow);
	span_include(&report->gap, page->report.gap);
	span_include(&report->switch_gap, page->report.switch_gap);
	reader->taken_ns = MAX(reader->taken_ns, page->report.drained_ns);
	histogram_return(&reader->shard, page);
}

void reader_take(struct reader *reader, struct sample_batch *batch, struct reader_report *report)
{
	struct histogram_page *const page = histogram_take(&reader->shard);

	/* Check the queues after taking the page, so that they hold every record up to the page's drained_ns. */
	const bool has_sideband = ring_used(&reader->sideband_queue), has_samples = ring_used(&reader->sample_queue);
	const bool has_taken = page || has_sideband || has_samples;

	if (has_sideband)
		take_sideband_records(reader, batch);
	if (has_samples)
		sample_queue_take(&reader->sample_queue, reader->config.id_table, reader->config.cpu, &reader->held,
		                  batch);
	reader->taken_ns = MAX(reader->taken_ns, reader->idle_ns);
	if (page)
		take_page(reader, page, batch, report);
	if (has_taken && atomic_exchange(&reader->waiting, false))
		wakeup_signal(reader->wakeup_fd);
}

uint64_t reader_taken_ns(const struct reader *reader)
{
	return reader->taken_ns;
}
