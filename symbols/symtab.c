#include "symbols/symtab.h"

#include "src/base/radix.h"
#include "symbols/demangle.h"

/* A name is stored as one byte of these flags, the name, and the module if there is one. */
enum {
	FLAG_BINDING = 3,
	FLAG_OPEN_ENDED = 4,
	FLAG_MODULE = 8
};

/* Symbols with a size can nest (entry points within a function), though hardly this many in a row. */
enum {
	MAX_NESTED = 16,
	MAX_ALIASES = 256
};

void symtab_deinit(struct symtab *table)
{
	vector_deinit(&table->symbols);
	vector_deinit(&table->segments);
	vector_deinit(&table->aliases);
	vector_deinit(&table->names);
	vector_deinit(&table->index);
}

static void add_string(struct symtab *table, const char *text, size_t length)
{
	vector_append(&table->names, text, length);
	vector_push(&table->names, '\0');
}

/* "memcpy@@GLIBC_2.14" is memcpy. */
static size_t unversioned_length(const char *name)
{
	const size_t length = strnlen(name, MAX_SYMBOL_NAME);
	const char *const at = memchr(name, '@', length);

	return at && at != name ? (size_t)(at - name) : length;
}

void symtab_add(struct symtab *table, const struct symbol_source *source)
{
	struct symbol symbol = { .start = source->start, .size = (uint32_t)MIN(source->size, UINT32_MAX) };

	if (!symbol.size)
		return;
	if (source->name && table->names.count < MAX_TABLE_BYTES) {
		vector_push(&table->names,
		            (char)((uint32_t)source->binding | (source->open_ended ? FLAG_OPEN_ENDED : 0) |
		                   (source->module ? FLAG_MODULE : 0)));
		symbol.name = (uint32_t)table->names.count;
		vector_append(&table->names, source->name,
		              source->is_verbatim ? strlen(source->name) : unversioned_length(source->name));
		add_string(table, source->suffix, source->suffix ? strlen(source->suffix) : 0);
		if (source->module) {
			add_string(table, source->module, strlen(source->module));
			table->first_in_module =
				MIN(table->last_in_module ? table->first_in_module : UINT64_MAX, symbol.start);
			table->last_in_module = MAX(table->last_in_module, symbol.start);
		}
	}
	vector_push(&table->symbols, symbol);
}

static uint8_t flags_of(const struct symtab *table, const struct symbol *symbol)
{
	return symbol->name ? (uint8_t)table->names.items[symbol->name - 1] : 0;
}

const char *symtab_name(const struct symtab *table, const struct symbol *symbol)
{
	return symbol->name ? table->names.items + symbol->name : NULL;
}

/* The byte of flags before each name is no letter, which tells a whole name from the end of another. */
bool symtab_has_name(const struct symtab *table, const char *name)
{
	const char *const end = table->names.items + table->names.count;

	for (const char *at = table->names.items;
	     table->names.count && (at = memmem(at + 1, (size_t)(end - at - 1), name, strlen(name) + 1));)
		if ((uint8_t)at[-1] < ' ')
			return true;
	return false;
}

const char *symtab_module(const struct symtab *table, const struct symbol *symbol)
{
	if (symbol->start < table->first_in_module || symbol->start > table->last_in_module)
		return NULL;
	return flags_of(table, symbol) & FLAG_MODULE ? strchr(table->names.items + symbol->name, '\0') + 1 : NULL;
}

/* Prefers the name that a programmer would have written: malloc rather than __libc_malloc, free rather than cfree. */
static bool has_better_name(const struct symtab *table, const struct symbol *a, const struct symbol *b)
{
	const char *const name_a = symtab_name(table, a), *const name_b = symtab_name(table, b);

	if (!name_a || !name_b)
		return name_a;

	const int32_t binding_a = flags_of(table, a) & FLAG_BINDING, binding_b = flags_of(table, b) & FLAG_BINDING;
	const int32_t preferences[] = {
		COMPARE(binding_a > BINDING_LABEL, binding_b > BINDING_LABEL),
		COMPARE(binding_a > BINDING_LOCAL, binding_b > BINDING_LOCAL),
		COMPARE(strspn(name_b, "_"), strspn(name_a, "_")),
		COMPARE(binding_a, binding_b),
		/* Of internal names the longer says more, and is the one that perf shows. */
		COMPARE(strlen(name_b), strlen(name_a)) * (binding_a > BINDING_LOCAL ? 1 : -1),
	};

	for (size_t i = 0; i < ARRAY_SIZE(preferences); i++)
		if (preferences[i])
			return preferences[i] > 0;
	return strcmp(name_a, name_b) < 0;
}

/* The kernel's symbols come sorted, and are left so, as sorting would need as much memory again. */
static void sort(struct symtab *table)
{
	struct symbol *const symbols = table->symbols.items;
	const size_t count = table->symbols.count;
	keyed_vector order = { 0 };
	size_t sorted = 1;

	while (sorted < count && symbols[sorted - 1].start <= symbols[sorted].start)
		sorted++;
	if (sorted >= count)
		return;
	vector_reserve(&order, count);
	for (size_t i = 0; i < count; i++)
		vector_push(&order,
		            (struct keyed){ symbols[i].start, (uint64_t)symbols[i].size << 32 | symbols[i].name });
	radix_sort(&order);
	for (size_t i = 0; i < count; i++)
		symbols[i] = (struct symbol){ order.items[i].key, (uint32_t)(order.items[i].value >> 32),
			                      (uint32_t)order.items[i].value };
	vector_deinit(&order);
}

/* Merges the symbols that start where *next does, and steps past them. */
static struct symbol merge_aliases(const struct symtab *table, size_t *next, bool *open_ended, bool *declared)
{
	const struct symbol *const symbols = table->symbols.items;
	struct symbol best = symbols[*next];
	uint32_t declared_size = 0, frame_size = 0;

	for (; *next < table->symbols.count && symbols[*next].start == best.start; ++*next) {
		const struct symbol *const alias = &symbols[*next];

		if (!alias->name)
			frame_size = MAX(frame_size, alias->size);
		else if (!(flags_of(table, alias) & FLAG_OPEN_ENDED))
			declared_size = MAX(declared_size, alias->size);
		if (alias->name != best.name && has_better_name(table, alias, &best))
			best = *alias;
	}
	*declared = declared_size;
	*open_ended = !declared_size && !frame_size;
	if (!*open_ended)
		best.size = declared_size ? declared_size : frame_size;
	return best;
}

/* Whether an alias is a function in its own right, and not a reserved name that a library or compiler has added. */
static bool is_own_function(const struct symtab *table, const struct symbol *symbol)
{
	const char *const name = symtab_name(table, symbol);

	return name && !(flags_of(table, symbol) & FLAG_OPEN_ENDED) &&
	       (flags_of(table, symbol) & FLAG_BINDING) != BINDING_LABEL && (name[0] != '_' || may_be_mangled(name)) &&
	       !strstr(name, ".localalias");
}

static void keep_aliases(struct symtab *table, size_t first, size_t end, const struct symbol *best)
{
	for (size_t i = first; end - first > 1 && i < MIN(end, first + MAX_ALIASES); i++) {
		const struct symbol *const other = &table->symbols.items[i];

		if (is_own_function(table, other) && strcmp(symtab_name(table, other), symtab_name(table, best)) != 0)
			vector_push(&table->aliases, *other);
	}
}

void symtab_add_alias(struct symtab *table, uint64_t start, const char *name)
{
	vector_push(&table->names, '\0');
	vector_push(&table->aliases, (struct symbol){ start, 1, (uint32_t)table->names.count });
	add_string(table, name, strlen(name));
}

const struct symbol *symtab_first_alias(const struct symtab *table, const struct symbol *symbol)
{
	const size_t before = symbol->start ? vector_upper_bound(&table->aliases, start, symbol->start - 1) : 0;

	return table->aliases.count ? table->aliases.items + before : NULL;
}

void symtab_finish(struct symtab *table)
{
	struct symbol *symbols;
	uint64_t declared_end = 0;
	size_t kept = 0;

	sort(table);
	symbols = table->symbols.items;
	for (size_t next = 0; next < table->symbols.count;) {
		bool open_ended, declared;
		const size_t first = next;
		struct symbol symbol = merge_aliases(table, &next, &open_ended, &declared);

		keep_aliases(table, first, next, &symbol);
		if (declared)
			declared_end = MAX(declared_end, symbol.start + symbol.size);
		else if (symbol.start < declared_end)
			continue; /* a label or a frame description within a function */
		if (open_ended && next < table->symbols.count)
			symbol.size = (uint32_t)MIN(symbol.size, symbols[next].start - symbol.start);
		symbols[kept++] = symbol;
	}
	table->symbols.count = kept;
	vector_shrink(&table->symbols);
	vector_shrink(&table->names);
}

static bool are_valid(const struct symtab *table, const struct symbol *symbols, size_t count)
{
	bool is_valid = true;

	for (size_t i = 0; i < count; i++)
		is_valid &= (!symbols[i].name ||
		             (symbols[i].name < table->names.count && !(flags_of(table, &symbols[i]) & FLAG_MODULE))) &&
		            symbols[i].size && (!i || symbols[i - 1].start <= symbols[i].start);
	return is_valid;
}

bool symtab_is_valid(const struct symtab *table)
{
	vector_for_each(alias, &table->aliases)
		if (!alias->name)
			return false;
	return (!table->names.count || !table->names.items[table->names.count - 1]) &&
	       are_valid(table, table->symbols.items, table->symbols.count) &&
	       are_valid(table, table->aliases.items, table->aliases.count);
}

size_t symtab_bytes(const struct symtab *table)
{
	return vector_bytes(&table->symbols) + vector_bytes(&table->segments) + vector_bytes(&table->aliases) +
	       vector_bytes(&table->names) + vector_bytes(&table->index);
}

/* A kernel's modules lie far from the rest, so the bucket size is fitted to the first half of the symbols. */
void symtab_build_index(struct symtab *table)
{
	const struct symbol *const symbols = table->symbols.items;
	const size_t count = table->symbols.count, buckets = count / 2;

	if (!buckets)
		return;
	while (table->index_shift < 63 && (symbols[buckets].start - symbols->start) >> table->index_shift > buckets / 2)
		table->index_shift++;
	vector_reserve(&table->index, buckets + 1);
	for (uint32_t before = 0; table->index.count <= buckets; table->index.items[table->index.count++] = before)
		while (before < count &&
		       (symbols[before].start - symbols->start) >> table->index_shift < table->index.count)
			before++;
}

void symtab_move_segments(struct symtab *table, uint64_t start)
{
	vector_for_each(segment, &table->segments)
		segment->offset += start;
}

bool symtab_to_address(const struct symtab *table, uint64_t *offset)
{
	vector_for_each(segment, &table->segments) {
		if (*offset - segment->offset < segment->size) {
			*offset += segment->address - segment->offset;
			return true;
		}
	}
	return !table->segments.count;
}

bool symtab_to_offset(const struct symtab *table, uint64_t *address)
{
	vector_for_each(segment, &table->segments) {
		if (*address - segment->address < segment->size) {
			*address += segment->offset - segment->address;
			return true;
		}
	}
	return !table->segments.count;
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t offset)
{
	const struct symbol *const symbols = table->symbols.items;
	size_t low = 0, high = table->symbols.count;
	uint64_t address = offset;

	if (!symtab_to_address(table, &address))
		return NULL;
	if (table->index.count && address >= symbols->start) {
		const uint64_t bucket = (address - symbols->start) >> table->index_shift;

		low = table->index.items[MIN(bucket, table->index.count - 1)];
		high = bucket < table->index.count - 1 ? table->index.items[bucket + 1] : high;
	}
	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = low; i && low - i < MAX_NESTED; i--)
		if (address - symbols[i - 1].start < symbols[i - 1].size)
			return &symbols[i - 1];
	return NULL;
}

void symtab_prefetch(const struct symtab *table, uint64_t offset, enum prefetch_stage stage)
{
	if (!table->index.count || !symtab_to_address(table, &offset))
		return;

	const uint32_t *const before = &table->index.items[MIN(
		(offset - table->symbols.items->start) >> table->index_shift, table->index.count - 1)];
	if (stage == PREFETCH_INDEX) {
		__builtin_prefetch(before);
	} else {
		__builtin_prefetch(&table->symbols.items[*before - (*before > 0)]);
		__builtin_prefetch(&table->symbols.items[MIN(*before + 3, table->symbols.count - 1)]);
	}
}

uint64_t symtab_function_offset(const struct symtab *table, uint64_t offset)
{
	const struct symbol *const symbol = symtab_find(table, offset);
	uint64_t address = offset;

	return symbol && symtab_to_address(table, &address) ? offset - (address - symbol->start) : offset;
}

void symtab_copy_wanted(const struct symtab *table, const bool *wanted, struct symtab *kept)
{
	vector_append(&kept->segments, table->segments.items, table->segments.count);
	vector_for_each(symbol, &table->symbols) {
		if (!wanted[symbol - table->symbols.items])
			continue;
		symtab_add(kept, &(struct symbol_source){ .start = symbol->start,
		                                          .size = symbol->size,
		                                          .name = symtab_name(table, symbol),
		                                          .module = symtab_module(table, symbol),
		                                          .is_verbatim = true });
		symtab_for_each_alias(alias, table, symbol)
			symtab_add_alias(kept, alias->start, symtab_name(table, alias));
	}
}
