#include "symbols/helpers/channel.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "src/base/clock.h"
#include "src/base/workers.h"

#define CPU_CHECK_NS SECOND

/*
 * A descriptor that one of the opener's threads has answered with may come back in a call to another. That orders the
 * two threads, by way of ptop. This counter tells ThreadSanitizer so, which sees only one process.
 */
static _Atomic uint32_t messages;

void channel_init(struct channel *channel, int fd)
{
	channel->fd = fd;
	channel->error = fd < 0 ? errno : 0;
	channel->cpu_limit_ns = channel->out_count = channel->in_next = channel->in_count = 0;
}

void channel_limit_cpu(struct channel *channel, clockid_t peer_clock, uint64_t limit_ns)
{
	channel->peer_clock = peer_clock;
	channel->cpu_limit_ns = limit_ns;
	channel->cpu_began_ns = clock_read_ns(peer_clock);
}

/* The peer's CPU time counts as this worker's, which tells a parser that is busy from one that waits for a file. */
static void wait_for_peer(struct channel *channel, short events)
{
	struct pollfd peer = { channel->fd, events, 0 };

	workers_follow_clock(&channel->peer_clock);
	while (!channel->error && poll(&peer, 1, (int)(MIN(channel->cpu_limit_ns, CPU_CHECK_NS) / MILLISECOND)) <= 0)
		if (clock_read_ns(channel->peer_clock) > channel->cpu_began_ns + channel->cpu_limit_ns)
			channel->error = ETIME;
	workers_follow_clock(NULL);
}

/* Returns how many bytes a send or a recv has moved, after waiting if it would have blocked. */
static size_t count_moved(struct channel *channel, ssize_t result, short events)
{
	if (result < 0 && errno == EAGAIN)
		wait_for_peer(channel, events);
	else
		channel_require(channel, result > 0 || (result < 0 && errno == EINTR));
	return (size_t)MAX(result, 0);
}

static void send_all(struct channel *channel, const uint8_t *bytes, size_t size)
{
	const int flags = MSG_NOSIGNAL | (channel->cpu_limit_ns ? MSG_DONTWAIT : 0);

	for (size_t sent = 0; sent < size && !channel->error;)
		sent += count_moved(channel, send(channel->fd, bytes + sent, size - sent, flags), POLLOUT);
}

/* Any descriptors that the peer has attached are discarded by the kernel. */
static size_t receive_some(struct channel *channel, uint8_t *bytes, size_t size)
{
	return count_moved(channel, recv(channel->fd, bytes, size, channel->cpu_limit_ns ? MSG_DONTWAIT : 0), POLLIN);
}

void channel_flush(struct channel *channel)
{
	atomic_fetch_add_explicit(&messages, 1, memory_order_release);
	send_all(channel, channel->out, channel->out_count);
	channel->out_count = 0;
}

void channel_put(struct channel *channel, const void *bytes, size_t size)
{
	if (size > sizeof(channel->out) - channel->out_count)
		channel_flush(channel);
	if (size > sizeof(channel->out)) {
		send_all(channel, bytes, size);
	} else if (size) {
		memcpy(channel->out + channel->out_count, bytes, size);
		channel->out_count += size;
	}
}

void channel_put_number(struct channel *channel, uint64_t number)
{
	channel_put(channel, &number, sizeof(number));
}

void channel_put_text(struct channel *channel, const char *text)
{
	const size_t size = text ? strlen(text) + 1 : 0;

	channel_put_number(channel, size);
	channel_put(channel, text, size);
}

void channel_get(struct channel *channel, void *bytes, size_t size)
{
	uint8_t *const to = bytes;

	channel_flush(channel);
	for (size_t done = 0; done < size && !channel->error;) {
		const size_t buffered = MIN(channel->in_count - channel->in_next, size - done);

		if (buffered) {
			memcpy(to + done, channel->in + channel->in_next, buffered);
			channel->in_next += buffered;
			done += buffered;
		} else if (size - done >= sizeof(channel->in)) {
			done += receive_some(channel, to + done, size - done);
		} else {
			channel->in_next = 0;
			channel->in_count = receive_some(channel, channel->in, sizeof(channel->in));
		}
	}
	if (channel->error && size)
		memset(bytes, 0, size);
}

uint64_t channel_get_number(struct channel *channel, uint64_t most)
{
	uint64_t number;

	channel_get(channel, &number, sizeof(number));
	channel_require(channel, number <= most);
	return channel->error ? 0 : number;
}

void *channel_get_items(struct channel *channel, size_t item_size, size_t most_bytes, size_t *count)
{
	const size_t size = (size_t)channel_get_number(channel, most_bytes / item_size) * item_size;
	uint8_t *items = NULL;

	for (size_t done = 0, more; done < size && !channel->error; done += more) {
		more = MIN(size - done, MAX(done, MIB));
		items = ereallocarray(items, done + more, 1);
		channel_get(channel, items + done, more);
	}
	*count = channel->error ? 0 : size / item_size;
	if (*count)
		return items;
	free(items);
	return NULL;
}

char *channel_get_text(struct channel *channel, size_t most_bytes)
{
	size_t size;
	char *const text = channel_get_items(channel, 1, most_bytes, &size);

	if (text)
		text[size - 1] = '\0';
	return text;
}

struct call {
	helper_function *function;
	uint64_t passed; /* a mask of the descriptors that are not -1 */
};

union passed_fds {
	struct cmsghdr header;
	uint8_t bytes[CMSG_SPACE(MAX_PASSED_FDS * sizeof(int))];
};

bool channel_send_call(int socket, helper_function *function, const int *fds)
{
	struct call call = { function, 0 };
	union passed_fds control = { .bytes = { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ &call, sizeof(call) }, .msg_iovlen = 1 };
	size_t size = 0;

	for (size_t i = 0; i < MAX_PASSED_FDS; i++) {
		if (fds[i] < 0)
			continue;
		memcpy(control.bytes + CMSG_LEN(size), &fds[i], sizeof(int));
		size += sizeof(int);
		call.passed |= BIT(i);
	}
	if (size) {
		control.header.cmsg_len = CMSG_LEN(size);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(size);
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) == sizeof(call);
}

/* A receiver that is out of descriptors gets fewer than were sent. */
bool channel_receive_call(int socket, helper_function **function, int *fds)
{
	struct call call;
	union passed_fds control = { .bytes = { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ &call, sizeof(call) },
		                  .msg_iovlen = 1,
		                  .msg_control = &control,
		                  .msg_controllen = sizeof(control) };
	size_t size = 0;

	if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) != sizeof(call))
		return false;
	(void)atomic_load_explicit(&messages, memory_order_acquire);
	for (size_t i = 0; i < MAX_PASSED_FDS; i++) {
		fds[i] = -1;
		if (call.passed & BIT(i) && message.msg_controllen && CMSG_LEN(size) < control.header.cmsg_len) {
			memcpy(&fds[i], control.bytes + CMSG_LEN(size), sizeof(int));
			size += sizeof(int);
		}
	}
	*function = call.function;
	return true;
}

bool channel_serve(struct channel *channel)
{
	helper_function *function;
	int fds[MAX_PASSED_FDS];

	if (!channel_receive_call(channel->fd, &function, fds))
		return false;
	channel_put_number(channel, 0); /* tells the caller that this helper was still there */
	channel_flush(channel);
	function(channel, fds);
	for (size_t i = 0; i < MAX_PASSED_FDS; i++)
		close_fd(&fds[i]);
	channel_flush(channel);
	return !channel->error;
}
