#include "events/bpf/syscall_table.h"

#include <asm/unistd.h>
#include <string.h>

#include "src/base/util.h"

enum {
	FIRST_RECENT = 451
};

/* Some machines have two names for one number, and most have no table of 32-bit calls. */
#pragma GCC diagnostic ignored "-Woverride-init"

#define NATIVE(number, name) [number] = (name),
#define COMPAT(number, name)
static const char *const native_names[] = {
#include "events/bpf/syscall_names.bpf.inc"
};
#undef NATIVE
#undef COMPAT

#define NATIVE(number, name)
#define COMPAT(number, name) [number] = (name),
static const char *const compat_names[] = {
	NULL,
#include "events/bpf/syscall_names.bpf.inc"
};

/* The calls from FIRST_RECENT on, which older headers lack. All machines but Alpha and MIPS give them these numbers. */
static const char *const recent_names[] = {
	"cachestat",    "fchmodat2",  "map_shadow_stack",  "futex_wake",        "futex_wait",       "futex_requeue",
	"statmount",    "listmount",  "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	"setxattrat",   "getxattrat", "listxattrat",       "removexattrat",     "open_tree_attr",   "file_getattr",
	"file_setattr", "listns",     "rseq_slice_yield"
};

/* Each name has a space before and after it. */
static const char *const calls_by_source[] = {
	[SOURCE_DESCRIPTOR] =
		" read write pread64 pwrite64 readv writev preadv pwritev preadv2 pwritev2 lseek _llseek ioctl fcntl "
		"fcntl64"
		" flock fsync fdatasync syncfs sync_file_range sync_file_range2 fallocate ftruncate ftruncate64 "
		"fadvise64"
		" fadvise64_64 readahead cachestat fstat fstat64 fstatfs fstatfs64 getdents getdents64 fchdir fchmod "
		"fchown"
		" fchown32 fgetxattr fsetxattr flistxattr fremovexattr dup dup2 dup3 sendfile sendfile64 splice tee "
		"vmsplice"
		" copy_file_range accept accept4 bind listen shutdown send sendto sendmsg sendmmsg recv recvfrom "
		"recvmsg"
		" recvmmsg recvmmsg_time64 getsockname getpeername getsockopt setsockopt epoll_ctl epoll_wait "
		"epoll_pwait"
		" epoll_pwait2 timerfd_settime timerfd_settime64 timerfd_gettime timerfd_gettime64 inotify_add_watch"
		" inotify_rm_watch fanotify_mark mq_timedsend mq_timedsend_time64 mq_timedreceive "
		"mq_timedreceive_time64"
		" pidfd_send_signal pidfd_getfd setns finit_module ",
	[SOURCE_CLOSED_DESCRIPTOR] = " close ",
	[SOURCE_MAPPED_DESCRIPTOR] = " mmap mmap2 ",
	[SOURCE_POLLED_DESCRIPTOR] = " poll ppoll ppoll_time64 ",
	[SOURCE_FUTEX] = " futex futex_time64 ",
	[SOURCE_FUTEX2] = " futex_wait futex_wake ",
	[SOURCE_SOCKET_ADDRESS] = " connect ",
	[SOURCE_PATH] = " open creat stat stat64 lstat lstat64 statfs statfs64 access readlink unlink rename link "
			"mkdir rmdir mknod"
			" truncate truncate64 chmod chown chown32 lchown lchown32 utime utimes getxattr lgetxattr "
			"setxattr lsetxattr"
			" listxattr llistxattr removexattr lremovexattr umount2 swapon swapoff ",
	[SOURCE_PATH_AT] = " openat openat2 newfstatat fstatat64 statx faccessat faccessat2 readlinkat unlinkat "
			   "renameat renameat2 linkat"
			   " mkdirat mknodat fchmodat fchmodat2 fchownat futimesat utimensat utimensat_time64 "
			   "name_to_handle_at open_tree"
			   " open_tree_attr mount_setattr getxattrat setxattrat listxattrat removexattrat file_getattr "
			   "file_setattr ",
	[SOURCE_EARLY_PATH] = " execve chdir chroot pivot_root ",
	[SOURCE_EARLY_PATH_AT] = " execveat ",
};

const char *syscall_name(uint16_t syscall)
{
	const bool is_compat = syscall & SYSCALL_IS_COMPAT;
	const uint32_t number = syscall % SYSCALL_IS_COMPAT;
	const char *const *const names = is_compat ? compat_names : native_names;

	if (number < (is_compat ? ARRAY_SIZE(compat_names) : ARRAY_SIZE(native_names)) && names[number])
		return names[number];
	return number - FIRST_RECENT < ARRAY_SIZE(recent_names) ? recent_names[number - FIRST_RECENT] : NULL;
}

enum resource_source syscall_resource_source(uint16_t syscall)
{
	const char *const name = syscall_name(syscall);
	char word[64];

	/* The 32-bit call named mmap has its arguments in memory. */
	if (!name || (syscall & SYSCALL_IS_COMPAT && !strcmp(name, "mmap")))
		return SOURCE_NONE;
	snprintf(word, sizeof(word), " %s ", name);
	for (uint32_t source = SOURCE_NONE + 1; source < ARRAY_SIZE(calls_by_source); source++)
		if (strstr(calls_by_source[source], word))
			return source;
	return SOURCE_NONE;
}

enum syscall_argument syscall_argument(uint16_t syscall)
{
	switch (syscall_resource_source(syscall)) {
	case SOURCE_DESCRIPTOR:
	case SOURCE_CLOSED_DESCRIPTOR:
	case SOURCE_SOCKET_ADDRESS:
		return ARGUMENT_DESCRIPTOR;
	case SOURCE_FUTEX:
	case SOURCE_FUTEX2:
		return ARGUMENT_FUTEX;
	default:
		return ARGUMENT_NONE;
	}
}
