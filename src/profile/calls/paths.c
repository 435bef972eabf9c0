#include "src/profile/calls/paths.h"

#include "src/profile/calls/path_reader.h"

uint64_t paths_collect(const struct aggregate *aggregate, struct snapshot *snapshot)
{
	struct calls *const calls = &snapshot->calls;
	struct callee_table callees = { 0 };
	struct path_reader reader;
	uint64_t shown = 0;

	path_reader_init(&reader, aggregate->store, snapshot, &callees, false);
	map_for_each(const struct stack_sum, sum, &aggregate->stack_sums) {
		const size_t start = calls->steps.count;

		if (!path_passes_filter(&reader, sum))
			continue;
		path_append(&reader, sum);
		vector_push(&calls->paths, (struct path){ .start = (uint32_t)start,
		                                          .length = (uint32_t)(calls->steps.count - start),
		                                          .count = sum->count });
		shown += sum->count;
	}
	for (uint32_t callee = 0; callee < callees.all.count; callee++)
		path_copy_callee(&reader, callee);
	path_reader_deinit(&reader);
	callee_table_deinit(&callees);
	return shown;
}
