#include "src/profile/archive/similar.h"

#include <math.h>

#include "src/base/clock.h"
#include "src/base/hash.h"

/* Slices are compared by the sort event's rates in this many classes of programs and functions. */
enum {
	CLASSES = 16
};

/* Rates that differ by less than this part in all are alike. */
#define LEAST_DIFFERENCE 0.25

struct group {
	size_t first; /* its first slice */
	double seconds, counts[CLASSES];
	bool follows_gap;
};

struct difference {
	enum {
		ALIKE,
		DIFFERENT,
		APART /* a gap lies between them */
	} kind;
	double cost; /* Ward's: by how much merging raises the squared error of the rates */
};

static struct difference compare(const struct group *a, const struct group *b)
{
	double squares = 0, distance = 0, sums[2] = { 0 };

	for (size_t i = 0; i < CLASSES; i++) {
		const double one = a->counts[i] / a->seconds, other = b->counts[i] / b->seconds;

		squares += (one - other) * (one - other);
		distance += fabs(one - other);
		sums[0] += one;
		sums[1] += other;
	}
	return (struct difference){ b->follows_gap                                         ? APART
		                    : distance > LEAST_DIFFERENCE * fmax(sums[0], sums[1]) ? DIFFERENT
		                                                                           : ALIKE,
		                    squares * a->seconds * b->seconds / (a->seconds + b->seconds) };
}

static void describe_slices(const struct archive *archive, struct group *groups)
{
	for (size_t i = 0; i < archive->slices.count; i++) {
		const struct archived_slice *const slice = &archive->slices.items[i];

		groups[i] = (struct group){ .first = i,
			                    .seconds = seconds_of(MAX(
						    archived_slice_open_ns(slice, archive->info.event), MILLISECOND)),
			                    .follows_gap = i && slice->from_ns > slice[-1].to_ns + MILLISECOND };
	}
	vector_for_each(cell, &archive->cells) {
		const char *const program = archive->task_labels.items[cell->task].labels.process_comm;
		const uint32_t function = archive->locations.items[cell->location].function;

		if (cell->event == archive->info.event && cell->role <= CELL_OF_CODE)
			groups[cell->slice].counts[hash_string(function, program) % CLASSES] +=
				(double)cell->weight.sum;
	}
}

/* Returns the number of groups that are left. */
static size_t merge_groups(struct group *groups, size_t count, size_t max_count)
{
	for (; count > 1; count--) {
		struct difference least = compare(&groups[0], &groups[1]);
		size_t best = 0;

		for (size_t i = 1; i + 1 < count; i++) {
			const struct difference next = compare(&groups[i], &groups[i + 1]);

			if (next.kind != least.kind ? next.kind < least.kind : next.cost < least.cost) {
				least = next;
				best = i;
			}
		}
		if (least.kind != ALIKE && count <= max_count)
			break;
		groups[best].seconds += groups[best + 1].seconds;
		for (size_t i = 0; i < CLASSES; i++)
			groups[best].counts[i] += groups[best + 1].counts[i];
		memmove(&groups[best + 1], &groups[best + 2], (count - best - 2) * sizeof(*groups));
	}
	return count;
}

void archive_merge_similar(struct archive *archive, size_t max_slices)
{
	AUTO_FREE struct group *groups = ecalloc(archive->slices.count, sizeof(*groups));
	AUTO_FREE uint32_t *indexes = ecalloc(archive->slices.count, sizeof(*indexes));
	struct archived_slice *const slices = archive->slices.items;

	describe_slices(archive, groups);

	const size_t count = merge_groups(groups, archive->slices.count, max_slices);
	for (uint32_t i = 0, next = 0; i < archive->slices.count; i++) {
		if (next < count && groups[next].first == i) {
			slices[next++] = slices[i];
		} else {
			slices[next - 1].to_ns = slices[i].to_ns;
			slices[next - 1].events |= slices[i].events;
			slice_stats_add(&slices[next - 1].stats, &slices[i].stats);
			slice_stats_deinit(&slices[i].stats);
		}
		indexes[i] = next - 1;
	}
	archive->slices.count = count;
	vector_for_each(cell, &archive->cells)
		cell->slice = indexes[cell->slice];
}
