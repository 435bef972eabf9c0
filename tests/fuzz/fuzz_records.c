/*
 * The kernel's records, through a ring and a reader into the model. The input has four words for the layout of each
 * of three counters, whose ids are 1 to 3, and then the records.
 */
#include "tests/fuzz/fuzz.h"

#include "events/grammar.h"
#include "events/reader.h"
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

static void add_counters(struct cursor *input, event_vector *events, struct sources *sources)
{
	struct error error;

	REQUIRE(events_parse(&(struct pmus){ 0 }, "cpu-clock@f997,page-faults@7,off-cpu@1,cpu-wait@1", events, &error));
	vector_push(events, event_of_branches());
	vector_for_each(event, events) {
		event->id = (uint32_t)(event - events->items);
		event->stacks.mode = event->id == BRANCHES ? STACKS_NONE : STACKS_FP;
	}
	events->items[FAULTS].detail = DETAIL_DATA;
	for (uint32_t event = CLOCK; event < COUNTERS; event++) {
		struct source source = {
			.id = event + 1, .period = 7, .event = (uint16_t)event, .branch_event = BRANCHES
		};

		source.sample_type = cursor_u64(input) | OWN_FIELDS;
		source.read_format = cursor_u64(input);
		source.branch_type = cursor_u64(input);
		source.register_mask = cursor_u64(input);
		source.machine = event == FAULTS ? MACHINE_ARM64 : MACHINE_X86_64;
		source.has_addresses = event == FAULTS;
		source.is_wait = event == BLOCKED;
		source.sample_type |= source.is_wait ? PERF_SAMPLE_CALLCHAIN : 0;
		sources_add(sources, &source);
	}
}

/* Within a ring, a sanitizer cannot see a read past the end of a record. */
static void decode_alone(struct cursor input, const struct sources *sources)
{
	struct perf_event_header header;
	struct change change;
	struct sample sample;

	while (input.left >= sizeof(header) && memcpy(&header, input.next, sizeof(header)) &&
	       header.size >= sizeof(header) && header.size <= input.left) {
		AUTO_FREE struct perf_event_header *record =
			memcpy(ecalloc(header.size, 1), cursor_take(&input, header.size), header.size);
		const struct source *const source = sources_find(sources, record_id(record));

		if (source && record_to_change(record, source, &change) && change.name &&
		    strlen(change.name) >= header.size)
			abort();
		if (source && header.type == PERF_RECORD_SAMPLE && record_to_sample(record, source, &sample))
			free(trace_create(&sample, source));
	}
}

static void read_rounds(struct cursor input, const struct sources *sources, struct profile *profile)
{
	const struct ring_part records = { input.next, MIN(input.left, RING_SIZE) / 8 * 8 };
	struct reader_config config = { .ring_fd = -1, .sources = sources, .grid = profile->config.grid };
	_Atomic uint64_t head = RING_SIZE - 256, tail = head; /* so that a record wraps */
	struct harvest harvest = { 0 };
	struct error error;

	config.ring = (struct ring){ &head, &tail, ecalloc(RING_SIZE, 1), RING_SIZE };
	REQUIRE(ring_push_parts(&config.ring, &records, 1) && wakeup_open(&config.collector_fd, &error));

	struct reader *const reader = reader_create(&config, &error);
	for (harvest.complete_ns = SECOND; harvest.complete_ns <= ROUNDS * SECOND; harvest.complete_ns += SECOND) {
		struct reader_report report = { 0 };

		for (reader_ask_flush(reader, harvest.complete_ns); reader_taken_ns(reader) < harvest.complete_ns;) {
			reader_step(reader, harvest.complete_ns);
			reader_take(reader, &harvest, &report);
		}
		vector_for_each(entry, &harvest.entries)
			entry->weight.sum &=
				UINT32_MAX; /* no counter reaches 2^63, which a saved profile could not hold */
		harvest_add_losses(&harvest, report.losses_span, &report.losses);
		harvest_add_gap(&harvest, report.overflow);
		harvest_add_gap(&harvest, report.gap);
		profile_advance(profile, &harvest);
		profile_close(profile, harvest.complete_ns, &(struct readings){ 0 }, &(load_vector){ 0 });
		profile_tidy(profile, &(struct keep){ 0, NEVER, 0 }, 1);
	}
	reader_destroy(reader);
	harvest_deinit(&harvest);
	close(config.collector_fd);
	free(config.ring.data);
}

/* It is marked as a recording, so that its pids are not taken for this machine's. */
void fuzz_one(const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	event_vector events = { 0 };
	struct sources sources = { NULL };
	const struct profile_config config = { .filter = &(struct task_filter){ .kind = FILTER_NONE },
		                               .events = &events,
		                               .metrics = &(metric_vector){ 0 },
		                               .sockets = &(id_vector){ 0 },
		                               .search.recording.is_set = true,
		                               .grid = { 0, SECOND },
		                               .memory_budget = 8 * KIB,
		                               .samples_have_cgroup = true,
		                               .sees_kernel = true };
	struct profile profile;

	add_counters(&input, &events, &sources);
	decode_alone(input, &sources);
	profile_init(&profile, &config, fuzz->workers);
	read_rounds(input, &sources, &profile);
	fuzz_ask(fuzz, &profile, CLOCK, hash_bytes(0, data, size));
	while (workers_wait(fuzz->workers))
		continue;
	profile_deinit(&profile);
	sources_deinit(&sources);
	vector_deinit(&events);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	return fuzz_mutate_fields(data, size, room, seed);
}
