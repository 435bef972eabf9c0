#include "symbols/helpers/spawner.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "src/base/thread.h"

/* A helper that has not exited this long after SIGKILL is waiting for a file server. */
#define EXIT_TIMEOUT_NS (100 * MILLISECOND)

/* A request is a call with the helper's socket, or a call of NULL that a pid follows. */
static struct {
	pthread_mutex_t lock;
	int control;
	pid_t pid;
	bool has_stopped;
} spawner = { PTHREAD_MUTEX_INITIALIZER, -1, 0, false };

/* A helper must not keep a pipe of ptop's open. A sanitizer's reports need standard error. */
static int close_all_but(int kept)
{
	const int moved = kept > STDERR_FILENO ? kept : fcntl(kept, F_DUPFD, STDERR_FILENO + 1);
	id_vector fds = { 0 };

	close(STDIN_FILENO);
	open("/dev/null", O_RDWR);
	dup2(STDIN_FILENO, STDOUT_FILENO);
	if (!IS_SANITIZED)
		dup2(STDIN_FILENO, STDERR_FILENO);
	close(STDIN_FILENO); /* makes room for the folder */
	file_list_ids(&fds, "/proc/self/fd");
	dup2(STDOUT_FILENO, STDIN_FILENO);
	vector_for_each(fd, &fds)
		if (*fd > STDERR_FILENO && *fd != moved)
			close(*fd);
	vector_deinit(&fds);
	return moved;
}

static void run_helper(helper_function *function, int socket)
{
	static const int no_fds[MAX_PASSED_FDS] = { -1, -1, -1 };
	struct channel channel;

	channel_init(&channel, socket);
	channel_put(&channel, &(int32_t){ getpid() }, sizeof(int32_t));
	channel_flush(&channel);
	function(&channel, no_fds);
	_exit(EXIT_SUCCESS);
}

/* Returns false once ptop has gone. */
static bool take_request(int control, int signal_fd, id_vector *children)
{
	helper_function *function;
	int fds[MAX_PASSED_FDS];
	int32_t pid;

	if (!channel_receive_call(control, &function, fds))
		return false;
	if (!function) {
		if (recv(control, &pid, sizeof(pid), 0) == sizeof(pid) && id_vector_has(children, pid))
			kill(pid, SIGKILL);
		return true;
	}
	if (!(pid = fork())) {
		close(control);
		close(signal_fd);
		run_helper(function, *fds);
	}
	if (pid > 0)
		vector_push(children, pid);
	else
		send(*fds, &(int32_t){ -EUSERS }, sizeof(int32_t), MSG_NOSIGNAL);
	close_fd(fds);
	return true;
}

/* A helper that has been stopped would never answer, so it is killed. */
static void reap(int signal_fd, id_vector *children)
{
	struct signalfd_siginfo info;
	int status;

	while (read(signal_fd, &info, sizeof(info)) > 0)
		continue;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
		if (WIFSTOPPED(status))
			kill(pid, SIGKILL);
		for (size_t i = children->count; !WIFSTOPPED(status) && i--;)
			if (children->items[i] == pid)
				vector_splice(children, i, 1, NULL, 0);
	}
}

/* All signals stay blocked, here and in the helpers: ptop still needs them for its last snapshot after Ctrl-C. */
static void run_spawner(int socket)
{
	const int control = close_all_but(socket);
	id_vector children = { 0 };
	sigset_t signals;

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);

	const int signal_fd = signalfd(-1, &signals, SFD_NONBLOCK);
	struct pollfd fds[] = { { signal_fd, POLLIN, 0 }, { control, POLLIN, 0 } };
	do {
		poll_until(fds, ARRAY_SIZE(fds), NEVER);
		if (fds[0].revents)
			reap(signal_fd, &children);
	} while (!fds[1].revents || take_request(control, signal_fd, &children));

	vector_for_each(pid, &children)
		kill(*pid, SIGKILL);
	for (const uint64_t end_ns = now_ns() + EXIT_TIMEOUT_NS; children.count && now_ns() < end_ns;) {
		poll_until(fds, 1, end_ns);
		reap(signal_fd, &children);
	}
	_exit(EXIT_SUCCESS);
}

static bool restart(void)
{
	sigset_t all, ours;
	char name[16];
	int ends[2];

	close_fd(&spawner.control);
	if (spawner.pid > 0)
		waitpid(spawner.pid, NULL, WNOHANG);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return false;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &ours);
	prctl(PR_GET_NAME, name);
	prctl(PR_SET_NAME, "ptop-spawner"); /* before the fork, so that -p never finds a second ptop */
	if (!(spawner.pid = fork()))
		run_spawner(ends[1]);
	prctl(PR_SET_NAME, name);

	pthread_sigmask(SIG_SETMASK, &ours, NULL);
	close(ends[1]);
	spawner.control = ends[0];
	if (spawner.pid < 0)
		close_fd(&spawner.control);
	return spawner.pid > 0;
}

void spawner_start(void)
{
	pthread_mutex_lock(&spawner.lock);
	if (spawner.control < 0)
		restart();
	pthread_mutex_unlock(&spawner.lock);
}

void spawner_stop(void)
{
	struct pollfd control = { -1, POLLIN, 0 };

	pthread_mutex_lock(&spawner.lock);
	spawner.has_stopped = true;
	control.fd = take_fd(&spawner.control);
	pthread_mutex_unlock(&spawner.lock);
	if (control.fd < 0)
		return;
	shutdown(control.fd, SHUT_WR);
	poll_until(&control, 1, now_ns() + 2 * EXIT_TIMEOUT_NS);
	if (control.revents)
		waitpid(spawner.pid, NULL, 0);
	close(control.fd);
}

int spawner_spawn(helper_function *function, int socket_type, int32_t *pid)
{
	int ends[2];

	if (socketpair(AF_UNIX, socket_type | SOCK_CLOEXEC, 0, ends))
		return -1;

	const int fds[MAX_PASSED_FDS] = { ends[1], -1, -1 };
	pthread_mutex_lock(&spawner.lock);
	const bool is_sent = !spawner.has_stopped && (channel_send_call(spawner.control, function, fds) ||
	                                              (restart() && channel_send_call(spawner.control, function, fds)));
	*pid = errno == EMFILE || errno == ENFILE ? -errno : -EUSERS;
	pthread_mutex_unlock(&spawner.lock);
	close(ends[1]);
	if (is_sent && TEMP_FAILURE_RETRY(recv(ends[0], pid, sizeof(*pid), 0)) != sizeof(*pid))
		*pid = -EUSERS;
	if (*pid > 0)
		return ends[0];
	close(ends[0]);
	errno = -*pid;
	return -1;
}

void spawner_kill(int32_t pid)
{
	pthread_mutex_lock(&spawner.lock);
	if (channel_send_call(spawner.control, NULL, (const int[MAX_PASSED_FDS]){ -1, -1, -1 }))
		send(spawner.control, &pid, sizeof(pid), MSG_NOSIGNAL);
	pthread_mutex_unlock(&spawner.lock);
}
