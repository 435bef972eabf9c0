/* Tests how a profile ingests made-up sample batches, and what simple queries then answer. */
#include "tests/unit/profile/fixture.h"

#include <math.h>

#include "src/profile/query/pattern.h"
#include "symbols/dso/dso_ops.h"
#include "symbols/find/proc_maps.h"

/* Compares all rows, written as "label=samples" and sorted by share. */
static void assert_rows(struct fixture *fixture, uint32_t keys, enum field field, const char *expected)
{
	char rows[512] = "";

	ask(fixture, (struct query){ .keys = keys }, 0);
	vector_for_each(row, &fixture->snapshot->rows)
		snprintf(rows + strlen(rows), sizeof(rows) - strlen(rows), "%s%s=%d", *rows ? " " : "",
		         row->labels[field].text, (int)row->tallies->samples);
	assert_string_equal(rows, expected);
}

FIXTURE_TEST(sideband_records_from_several_cpus_apply_in_time_order)
{
	sampled(fixture, 50, 60, CHILD, 7);
	add_sideband(fixture, 40, SIDEBAND_MAP, CHILD, "[cc]");
	add_sideband(fixture, 30, SIDEBAND_EXEC, CHILD, "cc");
	add_sideband(fixture, 55, SIDEBAND_EXIT, CHILD, NULL);
	sampled(fixture, 21, 29, CHILD, 2);
	forked(fixture, 20, SHELL, CHILD, CHILD);
	assert_rows(fixture, BIT(KEY_DSO), FIELD_DSO, "[cc]=7 [sh]=2");
	assert_rows(fixture, BIT(KEY_COMM), FIELD_COMM, "cc=7 sh=2");
	assert_rows(fixture, BIT(KEY_PROCESS), FIELD_COMM, "cc=9");
}

FIXTURE_TEST(an_entry_that_another_cpu_remapped_midway_is_unknown)
{
	sampled(fixture, 10, 15, SHELL, 5);
	add_sideband(fixture, 20, SIDEBAND_MAP, SHELL, "[plugin]");
	add_sideband(fixture, 30, SIDEBAND_MAP, SHELL, "[sh]");
	sampled(fixture, 15, 35, SHELL, 3);
	add_sideband(fixture, 45, SIDEBAND_MAP, SHELL, "[sh]"); /* the same code again changes nothing */
	sampled(fixture, 40, 50, SHELL, 1);
	assert_rows(fixture, BIT(KEY_DSO), FIELD_DSO, "[sh]=6 [unknown]=3");
}

FIXTURE_TEST(a_reused_pid_is_another_process_and_a_target_only_by_its_own_parent)
{
	forked(fixture, 10, SHELL, CHILD, CHILD);
	add_sideband(fixture, 11, SIDEBAND_COMM, CHILD, "first");
	sampled(fixture, 12, 12, CHILD, 3);
	add_sideband(fixture, 13, SIDEBAND_EXIT, CHILD, NULL);
	forked(fixture, 20, SHELL, CHILD, CHILD);
	sampled(fixture, 21, 21, CHILD, 2);
	add_sideband(fixture, 22, SIDEBAND_EXIT, CHILD, NULL);
	forked(fixture, 30, OTHER, CHILD, CHILD);
	sampled(fixture, 31, 31, CHILD, 100);
	assert_rows(fixture, BIT(KEY_PROCESS), FIELD_COMM, "first=3 sh=2");
}

FIXTURE_TEST(a_command_counts_from_its_exec_and_other_tasks_never)
{
	sampled(fixture, 1, 1, SHELL, 100);
	sampled(fixture, 10, 10, OTHER, 100);
	sampled(fixture, 10, 10, 0, 100);
	sampled(fixture, 10, 10, SHELL, 1);
	assert_rows(fixture, BIT(KEY_THREAD), FIELD_COMM, "sh=1");
}

FIXTURE_TEST(samples_past_the_slowest_reader_wait_for_its_sideband_records)
{
	sampled(fixture, 50, 60, CHILD, 4);
	close_at(fixture, 15, (struct reading){ 0 });
	forked(fixture, 20, SHELL, CHILD, CHILD);
	assert_rows(fixture, BIT(KEY_DSO), FIELD_DSO, "[sh]=4");
}

FIXTURE_TEST(after_lost_sideband_records_old_mappings_name_nothing)
{
	sampled(fixture, 10, 10, SHELL, 5);
	sample_batch_add_gap(&fixture->batch, (struct span){ 20, 30 });
	add_sideband(fixture, 24, SIDEBAND_MAP, SHELL, "[overtaken]");
	sampled(fixture, 25, 25, SHELL, 1);
	sampled(fixture, 40, 40, SHELL, 2);
	add_sideband(fixture, 50, SIDEBAND_MAP, SHELL, "[fresh]");
	sampled(fixture, 60, 60, SHELL, 1);
	assert_rows(fixture, BIT(KEY_DSO), FIELD_DSO, "[sh]=5 [unknown]=3 [fresh]=1");
	assert_true(has_notice(fixture->snapshot, NOTICE_TASKS_LOST));
}

FIXTURE_TEST(a_thread_that_is_attached_twice_counts_once)
{
	sampled(fixture, 10, 10, SHELL, 4)->key.origin = 2;
	sampled(fixture, 11, 11, SHELL, 4)->key.origin = 1;
	assert_rows(fixture, BIT(KEY_DSO), FIELD_DSO, "[sh]=4");
}

FIXTURE_TEST(counters_that_take_over_hide_no_samples_of_the_old_ones)
{
	sampled(fixture, 20, 20, SHELL, 4)->key.origin = origin_next_generation(7) + 1;
	sampled(fixture, 10, 21, SHELL, 3)->key.origin = 7;
	sampled(fixture, 22, 22, SHELL, 2)->key.origin = origin_next_generation(7) + 1;
	assert_rows(fixture, BIT(KEY_DSO), FIELD_DSO, "[sh]=9");
}

FIXTURE_TEST(guests_and_the_hypervisor_have_their_own_rows)
{
	sampled(fixture, 10, 10, SHELL, 4)->key.mode = MODE_GUEST_USER;
	sampled(fixture, 10, 10, SHELL, 3)->key.mode = MODE_GUEST_KERNEL;
	sampled(fixture, 10, 10, SHELL, 2)->key.mode = MODE_HYPERVISOR;
	sampled(fixture, 10, 10, SHELL, 1);
	assert_rows(fixture, KEYS_SYMBOL, FIELD_DSO, "[guest]=4 [guest-kernel]=3 [hypervisor]=2 [sh]=1");
}

FIXTURE_TEST(bpf_programs_at_one_address_keep_their_own_samples)
{
	add_sideband(fixture, 10, SIDEBAND_KSYMBOL_ADD, 0, "bpf_prog_old");
	sampled(fixture, 11, 12, SHELL, 2)->key.mode = MODE_KERNEL;
	add_sideband(fixture, 20, SIDEBAND_KSYMBOL_REMOVE, 0, "bpf_prog_old");
	add_sideband(fixture, 30, SIDEBAND_KSYMBOL_ADD, 0, "bpf_prog_new");
	sampled(fixture, 31, 32, SHELL, 1)->key.mode = MODE_KERNEL;
	assert_rows(fixture, KEYS_SYMBOL, FIELD_SYMBOL, "bpf_prog_old=2 bpf_prog_new=1");
	assert_rows(fixture, BIT(KEY_DSO), FIELD_DSO, "[bpf]=3");
}

FIXTURE_TEST(a_window_holds_exactly_its_own_slices)
{
	sampled(fixture, 10, SECOND - 1, SHELL, 5);
	sampled(fixture, SECOND, SECOND + 1, SHELL, 2);
	assert_int_equal(ask(fixture, (struct query){ .keys = KEYS_SYMBOL }, SECOND)->events.items->total.samples, 2);
	assert_int_equal(fixture->snapshot->from_ns, SECOND);
}

FIXTURE_TEST(each_slice_is_scaled_by_its_own_coverage)
{
	sampled(fixture, 10, 10, SHELL, 6);
	close_at(fixture, SECOND, (struct reading){ .count = 60, .enabled_ns = 1000, .running_ns = 250 });
	sampled(fixture, SECOND, SECOND, SHELL, 6);
	close_at(fixture, 2 * SECOND, (struct reading){ .count = 60, .enabled_ns = 1000, .running_ns = 1000 });
	assert_int_equal(ask(fixture, (struct query){ .keys = KEYS_SYMBOL }, 0)->events.items->total.count,
	                 4 * 60 + 60);
	assert_float_equal(fixture->snapshot->events.items->coverage, 0.625, 1e-9);
	assert_false(has_notice(fixture->snapshot, NOTICE_UNSAMPLED));
}

FIXTURE_TEST(what_the_counter_saw_beyond_the_samples_is_a_notice)
{
	sampled(fixture, 10, 10, SHELL, 100);
	close_at(fixture, SECOND, (struct reading){ .count = 4000 });
	assert_true(has_notice(ask(fixture, (struct query){ .keys = KEYS_SYMBOL }, 0), NOTICE_UNSAMPLED));
	assert_contains(fixture->snapshot->notices.items->text, "75% of cycles");
}

FIXTURE_TEST(the_error_follows_the_effective_number_of_samples)
{
	sampled(fixture, 10, 10, SHELL, 6000);
	sampled(fixture, 10, 10, SHELL, 4000)->key.cpu = 1;
	assert_float_equal(ask(fixture, (struct query){ .keys = BIT(KEY_CPU) }, 0)->rows.items->error,
	                   196 * sqrt(0.6 * 0.4 / 10000), 0.001);

	/* One sample as heavy as all the others leaves about four. */
	sampled(fixture, 20, 20, SHELL, 1)->weight = (struct weight){ 1, 100000, 1e10 };
	assert_true(ask(fixture, (struct query){ .keys = BIT(KEY_CPU) }, 0)->rows.items->error > 30);
}

FIXTURE_TEST(a_zoom_rescales_shares_and_a_filter_does_not)
{
	struct query query = { .keys = BIT(KEY_DSO), .filter = "^.PLUG" };

	sampled(fixture, 10, 10, SHELL, 3);
	add_sideband(fixture, 20, SIDEBAND_MAP, SHELL, "[plugin]");
	sampled(fixture, 30, 30, SHELL, 1);
	assert_int_equal(ask(fixture, query, 0)->rows.count, 0);
	strcpy(query.filter, "^.plug");
	assert_float_equal(ask(fixture, query, 0)->rows.items->percent, 25, 1e-9);
	query = (struct query){ .keys = BIT(KEY_THREAD),
		                .zoom = { .keys = BIT(KEY_DSO), .id = fixture->snapshot->rows.items->id } };
	assert_float_equal(ask(fixture, query, 0)->rows.items->percent, 100, 1e-9);
	assert_float_equal(fixture->snapshot->zoom_percent, 25, 1e-9);
}

FIXTURE_TEST(a_late_sample_whose_slice_is_gone_counts_in_the_next)
{
	close_at(fixture, SECOND, (struct reading){ 0 });
	profile_tidy(&fixture->profile, &(struct retention){ SECOND, NEVER, 0 }, 1);
	sampled(fixture, SECOND - 1, SECOND - 1, SHELL, 1);
	assert_int_equal(ask(fixture, (struct query){ .keys = KEYS_SYMBOL }, SECOND)->events.items->total.samples, 1);
}

FIXTURE_TEST(a_fork_storm_stays_within_the_budget_and_keeps_its_totals)
{
	enum {
		ROUNDS = 20,
		FORKS = 3000
	};
	const struct retention all = { 0, NEVER, NEVER };
	int32_t pid = OTHER;

	for (uint64_t round = 0; round < ROUNDS; round++) {
		for (uint64_t time_ns = round * SECOND + 10, end_ns = time_ns + FORKS; time_ns < end_ns; time_ns++) {
			forked(fixture, time_ns, SHELL, pid, pid);
			sampled(fixture, time_ns, time_ns, pid, 1)->key.ip += pid % 100;
			add_sideband(fixture, time_ns, SIDEBAND_EXIT, pid++, NULL);
		}
		close_at(fixture, (round + 1) * SECOND, (struct reading){ 0 });
		profile_tidy(&fixture->profile, &all, 1);
		assert_true(timeline_bytes(&fixture->profile.store.timeline) <= MIB / 2);
		assert_true(fixture->profile.ingest.resolver.tasks.threads.count <= 5 * FORKS + 1);
	}
	fixture->snapshot = query_run(&fixture->profile, NULL, &(struct query){ .keys = BIT(KEY_DSO) | BIT(KEY_COMM) },
	                              (struct span){ 0, ROUNDS * SECOND });
	assert_int_equal(fixture->snapshot->rows.count, 1);
	assert_int_equal(fixture->snapshot->rows.items->tallies->samples, ROUNDS * FORKS);
	assert_true(has_notice(fixture->snapshot, NOTICE_TRUNCATED));
}

FIXTURE_TEST(dsos_that_nothing_refers_to_are_freed)
{
	const size_t before = dso_pool_count(dso_cache_pool(fixture->profile.store.dsos));

	for (uint64_t i = 0; i < 100; i++) {
		AUTO_FREE char *name = easprintf("[plugin%d]", (int)i);

		add_sideband(fixture, 10 + 2 * i, SIDEBAND_MAP, SHELL, name);
		sampled(fixture, 11 + 2 * i, 11 + 2 * i, SHELL, 1);
	}
	close_at(fixture, 5 * SECOND, (struct reading){ 0 });
	profile_tidy(&fixture->profile, &(struct retention){ 0, NEVER, 0 }, 1);
	assert_int_equal(dso_pool_count(dso_cache_pool(fixture->profile.store.dsos)), before + 100);
	close_at(fixture, 10 * SECOND, (struct reading){ 0 });
	profile_tidy(&fixture->profile, &(struct retention){ 9 * SECOND, NEVER, 0 }, 1);
	assert_int_equal(dso_pool_count(dso_cache_pool(fixture->profile.store.dsos)), before + 1);
}

TEST(a_filter_that_is_no_affordable_expression_matches_as_text)
{
	static const char *const texts[] = { "operator(", "a{99}{99}{99}", "(a*)*\\1" };
	struct pattern pattern;
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_false(pattern_init(&pattern, texts[i], &error));
		assert_true(pattern_matches(&pattern, texts[i]));
		assert_false(pattern_matches(&pattern, "aaaa"));
		pattern_deinit(&pattern);
	}
}

static void random_text(uint64_t *seed, const char *letters, char *text, size_t size)
{
	const size_t length = 1 + random_below(seed, size - 1);

	for (size_t i = 0; i < length; i++)
		text[i] = letters[random_below(seed, strlen(letters))];
	text[length] = '\0';
}

TEST(a_filter_matches_what_its_expression_or_its_text_does)
{
	uint64_t seed = 1;
	char text[8], name[8];
	struct pattern pattern;
	struct error error;

	for (size_t round = 0; round < 4000; round++) {
		random_text(&seed, "aaabbbB0..**+?^$|()[]{}\\", text, sizeof(text));
		for (size_t i = pattern_init(&pattern, text, &error) ? 30 : 0; i; i--) {
			random_text(&seed, "aabbAB0", name, sizeof(name));
			if (pattern_matches(&pattern, name) !=
			    ((pattern.ignores_case ? strcasestr(name, text) : strstr(name, text)) ||
			     regexec(&pattern.regex, name, 0, NULL, 0) == 0))
				fail_msg("'%s' on '%s'", text, name);
		}
		pattern_deinit(&pattern);
	}
}

TEST(proc_files_are_parsed)
{
	char code[] = "7f00-9f00 r-xp 00026000 fe:01 1234       /my files/lib x.so (deleted)\n",
	     data[] = "1-2 rw-p 0 0:0 0\n";
	struct proc_maps_line line;
	cpu_load_vector load = { 0 };

	assert_true(proc_maps_parse_line(data, &line) && !line.is_executable);
	assert_true(proc_maps_parse_line(code, &line) && line.is_executable);
	assert_string_equal(line.path, "/my files/lib x.so (deleted)");
	assert_true(line.range.start == 0x7f00 && line.range.end == 0x9f00 && line.range.offset == 0x26000 &&
	            line.range.file.inode == 1234);
	assert_new_string_equal(cgroup_of_task("3:cpu:/no\n0::/yes:too\n"), "/yes:too");
	assert_new_string_equal(cgroup_of_task("3:cpu,perf_event:/yes\n0::/no\n"), "/yes");
	cpu_load_parse("cpu  9 9 9 9\ncpu2 1 2 4 8 16 32 64 128 0 0\nintr 5\n", &load);
	assert_int_equal(load.count, 3);
	assert_true(load.items[2].user == 3 && load.items[2].kernel == 100 && load.items[2].total == 255);
	vector_deinit(&load);
}

FIXTURE_TEST(forks_copy_only_so_many_mappings_until_their_children_exec)
{
	const int32_t mappings = 4096, children = 300;

	for (uint64_t i = 1; i < (uint64_t)mappings; i++)
		sample_batch_add_sideband(
			&fixture->batch,
			(struct sideband_record){ .kind = SIDEBAND_MAP,
		                                  .time_ns = 4,
		                                  .pid = SHELL,
		                                  .tid = SHELL,
		                                  .map = { .start = 2 * i * MIB, .end = 2 * i * MIB + CODE },
		                                  .name = "[sh]" });
	for (int32_t i = 0; i < children; i++)
		forked(fixture, 5, SHELL, OTHER + i, OTHER + i);
	add_sideband(fixture, 6, SIDEBAND_EXEC, OTHER, "new");
	forked(fixture, 7, SHELL, CHILD, CHILD);
	close_at(fixture, SECOND, (struct reading){ 0 });
	assert_int_equal(tasks_find_process(&fixture->profile.ingest.resolver.tasks, OTHER + 255)->mappings.count,
	                 mappings);
	assert_int_equal(tasks_find_process(&fixture->profile.ingest.resolver.tasks, OTHER + 256)->mappings.count, 0);
	assert_true(tasks_find_process(&fixture->profile.ingest.resolver.tasks, OTHER + 256)->needs_maps);
	assert_int_equal(tasks_find_process(&fixture->profile.ingest.resolver.tasks, CHILD)->mappings.count, mappings);
}

FIXTURE_TEST(a_process_whose_exit_was_lost_keeps_no_code_once_its_pid_is_taken)
{
	forked(fixture, 10, SHELL, CHILD, CHILD);
	forked(fixture, 11, CHILD, CHILD, OTHER);
	add_sideband(fixture, 12, SIDEBAND_MAP, CHILD, "//anon");
	sampled(fixture, 13, 14, CHILD, 1);
	close_at(fixture, 2 * SECOND, (struct reading){ 0 });

	const struct process *const earlier =
		tasks_find_thread(&fixture->profile.ingest.resolver.tasks, OTHER)->process;
	assert_non_null(earlier->jit);
	forked(fixture, 2 * SECOND + 1, SHELL, CHILD, CHILD);
	fixture->batch.complete_ns = 3 * SECOND;
	ingest_advance(&fixture->profile.ingest, &fixture->batch);

	/* No sweep finds the earlier process by its pid, so any DSO that it still referred to would be freed. */
	assert_ptr_not_equal(tasks_find_process(&fixture->profile.ingest.resolver.tasks, CHILD), earlier);
	assert_null(earlier->jit);
	assert_int_equal(earlier->mappings.count, 0);
}

FIXTURE_TEST(a_dso_whose_lines_were_asked_for_is_pruned_like_any_other)
{
	struct dso_cache *const dsos = fixture->profile.store.dsos;
	struct dso *const dso = dso_cache_map(dsos, &(struct mapped_range){ .end = MIB }, "/nowhere/app", 1).dso;
	struct symtab table = { 0 };

	for (uint64_t start = 0; start < 64; start += 16)
		symtab_add(&table, &(struct symbol_source){ .start = start, .size = 16, .name = "f" });
	symtab_finish(&table);
	dso_set_symbols(dso, &table, DSO_ERROR_NONE);

	const struct sym_location sym = dso_resolve(dso, 20);
	assert_null(annotation_cache_line(dso_cache_annotations(dsos), dso, &sym));
	for (uint64_t second = 1; second <= 62; second += 61) {
		assert_int_equal(dso_symtab(dso)->symbols.count, 4);
		dso_cache_begin_sweep(dsos, second * SECOND, 60 * SECOND);
		dso_mark(dso, 20);
		dso_cache_sweep(dsos);
	}
	assert_int_equal(dso_symtab(dso)->symbols.count, 1);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(a_process_whose_exit_was_lost_keeps_no_code_once_its_pid_is_taken),
	          cmocka_unit_test(a_dso_whose_lines_were_asked_for_is_pruned_like_any_other),
	          cmocka_unit_test(sideband_records_from_several_cpus_apply_in_time_order),
	          cmocka_unit_test(an_entry_that_another_cpu_remapped_midway_is_unknown),
	          cmocka_unit_test(a_reused_pid_is_another_process_and_a_target_only_by_its_own_parent),
	          cmocka_unit_test(a_command_counts_from_its_exec_and_other_tasks_never),
	          cmocka_unit_test(samples_past_the_slowest_reader_wait_for_its_sideband_records),
	          cmocka_unit_test(after_lost_sideband_records_old_mappings_name_nothing),
	          cmocka_unit_test(a_thread_that_is_attached_twice_counts_once),
	          cmocka_unit_test(counters_that_take_over_hide_no_samples_of_the_old_ones),
	          cmocka_unit_test(guests_and_the_hypervisor_have_their_own_rows),
	          cmocka_unit_test(bpf_programs_at_one_address_keep_their_own_samples),
	          cmocka_unit_test(a_window_holds_exactly_its_own_slices),
	          cmocka_unit_test(each_slice_is_scaled_by_its_own_coverage),
	          cmocka_unit_test(what_the_counter_saw_beyond_the_samples_is_a_notice),
	          cmocka_unit_test(the_error_follows_the_effective_number_of_samples),
	          cmocka_unit_test(a_zoom_rescales_shares_and_a_filter_does_not),
	          cmocka_unit_test(a_late_sample_whose_slice_is_gone_counts_in_the_next),
	          cmocka_unit_test(a_fork_storm_stays_within_the_budget_and_keeps_its_totals),
	          cmocka_unit_test(dsos_that_nothing_refers_to_are_freed),
	          cmocka_unit_test(a_filter_that_is_no_affordable_expression_matches_as_text),
	          cmocka_unit_test(a_filter_matches_what_its_expression_or_its_text_does),
	          cmocka_unit_test(proc_files_are_parsed),
	          cmocka_unit_test(forks_copy_only_so_many_mappings_until_their_children_exec));
}
