#include "src/base/thread.h"

#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>

#include "src/base/clock.h"

bool thread_start(pthread_t *thread, const char *name, size_t stack_size, void *(*run)(void *), void *argument,
                  struct error *error)
{
	pthread_attr_t attributes;
	sigset_t all, ours;

	pthread_attr_init(&attributes);
	if (stack_size)
		pthread_attr_setstacksize(&attributes, stack_size);

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &ours);

	const int code = pthread_create(thread, &attributes, run, argument);
	pthread_sigmask(SIG_SETMASK, &ours, NULL);
	pthread_attr_destroy(&attributes);
	if (code)
		return FAIL(error, ERROR_SYSTEM,
		            "cannot start a thread: %s. It needs room within the limits on processes (ulimit -u) and "
		            "on memory (ulimit -v)",
		            strerror(code));
	pthread_setname_np(*thread, name);
	return true;
}

bool wakeup_open(int *fd, struct error *error)
{
	*fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return *fd >= 0 || FAIL(error, ERROR_SYSTEM, "cannot open a descriptor: %m. Raise the limit (ulimit -n)");
}

void wakeup_signal(int fd)
{
	eventfd_write(fd, 1);
}

void wakeup_clear(int fd)
{
	eventfd_t count;

	eventfd_read(fd, &count);
}

void poll_until(struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
	const uint64_t left = minus_or_zero(deadline_ns, now_ns());
	const struct timespec timeout = { .tv_sec = (time_t)(left / SECOND), .tv_nsec = (long)(left % SECOND) };

	if (ppoll(fds, count, deadline_ns == NEVER ? NULL : &timeout, NULL) < 0)
		for (size_t i = 0; i < count; i++)
			fds[i].revents = 0;
}
