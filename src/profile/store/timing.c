#include "src/profile/store/timing.h"

#include "src/base/clock.h"
#include "src/base/text.h"

/* There are only about 130 errors, but a saved profile can have any text for one. */
enum {
	MAX_ERRORS = 256
};

static void add_error(struct timing_histogram *histogram, const char *name, uint64_t count)
{
	struct error_count wanted = { .count = 0 };
	size_t index = 0;

	text_copy(wanted.name, sizeof(wanted.name), name);
	while (index < MIN(histogram->errors.count, MAX_ERRORS - 1U) &&
	       strcmp(histogram->errors.items[index].name, wanted.name) != 0)
		index++;
	if (index == histogram->errors.count)
		vector_push(&histogram->errors, wanted);

	struct error_count *const errors = histogram->errors.items;
	wanted = errors[index];
	wanted.count += count;
	for (; index && errors[index - 1].count < wanted.count; index--)
		errors[index] = errors[index - 1];
	errors[index] = wanted;
}

void timing_histogram_add(struct timing_histogram *histogram, const struct durations *durations, const char *error)
{
	const uint32_t bucket = duration_bucket(durations->longest_ns);
	size_t index = 0;

	if (!durations->count)
		return;
	while (index < histogram->buckets.count && histogram->buckets.items[index].longest_ns < durations->longest_ns)
		index++;
	if (index && duration_bucket(histogram->buckets.items[index - 1].longest_ns) == bucket)
		durations_add(&histogram->buckets.items[index - 1], durations);
	else if (index < histogram->buckets.count &&
	         duration_bucket(histogram->buckets.items[index].longest_ns) == bucket)
		durations_add(&histogram->buckets.items[index], durations);
	else
		vector_splice(&histogram->buckets, index, 0, durations, 1);
	if (*error)
		add_error(histogram, error, durations->count);
}

void timing_histogram_destroy(struct timing_histogram *histogram)
{
	if (!histogram)
		return;
	vector_deinit(&histogram->buckets);
	vector_deinit(&histogram->errors);
	free(histogram);
}

/*
 * Returns the duration that `longer` of the bucket's exceed. They are taken to be spread evenly around their mean, as
 * far as the longest and the bucket's lower bound allow.
 */
static uint64_t duration_within(const struct durations *bucket, uint64_t longer)
{
	const uint32_t number = duration_bucket(bucket->longest_ns);
	const uint64_t lowest_ns = number < 8 ? number : (uint64_t)(4 + number % 4) << (number / 4 - 1);

	if (!longer)
		return bucket->longest_ns;

	const uint64_t others = bucket->count - 1;
	const double mean = (double)minus_or_zero(bucket->total_ns, bucket->longest_ns) / (double)others;
	const double reach = MAX(MIN(mean - (double)lowest_ns, (double)bucket->longest_ns - mean), 0);
	return (uint64_t)MIN(mean + reach * (1 - (2 * (double)longer - 1) / (double)others),
	                     (double)bucket->longest_ns);
}

struct timing timing_of(const struct timing_histogram *histogram)
{
	struct durations all = { 0 };

	if (!histogram || !histogram->buckets.count)
		return (struct timing){ 0 };
	vector_for_each(bucket, &histogram->buckets)
		durations_add(&all, bucket);

	struct timing timing = { .figures = { [TIMING_COUNT] = all.count,
		                              [TIMING_TOTAL] = all.total_ns,
		                              [TIMING_MEAN] = all.total_ns / MAX(all.count, 1),
		                              [TIMING_MAX] = all.longest_ns },
		                 .errors = histogram->errors.items,
		                 .error_count = histogram->errors.count };
	const struct durations *bucket = &histogram->buckets.items[histogram->buckets.count - 1];
	uint64_t longer = all.count / 100;

	for (; longer >= bucket->count; bucket--)
		longer -= bucket->count;
	timing.figures[TIMING_P99] = duration_within(bucket, longer);
	vector_for_each(error, &histogram->errors)
		timing.figures[TIMING_ERRORS] += error->count;
	return timing;
}
