#include "symbols/jit/jit_format.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#include "src/base/clock.h"
#include "src/base/cursor.h"
#include "src/base/hash.h"
#include "src/base/text.h"
#include "symbols/demangle.h"

enum {
	DUMP_MAGIC = 0x4A695444,
	DUMP_HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	RECORD_LOAD = 0,
	RECORD_MOVE = 1,
	LOAD_SIZE = 40, /* before the name */
	TAIL_SIZE = 256
};

void jit_update_deinit(struct jit_update *update)
{
	vector_deinit(&update->functions);
	vector_deinit(&update->names);
	vector_deinit(&update->ranges);
}

static void add_function(struct jit_update *update, struct jit_function function, const char *name, uint64_t time_ns)
{
	if (!function.size || function.size > UINT32_MAX || function.address + function.size < function.address ||
	    !*name)
		return;
	function.name = update->names.count;
	vector_append(&update->names, name, strlen(name) + 1);
	vector_push(&update->ranges, (struct jit_range){ function.address, function.address + function.size,
	                                                 update->functions.count, time_ns, time_ns });
	vector_push(&update->functions, function);
}

static bool read_hexadecimal(char **text, uint64_t *number)
{
	*text += strspn(*text, " \t");
	if (!isxdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, text, 16);
	return **text == ' ' || **text == '\t';
}

/* Lines read "7f3a2c001000 1a0 some name", with or without 0x. A name past the limit is cut. */
void jit_format_read_map(struct jit_position *position, FILE *file, struct jit_update *update)
{
	char line[MAX_SYMBOL_NAME];
	uint64_t offset = position->offset;
	size_t length = 0;

	fseeko(file, (off_t)offset, SEEK_SET);

	const uint64_t end = MIN(offset + MAP_BYTES_PER_POLL, MAX_JIT_FILE_BYTES);
	for (int byte; offset < end && (byte = getc_unlocked(file)) != EOF;) {
		struct jit_function function = { 0 };
		char *rest = line;

		offset++;
		if (byte != '\n' && !position->skips_line && length < sizeof(line) - 1) {
			line[length++] = (char)byte;
			continue;
		}
		line[length] = '\0';
		if (!position->skips_line && read_hexadecimal(&rest, &function.address) &&
		    read_hexadecimal(&rest, &function.size))
			add_function(update, function, text_trim(rest), 0);
		position->skips_line = byte != '\n';
		position->offset = offset;
		length = 0;
	}
}

static size_t read_at(FILE *file, uint64_t offset, void *bytes, size_t size)
{
	return fseeko(file, (off_t)offset, SEEK_SET) ? 0 : fread(bytes, 1, size, file);
}

/*
 * A load record has the name and then the code. A move record has no name, so code that was loaded in an earlier poll
 * loses its name when it moves.
 */
static void read_record(struct cursor body, uint32_t kind, uint64_t end, uint64_t time_ns, struct jit_update *update)
{
	cursor_take(&body, 16); /* pid, tid and the address of its mapping */

	const uint64_t address = cursor_u64(&body), second = cursor_u64(&body), third = cursor_u64(&body);
	if (body.failed)
		return;
	if (kind == RECORD_LOAD) {
		const size_t left = body.left;
		AUTO_FREE char *name = estrndup(cursor_take(&body, left), left);

		add_function(update, (struct jit_function){ address, second, second < end ? end - second : 0, 0 }, name,
		             time_ns);
		return;
	}
	for (size_t i = update->functions.count, oldest = minus_or_zero(i, 4096); i-- > oldest;) {
		const struct jit_function old = update->functions.items[i];

		if (old.address == address) {
			AUTO_FREE char *name = estrdup(update->names.items + old.name);

			add_function(update, (struct jit_function){ .address = second, .size = third }, name, time_ns);
			return;
		}
	}
	add_function(update, (struct jit_function){ .address = second, .size = third }, "[moved code]", time_ns);
}

static bool read_dump_header(struct jit_position *position, FILE *file, struct jit_update *update)
{
	uint8_t bytes[DUMP_HEADER_SIZE];
	struct cursor header = cursor_over(bytes, read_at(file, 0, bytes, sizeof(bytes)));
	const uint32_t magic = cursor_u32(&header), version = cursor_u32(&header), size = cursor_u32(&header);

	cursor_take(&header, 20); /* machine, pid and time */
	position->has_own_clock = cursor_u64(&header) & 1;
	if (header.failed)
		return false;
	if (magic != DUMP_MAGIC || !version || size < DUMP_HEADER_SIZE)
		update->error = DSO_ERROR_DAMAGED;
	else
		position->offset = size;
	return position->offset;
}

void jit_format_read_dump(struct jit_position *position, FILE *file, uint64_t size, struct jit_update *update)
{
	uint8_t bytes[LOAD_SIZE + KIB];

	if (!position->offset && !read_dump_header(position, file, update))
		return;
	while (update->names.count < MAX_JIT_FILE_BYTES) {
		struct cursor header = cursor_over(bytes, read_at(file, position->offset, bytes, RECORD_HEADER_SIZE));
		const uint32_t kind = cursor_u32(&header), length = cursor_u32(&header);
		const uint64_t time_ns = cursor_u64(&header), end = position->offset + length;

		if (!header.failed && length < RECORD_HEADER_SIZE)
			update->error = DSO_ERROR_DAMAGED;
		if (header.failed || length < RECORD_HEADER_SIZE || end > size)
			return;
		if (kind == RECORD_LOAD || kind == RECORD_MOVE)
			read_record(cursor_over(bytes,
			                        fread(bytes, 1, MIN(length - RECORD_HEADER_SIZE, sizeof(bytes)), file)),
			            kind, end, position->has_own_clock || time_ns > now_ns() ? 0 : time_ns, update);
		position->offset = end;
	}
}

static uint64_t hash_tail(FILE *file, uint64_t offset)
{
	uint8_t bytes[TAIL_SIZE];
	const size_t size = (size_t)MIN(offset, sizeof(bytes));

	return hash_bytes(0, bytes, read_at(file, offset - size, bytes, size));
}

void jit_format_read(struct jit_position *position, FILE *file, bool is_dump, uint64_t size, struct jit_update *update)
{
	if (hash_tail(file, position->offset) != position->tail_hash)
		position->offset = position->skips_line = false;
	update->first_offset = position->offset;
	if (is_dump)
		jit_format_read_dump(position, file, size, update);
	else
		jit_format_read_map(position, file, update);
	position->tail_hash = hash_tail(file, position->offset);
}
