#include "events/bpf/resource_names.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/un.h>

#include "config.h"
#include "events/bpf/syscall_table.h"
#include "src/base/util.h"

enum {
	PROTOCOL_MPTCP = 262
};

/* Leaves out the parts that change nothing. ".." stays, because it may follow a symbolic link. */
static char *append_parts(char *to, const char *parts, size_t length, bool is_cut)
{
	for (const char *part = parts, *const end = parts + length; part < end;) {
		const char *const slash = memchr(part, '/', (size_t)(end - part));
		const size_t size = (size_t)((slash ? slash : end) - part);

		if (size && (size != 1 || *part != '.')) {
			/* A cut path argument may begin in the middle of a part. */
			if (!is_cut || part != parts)
				*to++ = '/';
			to = mempcpy(to, part, size);
		}
		part += size + !!slash;
	}
	return to;
}

static char *path_text(const char *text, size_t length, bool is_cut)
{
	char path[sizeof(".../") + RESOURCE_TEXT_SIZE];
	char *to = stpcpy(path, is_cut ? "..." : "");
	const bool may_be_cut_inside = is_cut && length == RESOURCE_TEXT_SIZE && strnlen(text, length) == length - 1;

	if (length && text[length - 1])
		return NULL;
	while (length) {
		const char *const before = memrchr(text, '\0', length - 1);
		const char *const part = before ? before + 1 : text;

		to = append_parts(to, part, strlen(part), may_be_cut_inside);
		length = (size_t)(part - text);
	}
	return to == path ? estrdup("/") : estrndup(path, (size_t)(to - path));
}

static char *inet_text(uint16_t family, const void *address, uint16_t port)
{
	struct in6_addr inet6 = { 0 };
	char text[INET6_ADDRSTRLEN];

	memcpy(&inet6, address, family == AF_INET6 ? sizeof(inet6) : sizeof(struct in_addr));
	if (family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&inet6))
		return easprintf("[%s]:%u", inet_ntop(AF_INET6, &inet6, text, sizeof(text)), port);
	return easprintf("%s:%u", inet_ntop(AF_INET, &inet6.s6_addr32[family == AF_INET6 ? 3 : 0], text, sizeof(text)),
	                 port);
}

/* An abstract name is shown as /proc/net/unix shows it, with @ for each NUL. */
static char *unix_text(const char *path, size_t length)
{
	if (*path)
		return estrndup(path, length);

	char *const text = ecalloc(length + 1, 1);
	for (size_t i = 0; i < length; i++)
		text[i] = (char)(path[i] ? path[i] : '@');
	return text;
}

static char *socket_text(const struct resource_name *name)
{
	const struct socket_ends *const ends = &name->ends;
	const bool is_tcp = ends->protocol == IPPROTO_TCP || ends->protocol == PROTOCOL_MPTCP;

	if (ends->family == AF_UNIX) {
		AUTO_FREE char *address = name->length ? unix_text(name->text, name->length) : NULL;

		return address ? easprintf("unix %s", address) : easprintf("unix:[%" PRIu64 "]", name->inode);
	}
	if ((ends->family != AF_INET && ends->family != AF_INET6) || (!is_tcp && ends->protocol != IPPROTO_UDP) ||
	    !ends->local_port)
		return easprintf("socket:[%" PRIu64 "]", name->inode);

	AUTO_FREE char *local = inet_text(ends->family, ends->local, ends->local_port);
	AUTO_FREE char *remote =
		ends->remote_port ? inet_text(ends->family, ends->remote, ntohs(ends->remote_port)) : NULL;
	return easprintf("%s %s%s%s", is_tcp ? "tcp" : "udp", local, remote ? "->" : "", remote ? remote : "");
}

static char *address_text(const char *bytes, size_t length)
{
	const size_t path_offset = offsetof(struct sockaddr_un, sun_path);
	union {
		struct sockaddr_in inet;
		struct sockaddr_in6 inet6;
	} address;

	memcpy(&address, bytes, sizeof(address));
	switch (address.inet.sin_family) {
	case AF_INET:
		return length < INET_ADDRESS_SIZE
		               ? NULL
		               : inet_text(AF_INET, &address.inet.sin_addr, ntohs(address.inet.sin_port));
	case AF_INET6:
		return length < INET6_ADDRESS_SIZE
		               ? NULL
		               : inet_text(AF_INET6, &address.inet6.sin6_addr, ntohs(address.inet6.sin6_port));
	case AF_UNIX:
		return length > path_offset ? unix_text(bytes + path_offset, length - path_offset) : NULL;
	default:
		return NULL;
	}
}

char *resource_name_text(const struct resource_name *name)
{
	if (name->length > sizeof(name->text))
		return NULL;
	switch (name->form) {
	case NAME_PATH:
		return path_text(name->text, name->length, name->is_cut);
	case NAME_ANONYMOUS:
		return name->length && *name->text ? estrndup(name->text, name->length) : NULL;
	case NAME_PIPE:
		return easprintf("pipe:[%" PRIu64 "]", name->inode);
	case NAME_PIDFD:
		return estrdup("[pidfd]");
	case NAME_SOCKET:
		return socket_text(name);
	case NAME_ADDRESS:
		return address_text(name->text, name->length);
	default:
		return NULL;
	}
}

#ifdef HAVE_LIBBPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

int resource_names_set_up(const struct bpf_object *object)
{
	struct resource_sources sources;

	for (uint32_t number = 0; number < SYSCALL_NUMBERS; number++) {
		sources.of_call[number] = (uint8_t)syscall_resource_source((uint16_t)number);
		sources.of_call[SYSCALL_NUMBERS + number] =
			(uint8_t)syscall_resource_source((uint16_t)(number | SYSCALL_IS_COMPAT));
	}
	return -bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "resource_sources"), &(uint32_t){ 0 },
	                            &sources, BPF_ANY);
}

char *resource_names_look_up(const struct bpf_object *object, uint64_t resource)
{
	struct resource_name name;

	return bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, "resource_names"), &resource, &name)
	               ? NULL
	               : resource_name_text(&name);
}

#else

int resource_names_set_up(UNUSED const struct bpf_object *object)
{
	return ENOSYS;
}

char *resource_names_look_up(UNUSED const struct bpf_object *object, UNUSED uint64_t resource)
{
	return NULL;
}

#endif
