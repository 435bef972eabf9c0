/* Tests the lock-free histogram, with one thread and with many. */
#include "tests/unit/unit.h"

#include <pthread.h>
#include <sched.h>

#include "events/reader/histogram.h"

TEST(samples_of_one_key_add_up_and_keep_their_first_and_last_time)
{
	struct histogram_shard shard;
	const struct histogram_key key = { .ip = 1 };

	histogram_init(&shard);
	assert_true(histogram_add(&shard, &key, 20, 3));
	assert_true(histogram_add(&shard, &key, 10, 4));
	assert_null(histogram_take(&shard));
	assert_true(histogram_publish(&shard));

	struct histogram_page *const page = histogram_take(&shard);
	assert_int_equal(page->count, 1);
	assert_int_equal(page->entries[0].first_ns, 10);
	assert_int_equal(page->entries[0].last_ns, 20);
	assert_int_equal(page->entries[0].weight.sum, 7);
	assert_float_equal(page->entries[0].weight.squares, 25, 0);
	assert_false(histogram_publish(&shard));
	histogram_return(&shard, page);
	assert_true(histogram_publish(&shard));
	histogram_deinit(&shard);
}

TEST(a_full_page_refuses_new_keys_and_still_counts_old_ones)
{
	struct histogram_shard shard;

	histogram_init(&shard);
	for (uint64_t ip = 0; ip < HISTOGRAM_PAGE_ENTRIES; ip++)
		assert_true(histogram_add(&shard, &(struct histogram_key){ .ip = ip }, 1, 1));
	assert_false(histogram_add(&shard, &(struct histogram_key){ .ip = UINT64_MAX }, 1, 1));
	assert_true(histogram_add(&shard, &(struct histogram_key){ .ip = 5 }, 1, 1));
	histogram_deinit(&shard);
}

enum {
	THREADS = 16,
	SAMPLES_EACH = 100000,
	KEYS = 3 * HISTOGRAM_PAGE_ENTRIES
};

struct writer {
	pthread_t thread;
	struct histogram_shard shard;
	uint64_t seed;
	uint64_t sent[KEYS], received[KEYS];
	atomic_bool done;
};

static void publish_when_possible(struct writer *writer)
{
	while (!histogram_publish(&writer->shard))
		sched_yield();
}

static void *write_samples(void *argument)
{
	struct writer *const writer = argument;

	for (uint64_t i = 0; i < SAMPLES_EACH; i++) {
		const struct histogram_key key = { .ip = random_below(&writer->seed, KEYS) };
		const uint64_t period = 1 + random_below(&writer->seed, 1000);

		while (!histogram_add(&writer->shard, &key, i, period))
			publish_when_possible(writer);
		writer->sent[key.ip] += period;
		if (!random_below(&writer->seed, 4000))
			publish_when_possible(writer);
	}
	publish_when_possible(writer);
	atomic_store(&writer->done, true);
	return NULL;
}

static uint64_t take_page(struct writer *writer)
{
	struct histogram_page *const page = histogram_take(&writer->shard);
	uint64_t samples = 0;

	if (!page)
		return 0;
	for (size_t i = 0; i < page->count; i++) {
		writer->received[page->entries[i].key.ip] += page->entries[i].weight.sum;
		samples += page->entries[i].weight.samples;
	}
	histogram_return(&writer->shard, page);
	return samples;
}

TEST(many_threads_lose_and_double_nothing)
{
	struct writer *const writers = ecalloc(THREADS, sizeof(*writers));
	uint64_t samples = 0;

	for (size_t i = 0; i < THREADS; i++) {
		writers[i].seed = i << 32;
		histogram_init(&writers[i].shard);
		assert_int_equal(pthread_create(&writers[i].thread, NULL, write_samples, &writers[i]), 0);
	}
	for (size_t done = 0; done < THREADS; sched_yield()) {
		done = 0;
		for (size_t i = 0; i < THREADS; i++) {
			done += atomic_load(&writers[i].done);
			samples += take_page(&writers[i]);
		}
	}
	assert_int_equal(samples, THREADS * SAMPLES_EACH);
	for (size_t i = 0; i < THREADS; i++) {
		pthread_join(writers[i].thread, NULL);
		assert_memory_equal(writers[i].received, writers[i].sent, sizeof(writers[i].sent));
		histogram_deinit(&writers[i].shard);
	}
	free(writers);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(samples_of_one_key_add_up_and_keep_their_first_and_last_time),
	          cmocka_unit_test(a_full_page_refuses_new_keys_and_still_counts_old_ones),
	          cmocka_unit_test(many_threads_lose_and_double_nothing));
}
