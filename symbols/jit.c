#include "symbols/jit.h"

#include "src/base/clock.h"
#include "src/base/text.h"

/* Of names and tables, for one process. */
#define MAX_JIT_BYTES (256 * MIB)

struct image *jit_create(const struct witness *witness, const char *runtime, uint64_t born_ns)
{
	struct image *const image = image_create(IMAGE_JIT, "[jit]");

	image->trouble = TROUBLE_GENERATED;
	image->jit = ecalloc(1, sizeof(*image->jit));
	*image->jit = (struct jit){ .witness = *witness, .cursor.born_ns = born_ns, .remaps_are_due = true };
	text_copy(image->jit->runtime, sizeof(image->jit->runtime), runtime);
	return image;
}

void jit_destroy(struct jit *jit)
{
	if (!jit)
		return;
	remaps_deinit(&jit->remaps);
	vector_deinit(&jit->functions);
	vector_deinit(&jit->now);
	vector_deinit(&jit->before);
	vector_deinit(&jit->first);
	free(jit->dump_path);
	free(jit);
}

/* Java writes all its functions anew each time. */
static bool is_known(const struct image *image, const struct jit_function *function, const char *name)
{
	const struct jit_range *const range = jit_ranges_find(&image->jit->now, function->address);
	const struct jit_function *const known = range ? &image->jit->functions.items[range->function] : NULL;

	return known && range->start == function->address && range->end - range->start == function->size &&
	       known->address == function->address && known->dump_offset == function->dump_offset &&
	       strcmp(symtab_name(&image->table, &image->table.symbols.items[range->function]), name) == 0;
}

static uint64_t add_function(struct image *image, const struct jit_function *function, const char *name)
{
	struct symtab *const table = &image->table;
	const struct symbol *const last = table->symbols.count ? &table->symbols.items[table->symbols.count - 1] : NULL;

	symtab_add(table, &(struct symbol_source){ .start = last ? last->start + last->size : JIT_FIRST_OFFSET,
	                                           .size = function->size,
	                                           .name = name,
	                                           .is_verbatim = true });
	vector_push(&image->jit->functions, *function);
	return image->jit->functions.count - 1;
}

static size_t bytes_used(const struct image *image)
{
	return image->table.names.count +
	       image->table.symbols.count *
	               (sizeof(struct symbol) + sizeof(struct jit_function) + 3 * sizeof(struct jit_range));
}

/* Once news are missed, what is known may have been overwritten, so later samples get no names. */
void jit_add_news(struct image *image, const struct jit_news *news)
{
	struct jit *const jit = image->jit;
	jit_ranges added = { 0 }, first = { 0 };

	if (image->trouble == TROUBLE_TOO_BIG)
		return;
	image->trouble = news->trouble ? news->trouble : jit->cursor.kind ? TROUBLE_NONE : TROUBLE_GENERATED;
	for (size_t i = 0; i < news->ranges.count && image->trouble != TROUBLE_TOO_BIG; i++) {
		struct jit_range range = news->ranges.items[i];
		const struct jit_function *const function = &news->functions.items[range.function];
		const char *const name = news->names.items + function->name;

		if (bytes_used(image) > MAX_JIT_BYTES)
			image->trouble = TROUBLE_TOO_BIG;
		if (is_known(image, function, name))
			continue;
		range.function = add_function(image, function, name);
		vector_push(&added, range);
	}
	if (added.count) {
		vector_deinit(&jit->before);
		jit->before = jit->now;
		jit->now = (jit_ranges){ 0 };
		jit_ranges_overlay(&jit->before, &added, &jit->now);
		jit_ranges_overlay(&added, &jit->first, &first);
		vector_deinit(&jit->first);
		jit->first = first;
	}
	vector_deinit(&added);
}

bool jit_is_current(const struct jit *jit, uint64_t time_ns)
{
	return !jit->remaps_are_due && !jit->seeks_remaps && (!jit->now.count || jit->cursor.read_ns > time_ns);
}

static uint64_t offset_in(const struct image *image, const struct jit_range *range, uint64_t address)
{
	return image->table.symbols.items[range->function].start + address -
	       image->jit->functions.items[range->function].address;
}

size_t jit_locate(const struct image *image, uint64_t address, uint64_t first_ns, uint64_t last_ns,
                  struct jit_part parts[MAX_JIT_PARTS])
{
	const struct jit_range *const now = jit_ranges_find(&image->jit->now, address);
	const struct jit_range *const before = jit_ranges_find(&image->jit->before, address);

	parts[0] = (struct jit_part){ now ? offset_in(image, now, address) : address % JIT_FIRST_OFFSET, 1 };
	if (image->trouble == TROUBLE_TOO_BIG)
		parts[0].offset = 0;
	if (!now || !before || before->function == now->function || first_ns >= now->sure_ns || !parts[0].offset)
		return 1;

	const double length = (double)(last_ns - first_ns + 1);
	parts[0].share = (double)minus_or_zero(last_ns + 1, now->sure_ns) / length;
	parts[1] = (struct jit_part){ offset_in(image, before, address),
		                      MIN((double)minus_or_zero(now->from_ns, first_ns) / length, 1) };
	parts[2] = (struct jit_part){ 0, 1 - parts[0].share - parts[1].share };
	return MAX_JIT_PARTS;
}

uint64_t jit_named_offset(const struct image *image, uint64_t offset)
{
	const struct jit_range *const range =
		image->jit && offset && offset < JIT_FIRST_OFFSET ? jit_ranges_find(&image->jit->first, offset) : NULL;

	return range ? offset_in(image, range, offset) : offset;
}

bool jit_is_java(const struct jit *jit)
{
	return jit && text_starts_with(jit->runtime, "java");
}

char *jit_remedy(const struct jit *jit)
{
	static const struct {
		const char *runtime, *remedy;
	} remedies[] = {
		{ "node", "Start it with --perf-basic-prof" },
		{ "deno", "Start it with --v8-flags=--perf-basic-prof" },
		{ "chrom", "Start it with --no-sandbox --js-flags=--perf-basic-prof" },
		{ "python", "Start it with -X perf" },
		{ "dotnet", "Start it with DOTNET_PerfMapEnabled=1" },
		{ "ruby", "Start it with --yjit-perf" },
		{ "beam", "Start it with +JPperf true" },
		{ "php", "Start it with -d opcache.jit_debug=0x10" },
		{ "wasmtime", "Start it with --profile=perfmap" },
	};

	if (jit_is_java(jit))
		return easprintf("Run: jcmd %d Compiler.perfmap%s", jit->witness.pid, jit->cursor.kind ? " again" : "");
	if (jit->cursor.kind)
		return estrdup("Its runtime has not listed that code");
	for (size_t i = 0; i < ARRAY_SIZE(remedies); i++)
		if (text_starts_with(jit->runtime, remedies[i].runtime))
			return estrdup(remedies[i].remedy);
	return easprintf("Have its runtime write /tmp/perf-%d.map or a jitdump",
	                 jit->cursor.own_pid ? jit->cursor.own_pid : jit->witness.pid);
}
