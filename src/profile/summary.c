#include "src/profile/summary.h"

#include "src/profile/archive/save.h"
#include "src/profile/loaded_profile.h"
#include "src/profile/reclaim/summarize.h"

/* Those that get no samples are not saved. */
static void add_folded_functions(struct archive *archive)
{
	AUTO_FREE bool *has_one = ecalloc(archive->dsos.count, sizeof(*has_one));

	vector_for_each(function, &archive->functions)
		has_one[function->dso] |= strcmp(function->name, FOLDED_FUNCTION) == 0;
	for (uint32_t i = 0; i < archive->dsos.count; i++) {
		const struct archived_dso *const dso = &archive->dsos.items[i];
		const uint64_t start = dso->kind == DSO_INTERPRETED ? source_offset(archive->functions.count, 0)
		                       : dso->has_bounds            ? FOLDED_ADDRESS
		                                                    : archive->functions.count;

		if (!has_one[i] && dso->kind != DSO_LABEL && dso->kind != DSO_OTHER)
			vector_push(&archive->functions, (struct archived_function){ .dso = i,
			                                                             .name = FOLDED_FUNCTION,
			                                                             .is_named = true,
			                                                             .start = start,
			                                                             .size = 1 });
	}
}

struct archive *summary_create(struct archive *archive, size_t max_cells)
{
	static const struct search_paths no_paths;

	if (archive->cells.count > max_cells)
		add_folded_functions(archive);

	struct loaded_profile *const loaded =
		loaded_profile_create(archive, &(struct load_config){ .name = "", .search = &no_paths });

	summarize(&loaded->profile.store, max_cells);

	struct archive *const summary = archive_create(&loaded->profile.store, (struct span){ 0, NEVER }, 0, false);
	const struct run_info unused = summary->info;

	summary->info = archive->info;
	summary->info.target = strings_intern(&summary->strings, archive->info.target);
	summary->info.host = strings_intern(&summary->strings, archive->info.host);
	archive->info = unused;
	archive_adopt_metrics(summary, archive);
	loaded_profile_destroy(loaded);
	return summary;
}

void summary_limit_merger(struct merger *merger, size_t max_cells)
{
	if (merger->archive->cells.count > max_cells)
		merger_return_cells(merger, summary_create(merger_take_cells(merger), max_cells / 2));
}
