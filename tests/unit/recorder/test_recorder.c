/* Tests the recorder on made-up intervals, by what the folder then gives back. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/resource.h>

#include "config.h"
#include "src/file/folder/overview.h"
#include "src/file/folder/stretch.h"
#include "src/profile/query_run.h"
#include "src/recorder/recorder.h"
#include "src/report/pprof/pyroscope.h"
#include "tests/unit/recorder/made_up_interval.h"

#define MIDNIGHT (UINT64_C(1798416000) * SECOND)
#define INTERVAL (30 * SECOND)

enum {
	INTERVALS = 250,
	SPIKE = 5000
};

struct bench {
	char folder[32];
	struct record_options options;
	struct recorder recorder;
	uint64_t samples[INTERVALS]; /* that each interval since midnight has had */
	uint64_t booted_ns;
	string_vector paths;
	struct folder_index index;
	struct loaded_profile *loaded;
	struct snapshot *snapshot;
};

static void start(struct bench *bench)
{
	struct error error;

	assert_true(recorder_init(&bench->recorder, &bench->options, INTERVAL, &error));
}

static struct bench *bench_create(uint64_t keep_ns, uint64_t keep_bytes)
{
#ifndef HAVE_PPROF
	skip_without("ptop with protobuf-c");
#endif
	struct bench *const bench = ecalloc(1, sizeof(*bench));

	text_copy(bench->folder, sizeof(bench->folder), "/tmp/ptop-test-XXXXXX");
	assert_non_null(mkdtemp(bench->folder));
	bench->options =
		(struct record_options){ .folder = bench->folder, .keep_ns = keep_ns, .keep_bytes = keep_bytes };
	vector_push(&bench->paths, estrdup(bench->folder));
	start(bench);
	return bench;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind, UNUSED struct FTW *walk)
{
	return remove(path);
}

static void forget_answer(struct bench *bench)
{
	if (!bench->loaded)
		return;
	snapshot_destroy(bench->snapshot);
	loaded_profile_destroy(bench->loaded);
	folder_index_deinit(&bench->index);
}

static void bench_destroy(struct bench *bench)
{
	forget_answer(bench);
	recorder_deinit(&bench->recorder);
	nftw(bench->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	string_vector_deinit(&bench->paths);
	free(bench);
}

static struct span span_of(uint64_t first, uint64_t end)
{
	return (struct span){ MIDNIGHT + first * INTERVAL, MIDNIGHT + end * INTERVAL };
}

static void add(struct bench *bench, uint64_t number, uint32_t draws, uint64_t spike)
{
	const struct span span = span_of(number, number + 1);
	struct archive *const archive = made_up_interval_create((struct made_up_interval){
		.span = span, .draws = draws, .each = 10, .spike = spike, .interval_ns = INTERVAL });

	recorder_add(&bench->recorder, archive, (struct recorder_times){ bench->booted_ns, span.to_ns });
	bench->samples[number] += 10 * (uint64_t)draws + spike;
	archive_destroy(archive);
}

/* The snapshot's run time counts from midnight. */
static const struct snapshot *look(struct bench *bench, struct span window, uint32_t keys)
{
	const struct search_paths search = { .symfs = "" };
	struct error error;

	forget_answer(bench);
	assert_true(folder_index_init(&bench->index, &bench->paths, &error));
	bench->loaded =
		stretch_load(&bench->index, &(struct stretch_request){ .window = window,
	                                                               .origin_ns = MIDNIGHT,
	                                                               .memory_budget = 32 * MIB,
	                                                               .is_exact = true,
	                                                               .load = { .name = "", .search = &search } });
	bench->snapshot =
		query_run(&bench->loaded->profile, NULL, &(struct query){ .keys = keys, .viewport.radius = 100000 },
	                  archive_span(bench->loaded->archive));
	bench->snapshot->began_ns = MIDNIGHT;
	return bench->snapshot;
}

static const char *notice(const struct bench *bench, enum notice_kind kind)
{
	vector_for_each(each, &bench->loaded->archive->info.notices)
		if (each->kind == kind)
			return each->text;
	return "";
}

/* The rows add up to all samples of the time that the snapshot says it covers, and only that time counts in a rate. */
static void assert_exact(const struct bench *bench, const struct snapshot *snapshot)
{
	uint64_t samples = 0, recorded_ns = 0, in_rows = 0;

	for (uint64_t number = howmany(snapshot->from_ns, INTERVAL); number < snapshot->to_ns / INTERVAL; number++) {
		samples += bench->samples[number];
		recorded_ns += bench->samples[number] ? INTERVAL : 0;
	}
	vector_for_each(row, &snapshot->rows)
		in_rows += row->tallies->samples;
	assert_int_equal(in_rows, samples);
	assert_int_equal(snapshot->events.items->total.count, samples * MADE_UP_PERIOD_NS);
	assert_int_equal(snapshot->events.items->open_ns, recorded_ns);
}

static uint64_t folder_bytes, folder_files;

static int count_entry(UNUSED const char *path, const struct stat *status, int kind, UNUSED struct FTW *walk)
{
	folder_bytes += roundup((uint64_t)status->st_size, 4 * KIB);
	folder_files += kind == FTW_F;
	return 0;
}

static void measure_folder(const struct bench *bench)
{
	folder_bytes = folder_files = 0;
	nftw(bench->folder, count_entry, 4, FTW_PHYS);
}

TEST(any_stretch_has_exactly_its_samples_after_merges_and_restarts)
{
	struct bench *const bench = bench_create(14 * DAY, 2 * MIB);
	uint64_t seed = 1;

	for (uint64_t number = 0; number < INTERVALS; number++) {
		if (number && number < INTERVALS - 20 && !random_below(&seed, 30)) {
			recorder_deinit(&bench->recorder);
			number += random_below(&seed, 12);
			start(bench);
		}
		add(bench, number, 1 + random_below(&seed, 8), 0);
	}
	assert_in_range(bench->recorder.directory.files[0].count, 2, INTERVALS / 3);
	assert_exact(bench, look(bench, span_of(0, INTERVALS), KEYS_SYMBOL));
	assert_int_equal(bench->snapshot->to_ns - bench->snapshot->from_ns, INTERVALS * INTERVAL);
	for (size_t round = 0; round < 30; round++) {
		const uint32_t keys[] = { KEYS_SYMBOL, BIT(KEY_THREAD), BIT(KEY_CPU), BIT(KEY_DSO), BIT(KEY_HOST) };
		const uint64_t first = random_below(&seed, INTERVALS),
			       end = first + 1 + random_below(&seed, INTERVALS - first);
		const struct snapshot *const snapshot =
			look(bench, span_of(first, end), keys[round % ARRAY_SIZE(keys)]);

		assert_true(snapshot->from_ns <= first * INTERVAL && snapshot->to_ns >= end * INTERVAL);
		assert_exact(bench, snapshot);
	}
	bench_destroy(bench);
}

TEST(a_large_interval_is_summarized_with_every_sample_in_every_table)
{
	struct bench *const bench = bench_create(14 * DAY, DEFAULT_KEEP_BYTES);
	const uint32_t keys[] = { KEYS_SYMBOL, BIT(KEY_THREAD), BIT(KEY_CPU), BIT(KEY_DSO) };

	add(bench, 0, 3 * MAX_CELLS_OF_INTERVAL / 2, SPIKE);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		assert_exact(bench, look(bench, span_of(0, 1), keys[i]));
	vector_for_each(row, &bench->snapshot->rows)
		assert_true(!row->tallies->samples || text_starts_with(row->labels[FIELD_DSO].text, "server"));
	assert_true(notices_have(&bench->snapshot->notices, NOTICE_SUMMARY));
	assert_int_equal(look(bench, span_of(0, 1), BIT(KEY_CPU))->rows.count, MADE_UP_CPUS);
	bench_destroy(bench);
}

TEST(a_spike_stays_in_sight_and_apart_when_its_interval_has_gone)
{
	struct bench *const bench = bench_create(14 * DAY, 700 * KIB);
	const struct history_point *highest = NULL;

	for (uint64_t number = 0; number < INTERVALS; number++)
		add(bench, number, 2, number == 37 ? SPIKE : 0);
	assert_true(bench->recorder.directory.files[1].items->name.first > 40);

	const struct row *const top = look(bench, span_of(37, 38), KEYS_SYMBOL)->rows.items;
	assert_string_equal(top->labels[FIELD_SYMBOL].text, "spike");
	assert_int_equal(top->tallies->samples, SPIKE);
	assert_int_equal(bench->snapshot->to_ns - bench->snapshot->from_ns, INTERVAL);

	look(bench, span_of(0, INTERVALS), KEYS_SYMBOL);
	overview_add(&bench->index, bench->snapshot);
	vector_for_each(point, &bench->snapshot->history)
		highest = !highest || point->count > highest->count ? point : highest;
	assert_true(highest && highest->busiest.from_ns == 37 * INTERVAL);
	assert_true(highest && highest->count > SPIKE * MADE_UP_PERIOD_NS);
	bench_destroy(bench);
}

TEST(the_oldest_go_by_size_and_no_other_file)
{
	struct bench *const bench = bench_create(14 * DAY, 60 * KIB);
	AUTO_FREE char *foreign = easprintf("%s/20200101T000000.000Z_30000ms_00000001_1-1.pb.gz", bench->folder);

	close(creat(foreign, 0600));
	for (uint64_t number = 0; number < INTERVALS; number++) {
		add(bench, number, 10, 0);
		measure_folder(bench);
		assert_in_range(folder_bytes, 1, 60 * KIB);
	}
	assert_int_equal(unlink(foreign), 0);
	assert_exact(bench, look(bench, span_of(INTERVALS - 1, INTERVALS), KEYS_SYMBOL));
	assert_true(bench->index.span.from_ns > MIDNIGHT);
	assert_exact(bench, look(bench, bench->index.span, KEYS_SYMBOL));
	bench_destroy(bench);
}

TEST(the_oldest_go_by_age_within_an_eighth)
{
	struct bench *const bench = bench_create(40 * MINUTE, DEFAULT_KEEP_BYTES);

	for (uint64_t number = 0; number < 127; number++)
		add(bench, number, 2, 0);
	assert_exact(bench, look(bench, span_of(47, 127), KEYS_SYMBOL));
	assert_in_range(bench->index.span.to_ns - bench->index.span.from_ns, 40 * MINUTE, 45 * MINUTE);
	bench_destroy(bench);
}

TEST(what_cannot_be_written_is_written_later)
{
	struct bench *const bench = bench_create(14 * DAY, DEFAULT_KEEP_BYTES);
	struct rlimit limit;

	add(bench, 0, 5, 0);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100, limit.rlim_max });
	for (uint64_t number = 1; number < 30; number++)
		add(bench, number, 5, 0);
	setrlimit(RLIMIT_FSIZE, &limit);
	measure_folder(bench);
	assert_int_equal(folder_files, 2);
	add(bench, 30, 5, 0);
	assert_exact(bench, look(bench, span_of(0, 31), KEYS_SYMBOL));
	assert_string_equal(notice(bench, NOTICE_GAP), "");
	bench_destroy(bench);
}

TEST(a_gap_has_its_cause_and_an_edge_is_no_gap)
{
	struct bench *const bench = bench_create(14 * DAY, DEFAULT_KEEP_BYTES);

	for (uint64_t number = 0; number < 12; number += number % 4 == 1 ? 3 : 1) {
		bench->booted_ns = number >= 8 ? span_of(7, 8).from_ns : 0;
		if (number % 4 == 0) {
			recorder_deinit(&bench->recorder);
			start(bench);
		}
		add(bench, number, 5, 0);
	}
	look(bench, span_of(0, 6), KEYS_SYMBOL);
	assert_contains(notice(bench, NOTICE_GAP), "1m00s of this stretch is not recorded");
	assert_contains(notice(bench, NOTICE_GAP), "The recorder did not run");
	look(bench, span_of(6, 8), KEYS_SYMBOL);
	assert_contains(notice(bench, NOTICE_GAP), "Nothing was recorded in this stretch. The machine was rebooted");
	assert_exact(bench, look(bench, (struct span){ MIDNIGHT, MIDNIGHT + INTERVAL + SECOND / 4 }, KEYS_SYMBOL));
	assert_string_equal(notice(bench, NOTICE_GAP), "");
	bench_destroy(bench);
}

TEST(a_large_interval_is_pushed_in_parts)
{
#ifndef HAVE_PPROF
	skip_without("ptop with protobuf-c");
#endif
	struct archive *const archive = made_up_interval_create((struct made_up_interval){
		.span = span_of(0, 1), .host = "a b{c}", .draws = 30000, .each = 1, .interval_ns = INTERVAL });
	pyroscope_body_vector bodies = pyroscope_bodies_create(archive);

	assert_in_range(bodies.count, 2, 8);
	vector_for_each(body, &bodies) {
		uint32_t unpacked; /* gzip ends in that size */

		memcpy(&unpacked, body->bytes + body->size - sizeof(unpacked), sizeof(unpacked));
		assert_in_range(le32toh(unpacked), 1, 4 * MIB);
		assert_contains(body->query, "name=shop%7Bhost%3Da_b_c_%7D&from=1798416000&until=1798416030&");
	}
	pyroscope_bodies_deinit(&bodies);
	archive_destroy(archive);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(any_stretch_has_exactly_its_samples_after_merges_and_restarts),
	          cmocka_unit_test(a_large_interval_is_summarized_with_every_sample_in_every_table),
	          cmocka_unit_test(a_spike_stays_in_sight_and_apart_when_its_interval_has_gone),
	          cmocka_unit_test(the_oldest_go_by_size_and_no_other_file),
	          cmocka_unit_test(the_oldest_go_by_age_within_an_eighth),
	          cmocka_unit_test(what_cannot_be_written_is_written_later),
	          cmocka_unit_test(a_gap_has_its_cause_and_an_edge_is_no_gap),
	          cmocka_unit_test(a_large_interval_is_pushed_in_parts));
}
