#include "symbols/helpers/sandbox.h"

#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#ifdef HAVE_LIBSECCOMP
#include <seccomp.h>
#endif

#include "src/base/util.h"

#define NOBODY 65534
#define MAX_HEAP_BYTES (4096 * (uint64_t)MIB)
#define MAX_MAPPED_BYTES (8 * MAX_HEAP_BYTES) /* files that are mapped for reading count too */
#define MAX_MEMFD_BYTES (512 * MIB)

enum {
	MAX_DESCRIPTORS = 16
};

static bool lower_limit(uint32_t resource, uint64_t most)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return false;
	limit.rlim_cur = limit.rlim_max = (rlim_t)MIN(limit.rlim_cur, most);
	return setrlimit(resource, &limit) == 0;
}

/* A cgroup may run out of memory below the limit, and the kernel then kills a parser before anything else. */
static bool limit_resources(void)
{
	const uint64_t half_of_memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() / 2;
	AUTO_FCLOSE FILE *score = fopen("/proc/self/oom_score_adj", "we");

	if (score)
		fputs("1000", score);
	return lower_limit(RLIMIT_CORE, 0) && lower_limit(RLIMIT_NOFILE, MAX_DESCRIPTORS) &&
	       lower_limit(RLIMIT_FSIZE, MAX_MEMFD_BYTES) &&
	       (IS_SANITIZED || (lower_limit(RLIMIT_DATA, MIN(half_of_memory, MAX_HEAP_BYTES)) &&
	                         lower_limit(RLIMIT_AS, MAX_MAPPED_BYTES)));
}

/* Only root can become another user, and any other is unprivileged as it is. */
static bool become_nobody(void)
{
	for (uint64_t capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;)
		capability++;
	return (getuid() && geteuid()) || (setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 &&
	                                   setresuid(NOBODY, NOBODY, NOBODY) == 0);
}

static bool drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capset, &header, none) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

#ifdef HAVE_LIBSECCOMP
/* Each call is allowed if (argument & mask) == value. Names that an architecture lacks are skipped. */
static const struct allowed_calls {
	const char *names;
	uint32_t argument;
	uint64_t mask, value;
} allowed[] = {
	{ .names = "read pread64 lseek _llseek fstat fstat64 close dup dup2 dup3 recv recvfrom recvmsg send sendto" },
	{ .names = "brk munmap mremap madvise sysinfo futex clock_gettime clock_gettime64 rt_sigreturn exit "
	           "exit_group" },
	{ .names = "memfd_create write pwrite64 ftruncate ftruncate64 sendfile sendfile64" }, /* for split DWARF */
	{ "mmap mmap2 mprotect", 2, PROT_EXEC, 0 },
	{ "fcntl fcntl64", 1, UINT32_MAX, F_GETFL },
	{ "newfstatat fstatat64", 3, AT_EMPTY_PATH, AT_EMPTY_PATH }, /* the C library's fstat */
	{ "statx", 2, AT_EMPTY_PATH, AT_EMPTY_PATH },
#ifdef __SANITIZE_ADDRESS__
	{ .names = "sigaltstack" }, /* which it calls before any function that does not return */
#endif
};

static int add_rules(scmp_filter_ctx filter, uint32_t action, const struct allowed_calls *calls)
{
	AUTO_FREE char *names = estrdup(calls->names);
	int result = 0;

	for (char *rest = names; rest && !result;) {
		const int number = seccomp_syscall_resolve_name(strsep(&rest, " "));

		if (number >= 0)
			result = seccomp_rule_add_array(filter, action, number, calls->mask != 0,
			                                &(struct scmp_arg_cmp){ calls->argument, SCMP_CMP_MASKED_EQ,
			                                                        calls->mask, calls->value });
	}
	return result;
}

/*
 * Any other call fails, which a library can cope with. libdw insists on opening a .dwo file itself: an open for reading
 * "returns" descriptor 0 without being run, and dwo.c puts the file there.
 */
static int load_filter(void)
{
	static const struct allowed_calls opens = { "openat", 2, O_ACCMODE | O_CLOEXEC | O_CREAT | O_DIRECTORY,
		                                    O_RDONLY };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int result = filter ? add_rules(filter, SCMP_ACT_ERRNO(0), &opens) : -ENOSYS;

	for (size_t i = 0; i < ARRAY_SIZE(allowed) && !result; i++)
		result = add_rules(filter, SCMP_ACT_ALLOW, &allowed[i]);
	if (!result) {
		seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
		result = seccomp_load(filter);
	}
	seccomp_release(filter);
	return -result;
}
#endif

struct sandbox_result sandbox_enter(void)
{
	struct sandbox_result result = { SANDBOX_COMPLETE, 0 };

	for (char **variable = environ; variable && *variable; variable++) /* they may have secrets */
		memset(*variable, 0, strlen(*variable));
	if (!limit_resources())
		result = (struct sandbox_result){ SANDBOX_MEMORY, errno };
	if (!become_nobody())
		result = (struct sandbox_result){ SANDBOX_USER, errno };
	if (!drop_capabilities())
		result = (struct sandbox_result){ SANDBOX_CAPABILITIES, errno };
#ifdef HAVE_LIBSECCOMP
	const int code = load_filter();

	return code ? (struct sandbox_result){ SANDBOX_SECCOMP, code } : result;
#else
	return result.failed > SANDBOX_MEMORY ? result : (struct sandbox_result){ SANDBOX_NO_LIBRARY, 0 };
#endif
}

char *sandbox_explain(struct sandbox_result result)
{
	static const char *const lacks[] = {
		[SANDBOX_MEMORY] = "have no memory limit",
		[SANDBOX_USER] = "run as root, as they cannot become the user 65534",
		[SANDBOX_CAPABILITIES] = "keep their capabilities",
		[SANDBOX_SECCOMP] = "have no seccomp filter",
	};

	if (result.failed == SANDBOX_NO_LIBRARY)
		return estrdup(
			"Build ptop with libseccomp: the processes that parse targets' files have no seccomp filter.");
	return result.failed
	               ? easprintf(
				 "Profile only programs that you trust: the processes that parse their files %s (%s).",
				 lacks[result.failed], strerror(result.code))
	               : NULL;
}
