#include "src/profile/query/snapshot.h"

#include <math.h>

#include "src/profile/archive/archive.h"

static void *obstack_chunk_alloc(long size)
{
	return ereallocarray(NULL, (size_t)size, 1);
}

#define obstack_chunk_free free

struct snapshot *snapshot_create(void)
{
	struct snapshot *const snapshot = ecalloc(1, sizeof(*snapshot));

	snapshot->clock = -1;
	obstack_init(&snapshot->storage);
	return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	if (snapshot->annotation) {
		listing_deinit(&snapshot->annotation->listing);
		free(snapshot->annotation->of_instructions);
		free(snapshot->annotation->of_lines);
		free(snapshot->annotation);
	}
	vector_deinit(&snapshot->events);
	vector_deinit(&snapshot->metrics);
	vector_deinit(&snapshot->cpus);
	vector_deinit(&snapshot->load);
	vector_deinit(&snapshot->rows);
	vector_deinit(&snapshot->history);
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

void *snapshot_keep(struct snapshot *snapshot, const void *bytes, size_t size)
{
	return memcpy(snapshot_allocate(snapshot, size), bytes, size);
}

const char *snapshot_keep_text(struct snapshot *snapshot, const char *text)
{
	return snapshot_keep(snapshot, text, strlen(text) + 1);
}

/* Wilson's, which holds for few samples too. No share can be further off than to 0 or 100. */
double share_error(const struct snapshot *snapshot, double percent)
{
	const double z = 1.96, p = CLAMP(percent / 100, 0, 1), n = snapshot->effective_samples;
	const double half_width = n > 0 ? z / (1 + z * z / n) * sqrt(p * (1 - p) / n + z * z / (4 * n * n)) : 0;
	const double skid = fmin(snapshot->skid_percent, 100 * fmin(p, 1 - p));

	return MIN(hypot(100 * half_width, skid) + snapshot->bias_percent, 100 * MAX(p, 1 - p));
}
