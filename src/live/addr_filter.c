#include "src/live/addr_filter.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <strings.h>

#include "events/record/data_src.h"
#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/text.h"
#include "symbols/demangle.h"
#include "symbols/find/debug_search.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/parse/elf_calls.h"

enum {
	MAX_FILTERS = 16 /* more than any CPU has */
};

struct action {
	const char *name, *kernel_name;
	bool has_size;
};

struct range {
	uint64_t start, end;
};

typedef VECTOR(struct range) range_vector;

/* Takes the first word off the text, if that is an action. */
static const struct action *take_action(char **text)
{
	static const struct action actions[] = { { "filter", "filter", true },
		                                 { "start", "start", false },
		                                 { "stop", "stop", false },
		                                 { "tracestop", "stop", true } };

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		const size_t length = strlen(actions[i].name);

		if (strncasecmp(*text, actions[i].name, length) == 0 && isspace((unsigned char)(*text)[length])) {
			*text = text_trim(*text + length);
			return &actions[i];
		}
	}
	return actions;
}

static bool read_number(const char *text, uint64_t *number)
{
	char *end;

	*number = strtoull(text, &end, 0);
	return isdigit((unsigned char)*text) && !*end;
}

/* A demangled name matches without its parameters too. */
static bool has_name(const struct symtab *table, const struct symbol *symbol, const char *wanted)
{
	const char *const name = symtab_name(table, symbol);
	AUTO_FREE char *plain = name && may_be_mangled(name) ? demangle(name) : NULL;

	return name && (strcmp(name, wanted) == 0 ||
	                (plain && text_starts_with(plain, wanted) && strchr("(", plain[strlen(wanted)])));
}

/* Appends the offsets of each function with this name. */
static void find_functions(const struct symtab *table, const char *name, range_vector *ranges)
{
	vector_for_each(symbol, &table->symbols) {
		bool matches = has_name(table, symbol, name);
		uint64_t start = symbol->start;

		symtab_for_each_alias(alias, table, symbol)
			matches |= has_name(table, alias, name);
		if (matches && symtab_to_offset(table, &start))
			vector_push(ranges, (struct range){ start, start + symbol->size });
	}
}

/* As in simpleperf, START-END has addresses. As in perf, START/SIZE has an offset, and either may be a function. */
static bool find_ranges(const struct symtab *table, const char *text, range_vector *ranges)
{
	AUTO_FREE char *copy = estrdup(text);
	char *rest = copy;
	const bool has_end = isdigit((unsigned char)*text) && strchr(text, '-');
	const char *const first = text_trim(strsep(&rest, has_end ? "-" : "/")), *const second =
											 rest ? text_trim(rest) : "";
	uint64_t start = 0, number = 0;

	if (read_number(first, &start))
		vector_push(ranges, (struct range){ start, start });
	else
		find_functions(table, first, ranges);
	if (!rest || ranges->count != 1)
		return ranges->count && !rest;

	struct range *const range = ranges->items;
	if (read_number(second, &number)) {
		const uint64_t size = has_end ? minus_or_zero(number, start) : number;
		const bool is_mapped = !has_end || symtab_to_offset(table, &range->start);

		range->end = range->start + size;
		return is_mapped;
	}
	find_functions(table, second, ranges);
	ranges->items->end = ranges->items[ranges->count - 1].end;
	return ranges->count-- == 2;
}

static bool find_in_kernel(const char *text, range_vector *ranges)
{
	AUTO_FCLOSE FILE *symbols = file_open("/proc/kallsyms");
	struct symtab table = { 0 };

	ranges->count = 0;
	kallsyms_read(symbols, NULL, &table, &(struct kernel_text){ 0 });

	const bool is_found = find_ranges(&table, text, ranges) && address_is_kernel(ranges->items->start);
	symtab_deinit(&table);
	return is_found;
}

static bool find_in_file(const char *path, const char *text, range_vector *ranges)
{
	AUTO_FREE char *absolute = realpath(path, NULL);
	AUTO_HELD struct held_file *file = absolute ? held_file_open(OWN_ACCESS, NULL, absolute) : NULL;
	const struct elf_summary summary = parse_summary(file);
	const struct located_file located = { .file = file, .access = *OWN_ACCESS };
	AUTO_HELD struct held_file *debug =
		summary.features && !(summary.features & ELF_HAS_SYMTAB)
			? locate_debug_file(&summary, ELF_HAS_SYMTAB, &(struct debug_search){ absolute, &located, "" })
			: NULL;
	struct symtab table = { 0 };

	if (!summary.features)
		return false;
	if (strcmp(text, "*") == 0) {
		vector_push(ranges, (struct range){ 0, (uint64_t)held_file_status(file)->stat.st_size });
		return true;
	}
	parse_functions(file, debug, &table);

	const bool is_found = find_ranges(&table, text, ranges) && !address_is_kernel(ranges->items->start);
	symtab_deinit(&table);
	return is_found;
}

/* The kernel takes no path with a space or a comma, so it gets that of a descriptor. `fd` is -1 for the kernel. */
static void append(struct addr_filter *filter, const struct action *action, struct range range, int fd)
{
	AUTO_FREE char *earlier = filter->text;
	char size[24] = "", file[32] = "";

	if (action->has_size)
		snprintf(size, sizeof(size), "/%#" PRIx64, range.end - range.start);
	if (fd >= 0)
		snprintf(file, sizeof(file), "@/proc/self/fd/%d", fd);
	filter->text = easprintf("%s%s%s 0x%" PRIx64 "%s%s", earlier ? earlier : "", earlier ? "," : "",
	                         action->kernel_name, range.start, size, file);
	filter->count++;
}

static bool add_filter(struct addr_filter *filter, char *text, const char *program, struct error *error)
{
	const struct action *const action = take_action(&text);
	char *given = *text == '/' || *text == '.' ? text : strchr(text, '@');
	range_vector ranges = { 0 };

	if (given && *given == '@')
		*given++ = '\0';

	const char *const code = given == text || !*text ? "*" : text_trim(text), *const path = given ? text_trim(given)
	                                                                                              : program;
	const int fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;

	if (fd >= 0)
		vector_push(&filter->fds, fd);
	if (given && fd < 0)
		return FAIL(error, ERROR_USAGE, "--addr-filter: cannot open '%s': %m", path);

	const bool is_in_file = fd >= 0 && find_in_file(path, code, &ranges);
	bool ok = is_in_file || (!given && find_in_kernel(code, &ranges)) ||
	          FAIL(error, ERROR_USAGE,
	               "--addr-filter: there is no function or range '%s' in %s%s%s. It takes FUNCTION[@FILE], FILE or "
	               "START/SIZE@FILE",
	               code, fd >= 0 ? path : "", fd >= 0 && !given ? " or " : "", given ? "" : "the kernel");

	for (size_t i = 0; ok && i < ranges.count; i++) {
		ok = !action->has_size || ranges.items[i].end > ranges.items[i].start ||
		     FAIL(error, ERROR_USAGE,
		          "--addr-filter: the range '%s' is empty. Give it a size, as in 0x1000/0x200", code);
		append(filter, action, ranges.items[i], is_in_file ? fd : -1);
	}
	vector_deinit(&ranges);
	return ok;
}

bool addr_filter_parse(struct addr_filter *filter, const char *text, const char *program, struct error *error)
{
	string_vector parts = { 0 };

	text_split(text, ",", &parts);

	bool ok = parts.count <= MAX_FILTERS ||
	          FAIL(error, ERROR_USAGE, "--addr-filter takes at most %d filters", MAX_FILTERS);
	vector_for_each(part, &parts)
		ok = ok && add_filter(filter, *part, program, error);
	string_vector_deinit(&parts);
	return ok && (filter->count || FAIL(error, ERROR_USAGE, "--addr-filter needs a function or a file"));
}

void addr_filter_deinit(struct addr_filter *filter)
{
	vector_for_each(fd, &filter->fds)
		close(*fd);
	vector_deinit(&filter->fds);
	free(filter->text);
}
