#include "src/runtimes/code_table.h"

#include "src/base/clock.h"
#include "symbols/annotate/source.h"
#include "symbols/dso/loader.h"

/* Code that is still sampled is described again within one period, and its samples may wait in a ring or be parked. */
#define CODE_LIFE_NS (3 * (UINT64_C(1) << DESCRIPTION_PERIOD_SHIFT))
#define MAX_BYTES (32 * MIB)

struct known_code {
	uint64_t id;
	uint64_t described_ns;
	uint32_t instance;
	struct dso *dso; /* NULL until a sample needs the function */
	uint64_t start;
	struct code_info info;
};

void code_table_init(struct code_table *table, const struct interpreters *interpreters, struct dso_pool *pool)
{
	*table = (struct code_table){ .interpreters = interpreters, .pool = pool };
	map_init(&table->codes, sizeof(uint64_t), sizeof(struct known_code));
}

void code_table_deinit(struct code_table *table)
{
	map_for_each(struct known_code, code, &table->codes)
		code_info_deinit(&code->info);
	map_deinit(&table->codes);
	vector_deinit(&table->dsos);
	vector_deinit(&table->unqualified);
}

static size_t bytes_of(const struct known_code *code)
{
	return 2 * sizeof(*code) + code->info.lines.capacity * sizeof(struct line_range) +
	       (code->info.name ? strlen(code->info.name) + strlen(code->info.file) : 0);
}

/* Reads one source file for all the new codes in it. */
struct qualify_job {
	struct job job;
	struct code_table *table; /* only `finish` may use this */
	const struct runtime_ops *ops;
	struct source_owner owner;
	struct search_paths search;
	VECTOR(uint64_t) ids;
	VECTOR(struct code_info) codes;
};

static void run_qualify(struct job *base)
{
	struct qualify_job *const job = (struct qualify_job *)base;
	AUTO_HELD struct held_file *root =
		locate_root(&(struct mapping_owner){ .pid = job->owner.pid, .tid = job->owner.pid });
	const struct located_file file = { .root = root, .access = job->owner.access };
	size_t size;
	uint64_t written_ns;
	AUTO_FREE char *source = source_read(job->codes.items->file, &(struct source_search){ &job->search, &file, 0 },
	                                     &size, &written_ns);

	if (source)
		job->ops->qualify(source, size, job->codes.items, job->codes.count);
}

static void finish_qualify(struct job *base)
{
	struct qualify_job *const job = (struct qualify_job *)base;

	for (size_t i = 0; i < job->ids.count; i++) {
		struct known_code *const code = map_find(&job->table->codes, &job->ids.items[i]);

		if (code && code->info.needs_source) {
			free(code->info.name);
			code->info.name = estrdup(job->codes.items[i].name);
			code->info.needs_source = false;
		}
	}
}

static void destroy_qualify(struct job *base)
{
	struct qualify_job *const job = (struct qualify_job *)base;

	vector_for_each(code, &job->codes)
		code_info_deinit(code);
	vector_deinit(&job->codes);
	vector_deinit(&job->ids);
	free(job);
}

/* Starts a job for the first unqualified code, and for those in the same file. */
static void start_qualify(struct code_table *table)
{
	static const struct job_type type = { run_qualify, finish_qualify, destroy_qualify, JOB_URGENT };
	const struct known_code *const first = map_find(&table->codes, table->unqualified.items);
	const struct interpreter *const interpreter = interpreters_of_number(table->interpreters, first->instance);
	const struct loader *const loader = dso_pool_loader(table->pool);
	struct qualify_job *const job = emalloc(sizeof(*job));
	size_t kept = 0;

	*job = (struct qualify_job){ .job.type = &type,
		                     .table = table,
		                     .ops = interpreter->runtime->ops,
		                     .owner = interpreter->owner,
		                     .search = loader->search->paths };
	vector_for_each(id, &table->unqualified) {
		const struct known_code *const code = map_find(&table->codes, id);

		if (code->instance != first->instance || strcmp(code->info.file, first->info.file) != 0) {
			table->unqualified.items[kept++] = *id;
			continue;
		}
		vector_push(&job->ids, *id);
		vector_push(&job->codes, (struct code_info){ .name = estrdup(code->info.name),
		                                             .file = estrdup(code->info.file),
		                                             .first_line = code->info.first_line,
		                                             .needs_source = true });
	}
	table->unqualified.count = kept;
	workers_submit(loader->workers, &job->job);
}

static void add_code(struct code_table *table, const struct code_record *record, struct cursor description)
{
	const struct interpreter *const interpreter = interpreters_of_number(table->interpreters, record->instance);
	struct known_code *const known = map_find(&table->codes, &record->id);
	struct known_code code = { record->id, table->time_ns, record->instance, NULL, 0, { 0 } };

	if (known)
		known->described_ns = table->time_ns;
	if (known || !interpreter || !record->id || table->bytes > MAX_BYTES)
		return;
	if (!interpreter->runtime->ops->decode(description, &code.info)) {
		code_info_deinit(&code.info);
		return;
	}
	*(struct known_code *)map_insert(&table->codes, &code.id, NULL) = code;
	table->bytes += bytes_of(&code);
	if (code.info.needs_source)
		vector_push(&table->unqualified, code.id);
}

void code_table_add(struct code_table *table, struct cursor records)
{
	table->time_ns = now_ns();
	while (records.left) {
		struct code_record record;

		cursor_read(&records, &record, sizeof(record));

		const struct cursor description = cursor_split(&records, record.header.size - sizeof(record));
		if (!records.failed)
			add_code(table, &record, description);
	}
	while (table->unqualified.count)
		start_qualify(table);
}

static struct dso *dso_for(struct code_table *table, const struct interpreter *interpreter)
{
	struct owned_dso *found = NULL;

	vector_for_each(owned, &table->dsos)
		if (owned->owner_id == interpreter->owner_id && owned->runtime == interpreter->runtime)
			found = owned;
	if (!found) {
		vector_push(&table->dsos, (struct owned_dso){ interpreter->owner_id, interpreter->runtime, NULL, 0 });
		found = &table->dsos.items[table->dsos.count - 1];
	}
	if (found->dso && interpreted_is_full(found->dso)) {
		interpreted_close(found->dso);
		found->dso = NULL;
	}
	if (!found->dso)
		found->dso = interpreted_create(table->pool, interpreter->runtime->dso_name);
	found->used_ns = table->time_ns;
	interpreted_set_owner(found->dso, &interpreter->owner);
	return found->dso;
}

struct dso_offset code_table_label(struct code_table *table, const struct interpreter *interpreter, const char *label)
{
	struct dso *const dso = dso_for(table, interpreter);

	return (struct dso_offset){ dso,
		                    label ? interpreted_add(dso, &(struct source_function){ label, NULL, 1, 1 }) : 0 };
}

/* While the source is being read, the code has its bare name, which it must not keep. */
static struct dso_offset function_of(struct code_table *table, const struct interpreter *interpreter,
                                     struct known_code *code)
{
	struct code_info *const info = &code->info;

	if (code->dso)
		return (struct dso_offset){ code->dso, code->start };

	struct dso *const dso = dso_for(table, interpreter);
	const uint64_t start =
		interpreted_add(dso, &(struct source_function){ info->name, *info->file ? info->file : NULL,
	                                                        info->first_line, info->last_line });
	if (!info->needs_source) {
		code->dso = dso;
		code->start = start;
	}
	return (struct dso_offset){ dso, start };
}

/* Returns 0 if the line is not known. */
static uint32_t line_at(const struct code_info *info, int32_t position)
{
	const uint32_t at = (uint32_t)position;
	const size_t index = vector_upper_bound(&info->lines, end, at);

	if (info->positions_are_lines)
		return at >= info->first_line && at <= info->last_line ? at : 0;
	return position < 0 ? info->first_line : index < info->lines.count ? info->lines.items[index].line : 0;
}

enum code_lookup code_table_find(struct code_table *table, const struct interpreter *interpreter,
                                 const struct runtime_frame *frame, bool may_wait, struct dso_offset *found)
{
	struct known_code *const code = map_find(&table->codes, &frame->code);

	if (!code) {
		*found = code_table_label(table, interpreter, NULL);
		return LOOKUP_FOUND;
	}
	if (code->info.is_hidden)
		return LOOKUP_HIDDEN;
	if (code->info.needs_source && may_wait)
		return LOOKUP_PENDING;

	const uint32_t line = line_at(&code->info, frame->position);
	*found = function_of(table, interpreter, code);
	found->offset += line ? line - code->info.first_line + 1 : 0;
	return LOOKUP_FOUND;
}

void code_table_sweep(struct code_table *table)
{
	size_t kept = 0;

	table->time_ns = now_ns();
	table->bytes = 0;
	for (size_t i = table->codes.count; i--;) {
		struct known_code *const code = map_at(&table->codes, i);

		if (table->time_ns - code->described_ns > CODE_LIFE_NS) {
			code_info_deinit(&code->info);
			map_remove(&table->codes, &(uint64_t){ code->id });
			continue;
		}
		table->bytes += bytes_of(code);
		if (code->dso && !interpreted_is_full(code->dso))
			dso_mark_whole(code->dso);
		else
			code->dso = NULL;
	}
	vector_for_each(owned, &table->dsos) {
		map_for_each(const struct known_interpreter, known, &table->interpreters->all) {
			if (known->interpreter.owner_id == owned->owner_id &&
			    known->interpreter.runtime == owned->runtime) {
				owned->used_ns = table->time_ns;
				interpreted_set_owner(owned->dso, &known->interpreter.owner);
			}
		}
		if (table->time_ns - owned->used_ns > CODE_LIFE_NS) {
			interpreted_close(owned->dso);
			continue;
		}
		dso_mark_whole(owned->dso);
		table->dsos.items[kept++] = *owned;
	}
	table->dsos.count = kept;
}
