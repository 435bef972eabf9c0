#include "symbols/helpers/opener.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "src/base/thread.h"
#include "symbols/helpers/spawner.h"

enum {
	MAX_IDLE_CONNECTIONS = 2
};

struct connection {
	struct channel channel;
	uint32_t generation;
};

/* A request on `control` is a call with the socket of a new connection, or one without that a descriptor follows. */
static struct {
	pthread_mutex_t lock;
	int control;
	uint32_t generation;
	struct connection *idle[MAX_IDLE_CONNECTIONS];
	size_t idle_count;
} opener = { .lock = PTHREAD_MUTEX_INITIALIZER, .control = -1 };

static void *serve_connection(void *socket)
{
	struct channel channel;

	channel_init(&channel, (int)(intptr_t)socket);
	while (channel_serve(&channel))
		continue;
	close(channel.fd);
	return NULL;
}

static void *close_descriptor(void *fd)
{
	close((int)(intptr_t)fd);
	return NULL;
}

static void run_opener(struct channel *control, UNUSED const int *no_fds)
{
	struct rlimit files;
	helper_function *function;
	int fds[MAX_PASSED_FDS];

	prctl(PR_SET_NAME, "ptop-opener");
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	while (channel_receive_call(control->fd, &function, fds)) {
		const bool is_close = !function;
		struct error ignored;
		pthread_t thread;

		if (is_close && recv(control->fd, fds, sizeof(*fds), 0) != sizeof(*fds))
			break;
		if (thread_start(&thread, "ptop-opener", 0, is_close ? close_descriptor : serve_connection,
		                 (void *)(intptr_t)*fds, &ignored))
			pthread_detach(thread);
		else
			close_fd(fds);
	}
}

static void disconnect(struct connection *connection)
{
	close_fd(&connection->channel.fd);
	free(connection);
}

static bool restart(void)
{
	int32_t pid;

	close_fd(&opener.control);
	opener.generation++;
	opener.control = spawner_spawn(run_opener, SOCK_SEQPACKET, &pid);
	return opener.control >= 0;
}

static struct connection *connect_anew(void)
{
	struct connection *const connection = emalloc(sizeof(*connection));
	int ends[2] = { -1, -1 };
	const bool has_ends = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
	const int fds[MAX_PASSED_FDS] = { ends[1], -1, -1 };

	pthread_mutex_lock(&opener.lock);

	const bool is_sent = has_ends && (channel_send_call(opener.control, run_opener, fds) ||
	                                  (restart() && channel_send_call(opener.control, run_opener, fds)));
	channel_init(&connection->channel, is_sent ? take_fd(&ends[0]) : -1);
	connection->generation = opener.generation;
	pthread_mutex_unlock(&opener.lock);
	close_fd(&ends[0]);
	close_fd(&ends[1]);
	return connection;
}

static struct connection *take_idle(void)
{
	pthread_mutex_lock(&opener.lock);

	struct connection *const connection = opener.idle_count ? opener.idle[--opener.idle_count] : NULL;
	pthread_mutex_unlock(&opener.lock);
	return connection;
}

static void start_call(struct channel *channel, helper_function *function, int passed_fd)
{
	channel_require(channel,
	                !channel->error && channel_send_call(channel->fd, function,
	                                                     (const int[MAX_PASSED_FDS]){ passed_fd, -1, -1 }));
	channel_get_number(channel, 0);
}

/* An idle connection may lead to an opener that has died since. */
struct channel *opener_begin(helper_function *function, int passed_fd, uint32_t *generation)
{
	struct connection *connection;

	while ((connection = take_idle())) {
		start_call(&connection->channel, function, passed_fd);
		if (!connection->channel.error)
			break;
		disconnect(connection);
	}
	if (!connection) {
		connection = connect_anew();
		start_call(&connection->channel, function, passed_fd);
	}
	if (*generation && *generation != connection->generation && !connection->channel.error)
		connection->channel.error = EBADF;
	*generation = connection->generation;
	return &connection->channel;
}

bool opener_end(struct channel *channel)
{
	struct connection *const connection = (struct connection *)channel;
	const int code = channel->error;

	pthread_mutex_lock(&opener.lock);

	const bool is_kept = !code && opener.idle_count < MAX_IDLE_CONNECTIONS;
	if (is_kept)
		opener.idle[opener.idle_count++] = connection;
	pthread_mutex_unlock(&opener.lock);
	if (!is_kept)
		disconnect(connection);
	/* The file is not to blame for the opener's death, and another try may succeed. */
	errno = code == ECHILD ? EUSERS : code ? code : errno;
	return !code;
}

void opener_close(struct opener_fd file)
{
	const int code = errno;

	pthread_mutex_lock(&opener.lock);
	if (file.generation == opener.generation &&
	    channel_send_call(opener.control, NULL, (const int[MAX_PASSED_FDS]){ -1, -1, -1 }))
		send(opener.control, &file.fd, sizeof(file.fd), MSG_NOSIGNAL);
	pthread_mutex_unlock(&opener.lock);
	errno = code;
}
