#include "src/profile/tasks/proc_cause.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/uio.h>

#include "events/bpf/syscall_table.h"
#include "src/base/file.h"
#include "src/base/text.h"

enum {
	MAX_SOCKET_LINES = 20000,
	MAX_FIELDS = 10
};

/* In these tables an address is words of the host's byte order in hexadecimal, a colon, and the port. */
static void append_end(char *name, size_t size, const char *field)
{
	const size_t words = MIN(strcspn(field, ":") / 8, (size_t)4);
	uint32_t address[4] = { 0 };
	char text[INET6_ADDRSTRLEN], word[9];

	for (size_t i = 0; i < words; i++) {
		text_copy(word, sizeof(word), field + 8 * i);
		address[i] = (uint32_t)strtoul(word, NULL, 16);
	}
	inet_ntop(words == 1 ? AF_INET : AF_INET6, address, text, sizeof(text));
	text_append(name, size, words == 1 ? "%s:%lu" : "[%s]:%lu", text,
	            strtoul(field + 8 * words + (field[8 * words] == ':'), NULL, 16));
}

/* Looks for a socket in one table of /proc/PID/net. Returns its name, to free, or NULL. */
static char *find_socket(int32_t pid, const char *table, uint64_t inode)
{
	const bool is_unix = strcmp(table, "unix") == 0;
	const size_t inode_field = is_unix ? 6 : 9;
	AUTO_FCLOSE FILE *file = file_open("/proc/%d/net/%s", pid, table);
	char line[KIB], name[256];

	for (size_t lines = 0; file && lines < MAX_SOCKET_LINES && fgets(line, sizeof(line), file); lines++) {
		char *fields[MAX_FIELDS] = { NULL }, *rest = line;

		for (size_t i = 0; i <= inode_field; i++)
			fields[i] = strtok_r(NULL, " \n", &rest);
		if (!fields[inode_field] || strtoull(fields[inode_field], NULL, 10) != inode)
			continue;
		rest[strcspn(rest, "\n")] = '\0';
		if (is_unix)
			return *rest ? easprintf("unix %s", rest) : easprintf("unix:[%" PRIu64 "]", inode);
		snprintf(name, sizeof(name), "%.3s ", table);
		append_end(name, sizeof(name), fields[1]);
		if (fields[2][strspn(fields[2], "0:")]) {
			text_append(name, sizeof(name), "->");
			append_end(name, sizeof(name), fields[2]);
		}
		return estrdup(name);
	}
	return NULL;
}

static char *name_descriptor(int32_t pid, int32_t tid, uint64_t descriptor, struct wait_cause *cause)
{
	static const char *const tables[] = { "unix", "tcp", "tcp6", "udp", "udp6" };
	AUTO_FREE char *link = easprintf("/proc/%d/task/%d/fd/%" PRIu32, pid, tid, (uint32_t)descriptor);
	char target[PATH_MAX] = "";

	if (readlink(link, target, sizeof(target) - 1) < 0)
		return NULL;
	cause->resource_kind = RESOURCE_NAMED;
	for (size_t i = 0; text_starts_with(target, "socket:[") && i < ARRAY_SIZE(tables); i++) {
		char *const name = find_socket(pid, tables[i], strtoull(target + strlen("socket:["), NULL, 10));

		if (name)
			return name;
	}
	return estrdup(target + (text_starts_with(target, "anon_inode:") ? strlen("anon_inode:") : 0));
}

/* The owner is a tid of the thread's own pid namespace, so it is of use only if that is ptop's. */
static int32_t read_owner(int32_t pid, int32_t tid, const struct wait_cause *cause)
{
	AUTO_FREE char *status = file_read("/proc/%d/task/%d/status", pid, tid);
	const char *const ids = status ? strstr(status, "\nNSpid:\t") : NULL;
	const uint32_t command = cause->futex_operation & (uint32_t)FUTEX_CMD_MASK;
	int32_t words[3] = { 0 };
	const struct iovec to = { words, sizeof(words) }, from = { (void *)(uintptr_t)cause->resource, sizeof(words) };

	if ((ids && ids[strlen("\nNSpid:\t") + strspn(ids + strlen("\nNSpid:\t"), "0123456789")] != '\n') ||
	    (command != FUTEX_LOCK_PI && (command != FUTEX_WAIT || cause->futex_value != 2)) ||
	    process_vm_readv(tid, &to, 1, &from, 1, 0) < 0)
		return 0;
	return command == FUTEX_LOCK_PI ? words[0] & FUTEX_TID_MASK : words[2];
}

char *proc_cause_read(int32_t pid, int32_t tid, const char *call, bool is_compat, struct wait_cause *cause)
{
	char *rest;
	const int64_t number = strtoll(call, &rest, 10);
	uint64_t arguments[3];

	cause->syscall = NO_SYSCALL;
	if (number < 0 || number >= NO_SYSCALL)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++)
		arguments[i] = strtoull(rest, &rest, 16);
	cause->syscall = (uint16_t)(number | (is_compat ? SYSCALL_IS_COMPAT : 0));
	if (syscall_argument(cause->syscall) == ARGUMENT_DESCRIPTOR)
		return name_descriptor(pid, tid, arguments[0], cause);
	if (syscall_argument(cause->syscall) == ARGUMENT_FUTEX) {
		cause->resource_kind = RESOURCE_ADDRESS;
		cause->resource = arguments[0];
		cause->futex_operation = (uint32_t)arguments[1];
		cause->futex_value = (uint32_t)arguments[2];
		cause->owner = read_owner(pid, tid, cause);
	}
	return NULL;
}
