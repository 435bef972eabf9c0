#include "src/app/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "src/base/clock.h"
#include "src/base/thread.h"

#define TERMINATION_WAIT_NS (300 * MILLISECOND)

__attribute__((noreturn)) static void run_child(char *const *argv, enum workload_streams streams, int gate_fd,
                                                int output_fd)
{
	char go;

	if (streams == STREAMS_CAPTURED) {
		setsid(); /* without a terminal, the command cannot write over the screen or take its keys */
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		dup2(output_fd, STDERR_FILENO);
	}
	if (streams != STREAMS_SHARED)
		dup2(STDERR_FILENO, STDOUT_FILENO);

	/* If ptop fails first, the gate closes and the command never runs. */
	if (read(gate_fd, &go, 1) == 1) {
		prctl(PR_SET_PDEATHSIG, SIGTERM); /* end the command even if ptop crashes or is killed */
		execvp(argv[0], argv);

		const int code = errno;
		send(gate_fd, &code, sizeof(code), MSG_NOSIGNAL);
	}
	_exit(ERROR_NOT_FOUND);
}

bool workload_prepare(struct workload *workload, char *const *argv, enum workload_streams streams, struct error *error)
{
	int gate[2], output[2] = { -1, -1 };

	*workload = WORKLOAD_NONE;
	workload->name = argv[0];
	workload->own_group = streams == STREAMS_CAPTURED;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return FAIL(error, ERROR_SYSTEM, "cannot start %s: %m", argv[0]);

	const pid_t pid = streams == STREAMS_CAPTURED && pipe2(output, O_CLOEXEC) ? -1 : fork();
	if (pid == 0) {
		close(gate[0]);
		run_child(argv, streams, gate[1], output[1]);
	}
	if (pid < 0)
		error_set(error, ERROR_SYSTEM, "cannot start %s: %m", argv[0]);
	close_fd(&gate[1]);
	close_fd(&output[1]);
	workload->pid = MAX(pid, 0);
	workload->gate_fd = gate[0];
	workload->output_fd = output[0];
	if (output[0] >= 0)
		fcntl(output[0], F_SETFL, O_NONBLOCK);
	signal(SIGCHLD, SIG_DFL); /* if ptop inherited SIG_IGN, the exit status would be lost */
	return pid > 0;
}

bool workload_release(struct workload *workload, struct error *error)
{
	AUTO_CLOSE int gate_fd = take_fd(&workload->gate_fd);
	int code;

	if (send(gate_fd, "", 1, MSG_NOSIGNAL) != 1 || read(gate_fd, &code, sizeof(code)) != sizeof(code))
		return true;
	if (code == ENOENT)
		return FAIL(error, ERROR_NOT_FOUND, "cannot run %s: %s", workload->name,
		            strchr(workload->name, '/') ? strerror(code)
		                                        : "command not found. Give its path, or check PATH");
	return FAIL(error, ERROR_NOT_EXECUTABLE, "cannot run %s: %s", workload->name, strerror(code));
}

void workload_signal(const struct workload *workload, int signal)
{
	if (workload->pid)
		kill(workload->own_group ? -workload->pid : workload->pid, signal);
}

bool workload_wait(struct workload *workload, uint64_t timeout_ns, int *status)
{
	const uint64_t deadline_ns = now_ns() + timeout_ns;
	int raw;

	if (!workload->pid)
		return false;
	while (waitpid(workload->pid, &raw, WNOHANG) != workload->pid) {
		if (now_ns() >= deadline_ns)
			return false;
		poll_until(NULL, 0, now_ns() + 2 * MILLISECOND);
	}
	workload->pid = 0;
	*status = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
	return true;
}

int workload_failure(const struct workload *workload)
{
	siginfo_t info = { 0 };

	if (!workload->pid || waitid(P_PID, (id_t)workload->pid, &info, WEXITED | WNOHANG | WNOWAIT) || !info.si_pid)
		return 0;
	return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

void workload_deinit(struct workload *workload)
{
	int status;

	close_fd(&workload->gate_fd);
	close_fd(&workload->output_fd);
	workload_signal(workload, SIGTERM);
	workload_wait(workload, TERMINATION_WAIT_NS, &status);
}
