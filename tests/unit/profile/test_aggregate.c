/* Tests cached aggregates across refreshes, the viewport, the pruning of symbols, and split cells. */
#include "tests/unit/profile/random_profile.h"

#include <inttypes.h>

#include "src/live/schedule.h"
#include "src/profile/aggregate/cache.h"
#include "src/profile/reclaim/split.h"
#include "src/report/format/folded.h"
#include "src/report/format/text.h"

/* Runs a query with an empty aggregate cache. */
static struct snapshot *ask_afresh(struct profile *profile, const struct query *query, struct span window)
{
	struct profile fresh = *profile;

	fresh.aggregates = aggregate_cache_create(&profile->store);

	struct snapshot *const snapshot = query_run(&fresh, NULL, query, window);
	aggregate_cache_destroy(fresh.aggregates);
	return snapshot;
}

/* Squares differ in their last bits with the order of adding, and often end in .25: keep them off where %f rounds. */
#define NUDGE 0.01371

static char *text_of(struct snapshot *snapshot)
{
	char *text = NULL;
	size_t size;
	FILE *const out = open_memstream(&text, &size);

	snapshot->target = "";
	(snapshot->query.calls.shape == CALLS_PATHS ? report_write_folded : report_write_text)(out, snapshot);
	vector_for_each(row, &snapshot->rows) {
		for (size_t i = 0; i < snapshot->events.count; i++)
			fprintf(out, " %llu %.1f", (unsigned long long)row->tallies[i].count,
			        row->tallies[i].squares + NUDGE);
		for (size_t i = 0; i < TREND_POINTS && !snapshot->query.follows_latest; i++)
			fprintf(out, " %.0f", (double)row->trend[i]);
	}
	vector_for_each(node, &snapshot->calls.nodes)
		fprintf(out, "\n%" PRIx64 " %" PRIu64 " %" PRIu64 " %s", node->id, node->total, node->self,
		        node->depth ? calls_callee(&snapshot->calls, node)->symbol : "");
	fclose(out);
	snapshot_destroy(snapshot);
	return text;
}

/* Adds a second of samples, a few of which arrive after their slice has closed. */
static void run_second(struct fixture *fixture, uint64_t *seed, uint64_t second, uint64_t code_size)
{
	for (uint64_t i = 0; i < 150; i++)
		add_sample(fixture, seed,
		           second * SECOND + 10 + i * MILLISECOND - (second > 6 && i < 5 ? i * SECOND : 0), code_size);
	close_at(fixture, (second + 1) * SECOND, (struct reading){ 5000, 100, 40 + second % 7 });
}

/* Meanwhile symbols load late, slices merge and fold, and the query changes. */
FIXTURE_TEST(a_refresh_gives_what_adding_up_anew_would)
{
	const uint64_t code_size = map_own_code(fixture);
	struct query queries[3];
	struct schedule schedule;
	struct retention retentions[MAX_RETENTIONS];
	uint64_t seed = 20;

	add_tasks_and_events(fixture);
	schedule_init(&schedule, SECOND, 5 * SECOND, true, false);
	for (uint64_t second = 0; second < 240; second++) {
		for (size_t i = 0; second % 10 == 0 && i < ARRAY_SIZE(queries); i++) {
			queries[i] = random_query(&seed);
			queries[i].follows_latest = queries[i].is_interactive = true;
			queries[i].window_ns =
				(uint64_t[]){ SECOND, 5 * SECOND, 40 * SECOND, NEVER }[random_below(&seed, 4)];
		}
		run_second(fixture, &seed, second, code_size);
		if (second % 3 == 2)
			wait_for_workers(fixture);
		schedule_closed(&schedule, (second + 1) * SECOND);
		profile_tidy(&fixture->profile, retentions, schedule_retentions(&schedule, queries, retentions));
		for (size_t i = 0; i < 1 + second % ARRAY_SIZE(queries); i++) {
			const struct span window = { minus_or_zero((second + 1) * SECOND, queries[i].window_ns),
				                     (second + 1) * SECOND };
			AUTO_FREE char *cached = text_of(query_run(&fixture->profile, NULL, &queries[i], window));
			AUTO_FREE char *fresh = text_of(ask_afresh(&fixture->profile, &queries[i], window));

			assert_string_equal(cached, fresh);
		}
	}
}

/* Slices are cut short, so windows end within a step too. */
FIXTURE_TEST(a_window_that_wanders_gives_what_adding_up_anew_would)
{
	const uint64_t code_size = map_own_code(fixture), end = 60;
	uint64_t seed = 2;

	add_tasks_and_events(fixture);
	for (uint64_t half = 0; half < end; half++) {
		for (uint64_t i = 0; i < 60; i++)
			add_sample(fixture, &seed, half * SECOND / 2 + 10 + i * MILLISECOND, code_size);
		close_at(fixture, (half + 1) * SECOND / 2, (struct reading){ 5000, 100, 40 + half % 7 });
		wait_for_workers(fixture);
	}
	for (size_t round = 0; round < 30; round++) {
		struct query query = round % 2 ? random_query(&seed) : (struct query){ .keys = KEYS_SYMBOL };
		uint64_t to = 1 + random_below(&seed, end);

		query.is_interactive = true;
		for (size_t key = 0; key < 12; key++) {
			const uint64_t next = minus_or_zero(to + random_below(&seed, 9), 5);
			const uint64_t length = 1 + round + random_below(&seed, 4);

			to = CLAMP(next, 1, end);
			text_copy(query.filter, sizeof(query.filter),
			          (const char *[]){ "", "^[a-m]", "e.$" }[key / 2 % 3]);

			const struct span window = { minus_or_zero(to, length) * SECOND / 2, to * SECOND / 2 };
			AUTO_FREE char *cached = text_of(query_run(&fixture->profile, NULL, &query, window));
			AUTO_FREE char *fresh = text_of(ask_afresh(&fixture->profile, &query, window));

			assert_string_equal(cached, fresh);
		}
	}
}

static void sample_addresses(struct fixture *fixture, uint64_t second, uint64_t addresses)
{
	for (uint64_t i = 0; i < addresses; i++)
		sampled(fixture, second * SECOND + 10, second * SECOND + 10, SHELL, 1)->key.ip = CODE + i;
	close_at(fixture, (second + 1) * SECOND, (struct reading){ 0 });
}

static uint64_t work_of(struct fixture *fixture, const struct query *query, uint64_t from_ns, uint64_t to_ns)
{
	const uint64_t before = aggregate_cache_work(fixture->profile.aggregates);

	snapshot_destroy(query_run(&fixture->profile, NULL, query, (struct span){ from_ns, to_ns }));
	return aggregate_cache_work(fixture->profile.aggregates) - before;
}

FIXTURE_TEST(a_refresh_adds_up_only_the_slices_that_come_and_go)
{
	struct query query = { .keys = KEYS_SYMBOL, .is_interactive = true };

	for (uint64_t second = 0; second < 32; second++)
		sample_addresses(fixture, second, 100);
	assert_int_equal(work_of(fixture, &query, 0, 30 * SECOND), 3000);
	assert_int_equal(work_of(fixture, &query, 0, 31 * SECOND), 100);
	assert_int_equal(work_of(fixture, &query, SECOND, 32 * SECOND), 200);
	query.order.inverted = true;
	text_copy(query.filter, sizeof(query.filter), "sh");
	assert_int_equal(work_of(fixture, &query, SECOND, 32 * SECOND), 0);
	assert_int_equal(work_of(fixture, &query, 0, 31 * SECOND), 200);
	assert_int_equal(work_of(fixture, &query, 2 * SECOND, 5 * SECOND), 300);
}

static void assert_viewport_fits(struct fixture *fixture, struct query query, const struct snapshot *whole,
                                 size_t index)
{
	struct snapshot *const part = query_run(&fixture->profile, NULL, &query, (struct span){ 0, 5 * SECOND });

	assert_int_equal(part->listed_rows, whole->rows.count);
	assert_int_equal(part->first_row, minus_or_zero(index, query.viewport.radius));
	assert_int_equal(part->first_row + part->rows.count, MIN(index + query.viewport.radius + 1, whole->rows.count));
	for (size_t i = 0; i < part->rows.count; i++)
		assert_memory_equal(&part->rows.items[i].id, &whole->rows.items[part->first_row + i].id,
		                    sizeof(struct row_id));
	snapshot_destroy(part);
}

/* Two thousand threads with few samples each, so most rows tie. */
FIXTURE_TEST(a_viewport_has_the_same_rows_as_that_range_of_the_whole_table)
{
	static const struct order orders[] = { { BY_SHARE, 0, false },
		                               { BY_SHARE, 0, true },
		                               { BY_FIELD, FIELD_TID, true },
		                               { BY_FIELD, FIELD_COMM, false } };
	uint64_t seed = 3;

	for (int32_t tid = OTHER; tid < OTHER + 2000; tid++) {
		forked(fixture, 5, SHELL, tid, tid);
		add_sideband(fixture, 6, SIDEBAND_COMM, tid, (char[]){ 't', (char)('0' + random_below(&seed, 10)), 0 });
		sampled(fixture, 10, 10, tid, 1 + random_below(&seed, 3));
	}
	for (size_t round = 0; round < 24; round++) {
		struct query query = { .keys = BIT(KEY_THREAD),
			               .order = orders[round % ARRAY_SIZE(orders)],
			               .is_interactive = true };
		const struct snapshot *const whole = ask(fixture, query, 0);
		const size_t index = round < 8 ? round / 4 * 1999 : random_below(&seed, 2000);

		assert_int_equal(whole->rows.count, 2000);
		for (size_t i = 1; !query.order.kind && i < 2000; i++)
			assert_true((query.order.inverted ? -1 : 1) *
			                    (whole->rows.items[i - 1].percent - whole->rows.items[i].percent) >=
			            0);
		query.viewport = (struct viewport){ .radius = 1 + random_below(&seed, 100), .index = index };
		assert_viewport_fits(fixture, query, whole, index);
		query.viewport = (struct viewport){ .radius = 20, .id = whole->rows.items[index].id, .has_id = true };
		assert_viewport_fits(fixture, query, whole, index);
	}
}

FIXTURE_TEST(the_dominant_thread_of_a_row_has_most_of_its_samples_in_the_window)
{
	struct query query = { .keys = BIT(KEY_DSO), .is_interactive = true };

	forked(fixture, 5, SHELL, SHELL, OTHER);
	sampled(fixture, 10, 10, SHELL, 900);
	sampled(fixture, 2 * SECOND, 2 * SECOND, SHELL, 40);
	sampled(fixture, 3 * SECOND, 3 * SECOND, SHELL, 60)->key.tid = OTHER;
	query.viewport = (struct viewport){
		.radius = 1, .id = ask(fixture, query, 0)->rows.items->id, .has_id = true, .wants_dominant = true
	};
	assert_int_equal(ask(fixture, query, 0)->rows.items->thread.tid, SHELL);
	assert_int_equal(ask(fixture, query, SECOND)->rows.items->thread.tid, OTHER);
}

static size_t symbols_of(const struct fixture *fixture, size_t slice)
{
	return dso_symtab(dso_canonical(fixture->profile.store.timeline.slices.items[slice].cells.items->key.dso))
	        ->symbols.count;
}

static void sample_own_code(struct fixture *fixture, uint64_t second, uint64_t code_size, uint64_t addresses)
{
	for (uint64_t i = 0; i < addresses; i++)
		sampled(fixture, second * SECOND + 10, second * SECOND + 10, SHELL, 1)->key.ip =
			OWN_CODE + code_size / 100 * (90 - i);
	close_at(fixture, (second + 1) * SECOND, (struct reading){ 0 });
	wait_for_workers(fixture);
	profile_tidy(&fixture->profile, &(struct retention){ 0, NEVER, 0 }, 1);
}

FIXTURE_TEST(a_program_that_has_long_ended_keeps_only_its_sampled_names_until_it_runs_again)
{
	const struct query query = { .keys = KEYS_SYMBOL };
	const uint64_t code_size = map_own_code(fixture);
	const struct sideband_record map = fixture->batch.sideband.items[fixture->batch.sideband.count - 1];
	AUTO_FREE char *path = estrdup(map.name);

	fixture->profile.ingest.verified_ns = 100 * SECOND; /* or the shell would be found not to exist */
	sample_own_code(fixture, 0, code_size, 20);
	AUTO_FREE char *before = text_of(ask_afresh(&fixture->profile, &query, (struct span){ 0, SECOND }));
	const size_t all = symbols_of(fixture, 0);

	add_sideband(fixture, SECOND + 1, SIDEBAND_EXEC, SHELL, "sh");
	for (uint64_t second = 5; second < 90; second += 5) {
		sample_own_code(fixture, second, code_size, 0);
		assert_true(second > 55 || symbols_of(fixture, 0) == all);
	}
	assert_in_range(symbols_of(fixture, 0), 1, 20);
	assert_new_string_equal(text_of(ask_afresh(&fixture->profile, &query, (struct span){ 0, SECOND })), before);

	sample_batch_add_sideband(&fixture->batch, (struct sideband_record){ SIDEBAND_MAP, 90 * SECOND, SHELL, SHELL,
	                                                                     .map = map.map, .name = path });
	sample_own_code(fixture, 90, code_size, 1);
	assert_int_equal(symbols_of(fixture, 90), all);
}

static void fill_crowd(struct fixture *fixture)
{
	const uint64_t code_size = map_own_code(fixture);
	uint64_t seed = 4;

	add_tasks_and_events(fixture);
	fixture->events.items->stacks.mode = STACKS_NONE;
	fixture->profile.store.config.memory_budget = 64 * MIB;
	for (uint64_t i = 0; i < 60000; i++) {
		add_sample(fixture, &seed, 10 + i * 60000, code_size);

		struct histogram_entry *const entry = &fixture->batch.entries.items[i];
		entry->key.cpu = random_below(&seed, 32);
		entry->key.cgroup = 1 + (entry->key.pid == CHILD);
		entry->key.ip -= entry->key.mode == MODE_KERNEL ? (entry->key.ip - KERNEL_CODE) % CODE : 0;
		fixture->batch.raw_stack_bytes -= raw_stack_size(entry->raw_stack);
		free(entry->raw_stack);
		entry->raw_stack = NULL;
	}
	ask(fixture, (struct query){ .keys = KEYS_SYMBOL }, 0);
	wait_for_workers(fixture);
}

FIXTURE_TEST(splitting_changes_no_table_of_code_or_of_tasks_nor_one_of_the_focus)
{
	struct query queries[] = { { .keys = KEYS_SYMBOL },
		                   { .keys = BIT(KEY_THREAD) },
		                   { .keys = BIT(KEY_CPU) | BIT(KEY_PROCESS) },
		                   { .keys = BIT(KEY_CGROUP) },
		                   { .keys = BIT(KEY_DSO) | BIT(KEY_COMM) },
		                   { .keys = KEYS_SYMBOL, .zoom = { .keys = BIT(KEY_CPU), .id.parts[KEY_CPU] = 7 } } };
	const struct span all = { 0, 5 * SECOND };
	char *before[ARRAY_SIZE(queries)];

	fill_crowd(fixture);
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++)
		before[i] = text_of(ask_afresh(&fixture->profile, &queries[i], all));

	const size_t bytes = timeline_bytes(&fixture->profile.store.timeline);
	fixture->profile.store.config.memory_budget = MIB;
	fixture->profile.reclaim.focus.keys = BIT(KEY_CPU);
	fixture->profile.reclaim.focus.id.parts[KEY_CPU] = 7;
	split_large_slices(&fixture->profile.reclaim, all);
	assert_in_range(timeline_bytes(&fixture->profile.store.timeline), 1, bytes / 2);
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++) {
		AUTO_FREE char *after = text_of(ask_afresh(&fixture->profile, &queries[i], all));

		assert_string_equal(strstr(after, "\n  Share"), strstr(before[i], "\n  Share"));
		free(before[i]);
	}
	queries[5].zoom.id.parts[KEY_CPU] = 8;
	assert_true(has_notice(ask(fixture, queries[5], 0), NOTICE_TRUNCATED));
	assert_string_equal(fixture->snapshot->rows.items->labels[FIELD_DSO].text, "[folded]");
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(a_refresh_gives_what_adding_up_anew_would),
	          cmocka_unit_test(a_window_that_wanders_gives_what_adding_up_anew_would),
	          cmocka_unit_test(a_refresh_adds_up_only_the_slices_that_come_and_go),
	          cmocka_unit_test(a_viewport_has_the_same_rows_as_that_range_of_the_whole_table),
	          cmocka_unit_test(the_dominant_thread_of_a_row_has_most_of_its_samples_in_the_window),
	          cmocka_unit_test(a_program_that_has_long_ended_keeps_only_its_sampled_names_until_it_runs_again),
	          cmocka_unit_test(splitting_changes_no_table_of_code_or_of_tasks_nor_one_of_the_focus));
}
