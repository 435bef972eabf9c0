#include "src/recorder/compaction.h"

#include "src/profile/archive/similar.h"
#include "src/profile/summary.h"
#include "src/report/message.h"

enum {
	MAX_SLICES = 6,
	CELLS_OF_FIRST_SLICE = 5000,
	CELLS_OF_NEXT_SLICE = 300,
	MAX_MERGED_CELLS = 120000,
	LEAST_PERIODS_KEPT = 8 /* so that the age of the oldest samples is over --keep by an eighth at most */
};

void compaction_add(struct merger *merger, const struct archive *archive)
{
	merger_add(merger, archive, &(struct merge_part){ .window.to_ns = NEVER, .with_history = true });
	summary_limit_merger(merger, MAX_MERGED_CELLS);
}

struct archive *compaction_finish(struct merger *merger)
{
	struct archive *const archive = merger_finish(merger, 0, (struct span){ 0 });

	if (!archive->slices.count) {
		archive_destroy(archive);
		return NULL;
	}
	archive_merge_similar(archive, MAX_SLICES);
	return summary_create(archive, CELLS_OF_FIRST_SLICE + CELLS_OF_NEXT_SLICE * (archive->slices.count - 1));
}

/* Returns the coarsest file below a level that has the first of the intervals after this one, or NULL. */
static const struct kept_file *next_below(const struct directory *directory, uint32_t level, uint64_t serial)
{
	const struct kept_file *next = NULL;

	for (const kept_file_vector *files = directory->files; files < directory->files + level; files++)
		for (size_t i = files->count; i && files->items[i - 1].name.first > serial; i--)
			if (!next || files->items[i - 1].name.first <= next->name.first)
				next = &files->items[i - 1];
	return next;
}

static uint64_t period_of(const struct kept_file *file, uint64_t period_ns)
{
	return (file->name.span.from_ns / 2 + file->name.span.to_ns / 2) / period_ns;
}

/* Lists the files of the level's next period. Returns false unless that has ended. */
static bool find_parts(const struct compaction *compaction, uint32_t level, kept_file_vector *parts)
{
	const uint64_t period_ns = directory_levels[level].period_ns;
	const struct kept_file *last = NULL;

	parts->count = 0;
	for (const struct kept_file *next;
	     (next = next_below(compaction->directory, level, last ? last->name.last : compaction->merged[level]));
	     last = next) {
		if (last && period_of(next, period_ns) != period_of(last, period_ns))
			return true;
		vector_push(parts, *next);
	}
	return last &&
	       last->name.span.to_ns + compaction->interval_ns / 2 >= (period_of(last, period_ns) + 1) * period_ns;
}

static bool merge_parts(struct compaction *compaction, uint32_t level, const kept_file_vector *parts,
                        struct error *error)
{
	const uint64_t last = parts->items[parts->count - 1].name.last;
	struct merger merger;

	merger_init(&merger, NULL);
	vector_for_each(part, parts) {
		struct archive *const archive = directory_read(compaction->directory, part, error);

		if (archive)
			compaction_add(&merger, archive);
		else
			report_message(error->message);
		archive_destroy(archive);
	}

	struct archive *const merged = compaction_finish(&merger);
	const bool ok =
		!merged || directory_write(compaction->directory, level, parts->items->name.first, last, merged, error);

	archive_destroy(merged);
	compaction->merged[level] = ok ? last : compaction->merged[level];
	return ok;
}

bool compaction_run(struct compaction *compaction, struct error *error)
{
	kept_file_vector parts = { 0 };
	bool ok = true;

	for (uint32_t level = 1; level < LEVEL_COUNT; level++) {
		const uint64_t period_ns = directory_levels[level].period_ns;
		const struct kept_file *const newest = directory_newest(compaction->directory, level);

		compaction->merged[level] = MAX(compaction->merged[level], newest ? newest->name.last : 0);
		while (ok && period_ns >= 2 * compaction->interval_ns &&
		       period_ns <= compaction->keep_ns / LEAST_PERIODS_KEPT && find_parts(compaction, level, &parts))
			ok = merge_parts(compaction, level, &parts, error);
	}
	vector_deinit(&parts);
	return ok;
}
