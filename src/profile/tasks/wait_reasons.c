#include "src/profile/tasks/wait_reasons.h"

#include <fnmatch.h>
#include <linux/futex.h>

#include "src/base/text.h"

enum {
	MAX_SUBSTRINGS = 16,
	CONTENDED_MUTEX = 2 /* the futex value of glibc's mutexes and of its internal locks */
};

/* The table has substrings, because function names change from one kernel version to the next. */
static const struct {
	const char *name;
	enum urgency urgency;
	const char *substrings[MAX_SUBSTRINGS];
} reasons[REASON_COUNT] = {
	[REASON_NONE] = { "none", MAY_BE_IDLE, { NULL } },
	[REASON_STOPPED] = { "stopped",
	                     IS_CONTENTION,
	                     { "do_signal_stop", "ptrace_stop", "freezer_trap", "refrigerator" } },
	[REASON_MEMORY] = { "memory",
	                    IS_CONTENTION,
	                    { "try_to_free_", "handle_over_high", "try_to_compact", "reclaim_throttle" } },
	[REASON_PAGE_FAULT] = { "page-fault", IS_CONTENTION, { "mm_fault", "user_addr_fault", "page_fault" } },
	[REASON_FILE_LOCK] = { "file-lock", IS_CONTENTION, { "locks_lock", "sys_flock", "setlk" } },
	[REASON_KERNEL_LOCK] = { "kernel-lock", IS_CONTENTION, { "__mutex_lock", "rwsem_down", "__down_common" } },
	[REASON_SEMAPHORE] = { "semaphore", MAY_BE_IDLE, { "semtimedop" } },
	[REASON_FUTEX] = { "futex", MAY_BE_IDLE, { "futex" } },
	[REASON_POLL] = { "poll",
	                  IS_IDLE,
	                  { "ep_poll", "epoll_", "sys_poll", "do_poll", "poll_schedule", "do_select", "io_cqring",
	                    "eventfd_read", "notify_read" } },
	[REASON_ACCEPT] = { "accept", IS_IDLE, { "_accept" } },
	[REASON_PIPE] = { "pipe",
	                  MAY_BE_IDLE,
	                  { "pipe_", "fifo_open", "wait_for_partner", "mq_timed", "msgrcv", "msgsnd" } },
	[REASON_TERMINAL] = { "terminal", MAY_BE_IDLE, { "tty_" } },
	[REASON_DISK] = { "disk",
	                  IS_CONTENTION,
	                  { "io_schedule", "fsync", "sys_sync", "jbd2_", "balance_dirty_pages", "blk_", "submit_bio",
	                    "folio_wait", "ext4_", "xfs_", "btrfs_", "nfs_", "nfs4_", "request_wait_answer",
	                    "fuse_simple_request", "io_getevents" } },
	[REASON_NETWORK] = { "network",
	                     MAY_BE_IDLE,
	                     { "sk_wait", "sock_", "unix_stream", "unix_dgram", "tcp_", "inet_", "skb_wait", "recvmsg",
	                       "sendmsg", "sys_connect" } },
	[REASON_TIMER] = { "timer", IS_IDLE, { "nanosleep", "msleep", "timerfd_read" } },
	[REASON_SIGNAL] = { "signal", IS_IDLE, { "sys_pause", "sigsuspend", "sigtimedwait", "signalfd_" } },
	[REASON_CHILD] = { "child", IS_IDLE, { "kernel_wait", "sys_wait", "kernel_clone", "_do_fork" } },
	[REASON_OTHER] = { "other", MAY_BE_IDLE, { NULL } },
	[REASON_UNKNOWN] = { "unknown", MAY_BE_IDLE, { NULL } },
	[REASON_MUTEX] = { "mutex", IS_CONTENTION, { NULL } },
	[REASON_RWLOCK] = { "rwlock", IS_CONTENTION, { NULL } },
	[REASON_CONDITION] = { "condition", IS_IDLE, { NULL } },
	[REASON_JOIN] = { "join", IS_IDLE, { NULL } },
	[REASON_GIL] = { "gil", IS_CONTENTION, { NULL } },
	[REASON_WORK] = { "work", IS_IDLE, { NULL } },
	[REASON_CPU] = { "cpu", IS_CONTENTION, { NULL } },
	[REASON_THROTTLED] = { "throttled", IS_CONTENTION, { NULL } },
};

/*
 * Patterns of fnmatch; the first that matches holds. A function that may have the program's own code inlined into it,
 * such as std::thread's start, must not be a wrapper.
 */
#define WRAPPER(pattern, reason)                                                                                       \
	{                                                                                                              \
		pattern,                                                                                               \
		{                                                                                                      \
			REASON_##reason, true                                                                          \
		}                                                                                                      \
	}
#define HINT(pattern, reason)                                                                                          \
	{                                                                                                              \
		pattern,                                                                                               \
		{                                                                                                      \
			REASON_##reason, false                                                                         \
		}                                                                                                      \
	}

static const struct {
	const char *pattern;
	struct library_function function;
} library_functions[] = {
	/* The C library, which may be linked statically. */
	WRAPPER("*pthread_mutex_*lock*", MUTEX),
	WRAPPER("*pthread_rwlock_*lock*", RWLOCK),
	WRAPPER("*pthread_cond_*", CONDITION),
	WRAPPER("*pthread_barrier_wait*", JOIN),
	WRAPPER("*pthread_*join*", JOIN),
	WRAPPER("sem_*wait", SEMAPHORE),
	WRAPPER("sem_post", NONE),
	WRAPPER("*_new_sem_*", SEMAPHORE),
	WRAPPER("do_futex_wait*", NONE),
	WRAPPER("__lll_*", NONE),
	WRAPPER("__futex_*", NONE),

	/* C++ */
	WRAPPER("__gthread_*", NONE),
	WRAPPER("std::*mutex::*lock*", NONE),
	WRAPPER("std::lock_guard<*", NONE),
	WRAPPER("std::unique_lock<*", NONE),
	WRAPPER("std::scoped_lock<*", NONE),
	WRAPPER("std::shared_lock<*", NONE),
	WRAPPER("std::__shared_mutex_*", RWLOCK),
	WRAPPER("std::__glibcxx_rwlock_*", RWLOCK),
	WRAPPER("std::__condvar::*", CONDITION),
	WRAPPER("std::condition_variable*", CONDITION),
	WRAPPER("void std::condition_variable*", CONDITION),
	WRAPPER("bool std::condition_variable*", CONDITION),
	WRAPPER("std::cv_status std::condition_variable*", CONDITION),
	WRAPPER("void std::this_thread::sleep_*", NONE),
	WRAPPER("std::thread::join*", JOIN),
	WRAPPER("std::__atomic_futex_unsigned*", JOIN),
	WRAPPER("absl::*CondVar::*", CONDITION),
	WRAPPER("absl::*Mutex::Await*", CONDITION),
	WRAPPER("absl::*Mutex::*", MUTEX),
	WRAPPER("absl::*synchronization_internal::*", NONE),
	WRAPPER("AbslInternalPerThreadSem*", NONE),

	/* Rust */
	WRAPPER("std::sys*::[Mm]utex*::lock*", MUTEX),
	WRAPPER("std::sys*::RwLock*", RWLOCK),
	WRAPPER("std::sys*::Condvar*", CONDITION),
	WRAPPER("std::sys*::Thread*::join*", JOIN),
	WRAPPER("<std::sys*::Mutex>::*", MUTEX),
	WRAPPER("<std::sys*::RwLock>::*", RWLOCK),
	WRAPPER("<std::sys*::Condvar>::*", CONDITION),
	WRAPPER("std::thread::*park*", CONDITION),
	WRAPPER("<std::thread::*Thread>::park*", CONDITION),
	WRAPPER("std::thread::*sleep*", NONE),
	HINT("std::sys*backtrace*", NONE),
	WRAPPER("std::sys::*", NONE),
	WRAPPER("<std::sys::*", NONE),
	WRAPPER("std::fs::*", NONE),
	WRAPPER("<std::fs::*", NONE),
	WRAPPER("std::io::Write::write_*", NONE),
	WRAPPER("*parking_lot::raw_mutex::*", MUTEX),
	WRAPPER("*parking_lot::raw_rwlock::*", RWLOCK),
	WRAPPER("*parking_lot::condvar::*", CONDITION),

	/* Go, whose threads block only in its scheduler or in a system call. */
	WRAPPER("runtime.futex*", NONE),
	WRAPPER("runtime.note*", CONDITION),
	WRAPPER("runtime.semasleep", NONE),
	WRAPPER("runtime.lock2", MUTEX),
	WRAPPER("runtime/internal/syscall.*", NONE),
	WRAPPER("internal/runtime/syscall*", NONE),
	WRAPPER("syscall.*", NONE),
	WRAPPER("internal/poll.*", NONE),
	WRAPPER("os.(\\*File).*", NONE),
	WRAPPER("net.(\\*netFD).*", NONE),
	WRAPPER("net.(\\*conn).*", NONE),

	/* libuv */
	WRAPPER("uv_cond_*", CONDITION),
	WRAPPER("uv_mutex_*lock", MUTEX),
	WRAPPER("uv_rwlock_*lock", RWLOCK),
	WRAPPER("uv_sem_*", SEMAPHORE),

	/* Java */
	WRAPPER("os::Platform*::*", NONE),
	WRAPPER("PlatformM*::*", NONE),
	WRAPPER("Monitor::wait*", CONDITION),
	WRAPPER("PosixSemaphore::*", WORK),
	HINT("ObjectMonitor::[Ee]nter*", MUTEX),
	HINT("ObjectMonitor::wait*", CONDITION),
	HINT("JVM_Sleep*", TIMER),
	WRAPPER("*.Unsafe.*park", NONE),
	WRAPPER("java.lang.Object.wait*", CONDITION),
	WRAPPER("java.lang.Thread.sleep*", TIMER),
	WRAPPER("java.lang.Thread.join", JOIN),
	WRAPPER("java.util.concurrent.locks.*ConditionObject.*", CONDITION),
	WRAPPER("java.util.concurrent.locks.ReentrantLock*", MUTEX),
	WRAPPER("java.util.concurrent.locks.ReentrantReadWriteLock*", RWLOCK),
	WRAPPER("java.util.concurrent.locks.StampedLock*", RWLOCK),
	WRAPPER("java.util.concurrent.locks.*", NONE),
	WRAPPER("java.util.concurrent.Semaphore*", SEMAPHORE),
	WRAPPER("java.util.concurrent.ForkJoinPool.*anagedBlock", NONE),
	WRAPPER("java.util.concurrent.FutureTask.awaitDone", JOIN),
	WRAPPER("java.util.concurrent.FutureTask.get", JOIN),

	/* Python makes conditions and queues from its one kind of lock. */
	HINT("PyThread_acquire_lock*", MUTEX),
	HINT("_PySemaphore_*", MUTEX),
	HINT("_PyParkingLot_Park", MUTEX),
	HINT("Condition.wait", CONDITION),
	HINT("Thread.join", JOIN),
	HINT("Thread._wait_for_tstate_lock", JOIN),
	HINT("_shutdown", JOIN),
	HINT("_worker", CONDITION),
};

const char *wait_reason_name(enum wait_reason reason)
{
	return reasons[reason].name;
}

enum wait_reason wait_reason_of_name(const char *name)
{
	for (enum wait_reason reason = 0; name && reason < REASON_COUNT; reason++)
		if (strcmp(name, reasons[reason].name) == 0)
			return reason;
	return REASON_NONE;
}

enum urgency wait_reason_urgency(enum wait_reason reason)
{
	return reasons[reason].urgency;
}

enum wait_reason wait_reason_of_kernel_function(const char *name)
{
	for (enum wait_reason reason = 0; reason < REASON_OTHER; reason++)
		for (size_t i = 0; i < MAX_SUBSTRINGS && reasons[reason].substrings[i]; i++)
			if (strstr(name, reasons[reason].substrings[i]))
				return reason;
	return REASON_OTHER;
}

struct library_function library_function_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(library_functions); i++)
		if (fnmatch(library_functions[i].pattern, name, 0) == 0)
			return library_functions[i].function;
	return (struct library_function){ REASON_NONE, false };
}

/*
 * A stripped C library has no names for the functions that join a thread or take one of its own locks, and a thread
 * that returns from a condition variable first waits for its mutex. The arguments of the futex call tell these.
 */
static enum wait_reason reason_of_futex(enum wait_reason of_library, bool is_in_libc, const struct wait_cause *cause)
{
	const uint32_t command = cause->futex_operation & (uint32_t)FUTEX_CMD_MASK;

	if (cause->resource_kind != RESOURCE_ADDRESS)
		return of_library ? of_library : REASON_FUTEX;
	if (command == FUTEX_LOCK_PI || (is_in_libc && command == FUTEX_WAIT && cause->futex_value == CONTENDED_MUTEX &&
	                                 (!of_library || (of_library == REASON_CONDITION && cause->owner))))
		return REASON_MUTEX;
	if (!of_library && is_in_libc && !(cause->futex_operation & FUTEX_PRIVATE_FLAG) && cause->futex_value)
		return REASON_JOIN;
	return of_library ? of_library : REASON_FUTEX;
}

enum wait_reason wait_reason_combine(enum wait_reason of_kernel, enum wait_reason of_library, bool is_in_libc,
                                     const struct wait_cause *cause)
{
	static const enum wait_reason by_file[OPEN_FILE_OTHER + 1] = { [OPEN_FILE_STORED] = REASON_DISK,
		                                                       [OPEN_FILE_SOCKET] = REASON_NETWORK,
		                                                       [OPEN_FILE_PIPE] = REASON_PIPE,
		                                                       [OPEN_FILE_TERMINAL] = REASON_TERMINAL };
	const bool is_open = of_kernel >= REASON_OTHER;

	if (cause->flags & WAIT_FLAG_STOPPED)
		return REASON_STOPPED;
	if (cause->flags & WAIT_FLAG_IDLE && of_kernel != REASON_DISK)
		return REASON_WORK;
	if (of_kernel == REASON_FUTEX || (is_open && cause->resource_kind == RESOURCE_ADDRESS))
		return reason_of_futex(of_library, is_in_libc, cause);
	if (is_open && cause->flags & WAIT_FLAG_IO)
		return REASON_DISK;
	if (is_open && cause->file_type <= OPEN_FILE_OTHER && by_file[cause->file_type] &&
	    (cause->file_type != OPEN_FILE_STORED || cause->flags & WAIT_FLAG_UNINTERRUPTIBLE))
		return by_file[cause->file_type];
	return of_kernel;
}
