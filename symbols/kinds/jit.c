#include "symbols/kinds/jit.h"

#include <fnmatch.h>
#include <sys/uio.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "symbols/demangle.h"
#include "symbols/dso/dso_ops.h"

/* The limits for one process. A rewritten map, or a jitdump, can name more than one map of the largest size does. */
#define MAX_NAME_BYTES (2 * MAX_JIT_FILE_BYTES)
#define MAX_FUNCTIONS (MAX_JIT_FILE_BYTES / 16)

/*
 * Java's map is valid only for the moment at which it was written. Nothing tells when an address is reused after that.
 */
#define JAVA_MAP_LIFE_NS (5 * SECOND)

static bool is_java(const struct jit *jit)
{
	return jit->has_jvm || text_starts_with(jit->runtime, "java");
}

/* Whether the function is already known at its address. Java writes all its functions again each time. */
static bool is_known(const struct dso *dso, const struct jit_function *function, const char *name)
{
	const struct jit *const jit = dso_data(dso);
	const struct jit_range *const range = jit_ranges_find(&jit->current, function->address);
	const struct jit_code *const known = range ? &jit->functions.items[range->function] : NULL;

	return known && range->start == function->address && range->end - range->start == function->size &&
	       known->address == function->address && known->dump_offset == function->dump_offset &&
	       strcmp(symtab_name(dso_symtab(dso), &dso_symtab(dso)->symbols.items[range->function]), name) == 0;
}

static uint64_t add_function(struct dso *dso, const struct jit_function *function, const char *name)
{
	struct jit *const jit = dso_data(dso);
	const struct symtab *const table = dso_symtab(dso);
	const struct symbol *const last = table->symbols.count ? &table->symbols.items[table->symbols.count - 1] : NULL;

	dso_add_symbol(dso, &(struct symbol_source){ .start = last ? last->start + last->size : JIT_FIRST_OFFSET,
	                                             .size = function->size,
	                                             .name = name,
	                                             .is_verbatim = true });
	vector_push(&jit->functions, (struct jit_code){ function->address, function->dump_offset });
	return jit->functions.count - 1;
}

/* Whether the map is a list of one moment, as jcmd writes it, and not a log that the runtime appends to. */
static bool is_one_shot_map(const struct jit *jit)
{
	return is_java(jit) && jit->cursor.kind == JIT_MAP && !jit->cursor.is_log;
}

/* Samples that had no name get the first name of their address, so that name must outlast its replacement. */
static void remember_first_names(struct jit *jit, const jit_ranges *displaced)
{
	jit_ranges first = { 0 };

	if (!displaced->count)
		return;
	jit_ranges_overlay(displaced, &jit->first, &first);
	vector_deinit(&jit->first);
	jit->first = first;
}

/* A function that a rewritten one-shot map lacks has gone. `listed` has the map's functions that were already known. */
static void replace_ranges(struct jit *jit, const struct jit_update *update, const jit_ranges *added,
                           const jit_ranges *listed)
{
	const bool drops_the_rest = update->is_rewritten && is_one_shot_map(jit);
	jit_ranges current = { 0 };

	if (!added->count && !drops_the_rest)
		return;
	jit->replaced.count = 0;
	if (!update->is_first)
		jit_ranges_intersect(&jit->current, added, &jit->replaced);
	remember_first_names(jit, drops_the_rest ? &jit->current : &jit->replaced);
	jit_ranges_overlay(drops_the_rest ? listed : &jit->current, added, &current);
	vector_deinit(&jit->current);
	jit->current = current;
}

static bool has_given_up(const struct dso *dso)
{
	return dso_error(dso) == DSO_ERROR_TOO_BIG || dso_error_is_of_parser(dso_error(dso));
}

/* After an update has been missed, the known code may have been overwritten, so later samples get no names. */
void jit_apply_update(struct dso *dso, const struct jit_update *update)
{
	struct jit *const jit = dso_data(dso);
	jit_ranges added = { 0 }, listed = { 0 };

	if (has_given_up(dso))
		return;
	dso_set_error(dso, update->error ? update->error : jit->cursor.kind ? DSO_ERROR_NONE : DSO_ERROR_GENERATED);
	for (size_t i = 0; i < update->ranges.count && dso_error(dso) != DSO_ERROR_TOO_BIG; i++) {
		struct jit_range range = update->ranges.items[i];
		const struct jit_function *const function = &update->functions.items[range.function];
		const char *const name = update->names.items + function->name;

		if (dso_symtab(dso)->names.count > MAX_NAME_BYTES - MAX_SYMBOL_NAME ||
		    jit->functions.count > MAX_FUNCTIONS)
			dso_set_error(dso, DSO_ERROR_TOO_BIG);
		if (is_known(dso, function, name)) {
			range.function = jit_ranges_find(&jit->current, function->address)->function;
			range.earliest_ns = range.latest_ns = 0;
			vector_push(&listed, range);
			continue;
		}
		range.function = add_function(dso, function, name);
		vector_push(&added, range);
	}
	replace_ranges(jit, update, &added, &listed);
	vector_deinit(&added);
	vector_deinit(&listed);
}

/* While a long map is being read for the first time, a later line may still replace any function. */
static bool has_names(const struct jit *jit)
{
	return jit->current.count && !jit->is_in_first_read;
}

bool jit_is_current(const struct dso *dso, uint64_t time_ns)
{
	const struct jit *const jit = dso_data(dso);

	return !jit->next_poll_finds_remaps && !jit->finds_remaps && (!has_names(jit) || jit->cursor.read_ns > time_ns);
}

static uint64_t offset_in(const struct dso *dso, const struct jit_range *range, uint64_t address)
{
	const struct jit *const jit = dso_data(dso);

	return dso_symtab(dso)->symbols.items[range->function].start + address -
	       jit->functions.items[range->function].address;
}

size_t jit_locate(const struct dso *dso, uint64_t address, uint64_t first_ns, uint64_t last_ns,
                  struct jit_part parts[MAX_JIT_PARTS])
{
	const struct jit *const jit = dso_data(dso);
	const struct jit_range *const current = has_names(jit) ? jit_ranges_find(&jit->current, address) : NULL;
	const struct jit_range *const replaced = jit_ranges_find(&jit->replaced, address);

	parts[0] = (struct jit_part){ current ? offset_in(dso, current, address) : address % JIT_FIRST_OFFSET, 1 };
	if (has_given_up(dso) ||
	    (is_one_shot_map(jit) && last_ns != NEVER && last_ns > jit->cursor.written_ns + JAVA_MAP_LIFE_NS) ||
	    (!current && jit_ranges_find(&jit->first, address)))
		parts[0].offset = 0;
	if (!current || !replaced || replaced->function == current->function || first_ns >= current->latest_ns ||
	    !parts[0].offset)
		return 1;

	const double length = (double)(last_ns - first_ns + 1);
	parts[0].share = (double)minus_or_zero(last_ns + 1, current->latest_ns) / length;
	parts[1] = (struct jit_part){ offset_in(dso, replaced, address),
		                      MIN((double)minus_or_zero(current->earliest_ns, first_ns) / length, 1) };
	parts[2] = (struct jit_part){ 0, 1 - parts[0].share - parts[1].share };
	return MAX_JIT_PARTS;
}

static uint64_t table_offset(const struct dso *dso, uint64_t offset)
{
	const struct jit *const jit = dso_data(dso);

	if (!offset || offset >= JIT_FIRST_OFFSET || jit->is_in_first_read)
		return offset;

	const struct jit_range *const first = jit_ranges_find(&jit->first, offset);
	const struct jit_range *const range = first ? first : jit_ranges_find(&jit->current, offset);
	return range ? offset_in(dso, range, offset) : offset;
}

struct poll_job {
	struct dso_job base;
	struct mapping_owner owner;
	char *dump_path;
	bool finds_remaps;
	struct jit_cursor cursor;
	struct jit_update update;
	remap_vector remaps;
};

static void run_poll(struct job *base)
{
	struct poll_job *const job = (struct poll_job *)base;

	jit_file_read(&job->cursor, &job->owner, job->dump_path, &job->update);
	if (job->finds_remaps)
		remaps_find(&job->owner, &job->remaps);
}

static void finish_poll(struct job *base)
{
	struct poll_job *const job = (struct poll_job *)base;
	struct dso *const dso = job->base.request.dso;
	struct jit *const jit = dso_data(dso);

	jit->cursor = job->cursor;
	jit->is_polling = jit->finds_remaps = false;
	jit->is_in_first_read = !jit->cursor.read_ns;
	jit_apply_update(dso, &job->update);
	if (job->update.ranges.count)
		dso_note_renaming(dso);
	vector_append(&jit->remaps, job->remaps.items, job->remaps.count);
	job->remaps.count = 0;
	loader_finish(&job->base);
	jit_poll(dso, NULL, &(address_space){ 0 }, jit->wanted_ns);
}

static void destroy_poll(struct job *base)
{
	struct poll_job *const job = (struct poll_job *)base;

	jit_update_deinit(&job->update);
	remaps_deinit(&job->remaps);
	free(job->dump_path);
	free(job);
}

static void search_mappings(struct jit *jit, const address_space *mappings)
{
	vector_for_each(mapping, mappings) {
		if (!jit->dump_path && fnmatch("jit-*.dump", dso_name(mapping->dso), 0) == 0)
			jit->dump_path = estrdup(dso_path(mapping->dso));
		jit->has_jvm |= strcmp(dso_name(mapping->dso), "libjvm.so") == 0;
	}
}

void jit_poll(struct dso *dso, const struct mapping_owner *owner, const address_space *mappings, uint64_t after_ns)
{
	static const struct job_type type = { run_poll, finish_poll, destroy_poll, JOB_URGENT };
	struct jit *const jit = dso_data(dso);
	const bool is_overdue = jit->wanted_ns > jit->cursor.read_ns; /* the last poll began too early */

	jit->owner = owner ? *owner : jit->owner;
	if (!jit->dump_path && !jit->is_polling && jit->cursor.read_ns < after_ns)
		search_mappings(jit, mappings);
	jit->wanted_ns = MAX(jit->wanted_ns, MIN(after_ns, now_ns()));
	if (jit->is_polling || (jit->cursor.read_ns >= jit->wanted_ns && !jit->next_poll_finds_remaps))
		return;

	struct poll_job *const job = emalloc(sizeof(*job));
	*job = (struct poll_job){ .base = dso_job_for(dso),
		                  .owner = jit->owner,
		                  .dump_path = estrdup(jit->dump_path ? jit->dump_path : ""),
		                  .finds_remaps = jit->next_poll_finds_remaps,
		                  .cursor = jit->cursor };
	job->base.request.requested_ns = is_overdue ? jit->cursor.read_ns : now_ns();
	jit->is_polling = true;
	jit->finds_remaps = jit->next_poll_finds_remaps;
	jit->next_poll_finds_remaps = false;
	loader_submit(&job->base, &type);
}

void jit_suspect_remaps(struct dso *dso)
{
	((struct jit *)dso_data(dso))->next_poll_finds_remaps = true;
}

remap_vector jit_take_remaps(struct dso *dso)
{
	struct jit *const jit = dso_data(dso);
	const remap_vector remaps = jit->remaps;

	jit->remaps = (remap_vector){ 0 };
	return remaps;
}

static uint64_t address_of(const struct dso *dso, uint64_t offset)
{
	const struct jit *const jit = dso_data(dso);
	const struct symtab *const table = dso_symtab(dso);
	const struct symbol *const symbol = symtab_find(table, offset);

	return symbol ? jit->functions.items[symbol - table->symbols.items].address + offset - symbol->start : offset;
}

static uint64_t offset_of(const struct dso *dso, uint64_t address)
{
	struct jit_part parts[MAX_JIT_PARTS];

	jit_locate(dso, address, NEVER, NEVER, parts);
	return parts[0].offset;
}

/* The `data` of a dso_file: what a worker needs to read the code of one function. */
struct jit_function_file {
	uint64_t dump_offset; /* in the jitdump; 0 to read the process */
	bool is_overwritten;  /* other code has taken its address */
	char dump_path[];
};

static const char *read_code(const struct dso_file *file, UNUSED const struct held_file *elf, uint64_t address,
                             uint8_t *bytes, size_t size)
{
	const struct jit_function_file *const function = file->data;
	const struct mapping_owner *const owner = &file->wanted.owner;
	const struct iovec to = { bytes, size }, from = { (void *)(uintptr_t)address, size };
	AUTO_HELD struct held_file *root = locate_root(owner);
	const struct located_file process = { .root = root, .access = file->located.access };
	AUTO_HELD struct held_file *dump =
		function->dump_offset ? locate_open_path(&process, function->dump_path) : NULL;

	if (dump && held_file_status(dump)->stat.st_ino == file->wanted.identity.inode &&
	    held_file_read(dump, bytes, size, function->dump_offset) == size)
		return NULL;
	if (function->is_overwritten)
		return "Other code has taken its place. A jitdump would have kept it.";
	if (process_vm_readv(owner->tid, &to, 1, &from, 1, 0) == (ssize_t)size ||
	    process_vm_readv(owner->pid, &to, 1, &from, 1, 0) == (ssize_t)size)
		return NULL;
	return errno == EPERM ? "This user may not read its process's memory. A jitdump would have the code."
	                      : "Its process has gone, or no longer has that code. A jitdump would have kept it.";
}

static void describe_file(const struct dso *dso, const struct sym_location *function, struct dso_file *file)
{
	if (!function)
		return;

	const struct jit *const jit = dso_data(dso);
	const size_t number = (size_t)(function->symbol - dso_symtab(dso)->symbols.items);
	const struct jit_range *const current = jit_ranges_find(&jit->current, jit->functions.items[number].address);
	const char *const dump_path = jit->dump_path ? jit->dump_path : "";
	struct jit_function_file *const data = file->data = ecalloc(1, sizeof(*data) + strlen(dump_path) + 1);

	data->dump_offset = jit->dump_path ? jit->functions.items[number].dump_offset : 0;
	data->is_overwritten =
		!current || current->function != number || current->end - current->start != function->symbol->size;
	memcpy(data->dump_path, dump_path, strlen(dump_path) + 1);
	file->wanted.owner = jit->owner;
	file->wanted.identity.inode = jit->cursor.inode;
	file->located.access = jit->cursor.access;
	file->read_code = read_code;
}

/* Returns how to make this runtime name its code, to free. */
static char *remedy_for(const struct jit *jit)
{
	static const struct {
		const char *runtime, *remedy;
	} remedies[] = {
		{ "node", "Start the program with --perf-basic-prof" },
		{ "deno", "Start the program with --v8-flags=--perf-basic-prof" },
		{ "chrom", "Start the program with --no-sandbox --js-flags=--perf-basic-prof" },
		{ "python", "Start the program with -X perf" },
		{ "dotnet", "Start the program with DOTNET_PerfMapEnabled=1" },
		{ "ruby", "Start the program with --yjit-perf" },
		{ "beam", "Start the program with +JPperf true" },
		{ "php", "Start the program with -d opcache.jit_debug=0x10" },
		{ "wasmtime", "Start the program with --profile=perfmap" },
	};

	if (is_java(jit))
		return easprintf("Run: jcmd %d Compiler.perfmap%s", jit->owner.pid,
		                 jit->cursor.kind ? " again. Its names hold for five seconds" : "");
	if (jit->cursor.kind)
		return estrdup("The runtime has not listed some code");
	for (size_t i = 0; i < ARRAY_SIZE(remedies); i++)
		if (text_starts_with(jit->runtime, remedies[i].runtime))
			return estrdup(remedies[i].remedy);
	return easprintf("Have the runtime write /tmp/perf-%d.map or a jitdump",
	                 jit->cursor.namespace_pid ? jit->cursor.namespace_pid : jit->owner.pid);
}

static char *explain(const struct dso *dso)
{
	const struct jit *const jit = dso_data(dso);
	const enum dso_error error = dso_error(dso);
	AUTO_FREE char *remedy = remedy_for(jit);

	if (error == DSO_ERROR_DENIED || dso_error_is_transient(error) || dso_error_is_of_parser(error))
		return NULL;
	if (error == DSO_ERROR_TOO_BIG || error == DSO_ERROR_DAMAGED)
		return easprintf("[jit] of %s is generated code whose list of names is %s.", jit->runtime,
		                 error == DSO_ERROR_DAMAGED ? "damaged" : "larger than the limit of 256 MiB");
	return easprintf("[jit] of %s %s %s.", jit->runtime,
	                 dso_error_explain(error == DSO_ERROR_FOREIGN ? error : DSO_ERROR_GENERATED), remedy);
}

static void destroy(void *data)
{
	struct jit *const jit = data;

	remaps_deinit(&jit->remaps);
	vector_deinit(&jit->functions);
	vector_deinit(&jit->current);
	vector_deinit(&jit->replaced);
	vector_deinit(&jit->first);
	free(jit->dump_path);
	free(jit);
}

/* A function that is compiled again stays one row, as its id is its name. */
static const struct dso_ops ops = { .describe_file = describe_file,
	                            .table_offset = table_offset,
	                            .address_of = address_of,
	                            .offset_of = offset_of,
	                            .explain = explain,
	                            .destroy = destroy,
	                            .ids_are_names = true,
	                            .is_growing = true };

struct dso *jit_create(struct dso_pool *pool, const char *runtime, uint64_t process_start_ns)
{
	struct jit *const jit = emalloc(sizeof(*jit));

	*jit = (struct jit){ .cursor.process_start_ns = process_start_ns, .next_poll_finds_remaps = true };
	text_copy(jit->runtime, sizeof(jit->runtime), runtime);
	if (!dso_pool_loader(pool)->origin.is_own_command)
		jit->cursor.access = access_of_nobody();
	return dso_create(
		pool,
		&(struct dso_config){
			.kind = DSO_JIT, .ops = &ops, .data = jit, .path = "[jit]", .error = DSO_ERROR_GENERATED });
}

struct jit *jit_of(const struct dso *dso)
{
	return dso_ops(dso) == &ops ? dso_data(dso) : NULL;
}

bool jit_is_java(const struct dso *dso)
{
	return jit_of(dso) && is_java(jit_of(dso));
}
