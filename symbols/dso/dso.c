#include "symbols/dso/dso.h"

#include "src/base/clock.h"
#include "src/base/hash.h"
#include "src/base/text.h"
#include "symbols/demangle.h"
#include "symbols/dso/dso_ops.h"

struct symbols {
	struct symtab table;
	struct demangle_cache demangled;
};

/* Most DSOs are mapped and never sampled. They share this, and nothing writes to it. */
static struct symbols no_symbols;

struct dso {
	struct dso *canonical; /* itself, unless another has the same code */
	const struct dso_ops *ops;
	void *data;
	enum dso_kind kind;
	enum dso_state state;
	enum dso_error error;
	uint8_t note;
	bool is_c_runtime;
	bool is_cached; /* dso_resolve_cached has given out ids since they last changed */
	bool is_marked;
	bool was_sampled; /* since the last sweep */
	uint64_t id;
	bool *marked_symbols; /* a flag for each symbol during the sweep that prunes the DSO; else NULL */
	struct symbols *symbols;
	struct sections *sections; /* NULL until one is needed */

	struct dso_pool *pool;
	char *path;
	const char *name;
	struct wanted_file wanted;
	struct dso_use use;     /* until it has a file */
	struct open_file *file; /* NULL unless a file has been found */
	uint64_t requested_ns;
	uint64_t sampled_ns; /* the time of the last sweep that found `was_sampled` set */
	bool is_pruned;
	bool is_history; /* at the last sweep, nothing could get new samples in it */
};

struct dso_pool {
	struct loader loader;
	struct open_files files;
	VECTOR(struct dso *) all;
	uint64_t renamings;
	size_t history_bytes;
};

static bool is_c_runtime(const char *name)
{
	static const char *const prefixes[] = { "libc.so", "libc-2.", "libc.musl",    "libpthread", "ld-linux",
		                                "ld-2.",   "ld-musl", "libstdc++.so", "libc++.so",  "[vdso]" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return false;
}

struct dso *dso_create(struct dso_pool *pool, const struct dso_config *config)
{
	static const struct dso_ops no_ops;
	struct dso *const dso = emalloc(sizeof(*dso));

	*dso = (struct dso){ .canonical = dso,
		             .ops = config->ops ? config->ops : &no_ops,
		             .data = config->data,
		             .kind = config->kind,
		             .error = config->error,
		             .symbols = &no_symbols,
		             .pool = pool,
		             .path = estrdup(config->path),
		             .wanted = { .identity = config->identity, .origin = pool->loader.origin } };
	dso->state = dso->ops->load ? DSO_UNLOADED : DSO_LOADED;
	dso->name = basename(dso->path);
	dso->is_c_runtime = is_c_runtime(dso->name);
	dso->id = hash_string(0, dso->name);
	vector_push(&pool->all, dso);
	return dso;
}

static struct sections *sections_of(struct dso *dso)
{
	return dso->sections ? dso->sections : (dso->sections = ecalloc(1, sizeof(*dso->sections)));
}

static struct symbols *own_symbols(struct dso *dso)
{
	return dso->symbols != &no_symbols ? dso->symbols : (dso->symbols = ecalloc(1, sizeof(*dso->symbols)));
}

static void drop_symbols(struct dso *dso)
{
	if (dso->symbols == &no_symbols)
		return;
	demangle_cache_clear(&dso->symbols->demangled);
	symtab_deinit(&dso->symbols->table);
	free(dso->symbols);
	dso->symbols = &no_symbols;
}

static void destroy(struct dso *dso)
{
	if (dso->ops->destroy)
		dso->ops->destroy(dso->data);
	drop_symbols(dso);
	if (dso->sections)
		sections_drop(dso->sections);
	if (dso->file)
		located_file_close(&dso->file->located);
	free(dso->sections);
	free(dso->file);
	free(dso->marked_symbols);
	free(dso->path);
	free(dso);
}

struct dso *dso_canonical(struct dso *dso)
{
	return dso->canonical;
}

const struct dso_ops *dso_ops(const struct dso *dso)
{
	return dso->ops;
}

void *dso_data(const struct dso *dso)
{
	return dso->data;
}

enum dso_kind dso_kind(const struct dso *dso)
{
	return dso->kind;
}

enum dso_state dso_state(const struct dso *dso)
{
	return dso->state;
}

enum dso_error dso_error(const struct dso *dso)
{
	return dso->error;
}

uint64_t dso_id(const struct dso *dso)
{
	return dso->id;
}

const char *dso_path(const struct dso *dso)
{
	return dso->path;
}

const char *dso_name(const struct dso *dso)
{
	return dso->name;
}

const struct symtab *dso_symtab(const struct dso *dso)
{
	return &dso->symbols->table;
}

const struct cfi *dso_cfi(const struct dso *dso)
{
	return dso->sections ? dso->sections->cfi : NULL;
}

const struct symtab *dso_variables(const struct dso *dso)
{
	static const struct symtab none;

	return dso->sections ? &dso->sections->variables : &none;
}

const struct located_file *dso_located(const struct dso *dso)
{
	static const struct located_file none;

	return dso->file ? &dso->file->located : &none;
}

const struct wanted_file *dso_wanted(const struct dso *dso)
{
	return &dso->wanted;
}

uint64_t dso_requested_ns(const struct dso *dso)
{
	return dso->requested_ns;
}

struct build_id dso_build_id(const struct dso *dso)
{
	return dso_located(dso)->build_id.size ? dso_located(dso)->build_id : dso->wanted.identity.build_id;
}

bool dso_is_c_runtime(const struct dso *dso)
{
	return dso->is_c_runtime;
}

uint8_t dso_note(const struct dso *dso)
{
	return dso->note;
}

void dso_set_note(struct dso *dso, uint8_t note)
{
	dso->note = note;
}

bool dso_is_growing(const struct dso *dso)
{
	return dso->ops->is_growing;
}

struct dso_job dso_job_for(struct dso *dso)
{
	return (struct dso_job){ .loader = &dso->pool->loader, .request = { dso, dso->requested_ns } };
}

struct dso_file *dso_copy_file(const struct dso *dso, const struct sym_location *function)
{
	struct dso_file *const file = emalloc(sizeof(*file));

	*file = (struct dso_file){ .kind = dso->kind,
		                   .is_saved = dso->ops->is_saved,
		                   .path = estrdup(dso->path),
		                   .search = shared_search_dup(dso->pool->loader.search),
		                   .wanted = dso->wanted,
		                   .located = *dso_located(dso),
		                   .missing = MISSING_SINCE_RUN };
	file->wanted.path = file->path;
	file->wanted.symfs = file->search->paths.symfs;
	held_file_dup(file->located.file);
	held_file_dup(file->located.root);
	if (dso->ops->describe_file)
		dso->ops->describe_file(dso, function, file);
	return file;
}

void dso_note_renaming(struct dso *dso)
{
	dso->pool->renamings += dso->is_cached;
	dso->is_cached = false;
}

void dso_load(struct dso *dso, const struct mapping_owner *owner, uint64_t mapped_ns)
{
	if (dso->state == DSO_UNLOADED)
		dso->wanted.mapped_ns = mapped_ns;
	dso->wanted.owner = *owner;
	dso->state = DSO_LOADING;
	dso->requested_ns = now_ns();
	dso_note_renaming(dso);
	dso->ops->load(dso);
}

void dso_set_symbols(struct dso *dso, struct symtab *table, enum dso_error error)
{
	drop_symbols(dso);
	if (table && (table->symbols.items || table->segments.items || table->names.items)) {
		own_symbols(dso)->table = *table;
		*table = (struct symtab){ 0 };
		symtab_build_index(&dso->symbols->table);
	}
	dso->state = DSO_LOADED;
	dso->error = error;
	dso_note_renaming(dso);
}

void dso_add_symbol(struct dso *dso, const struct symbol_source *symbol)
{
	symtab_add(&own_symbols(dso)->table, symbol);
}

void dso_set_error(struct dso *dso, enum dso_error error)
{
	dso->error = error;
}

/* The vdso's file is a copy in memory, and there is no other, so it is never closed. */
void dso_set_file(struct dso *dso, struct located_file *file)
{
	if (!dso->file && !file->file && !file->stamp && !file->build_id.size && dso->error)
		return;
	if (!dso->file)
		dso->file = ecalloc(1, sizeof(*dso->file));
	open_file_set(dso->file, file, dso->canonical == dso && file->file);
	open_file_note_use(dso->file, dso->use);
	if (dso->file->located.file && dso->kind != DSO_VDSO)
		open_files_add(&dso->pool->files, dso->file, dso_job_for(dso));
}

void dso_set_id(struct dso *dso, uint64_t id)
{
	dso->id = id;
	dso_note_renaming(dso);
}

void dso_set_canonical(struct dso *dso, struct dso *canonical)
{
	dso->canonical = canonical;
}

void dso_set_kind(struct dso *dso, enum dso_kind kind, const char *name)
{
	dso->kind = kind;
	dso->name = name;
	dso_set_id(dso, hash_string(0, name));
}

bool dso_note_use(struct dso *dso, struct dso_use use)
{
	dso->canonical->was_sampled = true;
	if (dso->canonical->file)
		open_file_note_use(dso->canonical->file, use);
	else
		dso->canonical->use = use;
	return dso->state == DSO_LOADED && (!dso->error || dso->error == DSO_ERROR_STRIPPED);
}

static uint64_t table_offset(const struct dso *dso, uint64_t offset)
{
	return dso->ops->table_offset ? dso->ops->table_offset(dso, offset) : offset;
}

struct sym_location dso_resolve(const struct dso *dso, uint64_t offset)
{
	struct sym_location sym = { .dso_id = dso->id, .offset = table_offset(dso, offset) };

	sym.symbol = symtab_find(&dso->symbols->table, sym.offset);
	if (!sym.symbol) {
		sym.symbol_id = dso->state == DSO_LOADED ? SYMBOL_UNKNOWN : SYMBOL_LOADING;
		return sym;
	}

	if (dso->kind == DSO_INTERPRETED) {
		sym.file = symtab_module(&dso->symbols->table, sym.symbol);
		sym.symbol_id = hash_string(hash_string(source_line_at(sym.symbol->start), sym.file ? sym.file : ""),
		                            sym_is_named(&sym) ? symtab_name(&dso->symbols->table, sym.symbol) : "");
		return sym;
	}

	/* Modules reuse each other's addresses, so their symbols' ids are hashes of the names. */
	sym.module = dso_is_kernel(dso) ? symtab_module(&dso->symbols->table, sym.symbol) : NULL;
	sym.symbol_id = sym.module || dso->ops->ids_are_names
	                        ? hash_string(0, symtab_name(&dso->symbols->table, sym.symbol))
	                        : sym.symbol->start + FIRST_SYMBOL;
	if (sym.module)
		sym.dso_id = hash_string(1, sym.module);
	return sym;
}

/* In a growing DSO, an offset that has a symbol keeps it, so only an unresolved offset can be renamed. */
struct sym_location dso_resolve_cached(struct dso *dso, uint64_t offset)
{
	const struct sym_location sym = dso_resolve(dso->canonical, offset);

	dso->canonical->is_cached |= !dso->ops->is_growing || !sym.symbol;
	return sym;
}

void dso_prefetch(const struct dso *dso, uint64_t offset, enum prefetch_stage stage)
{
	symtab_prefetch(&dso->canonical->symbols->table, offset, stage);
}

uint64_t dso_function_offset(const struct dso *dso, uint64_t offset)
{
	return symtab_function_offset(&dso->symbols->table, table_offset(dso, offset));
}

uint64_t dso_address_of(const struct dso *dso, uint64_t offset)
{
	if (dso->ops->address_of)
		return dso->ops->address_of(dso, offset);
	symtab_to_address(&dso->symbols->table, &offset);
	return offset;
}

uint64_t dso_offset_of(const struct dso *dso, uint64_t address)
{
	if (dso->ops->offset_of)
		return dso->ops->offset_of(dso, address);
	return symtab_to_offset(&dso->symbols->table, &address) ? address : UINT64_MAX;
}

const char *dso_symbol_name(struct dso *dso, const struct symbol *symbol)
{
	return demangle_cache_get(&dso->symbols->demangled, symbol->start, symtab_name(&dso->symbols->table, symbol));
}

bool dso_may_have_code(const struct dso *dso, const struct sym_location *sym)
{
	return sym->symbol && !(dso->ops->lacks_code && dso->ops->lacks_code(dso));
}

bool dso_prepare(struct dso *dso, enum section which)
{
	if (!dso->symbols->table.segments.count && !dso->sections)
		return true;
	if (sections_of(dso)->states[which] == SECTION_UNREAD && dso->symbols->table.segments.count)
		sections_load(dso->sections, which, 0, dso_job_for(dso), dso_copy_file(dso, NULL));
	return dso->sections->states[which] != SECTION_LOADING;
}

enum code_read dso_read_code(void *code, uint64_t offset, uint8_t *bytes)
{
	struct dso *const dso = code;

	if (!dso->sections && dso->error && dso->kind == DSO_FILE && !dso_located(dso)->stamp)
		return CODE_ABSENT;
	if (!sections_have_page(sections_of(dso), offset) &&
	    symtab_to_address(&dso->symbols->table, &(uint64_t){ offset }))
		sections_load(dso->sections, SECTION_CODE, offset, dso_job_for(dso), dso_copy_file(dso, NULL));
	return sections_read_code(dso->sections, offset, bytes);
}

struct dso *dso_mark(struct dso *dso, uint64_t offset)
{
	struct dso *const canonical = dso->canonical;
	const struct symbol *const symbol =
		canonical->marked_symbols ? symtab_find(&canonical->symbols->table, offset) : NULL;

	if (symbol)
		canonical->marked_symbols[symbol - canonical->symbols->table.symbols.items] = true;
	canonical->is_marked = true;
	return canonical;
}

void dso_mark_whole(struct dso *dso)
{
	dso->is_marked = dso->canonical->is_marked = true;
}

bool dso_is_marked(const struct dso *dso)
{
	return dso->is_marked;
}

bool dso_stays_whole(struct dso *dso)
{
	return dso->is_marked && !dso->canonical->marked_symbols;
}

struct dso_pool *dso_pool_create(struct workers *workers, const struct search_paths *search,
                                 const struct code_origin *origin)
{
	struct dso_pool *const pool = ecalloc(1, sizeof(*pool));

	pool->loader = (struct loader){ .workers = workers,
		                        .search = emalloc(sizeof(struct shared_search)),
		                        .origin = *origin };
	*pool->loader.search = (struct shared_search){ *search, 1 };
	open_files_init(&pool->files);
	return pool;
}

void dso_pool_destroy(struct dso_pool *pool)
{
	vector_for_each(dso, &pool->all)
		destroy(*dso);
	vector_deinit(&pool->all);
	vector_deinit(&pool->files.all);
	vector_deinit(&pool->loader.running);
	shared_search_release(pool->loader.search);
	free(pool);
}

const struct loader *dso_pool_loader(const struct dso_pool *pool)
{
	return &pool->loader;
}

size_t dso_pool_count(const struct dso_pool *pool)
{
	return pool->all.count;
}

struct dso *dso_pool_at(const struct dso_pool *pool, size_t index)
{
	return pool->all.items[index];
}

size_t dso_pool_bytes(const struct dso_pool *pool)
{
	return pool->history_bytes;
}

uint64_t dso_pool_renamings(const struct dso_pool *pool)
{
	return pool->renamings;
}

void dso_pool_release_files(struct dso_pool *pool, dso_is_running_function *is_running, void *context)
{
	open_files_release(&pool->files, is_running, context);
}

void dso_pool_begin_sweep(struct dso_pool *pool, uint64_t now, uint64_t idle_ns)
{
	vector_for_each(running, &pool->loader.running)
		dso_mark_whole((*running)->request.dso);
	vector_for_each(slot, &pool->all) {
		struct dso *const dso = *slot;

		dso->sampled_ns = dso->was_sampled || !dso->sampled_ns ? now : dso->sampled_ns;
		dso->was_sampled = false;
		dso->is_history = !dso->is_marked;
		if ((dso->kind == DSO_FILE || dso->kind == DSO_INTERPRETED) && !dso->is_marked && !dso->is_pruned &&
		    dso->symbols->table.symbols.count && minus_or_zero(now, dso->sampled_ns) >= idle_ns)
			dso->marked_symbols = ecalloc(dso->symbols->table.symbols.count, sizeof(bool));
	}
}

static void prune(struct dso *dso)
{
	struct symtab table = { 0 };

	symtab_copy_wanted(&dso->symbols->table, dso->marked_symbols, &table);
	dso_set_symbols(dso, &table, dso->error);
	if (dso->sections)
		sections_drop(dso->sections);
	free(dso->marked_symbols);
	dso->marked_symbols = NULL;
	dso->is_pruned = true;
}

/* A table that is still whole will be pruned, whatever history keeps of it. */
static size_t history_bytes(const struct dso *dso)
{
	return sizeof(*dso) + strlen(dso->path) + (dso->file ? sizeof(*dso->file) : 0) +
	       (dso->sections ? sizeof(*dso->sections) : 0) +
	       (dso->is_pruned ? sizeof(*dso->symbols) + symtab_bytes(&dso->symbols->table) : 0);
}

void dso_pool_sweep(struct dso_pool *pool)
{
	size_t kept = 0;

	pool->history_bytes = 0;
	vector_for_each(slot, &pool->all) {
		struct dso *const dso = *slot;

		if (dso->file && (!dso->is_marked || dso->marked_symbols))
			open_files_close(&pool->files, dso->file);
		if (dso->marked_symbols)
			prune(dso);
		if (!dso->is_marked) {
			destroy(dso);
			continue;
		}
		dso->is_marked = false;
		pool->all.items[kept++] = dso;
		pool->history_bytes += dso->is_history ? history_bytes(dso) : 0;
	}
	pool->all.count = kept;
}
