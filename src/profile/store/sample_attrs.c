#include "src/profile/store/sample_attrs.h"

#include <math.h>

#include "events/event.h"
#include "src/base/hash.h"

struct known_attr {
	struct mem_branch_info facts;
	uint64_t id;
	uint32_t number;
};

void sample_attrs_init(struct sample_attrs *details)
{
	*details = (struct sample_attrs){ 0 };
	map_init(&details->numbers, offsetof(struct known_attr, number), sizeof(struct known_attr));
	sample_attrs_intern(details, (struct mem_branch_info){ 0 }, "[unknown]", "");
}

void sample_attrs_deinit(struct sample_attrs *details)
{
	vector_for_each(detail, &details->all) {
		free(detail->name);
		free(detail->other);
	}
	vector_deinit(&details->all);
	vector_deinit(&details->unused);
	map_deinit(&details->numbers);
}

static size_t size_of(const struct sample_attr *detail)
{
	enum {
		OVERHEAD = 64 /* of two blocks, and a place in the map */
	};

	return sizeof(*detail) + sizeof(struct known_attr) + strlen(detail->name) + strlen(detail->other) + OVERHEAD;
}

uint32_t sample_attrs_intern(struct sample_attrs *details, struct mem_branch_info facts, const char *name,
                             const char *other)
{
	const struct known_attr wanted = { facts, hash_string(hash_string(0, name), other), 0 };
	bool added;
	struct known_attr *const known = map_insert(&details->numbers, &wanted, &added);

	if (!added)
		return known->number;
	known->number =
		details->unused.count ? details->unused.items[--details->unused.count] : (uint32_t)details->all.count;
	if (known->number == details->all.count)
		vector_push(&details->all, (struct sample_attr){ 0 });
	details->all.items[known->number] =
		(struct sample_attr){ facts, wanted.id, estrdup(name), estrdup(other), false };
	details->bytes += size_of(sample_attrs_at(details, known->number));
	return known->number;
}

uint32_t sample_attrs_fold(struct sample_attrs *details, uint32_t number)
{
	const struct mem_branch_info facts = { .kind = sample_attrs_at(details, number)->facts.kind };

	return sample_attrs_intern(details, facts, "[folded]", facts.kind == SAMPLE_ATTR_BRANCH ? "[folded]" : "");
}

void sample_attrs_sweep(struct sample_attrs *details)
{
	for (uint32_t number = NO_SAMPLE_ATTR + 1; number < details->all.count; number++) {
		struct sample_attr *const detail = sample_attrs_at(details, number);

		if (detail->in_use || !detail->name) {
			detail->in_use = false;
			continue;
		}
		details->bytes -= size_of(detail);
		map_remove(&details->numbers, &(struct known_attr){ detail->facts, detail->id, 0 });
		vector_push(&details->unused, number);
		free(detail->name);
		free(detail->other);
		*detail = (struct sample_attr){ 0 };
	}
}

void mem_branch_stats_add(struct mem_branch_stats *sums, const struct mem_branch_info *facts, uint64_t samples)
{
	sums->latency += samples * facts->latency;
	sums->timed += facts->latency ? samples : 0;
	sums->levels[facts->level] += samples;
	sums->predicted += facts->outcome == OUTCOME_PREDICTED ? samples : 0;
	sums->mispredicted += facts->outcome == OUTCOME_MISPREDICTED ? samples : 0;
}

double mem_branch_stats_latency(const struct mem_branch_stats *sums)
{
	return sums && sums->timed ? (double)sums->latency / (double)sums->timed : (double)NAN;
}

double mem_branch_stats_mispredicted(const struct mem_branch_stats *sums)
{
	const uint64_t known = sums ? sums->predicted + sums->mispredicted : 0;

	return known ? 100 * (double)sums->mispredicted / (double)known : (double)NAN;
}

uint64_t mem_branch_stats_with_level(const struct mem_branch_stats *sums)
{
	uint64_t placed = 0;

	for (size_t level = MEMORY_UNKNOWN + 1; sums && level < MEMORY_LEVEL_COUNT; level++)
		placed += sums->levels[level];
	return placed;
}
