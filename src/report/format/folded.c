#include "src/report/format/folded.h"

#include <inttypes.h>

#include "src/base/intern.h"
#include "src/base/text.h"

struct path_names {
	const struct calls *calls;
	const char **names; /* by callee index; interned, so equal names are the same pointer */
};

/* Flame graph tools separate frames at semicolons, and take the suffix "_[i]" to mark an inlined function. */
static const char *frame_name(const struct callee *callee, struct strings *strings)
{
	AUTO_FREE char *raw =
		easprintf("%s%s", *callee->symbol ? callee->symbol : "[unnamed]", callee->is_inlined ? "_[i]" : "");
	AUTO_FREE char *name = text_escape(raw, ESCAPE_UNPRINTABLE);

	for (char *semicolon = name; (semicolon = strchr(semicolon, ';'));)
		*semicolon = ':';
	return strings_intern(strings, name);
}

static int compare_names(const void *left, const void *right, void *context)
{
	const struct path_names *const path_names = context;
	const struct path *const a = left, *const b = right;
	const uint32_t *const steps = path_names->calls->steps.items;

	for (uint32_t i = 0; i < MIN(a->length, b->length); i++)
		if (path_names->names[steps[a->start + i]] != path_names->names[steps[b->start + i]])
			return strcmp(path_names->names[steps[a->start + i]], path_names->names[steps[b->start + i]]);
	return COMPARE(a->length, b->length);
}

static int compare_counts(const void *left, const void *right, void *context)
{
	const struct path *const a = left, *const b = right;

	const uint64_t one = MAX(a->count, a->before), other = MAX(b->count, b->before);

	return one != other ? COMPARE(other, one) : compare_names(left, right, context);
}

/* Sorts the paths by name, and merges those with the same text. Returns how many paths are left. */
static size_t sort_and_merge(struct path_names *path_names, struct path *paths, size_t count)
{
	size_t kept = 0;

	qsort_r(paths, count, sizeof(*paths), compare_names, path_names);
	for (size_t i = 0; i < count; i++) {
		if (kept && compare_names(&paths[kept - 1], &paths[i], path_names) == 0) {
			paths[kept - 1].count += paths[i].count;
			paths[kept - 1].before += paths[i].before;
		} else {
			paths[kept++] = paths[i];
		}
	}
	return kept;
}

void report_write_folded(FILE *out, const struct snapshot *snapshot)
{
	const struct calls *const calls = &snapshot->calls;
	const struct query *const query = &snapshot->query;
	AUTO_FREE const char **names = ecalloc(calls->callees.count + 1, sizeof(*names));
	AUTO_FREE struct path *paths = ecalloc(calls->paths.count + 1, sizeof(*paths));
	struct path_names path_names = { calls, names };
	struct strings strings = { 0 };

	for (size_t i = 0; i < calls->callees.count; i++)
		names[i] = frame_name(&calls->callees.items[i], &strings);
	for (size_t i = 0; i < calls->paths.count; i++)
		paths[i] = calls->paths.items[i];

	size_t count = sort_and_merge(&path_names, paths, calls->paths.count);
	if (query->row_limit && count > query->row_limit) {
		qsort_r(paths, count, sizeof(*paths), compare_counts, &path_names);
		count = sort_and_merge(&path_names, paths, query->row_limit);
	}
	for (const struct path *path = paths; path < paths + count; path++) {
		if (percent_of(MAX(path->count, path->before), calls->whole) < query->percent_limit)
			continue;
		for (uint32_t i = 0; i < path->length; i++)
			fprintf(out, "%s%s", i ? ";" : "", names[calls->steps.items[path->start + i]]);
		if (calls->has_deltas)
			fprintf(out, " %" PRIu64, path->before);
		fprintf(out, " %" PRIu64 "\n", path->count);
	}
	strings_deinit(&strings);
}
