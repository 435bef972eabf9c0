/*
 * fortnight FOLDER DAYS
 *
 * Fills a folder as a recorder with the default options would have, on a machine with 16 CPUs that are 70% busy, up to
 * the present hour. One interval, at 03:00 UTC four days ago, has a spike.
 *
 * The last ten minutes go through the recorder, and their cost is printed in ms a second. That would take hours for all
 * of it, so each level of the older files is written from a few that are made once, as far back as there is room.
 */
#include "tests/unit/recorder/made_up_interval.h"

#include "src/profile/summary.h"
#include "src/recorder/recorder.h"
#include "src/recorder/retention.h"

#define INTERVAL_NS (10 * SECOND)
#define RECORDED_NS (600 * SECOND)

enum {
	FULL_LOAD = MADE_UP_CPUS * MADE_UP_RATE * 10, /* samples in an interval */
	DRAWS = FULL_LOAD / 10 * 7,
	VARIANTS = 7,
	MAX_FILES = 1900, /* of a level, and of single intervals: */
	MAX_INTERVALS = 600
};

static struct span all;
static uint64_t spike_ns;

static struct archive *make(uint64_t from_ns, uint64_t to_ns)
{
	return made_up_interval_create((struct made_up_interval){ .span = { from_ns, to_ns },
	                                                          .draws = DRAWS,
	                                                          .each = (to_ns - from_ns) / INTERVAL_NS,
	                                                          .spike = from_ns == spike_ns ? FULL_LOAD - DRAWS : 0,
	                                                          .interval_ns = INTERVAL_NS });
}

static void add_slice(struct merger *merger, uint64_t from_ns, uint64_t to_ns)
{
	struct archive *const archive = from_ns < to_ns ? make(from_ns, to_ns) : NULL;

	if (archive)
		compaction_add(merger, archive);
	archive_destroy(archive);
}

static struct archive *make_file(uint32_t level, uint64_t from_ns, uint64_t to_ns)
{
	const uint64_t cut_ns = CLAMP(spike_ns, from_ns, to_ns), end_ns = CLAMP(spike_ns + INTERVAL_NS, from_ns, to_ns);
	struct merger merger;

	merger_init(&merger, NULL);
	add_slice(&merger, from_ns, cut_ns);
	add_slice(&merger, cut_ns, end_ns);
	add_slice(&merger, end_ns, to_ns);
	return level ? compaction_finish(&merger)
	             : summary_create(merger_finish(&merger, 0, (struct span){ 0 }), MAX_CELLS_OF_INTERVAL);
}

static void move_to(struct archive *archive, uint64_t from_ns, uint64_t to_ns)
{
	archive->info.began_ns = from_ns;
	archive->info.history.peaks.count = 0;
	for (uint64_t time_ns = from_ns; time_ns < to_ns; time_ns += INTERVAL_NS) {
		const uint64_t samples = time_ns == spike_ns ? FULL_LOAD : DRAWS - 100 + hash_word(0, time_ns) % 200;

		vector_push(&archive->info.history.peaks,
		            (struct peak){ .span = { time_ns, time_ns + INTERVAL_NS },
		                           .rate = (float)(samples * MADE_UP_PERIOD_NS) / 10 });
	}
}

static uint64_t serial_at(uint64_t time_ns)
{
	return 1 + (time_ns - all.from_ns) / INTERVAL_NS;
}

static bool write_level(struct directory *directory, uint32_t level, struct error *error)
{
	const uint64_t period_ns = level ? directory_levels[level].period_ns : INTERVAL_NS;
	const uint64_t end_ns = (all.to_ns - RECORDED_NS) / period_ns * period_ns;
	struct archive *variants[VARIANTS] = { 0 };
	bool ok = true;

	for (uint64_t time_ns =
	             MAX(all.from_ns / period_ns * period_ns, end_ns - (level ? MAX_FILES : MAX_INTERVALS) * period_ns);
	     ok && time_ns < end_ns; time_ns += period_ns) {
		const uint64_t from_ns = MAX(time_ns, all.from_ns), to_ns = time_ns + period_ns;
		const bool is_special = from_ns > time_ns || (spike_ns >= from_ns && spike_ns < to_ns);
		struct archive **const variant = &variants[time_ns / period_ns % VARIANTS];
		struct archive *const archive = is_special || !*variant ? make_file(level, from_ns, to_ns) : *variant;

		move_to(archive, from_ns, to_ns);
		ok = directory_write(directory, level, serial_at(from_ns), serial_at(to_ns) - 1, archive, error);
		if (is_special)
			archive_destroy(archive);
		else
			*variant = archive;
	}
	for (size_t i = 0; i < VARIANTS; i++)
		archive_destroy(variants[i]);
	return ok;
}

static void record(struct recorder *recorder)
{
	uint64_t cpu_ns = 0;

	recorder->next_serial = serial_at(all.to_ns - RECORDED_NS);
	recorder->has_begun = true;
	for (uint64_t time_ns = all.to_ns - RECORDED_NS; time_ns < all.to_ns; time_ns += INTERVAL_NS) {
		struct archive *const archive = make(time_ns, time_ns + INTERVAL_NS);

		cpu_ns -= clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		recorder_add(recorder, archive, (struct recorder_times){ 0, time_ns + INTERVAL_NS });
		cpu_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		archive_destroy(archive);
	}
	printf("%.1f\n", 1000 * (double)cpu_ns / (double)RECORDED_NS);
}

int main(int argc, char **argv)
{
	const struct record_options options = { .folder = argv[1],
		                                .keep_ns = DEFAULT_KEEP_NS,
		                                .keep_bytes = DEFAULT_KEEP_BYTES };
	static struct recorder recorder;
	struct error error = { .message = "usage: fortnight FOLDER DAYS" };
	bool ok = argc == 3 && recorder_init(&recorder, &options, INTERVAL_NS, &error);

	allocator_set_up();
	all.to_ns = clock_read_ns(CLOCK_REALTIME) / HOUR * HOUR;
	all.from_ns = all.to_ns - (ok ? strtoull(argv[2], NULL, 10) * DAY : 0);
	spike_ns = all.to_ns / DAY * DAY - 4 * DAY + 3 * HOUR;
	for (uint32_t level = 0; ok && directory_levels[level].period_ns <= DAY; level++)
		ok = write_level(&recorder.directory, level, &error);
	if (ok) {
		retention_apply(&recorder.directory, 0, options.keep_bytes);
		record(&recorder);
	} else {
		fprintf(stderr, "%s\n", error.message);
	}
	return !ok;
}
