/* Tests the containers, parsers and worker pool of src/base/. */
#include "tests/unit/unit.h"

#include <locale.h>
#include <semaphore.h>

#include "src/base/clock.h"
#include "src/base/cpus.h"
#include "src/base/cursor.h"
#include "src/base/map.h"
#include "src/base/radix.h"
#include "src/base/text.h"
#include "src/base/thread.h"
#include "src/base/workers.h"

TEST(a_map_agrees_with_an_array_through_random_changes)
{
	enum {
		KEYS = 500
	};
	struct entry {
		uint32_t key, value;
	};
	uint32_t model[KEYS] = { 0 };
	uint64_t seed = 1;
	size_t count = 0;
	struct map map;

	map_init(&map, sizeof(uint32_t), sizeof(struct entry));
	for (uint32_t step = 1; step < 100000; step++) {
		const uint32_t key = random_below(&seed, KEYS);
		const struct entry *const found = map_find(&map, &key);

		assert_int_equal(found ? found->value : 0, model[key]);
		count -= model[key] != 0;
		model[key] = random_below(&seed, 2) ? step : 0;
		count += model[key] != 0;
		if (model[key])
			((struct entry *)map_insert(&map, &key, NULL))->value = step;
		else
			map_remove(&map, &key);
		assert_int_equal(map.count, count);
	}
	map_deinit(&map);
}

TEST(a_cursor_fails_for_good_at_the_end)
{
	struct cursor cursor = cursor_over("\x01\x02\x03", 3);

	assert_int_equal(cursor_u8(&cursor), 1);
	assert_int_equal(cursor_u32(&cursor), 0);
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_true(cursor.failed);
	cursor = cursor_over("abc", 3);
	assert_string_equal(cursor_string(&cursor), "");
	assert_true(cursor.failed);
	cursor = cursor_over("\xe5\x8e\x26\xc0\xbb\x78", 6);
	assert_int_equal(cursor_leb128(&cursor, false), 624485);
	assert_int_equal(cursor_leb128(&cursor, true), (uint64_t)-123456);
}

TEST(a_split_cursor_has_just_its_bytes_or_both_cursors_fail)
{
	static const uint64_t too_large[] = { 3, UINT64_C(1) << 32, UINT64_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(too_large); i++) {
		struct cursor whole = cursor_over("\x01\x02\x03", 3), part = cursor_split(&whole, 1);

		assert_int_equal(cursor_u8(&part), 1);
		assert_false(part.failed || part.left || cursor_split(&whole, 0).failed);
		assert_true(!whole.failed && whole.left == 2 && *whole.next == 2);
		part = cursor_split(&whole, too_large[i]);
		assert_true(part.failed && whole.failed && !part.left && !whole.left);
	}
	assert_false(cursor_split(&(struct cursor){ 0 }, 0).failed);
}

TEST(the_upper_bound_agrees_with_counting_the_items)
{
	struct item {
		int32_t other, key;
	};
	uint64_t seed = 4;

	for (size_t round = 0; round < 400; round++) {
		VECTOR(struct item) items = { 0 };
		int32_t last = -20;

		/* The keys have both repeats and gaps. */
		while (items.count < round % 40)
			vector_push(&items, (struct item){ .key = last += (int32_t)random_below(&seed, 3) });
		for (int32_t key = -21; key <= last + 1;) {
			size_t expected = 0;

			vector_for_each(item, &items)
				expected += item->key <= key;

			const size_t found = vector_upper_bound(&items, key, key++);
			assert_int_equal(found, expected);
		}
		vector_deinit(&items);
	}
}

TEST(cpu_lists_are_read_as_people_type_them)
{
	static const char *const wrong[] = { "", "3-1", "a", "1-", "-1", "1-2-3", "0x1", "99999" };
	id_vector cpus = { 0 };
	struct error error;

	assert_true(cpus_parse(" 8, 0 - 3,,2,10-11\r\n", &cpus, &error));
	assert_new_string_equal(cpus_format(&cpus), "0-3,8,10-11");
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		assert_false(cpus_parse(wrong[i], &cpus, &error));
		assert_contains(error.message, wrong[i]);
	}
	vector_deinit(&cpus);
}

TEST(control_bytes_and_broken_characters_become_text)
{
	if (!setlocale(LC_CTYPE, "C.UTF-8"))
		skip_without("the C.UTF-8 locale");
	assert_new_string_equal(text_escape("a\033[2J\n\x7f", ESCAPE_UNPRINTABLE), "a\\x1b[2J\\x0a\\x7f");
	assert_new_string_equal(text_escape("日本\xe8\xaa", ESCAPE_UNPRINTABLE), "日本\\xe8\\xaa");
	assert_new_string_equal(text_escape("\xc2\x9b\xe2\x80\xae\xe2\x80\xac", ESCAPE_UNPRINTABLE),
	                        "\\xc2\\x9b\\xe2\\x80\\xae\\xe2\\x80\\xac");
	assert_new_string_equal(text_escape("\n\xed\xa0\x80\xf4\x90\x80\x80", ESCAPE_INVALID),
	                        "\n\\xed\\xa0\\x80\\xf4\\x90\\x80\\x80");
	assert_int_equal(text_width("日本a"), 5);
	assert_int_equal(text_fit("日本a", 3), 3);
	assert_non_null(setlocale(LC_CTYPE, "C"));
	assert_new_string_equal(text_escape("é", ESCAPE_UNPRINTABLE), "\\xc3\\xa9");
}

struct gate_job {
	struct job job;
	sem_t started, released, destroyed;
	bool finished;
};

static void wait_at_gate(struct job *job)
{
	sem_post(&((struct gate_job *)job)->started);
	sem_wait(&((struct gate_job *)job)->released);
}

static void note_finish(struct job *job)
{
	((struct gate_job *)job)->finished = true;
}

static void note_destruction(struct job *job)
{
	sem_post(&((struct gate_job *)job)->destroyed);
}

TEST(a_hung_job_holds_up_neither_other_jobs_nor_quitting)
{
	static const struct job_type type = { wait_at_gate, note_finish, note_destruction, JOB_ORDINARY };
	static struct gate_job hung = { .job.type = &type }, quick = { .job.type = &type };
	struct pollfd done = { .events = POLLIN };
	struct error error;

	assert_true(wakeup_open(&done.fd, &error));

	struct workers *const workers = workers_create(done.fd, &error);
	for (struct gate_job *job = &hung; job; job = job == &hung ? &quick : NULL) {
		sem_init(&job->started, 0, 0);
		sem_init(&job->released, 0, job == &quick);
		sem_init(&job->destroyed, 0, 0);
		workers_submit(workers, &job->job);
		sem_wait(&job->started);
	}
	poll_until(&done, 1, NEVER);
	assert_true(workers_finish(workers));
	assert_true(quick.finished);
	workers_destroy(workers);
	sem_post(&hung.released);
	sem_wait(&hung.destroyed);
	assert_false(hung.finished);
	close(done.fd);
}

/* There are more hung jobs than active workers, and half have the background priority that saving a profile uses. */
TEST(any_number_of_hung_jobs_leave_a_worker_for_the_next)
{
	static const struct job_type types[] = { { wait_at_gate, note_finish, note_destruction, JOB_BACKGROUND },
		                                 { wait_at_gate, note_finish, note_destruction, JOB_URGENT } };
	static struct gate_job jobs[12];
	struct error error;
	int wakeup;

	assert_true(wakeup_open(&wakeup, &error));

	struct workers *const workers = workers_create(wakeup, &error);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		jobs[i].job.type = &types[i >= ARRAY_SIZE(jobs) / 2];
		sem_init(&jobs[i].started, 0, 0);
		sem_init(&jobs[i].released, 0, 0);
		sem_init(&jobs[i].destroyed, 0, 0);
		workers_submit(workers, &jobs[i].job);
	}

	const uint64_t end_ns = now_ns() + 20 * SECOND;
	while (sem_trywait(&jobs[ARRAY_SIZE(jobs) - 1].started)) {
		assert_true(now_ns() < end_ns);
		workers_finish(workers);
		usleep(1000);
	}
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		sem_post(&jobs[i].released);
	while (workers_wait(workers))
		continue;
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		sem_wait(&jobs[i].destroyed);
	workers_destroy(workers);
	close(wakeup);
}

TEST(radix_sort_orders_by_key_and_keeps_the_order_of_equals)
{
	uint64_t seed = 9;

	for (uint32_t bits = 1; bits < 64; bits += 7) {
		keyed_vector items = { 0 };
		uint64_t sum = 0;

		for (uint64_t i = 0; i < 3000; i++)
			vector_push(&items, (struct keyed){ UINT64_MAX - random_below(&seed, UINT64_C(1) << bits), i });
		radix_sort(&items);
		vector_for_each(item, &items) {
			sum += item->value;
			assert_true(item == items.items || item[-1].key < item->key ||
			            (item[-1].key == item->key && item[-1].value < item->value));
		}
		assert_int_equal(sum, 2999 * 3000 / 2);
		vector_deinit(&items);
	}
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(a_map_agrees_with_an_array_through_random_changes),
	          cmocka_unit_test(a_cursor_fails_for_good_at_the_end),
	          cmocka_unit_test(a_split_cursor_has_just_its_bytes_or_both_cursors_fail),
	          cmocka_unit_test(the_upper_bound_agrees_with_counting_the_items),
	          cmocka_unit_test(cpu_lists_are_read_as_people_type_them),
	          cmocka_unit_test(control_bytes_and_broken_characters_become_text),
	          cmocka_unit_test(a_hung_job_holds_up_neither_other_jobs_nor_quitting),
	          cmocka_unit_test(any_number_of_hung_jobs_leave_a_worker_for_the_next),
	          cmocka_unit_test(radix_sort_orders_by_key_and_keeps_the_order_of_equals));
}
