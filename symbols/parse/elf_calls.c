#include "symbols/parse/elf_calls.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "src/base/text.h"
#include "symbols/dwarf/cfi_compile.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/embedded_elf.h"
#include "symbols/elf/go_file.h"
#include "symbols/elf/segments.h"
#include "symbols/helpers/parser.h"

/* Each serve_ function runs in a parser, for the function that follows it. */

#define MAX_CHECKSUMMED_BYTES (4096 * (uint64_t)MIB)

static void serve_summary(struct channel *channel, const int *fds)
{
	errno = 0;

	AUTO_ELF Elf *elf = elf_file_open(*fds);
	struct elf_summary summary;
	GElf_Shdr text = { 0 };

	memset(&summary, 0, sizeof(summary));
	if (elf) {
		const char *const link = dwelf_elf_gnu_debuglink(elf, &summary.link_checksum);

		summary.features = ELF_IS_ELF | (elf_file_has_symtab(elf) ? ELF_HAS_SYMTAB : 0) |
		                   (elf_file_has_lines(elf) ? ELF_HAS_LINES : 0) |
		                   (elf_file_debug_section(elf, "frame") ? ELF_HAS_DEBUG_FRAME : 0) |
		                   (gelf_getshdr(elf_file_section(elf, ".text"), &text) ? ELF_HAS_TEXT : 0) |
		                   (go_file_is_possible(elf) ? ELF_MAY_BE_GO : 0);
		summary.build_id = elf_file_build_id(elf);
		summary.text_address = text.sh_addr;
		text_copy(summary.link, sizeof(summary.link), link ? link : "");
	}

	const int code = errno;
	channel_put(channel, &summary, sizeof(summary));
	channel_put_number(channel,
	                   !summary.build_id.size && dso_error_of_errno(code, DSO_ERROR_NONE) ? (uint64_t)code : 0);
}

struct elf_summary parse_summary(const struct held_file *file)
{
	struct elf_summary summary = { 0 };

	if (!file)
		return summary;

	struct channel *const channel = parser_begin(serve_summary, file, NULL);
	channel_get(channel, &summary, sizeof(summary));
	channel_require(channel,
	                summary.build_id.size <= MAX_BUILD_ID && memchr(summary.link, '\0', sizeof(summary.link)));

	const int code = (int)channel_get_number(channel, INT16_MAX);
	errno = code ? code : errno;
	return parser_end(channel) ? summary : (struct elf_summary){ 0 };
}

static void serve_checksum(struct channel *channel, const int *fds)
{
	uint8_t block[64 * KIB];
	uLong checksum = crc32(0, NULL, 0);
	ssize_t length;

	for (off_t offset = 0;
	     (uint64_t)offset < MAX_CHECKSUMMED_BYTES && (length = pread(*fds, block, sizeof(block), offset)) > 0;
	     offset += length)
		checksum = crc32(checksum, block, (uInt)length);
	channel_put_number(channel, checksum);
}

bool parse_has_checksum(const struct held_file *file, uint32_t checksum)
{
	if ((uint64_t)held_file_status(file)->stat.st_size > MAX_CHECKSUMMED_BYTES)
		return false;

	struct channel *const channel = parser_begin(serve_checksum, file, NULL);
	const uint64_t found = channel_get_number(channel, UINT32_MAX);

	return parser_end(channel) && found == checksum;
}

/* A shortage of memory, or a file system's error, must not be blamed on the file. */
static void serve_symbols(struct channel *channel, const int *fds)
{
	const bool wants_variables = channel_get_number(channel, true);
	enum dso_error error = DSO_ERROR_DAMAGED;
	struct symtab table = { 0 };

	errno = 0;

	Elf *const elf = elf_file_open(fds[0]), *const debug = elf_file_open(fds[1]);
	if (elf && wants_variables)
		elf_read_variables(elf, debug, &table);
	else if (elf)
		error = elf_read_functions(elf, debug, &table);
	channel_put_number(channel, error ? dso_error_of_errno(errno, error) : error);
	elf_end(elf);
	elf_end(debug);
	channel_put_vector(channel, &table.segments);
	channel_put_vector(channel, &table.symbols);
	channel_put_vector(channel, &table.aliases);
	channel_put_vector(channel, &table.names);
	symtab_deinit(&table);
}

static enum dso_error parse_symbols(const struct held_file *file, const struct held_file *debug, bool wants_variables,
                                    struct symtab *table)
{
	struct channel *const channel = parser_begin(serve_symbols, file, debug);

	channel_put_number(channel, wants_variables);

	const enum dso_error error = (enum dso_error)channel_get_number(channel, DSO_ERROR_COUNT - 1);
	channel_get_vector(channel, &table->segments, UINT16_MAX * sizeof(struct segment));
	channel_get_vector(channel, &table->symbols, MAX_TABLE_BYTES);
	channel_get_vector(channel, &table->aliases, MAX_TABLE_BYTES);
	channel_get_vector(channel, &table->names, MAX_TABLE_BYTES + MIB);
	channel_require(channel, symtab_is_valid(table));
	if (parser_end(channel))
		return error;
	symtab_deinit(table);
	return dso_error_of_errno(errno, DSO_ERROR_NO_HELPER);
}

enum dso_error parse_functions(const struct held_file *file, const struct held_file *debug, struct symtab *table)
{
	return parse_symbols(file, debug, false, table);
}

void parse_variables(const struct held_file *file, const struct held_file *debug, struct symtab *table)
{
	parse_symbols(file, debug, true, table);
}

static void serve_cfi(struct channel *channel, const int *fds)
{
	struct cfi *const cfi = cfi_compile(fds[0], fds[1]);

	channel_put_number(channel, cfi != NULL);
	if (!cfi)
		return;

	const uint64_t numbers[] = { cfi->machine,           cfi->entry,           cfi->is_unknown_go, cfi->go.start,
		                     cfi->go.is_before_1_21, cfi->go.has_callbacks };
	channel_put(channel, numbers, sizeof(numbers));
	channel_put_vector(channel, &cfi->blocks);
	channel_put_vector(channel, &cfi->rows);
	channel_put_vector(channel, &cfi->rules);
	channel_put_vector(channel, &cfi->ops);
	channel_put_vector(channel, &cfi->go.rows);
	cfi_destroy(cfi);
}

struct cfi *parse_cfi(const struct held_file *file, const struct held_file *debug)
{
	struct channel *const channel = parser_begin(serve_cfi, file, debug);
	struct cfi *const cfi = channel_get_number(channel, true) ? ecalloc(1, sizeof(*cfi)) : NULL;

	if (cfi) {
		cfi->machine = (enum machine)channel_get_number(channel, MACHINE_COUNT - 1);
		cfi->entry = channel_get_number(channel, UINT64_MAX);
		cfi->is_unknown_go = channel_get_number(channel, true);
		cfi->go.start = channel_get_number(channel, UINT64_MAX);
		cfi->go.is_before_1_21 = channel_get_number(channel, true);
		cfi->go.has_callbacks = channel_get_number(channel, true);
		channel_get_vector(channel, &cfi->blocks, MAX_TABLE_BYTES);
		channel_get_vector(channel, &cfi->rows, MAX_TABLE_BYTES);
		channel_get_vector(channel, &cfi->rules, (UINT16_MAX + 1) * sizeof(struct rule));
		channel_get_vector(channel, &cfi->ops, MAX_TABLE_BYTES);
		channel_get_vector(channel, &cfi->go.rows, MAX_TABLE_BYTES);
		channel_require(channel, cfi_is_valid(cfi));
	}
	if (parser_end(channel))
		return cfi;
	cfi_destroy(cfi);
	return NULL;
}

static void serve_code(struct channel *channel, const int *fds)
{
	const uint64_t address = channel_get_number(channel, UINT64_MAX);
	const size_t size = (size_t)channel_get_number(channel, SIZE_MAX);
	AUTO_ELF Elf *elf = elf_file_open(*fds);
	AUTO_FREE uint8_t *bytes = emalloc(size);
	const bool is_read = elf && elf_file_read_at(elf, address, bytes, size);

	channel_put_number(channel, is_read);
	channel_put(channel, bytes, is_read ? size : 0);
}

bool parse_code(const struct held_file *file, uint64_t address, void *bytes, size_t size)
{
	struct channel *const channel = parser_begin(serve_code, file, NULL);

	channel_put_number(channel, address);
	channel_put_number(channel, size);

	const bool is_read = channel_get_number(channel, true);
	channel_get(channel, bytes, is_read ? size : 0);
	return parser_end(channel) && is_read;
}

static void serve_embedded(struct channel *channel, const int *fds)
{
	uint64_t start = 0;

	channel_put_number(channel, embedded_find(*fds, channel_get_number(channel, UINT64_MAX), &start));
	channel_put_number(channel, start);
}

struct held_file *parse_embedded(const struct held_file *file, uint64_t offset, uint64_t *start)
{
	struct channel *const channel = parser_begin(serve_embedded, file, NULL);

	channel_put_number(channel, offset);

	const size_t size = (size_t)channel_get_number(channel, MAX_EMBEDDED_BYTES);
	*start = channel_get_number(channel, offset);
	return parser_end(channel) && size ? held_file_copy(file, *start, size) : NULL;
}

static void serve_code_offset(struct channel *channel, const int *fds)
{
	const uint64_t offset = channel_get_number(channel, UINT64_MAX),
		       distance = channel_get_number(channel, UINT64_MAX);
	AUTO_ELF Elf *elf = elf_file_open(*fds);
	uint64_t near_bias = 0, bias = 0;

	channel_put_number(channel, elf && segments_find_bias(elf, offset, false, &near_bias) &&
	                                    segments_find_bias(elf, offset + near_bias + distance, true, &bias));
	channel_put_number(channel, offset + near_bias + distance - bias);
}

bool parse_code_offset(const struct held_file *file, uint64_t offset, uint64_t distance, uint64_t *found)
{
	struct channel *const channel = parser_begin(serve_code_offset, file, NULL);

	channel_put_number(channel, offset);
	channel_put_number(channel, distance);

	const bool is_found = channel_get_number(channel, true);
	*found = channel_get_number(channel, UINT64_MAX);
	return parser_end(channel) && is_found;
}
