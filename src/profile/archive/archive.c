#include "src/profile/archive/archive.h"

const struct pmu *archive_core_pmu(uint32_t core_type)
{
	static const struct pmu cores[MAX_CORE_TYPES] = { { .kind = PMU_CORE } };

	return &cores[core_type % MAX_CORE_TYPES];
}

const struct pmu *archive_uncore_pmu(void)
{
	static const struct pmu package = { .kind = PMU_UNCORE };

	return &package;
}

void archive_destroy(struct archive *archive)
{
	if (!archive)
		return;
	vector_for_each(slice, &archive->slices)
		slice_stats_deinit(&slice->stats);
	vector_deinit(&archive->info.cpus);
	vector_deinit(&archive->info.sockets);
	notices_deinit(&archive->info.notices);
	vector_deinit(&archive->events);
	vector_deinit(&archive->metrics);
	vector_deinit(&archive->dsos);
	vector_deinit(&archive->segments);
	vector_deinit(&archive->functions);
	vector_deinit(&archive->locations);
	vector_deinit(&archive->frames);
	vector_deinit(&archive->stacks);
	vector_deinit(&archive->task_labels);
	vector_deinit(&archive->slices);
	vector_deinit(&archive->cells);
	strings_deinit(&archive->strings);
	free(archive);
}
