#include "src/app/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "src/base/clock.h"
#include "src/base/thread.h"

/* After a signal, a write fails if the reader takes nothing for this long. */
#define STALL_TIMEOUT_NS (2 * SECOND)
#define REOPEN_NS (50 * MILLISECOND)

static bool fail(const struct output *output, struct error *error)
{
	error_set(error, ERROR_SYSTEM, "cannot write to %s: %s", output->name, strerror(output->code));

	/* A reader that has had enough, such as head, needs no message. */
	if (output->code == EPIPE)
		error->message[0] = '\0';
	return false;
}

static bool wait_for_room(struct output *output)
{
	struct pollfd fds[] = { { .fd = output->fd, .events = POLLOUT },
		                { .fd = output->signal_fd, .events = POLLIN } };

	while (!output->is_interrupted && !fds[0].revents) {
		poll_until(fds, ARRAY_SIZE(fds), NEVER);
		output->is_interrupted = fds[1].revents;
	}
	if (!fds[0].revents)
		poll_until(fds, 1, now_ns() + STALL_TIMEOUT_NS);
	errno = EINTR;
	return fds[0].revents;
}

static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
	struct output *const output = cookie;

	if (output->needs_truncation && ftruncate(output->fd, 0))
		output->code = errno;
	output->needs_truncation = false;
	for (size_t left = size; left && !output->code;) {
		ssize_t written = -1;

		/* A pipe that polls writable has room for PIPE_BUF bytes. */
		if (output->is_file || wait_for_room(output))
			written = write(output->fd, bytes + size - left, output->is_file ? left : MIN(left, PIPE_BUF));
		if (written >= 0)
			left -= (size_t)written;
		else if (errno != EAGAIN)
			output->code = errno;
	}
	return output->code ? 0 : (ssize_t)size;
}

/* For a named pipe, waits until it has a reader or a signal arrives. */
static int open_path(const char *path, int signal_fd)
{
	struct pollfd signal = { .fd = signal_fd, .events = POLLIN };
	struct stat status;

	for (;; poll_until(&signal, 1, now_ns() + REOPEN_NS)) {
		const int fd = open(path, O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);

		if (fd >= 0 || errno != ENXIO || signal.revents || stat(path, &status) || !S_ISFIFO(status.st_mode))
			return fd;
	}
}

bool output_open(struct output *output, const char *path, int signal_fd, struct error *error)
{
	struct stat status;

	*output = (struct output){
		.name = path ? path : "standard output",
		.fd = path ? open_path(path, signal_fd) : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0),
		.signal_fd = signal_fd,
	};
	if (output->fd >= 0 && fstat(output->fd, &status) == 0) {
		output->is_file = S_ISREG(status.st_mode);
		output->needs_truncation = output->is_file && path;
		output->stream = fopencookie(output, "w", (cookie_io_functions_t){ .write = write_all });
	}
	if (output->stream)
		return true;
	output->code = errno;
	close_fd(&output->fd);
	return fail(output, error);
}

void output_note_signal(struct output *output)
{
	output->is_interrupted = true;
}

bool output_flush(struct output *output, struct error *error)
{
	fflush(output->stream);
	return !output->code || fail(output, error);
}

bool output_close(struct output *output, struct error *error)
{
	fclose(output->stream);
	if (close(take_fd(&output->fd)) == 0)
		return true;
	output->code = errno;
	return fail(output, error);
}
