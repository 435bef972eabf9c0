#include "src/profile/summary.h"

#include "src/profile/archive/save.h"
#include "src/profile/loaded_profile.h"
#include "src/profile/reclaim/summarize.h"

struct archive *summary_create(struct archive *archive, size_t max_cells)
{
	static const struct search_paths no_paths;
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
