#include "src/file/folder/stretch.h"

#include "src/base/hash.h"
#include "src/file/folder/file_choice.h"
#include "src/file/folder/stretch_notices.h"
#include "src/profile/query/query.h"
#include "src/profile/summary.h"

enum {
	MEMORY_PER_CELL = 400, /* in the archive, and in the store that is made of it, with its stack */
	MEMORY_PER_FILE_BYTE = 20,
	SLACK_DIVISOR = 64,
	MAX_SLICES = 64,
	MAX_TRIES = 8
};

static indexed_file_vector choose(const struct folder_index *index, const struct stretch_request *request)
{
	const uint64_t length_ns = request->window.to_ns - request->window.from_ns;

	return file_choice_make(index, request->window,
	                        (struct choice_limits){ request->memory_budget / MEMORY_PER_FILE_BYTE,
	                                                request->is_exact ? 0 : length_ns / SLACK_DIVISOR });
}

uint64_t stretch_digest(const struct folder_index *index, const struct stretch_request *request)
{
	indexed_file_vector files = choose(index, request);
	uint64_t digest =
		hash_word(hash_word(request->window.from_ns, request->window.to_ns), index->facts->events.count);

	vector_for_each(file, &files)
		digest = hash_word(digest, (*file)->listed->identity);
	vector_deinit(&files);
	return digest;
}

static struct archive *merge_files(struct folder_index *index, const struct stretch_request *request)
{
	indexed_file_vector files = choose(index, request);
	struct merger merger;

	merger_init(&merger, index->facts);
	vector_for_each(file, &files) {
		const struct listed_file *const listed = (*file)->listed;
		struct archive *const archive = folder_index_read(index, listed);

		if (!archive)
			continue;
		merger_add(&merger, archive,
		           &(struct merge_part){ .window = request->window,
		                                 .grain_ns =
		                                         (request->window.to_ns - request->window.from_ns) / MAX_SLICES,
		                                 .run = listed->is_recorded ? 0 : listed->name.recorder });
		archive_destroy(archive);
		summary_limit_merger(&merger, request->memory_budget / MEMORY_PER_CELL);
	}
	vector_deinit(&files);
	return merger_finish(&merger, request->origin_ns, request->window);
}

/* When a file turns out to be damaged or gone, others may have its time. */
struct loaded_profile *stretch_load(struct folder_index *index, const struct stretch_request *request)
{
	struct archive *archive = merge_files(index, request);
	struct load_config load = request->load;

	for (uint32_t tries = 1; index->is_stale && tries < MAX_TRIES; tries++) {
		archive_destroy(archive);
		folder_index_refresh(index);
		archive = merge_files(index, request);
	}
	archive->info.event = index->facts->info.event;
	archive->info.interval_ns = index->facts->info.interval_ns;

	/* With such steps, a row's trend is over the whole stretch. */
	archive->info.step_ns =
		roundup((archive_span(archive).to_ns - archive_span(archive).from_ns) / (TREND_POINTS - 1) + 1,
	                archive->info.interval_ns);
	stretch_add_notices(index, request->window, archive);
	load.spans_runs = true;
	return loaded_profile_create(archive, &load);
}
