#include "src/command.h"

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

__attribute__((noreturn)) static void run_child(char *const *argv, enum command_streams streams, int gate_fd,
                                                int output_fd)
{
	char go;

	if (streams == STREAMS_CAPTURED) {
		setsid(); /* with no terminal, it cannot write over the screen or take its keys */
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		dup2(output_fd, STDERR_FILENO);
	}
	if (streams != STREAMS_SHARED)
		dup2(STDERR_FILENO, STDOUT_FILENO);

	/* If ptop fails first, the gate closes and the command never runs. */
	if (read(gate_fd, &go, 1) == 1) {
		prctl(PR_SET_PDEATHSIG, SIGTERM); /* also if ptop crashes or runs out of memory */
		execvp(argv[0], argv);

		const int code = errno;
		send(gate_fd, &code, sizeof(code), MSG_NOSIGNAL);
	}
	_exit(ERROR_NOT_FOUND);
}

bool command_prepare(struct command *command, char *const *argv, enum command_streams streams, struct error *error)
{
	int gate[2], output[2] = { -1, -1 };

	*command = COMMAND_NONE;
	command->name = argv[0];
	command->own_group = streams == STREAMS_CAPTURED;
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
	command->pid = MAX(pid, 0);
	command->gate_fd = gate[0];
	command->output_fd = output[0];
	if (output[0] >= 0)
		fcntl(output[0], F_SETFL, O_NONBLOCK);
	signal(SIGCHLD, SIG_DFL); /* were it ignored, as our parent may have left it, the status would be lost */
	return pid > 0;
}

bool command_release(struct command *command, struct error *error)
{
	AUTO_CLOSE int gate_fd = take_fd(&command->gate_fd);
	int code;

	if (send(gate_fd, "", 1, MSG_NOSIGNAL) != 1 || read(gate_fd, &code, sizeof(code)) != sizeof(code))
		return true;
	if (code == ENOENT)
		return FAIL(error, ERROR_NOT_FOUND, "cannot run %s: %s", command->name,
		            strchr(command->name, '/') ? strerror(code)
		                                       : "command not found. Give its path, or check PATH");
	return FAIL(error, ERROR_NOT_EXECUTABLE, "cannot run %s: %s", command->name, strerror(code));
}

void command_signal(const struct command *command, int signal)
{
	if (command->pid)
		kill(command->own_group ? -command->pid : command->pid, signal);
}

bool command_wait(struct command *command, uint64_t timeout_ns, int *status)
{
	const uint64_t deadline_ns = now_ns() + timeout_ns;
	int raw;

	if (!command->pid)
		return false;
	while (waitpid(command->pid, &raw, WNOHANG) != command->pid) {
		if (now_ns() >= deadline_ns)
			return false;
		poll_until(NULL, 0, now_ns() + 2 * MILLISECOND);
	}
	command->pid = 0;
	*status = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
	return true;
}

void command_deinit(struct command *command)
{
	int status;

	close_fd(&command->gate_fd);
	close_fd(&command->output_fd);
	command_signal(command, SIGTERM);
	command_wait(command, TERMINATION_WAIT_NS, &status);
}
