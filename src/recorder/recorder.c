#include "src/recorder/recorder.h"

#include "src/base/hash.h"
#include "src/profile/summary.h"
#include "src/recorder/retention.h"
#include "src/report/message.h"

bool recorder_init(struct recorder *recorder, const struct record_options *options, uint64_t interval_ns,
                   struct error *error)
{
	*recorder = (struct recorder){ .options = options,
		                       .compaction = { &recorder->directory, interval_ns, options->keep_ns, { 0 } },
		                       .run = hash_word(clock_read_ns(CLOCK_REALTIME), now_ns()) | 1 };
	if (!directory_init(&recorder->directory, options->folder, error))
		return false;

	const struct kept_file *const newest = directory_newest(&recorder->directory, 0);
	recorder->next_serial = newest ? newest->name.last + 1 : 1;
	return true;
}

void recorder_deinit(struct recorder *recorder)
{
	archive_destroy(recorder->pending);
	vector_deinit(&recorder->marks);
	directory_deinit(&recorder->directory);
}

/* Says why nothing is recorded between the last run and this one. */
static void mark_start(struct recorder *recorder, uint64_t began_ns, uint64_t booted_ns)
{
	const struct kept_file *const newest = directory_newest(&recorder->directory, 0);
	const uint64_t ended_ns = newest ? newest->name.span.to_ns : 0;

	if (newest)
		vector_push(&recorder->marks, (struct mark){ began_ns < ended_ns    ? MARK_CLOCK
		                                             : booted_ns > ended_ns ? MARK_REBOOT
		                                                                    : MARK_RESTART,
		                                             ended_ns, began_ns });
	recorder->has_begun = true;
}

/* Returns the interval as one slice, with its history and the marks. */
static struct archive *prepare(struct recorder *recorder, const struct archive *interval, uint64_t booted_ns)
{
	struct merger merger;

	merger_init(&merger, NULL);
	merger_add(&merger, interval,
	           &(struct merge_part){ .window.to_ns = NEVER, .grain_ns = NEVER, .run = recorder->run });

	struct archive *const archive = merger_finish(&merger, 0, (struct span){ 0 });
	if (!archive->slices.count) {
		archive_destroy(archive);
		return NULL;
	}
	if (!recorder->has_begun)
		mark_start(recorder, archive->info.began_ns, booted_ns);
	archive->info.history = archive_history(archive);
	vector_append(&archive->info.history.marks, recorder->marks.items, recorder->marks.count);
	recorder->marks.count = 0;
	return summary_create(archive, MAX_CELLS_OF_INTERVAL);
}

static bool write_pending(struct recorder *recorder, struct error *error)
{
	if (!recorder->pending)
		return true;
	if (!directory_write(&recorder->directory, 0, recorder->next_serial, recorder->next_serial, recorder->pending,
	                     error))
		return false;
	recorder->next_serial++;
	archive_destroy(recorder->pending);
	recorder->pending = NULL;
	return true;
}

/* Takes ownership of the archive. */
static void add_pending(struct recorder *recorder, struct archive *archive)
{
	struct merger merger;

	if (!recorder->pending || !archive) {
		recorder->pending = archive ? archive : recorder->pending;
		return;
	}
	merger_init(&merger, NULL);
	compaction_add(&merger, recorder->pending);
	compaction_add(&merger, archive);
	archive_destroy(recorder->pending);
	archive_destroy(archive);
	recorder->pending = compaction_finish(&merger);
}

void recorder_add(struct recorder *recorder, const struct archive *interval, struct recorder_times times)
{
	const struct record_options *const options = recorder->options;
	struct error error;
	const bool has_caught_up = write_pending(recorder, &error);

	add_pending(recorder, prepare(recorder, interval, times.booted_ns));

	const bool ok =
		has_caught_up && write_pending(recorder, &error) && compaction_run(&recorder->compaction, &error);
	retention_apply(&recorder->directory, minus_or_zero(times.now_ns, options->keep_ns), options->keep_bytes);
	if (!ok && !recorder->is_failing) {
		error_append(&error, ". The recording goes on in memory, and is written when that is possible.");
		report_message(error.message);
	} else if (ok && recorder->is_failing) {
		error_set(&error, ERROR_SYSTEM, "Writing to %s again. No interval was lost.", options->folder);
		report_message(error.message);
	}
	recorder->is_failing = !ok;
}
