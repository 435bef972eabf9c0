/*
 * Fuzzes the readers of JIT symbols. The input is a jitdump if it starts like one, and otherwise a perf map. It is read
 * whole, and again in pieces as if it were growing.
 */
#include "tests/fuzz/fuzz.h"

#include "symbols/kinds/jit.h"

enum {
	PIECES = 3
};

static void poll_file(const struct fuzz *fuzz, struct dso *dso, const uint8_t *data, size_t size, bool is_dump)
{
	AUTO_FREE char *path = fuzz_save(fuzz, "jit", data, size);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	struct jit_update update = { 0 };
	uint64_t end = 0;

	jit_format_read(&jit_of(dso)->cursor.position, file, is_dump, size, &update);
	jit_ranges_flatten(&update.ranges);
	jit_apply_update(dso, &update);
	jit_update_deinit(&update);
	REQUIRE(is_dump || jit_of(dso)->cursor.position.offset <= size);
	vector_for_each(range, &jit_of(dso)->current) {
		REQUIRE(range->start >= end && range->end > range->start);
		end = range->end;
	}
}

/* Returns the name that the newest samples at this address get. */
static const char *name_at(struct dso *dso, uint64_t address, struct label_buffer *buffer)
{
	struct jit_part parts[MAX_JIT_PARTS];

	for (size_t count = jit_locate(dso, address, 1, SECOND, parts); count--;)
		REQUIRE(parts[count].share > -1e-9 && parts[count].share <= 1);

	const struct sym_location sym = dso_resolve(dso, parts->offset);
	REQUIRE(sym_is_named(&sym) && dso_resolve(dso, address % JIT_FIRST_OFFSET).dso_id == sym.dso_id);
	return dso_symbol_label(dso, &sym, buffer);
}

void fuzz_one(const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	const bool is_dump = size && *data == 'D';
	struct dso_pool *const pool = dso_pool_create(NULL, &(struct search_paths){ .symfs = "" },
	                                              &(struct code_origin){ .is_own_command = true });
	struct dso *const whole = jit_create(pool, "node", 0), *const grown = jit_create(pool, "java", 0);
	struct label_buffer one, other;

	for (size_t piece = 1; piece <= PIECES; piece++)
		poll_file(fuzz, grown, data, size * piece / PIECES, is_dump);
	poll_file(fuzz, whole, data, size, is_dump);
	vector_for_each(range, &jit_of(whole)->current) {
		const char *const name = name_at(whole, range->start, &one);

		/* Code that a jitdump moves keeps its name only if the load and the move are read in one poll. */
		REQUIRE(strcmp(name, name_at(grown, range->end - 1, &other)) == 0 || is_dump);
	}
	free(dso_explain(whole));
	dso_pool_destroy(pool);
}
