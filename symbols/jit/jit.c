#include "symbols/jit/jit.h"

#include "src/base/clock.h"
#include "src/base/text.h"

/* Of one process. A map that is written anew, or a jitdump, can name more than a map at its limit has room for. */
#define MAX_NAME_BYTES (2 * MAX_JIT_FILE_BYTES)
#define MAX_FUNCTIONS (MAX_JIT_FILE_BYTES / 16)

/* Java's map is of the moment at which it was asked for. Nothing tells when other code takes an address after that. */
#define JAVA_MAP_LIFE_NS (5 * SECOND)

struct dso *jit_create(const struct mapping_owner *owner, const char *runtime, uint64_t born_ns)
{
	struct dso *const dso = dso_create(DSO_JIT, "[jit]");

	dso->dso_error = DSO_ERROR_GENERATED;
	dso->jit = ecalloc(1, sizeof(*dso->jit));
	*dso->jit = (struct jit){ .owner = *owner, .cursor.born_ns = born_ns, .remaps_are_due = true };
	text_copy(dso->jit->runtime, sizeof(dso->jit->runtime), runtime);
	return dso;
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
static bool is_known(const struct dso *dso, const struct jit_function *function, const char *name)
{
	const struct jit_range *const range = jit_ranges_find(&dso->jit->now, function->address);
	const struct jit_code *const known = range ? &dso->jit->functions.items[range->function] : NULL;

	return known && range->start == function->address && range->end - range->start == function->size &&
	       known->address == function->address && known->dump_offset == function->dump_offset &&
	       strcmp(symtab_name(&dso->table, &dso->table.symbols.items[range->function]), name) == 0;
}

static uint64_t add_function(struct dso *dso, const struct jit_function *function, const char *name)
{
	struct symtab *const table = &dso->table;
	const struct symbol *const last = table->symbols.count ? &table->symbols.items[table->symbols.count - 1] : NULL;

	symtab_add(table, &(struct symbol_source){ .start = last ? last->start + last->size : JIT_FIRST_OFFSET,
	                                           .size = function->size,
	                                           .name = name,
	                                           .is_verbatim = true });
	vector_push(&dso->jit->functions, (struct jit_code){ function->address, function->dump_offset });
	return dso->jit->functions.count - 1;
}

static bool is_of_one_moment(const struct jit *jit)
{
	return jit_is_java(jit) && jit->cursor.kind == JIT_MAP && !jit->cursor.is_log;
}

/* The addresses keep their first names, for the samples that had none. */
static void keep_first(struct jit *jit, const jit_ranges *displaced)
{
	jit_ranges first = { 0 };

	if (!displaced->count)
		return;
	jit_ranges_overlay(displaced, &jit->first, &first);
	vector_deinit(&jit->first);
	jit->first = first;
}

/* What a new list of one moment lacks has gone. `listed` has the rest of it, which was known. */
static void replace_ranges(struct jit *jit, const struct jit_news *news, const jit_ranges *added,
                           const jit_ranges *listed)
{
	const bool drops_the_rest = news->is_rewritten && is_of_one_moment(jit);
	jit_ranges now = { 0 };

	if (!added->count && !drops_the_rest)
		return;
	jit->before.count = 0;
	if (!news->is_first)
		jit_ranges_intersect(&jit->now, added, &jit->before);
	keep_first(jit, drops_the_rest ? &jit->now : &jit->before);
	jit_ranges_overlay(drops_the_rest ? listed : &jit->now, added, &now);
	vector_deinit(&jit->now);
	jit->now = now;
}

/* Once news are missed, what is known may have been overwritten, so later samples get no names. */
void jit_add_news(struct dso *dso, const struct jit_news *news)
{
	struct jit *const jit = dso->jit;
	jit_ranges added = { 0 }, listed = { 0 };

	if (dso->dso_error == DSO_ERROR_TOO_BIG)
		return;
	dso->dso_error = news->dso_error ? news->dso_error : jit->cursor.kind ? DSO_ERROR_NONE : DSO_ERROR_GENERATED;
	for (size_t i = 0; i < news->ranges.count && dso->dso_error != DSO_ERROR_TOO_BIG; i++) {
		struct jit_range range = news->ranges.items[i];
		const struct jit_function *const function = &news->functions.items[range.function];
		const char *const name = news->names.items + function->name;

		if (dso->table.names.count > MAX_NAME_BYTES - MAX_SYMBOL_NAME || jit->functions.count > MAX_FUNCTIONS)
			dso->dso_error = DSO_ERROR_TOO_BIG;
		if (is_known(dso, function, name)) {
			range.function = jit_ranges_find(&jit->now, function->address)->function;
			range.from_ns = range.sure_ns = 0;
			vector_push(&listed, range);
			continue;
		}
		range.function = add_function(dso, function, name);
		vector_push(&added, range);
	}
	replace_ranges(jit, news, &added, &listed);
	vector_deinit(&added);
	vector_deinit(&listed);
}

/* While a first look at a long map goes on, a later line may still take any address. */
static bool has_names(const struct jit *jit)
{
	return jit->now.count && !jit->is_reading_first;
}

bool jit_is_current(const struct jit *jit, uint64_t time_ns)
{
	return !jit->remaps_are_due && !jit->seeks_remaps && (!has_names(jit) || jit->cursor.read_ns > time_ns);
}

static uint64_t offset_in(const struct dso *dso, const struct jit_range *range, uint64_t address)
{
	return dso->table.symbols.items[range->function].start + address -
	       dso->jit->functions.items[range->function].address;
}

size_t jit_locate(const struct dso *dso, uint64_t address, uint64_t first_ns, uint64_t last_ns,
                  struct jit_part parts[MAX_JIT_PARTS])
{
	const struct jit_range *const now = has_names(dso->jit) ? jit_ranges_find(&dso->jit->now, address) : NULL;
	const struct jit_range *const before = jit_ranges_find(&dso->jit->before, address);

	parts[0] = (struct jit_part){ now ? offset_in(dso, now, address) : address % JIT_FIRST_OFFSET, 1 };
	if (dso->dso_error == DSO_ERROR_TOO_BIG ||
	    (is_of_one_moment(dso->jit) && last_ns != NEVER &&
	     last_ns > dso->jit->cursor.written_ns + JAVA_MAP_LIFE_NS) ||
	    (!now && jit_ranges_find(&dso->jit->first, address)))
		parts[0].offset = 0;
	if (!now || !before || before->function == now->function || first_ns >= now->sure_ns || !parts[0].offset)
		return 1;

	const double length = (double)(last_ns - first_ns + 1);
	parts[0].share = (double)minus_or_zero(last_ns + 1, now->sure_ns) / length;
	parts[1] = (struct jit_part){ offset_in(dso, before, address),
		                      MIN((double)minus_or_zero(now->from_ns, first_ns) / length, 1) };
	parts[2] = (struct jit_part){ 0, 1 - parts[0].share - parts[1].share };
	return MAX_JIT_PARTS;
}

uint64_t jit_named_offset(const struct dso *dso, uint64_t offset)
{
	if (!dso->jit || !offset || offset >= JIT_FIRST_OFFSET || dso->jit->is_reading_first)
		return offset;

	const struct jit_range *const first = jit_ranges_find(&dso->jit->first, offset);
	const struct jit_range *const range = first ? first : jit_ranges_find(&dso->jit->now, offset);
	return range ? offset_in(dso, range, offset) : offset;
}

bool jit_is_java(const struct jit *jit)
{
	return jit && (jit->has_jvm || text_starts_with(jit->runtime, "java"));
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
		return easprintf("Run: jcmd %d Compiler.perfmap%s", jit->owner.pid,
		                 jit->cursor.kind ? " again. Its names hold for five seconds" : "");
	if (jit->cursor.kind)
		return estrdup("Its runtime has not listed that code");
	for (size_t i = 0; i < ARRAY_SIZE(remedies); i++)
		if (text_starts_with(jit->runtime, remedies[i].runtime))
			return estrdup(remedies[i].remedy);
	return easprintf("Have its runtime write /tmp/perf-%d.map or a jitdump",
	                 jit->cursor.own_pid ? jit->cursor.own_pid : jit->owner.pid);
}
