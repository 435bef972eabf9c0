/*
 * Fuzzes the options. The input is a configuration file and, after a form feed, one command-line argument on each line.
 */
#include "tests/fuzz/fuzz.h"

#include "src/base/text.h"
#include "src/cli/command_line.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Returns a hash of the parsed options, or 0 if they are refused. */
static uint64_t parse(const struct fuzz *fuzz, const void *file, size_t size, const string_vector *arguments)
{
	struct options options;
	struct error error;

	free(fuzz_save(fuzz, ".config/ptop/config", file, size));
	options_init(&options, &fuzz->pmus);

	const bool ok = command_line_parse(&options, (int)arguments->count - 1, arguments->items, &error);
	const uint64_t values[] = { options.query.keys,   options.interval_ns, options.rate.frequency,
		                    options.memory_bytes, options.stacks.mode, options.metrics.count };
	uint64_t hash = hash_bytes(0, values, sizeof(values));

	REQUIRE(ok || arguments->count > 2 || strstr(error.message, options.config.path));
	vector_for_each(event, &options.events)
		hash = hash_string(hash, event->name);
	options_deinit(&options);
	return ok ? hash | 1 : 0;
}

/* Copies the file with a byte order mark, CRLF line ends and extra white space, none of which may matter. */
static void make_untidy(const char *file, size_t size, char_vector *untidy)
{
	vector_append(untidy, BYTE_ORDER_MARK "\r\n\t", strlen(BYTE_ORDER_MARK "\r\n\t"));
	for (const char *at = file; at < file + size; at++) {
		if (*at == '\n')
			vector_append(untidy, " \t\r\n\r\n  ", strlen(" \t\r\n\r\n  "));
		else
			vector_push(untidy, *at);
	}
}

void fuzz_one(const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	const char *const file = (const char *)data, *const feed = memchr(file, '\f', size);
	const size_t length = feed ? (size_t)(feed - file) : size;
	AUTO_FREE char *line = estrndup(file + length, size - length);
	string_vector arguments = { 0 };
	char_vector untidy = { 0 };

	vector_push(&arguments, estrdup("ptop"));
	text_split(line, "\n", &arguments);
	vector_push(&arguments, NULL);
	make_untidy(file, length, &untidy);

	const uint64_t result = parse(fuzz, file, length, &arguments);
	if (untidy.count < 64 * KIB)
		REQUIRE(parse(fuzz, untidy.items, untidy.count, &arguments) == result);
	vector_deinit(&untidy);
	string_vector_deinit(&arguments);
}
