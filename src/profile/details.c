#include "src/profile/details.h"

#include <math.h>

#include "events/event.h"
#include "src/base/hash.h"

struct known_detail {
	struct mem_branch_info facts;
	uint64_t id;
	uint32_t number;
};

void details_init(struct details *details)
{
	*details = (struct details){ 0 };
	map_init(&details->numbers, offsetof(struct known_detail, number), sizeof(struct known_detail));
	details_intern(details, (struct mem_branch_info){ 0 }, "[unknown]", "");
}

void details_deinit(struct details *details)
{
	vector_for_each(detail, &details->all) {
		free(detail->name);
		free(detail->other);
	}
	vector_deinit(&details->all);
	vector_deinit(&details->unused);
	map_deinit(&details->numbers);
}

static size_t size_of(const struct detail *detail)
{
	enum {
		OVERHEAD = 64 /* of two blocks, and a place in the map */
	};

	return sizeof(*detail) + sizeof(struct known_detail) + strlen(detail->name) + strlen(detail->other) + OVERHEAD;
}

uint32_t details_intern(struct details *details, struct mem_branch_info facts, const char *name, const char *other)
{
	const struct known_detail wanted = { facts, hash_string(hash_string(0, name), other), 0 };
	bool added;
	struct known_detail *const known = map_insert(&details->numbers, &wanted, &added);

	if (!added)
		return known->number;
	known->number =
		details->unused.count ? details->unused.items[--details->unused.count] : (uint32_t)details->all.count;
	if (known->number == details->all.count)
		vector_push(&details->all, (struct detail){ 0 });
	details->all.items[known->number] = (struct detail){ facts, wanted.id, estrdup(name), estrdup(other), false };
	details->bytes += size_of(details_at(details, known->number));
	return known->number;
}

uint32_t details_fold(struct details *details, uint32_t number)
{
	const struct mem_branch_info facts = { .kind = details_at(details, number)->facts.kind };

	return details_intern(details, facts, "[folded]", facts.kind == DETAIL_BRANCH ? "[folded]" : "");
}

void details_sweep(struct details *details)
{
	for (uint32_t number = NO_DETAIL + 1; number < details->all.count; number++) {
		struct detail *const detail = details_at(details, number);

		if (detail->in_use || !detail->name) {
			detail->in_use = false;
			continue;
		}
		details->bytes -= size_of(detail);
		map_remove(&details->numbers, &(struct known_detail){ detail->facts, detail->id, 0 });
		vector_push(&details->unused, number);
		free(detail->name);
		free(detail->other);
		*detail = (struct detail){ 0 };
	}
}

void detail_sums_add(struct detail_sums *sums, const struct mem_branch_info *facts, uint64_t samples)
{
	sums->latency += samples * facts->latency;
	sums->timed += facts->latency ? samples : 0;
	sums->levels[facts->level] += samples;
	sums->predicted += facts->outcome == OUTCOME_PREDICTED ? samples : 0;
	sums->mispredicted += facts->outcome == OUTCOME_MISPREDICTED ? samples : 0;
}

double detail_sums_latency(const struct detail_sums *sums)
{
	return sums && sums->timed ? (double)sums->latency / (double)sums->timed : (double)NAN;
}

double detail_sums_mispredicted(const struct detail_sums *sums)
{
	const uint64_t known = sums ? sums->predicted + sums->mispredicted : 0;

	return known ? 100 * (double)sums->mispredicted / (double)known : (double)NAN;
}

uint64_t detail_sums_placed(const struct detail_sums *sums)
{
	uint64_t placed = 0;

	for (size_t level = MEMORY_UNKNOWN + 1; sums && level < MEMORY_LEVEL_COUNT; level++)
		placed += sums->levels[level];
	return placed;
}
