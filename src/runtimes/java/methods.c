#include "src/runtimes/java/methods.h"

#include "src/base/hash.h"

enum {
	SYMBOL_BYTES = 1000,
	HAS_LINE_TABLE = 1,
	MAX_LINE_TABLE_BYTES = 1 << 17
};

struct method_slot {
	uint64_t address;
	uint64_t fingerprint;
	uint64_t checked_ns;  /* the last batch that looked at the address */
	uint64_t seen_ns;     /* the last batch that found the method there */
	uint64_t replaced_ns; /* earlier samples may be of the method that had the address before */
	const struct java_method *method;
};

/* What tells one method from another. */
struct identity {
	uint64_t constant, pool, klass; /* the addresses of its ConstMethod, ConstantPool and InstanceKlass */
	uint64_t code_size, words;
	char class_name[SYMBOL_BYTES], name[SYMBOL_BYTES];
};

void java_methods_init(struct java_methods *methods)
{
	*methods = (struct java_methods){ 0 };
	map_init(&methods->by_address, sizeof(uint64_t), sizeof(struct method_slot));
}

void java_methods_deinit(struct java_methods *methods)
{
	vector_for_each(method, &methods->all) {
		runtime_function_deinit(&(*method)->function);
		vector_deinit(&(*method)->lines);
		free(*method);
	}
	vector_deinit(&methods->all);
	map_deinit(&methods->by_address);
}

/* A symbol is never empty and has no zero byte, which tells it from most memory that has been freed. */
static void read_symbol(struct java_reader *reader, uint64_t symbol, char text[SYMBOL_BYTES])
{
	const size_t whole = (size_t)java_read_field(reader, symbol, SYMBOL_LENGTH),
		     length = MIN(whole, SYMBOL_BYTES - 1);

	reader->failed = reader->failed || !length ||
	                 !unwinder_read(reader->remote, symbol + reader->layout->at[SYMBOL_BODY], text, length) ||
	                 memchr(text, '\0', length);
	text[reader->failed ? 0 : length] = '\0';
}

static void read_pool_symbol(struct java_reader *reader, uint64_t pool, uint64_t index, char text[SYMBOL_BYTES])
{
	const uint64_t slot = pool + reader->layout->at[POOL_SIZEOF] + index * sizeof(uint64_t);

	reader->failed |= !index || index >= java_read_field(reader, pool, POOL_LENGTH);

	/* Java 8 keeps a flag in the lowest bit. */
	read_symbol(reader, java_read(reader, slot, sizeof(uint64_t)) & ~UINT64_C(1), text);
}

static bool read_identity(struct java_reader reader, uint64_t address, struct identity *identity)
{
	identity->constant = java_read_field(&reader, address, METHOD_CONST);
	identity->pool = java_read_field(&reader, identity->constant, CONST_POOL);
	if (reader.failed || (address | identity->constant | identity->pool) % sizeof(uint64_t))
		return false;
	identity->code_size = java_read_field(&reader, identity->constant, CONST_CODE_SIZE);
	identity->words = java_read_field(&reader, identity->constant, CONST_WORDS);
	identity->klass = java_read_field(&reader, identity->pool, POOL_HOLDER);
	read_pool_symbol(&reader, identity->pool, java_read_field(&reader, identity->constant, CONST_NAME_INDEX),
	                 identity->name);
	read_symbol(&reader, java_read_field(&reader, identity->klass, KLASS_NAME), identity->class_name);
	return !reader.failed && identity->words <= INT32_MAX &&
	       identity->words * sizeof(uint64_t) >= reader.layout->at[CONST_SIZEOF] + identity->code_size;
}

static uint64_t fingerprint_of(const struct identity *identity)
{
	const uint64_t words[] = { identity->constant, identity->pool, identity->klass, identity->code_size,
		                   identity->words };

	return hash_string(hash_string(hash_bytes(0, words, sizeof(words)), identity->class_name), identity->name);
}

/* The table follows the bytecodes. */
static void read_lines(struct java_reader reader, const struct identity *identity, struct java_method *method)
{
	const uint64_t start = method->bytecodes + method->code_size;
	const size_t size =
		(size_t)MIN(identity->constant + identity->words * sizeof(uint64_t) - start, MAX_LINE_TABLE_BYTES);

	if (!size || !(java_read_field(&reader, identity->constant, CONST_FLAGS) & HAS_LINE_TABLE))
		return;

	AUTO_FREE uint8_t *table = emalloc(size);
	if (unwinder_read(reader.remote, start, table, size))
		java_lines_decode(cursor_over(table, size), reader.layout->version, &method->lines);
}

/* Classes that the JVM makes up have no source file, or a name without a suffix in its place. */
static char *read_file(struct java_reader reader, const struct identity *identity)
{
	const char *const slash = strrchr(identity->class_name, '/');
	const uint64_t index = reader.layout->has[POOL_SOURCE_INDEX]
	                               ? java_read_field(&reader, identity->pool, POOL_SOURCE_INDEX)
	                               : java_read_field(&reader, identity->klass, KLASS_SOURCE_INDEX);
	char source[SYMBOL_BYTES];

	read_pool_symbol(&reader, identity->pool, index, source);
	if (!strchr(source, '.'))
		return estrdup("");
	return easprintf("%.*s%s", slash ? (int)(slash + 1 - identity->class_name) : 0, identity->class_name, source);
}

/* The name of a hidden class ends in its address, which would make it another function in each run. */
void java_name_class(char *name)
{
	char *const plus = strrchr(name, '+');

	if (plus && strncmp(plus, "+0x", 3) == 0 && !plus[3 + strspn(plus + 3, "0123456789abcdef")])
		*plus = '\0';
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
}

static const struct java_method *add_method(struct java_methods *methods, struct java_reader reader,
                                            struct identity *identity)
{
	struct java_method *const method = ecalloc(1, sizeof(*method));
	AUTO_FREE char *file = read_file(reader, identity);
	uint32_t first_line = 0, last_line = 0;

	method->bytecodes = identity->constant + reader.layout->at[CONST_SIZEOF];
	method->code_size = (uint32_t)identity->code_size;
	read_lines(reader, identity, method);
	vector_for_each(line, &method->lines) {
		first_line = first_line ? MIN(first_line, line->line) : line->line;
		last_line = MAX(last_line, line->line);
	}
	java_name_class(identity->class_name);

	AUTO_FREE char *name = easprintf("%s.%s", identity->class_name, identity->name);
	runtime_function_init(&method->function, name, file, first_line, last_line);
	vector_push(&methods->all, method);
	methods->bytes += sizeof(*method) + 2 * sizeof(struct method_slot) + strlen(name) + strlen(file) +
	                  method->lines.capacity * sizeof(struct java_line);
	return method;
}

/* Returns NULL if the address has never been found to hold a method. */
static struct method_slot *check_slot(struct java_methods *methods, struct java_reader reader, uint64_t address,
                                      uint64_t batch_ns)
{
	struct method_slot *slot = map_find(&methods->by_address, &address);
	struct identity identity;

	if (slot && slot->checked_ns == batch_ns)
		return slot;
	if (slot)
		slot->checked_ns = batch_ns;
	if (!read_identity(reader, address, &identity))
		return slot;

	const uint64_t fingerprint = fingerprint_of(&identity);
	if (!slot || slot->fingerprint != fingerprint) {
		const uint64_t replaced_ns = slot ? MIN(batch_ns, slot->seen_ns + JAVA_TRUST_NS) : 0;

		slot = map_insert(&methods->by_address, &address, NULL);
		*slot = (struct method_slot){ address,  fingerprint, batch_ns,
			                      batch_ns, replaced_ns, add_method(methods, reader, &identity) };
	}
	slot->seen_ns = batch_ns;
	return slot;
}

const struct java_method *java_methods_find(struct java_methods *methods, struct java_reader reader, uint64_t address,
                                            struct java_times times)
{
	const struct method_slot *const slot = check_slot(methods, reader, address, times.batch_ns);

	return slot && java_is_current(reader, times, slot->replaced_ns, slot->seen_ns) ? slot->method : NULL;
}
