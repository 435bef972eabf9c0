#include "symbols/annotate/line_parser.h"

#include <poll.h>

#include "symbols/helpers/parser.h"

/* Decompressing debug sections at their limit takes about a minute. */
#define LINES_CPU_LIMIT_NS (120 * SECOND)
#define MAX_TEXT_BYTES (4 * MIB)
#define MAX_ALL_TEXT_BYTES (512 * MIB)

enum {
	MAX_NEEDED_PATH = 8192
};

/* Before it answers, the parser may ask for the further files that its debug information names. */
enum message {
	MESSAGE_ANSWER,
	MESSAGE_NEEDS_PATH,
	MESSAGE_NEEDS_SHARED
};

struct line_parser {
	struct channel *channel;
	struct held_file *debug;
	uint64_t stamp;
	bool has_copies;
	char *path, *symfs;
	struct located_file located; /* for its root and its access */
};

/* These run in the parser. */

static int receive_file(struct channel *channel)
{
	helper_function *unused;
	int fds[MAX_PASSED_FDS];

	channel_flush(channel);
	return channel_receive_call(channel->fd, &unused, fds) ? *fds : -1;
}

static int ask_for_path(void *channel, const char *path)
{
	if (strlen(path) >= MAX_NEEDED_PATH)
		return -1;
	channel_put_number(channel, MESSAGE_NEEDS_PATH);
	channel_put_text(channel, path);
	return receive_file(channel);
}

static int ask_for_shared(void *channel, const struct build_id *id, const char *link)
{
	channel_put_number(channel, MESSAGE_NEEDS_SHARED);
	channel_put_text(channel, link);
	channel_put(channel, id, sizeof(*id));
	return receive_file(channel);
}

/* A text is sent once, and then as its number from 1 on. */
struct sent_text {
	const char *text;
	uint64_t number;
};

static void put_shared_text(struct channel *channel, struct map *sent, const char *text)
{
	bool is_new = false;
	struct sent_text *const known = text ? map_insert(sent, (const void *)&text, &is_new) : NULL;

	if (is_new)
		known->number = sent->count;
	channel_put_number(channel, known ? known->number : 0);
	if (is_new)
		channel_put_text(channel, text);
}

static void serve_addresses(struct channel *channel, struct line_reader *reader)
{
	VECTOR(uint64_t) addresses;
	VECTOR(struct srcline) found = { 0 };
	struct strings strings = { 0 };
	struct map sent;

	channel_get_vector(channel, &addresses, SIZE_MAX);
	vector_for_each(address, &addresses)
		vector_push(&found, line_reader_find(reader, *address, &strings));
	map_init(&sent, sizeof(const char *), sizeof(struct sent_text));
	channel_put_number(channel, MESSAGE_ANSWER);
	channel_put_number(channel, line_reader_has_copies(reader));
	vector_for_each(srcline, &found) {
		put_shared_text(channel, &sent, srcline->file);
		put_shared_text(channel, &sent, srcline->inlined);
		put_shared_text(channel, &sent, srcline->chain);
		channel_put_number(channel, srcline->line);
	}
	map_deinit(&sent);
	strings_deinit(&strings);
	vector_deinit(&found);
	vector_deinit(&addresses);
}

static void serve_lines(struct channel *channel, const int *fds)
{
	AUTO_FREE char *path = channel_get_text(channel, SIZE_MAX);
	const struct debug_finder finder = { path ? path : "", ask_for_path, ask_for_shared, channel };
	struct line_reader *reader = fds[0] < 0 ? NULL : line_reader_open(fds[0], &finder);

	if (fds[1] >= 0)
		reader = line_reader_add_go(reader, fds[1]);
	channel_put_number(channel, MESSAGE_ANSWER);
	channel_put_number(channel, reader != NULL);
	while (reader && !channel->error)
		serve_addresses(channel, reader);
	line_reader_close(reader);
}

/* These run in ptop. */

/* A parser gets a path only with the target's rights, and the file of dwz only if that has the build id. */
static void send_needed_files(struct line_parser *parser)
{
	struct channel *const channel = parser->channel;
	const struct debug_search search = { parser->path, &parser->located, parser->symfs };

	for (enum message message; (message = (enum message)channel_get_number(channel, MESSAGE_NEEDS_SHARED));) {
		AUTO_FREE char *path = channel_get_text(channel, MAX_NEEDED_PATH);
		struct build_id id = { 0 };

		channel_get(channel, &id, message == MESSAGE_NEEDS_SHARED ? sizeof(id) : 0);
		channel_require(channel, path && id.size <= MAX_BUILD_ID);
		if (!path || channel->error)
			break;

		AUTO_HELD struct held_file *file = message == MESSAGE_NEEDS_SHARED
		                                           ? locate_by_build_id(&id, path, &search)
		                                           : locate_open_path(&parser->located, path);
		channel_require(channel, held_files_send_call(channel->fd, NULL,
		                                              (const struct held_file *[MAX_PASSED_FDS]){ file }));
	}
}

void line_parser_close(struct line_parser *parser)
{
	const int code = errno;

	if (!parser)
		return;
	if (parser->channel)
		parser_kill(parser->channel);
	held_file_close(&parser->debug);
	located_file_close(&parser->located);
	free(parser->path);
	free(parser->symfs);
	free(parser);
	errno = code;
}

struct line_parser *line_parser_open(struct held_file *debug, const struct held_file *go_program,
                                     const struct debug_search *search)
{
	struct line_parser *const parser = emalloc(sizeof(*parser));

	*parser = (struct line_parser){ .debug = held_file_dup(debug),
		                        .stamp = debug ? locate_stamp(debug) : 0,
		                        .path = estrdup(search->path),
		                        .symfs = estrdup(search->symfs),
		                        .located = { .root = held_file_dup(search->file->root),
		                                     .access = search->file->access,
		                                     .is_in_our_root = search->file->is_in_our_root } };
	parser->channel = parser_begin(serve_lines, debug, go_program);
	parser_allow(parser->channel, LINES_CPU_LIMIT_NS);
	channel_put_text(parser->channel, search->path);
	send_needed_files(parser);
	if (channel_get_number(parser->channel, true))
		return parser;
	errno = 0;
	parser_end(parser->channel);
	parser->channel = NULL;
	line_parser_close(parser);
	return NULL;
}

struct received_texts {
	VECTOR(const char *) all;
	size_t bytes;
};

static const char *get_shared_text(struct channel *channel, struct received_texts *texts, struct strings *strings)
{
	const size_t number = (size_t)channel_get_number(channel, texts->all.count + 1);

	if (number > texts->all.count) {
		AUTO_FREE char *text = channel_get_text(channel, MAX_TEXT_BYTES);

		texts->bytes += text ? strlen(text) : 0;
		channel_require(channel, texts->bytes <= MAX_ALL_TEXT_BYTES);
		vector_push(&texts->all, strings_intern(strings, text));
	}
	return number ? texts->all.items[number - 1] : NULL;
}

bool line_parser_find(struct line_parser *parser, const uint64_t *addresses, size_t count, struct strings *strings,
                      struct srcline *srclines)
{
	struct channel *const channel = parser->channel;
	struct received_texts texts = { 0 };

	parser_allow(channel, LINES_CPU_LIMIT_NS);
	channel_put_number(channel, count);
	channel_put(channel, addresses, count * sizeof(*addresses));
	send_needed_files(parser);
	parser->has_copies = channel_get_number(channel, true);
	for (struct srcline *srcline = srclines; srcline < srclines + count; srcline++) {
		srcline->file = get_shared_text(channel, &texts, strings);
		srcline->inlined = get_shared_text(channel, &texts, strings);
		srcline->chain = get_shared_text(channel, &texts, strings);
		srcline->line = (uint32_t)channel_get_number(channel, UINT32_MAX);
		channel_require(channel, !srcline->inlined == !srcline->chain);

		/* Listings count their lines up from these. */
		if (!srcline->line || srcline->line == UINT32_MAX)
			*srcline = (struct srcline){ .inlined = srcline->inlined, .chain = srcline->chain };
	}
	vector_deinit(&texts.all);
	if (channel->error && count)
		memset(srclines, 0, count * sizeof(*srclines));
	errno = channel->error;
	return !channel->error;
}

bool line_parser_is_spent(const struct line_parser *parser)
{
	struct pollfd peer = { parser->channel->fd, POLLIN, 0 };

	return parser->has_copies || parser->channel->error || poll(&peer, 1, 0) ||
	       (parser->debug && locate_stamp(parser->debug) != parser->stamp);
}
