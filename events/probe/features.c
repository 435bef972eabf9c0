#include "events/probe/features.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "events/record/record.h"
#include "src/base/file.h"

enum {
	CAPABILITY_PERFMON = 38,
	SECCOMP_FILTER = 2,
	PARANOID_UNKNOWN = -2,
	PARANOID_NOTHING = 3
};

int perf_open(struct perf_event_attr *attr, int32_t pid, int32_t cpu, int leader_fd, uint32_t flags)
{
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, leader_fd, flags | PERF_FLAG_FD_CLOEXEC);
}

uint32_t own_pid_namespace(void)
{
	const ino_t first = 0xEFFFFFFC; /* the kernel's PROC_PID_INIT_INO */
	struct stat status;

	return stat("/proc/self/ns/pid", &status) || status.st_ino == first ? 0 : (uint32_t)status.st_ino;
}

uint64_t perf_max_frequency(void)
{
	const int64_t frequency = file_read_number(100000, "/proc/sys/kernel/perf_event_max_sample_rate");

	return (uint64_t)MAX(frequency, 1);
}

struct perf_event_attr perf_dummy_attr(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(struct perf_event_attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

/* Returns 0 if the kernel opens this event, or else the errno. */
static int features_try(const struct features *features, struct perf_event_attr *attr)
{
	AUTO_CLOSE int fd = perf_open(attr, features->has[FEATURE_CPU_WIDE] ? -1 : 0, MAX(sched_getcpu(), 0), -1, 0);

	return fd < 0 ? errno : 0;
}

static void ask_kernel(struct perf_event_attr *attr)
{
	attr->exclude_kernel = 0;
}

static void ask_ksymbol(struct perf_event_attr *attr)
{
	attr->ksymbol = 1;
}

static void ask_cgroup(struct perf_event_attr *attr)
{
	attr->cgroup = 1;
	attr->sample_type = PERF_SAMPLE_CGROUP;
}

static void ask_build_id(struct perf_event_attr *attr)
{
	attr->build_id = 1;
}

static void ask_lost_count(struct perf_event_attr *attr)
{
	attr->read_format = READ_FORMAT_LOST;
}

static const struct {
	void (*ask)(struct perf_event_attr *attr);
	const char *fallback;
} probes[FEATURE_COUNT] = {
	[FEATURE_CPU_WIDE] = { NULL, "sampling whole CPUs is not permitted: attaching to each thread" },
	[FEATURE_KERNEL] = { ask_kernel, "sampling the kernel is not permitted: user code only" },
	[FEATURE_KERNEL_NAMES] = { NULL, "the kernel's names are hidden: interrupts of idle CPUs are left out" },
	[FEATURE_KSYMBOL] = { ask_ksymbol, "no KSYMBOL records (Linux 5.1): new BPF programs have no names" },
	[FEATURE_CGROUP] = { ask_cgroup, "no cgroup in samples (Linux 5.7): reading it from /proc" },
	[FEATURE_BUILD_ID] = { ask_build_id,
	                       "no build ids in map records (Linux 5.12), or they would damage other profilers': "
	                       "knowing files by inode" },
	[FEATURE_LOST_COUNT] = { ask_lost_count, "no loss count for each event (Linux 6.0): counting LOST records" },
};

const char *feature_fallback(enum feature feature)
{
	return probes[feature].fallback;
}

/* Root, as in a container, is not told to use sudo, which would not help. */
char *features_remedy(enum paranoid_level level)
{
	return easprintf("%s, or: sudo sysctl kernel.perf_event_paranoid=%d",
	                 geteuid() ? "Run ptop with sudo"
	                           : "Grant the capability CAP_PERFMON (docker run --cap-add PERFMON)",
	                 (int)level);
}

char *features_explain(const struct features *features, enum paranoid_level level)
{
	AUTO_FREE char *remedy = features_remedy(level);

	if (features->paranoid > (int32_t)level)
		return easprintf("kernel.perf_event_paranoid is %d. %s", features->paranoid, remedy);
	return estrdup("the kernel refuses it, and not for kernel.perf_event_paranoid. A security module may tell why: "
	               "sudo dmesg");
}

static bool explain_refusal(const struct features *features, int code, struct error *error)
{
	AUTO_FREE char *status = file_read("/proc/self/status");
	const uint64_t capabilities = strtoull(status_field(status, "CapEff"), NULL, 16);
	const bool capable = capabilities >> CAP_SYS_ADMIN & 1 || capabilities >> CAPABILITY_PERFMON & 1;
	const bool filtered = strtol(status_field(status, "Seccomp"), NULL, 10) == SECCOMP_FILTER;
	const bool paranoid = features->paranoid >= PARANOID_NOTHING && code == EACCES;

	/* The kernel itself answers a null attr with EFAULT; a filter refuses it like any other call. */
	if (filtered && !paranoid && perf_open(NULL, 0, -1, -1, 0) < 0 && errno != EFAULT)
		return FAIL(error, ERROR_SYSTEM,
		            "a seccomp filter blocks perf_event_open (%s), as containers do by default.\n"
		            "Start the container with the capability that lifts it: docker run --cap-add PERFMON ...\n"
		            "or allow the call in the filter (systemd: SystemCallFilter=perf_event_open)",
		            strerror(code));
	/* Debian's and Ubuntu's levels above 2 are lifted by CAP_SYS_ADMIN, not by CAP_PERFMON. */
	if (paranoid)
		return FAIL(error, ERROR_SYSTEM,
		            "kernel.perf_event_paranoid is %d, so measuring takes the capability CAP_SYS_ADMIN.\n"
		            "%s%s\nor let users profile their own processes: sudo sysctl kernel.perf_event_paranoid=%d",
		            features->paranoid,
		            geteuid() ? "Run: sudo " : "Grant it: docker run --cap-add SYS_ADMIN ...",
		            geteuid() ? OWN_NAME : "", PARANOID_USER_CODE);
	if (code == ENOSYS)
		return FAIL(error, ERROR_SYSTEM,
		            "this kernel has no perf events. Boot one built with CONFIG_PERF_EVENTS=y");
	if (code != EACCES && code != EPERM)
		return FAIL(error, ERROR_SYSTEM, "perf_event_open failed: %s%s", strerror(code),
		            code == EMFILE                    ? ". Raise the limit (ulimit -n)"
		            : code == EINVAL || code == E2BIG ? ". ptop needs Linux 5.4 or later"
		                                              : "");
	if (!capable)
		return FAIL(error, ERROR_SYSTEM,
		            "perf_event_open is not permitted (%s), and ptop lacks the capability CAP_PERFMON.\n"
		            "%s%s\nor grant it to the program: sudo setcap "
		            "cap_perfmon,cap_bpf,cap_sys_ptrace,cap_syslog=ep "
		            "\"$(command -v %s)\"",
		            strerror(code), geteuid() ? "Run: sudo " : "Run: docker run --cap-add PERFMON ...",
		            geteuid() ? OWN_NAME : "", OWN_NAME);
	return FAIL(error, ERROR_SYSTEM,
	            "a security module (SELinux, AppArmor or lockdown) denies perf_event_open (%s).\n"
	            "See which, and its rule: sudo dmesg | grep -i -e denied -e lockdown",
	            strerror(code));
}

/* A user who may not see the kernel's symbols reads every address in /proc/kallsyms as 0. */
static bool sees_kernel_names(void)
{
	enum {
		LINES = 16
	};
	AUTO_FCLOSE FILE *names = file_open("/proc/kallsyms");
	char line[KIB];

	for (size_t i = 0; names && i < LINES && fgets(line, sizeof(line), names); i++)
		if (strtoull(line, NULL, 16))
			return true;
	return false;
}

/* Opens an event that reports this thread's mappings into a one-page ring. Returns the descriptor, or -1. */
static int watch_own_maps(bool with_build_ids, void **ring)
{
	struct perf_event_attr attr = perf_dummy_attr();

	attr.disabled = 0;
	attr.mmap = attr.mmap2 = 1;
	attr.build_id = with_build_ids;

	const int fd = perf_open(&attr, 0, -1, -1, 0);
	*ring = mmap(NULL, 2 * (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return fd;
}

/*
 * Some kernels leave PERF_RECORD_MISC_MMAP_BUILD_ID set in the next event's copy of a map record. A perf record running
 * beside ptop would then mistake devices and inodes for build ids. To detect that, this opens an event that requests
 * build ids between two events that do not, and maps a file.
 */
static bool build_ids_harm_others(void)
{
	const size_t page = (size_t)getpagesize();
	AUTO_CLOSE int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	void *rings[3];
	int fds[ARRAY_SIZE(rings)];
	bool is_flagged = false;

	for (size_t i = 0; i < ARRAY_SIZE(rings); i++)
		fds[i] = watch_own_maps(i == 1, &rings[i]);

	void *const code = mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, program, 0);
	if (code != MAP_FAILED)
		munmap(code, page);
	for (size_t i = 0; i < ARRAY_SIZE(rings); i++) {
		if (rings[i] != MAP_FAILED) {
			const struct perf_event_header *const record = (const void *)((const char *)rings[i] + page);

			is_flagged |= i != 1 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
			munmap(rings[i], 2 * page);
		}
		close_fd(&fds[i]);
	}
	return is_flagged;
}

bool features_probe(struct features *features, struct error *error)
{
	struct perf_event_attr attr = perf_dummy_attr();

	*features = (struct features){
		.has[FEATURE_CPU_WIDE] = true,
		.has[FEATURE_KERNEL_NAMES] = sees_kernel_names(),
		.vendor = cpu_vendor_of_host(),
		.paranoid = (int32_t)file_read_number(PARANOID_UNKNOWN, "/proc/sys/kernel/perf_event_paranoid"),
	};
	if (features_try(features, &attr)) {
		features->has[FEATURE_CPU_WIDE] = false;

		const int code = features_try(features, &attr);
		if (code)
			return explain_refusal(features, code, error);
	}
	for (size_t i = 0; i < FEATURE_COUNT; i++) {
		if (!probes[i].ask)
			continue;
		attr = perf_dummy_attr();
		probes[i].ask(&attr);
		features->has[i] = !features_try(features, &attr);
	}
	features->has[FEATURE_BUILD_ID] = features->has[FEATURE_BUILD_ID] && !build_ids_harm_others();
	return true;
}
