/* A jitdump if it starts as one does, and else a perf map. It is read whole, and again in pieces as it grows. */
#include "tests/fuzz/fuzz.h"

#include "symbols/jit.h"

enum {
	NO_SUCH_PID = 9000000,
	PIECES = 3
};

static void look(const struct fuzz *fuzz, struct image *image, const uint8_t *data, size_t size, bool is_dump)
{
	AUTO_FREE char *path = fuzz_save(fuzz, "jit", data, size);
	AUTO_FCLOSE FILE *map = is_dump ? NULL : fopen(path, "re");
	struct jit_news news = { 0 };
	uint64_t end = 0;

	if (is_dump) {
		jit_file_read(&image->jit->cursor, &image->jit->witness, path, &news);
	} else {
		jit_file_read_map(&image->jit->cursor, map, &news);
		jit_ranges_flatten(&news.ranges);
	}
	jit_add_news(image, &news);
	jit_news_deinit(&news);
	REQUIRE(is_dump || image->jit->cursor.offset <= size);
	vector_for_each(range, &image->jit->now) {
		REQUIRE(range->start >= end && range->end > range->start);
		end = range->end;
	}
}

/* Of its latest samples. */
static const char *name_at(struct image *image, uint64_t address, struct label_buffer *buffer)
{
	struct jit_part parts[MAX_JIT_PARTS];

	for (size_t count = jit_locate(image, address, 1, SECOND, parts); count--;)
		REQUIRE(parts[count].share > -1e-9 && parts[count].share <= 1);

	const struct place place = image_find_place(image, parts->offset);
	REQUIRE(place_is_named(&place) && image_find_place(image, address % JIT_FIRST_OFFSET).dso_id == place.dso_id);
	return image_symbol_label(image, &place, buffer);
}

void fuzz_one(const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	const struct witness witness = { .pid = NO_SUCH_PID, .tid = NO_SUCH_PID };
	const bool is_dump = size && *data == 'D';
	struct image *const whole = jit_create(&witness, "node", 0), *const grown = jit_create(&witness, "java", 0);
	struct label_buffer one, other;

	for (size_t piece = 1; piece <= PIECES; piece++)
		look(fuzz, grown, data, size * piece / PIECES, is_dump);
	look(fuzz, whole, data, size, is_dump);
	vector_for_each(range, &whole->jit->now) {
		const char *const name = name_at(whole, range->start, &one);

		/* A move in a jitdump keeps its name only within one look. */
		REQUIRE(strcmp(name, name_at(grown, range->end - 1, &other)) == 0 || is_dump);
	}
	free(image_explain(whole));
	image_destroy(whole);
	image_destroy(grown);
}
