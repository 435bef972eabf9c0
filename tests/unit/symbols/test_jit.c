/* Perf maps, and which name generated code has when. */
#include "tests/unit/unit.h"

#include "symbols/demangle.h"
#include "symbols/dso/labels.h"
#include "symbols/kinds/jit.h"
#include "tests/unit/symbols/pool.h"

/* Reads the text from the cursor on, as an update that was written between the two times. */
static void read_map(struct dso *dso, const char *text, uint64_t earliest_ns, uint64_t latest_ns)
{
	AUTO_FREE char *copy = estrdup(text);
	AUTO_FCLOSE FILE *file = fmemopen(copy, strlen(copy), "r");
	struct jit_update update = { 0 };

	jit_format_read_map(&jit_of(dso)->cursor.position, file, &update);
	vector_for_each(range, &update.ranges) {
		range->earliest_ns = earliest_ns;
		range->latest_ns = latest_ns;
	}
	jit_ranges_flatten(&update.ranges);
	jit_apply_update(dso, &update);
	jit_update_deinit(&update);
}

static const char *name_at(struct dso *dso, uint64_t offset)
{
	static struct label_buffer buffer;
	const struct sym_location sym = dso_resolve(dso, offset);

	return dso_symbol_label(dso, &sym, &buffer);
}

static uint64_t offset_now(const struct dso *dso, uint64_t address)
{
	struct jit_part parts[MAX_JIT_PARTS];

	assert_int_equal(jit_locate(dso, address, 1000, 1000, parts), 1);
	return parts->offset;
}

TEST(lines_as_runtimes_write_them)
{
	const struct test_pool pool = test_pool_create();
	struct dso *const dso = jit_create(pool.dsos, "node", 0);

	read_map(dso,
	         "0x1000 0x10 JS:*a /x/@scope/y.js:1\r\n\n  2000\t10  int b(int) \nnonsense\n3000 0 empty\n"
	         "fffffffffffffff0 20 wraps\n4000 10\n5000 10 half writ",
	         0, 0);
	assert_string_equal(name_at(dso, offset_now(dso, 0x100f)), "JS:*a /x/@scope/y.js:1");
	assert_string_equal(name_at(dso, offset_now(dso, 0x2000)), "int b(int)");
	assert_string_equal(name_at(dso, offset_now(dso, 0x1010)), "[generated code]");
	assert_int_equal(dso_symtab(dso)->symbols.count, 2);
	test_pool_destroy(pool);
}

TEST(a_name_past_the_limit_is_cut_and_read_only_once)
{
	const struct test_pool pool = test_pool_create();
	struct dso *const dso = jit_create(pool.dsos, "node", 0);
	AUTO_FREE char *start = easprintf("1000 10 x%*s", 3 * (int)MAX_SYMBOL_NAME, "2000 10 y");
	AUTO_FREE char *whole = easprintf("%s\n3000 10 z\n", start);

	read_map(dso, start, 0, 0);
	assert_int_equal(jit_of(dso)->cursor.position.offset, strlen(start));
	read_map(dso, whole, 0, 0);
	assert_string_equal(name_at(dso, 0x1000), "x");
	assert_string_equal(name_at(dso, 0x2000), "[generated code]");
	assert_string_equal(name_at(dso, 0x3000), "z");
	test_pool_destroy(pool);
}

TEST(a_sample_keeps_its_name_and_one_without_gets_the_first)
{
	const struct test_pool pool = test_pool_create();
	struct dso *const dso = jit_create(pool.dsos, "node", 0);
	const uint64_t early = offset_now(dso, 0x1004);
	struct jit_part parts[MAX_JIT_PARTS];

	read_map(dso, "1000 10 stale\n1000 10 old\n", 0, 0);

	const uint64_t middle = offset_now(dso, 0x1004);
	read_map(dso, "1000 10 stale\n1000 10 old\n1000 8 new\n", 120, 150);
	assert_string_equal(name_at(dso, early), "old");
	assert_string_equal(name_at(dso, middle), "old");
	assert_string_equal(name_at(dso, offset_now(dso, 0x1004)), "new");

	/* Between the two times it could have been either. */
	assert_int_equal(jit_locate(dso, 0x1004, 100, 199, parts), 3);
	assert_string_equal(name_at(dso, parts[0].offset), "new");
	assert_string_equal(name_at(dso, parts[1].offset), "old");
	assert_string_equal(name_at(dso, parts[2].offset), "[generated code]");
	assert_float_equal(parts[0].share, 0.5, 1e-6);
	assert_float_equal(parts[1].share, 0.2, 1e-6);
	test_pool_destroy(pool);
}

TEST(a_map_that_is_written_anew_adds_only_what_has_changed)
{
	const struct test_pool pool = test_pool_create();
	struct dso *const dso = jit_create(pool.dsos, "java", 0);

	read_map(dso, "1000 10 a\n2000 10 b\n", 0, 0);
	jit_of(dso)->cursor.position.offset = 0;
	read_map(dso, "1000 10 a\n2000 10 c\n", 5, 6);
	assert_int_equal(dso_symtab(dso)->symbols.count, 3);
	test_pool_destroy(pool);
}

TEST(of_overlapping_ranges_the_later_wins)
{
	enum {
		ADDRESSES = 200
	};
	uint64_t seed = 1;

	for (int round = 0; round < 500; round++) {
		uint64_t painted[ADDRESSES] = { 0 };
		jit_ranges ranges = { 0 };

		for (uint64_t function = 1, count = random_below(&seed, 30); function <= count; function++) {
			const uint64_t start = random_below(&seed, ADDRESSES - 40),
				       end = start + 1 + random_below(&seed, 40);

			vector_push(&ranges, (struct jit_range){ .start = start, .end = end, .function = function });
			for (uint64_t address = start; address < end; address++)
				painted[address] = function;
		}
		jit_ranges_flatten(&ranges);
		for (uint64_t address = 0; address < ADDRESSES; address++) {
			const struct jit_range *const range = jit_ranges_find(&ranges, address);

			assert_int_equal(range ? range->function : 0, painted[address]);
		}
		vector_deinit(&ranges);
	}
}

TEST(a_damaged_jitdump_is_read_within_its_bounds)
{
	const uint32_t whole[] = {
		0x4A695444, 1,  40, 0, 0, 0, 0,      0, 0,      0, /* a load of four bytes, named "f" */
		0,          64, 0,  0, 0, 0, 0x1000, 0, 0x1000, 0, 4, 0, 0, 0, 'f', 0
	};
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		uint8_t bytes[sizeof(whole)];
		const size_t size = round ? 1 + random_below(&seed, sizeof(bytes)) : sizeof(bytes);
		struct jit_position position = { 0 };
		struct jit_update update = { 0 };

		memcpy(bytes, whole, sizeof(bytes));
		if (round)
			bytes[random_below(&seed, sizeof(bytes))] = (uint8_t)random_below(&seed, 256);

		AUTO_FCLOSE FILE *file = fmemopen(bytes, size, "r");
		jit_format_read_dump(&position, file, size, &update);
		assert_true(round ? update.functions.count <= 1
		                  : update.functions.count == 1 && update.functions.items->dump_offset == 100);
		jit_update_deinit(&update);
	}
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(lines_as_runtimes_write_them),
	          cmocka_unit_test(a_name_past_the_limit_is_cut_and_read_only_once),
	          cmocka_unit_test(a_sample_keeps_its_name_and_one_without_gets_the_first),
	          cmocka_unit_test(a_map_that_is_written_anew_adds_only_what_has_changed),
	          cmocka_unit_test(of_overlapping_ranges_the_later_wins),
	          cmocka_unit_test(a_damaged_jitdump_is_read_within_its_bounds));
}
