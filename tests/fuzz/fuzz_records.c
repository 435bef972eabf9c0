/*
 * Fuzzes the way of the kernel's records through a ring and a reader into a profile. The input has four words for the
 * record layout of each of three counters, whose ids are 1 to 3, and then the records.
 */
#include "tests/fuzz/fuzz.h"

#include "events/parse/grammar.h"
#include "events/reader/reader.h"
#include "src/base/thread.h"

enum {
	CLOCK,
	FAULTS,
	BLOCKED,
	COUNTERS,
	BRANCHES = COUNTERS + 1,
	ROUNDS = 4
};

#define RING_SIZE (64 * KIB)
#define OWN_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

static void add_counters(struct cursor *input, event_vector *events, struct id_table *id_table)
{
	struct error error;

	REQUIRE(events_parse(&(struct pmus){ 0 }, "cpu-clock@f997,page-faults@7,off-cpu@1,cpu-wait@1", events, &error));
	vector_push(events, event_of_branches());
	vector_for_each(event, events) {
		event->id = (uint32_t)(event - events->items);
		event->stacks.mode = event->id == BRANCHES ? STACKS_NONE : STACKS_FP;
	}
	events->items[FAULTS].sample_attr = SAMPLE_ATTR_DATA;
	for (uint32_t event = CLOCK; event < COUNTERS; event++) {
		struct record_layout layout = {
			.id = event + 1, .period = 7, .event = (uint16_t)event, .branch_event = BRANCHES
		};

		layout.sample_type = cursor_u64(input) | OWN_FIELDS;
		layout.read_format = cursor_u64(input);
		layout.branch_type = cursor_u64(input);
		layout.register_mask = cursor_u64(input);
		layout.machine = event == FAULTS ? MACHINE_ARM64 : MACHINE_X86_64;
		layout.has_addresses = event == FAULTS;
		layout.is_wait = event == BLOCKED;
		layout.sample_type |= layout.is_wait ? PERF_SAMPLE_CALLCHAIN : 0;
		id_table_add(id_table, &layout);
	}
}

/* Decodes each record in an allocation of its own, as within a ring a sanitizer cannot see a read past its end. */
static void decode_alone(struct cursor input, const struct id_table *id_table)
{
	struct perf_event_header header;
	struct sideband_record sideband;
	struct sample sample;

	while (input.left >= sizeof(header) && memcpy(&header, input.next, sizeof(header)) &&
	       header.size >= sizeof(header) && header.size <= input.left) {
		AUTO_FREE struct perf_event_header *record =
			memcpy(ecalloc(header.size, 1), cursor_take(&input, header.size), header.size);
		const struct record_layout *const layout = id_table_find(id_table, record_id(record));

		if (layout && record_to_sideband(record, layout, &sideband) && sideband.name &&
		    strlen(sideband.name) >= header.size)
			abort();
		if (layout && header.type == PERF_RECORD_SAMPLE && record_to_sample(record, layout, &sample))
			free(raw_stack_create(&sample, layout));
	}
}

static void read_rounds(struct cursor input, const struct id_table *id_table, struct profile *profile)
{
	const struct ring_part records = { input.next, MIN(input.left, RING_SIZE) / 8 * 8 };
	struct reader_config config = { .ring_fd = -1, .id_table = id_table, .grid = profile->store.config.grid };
	_Atomic uint64_t head = RING_SIZE - 256, tail = head; /* so that a record wraps */
	struct sample_batch batch = { 0 };
	struct error error;

	config.ring = (struct ring){ &head, &tail, ecalloc(RING_SIZE, 1), RING_SIZE };
	REQUIRE(ring_push_parts(&config.ring, &records, 1) && wakeup_open(&config.collector_fd, &error));

	struct reader *const reader = reader_create(&config, &error);
	for (batch.complete_ns = SECOND; batch.complete_ns <= ROUNDS * SECOND; batch.complete_ns += SECOND) {
		struct reader_report report = { 0 };

		for (reader_ask_flush(reader, batch.complete_ns); reader_taken_ns(reader) < batch.complete_ns;) {
			reader_step(reader, batch.complete_ns);
			reader_take(reader, &batch, &report);
		}
		/* No real counter reaches 2^63, which a saved profile could not hold. */
		vector_for_each(entry, &batch.entries)
			entry->weight.sum &= UINT32_MAX;
		sample_batch_add_losses(&batch, report.losses_span, &report.losses);
		sample_batch_add_gap(&batch, report.overflow);
		sample_batch_add_gap(&batch, report.gap);
		ingest_advance(&profile->ingest, &batch);
		profile_close(
			profile, batch.complete_ns,
			&(struct closing){ .readings = &(struct readings){ 0 }, .load = &(cpu_load_vector){ 0 } });
		profile_tidy(profile, &(struct retention){ 0, NEVER, 0 }, 1);
	}
	reader_destroy(reader);
	sample_batch_deinit(&batch);
	close(config.collector_fd);
	free(config.ring.data);
}

/* The profile is marked as a recording, so that its pids are not looked up on this machine. */
void fuzz_one(const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	event_vector events = { 0 };
	struct id_table id_table = { NULL };
	const struct profile_config config = { .filter = &(struct task_filter){ .kind = FILTER_NONE },
		                               .events = &events,
		                               .metrics = &(metric_vector){ 0 },
		                               .sockets = &(id_vector){ 0 },
		                               .is_offline = true,
		                               .grid = { 0, SECOND },
		                               .memory_budget = 8 * KIB,
		                               .samples_have_cgroup = true,
		                               .sees_kernel = true };
	struct profile profile;

	add_counters(&input, &events, &id_table);
	decode_alone(input, &id_table);
	profile_init(&profile, &config,
	             dso_cache_create(fuzz->workers, &(struct search_paths){ .symfs = "" }, &(struct code_origin){ 0 },
	                              &(struct recorded_symbols){ 0 }),
	             fuzz->workers, NULL);
	read_rounds(input, &id_table, &profile);
	fuzz_ask(fuzz, &profile, CLOCK, hash_bytes(0, data, size));
	while (workers_wait(fuzz->workers))
		continue;
	profile_deinit(&profile);
	id_table_deinit(&id_table);
	vector_deinit(&events);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	return fuzz_mutate_fields(data, size, room, seed);
}
