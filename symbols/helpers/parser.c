#include "symbols/helpers/parser.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "symbols/helpers/sandbox.h"
#include "symbols/helpers/spawner.h"

enum {
	MAX_IDLE_PARSERS = 2
};

struct parser {
	struct channel channel;
	int32_t pid;
	uint64_t owner;
};

static struct {
	pthread_mutex_t lock;
	struct parser *idle[MAX_IDLE_PARSERS]; /* the most recently used last */
	size_t idle_count;
	struct sandbox_result sandbox; /* of the last parser whose sandbox was incomplete */
} parsers = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void run_parser(struct channel *channel, UNUSED const int *no_fds)
{
	prctl(PR_SET_NAME, "ptop-parser");

	const struct sandbox_result sandbox = sandbox_enter();
	channel_put(channel, &sandbox, sizeof(sandbox));
	channel_flush(channel);
	while (channel_serve(channel))
		malloc_trim(0);
}

/* The parser has seen no file yet, so its word on the sandbox can be trusted. */
static struct parser *start(uint64_t owner)
{
	struct parser *const parser = ecalloc(1, sizeof(*parser));
	struct sandbox_result sandbox;

	parser->owner = owner;
	channel_init(&parser->channel, spawner_spawn(run_parser, SOCK_STREAM, &parser->pid));
	channel_get(&parser->channel, &sandbox, sizeof(sandbox));
	pthread_mutex_lock(&parsers.lock);
	parsers.sandbox = sandbox.failed ? sandbox : parsers.sandbox;
	pthread_mutex_unlock(&parsers.lock);
	return parser;
}

static struct parser *remove_idle(size_t index)
{
	struct parser *const parser = parsers.idle[index];

	vector_replace(parsers.idle, &parsers.idle_count, sizeof(struct parser *), index, 1, NULL, 0);
	return parser;
}

static struct parser *take_idle(uint64_t owner)
{
	struct parser *parser = NULL;

	pthread_mutex_lock(&parsers.lock);
	for (size_t i = parsers.idle_count; !parser && i--;)
		if (parsers.idle[i]->owner == owner)
			parser = remove_idle(i);
	pthread_mutex_unlock(&parsers.lock);
	return parser;
}

void parser_allow(struct channel *channel, uint64_t cpu_ns)
{
	clockid_t clock;

	channel_require(channel, !channel->error && clock_getcpuclockid(((struct parser *)channel)->pid, &clock) == 0);
	if (!channel->error)
		channel_limit_cpu(channel, clock, cpu_ns);
}

static void start_call(struct channel *channel, helper_function *function, const struct held_file *const *files)
{
	parser_allow(channel, PARSER_CPU_LIMIT_NS);
	if (!channel->error && !held_files_send_call(channel->fd, function, files))
		channel->error = errno == EPIPE ? ECHILD : errno == EBADF ? EUSERS : errno;
	channel_get_number(channel, 0);
}

/* A parser that has died while it was idle costs nothing. */
struct channel *parser_begin(helper_function *function, const struct held_file *first, const struct held_file *second)
{
	const struct held_file *const files[MAX_PASSED_FDS] = { first, second };
	const uint64_t owner = held_file_owner(first ? first : second);
	const int code = errno;
	struct parser *parser;

	while ((parser = take_idle(owner))) {
		start_call(&parser->channel, function, files);
		if (!parser->channel.error)
			break;
		parser_kill(&parser->channel);
	}
	if (!parser) {
		parser = start(owner);
		start_call(&parser->channel, function, files);
	}
	errno = code;
	return &parser->channel;
}

void parser_kill(struct channel *channel)
{
	struct parser *const parser = (struct parser *)channel;

	if (parser->pid > 0)
		spawner_kill(parser->pid);
	close_fd(&channel->fd);
	free(parser);
}

bool parser_end(struct channel *channel)
{
	channel_require(channel, channel->in_next == channel->in_count);

	const int failure = channel->error, code = errno;
	struct parser *ended = (struct parser *)channel;

	if (!failure) {
		pthread_mutex_lock(&parsers.lock);
		ended = parsers.idle_count == MAX_IDLE_PARSERS ? remove_idle(0) : NULL;
		parsers.idle[parsers.idle_count++] = (struct parser *)channel;
		pthread_mutex_unlock(&parsers.lock);
	}
	if (ended)
		parser_kill(&ended->channel);
	errno = failure ? failure : code;
	return !failure;
}

char *parser_explain_sandbox(void)
{
	pthread_mutex_lock(&parsers.lock);

	const struct sandbox_result sandbox = parsers.sandbox;
	pthread_mutex_unlock(&parsers.lock);
	return sandbox_explain(sandbox);
}
