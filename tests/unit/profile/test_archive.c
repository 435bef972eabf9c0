/* Tests saving and opening a profile, comparing two profiles, and the memory that a long run needs. */
#include "tests/unit/profile/random_profile.h"
#include <sys/mman.h>
#include <zlib.h>

#include "config.h"
#include "src/file/pprof/read.h"
#include "src/live/schedule.h"
#include "src/profile/loaded_profile.h"
#include "src/report/format/folded.h"
#include "src/report/format/json.h"
#include "src/report/format/text.h"
#include "src/report/pprof/write.h"

/* These let the test link without pprof support. The tests that would call them skip. */
#ifndef HAVE_PPROF
#define report_write_json report_write_text
#define report_write_pprof report_write_text
#endif

static void fill_randomly(struct fixture *fixture, size_t samples)
{
	const uint64_t code_size = map_own_code(fixture);
	uint64_t seed = 1;

	add_tasks_and_events(fixture);
	for (size_t i = 0; i < samples; i++)
		add_sample(fixture, &seed, 10 + i * (5 * SECOND / samples), code_size);
	sampled(fixture, SECOND / 2, SECOND / 2, SHELL, 1)->kind = ENTRY_BLOCKS;
	sampled(fixture, 2 * SECOND + 9, 2 * SECOND + 9, SHELL, 1)->kind = ENTRY_RESUMES;
	for (uint64_t until_ns = SECOND / 2; until_ns <= 5 * SECOND; until_ns += SECOND / 2) {
		lose(fixture, until_ns - 1, (struct losses){ .dropped = until_ns / SECOND, .lost = 2 });
		close_at(fixture, until_ns, (struct reading){ 5000, 100, 40 + until_ns / SECOND });
		wait_for_workers(fixture);
	}
}

/* Saves a profile into a memfd, and returns that. */
static int save(struct fixture *fixture, struct profile *profile)
{
#ifndef HAVE_PPROF
	skip_without("ptop with protobuf-c");
#endif
	const struct query query = query_for_saving(&(struct query){ 0 });
	const int fd = memfd_create("saved", 0);
	AUTO_FCLOSE FILE *file = fdopen(dup(fd), "w");

	snapshot_destroy(query_run(profile, NULL, &query, (struct span){ 0, 5 * SECOND }));
	wait_for_workers(fixture);

	struct snapshot *const snapshot = query_run(profile, NULL, &query, (struct span){ 0, 5 * SECOND });
	snapshot->target = "made up";
	snapshot_finish_archive(snapshot, "host", SECOND);
	report_write_pprof(file, snapshot);
	snapshot_destroy(snapshot);
	return fd;
}

/* Loads a saved profile and closes the file. Returns NULL if the file is refused. */
static struct loaded_profile *reopen(int fd)
{
	struct error error;

	lseek(fd, 0, SEEK_SET);

	struct archive *const archive = pprof_read(fd, PPROF_ALL, &error);
	close(fd);
	if (archive)
		metrics_bind(&archive->metrics, &(struct pmus){ 0 }, &archive->events);
	return archive ? loaded_profile_create(archive,
	                                       &(struct load_config){ .name = "saved",
	                                                              .search = &(struct search_paths){ .symfs = "" } })
	               : NULL;
}

static char *answer_of(struct profile *profile, struct query query, size_t event, uint64_t from_ns, uint64_t to_ns)
{
	char *text = NULL;
	size_t size;
	FILE *const out = open_memstream(&text, &size);

	query.sort_event = profile->store.config.events->items[event % profile->store.config.events->count].id;

	struct snapshot *const snapshot = query_run(profile, NULL, &query, (struct span){ from_ns, to_ns });
	snapshot->target = "";
	(query.calls.shape == CALLS_PATHS ? report_write_folded
	 : query.calls.shape              ? report_write_text
	                                  : report_write_json)(out, snapshot);
	snapshot_destroy(snapshot);
	fclose(out);
	return text;
}

static void assert_same_answers(struct profile *one, struct profile *other)
{
	uint64_t seed = 2;

	for (size_t round = 0; round < 150; round++) {
		const struct query query = random_query(&seed);
		const uint64_t from_ns = random_below(&seed, 4 * SECOND),
			       to_ns = from_ns + 1 + random_below(&seed, 5 * SECOND - from_ns);
		const size_t event = random_below(&seed, 2) * random_below(&seed, 4);
		AUTO_FREE char *expected = answer_of(one, query, event, from_ns, to_ns);
		AUTO_FREE char *answer = answer_of(other, query, event, from_ns, to_ns);

		assert_same_but_for_rounding(answer, expected);
	}
}

FIXTURE_TEST(saving_and_opening_changes_the_answer_to_no_query)
{
	fill_randomly(fixture, 2500);

	struct loaded_profile *const saved = reopen(save(fixture, &fixture->profile));
	struct loaded_profile *const again = reopen(save(fixture, &saved->profile));
	AUTO_FREE char *by_line =
		answer_of(&saved->profile, (struct query){ .keys = BIT(KEY_LINE) | BIT(KEY_DSO) }, 0, 0, 5 * SECOND);

	assert_contains(by_line, "test_archive");
	assert_same_answers(&fixture->profile, &saved->profile);
	assert_same_answers(&fixture->profile, &again->profile);
	loaded_profile_destroy(saved);
	loaded_profile_destroy(again);
}

FIXTURE_TEST(what_has_been_folded_is_saved_as_it_is)
{
	fill_randomly(fixture, 2500);
	snapshot_destroy(query_run(&fixture->profile, NULL, &(struct query){ .keys = KEYS_SYMBOL },
	                           (struct span){ 0, 5 * SECOND }));
	fixture->profile.store.config.memory_budget = store_bytes(&fixture->profile.store) / 4;
	profile_tidy(&fixture->profile, (struct retention[]){ { 0, NEVER, GRAIN_BY_AGE }, { 4 * SECOND, NEVER, 0 } },
	             2);

	struct loaded_profile *const saved = reopen(save(fixture, &fixture->profile));
	assert_true(has_notice(ask(fixture, (struct query){ .keys = KEYS_SYMBOL }, 0), NOTICE_TRUNCATED));
	assert_same_answers(&fixture->profile, &saved->profile);
	loaded_profile_destroy(saved);
}

/* With many CPUs, rare cells are split: they are kept once by code, and once by thread and CPU. */
FIXTURE_TEST(a_profile_of_many_cpus_opens_to_the_tables_that_it_had)
{
	enum {
		CPUS = 64,
		SAMPLES = 30000
	};
	const uint64_t code_size = map_own_code(fixture);
	uint64_t seed = 6;

	add_tasks_and_events(fixture);
	for (size_t i = 0; i < SAMPLES; i++) {
		add_sample(fixture, &seed, 10 + i * (5 * SECOND / SAMPLES), code_size);
		fixture->batch.entries.items[i].key.cpu = random_below(&seed, CPUS);
	}
	close_at(fixture, 5 * SECOND, (struct reading){ 0 });
	wait_for_workers(fixture);
	profile_tidy(&fixture->profile, &(struct retention){ 0, NEVER, 0 }, 1);
	assert_true(fixture->profile.store.timeline.slices.items->stats.was_split);

	struct loaded_profile *const saved = reopen(save(fixture, &fixture->profile));
	fixture->snapshot = query_run(&saved->profile, NULL, &(struct query){ .keys = BIT(KEY_CPU) },
	                              (struct span){ 0, 5 * SECOND });
	assert_int_equal(fixture->snapshot->rows.count, CPUS);
	assert_same_answers(&fixture->profile, &saved->profile);
	loaded_profile_destroy(saved);
}

FIXTURE_TEST(a_damaged_file_is_refused_or_answers_queries)
{
	static uint8_t whole[256 * KIB], damaged[sizeof(whole)];
	size_t refused = 0, rounds = 400;
	uint64_t seed = 3;

	fill_randomly(fixture, 40);

	const int fd = save(fixture, &fixture->profile);
	lseek(fd, 0, SEEK_SET);

	gzFile in = gzdopen(fd, "rb");
	const size_t size = (size_t)gzread(in, whole, sizeof(whole));
	gzclose(in);
	for (size_t round = 0; round < rounds; round++) {
		const int copy = memfd_create("damaged", 0);
		const size_t at = random_below(&seed, size);

		memcpy(damaged, whole, size);
		damaged[at] = isdigit(whole[at]) ? '0' + random_below(&seed, 10) : random_below(&seed, 128);
		assert_int_equal(write(copy, damaged, size), size);

		struct loaded_profile *const saved = reopen(copy);
		for (size_t i = 0; saved && i < 3; i++)
			free(answer_of(&saved->profile, random_query(&seed), i, 0,
			               saved->profile.store.timeline.closed_ns));
		refused += !saved;
		loaded_profile_destroy(saved);
	}
	assert_in_range(refused, rounds / 10, rounds - rounds / 10);
}

FIXTURE_TEST(a_profile_does_not_differ_from_its_own_file)
{
	uint64_t seed = 4;

	fill_randomly(fixture, 1500);
	fixture->baseline = reopen(save(fixture, &fixture->profile));
	for (size_t round = 0; round < 60; round++) {
		struct query query = random_query(&seed);
		const struct snapshot *snapshot = ask(fixture, (struct query){ .keys = BIT(KEY_DSO) }, 0);

		if (round % 2)
			query.zoom = (struct zoom){ .keys = BIT(KEY_DSO), .id = snapshot->rows.items->id };
		query.filter[0] = '\0';
		query.baseline =
			(struct baseline_request){ round % 3 ? BASELINE_FILE : BASELINE_WINDOW, 0, 5 * SECOND };
		snapshot = ask(fixture, query, 0);
		assert_true(snapshot->baseline.is_compared);
		vector_for_each(row, &snapshot->rows)
			assert_true(row->deltas[SHARE_DELTA].is_noise && fabs(row->deltas[SHARE_DELTA].change) < 1e-6);
		for (size_t i = 1; i < snapshot->calls.nodes.count; i++)
			assert_true(snapshot->calls.nodes.items[i].delta.is_noise &&
			            snapshot->calls.nodes.items[i].delta.before > 0);
	}
	loaded_profile_destroy(fixture->baseline);
}

/* Each second has a few hot addresses, and samples with addresses and stacks that never recur. */
FIXTURE_TEST(a_day_stays_within_the_budget_and_keeps_every_sample)
{
	const uint64_t day = 86400, each_second = 1004;
	struct schedule schedule;
	const struct query live = { .follows_latest = true, .window_ns = 5 * SECOND, .keys = KEYS_SYMBOL };
	struct retention retentions[MAX_RETENTIONS];
	uint64_t seed = 5;

	schedule_init(&schedule, SECOND, live.window_ns, true, false);
	fixture->events.items->stacks.mode = STACKS_FP;
	for (uint64_t second = 0; second < day; second++) {
		const uint64_t time_ns = second * SECOND + 10;

		for (size_t i = 0; i < 4; i++) {
			struct histogram_entry *const rare = sampled(fixture, time_ns, time_ns, SHELL, 1);

			rare->raw_stack = ecalloc(1, sizeof(struct raw_stack) + 8 * sizeof(uint64_t));
			for (; rare->raw_stack->user_depth < 8; rare->raw_stack->user_depth++)
				rare->raw_stack->words[rare->raw_stack->user_depth] =
					CODE + 1 + random_below(&seed, 300);
			rare->key.ip = CODE + random_below(&seed, MIB);
			fixture->batch.raw_stack_bytes += raw_stack_size(rare->raw_stack);
			sampled(fixture, time_ns, time_ns, SHELL, 250)->key.ip = CODE + i;
		}
		if (second % 20 != 19)
			continue;
		close_at(fixture, (second + 1) * SECOND, (struct reading){ 0 });
		schedule_closed(&schedule, (second + 1) * SECOND);
		profile_tidy(&fixture->profile, retentions, schedule_retentions(&schedule, &live, retentions));
		assert_true(store_bytes(&fixture->profile.store) <= MIB);
	}
	vector_for_each(slice, &fixture->profile.store.timeline.slices)
		assert_int_equal(slice_stats_of(&slice->stats, 0).total,
		                 (slice->to_ns - slice->from_ns) / SECOND * each_second * 10);
	fixture->snapshot = query_run(&fixture->profile, NULL, &live, (struct span){ 0, day * SECOND });
	assert_int_equal(fixture->snapshot->events.items->total.samples, day * each_second);
	snapshot_destroy(fixture->snapshot);
	fixture->snapshot =
		query_run(&fixture->profile, NULL, &live, (struct span){ (day - 5) * SECOND, day * SECOND });
	assert_false(has_notice(fixture->snapshot, NOTICE_TRUNCATED));
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(saving_and_opening_changes_the_answer_to_no_query),
	          cmocka_unit_test(what_has_been_folded_is_saved_as_it_is),
	          cmocka_unit_test(a_profile_of_many_cpus_opens_to_the_tables_that_it_had),
	          cmocka_unit_test(a_damaged_file_is_refused_or_answers_queries),
	          cmocka_unit_test(a_profile_does_not_differ_from_its_own_file),
	          cmocka_unit_test(a_day_stays_within_the_budget_and_keeps_every_sample));
}
