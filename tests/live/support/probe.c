/* probe NAME: exits with 0 if the kernel lets this user do that, and with 1 if it does not. needs.py runs it. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int open_event(struct perf_event_attr attr, pid_t pid, int cpu)
{
	attr.size = sizeof(attr);
	attr.sample_period = 1000003;
	return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
}

static bool user_events(void)
{
	return open_event((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1 }, 0, -1) >= 0;
}

static bool kernel_events(void)
{
	return open_event((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE }, 0, -1) >= 0;
}

static bool cpu_events(void)
{
	return open_event((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE }, -1, 0) >= 0;
}

/* Some hypervisors offer counters that open and never overflow, so this waits for a sample of cycles. */
static bool pmu(void)
{
	const int fd = open_event((struct perf_event_attr){ .type = PERF_TYPE_HARDWARE, .exclude_kernel = 1 }, 0, -1);
	const volatile struct perf_event_mmap_page *const ring =
		mmap(NULL, 2 * (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	for (int i = 0; ring != MAP_FAILED && i < 100000000; i++)
		if (ring->data_head)
			return true;
	return false;
}

static bool executable_memory(void)
{
	const int all = PROT_READ | PROT_WRITE | PROT_EXEC;

	return mmap(NULL, 1, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED &&
	       mmap(NULL, 1, all, MAP_SHARED, memfd_create("probe", 0), 0) != MAP_FAILED;
}

static bool seccomp(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow });
}

static bool trace_child(void)
{
	const pid_t child = fork();

	if (child < 0)
		return false;
	if (child == 0)
		_exit(pause());

	const bool is_traced = !ptrace(PTRACE_SEIZE, child, NULL, NULL);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return is_traced;
}

/* Asks for the pid of a child that has just ended. */
static bool set_tid(void)
{
	const pid_t pid = fork();

	if (pid == 0)
		_exit(0);
	wait(NULL);

	struct clone_args arguments = { .exit_signal = SIGCHLD, .set_tid = (unsigned long)&pid, .set_tid_size = 1 };
	const long again = syscall(SYS_clone3, &arguments, sizeof(arguments));
	if (again == 0)
		_exit(0);
	return again > 0 && wait(NULL) == again;
}

/* Mounts over the working directory, so run it in a mount namespace of its own. */
static bool fuse(void)
{
	char options[64];

	snprintf(options, sizeof(options), "fd=%d,rootmode=040000,user_id=0,group_id=0", open("/dev/fuse", O_RDWR));
	return !mount("probe", ".", "fuse", 0, options);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		bool (*works)(void);
	} probes[] = {
		{ "user-events", user_events },
		{ "kernel-events", kernel_events },
		{ "cpu-events", cpu_events },
		{ "pmu", pmu },
		{ "executable-memory", executable_memory },
		{ "seccomp", seccomp },
		{ "ptrace", trace_child },
		{ "set-tid", set_tid },
		{ "fuse", fuse },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(probes) / sizeof(*probes); i++)
		if (strcmp(argv[1], probes[i].name) == 0)
			return !probes[i].works();
	return 2;
}
