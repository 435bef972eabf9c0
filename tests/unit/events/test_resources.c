/* The table of system calls, and the text that is made of the names that BPF programs read. */
#include <arpa/inet.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "events/bpf/resource_names.h"
#include "events/bpf/syscall_table.h"
#include "tests/unit/unit.h"

static char *text_of(struct resource_name name, const void *bytes, size_t length)
{
	name.length = (uint32_t)length;
	memcpy(name.text, bytes, length);
	return resource_name_text(&name);
}

#define PATH(parts, cut) text_of((struct resource_name){ .form = NAME_PATH, .is_cut = (cut) }, parts, sizeof(parts))
#define ADDRESS(address, size) text_of((struct resource_name){ .form = NAME_ADDRESS }, &(address), size)

static char *inet_socket(uint16_t protocol, const char *local, uint16_t local_port, const char *remote,
                         uint16_t remote_port)
{
	const uint16_t family = strchr(local, ':') ? AF_INET6 : AF_INET;
	struct resource_name name = { .form = NAME_SOCKET, .inode = 7 };

	name.ends = (struct socket_ends){
		.family = family, .protocol = protocol, .local_port = local_port, .remote_port = htons(remote_port)
	};
	assert_int_equal(inet_pton(family, local, name.ends.local), 1);
	assert_int_equal(inet_pton(family, remote, name.ends.remote), 1);
	return resource_name_text(&name);
}

TEST(calls_have_the_names_of_the_headers)
{
	assert_string_equal(syscall_name(SYS_read), "read");
	assert_string_equal(syscall_name(SYS_epoll_pwait), "epoll_pwait");
	assert_string_equal(syscall_name(451), "cachestat");
	assert_string_equal(syscall_name(455), "futex_wait");
	assert_string_equal(syscall_name(462 | SYSCALL_IS_COMPAT), "mseal");
	assert_null(syscall_name(SYSCALL_NUMBERS - 1));
	assert_null(syscall_name(NO_SYSCALL));
	assert_null(syscall_name(UINT16_MAX));
#ifdef __x86_64__
	assert_string_equal(syscall_name(3 | SYSCALL_IS_COMPAT), "read");
	assert_int_equal(syscall_resource_source(90 | SYSCALL_IS_COMPAT), SOURCE_NONE);
	assert_int_equal(syscall_resource_source(192 | SYSCALL_IS_COMPAT), SOURCE_MAPPED_DESCRIPTOR);
	assert_int_equal(syscall_resource_source(SYS_open), SOURCE_PATH);
#endif
}

TEST(a_call_is_matched_by_its_whole_name)
{
	assert_int_equal(syscall_resource_source(SYS_openat), SOURCE_PATH_AT);
	assert_int_equal(syscall_resource_source(SYS_chdir), SOURCE_EARLY_PATH);
	assert_int_equal(syscall_resource_source(SYS_fchdir), SOURCE_DESCRIPTOR);
	assert_int_equal(syscall_resource_source(SYS_sync), SOURCE_NONE);
	assert_int_equal(syscall_argument(SYS_fsync), ARGUMENT_DESCRIPTOR);
	assert_int_equal(syscall_argument(SYS_connect), ARGUMENT_DESCRIPTOR);
	assert_int_equal(syscall_argument(SYS_futex), ARGUMENT_FUTEX);
	assert_int_equal(syscall_argument(SYS_openat), ARGUMENT_NONE);
	assert_int_equal(syscall_argument(SYS_ppoll), ARGUMENT_NONE);
	assert_int_equal(syscall_argument(NO_SYSCALL), ARGUMENT_NONE);
}

TEST(a_path_is_joined_from_its_last_part)
{
	assert_new_string_equal(PATH("log\0lib\0var", false), "/var/lib/log");
	assert_new_string_equal(PATH("./a//./b/\0home", false), "/home/a/b");
	assert_new_string_equal(PATH("../.x\0home", false), "/home/../.x");
	assert_new_string_equal(PATH("/etc/\x1b\xff", false), "/etc/\x1b\xff");
	assert_new_string_equal(PATH("memfd:x", false), "/memfd:x");
	assert_new_string_equal(PATH(".", false), "/");
	assert_new_string_equal(text_of((struct resource_name){ .form = NAME_PATH }, "", 0), "/");
}

TEST(a_cut_path_keeps_its_end)
{
	char argument[RESOURCE_TEXT_SIZE] = "", expected[sizeof(argument) + 3];

	assert_new_string_equal(PATH("c\0b", true), ".../b/c");
	memset(argument, 'x', sizeof(argument) - 1);
	argument[100] = '/';
	snprintf(expected, sizeof(expected), "...%s", argument);
	assert_new_string_equal(PATH(argument, true), expected);
}

TEST(files_without_a_path_are_named_as_in_proc)
{
	assert_new_string_equal(text_of((struct resource_name){ .form = NAME_PIPE, .inode = 1ULL << 32 }, "", 0),
	                        "pipe:[4294967296]");
	assert_new_string_equal(text_of((struct resource_name){ .form = NAME_ANONYMOUS }, "[eventfd]", 10),
	                        "[eventfd]");
}

TEST(an_inet_socket_is_named_by_its_ends)
{
	assert_new_string_equal(inet_socket(IPPROTO_TCP, "127.0.0.1", 40000, "127.0.0.2", 5432),
	                        "tcp 127.0.0.1:40000->127.0.0.2:5432");
	assert_new_string_equal(inet_socket(IPPROTO_TCP, "::1", 80, "::", 0), "tcp [::1]:80");
	assert_new_string_equal(inet_socket(IPPROTO_UDP, "::ffff:127.0.0.1", 1, "::ffff:127.0.0.2", 53),
	                        "udp 127.0.0.1:1->127.0.0.2:53");
	assert_new_string_equal(inet_socket(IPPROTO_TCP, "0.0.0.0", 0, "0.0.0.0", 0), "socket:[7]");
	assert_new_string_equal(inet_socket(IPPROTO_ICMP, "0.0.0.0", 1, "0.0.0.0", 0), "socket:[7]");
}

TEST(a_unix_socket_is_named_by_its_address)
{
	const struct resource_name name = { .form = NAME_SOCKET, .inode = 7, .ends.family = AF_UNIX };

	assert_new_string_equal(text_of(name, "/run/x.sock", 12), "unix /run/x.sock");
	assert_new_string_equal(text_of(name, "\0a\0b", 4), "unix @a@b");
	assert_new_string_equal(text_of(name, "", 0), "unix:[7]");
}

TEST(an_address_to_connect_to_is_bare)
{
	const struct sockaddr_in inet = { AF_INET, htons(5432), { htonl(INADDR_LOOPBACK) }, { 0 } };
	const struct sockaddr_in6 inet6 = { .sin6_family = AF_INET6,
		                            .sin6_port = htons(80),
		                            .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	const struct sockaddr_un local = { AF_UNIX, "/run/x.sock\0rest" };

	assert_new_string_equal(ADDRESS(inet, sizeof(inet)), "127.0.0.1:5432");
	assert_new_string_equal(ADDRESS(inet6, sizeof(inet6)), "[::1]:80");
	assert_new_string_equal(ADDRESS(local, sizeof(local)), "/run/x.sock");
	assert_new_string_equal(ADDRESS(local, sizeof(local.sun_family) + 4), "/run");
}

/* The scratch buffer that a value comes from still holds earlier names after the length. */
TEST(garbage_gives_bounded_text_that_ignores_what_follows_the_length)
{
	static const char bytes[] = { 0, 0, '/', '.', 'a', AF_UNIX, AF_INET, AF_INET6, IPPROTO_TCP, '\xff' };
	uint64_t seed = 1;
	uint32_t named = 0;

	for (uint32_t round = 0; round < 5000; round++) {
		struct resource_name name;

		for (size_t i = 0; i < sizeof(name); i++)
			((char *)&name)[i] = bytes[random_below(&seed, sizeof(bytes))];
		name.form = (uint8_t)random_below(&seed, NAME_ADDRESS + 2);
		name.length = (uint32_t)random_below(&seed, round % 2 ? 32 : RESOURCE_TEXT_SIZE + 8);

		AUTO_FREE char *text = resource_name_text(&name);
		if (!text)
			continue;
		named++;
		assert_in_range(name.length, 0, RESOURCE_TEXT_SIZE);
		assert_in_range(strlen(text), 1, RESOURCE_TEXT_SIZE + strlen("unix "));
		memset(name.text + name.length, 'z', RESOURCE_TEXT_SIZE - name.length);
		assert_new_string_equal(resource_name_text(&name), text);
	}
	assert_in_range(named, 2000, 4500);
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(calls_have_the_names_of_the_headers),
	          cmocka_unit_test(a_call_is_matched_by_its_whole_name),
	          cmocka_unit_test(a_path_is_joined_from_its_last_part), cmocka_unit_test(a_cut_path_keeps_its_end),
	          cmocka_unit_test(files_without_a_path_are_named_as_in_proc),
	          cmocka_unit_test(an_inet_socket_is_named_by_its_ends),
	          cmocka_unit_test(a_unix_socket_is_named_by_its_address),
	          cmocka_unit_test(an_address_to_connect_to_is_bare),
	          cmocka_unit_test(garbage_gives_bounded_text_that_ignores_what_follows_the_length));
}
