#include "src/profile/query/snapshot.h"

#include <math.h>

static void *obstack_chunk_alloc(long size)
{
	return ereallocarray(NULL, (size_t)size, 1);
}

#define obstack_chunk_free free

struct snapshot *snapshot_create(void)
{
	struct snapshot *const snapshot = ecalloc(1, sizeof(*snapshot));

	snapshot->clock_index = -1;
	obstack_init(&snapshot->storage);
	return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	if (snapshot->annotation) {
		listing_deinit(&snapshot->annotation->listing);
		free(snapshot->annotation->instruction_values);
		free(snapshot->annotation->line_values);
		free(snapshot->annotation);
	}
	vector_deinit(&snapshot->events);
	vector_deinit(&snapshot->metrics);
	vector_deinit(&snapshot->topdown);
	vector_deinit(&snapshot->cpus);
	vector_deinit(&snapshot->load);
	vector_deinit(&snapshot->rows);
	vector_deinit(&snapshot->history);
	vector_deinit(&snapshot->marks);
	archive_destroy(snapshot->archive);
	calls_deinit(&snapshot->calls);
	notices_deinit(&snapshot->notices);
	obstack_free(&snapshot->storage, NULL);
	free(snapshot);
}

void *snapshot_allocate(struct snapshot *snapshot, size_t size)
{
	return obstack_alloc(&snapshot->storage, (int)size);
}

void *snapshot_copy(struct snapshot *snapshot, const void *bytes, size_t size)
{
	return memcpy(snapshot_allocate(snapshot, size), bytes, size);
}

const char *snapshot_copy_text(struct snapshot *snapshot, const char *text)
{
	return snapshot_copy(snapshot, text, strlen(text) + 1);
}

/* This is Wilson's interval, which holds for few samples too. The error is capped at the distance to 0 or 100. */
double share_error(const struct snapshot *snapshot, double percent)
{
	const double z = 1.96, p = CLAMP(percent / 100, 0, 1), n = snapshot->effective_samples;
	const double half_width = n > 0 ? z / (1 + z * z / n) * sqrt(p * (1 - p) / n + z * z / (4 * n * n)) : 0;
	const double skid = fmin(snapshot->skid_percent, 100 * fmin(p, 1 - p));

	return MIN(hypot(100 * half_width, skid) + snapshot->bias_percent, 100 * MAX(p, 1 - p));
}

/* Whether an archive keeps this kind of notice. The other kinds follow from the samples, and are computed again. */
static bool is_about_the_run(enum notice_kind kind)
{
	return kind == NOTICE_NOT_ATTACHED || kind == NOTICE_OWN_PROCESSES || kind == NOTICE_USER_ONLY ||
	       kind == NOTICE_EARLIER_CHILDREN || kind == NOTICE_TARGET_MISSING || kind == NOTICE_NO_BPF ||
	       kind == NOTICE_RATE_CLAMPED || kind == NOTICE_SOME_CORES || kind == NOTICE_COUNT_ONLY ||
	       kind == NOTICE_RECORDING || kind == NOTICE_NO_PMU || kind == NOTICE_RUNTIME;
}

void snapshot_finish_archive(struct snapshot *snapshot, const char *host, uint64_t interval_ns)
{
	struct archive *const archive = snapshot->archive;
	struct run_info *const facts = &archive->info;

	facts->target = strings_intern(&archive->strings, snapshot->target);
	facts->host = strings_intern(&archive->strings, host);
	facts->began_ns = snapshot->began_ns;
	facts->began_is_guess = snapshot->began_is_guess;
	facts->interval_ns = interval_ns;
	id_vector_assign(&facts->cpus, &snapshot->cpus);
	vector_for_each(notice, &snapshot->notices)
		if (is_about_the_run(notice->kind))
			notices_add(&facts->notices, notice->kind, "%s", notice->text);
	for (size_t i = 0; i < archive->events.count; i++)
		archive->events.items[i].rate = snapshot->events.items[i].event.rate;
}
